"""`hashroot enroll` and `renew` over EST, and a whole fleet from the factory to ML-DSA."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from cryptography import x509

from hashroot import clock
from hashroot.client.enrollment import renewal
from hashroot.client.enrollment.state import Enrollment, Est
from tests.devices.est_client import refusal
from tests.devices.helpers import Maker, Site, names_of, subject
from tests.support.console import unique
from tests.support.material import parse

DEVICES = 1000


def device(site, *arguments, status=0, **environment):
    place = {"HASHROOT_URL": site.server.url, "HASHROOT_CA_FILE": site.tls_root}
    ran = site.ca.run(*arguments, "--json", status=status, env=place | environment)
    return json.loads(ran.stdout), ran.stderr


def test_with_a_token(site, tmp_path):
    profile, name, out = site.profile(reenroll=True), f"{unique('d')}.fleet.test", tmp_path / "out"
    token = site.token("fleet.test", profiles=[profile, "client"])
    command = ("enroll", "--est", name, "--out", out, "--trust", site.roots)
    first, said = device(site, *command, HASHROOT_TOKEN=token)
    assert (first["status"], first["key_algorithm"], said) == ("enrolled", "ML-DSA-65", "")
    assert token not in (out / "enrollment.json").read_text()
    assert device(site, *command)[0]["status"] == "current"
    (second,) = device(site, "renew", out, "--force")[0]["results"]
    assert (second["status"], second["names"]) == ("renewed", [name])
    assert site.server.verify((out / "fullchain.pem").read_text())["quantum_safe"]

    site.server.post(f"certificates/{second['serial']}/revoke", 200)
    assert "with a token" in device(site, "renew", out, "--force", status=1)[1]
    _, said = device(site, *command, "--profile", "client", HASHROOT_TOKEN=token)
    assert "cannot renew itself" in said
    for options, cause in (
        (("--key-algorithm", "Falcon-512"), "signed in TLS"),
        (("--webroot", tmp_path), "no challenges"),
        (("--server", site.plain), "https://"),
        (("--identity", out / "cert.pem"), "--identity-key"),
    ):
        assert cause in device(site, *command, *options, status=None, HASHROOT_TOKEN=token)[1]


def test_with_a_factory_identity_that_also_mends_a_lapse(site, tmp_path):
    site.trust(maker := Maker())
    (_, domain), (chain, key) = site.trading(maker), maker.device("SN5").files(tmp_path)
    out = tmp_path / "out"
    first, _ = device(
        site, "enroll", "--est", "--identity", chain, "--identity-key", key, "--out", out
    )
    assert first["names"] == [f"sn5.{domain}"]
    site.server.post(f"certificates/{first['serial']}/revoke", 200)
    report, said = device(site, "renew", out, "--force")
    assert (report["results"][0]["status"], "using the factory identity" in said) == (
        "renewed",
        True,
    )


@pytest.mark.slow
def test_a_fleet_goes_from_the_factory_to_ecdsa_and_then_to_ml_dsa(blank, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Site.serving(blank.init()) as site, ThreadPoolExecutor(8) as pool:
        site.trust(maker := Maker())
        profile, domain = site.trading(maker, "factory")
        folders = [tmp_path / str(number) for number in range(DEVICES)]

        def deploy(number):
            """Half are the manufacturer's, and half our own under the XMSS root."""
            serial, theirs = f"SN{number}", f"sn{(number + 1) % DEVICES}.{domain}"
            name = subject(O="Us", serialNumber=serial)
            identity = (
                maker.device(serial) if number % 2 else site.identity(name, profile="factory")
            )
            stolen = refusal(site, "simpleenroll", subject(CN=theirs), theirs, identity=identity)
            assert stolen.startswith("403 name_not_granted")
            chain, key = identity.files(tmp_path)
            wanted = Enrollment(
                server=site.server.url + "/.well-known/est",
                names=[],
                key_algorithm="ECDSA-P256",
                ca_file=site.tls_root,
                est=Est(identity=chain, identity_key=key),
            )
            return renewal.enroll(folders[number], wanted)

        def states(outcomes):
            assert [each.names for each in outcomes] == [
                [f"sn{n}.{domain}"] for n in range(DEVICES)
            ]
            return {(each.status, each.key_algorithm) for each in outcomes}

        assert states([*pool.map(deploy, range(DEVICES))]) == {("enrolled", "ECDSA-P256")}
        assert renewal.renew(folders[0]).status == "current"

        move = {"source": "ecdsa", "target": "ml-dsa", "key_algorithm": "ML-DSA-65"}
        begun = site.server.post("migrations", profile=profile, share=100, within="1s", **move)
        assert (begun["counts"]["waiting"], begun["counts"]["obstacles"]) == (DEVICES, {})
        later = clock.now() + timedelta(hours=2)  # when each asks again, and is inside its window
        monkeypatch.setattr(clock, "now", lambda: later)
        assert states([*pool.map(renewal.renew, folders)]) == {("renewed", "ML-DSA-65")}
        monkeypatch.undo()

        assert site.server.post(f"migrations/{profile}/finish", 200)["phase"] == "finished"
        leaf = parse((folders[7] / "cert.pem").read_text())
        assert names_of(leaf) == [x509.DNSName(f"sn7.{domain}")]
        assert site.server.verify((folders[7] / "fullchain.pem").read_text())["quantum_safe"]
        renewed = site.server.get("audit", target=f"{leaf.serial_number:x}")["items"][0]
        assert "renews" in renewed["details"]
