"""Running a fleet in Chromium: finding, exporting, revoking in bulk, and looking at every page."""

import pytest

from hashroot.protocols.console.routes import PAGES
from tests.console.desk import MARKUP, Desk
from tests.health.simulation import csr
from tests.support import acme
from tests.support.console import PASSWORD
from tests.support.installation import Installation, free_port
from tests.support.material import make_csr

LONG = "a-rather-long-name-of-the-kind-that-people-give-to-things-2026"
NOT_PAGES = (".csv", ".json", ".jsonl", ".pem", "/download", "/", "/callback")
NOT_PAGES += ("/sso", "/login", "/welcome", "public-key.{suffix}")


@pytest.fixture(scope="module")
def ca(tmp_path_factory):
    port, installation = free_port(), Installation(tmp_path_factory.mktemp("ca"))
    installation.environment["HASHROOT_PUBLIC_URL"] = f"http://127.0.0.1:{port}"
    with installation.init().serve("--port", port) as server:
        yield server


@pytest.fixture
def desk(ca, browser):
    def sit(scheme="light"):
        name = f"{scheme}-{len(ca.get('users')['items'])}"
        opened.append(
            Desk(browser, ca.url, ca.post("users", name=name, role="admin")["link"], scheme)
        )
        return opened[-1]

    opened = []
    yield sit
    assert [complaint for each in opened for complaint in each.complaints] == []


def issue_with(ca, token, *names):
    with ca.client(ca.post("tokens", name=token, role="operator")["token"]) as client:
        for name in names:
            body = {"csr": make_csr(name, common_name=MARKUP), "validity": "5d"}
            client.post("/api/v1/certificates", json=body).raise_for_status()


def test_an_auditors_question_and_a_stolen_token(ca, desk):
    issue_with(ca, "ci", "a.stolen.test", "b.stolen.test")
    admin = desk()
    admin.open("Whose are not?")
    admin.sees("token:ci")
    admin.open("token:ci")
    admin.sees("2 certificates")
    for label, holds in (("CSV", "b.stolen.test"), ("CBOM", "CycloneDX")):
        with admin.page.expect_download() as download:
            admin.open(label)
        assert holds in download.value.path().read_text()

    admin.open("Users and tokens")
    admin.press("It was stolen ci")
    admin.look("question")
    admin.press("End the token")
    admin.sees("still in force: 2")
    admin.open("Revoke them")
    admin.press("Preview")
    admin.sees("2 certificates would be revoked")
    admin.look("revocation-preview")
    admin.page.get_by_role("button", name="Revoke 2").dblclick()
    admin.sees("Certificates revoked: 2")
    ended = ca.get("certificates", q="stolen.test")["items"]
    assert [each["revocation_reason"] for each in ended] == ["privilegeWithdrawn"] * 2


def test_a_double_click_keeps_the_secret_and_changes_a_password_once(ca, desk):
    admin = desk()
    admin.open("Users and tokens")
    admin.unfold("New token")
    admin.fill({"Token name": "clicked"})
    admin.page.get_by_role("button", name="Create token").dblclick()
    admin.sees("The token clicked is made")
    admin.page.reload()
    admin.look("new-token")
    with ca.client(admin.page.locator("#token").inner_text()) as client:
        assert client.get("/api/v1/issuers").status_code == 200

    admin.page.goto(f"{ca.url}/console/account")
    new = 2 * PASSWORD
    admin.fill({"Present password": PASSWORD, "New password": new, "The same again": new})
    admin.page.get_by_role("button", name="Change password").dblclick(delay=40)
    admin.sees("Your password is changed")


def test_a_profile_is_tried_and_saved_and_an_issuer_rotated_by_force(ca, desk):
    admin = desk("dark")
    admin.open("Profiles")
    admin.open("server")
    fields = {
        "Name": "shop",
        "Permitted names": "shop.test",
        "A CSR to try": make_csr("a.other.test"),
    }
    admin.fill(fields)
    admin.press("Try the CSR")
    admin.refused("See the marked field")
    admin.fill({"A CSR to try": make_csr("a.shop.test")})
    admin.press("Try the CSR")
    admin.sees("This is what the CSR would get")
    admin.look("profile-tried")
    ca.get("profiles/shop", 404)
    admin.press("Save")
    admin.sees("The profile shop is saved")
    assert ca.get("profiles/shop")["permitted_names"] == ["dns:shop.test"]

    ca.create_issuer("spare-root", "ECDSA-P256")
    ca.create_issuer("spare", "ECDSA-P256", "classic-root")
    ca.post("issuers/spare/certificates", parent="spare-root")
    ca.post("issuers/spare-root/key/lock", 200)
    admin.page.goto(f"{ca.url}/console/issuers/spare")
    admin.unfold("Rotate to a new key")
    admin.fill({"Successor's name": "spare-2"})
    admin.press("Preview the rotation")
    admin.sees("It falls short: spare-root cannot certify spare-2")
    admin.press("Rotate by force")
    admin.sees("It has taken over from spare")
    admin.look("rotated")
    assert admin.page.locator("main .note.bad").count() == 0


def test_finding_and_revoking_by_keyboard_alone(ca, desk):
    issue_with(ca, "keys", "a.keyboard.test", "b.keyboard.test")
    admin = desk()
    page = admin.page

    def tab_to(label):
        named = "(document.activeElement.labels?.[0] ?? document.activeElement).innerText.trim()"
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate(named) == label:
                return
        raise AssertionError(f"Tab never reaches {label}")

    def enter():
        with page.expect_navigation():
            page.keyboard.press("Enter")

    tab_to("Certificates")
    enter()
    tab_to("Name, subject, serial or fingerprint")
    page.keyboard.type("keyboard")
    enter()
    tab_to("Revoke all")
    enter()
    tab_to("Reason")
    page.keyboard.type("super")
    for label in ("Preview", "Revoke 2"):
        tab_to(label)
        enter()
    admin.sees("Certificates revoked: 2")
    assert ca.get("certificates", q="keyboard")["items"][0]["revocation_reason"] == "superseded"


@pytest.fixture(scope="module")
def parts(ca):
    """Something for each page to show, with names that are long or hold markup."""
    issue_with(ca, LONG, f"{LONG}.{LONG}.test")
    ca.issue(csr("safe.test", "ML-DSA-65"))
    ca.post("users", name=LONG, role="requester", names=[f"{LONG}.test"])
    ca.post("tokens", name="brief", role="auditor", lifetime="1s")
    binding = ca.post("acme/bindings", description=MARKUP, names=["test"], preauthorized=True)
    acme.Client(ca).register(binding, contact=["mailto:someone@example.test"]).obtain(
        "www.acme.test"
    )
    ca.post("cmp/bindings", description=MARKUP, names=["test"])
    ended = ca.create_issuer("ended", "ECDSA-P256", "classic-root", permitted_names=["a.test"])
    ca.post(f"certificates/{ended['certificates'][0]['serial']}/revoke", 200)
    ca.post("signing-keys", name="fw", algorithm="XMSS-SHA2_10_256", issuer="ecdsa")
    signature = ca.post("signing-keys/fw/signatures", digest="ab" * 32, format="raw", label=MARKUP)
    ca.post("migrations", profile="server", source="ecdsa", target="ml-dsa", share=100)
    names = {"issuers": "xmss-root", "signing-keys": "fw", "profiles": "server", "tokens": LONG}
    return names, {
        "serial": ca.get("certificates", q=LONG)["items"][0]["serial"],
        "job": ca.post("revocations", 202, q="nothing-at-all")["id"],
        "profile": "server",
        "id": signature["id"],
    }


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_page_in_both_widths(ca, desk, parts, scheme):
    admin, (names, others) = desk(scheme), parts
    for page in (each for each in PAGES if each.method == "GET"):
        if not page.path.endswith(NOT_PAGES):
            section = page.path.removeprefix("/console").strip("/").partition("/")[0]
            path = page.path.format(name=names.get(section), **others)
            query = "?q=test" if section == "revocations" else ""
            assert admin.page.goto(ca.url + path + query).status == 200, path
            admin.look(f"{page.path.strip('/').replace('/', '-')}-{scheme}")
    admin.page.goto(f"{ca.url}/console/issuers")
    assert admin.page.locator(".graph .edge.ended").count() == 1
    admin.open("Users and tokens")
    assert admin.page.locator("tr", has_text="brief").locator(".badge").inner_text() == "expired"
