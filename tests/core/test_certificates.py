"""Signatures on other people's self-signed certificates, which cover the lattice schemes too."""

from itertools import product

import pytest

from hashroot import _core
from hashroot.errors import RefusedError
from tests.core import vectors
from tests.core.damage import assert_only_intact_verifies
from tests.support import published

FALCON_512 = "hackathon/bc/falcon-512-1.3.9999.3.11_ta.der"
FALCON_1024 = "hackathon/bc/falcon-1024-1.3.9999.3.14_ta.der"


@pytest.mark.parametrize(
    ("scheme", "file"),
    [
        ("SLH-DSA-SHA2-128s", "rfc-examples/id-slh-dsa-sha2-128s.pem"),
        ("ML-DSA-44", "rfc-examples/ML-DSA-44.crt"),
        ("ML-DSA-65", "rfc-examples/ML-DSA-65.crt"),
        ("ML-DSA-87", "rfc-examples/ML-DSA-87.crt"),
        ("Falcon-512", FALCON_512),
        ("Falcon-1024", FALCON_1024),
    ],
)
def test_verifies_unless_damaged(scheme, file):
    key, message, signature = vectors.signed_parts(file)
    assert_only_intact_verifies(scheme, key.raw, message, signature)


@pytest.mark.parametrize(
    ("scheme", "name"),
    [("XMSS", "XMSS-SHA2_10_256"), ("XMSSMT", "XMSSMT-SHA2_20/2_256"), ("HSS", "HSS-SHA256_H5_W8")],
)
def test_the_examples_of_rfc_9802(scheme, name):
    key, message, signature = vectors.signed_parts(f"rfc-examples/{scheme.lower()}_cert.pem")
    assert key.algorithm.name == name
    key.verify(key.algorithm.signature_identifier, message, signature)
    assert key.algorithm.index_of(signature) == 0
    assert_only_intact_verifies(scheme, key.raw, message, signature)


@pytest.mark.parametrize("maker", ["bouncycastle_sha256_10", "isara"])
def test_xmss_from_before_the_rfc_is_refused_by_name(maker):
    with pytest.raises(RefusedError, match="XMSS"):
        vectors.signed_parts(f"hash-based/botan/xmss_{maker}_root.pem")


@pytest.mark.parametrize(
    "pure", [f"SLH-DSA-{h}-{n}{v}" for h, n, v in product(("SHA2", "SHAKE"), (128, 192, 256), "sf")]
)
def test_prehash_slh_dsa(pure):
    [file] = (published.folder() / "hackathon" / "bc").glob(f"{pure.lower()}-with-*_ta.der")
    key, message, signature = vectors.signed_parts(file)
    assert key.algorithm.name == f"Hash{pure}"
    assert key.algorithm.verify_only
    key.verify(key.algorithm.signature_identifier, message, signature)
    assert not _core.verify(pure, key.raw, message, signature)
    assert_only_intact_verifies(f"Hash{pure}", key.raw, message, signature, flips=4)


def test_a_pure_slh_dsa_signature_is_not_a_prehash_one():
    key, message, signature = vectors.signed_parts("rfc-examples/id-slh-dsa-sha2-128s.pem")
    assert not _core.verify("HashSLH-DSA-SHA2-128s", key.raw, message, signature)


@pytest.mark.parametrize(
    ("scheme", "file", "padded_size"),
    [("Falcon-512", FALCON_512, 666), ("Falcon-1024", FALCON_1024, 1280)],
)
def test_falcon_may_be_padded_with_zeros(scheme, file, padded_size):
    key, message, signature = vectors.signed_parts(file)
    assert _core.verify(scheme, key.raw, message, signature.ljust(padded_size, b"\0"))
    assert not _core.verify(scheme, key.raw, message, signature.ljust(padded_size, b"\1"))
