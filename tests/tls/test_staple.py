"""A staple counts only if the leaf's own issuer stands behind it."""

from datetime import timedelta

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.x509 import ocsp

from hashroot import clock
from hashroot.pkix.certificate import read_certificates
from hashroot.pkix.staple import read_staple
from tests.support.material import flip_bit


def chain(holder):
    return read_certificates((holder / "fullchain.pem").read_text())


@pytest.fixture(scope="module")
def holder(pki):
    return pki.issue("ECDSA-P256", "xmss-root")


@pytest.fixture(scope="module")
def staple(pki, holder):
    return pki.staple(holder).read_bytes()


def test_a_delegated_responder(pki):
    holder = pki.issue("ML-DSA-65", "other-root", issuer="xmss-mt")
    encoded = pki.staple(holder).read_bytes()
    found = read_staple(encoded, *chain(holder), clock.now())
    assert (found.status, found.verified, found.signer_algorithm) == ("good", True, "ML-DSA-65")
    # The last bytes are the issuer's signature on the responder's certificate.
    assert "neither" in read_staple(flip_bit(encoded, -1), *chain(holder), clock.now()).problem


def test_a_leaf_cannot_vouch_for_itself(holder):
    leaf, issuer = chain(holder)
    key, now = (
        serialization.load_pem_private_key((holder / "key.pem").read_bytes(), None),
        clock.now(),
    )
    times = now, now + timedelta(hours=1), None, None
    response = (
        ocsp.OCSPResponseBuilder()
        .add_response(leaf.x509, issuer.x509, hashes.SHA256(), ocsp.OCSPCertStatus.GOOD, *times)
        .responder_id(ocsp.OCSPResponderEncoding.HASH, leaf.x509)
        .certificates([leaf.x509])
        .sign(key, hashes.SHA256())
    )
    found = read_staple(response.public_bytes(serialization.Encoding.DER), leaf, issuer, now)
    assert (found.status, found.verified) == ("good", False)
    assert "neither" in found.problem


@pytest.mark.parametrize(("days", "problem"), [(0, None), (1, "expired"), (-1, "in the future")])
def test_it_must_be_current(holder, staple, days, problem):
    found = read_staple(staple, *chain(holder), clock.now() + timedelta(days=days))
    assert found.verified == (problem is None)
    assert problem is None or problem in found.problem


def test_it_must_be_about_this_leaf_from_a_known_issuer(pki, holder, staple):
    sibling = chain(pki.issue("ECDSA-P256", "xmss-root"))
    assert "another certificate" in read_staple(staple, *sibling, clock.now()).problem
    assert "not at hand" in read_staple(staple, chain(holder)[0], None, clock.now()).problem


def test_no_damaged_staple_verifies_or_raises(holder, staple):
    certificates = chain(holder)
    for position in range(len(staple)):
        for damaged in (flip_bit(staple, position), staple[:position]):
            found = read_staple(damaged, *certificates, clock.now())
            assert found.problem, position
            assert not found.verified
