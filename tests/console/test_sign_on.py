"""Chromium signs on through an OpenID provider that is not ours, and looks at the new pages."""

import httpx
import pytest

from tests.console.desk import Desk
from tests.support import sign_on, tool
from tests.support.installation import free_port, laid_out
from tests.support.tokens import SoftHsm

LAYOUT = (laid_out("root", "ECDSA-P256", key_store="hsm"), laid_out("ecdsa", "ECDSA-P256", "root"))


@pytest.fixture
def issuer(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [tool("oidc/bin/oidc-provider-mock"), "--host", "127.0.0.1", "--port", port]
    with sign_on.running([*command, "--require-nonce", "true"], url, tmp_path / "provider.log"):
        claims = {"preferred_username": "alice", "groups": ["pki-admins"]}
        httpx.put(f"{url}/users/a17", json=claims, trust_env=False).raise_for_status()
        yield url


@pytest.mark.slow
def test_an_admin_signs_on_locks_a_root_and_adds_a_rule(browser, blank, issuer, tmp_path):
    ca = sign_on.configure(SoftHsm(tmp_path / "token").attach(blank).init(LAYOUT), issuer)
    with ca.serve() as server:
        desk = Desk(browser, server.url, ca.console_link, "light")
        # The provider's page would load a style sheet from the internet.
        desk.page.route("https://**", lambda route: route.fulfill(body=""))
        desk.press("Sign out")
        desk.look("login-with-sso")
        desk.open("Sign in with Example")
        desk.page.locator("input[name=sub]").first.fill("a17")
        desk.press("Authorize")
        desk.page.wait_for_url(f"{server.url}/console")
        desk.complaints.clear()
        desk.open("Users and tokens")
        desk.sees("alice@sso")
        desk.unfold("Manage alice@sso")
        desk.look("access-with-sso")

        desk.open("Workloads")
        desk.unfold("New rule")
        rule = {"Rule name": "jobs", "Issuer": issuer, "Audience": "hashroot"}
        desk.fill(rule | {"Claims": "team=shop", "Names": "{sub}.example.test"})
        desk.press("Create rule")
        desk.sees("team=shop")
        desk.look("workloads")
        desk.open("Nodes")
        desk.sees("SoftHSM")
        desk.look("tokens")
        desk.open("Issuers")
        desk.page.goto(f"{server.url}/console/issuers/root")
        desk.unfold("Lock this key")
        desk.press("Lock")
        desk.sees("hashroot key open root")
        desk.look("locked-root")
        assert desk.complaints == []
