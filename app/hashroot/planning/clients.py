"""What clients can verify, and how much of it they accept, with their default settings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hashroot.crypto import classical, lattice
from hashroot.crypto.base import Algorithm, Family
from hashroot.crypto.stateful import Xmss
from hashroot.errors import BadInputError
from hashroot.planning.levels import Level
from hashroot.planning.tls import GROUPS, Group

Knows = Callable[[Algorithm], bool]

_OPENSSL_LIMIT = 100 * 1024  # SSL_MAX_CERT_LIST_DEFAULT
_GO_LIMIT = 256 * 1024  # maxHandshakeCertificateMsg
_GO_RSA_BITS = 8192
_JAVA_LIMIT = 32 * 1024  # jdk.tls.maxHandshakeMessageSize
_JAVA_CERTIFICATES = 10  # jdk.tls.maxCertificateChainLength
_CURVES = frozenset(group.name for group in GROUPS if not group.quantum_safe)
_EVERY_GROUP = frozenset(group.name for group in GROUPS)


@dataclass(frozen=True, kw_only=True)
class Client:
    name: str
    description: str
    root: Knows
    intermediate: Knows
    leaf: Knows
    groups: frozenset[str] | None = None
    """None for a verifier that makes no handshake."""
    largest_message: int | None = None
    most_certificates: int | None = None

    def unknown_key(self, levels: Sequence[Level]) -> str | None:
        """A hybrid's second key stops nobody, since its extensions are not critical."""
        *cas, leaf = (level.primary for level in levels)
        for position, key in enumerate(cas):
            if not (self.intermediate if position else self.root)(key):
                return (
                    f"it cannot verify {key.name} in {'an intermediate' if position else 'a root'}"
                )
        return None if self.leaf(leaf) else f"it cannot use {leaf.name} in a leaf"

    def too_large(self, message: int, certificates: int) -> str | None:
        if self.largest_message and message > self.largest_message:
            return (
                f"it takes a Certificate message of {self.largest_message:,} bytes, "
                f"and this has {message:,}"
            )
        if self.most_certificates and certificates > self.most_certificates:
            return f"it takes {self.most_certificates} certificates, and {certificates} are sent"
        return None

    def knows(self, group: Group) -> bool:
        return self.groups is None or group.name in self.groups


def _anything(_: Algorithm) -> bool:
    return True


def _classical(key: Algorithm) -> bool:
    return key.family is Family.CLASSICAL


def _common(key: Algorithm) -> bool:
    return _classical(key) and key not in (classical.BP256, classical.BP384)


def _go(key: Algorithm) -> bool:
    too_long = isinstance(key, classical.Rsa) and key.bits > _GO_RSA_BITS
    return _common(key) and key != classical.ED448 and not too_long


def _openssl_leaf(key: Algorithm) -> bool:
    return key.family in (Family.CLASSICAL, Family.ML_DSA)


def _openssl_ca(key: Algorithm) -> bool:
    return _openssl_leaf(key) or key.family is Family.SLH_DSA


def _bouncy_castle(key: Algorithm) -> bool:
    """It hashes the 192-bit XMSS sets otherwise than the published vectors do."""
    return not (isinstance(key, Xmss) and key.security_bits == 192)


CLIENTS = (
    Client(
        name="openssl-3.0",
        description="OpenSSL 3.0, and curl, nginx or Python on it",
        root=_classical,
        intermediate=_classical,
        leaf=_common,
        groups=_CURVES,
        largest_message=_OPENSSL_LIMIT,
    ),
    Client(
        name="openssl-3.6",
        description="OpenSSL 3.6, and curl or nginx on it",
        root=_openssl_ca,
        intermediate=_openssl_ca,
        leaf=_openssl_leaf,
        groups=_EVERY_GROUP,
        largest_message=_OPENSSL_LIMIT,
    ),
    Client(
        name="go-1.24",
        description="Go 1.24's crypto/tls",
        root=_go,
        intermediate=_go,
        leaf=_go,
        groups=_CURVES | {"X25519MLKEM768"},
        largest_message=_GO_LIMIT,
    ),
    Client(
        name="java-17",
        description="Java 17's own TLS",
        root=_common,
        intermediate=_common,
        leaf=_common,
        groups=_CURVES,
        largest_message=_JAVA_LIMIT,
        most_certificates=_JAVA_CERTIFICATES,
    ),
    Client(
        name="pyopenssl",
        description="pyOpenSSL, handing the chain to Hashroot's verifier",
        root=_anything,
        intermediate=_anything,
        leaf=lambda key: _openssl_leaf(key) and key != lattice.ML_DSA_44,
        groups=_EVERY_GROUP,
        largest_message=_OPENSSL_LIMIT,
    ),
    Client(
        name="bouncycastle",
        description="Bouncy Castle 1.87, outside TLS",
        root=_bouncy_castle,
        intermediate=_bouncy_castle,
        leaf=_bouncy_castle,
    ),
    Client(
        name="hashroot",
        description="Hashroot's verifier, outside TLS",
        root=_anything,
        intermediate=_anything,
        leaf=_anything,
    ),
)


def client_named(name: str) -> Client:
    for client in CLIENTS:
        if client.name == name.lower():
            return client
    known = ", ".join(client.name for client in CLIENTS)
    raise BadInputError("unknown_client", f"{name[:100]!r} is not a known client; use {known}")
