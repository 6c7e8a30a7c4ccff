"""Offline roots, outside parents and imported keys."""

import pytest

from tests.support.installation import XMSS, Installation, full_chain, laid_out
from tests.support.material import make_csr

CA_EXTENSIONS = (
    *("-addext", "basicConstraints=critical,CA:TRUE"),
    *("-addext", "keyUsage=critical,keyCertSign,cRLSign"),
)


def openssl_root(openssl, folder, name, *key_options):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    files = ("-keyout", key, "-out", certificate)
    openssl("req", "-x509", *key_options, *files, "-subj", f"/CN={name}", *CA_EXTENSIONS)
    return key, certificate


def last_crl(openssl, folder, key, certificate):
    (folder / "index").write_text("R\t400101000000Z\t200101000000Z\t0BAD\tunknown\t/CN=a\n")
    (folder / "ca.cnf").write_text(
        f"[ca]\ndefault_ca = ca\ndatabase = {folder}/index\ndefault_md = default\n"
    )
    signer = ("-keyfile", key, "-cert", certificate, "-passin", "pass:hunter2")
    openssl(
        "ca",
        "-gencrl",
        "-config",
        folder / "ca.cnf",
        *signer,
        "-crldays",
        "7",
        "-out",
        folder / "crl",
    )
    return folder / "crl"


def assert_openssl_accepts(openssl, root, issued, folder):
    (folder / "chain.pem").write_text(full_chain(issued))
    chain = ("-untrusted", folder / "chain.pem", folder / "chain.pem")
    openssl("verify", "-x509_strict", "-CAfile", root, *chain)


@pytest.mark.slow
def test_an_offline_root(blank, tmp_path):
    offline = Installation(tmp_path / "offline").init([laid_out("vault", XMSS)])
    online = blank.init([])
    csr, chain, crl = (tmp_path / name for name in ("ca.csr", "chain.pem", "vault.crl"))

    online.run("issuer", "request", "ml-dsa", "--algorithm", "ML-DSA-44", "--out", csr)
    issue = ("issue", "a.corp.example", "--key-algorithm", "ML-DSA-44", "--out", tmp_path)
    assert "waiting for its certificate" in online.run(*issue, status=1).stderr
    sign = ("issuer", "sign", csr, "--parent", "vault", "--permit", "corp.example")
    serial = offline.json(*sign, "--out", chain)["serial"]
    offline.run("crl", "publish", "vault", "--validity", "1y", "--out", crl)
    assert online.json("issuer", "import", chain)["roots"] == ["vault"]
    online.run("crl", "import", crl)
    assert not list(online.keys_dir.glob("vault*"))

    with online.serve() as server:
        issued = online.json(*issue)
        report = server.verify(full_chain(issued))
        assert (report["quantum_safe"], report["revocation_checked"]) == (True, True)
        assert server.plain.get("/crl/vault.crl").content == crl.read_bytes()
        server.issue(make_csr("a.other.example"), 422, issuer="ml-dsa")
        refused = server.post("issuers", 409, name="x", algorithm="Ed25519", parent="vault")
        assert "not in this CA" in refused["detail"]

        older = tmp_path / "older.crl"
        crl.rename(older)
        offline.run("revoke", serial, "--reason", "superseded", "--yes")
        offline.run("crl", "publish", "vault", "--out", crl)
        assert online.json("crl", "import", crl, older)["revocations_merged"] == 1
        assert server.plain.get("/crl/vault.crl").content == crl.read_bytes()
        assert not server.verify(full_chain(issued))["valid"]
        assert (
            server.issue(make_csr("b.corp.example"), 409, issuer="ml-dsa")["code"]
            == "no_live_chain"
        )


def test_under_someone_elses_root(server, openssl, tmp_path):
    ca = server.installation
    key, root = openssl_root(openssl, tmp_path, "Their Root", "-newkey", "rsa:2048", "-noenc")
    csr, signed = tmp_path / "ca.csr", tmp_path / "ca.pem"
    ca.run("issuer", "request", "under-theirs", "--algorithm", "ML-DSA-65", "--out", csr)
    sign = ("x509", "-req", "-in", csr, "-CA", root, "-CAkey", key, "-out", signed)

    openssl(*sign)
    assert "not a CA" in ca.run("issuer", "import", signed, root, status=1).stderr
    openssl(*sign, "-copy_extensions", "copy", "-subj", "/CN=Renamed")
    assert "keep the CSR's subject" in ca.run("issuer", "import", signed, root, status=1).stderr
    openssl(*sign, "-copy_extensions", "copy")
    assert "reaches no root" in ca.run("issuer", "import", signed, status=1).stderr

    assert ca.json("issuer", "import", root, signed)["roots"] == ["their-root"]
    issued = server.issue(make_csr("www.example.com"), issuer="under-theirs")
    assert_openssl_accepts(openssl, root, issued, tmp_path)


@pytest.mark.parametrize(
    ("name", "key_options"),
    [
        ("old-rsa", ("-newkey", "rsa:2048", "-passout", "pass:hunter2")),
        ("old-ml-dsa", ("-newkey", "ML-DSA-65", "-noenc")),
    ],
)
def test_importing_and_cross_certifying_an_existing_ca(
    server, openssl, tmp_path, name, key_options
):
    ca = server.installation
    key, root = openssl_root(openssl, tmp_path, name, *key_options)
    stranger, _ = openssl_root(openssl, tmp_path, "stranger", "-newkey", "Ed25519", "-noenc")
    assert "--crl FILE" in ca.run("issuer", "import", root, "--key", key, status=2).stderr
    crl = last_crl(openssl, tmp_path, key, root)
    command = ["issuer", "import", root, "--crl", crl, "--key"]
    assert "not that of the certificate" in ca.run(*command, stranger, status=1).stderr
    command.append(key)
    if "-passout" in key_options:
        assert "password" in ca.run(*command, status=2).stderr
        (tmp_path / "password").write_text("hunter2\n", "utf-16")
        command += ["--key-password-file", tmp_path / "password"]
    assert ca.json(*command)["status"] == "active"
    ca.run("crl", "publish", name, "--out", crl)
    assert b"Serial Number: 0BAD" in openssl("crl", "-in", crl, "-noout", "-text").stdout

    server.create_issuer(f"{name}-sub", "ECDSA-P256", name)
    server.post(f"issuers/{name}/certificates", parent="slh-dsa-root")
    issued = server.issue(make_csr("www.example.com"), issuer=f"{name}-sub")
    assert_openssl_accepts(openssl, root, issued, tmp_path)
    crossed = server.get(f"certificates/{issued['serial']}", root="slh-dsa-root")
    root.write_text(server.root_pem("slh-dsa-root"))
    assert_openssl_accepts(openssl, root, crossed, tmp_path)
