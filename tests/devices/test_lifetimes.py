"""What becomes of certificates that end in the year 9999."""

from datetime import UTC, datetime

import pytest

from tests.devices.est_client import enroll
from tests.devices.helpers import Maker, Site, subject
from tests.support.console import unique


def test_a_rotation_says_when_the_factory_identities_end(site):
    issuer = unique("line")
    (link,) = site.server.create_issuer(issuer, "ECDSA-P256", "classic-root")["certificates"]
    device = site.identity(subject(serialNumber="SN3"), profile="factory", issuer=issuer)
    profile, _ = site.trading("factory")
    said = site.ca.run("issuer", "rotate", issuer, "--successor", unique("line")).stderr
    assert f"end with its last certificate, at {link['not_after']}" in said
    enroll(site, f"{profile}/simpleenroll", identity=device)


@pytest.mark.slow
def test_an_imported_ca_that_never_expires(blank, tmp_path):
    ca, days = blank.init(), (datetime(9999, 12, 31, tzinfo=UTC) - datetime.now(UTC)).days + 1
    root = Maker._certify(subject(CN="Old root"), None, ca=True, days=(-1, days))
    line = Maker._certify(subject(CN="Old line"), root, ca=True, days=(-1, days))
    for name, each in (("old-root", root), ("old-line", line)):
        chain, key = each.files(tmp_path)
        ca.run("issuer", "import", chain, "--key", key, "--name", name, "--no-revocations")
    with Site.serving(ca) as site:
        site.identity(subject(serialNumber="SN4"), profile="factory", issuer="old-line")
        for validity in ({}, {"validity": "10y"}):
            answer = site.server.api.post("/api/v1/issuers/old-line/renew", json=validity)
            assert "lasts until 9999" in answer.text
        site.server.get("concerns")
    for name in ("old-line", "old-root"):
        ca.run("issuer", "rotate", name, "--successor", f"{name}-2")
