"""XMSS^MT against the signatures and keys of liboqs, and the table's rows against the core."""

import pytest

from hashroot import _core
from hashroot.crypto import algorithms, stateful
from tests.core import vectors
from tests.core.damage import assert_only_intact_verifies
from tests.support import published

ROWS = [row for row in stateful.ALGORITHMS if isinstance(row, stateful.Xmss)]


@published.parametrize("name", lambda: vectors.liboqs_names("XMSSMT"))
def test_verifies_liboqs_signatures_unless_damaged(name):
    case = vectors.liboqs(name)
    assert_only_intact_verifies("XMSSMT", case["pk"], case["msg"], case["sm"], flips=12)
    assert not _core.verify("XMSS", case["pk"], case["msg"], case["sm"])


@published.parametrize("name", lambda: vectors.liboqs_names("XMSS"))
def test_identifies_liboqs_keys(name):
    row, case = algorithms.by_name(name), vectors.liboqs(name)
    assert algorithms.load_public_key(row.public_key(case["pk"]).spki).algorithm.name == name
    assert row.is_valid(case["pk"], case["msg"], case["sm"])


def test_an_index_has_no_bits_to_spare():
    case = vectors.liboqs("XMSSMT-SHA2_20/2_256")
    beyond = bytes([case["sm"][0] | 0x10]) + case["sm"][1:]
    assert not _core.verify("XMSSMT", case["pk"], case["msg"], beyond)


@pytest.mark.parametrize("shape", ["20/2", "20/4", "40/8", "60/12"])
def test_signs_the_same_bytes_as_liboqs(shape):
    row = algorithms.by_name(f"XMSSMT-SHA2_{shape}_256")
    case = vectors.liboqs(row.name)
    # Its private key ends with SK_SEED, SK_PRF, the root and PUB_SEED, after the type and index.
    key = _core.StatefulKey(row.name, case["sk"][4 + row.index_size :][:64] + case["pk"][-32:])
    index = row.index_of(case["sm"])
    key.prepare(index)
    assert key.public_key == case["pk"]
    assert key.sign(index, case["msg"]) == case["sm"]


def test_the_core_signs_with_exactly_the_rows_that_say_so():
    assert len(ROWS) == 21 + 56
    for row in ROWS:
        if row.verify_only:
            with pytest.raises(ValueError, match="unknown algorithm"):
                _core.StatefulKey.seed_size(row.name)
        else:
            seed = bytes(_core.StatefulKey.seed_size(row.name))
            assert _core.StatefulKey(row.name, seed).capacity == row.capacity


@pytest.mark.parametrize(
    ("name", "type_code"),
    [
        ("XMSSMT-SHA2_20/4_192", 0x22),
        ("XMSSMT-SHAKE256_20/4_256", 0x2A),
        ("XMSSMT-SHAKE256_20/4_192", 0x32),
    ],
)
def test_the_sets_that_sp_800_208_adds(name, type_code):
    key = _core.StatefulKey(name, bytes(_core.StatefulKey.seed_size(name)))
    key.prepare(12345)
    row = algorithms.by_name(name)
    assert key.public_key[:4] == type_code.to_bytes(4)
    assert algorithms.load_public_key(row.public_key(key.public_key).spki).algorithm == row
    assert row.is_valid(key.public_key, b"message", key.sign(12345, b"message"))
