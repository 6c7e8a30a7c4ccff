"""Sound input for each target, from which Atheris and Hypothesis start."""

import io
import json
from ipaddress import ip_network

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509 import ocsp

from hashroot.authority.keys import backup_file
from hashroot.crypto import algorithms, der, jose
from hashroot.pkix import ber
from hashroot.pkix.reader import Kind, read_one
from hashroot.signer.keyfile import KeyFile
from hashroot.signer.messages import KeyInfo
from hashroot.signer.seal import Seal, Stretching
from hashroot.signer.witness import Witness
from tests.input import test_makers, test_spellings
from tests.input.forms import FORMS
from tests.support.acme import Key
from tests.validation import chains
from tests.validation.chains import DAY, NOW

URL = "https://ca.example/acme/new-account"
KEY_ID = "0" * 32
BACKUP_KEY = bytes(32)
RECORDS = [{"table": "a", "rows": [[1, b"b"]]}]
NEXT_INDEX = 7

_POLICY = x509.ObjectIdentifier("1.2.3")
_POLICIES = x509.CertificatePolicies([x509.PolicyInformation(_POLICY, None)])
_LIMITS = x509.NameConstraints(
    [x509.DNSName("example.com"), x509.DirectoryName(x509.Name([]))],
    [x509.IPAddress(ip_network("10.0.0.0/8")), x509.RFC822Name(".example.org")],
)
_PLACE = [x509.UniformResourceIdentifier("http://a.example.com/a.crl")]
_POINTS = x509.CRLDistributionPoints([x509.DistributionPoint(_PLACE, None, None, None)])
_NAMES = der.sequence(der.tagged(0x82, b"a.example.com"), der.explicit(3, der.sequence()))

ROOT = chains.ca("CN=root")
ISSUER = chains.ca("CN=issuer", ROOT, _LIMITS, _POLICIES, x509.PolicyConstraints(3, 3))
LEAF = chains.leaf(ISSUER, plain=[chains.raw("2.5.29.17", _NAMES), _POLICIES, _POINTS])
CRL = chains.crl(ISSUER, chains.entry(ROOT, "keyCompromise"))


def _bytes(items):
    return [each if isinstance(each, bytes) else each.encode() for each in items]


def _reader():
    bag = pkcs7.serialize_certificates([ROOT.certificate.x509], Encoding.DER)
    streamed = b"0\x80" + b"".join(der.split(bag)) + b"\0\0"
    keys = [algorithms.by_name(n).generate().pkcs8 for n in ("ECDSA-P256", "Ed25519", "ML-DSA-44")]
    wrapped = FORMS["der"](test_makers.cmc(test_makers.WINDOWS))
    saved = (form(ROOT.certificate.pem) for form in FORMS.values())
    return [bag, streamed, wrapped, CRL.der, *keys, *_bytes(saved)]


def _csr():
    return [ber.first_child(read_one(pem, Kind.CSR)) for pem, _ in test_makers.MADE.values()]


def _validation():
    pair = (LEAF.certificate.x509, ISSUER.certificate.x509, hashes.SHA256())
    request = ocsp.OCSPRequestBuilder().add_certificate(*pair)
    request = request.add_extension(x509.OCSPNonce(bytes(16)), False).build()
    answer = ocsp.OCSPResponseBuilder().add_response(
        *pair, ocsp.OCSPCertStatus.GOOD, NOW - DAY, NOW + DAY, None, None
    )
    answer = answer.responder_id(ocsp.OCSPResponderEncoding.HASH, pair[1]).certificates([pair[1]])
    built = (request, answer.sign(ISSUER.key, hashes.SHA256()))
    certificates = [each.certificate.der for each in (LEAF, ISSUER, ROOT)]
    return [*certificates, CRL.der, *(each.public_bytes(Encoding.DER) for each in built)]


def _words():
    tables = (*test_spellings.TIMES.values(), *test_spellings.DURATIONS.values())
    hosts = ("*.Bücher.example", "[::1]", "al@a.example", "https://a.example:1/b", "ip:10.0.0.0/8")
    others = ("cn=A\\, b+OU=c, O=D", "/O=A/CN=b", test_spellings.SETTINGS, '{"A": [{"b": 1}]}')
    return _bytes([*(text for table in tables for text in table), *hosts, *others])


def _envelopes():
    keys = map(Key, ("ES256", "RS256", "EdDSA"))
    signed = [key.jws({"url": URL, "nonce": "a", "jwk": key.jwk}, {}) for key in keys]
    backup = io.BytesIO()
    backup_file.write(backup, backup_file.Header(seal=b"a", salt=b"b"), BACKUP_KEY, RECORDS)
    witness = Witness(
        key_id=KEY_ID,
        next_index=NEXT_INDEX,
        frozen_reason=None,
        written_at=NOW,
        extra_directories=[],
    )
    info = KeyInfo(
        issuer=KEY_ID, algorithm="Ed25519", role="root", subject=b"", key_id=KEY_ID, spki=b""
    )
    seal = Seal(ca_id="a", argon2id=Stretching(), master_key=bytes(60))
    files = (witness, KeyFile.around(b"a", info, BACKUP_KEY), seal)
    return [
        *_bytes(map(json.dumps, signed)),
        *(jose.decode(each["protected"]) for each in signed),
        backup.getvalue(),
        *(each.encode() for each in files),
    ]


SAMPLES = {
    "reader": _reader,
    "csr": _csr,
    "validation": _validation,
    "words": _words,
    "envelopes": _envelopes,
}
