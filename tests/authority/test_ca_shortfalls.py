"""A CA certificate keeps the CA's identity, and says where it gives less than was asked for."""

import pytest

from hashroot.errors import BadInputError, RefusedError
from hashroot.models.audit import AuditQuery
from hashroot.models.issuers import (
    CaConstraints,
    CrossCertificateRequest,
    IssuerRequest,
    RotationRequest,
)
from tests.support.console import signed_in
from tests.support.foreign_cas import CA, SIGNS
from tests.support.installation import laid_out, wait_for

UNUSUAL = "subjectKeyIdentifier=0A0B0C0D"


def create(shop, name, parent, **options):
    request = IssuerRequest(name=name, algorithm="Ed25519", parent=parent, **options)
    return shop.ca.create_issuer(request).warnings


def sign(shop, ca, *extensions, known_as=None, parent="root"):
    csr = shop.request(ca, *(part for each in extensions for part in ("-addext", each)))
    return shop.ca.sign_ca_request(parent, csr, CaConstraints(), known_as)


def old_leaf_fails(shop, ca, cross):
    leaf = shop.make("basicConstraints=CA:FALSE", parent=ca).certificate.read_text()
    return shop.verify(leaf + cross, shop.write("root.pem", shop.ca.issuer("root").certificate))


def test_a_cross_certified_ca_keeps_its_leaves(shop):
    ca = shop.make(CA, SIGNS)
    chain, (warning,) = sign(shop, ca)
    assert not old_leaf_fails(shop, ca, chain[0].pem)
    assert "the usual SHA-1 hash of the key" in warning
    shop.take_over(ca)
    assert sign(shop, ca).warnings == []


def test_an_identifier_in_the_csr_is_kept(shop):
    ca = shop.make(CA, SIGNS, UNUSUAL)
    chain, warnings = sign(shop, ca, CA, SIGNS, UNUSUAL)
    assert (old_leaf_fails(shop, ca, chain[0].pem), warnings) == ("", [])


@pytest.mark.parametrize("option", ["--certificate", "--key-identifier"])
def test_a_wrong_guess_can_be_corrected(shop, small_ca, tmp_path, option):
    ca = shop.make(CA, SIGNS, UNUSUAL)
    assert old_leaf_fails(shop, ca, sign(shop, ca).chain[0].pem)
    csr = shop.write("ca.csr", shop.request(ca).decode())
    value = ca.certificate if option == "--certificate" else "0A:0B:0C:0D"
    options = ("--parent", "root", "--validity", "30y", "--out", tmp_path / "chain.pem")
    made = small_ca.json("issuer", "sign", csr, option, value, *options)
    assert not old_leaf_fails(shop, ca, made["certificate"])
    assert ["was cut from 30y" in each for each in made["warnings"]] == [True]


def test_an_identifier_that_cannot_be_right_is_refused(shop):
    ca, other = shop.make(CA, SIGNS), shop.make(CA, SIGNS)
    with pytest.raises(RefusedError, match="of another key"):
        sign(shop, ca, known_as=other.chain[0])
    with pytest.raises(BadInputError, match="1 to 64 bytes"):
        sign(shop, ca, known_as=bytes(65))
    renamed = shop.request(ca, subject="/CN=Renamed")
    with pytest.raises(RefusedError, match="make the CSR with that subject"):
        shop.ca.sign_ca_request("root", renamed, CaConstraints(), ca.chain[0])
    shop.take_over(ca)
    with pytest.raises(RefusedError, match="cannot get another"):
        sign(shop, ca, known_as=b"\1")
    assert "was replaced" in sign(shop, ca, UNUSUAL).warnings[0]


def test_leaves_that_name_a_serial_cannot_be_carried_over(shop):
    by_serial = "authorityKeyIdentifier=keyid:always,issuer:always"
    ca = shop.make(CA, SIGNS, "subjectKeyIdentifier=hash", by_serial)
    chain, (warning,) = sign(shop, ca, known_as=ca.chain[0])
    leaf = shop.make(by_serial, parent=ca).certificate.read_text()
    assert shop.verify(leaf + chain[0].pem, shop.write("root.pem", chain[-1].pem))
    assert "as easy-rsa's do" in warning


@pytest.mark.parametrize(
    ("extension", "named"),
    [
        (f"{CA},pathlen:1", "the path length 1"),
        ("nameConstraints=permitted;DNS:example.test", "name constraints"),
        ("extendedKeyUsage=serverAuth", "serverAuth"),
        ("subjectAltName=DNS:ca.example.test", "ca.example.test"),
    ],
)
def test_what_a_cas_csr_does_not_get_is_named(shop, extension, named):
    (warning,) = sign(shop, shop.make(CA), "subjectKeyIdentifier=hash", extension).warnings
    assert named in warning


def test_a_path_length_that_nobody_asked_for_is_named(shop):
    shop.ca.create_issuer(IssuerRequest(name="hashed", algorithm="SLH-DSA-SHA2-128f"))
    (warning,) = sign(shop, shop.make(CA), "subjectKeyIdentifier=hash", parent="hashed").warnings
    assert "the path length is 0" in warning


def test_options_that_a_request_cannot_use_are_named(small_ca, tmp_path):
    options = ("--subject", "CN=Other", "--out", tmp_path / "ca.csr")
    assert "have no effect" in small_ca.run("issuer", "request", "ecdsa", *options).stderr


@pytest.fixture(scope="module")
def narrow(shop):
    names = ["example.test", "10.0.0.0/8"]
    assert not create(shop, "narrow", "root", validity="1y", path_length=1, permitted_names=names)
    return "narrow"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"validity": "2y"}, "was cut from 2y"),
        ({"validity": None}, "was cut from 5y"),
        ({"path_length": 3}, "path length 3, but the certificates above it leave only 0"),
        ({"permitted_names": ["other.test", "10.1.0.0/16"]}, "all or part of dns:other.test"),
        ({"permitted_names": ["a.example.test"]}, "every address is excluded"),
        ({"permitted_names": ["10.1.0.0/16"]}, "limit no DNS name"),
        ({"permitted_names": ["a.example.test", "10.1.0.0/16"], "path_length": 0}, None),
    ],
)
def test_what_a_ca_gets_less_of(shop, narrow, request, options, named):
    name, options = (
        f"less-{request.node.callspec.indices['options']}",
        {"validity": "300d"} | options,
    )
    warnings = create(shop, name, narrow, **options)
    assert [named in each for each in warnings] == ([True] if named else [])
    again = CrossCertificateRequest(parent=narrow, **options)
    made = shop.ca.cross_certify(name, again)
    assert [named in each for each in made.warnings] == ([True] if named else [])
    entries = shop.ca.audit_entries(AuditQuery(action="issuer.certify", target=name)).items
    assert [len(each.details.get("warnings", ())) for each in entries] == [len(warnings)] * 2


def test_a_cross_certificate_that_strands_lower_cas(shop, narrow):
    create(shop, "upper", "root")
    assert "no effect" in create(shop, "lower", "upper", validity="1y", crl_reserve=5)[0]
    request = CrossCertificateRequest(parent=narrow, validity="30d")
    assert "leaves no room for lower" in shop.ca.cross_certify("upper", request).warnings[0]


def test_a_rotation_says_that_it_cut_the_successors_life(shop):
    create(shop, "ageing", "root")
    done = shop.ca.rotate_issuer("ageing", RotationRequest(successor="heir", validity="50y"))
    assert ["heir was cut from 50y" in each for each in done.warnings] == [True]


@pytest.mark.slow
def test_every_door_shows_a_cut_lifetime(blank):
    issuers = [laid_out("root", "Ed25519", validity="1y"), laid_out("web", "Ed25519", "root")]
    made = blank.json("init", "--hierarchy", blank.hierarchy_file(issuers))
    assert "the validity of web was cut from 5y" in made["warnings"][0]
    blank.token = made["admin_token"]
    assert "was cut" in blank.run("issuer", "cross-certify", "web", "--parent", "root").stderr
    with blank.serve() as server:
        assert "was cut" in server.create_issuer("rest", "Ed25519", "root")["warnings"][0]
        assert "was cut" in server.post("issuers/web/certificates", parent="root")["warnings"][0]
        admin = signed_in(server, "admin")
        assert "was cut" in admin.submit("/console/issuers/web/certify", parent="root").text
        job = admin.submit("/console/new-issuer", name="job", algorithm="Ed25519", parent="root")
        wait_for(lambda: "validity of job was cut" in admin.follow(admin.get(str(job.url))).text)
