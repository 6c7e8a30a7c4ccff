"""What a certificate says, whatever its CSR asks for."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID as Usage

from tests.api.answers import alt_names_of, extension
from tests.pkix.requests import PRINTABLE, alt_names, crafted, field
from tests.support.installation import XMSS, full_chain
from tests.support.material import make_csr, parse, to_der

HOST = "www.example.com"
QUIRKS = {
    "keytool's label": make_csr(HOST).replace("CERTIFICATE", "NEW CERTIFICATE"),
    "version 2": crafted(alt_names(HOST), version=2),
    "not critical, spelled out": crafted(alt_names(HOST, flag=b"\1\1\0")),
    "Microsoft's attribute": crafted(alt_names(HOST, oid="1.3.6.1.4.1.311.2.1.14")),
    "a common name alone": make_csr(common_name="WWW.example.com"),
    "an empty list of names": crafted(alt_names(), subject=[field(HOST, tag=PRINTABLE)]),
}


# Field report: kubernetes/kubernetes#68677, grindsa/acme2certifier#96, pyca/cryptography#6368
@pytest.mark.parametrize("quirk", QUIRKS)
def test_quirks_of_real_clients(quirk, server):
    issued = server.issue(QUIRKS[quirk])
    assert (issued["subject"], alt_names_of(issued)) == (f"CN={HOST}", [HOST])
    assert issued["warnings"] == []


def test_pem_pasted_into_json_with_its_line_breaks(server):
    response = server.api.post(
        "/api/v1/certificates",
        content=f'{{"csr": "{make_csr(HOST)}"}}',
        headers={"Content-Type": "Application/JSON; charset=utf-8"},
    )
    assert response.status_code == 201
    assert server.api.get(response.headers["location"]).json() == response.json()


@pytest.mark.parametrize(
    ("common_name", "subject", "names", "warned"),
    [
        ("b.example.com", "b.example.com", [HOST, "web", "b.example.com"], False),
        ("web", "web", [HOST, "web"], False),
        ("db", HOST, [HOST, "web"], True),
        ("My Server", HOST, [HOST, "web"], True),
        ("a_b.example.com", HOST, [HOST, "web"], True),
    ],
)
def test_a_common_name_beside_other_names(common_name, subject, names, warned, server):
    issued = server.issue(make_csr(HOST, "web", common_name=common_name))
    assert (issued["subject"], alt_names_of(issued)) == (f"CN={subject}", names)
    assert any(common_name in warning for warning in issued["warnings"]) is warned


# Field report: cert-manager/cert-manager#1812
def test_a_long_name_is_left_out_of_the_subject(server, pkilint):
    name = "a" * 60 + ".example.com"
    issued = server.issue(crafted(subject=[field(name)]))
    assert (issued["subject"], alt_names_of(issued)) == ("", [name])
    assert extension(issued, x509.SubjectAlternativeName).critical
    assert pkilint(to_der(issued["certificate"])) == []


@pytest.mark.parametrize("address", ["192.0.2.1", "2001:DB8:0::1"])
def test_an_address_in_the_common_name_becomes_an_ip_name(address, server):
    issued = server.issue(make_csr(common_name=address))
    names = extension(issued, x509.SubjectAlternativeName).value
    assert list(names) == [x509.IPAddress(ip_address(address))]
    assert server.verify(full_chain(issued), hostname=address)["valid"]


@pytest.mark.parametrize(
    ("profile", "usages"),
    [
        ("server", [Usage.SERVER_AUTH]),
        ("client", [Usage.CLIENT_AUTH]),
        ("server-client", [Usage.SERVER_AUTH, Usage.CLIENT_AUTH]),
        ("ipsec", [Usage.IPSEC_IKE]),
        ("code-signing", [Usage.CODE_SIGNING]),
    ],
)
def test_the_profile_decides_and_the_csr_does_not(profile, usages, server, pkilint):
    smuggled = x509.ObjectIdentifier("1.2.3.4")
    wishes = [
        x509.BasicConstraints(True, 5),
        x509.KeyUsage(*[True] * 9),
        x509.ExtendedKeyUsage([Usage.OCSP_SIGNING, Usage.ANY_EXTENDED_KEY_USAGE]),
        x509.UnrecognizedExtension(smuggled, b"\5\0"),
    ]
    issued = server.issue(make_csr(HOST, extensions=wishes), profile=profile)

    assert extension(issued, x509.BasicConstraints).value == x509.BasicConstraints(False, None)
    assert extension(issued, x509.KeyUsage).value == x509.KeyUsage(True, *[False] * 8)
    assert list(extension(issued, x509.ExtendedKeyUsage).value) == usages
    assert smuggled not in [each.oid for each in parse(issued["certificate"]).extensions]
    assert pkilint(to_der(issued["certificate"])) == []


def test_an_rsa_key_may_encipher_but_not_for_code_signing(server):
    csr = make_csr(HOST, key=rsa.generate_private_key(65537, 2048))
    for profile, enciphers in (("server", True), ("code-signing", False)):
        usage = extension(server.issue(csr, profile=profile), x509.KeyUsage).value
        assert usage.key_encipherment is enciphers


def test_the_key_chooses_the_issuer(server, openssl, bouncycastle):
    for maker, algorithm, issuer, others in (
        (openssl, "Ed25519", "ecdsa", ["slh-dsa-root", "classic-root"]),
        (openssl, "ML-DSA-44", "ml-dsa", ["slh-dsa-root"]),
        (bouncycastle, "Falcon-512", "falcon", ["slh-dsa-root"]),
    ):
        issued = server.issue(maker.csr(algorithm, [HOST]))
        assert (issued["issuer"], issued["root"]) == (issuer, "xmss-root")
        assert issued["other_roots"] == others


# Field report: open-quantum-safe/oqs-provider#121
def test_hash_based_keys_stay_out_of_tls(server, openssl, bouncycastle):
    stateless = openssl.csr("SLH-DSA-SHA2-128f", [HOST])
    assert "TLS libraries" in server.issue(stateless, 422)["detail"]
    assert "TLS libraries" in server.issue(stateless, issuer="ml-dsa")["warnings"][0]

    stateful = bouncycastle.csr(XMSS, [HOST])
    for profile in ("server", "client", "server-client", "ipsec"):
        refusal = server.issue(stateful, 422, profile=profile, issuer="ml-dsa")
        assert "code-signing" in refusal["detail"]
    issued = server.issue(stateful, profile="code-signing")
    assert (issued["issuer"], issued["warnings"]) == ("ml-dsa", [])


# Field report: istio/istio#32176
def test_a_leaf_is_backdated_and_tied_to_its_issuer(server):
    issued = server.issue(make_csr(HOST), validity="12h")
    leaf, issuer = parse(issued["certificate"]), parse(issued["chain"][0])
    assert leaf.not_valid_before_utc < datetime.now(UTC) - timedelta(minutes=4)
    assert leaf.not_valid_after_utc - leaf.not_valid_before_utc == timedelta(hours=12, minutes=5)
    assert leaf.issuer.public_bytes() == issuer.subject.public_bytes()
    identifier = issuer.extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value
    assert extension(issued, x509.AuthorityKeyIdentifier).value.key_identifier == identifier.digest
    assert issued["serial"] == f"{leaf.serial_number:032x}"
    assert issued["chain_bytes"] == len(to_der(issued["certificate"]) + to_der(issued["chain"][0]))
