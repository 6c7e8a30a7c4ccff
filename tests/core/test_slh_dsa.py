"""SLH-DSA against NIST's vectors and OpenSSL."""

import os

import pytest

from hashroot import _core
from tests.core import vectors
from tests.core.damage import assert_only_intact_verifies, flipped
from tests.support import published

SETS = [
    f"SLH-DSA-{hash_}-{bits}{goal}"
    for hash_ in ("SHA2", "SHAKE")
    for bits in (128, 192, 256)
    for goal in "sf"
]
QUICK = "SLH-DSA-SHA2-128f"
MESSAGE = b"to be signed" * 30


def cases(mode, keep=lambda _: True):
    return [
        pytest.param(name, case, id=f"{name}-{case['tcId']}")
        for name, case in vectors.acvp(mode)
        if keep(case)
    ]


def unhex(case, *fields):
    return [bytes.fromhex(case[field]) for field in fields]


def n_of(name):
    return int(name[-4:-1]) // 8


def public_half(private_key):
    return private_key[len(private_key) // 2 :]


@pytest.fixture(scope="module")
def private_key():
    return _core.slh_dsa_keygen(QUICK, bytes(range(48)))


@published.parametrize(("name", "case"), lambda: cases("keyGen"))
def test_acvp_key_generation(name, case):
    private_key = _core.slh_dsa_keygen(name, b"".join(unhex(case, "skSeed", "skPrf", "pkSeed")))
    assert [private_key, public_half(private_key)] == unhex(case, "sk", "pk")


@pytest.mark.usefixtures("each_kernel")
@published.parametrize(("name", "case"), lambda: cases("sigVer"))
def test_acvp_verification(name, case):
    verdict = _core._slh_dsa_verify_internal(name, *unhex(case, "pk", "message", "signature"))
    assert verdict is case["testPassed"]


@published.parametrize(("name", "case"), lambda: cases("sigVer", lambda case: case["testPassed"]))
def test_signs_the_same_bytes_as_acvp(name, case):
    inputs = unhex(case, "sk", "message", "additionalRandomness")
    assert _core._slh_dsa_sign_internal(name, *inputs) == bytes.fromhex(case["signature"])


@pytest.mark.parametrize("name", SETS)
def test_agrees_with_openssl(name, openssl, tmp_path):
    seed = bytes(range(3 * n_of(name)))
    key_file, message_file, signature_file = tmp_path / "key", tmp_path / "msg", tmp_path / "sig"
    message_file.write_bytes(MESSAGE)
    openssl("genpkey", "-algorithm", name, "-pkeyopt", f"hexseed:{seed.hex()}", "-out", key_file)
    pkeyutl = ("pkeyutl", "-rawin", "-inkey", key_file, "-in", message_file)

    private_key = _core.slh_dsa_keygen(name, seed)
    ours = _core.slh_dsa_sign(name, private_key, MESSAGE, None)
    signature_file.write_bytes(ours)
    openssl(*pkeyutl, "-verify", "-sigfile", signature_file)

    theirs = openssl(*pkeyutl, "-sign", "-pkeyopt", "deterministic:1").stdout
    assert theirs == ours
    assert_only_intact_verifies(name, public_half(private_key), MESSAGE, theirs)


@pytest.mark.parametrize("message", [b"", MESSAGE], ids=["empty", "long"])
def test_hedged_signatures_differ_and_verify(private_key, message):
    signatures = {_core.slh_dsa_sign(QUICK, private_key, message, os.urandom(16)) for _ in range(2)}
    assert len(signatures) == 2
    for signature in signatures:
        assert _core.verify(QUICK, public_half(private_key), message, signature)


def test_a_signature_is_bound_to_its_hash_family(private_key):
    signature = _core.slh_dsa_sign(QUICK, private_key, MESSAGE, None)
    assert not _core.verify("SLH-DSA-SHAKE-128f", public_half(private_key), MESSAGE, signature)


@pytest.mark.parametrize("position", [0, 32, 48], ids=["SK.seed", "PK.seed", "PK.root"])
def test_a_damaged_private_key_does_not_sign(private_key, position):
    with pytest.raises(ValueError, match="private key is damaged"):
        _core.slh_dsa_sign(QUICK, flipped(private_key, position), MESSAGE, None)


@pytest.mark.parametrize("size", [0, 15, 17, 47, 49, 63, 65])
def test_refuses_inputs_of_the_wrong_size(private_key, size):
    with pytest.raises(ValueError, match="wrong size"):
        _core.slh_dsa_keygen(QUICK, bytes(size))
    with pytest.raises(ValueError, match="wrong size"):
        _core.slh_dsa_sign(QUICK, bytes(size), MESSAGE, None)
    with pytest.raises(ValueError, match="wrong size"):
        _core.slh_dsa_sign(QUICK, private_key, MESSAGE, bytes(size))


def test_refuses_an_unknown_set(private_key):
    with pytest.raises(ValueError, match="SPHINCS: unknown algorithm"):
        _core.slh_dsa_keygen("SPHINCS", bytes(48))
    with pytest.raises(ValueError, match="SPHINCS: unknown algorithm"):
        _core.slh_dsa_sign("SPHINCS", private_key, MESSAGE, None)
