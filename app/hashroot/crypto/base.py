"""What every algorithm offers, whichever library stands behind it."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from hashroot.crypto import der
from hashroot.errors import RefusedError
from hashroot.text import Word


class Family(Word):
    CLASSICAL = "classical"
    ML_DSA = "ml-dsa"
    FALCON = "falcon"
    SLH_DSA = "slh-dsa"
    STATEFUL = "stateful"
    COMPOSITE = "composite"
    ML_KEM = "ml-kem"

    @property
    def hash_based(self) -> bool:
        return self in (Family.SLH_DSA, Family.STATEFUL)


def bad_signature(detail: str = "the signature does not verify") -> RefusedError:
    return RefusedError("bad_signature", detail)


@dataclass(frozen=True, kw_only=True)
class Algorithm(ABC):
    name: str
    family: Family
    oid: str
    """Names the key in a SubjectPublicKeyInfo."""
    security_bits: int
    """Strength against a classical attacker."""
    nist_level: int = 0
    """NIST's post-quantum category, or 0 if a quantum computer breaks the algorithm."""
    verify_only: bool = False
    experimental: bool = False
    enciphers: bool = False

    @property
    def quantum_safe(self) -> bool:
        return self.nist_level > 0

    @property
    def stateful(self) -> bool:
        return self.family is Family.STATEFUL

    @property
    def hash_based(self) -> bool:
        return self.family.hash_based

    @property
    def costly(self) -> bool:
        """Whether signatures are too scarce or slow to be made at a stranger's request."""
        return self.hash_based

    @cached_property
    def signature_identifier(self) -> bytes:
        """The AlgorithmIdentifier of the signatures that we make."""
        return der.sequence(der.oid(self.oid))

    def public_key(self, raw: bytes) -> "PublicKey":
        spki = der.sequence(der.sequence(der.oid(self.oid)), der.bit_string(raw))
        return PublicKey(self, spki, raw)

    def identify(self, spki: bytes, parameters: bytes | None, raw: bytes) -> "Algorithm | None":
        """The algorithm of a key that has our OID, or None if it is another row's.

        Raises ValueError if the key is malformed.
        """
        del spki
        if parameters is not None:
            raise ValueError(f"{self.name} keys must have no algorithm parameters, not even NULL")
        return self if self._owns(raw) else None

    def standard_form(self, key: "PublicKey") -> "PublicKey":
        """The key as a certificate must encode it, where `identify` tolerates another way."""
        return key

    def essence(self, raw: bytes) -> tuple[bytes, ...]:
        """What two public keys share if one private key gives both; then each part's, if any."""
        return (raw,)

    def _owns(self, raw: bytes) -> bool:
        del raw
        return True

    def verify(
        self, key: "PublicKey", identifier: bytes, message: bytes, signature: bytes, *, sha1: bool
    ) -> None:
        del sha1
        if identifier != self.signature_identifier:
            if der.read_algorithm(identifier)[0] == self.oid:
                raise RefusedError(
                    "bad_algorithm_parameters",
                    f"{self.name} signatures must have no algorithm parameters, not even NULL",
                )
            raise self.mismatch(identifier)
        if not self.is_valid(key.raw, message, signature):
            raise bad_signature()

    def mismatch(self, identifier: bytes) -> RefusedError:
        oid, _ = der.read_algorithm(identifier)
        return RefusedError(
            "algorithm_mismatch", f"a {self.name} key cannot have made a signature of type {oid}"
        )

    @abstractmethod
    def is_valid(self, raw_key: bytes, message: bytes, signature: bytes) -> bool:
        """Check a signature of the type that `signature_identifier` names."""


@dataclass(frozen=True)
class PublicKey:
    algorithm: Algorithm
    spki: bytes
    raw: bytes

    @cached_property
    def key_identifier(self) -> bytes:
        """RFC 7093, method 1."""
        return hashlib.sha256(self.raw).digest()[:20]

    @cached_property
    def fingerprints(self) -> tuple[bytes, ...]:
        """The same for every encoding of this key. The first is the whole key's."""
        return tuple(hashlib.sha256(part).digest() for part in self.algorithm.essence(self.raw))

    def verify(
        self, identifier: bytes, message: bytes, signature: bytes, *, sha1: bool = False
    ) -> None:
        """Raise RefusedError unless this key made the signature.

        `sha1` admits SHA-1, for self-signatures: a collision gains nothing there.
        """
        try:
            self.algorithm.verify(self, identifier, message, signature, sha1=sha1)
        except ValueError as error:
            raise bad_signature(f"the signature's algorithm is malformed: {error}") from None


def fingerprints(keys: Iterable[PublicKey]) -> set[bytes]:
    return {each for key in keys for each in key.fingerprints}


@dataclass(frozen=True, repr=False)
class PrivateKey:
    """A stateless key."""

    public_key: PublicKey
    pkcs8: bytes
    sign: Callable[[bytes], bytes]


@dataclass(frozen=True, kw_only=True)
class StatelessAlgorithm(Algorithm):
    @abstractmethod
    def generate(self) -> PrivateKey: ...

    @abstractmethod
    def load(self, pkcs8: bytes) -> PrivateKey:
        """Raises ValueError if the key is malformed."""

    def wrap_pkcs8(self, private_key: bytes) -> bytes:
        identifier = der.sequence(der.oid(self.oid))
        return der.sequence(der.integer(0), identifier, der.octet_string(private_key))


def unwrap_pkcs8(pkcs8: bytes) -> bytes:
    _version, _algorithm, private_key, *_ = der.split(pkcs8)
    return der.content(private_key, der.OCTET_STRING)


def require_size(algorithm: Algorithm, raw: bytes, size: int) -> bool:
    if len(raw) != size:
        raise ValueError(f"this {algorithm.name} key has {len(raw)} bytes instead of {size}")
    return True
