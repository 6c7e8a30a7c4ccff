"""A serial in decimal, or with the wrong issuer, revokes what was meant or nothing."""

import pytest

from hashroot.authority.certificates import serials
from tests.support.material import make_csr


def issued(server):
    serial = server.issue(make_csr("a.example.com"))["serial"]
    return serial, str(int(serial, 16))


def revoke_serial(server, issuer, serial, status=200):
    return server.post(f"issuers/{issuer}/revocations", status, serial=serial)


# Field report: smallstep/certificates#718
def test_a_decimal_serial_revokes_the_certificate(server):
    serial, decimal = issued(server)
    said = server.installation.run("revoke", decimal, "--issuer", "ecdsa").stdout
    assert said == f"{serial} is revoked.\n"
    assert server.get(f"certificates/{serial}")["status"] == "revoked"


def test_every_look_up_takes_decimal(server):
    serial, decimal = issued(server)
    assert server.get(f"certificates/{decimal}")["serial"] == serial
    server.get(f"certificates/0x{decimal}", 404)
    assert server.post("acme/renewals", 200, serials=[decimal])["left_out"] == 1  # no ACME client
    assert server.post(f"certificates/{decimal}/revoke", 200)["status"] == "revoked"


def test_another_issuers_certificate_is_refused(server):
    for spelled in issued(server):
        refused = revoke_serial(server, "ml-dsa", spelled, 422)
        assert refused["code"] == "wrong_issuer"
        assert "issued by ecdsa" in refused["detail"]


def test_a_serial_that_the_database_lacks(server):
    server.create_issuer("lacking", "Ed25519", "classic-root")
    said = server.installation.run("revoke", "abcdef", "--issuer", "lacking")
    assert "no such certificate is known" in said.stdout
    short = revoke_serial(server, "lacking", "4096")
    assert (short["serial"], short["known"]) == ("4096", False)
    assert "0x1000" in short["warnings"][0]

    lost = 2**126 + 12345
    refused = revoke_serial(server, "lacking", str(lost), 422)
    assert (refused["code"], f"0x{lost:x}" in refused["detail"]) == ("ambiguous_serial", True)
    assert revoke_serial(server, "lacking", f"0x{lost}")["serial"] == str(lost)


@pytest.mark.slow
def test_a_short_serial_is_never_guessed_at(blank, openssl, tmp_path):
    root, key = tmp_path / "root.pem", tmp_path / "root.key"
    made = ("-newkey", "ed25519", "-noenc", "-keyout", key, "-out", root, "-set_serial", "16")
    usage = (
        "-addext",
        "keyUsage=keyCertSign,cRLSign",
        "-addext",
        "basicConstraints=critical,CA:TRUE",
    )
    openssl("req", "-x509", "-subj", "/CN=Old", *made, *usage)
    ca = blank.init([])
    ca.run("issuer", "import", root, "--key", key, "--name", "old", "--no-revocations")
    assert "0x10 if it is decimal" in ca.run("revoke", "16", "--issuer", "old", status=1).stderr
    assert "write 0x10" in ca.run("revoke", "16", "--yes", status=None).stderr
    assert ca.json("revoke", "0x16", "--issuer", "old")["known"] is False
    assert ca.json("certificate", "show", "10")["status"] == "valid"


@pytest.mark.parametrize("text", ["1000", "0x1000", "10:00", "serial=1000", "4096 (0x1000)"])
def test_spellings_of_hex(text):
    assert serials.parse(text) == "1000"
