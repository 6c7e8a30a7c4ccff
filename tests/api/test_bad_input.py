"""Bad input gets a problem document that names the cause, and costs no one-time key."""

import json

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from hashroot.crypto import der
from hashroot.crypto.stateful import XMSS_OID
from hashroot.pkix.reader import Kind, read_one, to_pem
from tests.api.answers import problem
from tests.pkix.requests import EMAIL, IP, alt_names, crafted, field, for_key
from tests.support.installation import XMSS
from tests.support.material import flip_bit, make_csr

ISSUER = "bad-input"
ML_DSA_44 = "2.16.840.1.101.3.4.3.17"
HOST = "a.example.com"
GOOD = make_csr(HOST)
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="session")
def ca(server):
    server.create_issuer(ISSUER, XMSS, "slh-dsa-root", excluded_names=["secret.example.com"])
    return server


@pytest.fixture(autouse=True)
def _spends_nothing(ca):
    before = ca.used(ISSUER)
    yield
    assert ca.used(ISSUER) == before


def post(ca, **fields):
    body = json.dumps({"csr": GOOD, "issuer": ISSUER, **fields})
    return ca.api.post("/api/v1/certificates", content=body, headers=JSON)


MALFORMED = {
    "empty": "",
    "not PEM": "hello, world",
    "not PEM, DER": "\0\ud800",
    "cut off": GOOD[:200],
    "two different lists": crafted(alt_names(HOST), alt_names("b.example.com")),
    "IPv4 or IPv6": crafted(alt_names((IP, b"\1\2\3"))),
    "utf-8": crafted(subject=[field(b"\xff")]),
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_malformed_csr(cause, ca):
    assert cause in problem(post(ca, csr=MALFORMED[cause]), 400, "malformed_csr")


def test_a_certificate_in_place_of_a_csr(ca):
    detail = problem(post(ca, csr=ca.root_pem("xmss-root")), 400, "malformed_csr")
    assert "this is a certificate" in detail


WEAK_RSA = rsa.generate_private_key(65537, 1024)  # noqa: S505
REFUSED = {
    "1024 bits is too weak": ("weak_key", make_csr(HOST, key=WEAK_RSA)),
    "small order": ("weak_key", for_key("1.3.101.112", b"\1" + bytes(31))),
    "uncommon": (
        "unsupported_algorithm",
        make_csr(HOST, key=ec.generate_private_key(ec.SECP256K1())),
    ),
    "1.2.3.4 is unknown": ("unsupported_algorithm", for_key("1.2.3.4", b"key")),
    "Dilithium": ("unsupported_algorithm", for_key("1.3.6.1.4.1.2.267.7.4.4", bytes(1312))),
    "use ML-DSA": ("unsupported_algorithm", for_key("1.3.6.1.4.1.2.267.12.4.4", bytes(1312))),
    "cannot sign": ("bad_csr_signature", for_key("2.16.840.1.101.3.4.4.2", bytes(1184))),
    "XMSS parameter set": ("unsupported_algorithm", for_key(XMSS_OID, b"\xff" * 68)),
    "not even NULL": ("malformed_key", for_key(ML_DSA_44, bytes(1312), der.NULL)),
    "instead of 1312": ("malformed_key", for_key(ML_DSA_44, bytes(1311))),
    "cannot have made": ("bad_csr_signature", for_key(ML_DSA_44, bytes(1312))),
    "is an IP address": ("invalid_name", make_csr("10.0.0.1")),
    "xn--bcher-kva.example": ("invalid_name", crafted(alt_names("bücher.example"))),
    "not a host name": ("invalid_name", crafted(alt_names("a.example.com\0.evil.example"))),
    "top-level domain": ("invalid_name", make_csr("*.com")),
    "asks for no name": ("no_names", make_csr(common_name="My Server")),
    "registeredID": (
        "unsupported_name_type",
        make_csr(x509.RegisteredID(x509.ObjectIdentifier("1.2.3"))),
    ),
    "no email names": ("name_not_allowed", crafted(alt_names((EMAIL, b"a@example.com")))),
    "constraints of bad-input": ("name_not_allowed", make_csr("db.secret.example.com")),
    "is excluded": ("name_not_allowed", make_csr(HOST, common_name="secret.example.com")),
    "'*.example.com' is excluded": ("name_not_allowed", make_csr("*.example.com")),
}


# Field report: open-quantum-safe/oqs-provider#446, bcgit/bc-java#1583
@pytest.mark.parametrize("cause", REFUSED)
def test_refused_csr(cause, ca):
    code, csr = REFUSED[cause]
    assert cause in problem(post(ca, csr=csr), 422, code)


@pytest.mark.parametrize(
    "algorithm",
    [
        *("ECDSA-P256", "ECDSA-P384", "ECDSA-P521", "RSA-2048", "RSA-PSS", "Ed25519", "Ed448"),
        *("ML-DSA-44", "ML-DSA-65", "ML-DSA-87", "Falcon-512", "Falcon-1024"),
        *("SLH-DSA-SHA2-128f", XMSS),
    ],
)
def test_proof_of_possession(algorithm, ca, openssl, bouncycastle):
    if algorithm == "RSA-PSS":
        options = ("-newkey", "rsa-pss", "-noenc", "-keyout", "-", "-subj", f"/CN={HOST}")
        csr = openssl("req", "-new", *options).stdout.decode()
    else:
        maker = bouncycastle if algorithm.startswith(("Falcon", "XMSS")) else openssl
        csr = maker.csr(algorithm, [HOST])
    assert ca.issue(csr, profile="code-signing")["key_algorithm"].startswith(algorithm)

    encoded = read_one(csr, Kind.CSR)
    for forged in (encoded.replace(HOST.encode(), b"b.example.com"), flip_bit(encoded, -9)):
        response = post(ca, csr=to_pem(forged, Kind.CSR), profile="code-signing")
        assert "does not prove possession" in problem(response, 422, "bad_csr_signature")


@pytest.mark.parametrize(
    ("fields", "status", "code", "cause"),
    [
        ({"profile": "sever"}, 404, "unknown_profile", "choose server"),
        ({"issuer": "nobody"}, 404, "unknown_issuer", "nobody"),
        ({"issuer": "xmss-root"}, 422, "issuer_is_root", "name an intermediate"),
        ({"root": "classic-root"}, 422, "no_such_chain", "it has slh-dsa-root"),
        ({"validity": "10y"}, 422, "validity_too_long", "825d"),
        ({"validity": "90"}, 400, "invalid_request", "like 12h, 90d"),
        ({"validity": "0d"}, 400, "invalid_request", "between 1s"),
        ({"validity": "1d" + " " * 70 + "x"}, 400, "invalid_request", "validity"),
        ({"csr": ["a"]}, 400, "invalid_request", "csr: Input should be a valid string"),
        ({"is_ca": True}, 400, "invalid_request", "is_ca: is not a known field"),
        ({"csr": "A" * 2**20}, 413, "body_too_large", "1048576"),
        ({"csr": make_csr(*(f"h{n}.example" for n in range(1001)))}, 413, "too_many_names", "1000"),
    ],
)
def test_bad_fields(fields, status, code, cause, ca):
    assert cause in problem(post(ca, **fields), status, code)


BODIES = {
    "the body is empty": b"",
    "not JSON: Expecting": b"{'csr': 1}",
    "not JSON: 'utf-8'": b'{"csr": "\xff"}',
    "4300 digits": b'{"csr": ' + b"1" * 5000 + b"}",
    "nested too deeply": b"[" * 100_000,
    "must be a JSON object": b"null",
    "'profile' is given twice": b'{"profile": "client", "profile": "server"}',
}


@pytest.mark.parametrize("cause", BODIES)
def test_bad_json(cause, ca):
    response = ca.api.post("/api/v1/certificates", content=BODIES[cause], headers=JSON)
    assert cause in problem(response, 400, "invalid_request")


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/json"])
def test_another_content_type(content_type, ca):
    response = ca.api.post(
        "/api/v1/certificates", json={"csr": GOOD}, headers={"Content-Type": content_type}
    )
    assert "application/json" in problem(response, 400, "invalid_request")


def test_an_oversized_body_that_announces_no_length(ca):
    chunks = (b" " * 2**16 for _ in range(257))
    response = ca.anonymous.post("/api/v1/verify", content=chunks, headers=JSON)
    assert "chunked" in response.request.headers["transfer-encoding"]
    assert "larger than" in problem(response, 413, "body_too_large")


def test_unknown_paths_and_methods(ca):
    assert "/api/v2" in problem(ca.api.get("/api/v2"), 404, "not_found")
    assert "DELETE" in problem(ca.api.delete("/api/v1/issuers"), 405, "method_not_allowed")
