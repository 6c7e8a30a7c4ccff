"""Which chains the CA serves, so that no client that worked is left without its root."""

from datetime import timedelta

import httpx
import pytest
from sqlalchemy import update

import hashroot
from hashroot import clock
from hashroot.authority.issuance import service_certificate
from hashroot.errors import ConflictError
from hashroot.pkix.certificate import read_certificates
from hashroot.store import tables
from tests.support.installation import XMSS, laid_out
from tests.tls.port import answer_in, curl, port_of, s_client

CLASSICAL = (
    laid_out("classic-root", "ECDSA-P384"),
    laid_out("ecdsa", "ECDSA-P256", "classic-root"),
)
ML_DSA = (laid_out("pq-root", "ML-DSA-87"), laid_out("ml-dsa", "ML-DSA-65", "pq-root"))


def signature(openssl, port, root=None):
    """Of a handshake with OpenSSL 3.6 as it comes, which has verified the chain."""
    said = s_client(openssl.path, port.number, root or port.root, "-verify_hostname", "localhost")
    answer_in(said)
    return said.partition("Peer signature type: ")[2][:5]


def ml_dsa_file(ca):
    return service_certificate.identity_file(ca.settings, ml_dsa=True)


def revoke_issuer(ca):
    ca.run("revoke", read_certificates(ml_dsa_file(ca).read_bytes())[1].serial, "--yes")


def https_concerns(ca, **env):
    concerns = ca.json("status", env=env, status=None)["concerns"]
    return [str(each) for each in concerns if "https_unrenewable" in str(each)]


@pytest.mark.slow
def test_an_earlier_ca_keeps_its_one_chain_until_told(blank, openssl, tmp_path):
    ca, copied = blank.init(CLASSICAL + ML_DSA), tmp_path / "copied.pem"
    with ca.authority() as authority, authority.database.write() as connection:
        connection.execute(update(tables.ca).values(enrollment=False))
    for file in ca.settings.tls_root_file.parent.iterdir():
        file.unlink()
    with ca.serve() as server:
        with port_of(server) as port:
            copied.write_text(port.root.read_text())
            assert copied.read_text() == server.root_pem("classic-root")
            assert signature(openssl, port, copied) == "ecdsa"
        with port_of(server, tls_ml_dsa=True) as port:
            assert signature(openssl, port) == "mldsa"
            answer_in(curl(port.url, copied))
            with hashroot.Client(port.url, ca_file=copied) as client:
                assert client._api._http.get("/").is_success
        with port_of(server, tls_ml_dsa=False) as port:
            assert signature(openssl, port, copied) == "ecdsa"


@pytest.mark.slow
def test_a_root_that_is_made_later_is_not_served_unasked(blank, openssl):
    with blank.init(CLASSICAL).serve() as server, port_of(server) as port:
        assert "set tls_ml_dsa to false" in https_concerns(blank, HASHROOT_TLS_ML_DSA="true")[0]
        server.create_issuer("pq-root", "ML-DSA-87")
        server.create_issuer("ml-dsa", "ML-DSA-65", "pq-root")
        port.tls.refresh()
        assert signature(openssl, port) == "ecdsa"
        assert https_concerns(blank, HASHROOT_TLS_ML_DSA="true") == []


def test_a_chain_that_stock_clients_cannot_verify_is_not_served(blank):
    issuers = (laid_out("xmss-root", XMSS), laid_out("ml-dsa", "ML-DSA-65", "xmss-root"))
    mixed = laid_out("under-classic", "ML-DSA-65", "classic-root")
    ca = blank.init((*CLASSICAL, *issuers, mixed))
    assert not ml_dsa_file(ca).exists()
    assert len(read_certificates(ca.settings.tls_root_file.read_bytes())) == 1
    assert https_concerns(ca) == []


@pytest.mark.slow
def test_the_ml_dsa_certificate_is_replaced_and_ends_with_its_issuer(blank, openssl, monkeypatch):
    with blank.init(CLASSICAL + ML_DSA).serve() as server, port_of(server) as port:
        roots, first = port.root.read_text(), read_certificates(ml_dsa_file(blank).read_bytes())[0]
        server.post(f"certificates/{first.serial}/revoke", 200)
        port.tls.refresh()
        second = read_certificates(ml_dsa_file(blank).read_bytes())[0]
        assert second != first
        assert second.pem in s_client(openssl.path, port.number, port.root)
        with monkeypatch.context() as later:
            later.setattr(clock, "now", lambda: second.not_after + timedelta(seconds=1))
            assert signature(openssl, port) == "ecdsa"
        revoke_issuer(blank)
        port.tls.refresh()
        assert signature(openssl, port) == "ecdsa"
        assert port.root.read_text() == roots


@pytest.mark.slow
def test_a_ca_with_ml_dsa_alone_serves_and_checks_itself(blank, probe):
    ca = blank.init((ML_DSA[0], laid_out("ml-dsa", "ML-DSA-87", "pq-root")))
    root = ca.settings.tls_root_file
    with ca.serve(tls=True) as server:
        report = probe(httpx.URL(server.url).port, "--trust", root, "--require-quantum-safe")
        assert report["handshake"]["signature_scheme"] == "mldsa87"
        remote = {"HASHROOT_URL": server.url, "HASHROOT_TOKEN": ca.token, "HASHROOT_CA_FILE": root}
        assert ca.json("status", env=remote)["concerns"] == []
        ca.run("health", "--url", server.url)
        assert "handshake failure" in curl(server.url, root)
        revoke_issuer(ca)
        assert "needs an ML-DSA intermediate" in https_concerns(ca)[0]


@pytest.mark.slow
def test_an_ml_dsa_chain_must_allow_every_name(blank, openssl):
    limited = laid_out("ml-dsa", "ML-DSA-65", "pq-root", permitted_names=["example.com"])
    with blank.init((*CLASSICAL, ML_DSA[0], limited)).serve() as server:
        with port_of(server, tls_ml_dsa=True) as port:
            assert signature(openssl, port) == "ecdsa"
            with pytest.raises(ConflictError, match="name constraints of ml-dsa"):
                port.tls.refresh()
        assert "name constraints of ml-dsa" in https_concerns(blank, HASHROOT_TLS_ML_DSA="1")[0]


def test_chains_with_constraints_on_subjects_or_on_every_name(blank, openssl):
    closed = {"permitted_names": ["example.com", "ip:192.0.2.0/24"]}
    subjects = {"permitted_names": ["dn:O=Acme"]}
    issuers = (
        CLASSICAL[0],
        laid_out("closed", "ECDSA-P256", "classic-root", **closed),
        CLASSICAL[1] | subjects,
        ML_DSA[0],
        ML_DSA[1] | subjects,
    )
    with blank.init(issuers).serve() as server, port_of(server) as port:
        assert signature(openssl, port) == "mldsa"
        answer_in(curl(port.url, port.root))
