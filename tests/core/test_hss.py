"""HSS against the signatures and keys of other implementations, and its names."""

import hashlib
import re
import struct
from itertools import product

import pytest

from hashroot import _core
from hashroot.crypto import algorithms
from hashroot.errors import BadInputError, RefusedError
from tests.core import vectors
from tests.core.damage import assert_only_intact_verifies, flipped
from tests.support import published

HASHES = ("SHA256", "SHA256_M24", "SHAKE_M32", "SHAKE_M24")
ROW = algorithms.by_name("HSS-SHA256_H10_W8")


def valid():
    return vectors.botan_hss("hss_lms_verify.vec")


def identified(raw):
    return algorithms.load_public_key(ROW.public_key(raw).spki).algorithm


def prepared(name, index=0):
    key = _core.StatefulKey(name, bytes(range(_core.StatefulKey.seed_size(name))))
    key.prepare(index)
    return key


@published.parametrize("name", lambda: vectors.liboqs_names("LMS"))
def test_verifies_liboqs_signatures_unless_damaged(name):
    case = vectors.liboqs(name)
    assert_only_intact_verifies("HSS", case["pk"], case["msg"], case["sm"])
    expected = re.sub(r"(?<=W\d)_H.*", "_L2", name.replace("LMS_", "HSS-"))
    assert identified(case["pk"]).name == expected


@pytest.mark.usefixtures("each_kernel")
@published.parametrize("case", valid)
def test_verifies_botan_signatures_unless_damaged(case):
    assert_only_intact_verifies("HSS", case["PublicKey"], case["Msg"], case["Signature"], flips=8)


@published.parametrize("case", lambda: vectors.botan_hss("hss_lms_invalid.vec"))
def test_refuses_botans_invalid_signatures(case):
    assert not _core.verify("HSS", case["PublicKey"], case["Msg"], case["InvalidSignature"])


def test_every_byte_of_a_signature_counts():
    key = prepared("HSS-SHA256_M24_H5_W4_H5_W4")
    public_key, signature = key.public_key, key.sign(0, b"message")
    for position in range(len(signature)):
        assert not _core.verify("HSS", public_key, b"message", flipped(signature, position))


def test_the_index_combines_the_levels():
    """RFC 8554's first case has leaf 5 above leaf 10, and its second 3 above 4."""
    assert [ROW.index_of(case["Signature"]) for case in valid()[:2]] == [5 * 32 + 10, 3 * 32 + 4]


@pytest.mark.parametrize(("number", "first_byte"), [(2, 0), (3, 0x30), (4, 0x60)])
def test_signs_the_same_bytes_as_the_reference(number, first_byte):
    """The seeds of these published cases are runs of rising bytes."""
    case = valid()[number]
    row, identifier = identified(case["PublicKey"]), case["PublicKey"][12:28]
    seed = bytes(range(first_byte, first_byte + row.security_bits // 8))
    key = _core.StatefulKey(row.name, seed + identifier)
    key.prepare(0)
    assert key.public_key == case["PublicKey"]
    assert key.sign(row.index_of(case["Signature"]), case["Msg"]) == case["Signature"]


@pytest.mark.parametrize(("hash_name", "w"), list(product(HASHES, (1, 2, 4, 8))))
def test_every_hash_and_digit_width_signs(hash_name, w):
    row = algorithms.for_signing(f"HSS-{hash_name}_H5_W{w}")
    key = prepared(row.name)
    signature = key.sign(31, b"message")
    assert identified(key.public_key) == row
    assert row.is_valid(key.public_key, b"message", signature)
    assert row.index_of(signature) == 31


def stacked(hash_names):
    """A key and signature whose levels are separate keys, each signing at its level's number."""
    keys = [prepared(f"HSS-{name}_H5_W{1 << n % 3}") for n, name in enumerate(hash_names)]
    children = [key.public_key[4:] for key in keys[1:]]
    signature = (len(keys) - 1).to_bytes(4)
    for level, (key, child) in enumerate(zip(keys, children, strict=False)):
        signature += key.sign(level, child)[4:] + child
    signature += keys[-1].sign(len(children), b"message")[4:]
    return len(keys).to_bytes(4) + keys[0].public_key[4:], signature


def test_verifies_eight_levels_of_any_mix_but_not_nine():
    public_key, signature = stacked(HASHES * 2)
    assert _core.verify("HSS", public_key, b"message", signature)
    assert ROW.index_of(signature) == int("01234567", 32)
    public_key, signature = stacked((*HASHES, *HASHES, "SHA256"))
    assert not _core.verify("HSS", public_key, b"message", signature)


def test_trees_derive_from_the_seed_as_documented():
    """If this ever changes, the upper one-time keys of existing keys sign new children."""

    def tree(layer, number):
        start = b"hashroot hss tree" + struct.pack(">IIIIIIQ", 2, 5, 2, 5, 3, layer, number)
        seed, identifier = (hashlib.sha256(start + bytes([n, *range(48)])).digest() for n in (0, 1))
        key = _core.StatefulKey(f"HSS-SHA256_H5_W{2 if layer else 4}", seed + identifier[:16])
        key.prepare(0)
        return key

    top, child = tree(1, 0), tree(0, 7)
    endorsement = top.sign(7, child.public_key[4:])[4:] + child.public_key[4:]
    expected = (1).to_bytes(4) + endorsement + child.sign(9, b"message")[4:]
    assert prepared("HSS-SHA256_H5_W2_H5_W4", 7 * 32).sign(7 * 32 + 9, b"message") == expected


def test_one_seed_under_two_names_shares_no_tree():
    names = ("HSS-SHA256_H5_W1", "HSS-SHA256_H5_W1_H5_W1", "HSS-SHA256_H5_W1_H5_W2")
    assert len({prepared(name).public_key[-32:] for name in names}) == len(names)


@pytest.mark.parametrize(
    ("typed", "name", "height"),
    [
        ("hss sha256 m32 h25 w1", "HSS-SHA256_H25_W1", 25),
        ("hss-sha256_h10_w8_h5_w8", "HSS-SHA256_H10_W8_H5_W8", 15),
        ("HSS-SHAKE_M24_H25_W1_H20_W2_H15_W4", "HSS-SHAKE_M24_H25_W1_H20_W2_H15_W4", 60),
        ("HSS-SHA256_M24" + "_H5_W4" * 8, "HSS-SHA256_M24" + "_H5_W4" * 8, 40),
    ],
)
def test_names(typed, name, height):
    row = algorithms.for_signing(typed)
    assert row.name == name
    key = _core.StatefulKey(name, bytes(_core.StatefulKey.seed_size(name)))
    assert key.capacity == row.capacity == 2**height


@pytest.mark.parametrize(
    "levels",
    [
        "",
        "_H10",
        "_H11_W8",
        "_H05_W8",
        "_H5_W3",
        "_H5_W16",
        "_H5_W8_L2",
        "_H5_W8" * 9,
        "_H25_W8_H20_W8_H20_W8",
    ],
)
def test_names_that_sign_nothing(levels):
    with pytest.raises(BadInputError, match="is not an algorithm"):
        algorithms.by_name(f"HSS-SHA256{levels}")
    with pytest.raises(ValueError, match="unknown algorithm"):
        _core.StatefulKey.seed_size(f"HSS-SHA256{levels}")


@pytest.mark.parametrize(
    ("words", "rest", "cause"),
    [
        ((0, 5, 4), 48, "from 1 to 8 levels, not 0"),
        ((9, 5, 4), 48, "from 1 to 8 levels, not 9"),
        ((1, 5, 4), 47, "59 bytes instead of 60"),
        ((1, 5, 12), 48, "HSS parameter set"),  # SHA-256 above SHAKE
        ((1, 25, 4), 48, "HSS parameter set"),
    ],
)
def test_refuses_malformed_keys(words, rest, cause):
    with pytest.raises(RefusedError, match=cause):
        identified(struct.pack(">III", *words) + bytes(rest))
