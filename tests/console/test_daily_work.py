"""A day's work in Chromium."""

import re

import pytest

from tests.console.desk import MARKUP, Desk
from tests.support.console import PASSWORD
from tests.support.installation import free_port
from tests.support.material import make_csr


@pytest.mark.slow
def test_daily_work(blank, browser):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    blank.environment |= {"HASHROOT_TWO_PERSON_RULE": "true", "HASHROOT_PUBLIC_URL": url}
    link = blank.init().json("user", "create", "second", "--role", "admin")["link"]
    with blank.serve("--port", port) as server:
        first = Desk(browser, url, blank.console_link, "light")
        second = Desk(browser, url, link, "dark")

        def with_approval(button):
            first.press(button)
            first.refused("needs a second person")
            second.open("Approvals")
            second.look("approvals")
            second.press("Approve")
            second.sees("Approved.")
            first.open("Approvals")
            first.press("Carry out")

        first.open("Issuers")
        first.open("New issuer")
        first.fill({"Name": "no spaces"})
        first.press("Preview")
        first.refused("See the marked field")
        first.look("new-issuer")
        first.fill({"Name": "devices", "Subject": r"CN=\<img src=x id=injected\>"})
        first.page.get_by_label("Parent").select_option("xmss-root")
        first.fill({"Permitted names": "example"})
        first.press("Preview")
        first.sees("Permitted names: dns:example")
        first.look("issuer-preview")
        with_approval("Create issuer")
        first.sees("only dns:example")
        first.sees("See what it has issued")
        first.look("intermediate")

        first.open("Issue")
        csr = make_csr("printer.example", common_name=MARKUP)
        first.fill({"Certificate request (CSR)": csr})
        first.page.get_by_label("Issuer", exact=True).select_option("devices")
        first.press("Preview")
        first.sees("img src=x")
        first.look("issue")
        first.press("Issue it")
        first.sees("The certificate is issued")

        first.open("Certificates")
        first.fill({"Name, subject, serial or fingerprint": "print"})
        first.press("Search")
        first.look("certificates")
        first.open("printer.example")
        first.look("certificate")
        address = first.page.url
        with first.page.expect_download() as download:
            first.open("With the chain to xmss-root")
        chain = download.value.path().read_text()

        second.open("Verify")
        second.fill({"Chain": chain})
        second.press("Verify")
        second.sees("Valid, but not quantum-safe")
        second.fill({"Chain": "".join(reversed(re.findall(r"(?s)-----BEGIN.*?END.*?\n", chain)))})
        second.press("Verify")
        second.sees("The chain was in the wrong order")
        first.page.goto(address)
        first.unfold("Revoke this certificate")
        first.page.get_by_label("I know").check()
        first.press("Revoke")
        first.sees("It is revoked")
        second.press("Verify")
        second.sees("Not valid")
        second.look("verify")

        server.post("issuers/xmss-root/key/freeze", 200, reason=MARKUP)
        first.open("Overview")
        first.sees("frozen")
        first.look("overview")
        first.open("xmss-root")
        first.press("Show the plan")
        first.look("recovery")
        first.press("Recover at index")
        first.refused("needs a second person")
        second.open("Approvals")
        second.press("Approve")
        second.sees("Approved.")
        first.press("Recover at index")
        first.sees("The key is recovered")

        server.post("acme/bindings", description=MARKUP)
        for label in ("Issuers", "ACME", "Users and tokens", "Audit trail", "Profiles", "server"):
            first.open(label)
            first.look(label)
        first.open("admin admin")
        first.look("account")
        first.open("Trust bundles")
        first.unfold("Install classic-root")
        first.look("trust")
        assert first.page.get_by_role("link", name="Audit trail").is_visible()
        with first.page.expect_download() as download:
            first.open("PEM")
        assert server.root_pem("xmss-root") in download.value.path().read_text()

        second.press("Sign out")
        second.page.goto(f"{url}/console/certificates?q=print")
        second.look("login")
        second.fill({"Name": "second", "Password": PASSWORD})
        second.press("Sign in")
        second.sees("1 certificate")
        assert first.complaints + second.complaints == []
