"""Issuers, cross-certificates, and what each chain allows below it."""

from datetime import timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509

from tests.api.answers import extension
from tests.support.installation import full_chain
from tests.support.material import make_csr, parse

CSR = make_csr("www.example.com")


def path_length(issuer):
    return extension(issuer, x509.BasicConstraints).value.path_length


def cross(server, name, parent, status=201, **terms):
    return server.post(f"issuers/{name}/certificates", status, parent=parent, **terms)


@pytest.mark.parametrize(
    ("algorithm", "parent", "years", "limit"),
    [
        ("Ed25519", None, 20, None),
        ("Ed25519", "classic-root", 5, None),
        ("Ed25519", "slh-dsa-root", 2, 0),
        ("ML-DSA-44", "slh-dsa-root", 5, None),
    ],
)
def test_default_terms(algorithm, parent, years, limit, server):
    issuer = server.create_issuer(f"terms-{algorithm}-{parent}", algorithm, parent)
    certificate = parse(issuer["certificate"])
    life = certificate.not_valid_after_utc - certificate.not_valid_before_utc
    assert life == timedelta(days=365.25 * years, minutes=5)
    assert path_length(issuer) == limit
    assert extension(issuer, x509.BasicConstraints).critical
    assert extension(issuer, x509.KeyUsage).value.key_cert_sign


def test_an_ancestors_path_length_binds_every_level(server):
    server.create_issuer("depth-root", "Ed25519", path_length=1)
    server.create_issuer("depth-1", "Ed25519", "depth-root", path_length=5)
    refusal = server.post("issuers", 422, name="depth-2", algorithm="Ed25519", parent="depth-1")
    assert refusal["code"] == "path_length_exceeded"
    assert cross(server, "falcon", "depth-1", 422)["code"] == "path_length_exceeded"


def test_only_chains_with_room_are_offered(server):
    assert server.create_issuer("below-ecdsa", "Ed25519", "ecdsa")["roots"] == ["classic-root"]
    issued = server.issue(CSR, issuer="below-ecdsa")
    assert (issued["root"], issued["other_roots"]) == ("classic-root", [])
    assert server.verify(full_chain(issued))["valid"]


# Field report: smallstep/certificates#381
def test_nothing_outlives_its_chain(server):
    root = server.create_issuer("brief-root", "Ed25519", validity="10d")
    issuer = server.create_issuer("brief", "Ed25519", "brief-root")
    cross(server, "brief", "classic-root")
    cut = server.issue(CSR, issuer="brief")
    assert (
        len({parse(each["certificate"]).not_valid_after_utc for each in (root, issuer, cut)}) == 1
    )
    assert cut["not_after"] in cut["warnings"][0]
    assert server.get("issuers/brief-root")["warnings"]
    assert server.issue(CSR, issuer="brief", root="classic-root")["warnings"] == []


# Field report: cert-manager/cert-manager#2446, hashicorp/vault#4863
def test_each_chain_has_its_own_name_constraints(server):
    server.create_issuer("fenced-root", "Ed25519", permitted_names=["example.com"])
    server.create_issuer("fenced-1", "Ed25519", "fenced-root", excluded_names=["x.example.com"])
    server.create_issuer("fenced-2", "Ed25519", "fenced-1")
    outsiders = [make_csr("example.org"), make_csr(common_name="a.x.example.com")]
    for csr, ancestor in zip(outsiders, ("fenced-root", "fenced-1"), strict=True):
        assert ancestor in server.issue(csr, 422, issuer="fenced-2")["detail"]

    cross(server, "fenced-2", "classic-root")
    inside = server.issue(make_csr(common_name="a.b.example.com"), issuer="fenced-2")
    assert (inside["root"], inside["other_roots"]) == ("fenced-root", ["classic-root"])
    assert server.verify(full_chain(inside))["valid"]
    for csr in outsiders:
        server.issue(csr, 422, issuer="fenced-2", root="fenced-root")
        outside = server.issue(csr, issuer="fenced-2")
        assert (outside["root"], outside["other_roots"]) == ("classic-root", [])
        server.get(f"certificates/{outside['serial']}", 404, root="fenced-root")


def test_a_permitted_address_is_not_mistaken_for_a_host(server, openssl, tmp_path):
    server.create_issuer("lan", "Ed25519", "classic-root", permitted_names=["lan", "10.0.0.0/8"])
    (tmp_path / "trust").write_text(server.root_pem("classic-root") + server.root_pem("lan"))
    for csr in (make_csr(x509.IPAddress(ip_address("10.0.0.1"))), make_csr(common_name="10.0.0.1")):
        issued = server.issue(csr, issuer="lan")
        assert server.verify(full_chain(issued), hostname="10.0.0.1")["valid"]
        options = ("-x509_strict", "-verify_ip", "10.0.0.1", "-CAfile", tmp_path / "trust")
        assert b": OK" in openssl("verify", *options, input=issued["certificate"].encode()).stdout
    refusal = server.issue(make_csr(common_name="192.0.2.1"), 422, issuer="lan")
    assert "10.0.0.0/8" in refusal["detail"]


def test_cycles_do_no_harm(server):
    for side in ("east", "west"):
        server.create_issuer(f"{side}-root", "Ed25519")
    server.create_issuer("east", "Ed25519", "east-root")
    assert cross(server, "east", "east", 422)["code"] == "own_parent"
    for name, parent in (("east", "west-root"), ("west", "east-root"), ("east", "east")):
        cross(server, f"{name}-root", parent)

    issued = server.issue(CSR, issuer="east")
    assert (issued["root"], issued["other_roots"]) == ("east-root", ["west-root"])
    bridged = server.get(f"certificates/{issued['serial']}", root="west-root")
    assert (len(issued["chain"]), len(bridged["chain"])) == (1, 2)
    assert server.verify(full_chain(bridged), trust=server.root_pem("west-root"))["valid"]
    assert server.root_pem("east-root") in server.anonymous.get("/trust/bundle.pem").text


@pytest.mark.parametrize(
    ("fields", "status", "cause"),
    [
        ({"name": "ECDSA"}, 409, "is taken"),
        ({"name": "bundle"}, 409, "is taken"),
        ({"name": "../keys"}, 400, "letters, digits"),
        ({"algorithm": "RSA-1024"}, 422, "too weak"),
        ({"algorithm": "XMSS"}, 400, "not an algorithm"),
        ({"subject": "Devices"}, 400, "CN=Example"),
        ({"permitted_names": ["a b"]}, 400, "not a host name"),
        ({"parent": "nobody"}, 404, "nobody"),
    ],
)
def test_a_refused_issuer_leaves_no_key_and_costs_no_signature(fields, status, cause, server):
    def state():
        return server.used("xmss-root"), sorted(server.installation.keys_dir.rglob("*"))

    before = state()
    body = {"name": "refused", "algorithm": "Ed25519", "parent": "xmss-root"} | fields
    assert cause in server.post("issuers", status, **body)["detail"]
    assert state() == before
