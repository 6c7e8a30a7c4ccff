"""Concerns and renewal through the commands and the console."""

import pytest

from tests.support.console import signed_in
from tests.support.installation import Installation, laid_out
from tests.support.material import make_csr

EXPIRING = "chain_expiring:ecdsa:root"


@pytest.fixture
def served(tmp_path):
    issuers = [
        laid_out("root", "ECDSA-P256"),
        laid_out("ecdsa", "ECDSA-P256", "root", validity="5d"),
    ]
    with Installation(tmp_path / "ca").init(issuers).serve() as server:
        yield server


@pytest.mark.slow
def test_the_commands(served):
    ca = served.installation
    assert "hashroot issuer renew ecdsa --parent root" in ca.run("status").stdout
    ca.run("concern", "dismiss", EXPIRING, "--reason", "[red]meant to be short")
    assert "none, and 1 dismissed" in ca.run("status").stdout
    assert "[red]meant to be short" in ca.run("concern", "list").stdout
    ca.run("concern", "reopen", EXPIRING)
    (renewed,) = ca.json("issuer", "renew", "ecdsa", "--validity", "1y")["renewed"]
    assert served.get("concerns")["items"] == []
    assert ca.json("issuer", "auto-renew") == {"enabled": True}
    assert (
        ca.json("issuer", "auto-renew", "--off") == served.get("auto-renewal") == {"enabled": False}
    )
    actions = {each["action"] for each in served.get("audit")["items"]}
    assert {"concern.dismiss", "concern.reopen", "ca.auto_renewal"} <= actions

    for each in served.get("issuers/ecdsa")["certificates"]:
        served.post(f"certificates/{each['serial']}/revoke", 200)
    assert "cannot issue from ecdsa" in ca.run("status", status=1).stdout
    assert "cannot issue from ecdsa" in ca.run("doctor", "--offline", "--json", status=1).stdout
    assert renewed["parent"] == "root"


def test_the_console(served):
    admin = signed_in(served, "admin")
    admin.post(f"/console/concerns/{EXPIRING}/dismiss", reason="<b>fine</b>")
    page = admin.get("/console").text
    assert "&lt;b&gt;fine" in page
    assert "All is well" not in page
    admin.post(f"/console/concerns/{EXPIRING}/reopen")
    assert "Dismissed" not in admin.get("/console").text
    assert "would last no longer" in admin.submit("/console/issuers/ecdsa/renew").text
    for _ in range(2):
        admin.post("/console/auto-renewal", enabled="no")
    assert "Turn it on" in admin.get("/console/issuers").text

    serial = served.issue(make_csr("a.example.test"))["serial"]
    (link,) = served.get("issuers/ecdsa")["certificates"]
    served.post(f"certificates/{link['serial']}/revoke", 200)
    assert '<span class="badge bad">untrusted' in admin.get(f"/console/certificates/{serial}").text
    # The other is the CA's own, for HTTPS.
    assert "2 more, with no live chain" in admin.get("/console").text
