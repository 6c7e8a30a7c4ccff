"""The stateful hash-based schemes (RFC 9802), from the core.

Nothing here signs: only the signer may pair one of these keys with an index.
"""

import re
import struct
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from hashroot import _core
from hashroot.crypto import digests
from hashroot.crypto.base import Algorithm, Family, require_size
from hashroot.crypto.digests import Digest

XMSS_OID = "1.3.6.1.5.5.7.6.34"
XMSSMT_OID = "1.3.6.1.5.5.7.6.35"
HSS_OID = "1.2.840.113549.1.9.16.3.17"

_NIST_LEVELS = {128: 1, 192: 3, 256: 5, 512: 5}


@dataclass(frozen=True, kw_only=True)
class StatefulAlgorithm(Algorithm):
    """A parameter set whose key is a tree of one-time keys, each of which may sign only once."""

    family: Family = Family.STATEFUL
    level_assigned: bool = False
    scheme: str
    height: int
    """The total height of all its layers of trees."""
    tree_height: int
    """That of its tallest tree, which sets the time to make a key."""

    @property
    def capacity(self) -> int:
        return 1 << self.height

    def is_valid(self, raw_key: bytes, message: bytes, signature: bytes) -> bool:
        return _core.verify(self.scheme, raw_key, message, signature)

    @abstractmethod
    def index_of(self, signature: bytes) -> int:
        """The index of the one-time key that made a signature, which must have verified."""

    def weakest_in(self, signature: bytes) -> Algorithm:
        """The parameter set of the weakest tree in a signature, which must have verified."""
        del signature
        return self


@dataclass(frozen=True, kw_only=True)
class Xmss(StatefulAlgorithm):
    """One parameter set of XMSS or of XMSS^MT (RFC 8391)."""

    type_code: int
    key_size: int
    index_size: int

    def _accepts_key(self, raw: bytes) -> bool:
        return raw[:4] == self.type_code.to_bytes(4) and require_size(self, raw, self.key_size)

    def index_of(self, signature: bytes) -> int:
        return int.from_bytes(signature[: self.index_size])


class _XmssHash(NamedTuple):
    """The hash function and output size of a group of XMSS parameter sets."""

    name: str
    bits: int
    security_bits: int
    approved: bool
    """Whether SP 800-208 approves it. The other sets are only verified."""


# Type codes count from 1 through these, and within each through the shapes of a scheme.
_XMSS_HASHES = (
    _XmssHash("SHA2", 256, 256, approved=True),
    _XmssHash("SHA2", 512, 512, approved=False),
    _XmssHash("SHAKE", 256, 128, approved=False),  # SHAKE128
    _XmssHash("SHAKE", 512, 256, approved=False),  # SHAKE256
    _XmssHash("SHA2", 192, 192, approved=True),
    _XmssHash("SHAKE256", 256, 256, approved=True),
    _XmssHash("SHAKE256", 192, 192, approved=True),
)
_XMSS_SHAPES = ("10", "16", "20")
_XMSSMT_SHAPES = ("20/2", "20/4", "40/2", "40/4", "40/8", "60/3", "60/6", "60/12")


def _xmss_rows(scheme: str, oid: str, shapes: tuple[str, ...]) -> list[Xmss]:
    rows = []
    for type_code, (hash_, shape) in enumerate(product(_XMSS_HASHES, shapes), 1):
        total, _, layers = shape.partition("/")
        height = int(total)
        row = Xmss(
            name=f"{scheme}-{hash_.name}_{shape}_{hash_.bits}",
            oid=oid,
            scheme=scheme,
            security_bits=hash_.security_bits,
            nist_level=_NIST_LEVELS[hash_.security_bits],
            verify_only=not hash_.approved,
            height=height,
            tree_height=height // int(layers or 1),
            type_code=type_code,
            key_size=4 + hash_.bits // 4,
            index_size=4 if oid == XMSS_OID else (height + 7) // 8,
        )
        rows.append(row)
    return rows


# In the order of the type codes. The numbers are the sizes of a hash.
_LMS_HASHES = {"SHA256": 32, "SHA256_M24": 24, "SHAKE_M32": 32, "SHAKE_M24": 24}
_LMS_HEIGHTS = (5, 10, 15, 20, 25)
_LMS_DIGIT_BITS = (1, 2, 4, 8)
_LMS_CHAINS = {32: {1: 265, 2: 133, 4: 67, 8: 34}, 24: {1: 200, 2: 101, 4: 51, 8: 26}}
_HSS_MAX_LEVELS = 8
_HSS_MAX_SIGNING_HEIGHT = 60


class _Lms(NamedTuple):
    """The LMS and LM-OTS parameters of one level of HSS. `digit_bits` is the Winternitz w."""

    hash_name: str
    height: int
    digit_bits: int

    @property
    def hash_size(self) -> int:
        return _LMS_HASHES[self.hash_name]

    @property
    def key_size(self) -> int:
        return 24 + self.hash_size


_LMS_TREE_TYPES = dict(enumerate(product(_LMS_HASHES, _LMS_HEIGHTS), 5))
_LMOTS_TYPES = dict(enumerate(product(_LMS_HASHES, _LMS_DIGIT_BITS), 1))
_LMS_BY_TYPES = {
    struct.pack(">II", tree_type, ots_type): _Lms(hash_name, height, digit_bits)
    for tree_type, (hash_name, height) in _LMS_TREE_TYPES.items()
    for ots_type, (ots_hash, digit_bits) in _LMOTS_TYPES.items()
    if ots_hash == hash_name
}


@dataclass(frozen=True, kw_only=True)
class Hss(StatefulAlgorithm):
    """One parameter set of HSS (RFC 8554).

    A public key shows only its top tree and how many levels it has. So a key of several levels is
    identified by a name such as HSS-SHA256_H10_W8_L2, from which no key can be generated, and with
    the least height that it can have.
    """

    oid: str = HSS_OID
    scheme: str = "HSS"
    fixed_cms_digest: bool = True

    @property
    def cms_digests(self) -> tuple[Digest, ...]:
        """The tree's own hash (RFC 9708), at full length: SHA-256/192 has no OID."""
        return (digests.SHAKE256 if "SHAKE" in self.name else digests.SHA256,)

    @classmethod
    def of(cls, *levels: _Lms) -> "Hss":
        top = levels[0]
        shapes = "".join(f"_H{level.height}_W{level.digit_bits}" for level in levels)
        return cls(
            name=f"HSS-{top.hash_name}{shapes}",
            security_bits=8 * top.hash_size,
            nist_level=_NIST_LEVELS[8 * top.hash_size],
            height=sum(level.height for level in levels),
            tree_height=max(level.height for level in levels),
        )

    def identify(self, spki: bytes, parameters: bytes | None, raw: bytes) -> Algorithm | None:
        """Any one row identifies the keys of all HSS sets, listed or not."""
        top = _LMS_BY_TYPES.get(raw[4:12])
        if top is None:
            return None
        levels, found = int.from_bytes(raw[:4]), Hss.of(top)
        if not 1 <= levels <= _HSS_MAX_LEVELS:
            raise ValueError(f"an HSS key has from 1 to {_HSS_MAX_LEVELS} levels, not {levels}")
        if levels > 1:
            height = top.height + (levels - 1) * min(_LMS_HEIGHTS)
            found = replace(found, name=f"{found.name}_L{levels}", height=height)
        require_size(found, raw, 4 + top.key_size)
        return StatefulAlgorithm.identify(found, spki, parameters, raw)

    def index_of(self, signature: bytes) -> int:
        """The index is the levels' leaf numbers joined together, the top level's first."""
        index = 0
        for level, leaf in _signing_levels(signature):
            index = index << level.height | leaf
        return index

    def weakest_in(self, signature: bytes) -> Algorithm:
        levels = (level for level, _ in _signing_levels(signature))
        return Hss.of(min(levels, key=lambda level: level.hash_size))


def _signing_levels(signature: bytes) -> Iterator[tuple[_Lms, int]]:
    """The parameters and the leaf number of each level of a verified signature, from the top."""
    start = 4
    for remaining in reversed(range(int.from_bytes(signature[:4]) + 1)):
        leaf, ots_type = struct.unpack_from(">II", signature, start)
        hash_name, digit_bits = _LMOTS_TYPES[ots_type]
        n = _LMS_HASHES[hash_name]
        start += 8 + n * (1 + _LMS_CHAINS[n][digit_bits])
        _, height = _LMS_TREE_TYPES[int.from_bytes(signature[start : start + 4])]
        yield _Lms(hash_name, height, digit_bits), leaf
        start += 4 + n * height
        if remaining:  # The next level's public key follows.
            start += _LMS_BY_TYPES[signature[start : start + 8]].key_size


_FOLDED_LMS_HASHES = {name.replace("_", "").lower(): name for name in _LMS_HASHES}
_FOLDED_LMS_HASHES["sha256m32"] = "SHA256"
_FOLDED_LEVEL = r"h(5|10|15|20|25)w([1248])"


def by_pattern(folded_name: str) -> Algorithm | None:
    """Any HSS set that signs. `folded_name` is in lower case, without spaces, "-" or "_"."""
    named = re.fullmatch(rf"hss({'|'.join(_FOLDED_LMS_HASHES)})(?:{_FOLDED_LEVEL})+", folded_name)
    if named is None:
        return None
    hash_name = _FOLDED_LMS_HASHES[named[1]]
    levels = [_Lms(hash_name, int(h), int(w)) for h, w in re.findall(_FOLDED_LEVEL, folded_name)]
    row = Hss.of(*levels)
    return row if len(levels) <= _HSS_MAX_LEVELS and row.height <= _HSS_MAX_SIGNING_HEIGHT else None


ALGORITHMS: tuple[Algorithm, ...] = (
    *_xmss_rows("XMSS", XMSS_OID, _XMSS_SHAPES),
    *_xmss_rows("XMSSMT", XMSSMT_OID, _XMSSMT_SHAPES),
    # A sample, to show how the names go. `by_pattern` gives the rest.
    *(Hss.of(_Lms(hash_name, height, 8)) for hash_name in _LMS_HASHES for height in (10, 15, 20)),
    *(Hss.of(_Lms("SHA256", 10, 8), _Lms("SHA256", height, 8)) for height in (5, 10)),
)
