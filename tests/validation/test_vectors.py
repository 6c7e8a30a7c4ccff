"""Other people's certificates: the RFCs' examples, NIST PKITS and x509-limbo."""

import json
from collections import defaultdict
from contextlib import suppress

import pytest

from hashroot import verify
from hashroot.errors import BadInputError
from hashroot.pkix.certificate import Certificate, read_certificates
from hashroot.pkix.validation import validate

pytestmark = pytest.mark.filterwarnings("ignore:Parsed a serial number")

PKITS_EXCEPTIONS = {
    "4.1.4": "DSA is refused: FIPS 186-5 has withdrawn it",
    "4.1.5": "DSA again, with parameters inherited from the issuer",
}
LIMBO_EXCEPTIONS = {
    "webpki::nc::permitted-dns-match-noncritical": "RFC 5280 forbids what the public web allows",
    "webpki::aki::root-with-aki-missing-keyidentifier": "a rule of the public web",
    "webpki::aki::root-with-aki-all-fields": "a rule of the public web",
    "webpki::aki::root-with-aki-ski-mismatch": "a rule of the public web",
    "webpki::eku::ee-anyeku": "a rule of the public web",
    "webpki::eku::ee-critical-eku": "a rule of the public web",
    "webpki::eku::ee-without-eku": "a rule of the public web",
    "webpki::eku::root-has-eku": "a rule of the public web",
    "webpki::san::san-critical-with-nonempty-subject": "a rule of the public web",
    "webpki::ee-basicconstraints-ca": "a rule of the public web",
}
# By the warning that they get, the cases that are valid unless `strict` is set.
LIMBO_TOLERATED = {
    "the certificate has no authority key identifier": {
        "rfc5280::aki::cross-signed-root-missing-aki",
        "rfc5280::aki::intermediate-missing-aki",
        "rfc5280::aki::leaf-missing-aki",
    },
    "the certificate has no subject key identifier": {
        "rfc5280::ski::intermediate-missing-ski",
        "rfc5280::ski::root-missing-ski",
    },
    "the name constraints are not marked critical": {
        "rfc5280::nc::permitted-dns-match-noncritical",
        "webpki::nc::permitted-dns-match-noncritical",
    },
    "the certificate has name constraints but is not a CA": {
        "rfc5280::nc::not-allowed-in-ee-critical",
        "rfc5280::nc::not-allowed-in-ee-noncritical",
    },
    "the subject is empty, but the subject alternative names are not marked critical": {
        "rfc5280::san::noncritical-with-empty-subject"
    },
    "the serial number is zero or longer than 20 bytes": {
        "rfc5280::serial::too-long",
        "rfc5280::serial::zero",
    },
    "the anchor's basic constraints are not marked critical": {
        "rfc5280::root-non-critical-basic-constraints"
    },
    "the root has no basic constraints, and only its key usage says that it is a CA": {
        "rfc5280::root-missing-basic-constraints"
    },
    "the key usage has keyCertSign, but this is not a CA": {"rfc5280::leaf-ku-keycertsign"},
}


def load(path):
    (certificate,) = read_certificates(path.read_bytes())
    return certificate


def verdict(chain, trust, **options):
    """The codes of all errors, whether reported or raised."""
    try:
        report = verify(chain, trust, **options)
    except BadInputError as error:
        return {error.code}
    assert report.valid == (not report.errors)
    return {error.code for error in report.errors}


@pytest.mark.parametrize(
    ("file", "algorithm", "index"),
    [
        ("ML-DSA-44.crt", "ML-DSA-44", None),
        ("ML-DSA-65.crt", "ML-DSA-65", None),
        ("ML-DSA-87.crt", "ML-DSA-87", None),
        ("id-slh-dsa-sha2-128s.pem", "SLH-DSA-SHA2-128s", None),
        ("xmss_cert.pem", "XMSS-SHA2_10_256", 0),
    ],
)
def test_rfc_examples(vectors, file, algorithm, index):
    example = load(vectors / "rfc-examples" / file)
    report = validate([example], [example], at=example.not_before, require_quantum_safe=True)
    (link,) = report.links
    assert (report.valid, report.quantum_safe) == (True, True)
    assert (link.signature_algorithm, link.signature_index) == (algorithm, index)


def test_no_flipped_bit_survives_even_in_a_trusted_target(vectors):
    example = load(vectors / "rfc-examples" / "xmss_cert.pem")
    for position in range(len(example.der) - len(example.signed.signature) + 8):
        encoded = bytearray(example.der)
        encoded[position] ^= 1 << position % 8
        with suppress(BadInputError):
            flipped = Certificate(bytes(encoded))
            report = validate([flipped], [flipped], at=example.not_before)
            assert not report.valid
            assert report.links[0].signature_index is None


@pytest.mark.parametrize(("kem", "dsa"), [(512, 44), (768, 65), (1024, 87)])
def test_rfc_ml_kem_leaves(vectors, kem, dsa):
    folder = vectors / "rfc-examples"
    report = verify(folder / f"ML-KEM-{kem}.crt", folder / f"ML-DSA-{dsa}.crt", at="2026-01-01")
    assert (report.valid, report.quantum_safe) == (True, True)
    assert report.links[0].key_algorithm == f"ML-KEM-{kem}"


def test_other_vendors_hybrids(vectors):
    files = sorted((vectors / "hackathon").glob("*/catalyst_*"))
    assert len(files) == 9
    for file in files:
        report = verify(file, file, at=load(file).not_before, require_quantum_safe=True)
        assert report.valid, report.errors
        assert report.links[0].alternative.signature_verified


def pkits_verdict(folder, case, strict):
    inputs = case["inputs"]
    crls = ["TrustAnchorRootCRL.crl", *case["crls"]]
    return verdict(
        [folder / "certs" / file for file in (case["leaf"], *case["intermediates"])],
        folder / "certs" / "TrustAnchorRootCertificate.crt",
        crls=[folder / "crls" / file for file in crls] if case["check_revocation"] else None,
        at="2020-01-01",
        policies=inputs.get("user_initial_policy_set"),
        require_explicit_policy=inputs.get("initial_explicit_policy", False),
        inhibit_policy_mapping=inputs.get("initial_policy_mapping_inhibit", False),
        inhibit_any_policy=inputs.get("initial_any_policy_inhibit", False),
        strict=strict,
    )


@pytest.mark.parametrize("strict", [True, False])
def test_pkits(vectors, strict):
    """No case rests on a departure that the default tolerates."""
    cases = json.loads((vectors / "pkits" / "cases.json").read_text())
    verdicts = [(case, pkits_verdict(vectors / "pkits", case, strict)) for case in cases]
    assert len(cases) == 247
    assert [case["name"] for case, found in verdicts if not case["valid"] and not found] == []
    refused = {case["section"]: found for case, found in verdicts if case["valid"] and found}
    assert refused.keys() == PKITS_EXCEPTIONS.keys(), refused
    assert not any("search_limit" in found for _, found in verdicts)


@pytest.fixture(scope="module")
def limbo(vectors):
    cases = json.loads((vectors / "limbo" / "limbo-2023-12-subset.json").read_text())["testcases"]
    assert len(cases) == 117
    return {case["id"]: case for case in cases}


def limbo_request(case):
    # The cases on directory names ask for a host, but their leaves name none.
    nameless = "name-constraint-dn" in (case["features"] or ())
    return {
        "chain": [case["peer_certificate"], *case["untrusted_intermediates"]],
        "trust": case["trusted_certs"],
        "at": case["validation_time"] or "2024-01-01",
        "hostname": None if nameless else case["expected_peer_name"]["value"],
        "max_depth": case["max_chain_depth"],
        "purpose": (case["extended_key_usage"] or [None])[0],
    }


def test_limbo(limbo):
    differing = {
        name
        for name, case in limbo.items()
        if bool(verdict(**limbo_request(case), strict=True))
        != (case["expected_result"] == "FAILURE")
    }
    assert differing == LIMBO_EXCEPTIONS.keys()
    assert all(name.startswith("webpki::") for name in differing)


@pytest.mark.slow
def test_the_limbo_cases_that_only_strict_fails(limbo):
    tolerated = defaultdict(set)
    for name, case in limbo.items():
        request = limbo_request(case)
        lenient, strict = verdict(**request), verdict(**request, strict=True)
        assert lenient <= strict, name
        if strict and not lenient:
            for warning in verify(**request).warnings:
                if warning.code in strict:
                    tolerated[warning.detail].add(name)
    assert tolerated == LIMBO_TOLERATED
