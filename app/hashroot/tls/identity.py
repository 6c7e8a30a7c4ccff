"""Giving OpenSSL the chain and key with which one end of a connection proves who it is."""

import ctypes
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from OpenSSL import SSL, crypto

from hashroot.crypto.base import PrivateKey
from hashroot.errors import BadInputError
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.reader import Kind, to_pem

_MFD_CLOEXEC = 1
_libc = ctypes.CDLL(None, use_errno=True)


def _memory_file() -> int:
    """A Python that was built for an old glibc, as conda's are, has no `os.memfd_create`."""
    descriptor: int = _libc.memfd_create(b"pem", _MFD_CLOEXEC)
    if descriptor < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return descriptor


@contextmanager
def as_file(content: bytes) -> Iterator[str]:
    """A path that is never on a disk. pyOpenSSL takes a post-quantum key only from a file."""
    with os.fdopen(_memory_file(), "wb") as file:
        file.write(content)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"


@dataclass(frozen=True)
class Identity:
    """A client's chain, leaf first, and its key, to present should the server ask for them."""

    chain: Sequence[Certificate]
    key: PrivateKey

    def present(self, context: SSL.Context) -> None:
        if not self.chain:
            raise BadInputError("no_certificate", "the client's chain holds no certificate")
        leaf, *intermediates = self.chain
        if leaf.public_key.fingerprints != self.key.public_key.fingerprints:
            raise BadInputError("key_mismatch", "the key is not that of the client certificate")
        try:
            context.use_certificate(leaf.x509)
            with as_file(to_pem(self.key.pkcs8, Kind.PRIVATE_KEY).encode()) as path:
                context.use_privatekey_file(path)
        except (SSL.Error, crypto.Error):
            raise BadInputError(
                "unusable_client_key",
                f"TLS cannot sign a handshake with {leaf.public_key.algorithm.name}; "
                "use a classical or ML-DSA key",
            ) from None
        for certificate in intermediates:
            context.add_extra_chain_cert(certificate.x509)
