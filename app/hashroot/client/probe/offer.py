"""What the probe offers: everything post-quantum first, so that a server shows its best."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from OpenSSL import SSL, crypto

from hashroot.client.probe import binding
from hashroot.crypto.base import PrivateKey
from hashroot.errors import BadInputError
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.reader import Kind, to_pem

_SLH_DSA = [
    f"slhdsa_{hash_name}_{bits}{variant}"
    for hash_name in ("sha2", "shake")
    for bits in (128, 192, 256)
    for variant in "sf"
]
_POST_QUANTUM_SCHEMES = {
    0x0905: "mldsa65",
    0x0906: "mldsa87",
    0x0904: "mldsa44",
    **dict(enumerate(_SLH_DSA, 0x0911)),
}
_CLASSICAL_SCHEMES = {
    0x0403: "ecdsa_secp256r1_sha256",
    0x0503: "ecdsa_secp384r1_sha384",
    0x0603: "ecdsa_secp521r1_sha512",
    0x0807: "ed25519",
    0x0808: "ed448",
    0x081A: "ecdsa_brainpoolP256r1tls13_sha256",
    0x081B: "ecdsa_brainpoolP384r1tls13_sha384",
    0x081C: "ecdsa_brainpoolP512r1tls13_sha512",
    0x0804: "rsa_pss_rsae_sha256",
    0x0805: "rsa_pss_rsae_sha384",
    0x0806: "rsa_pss_rsae_sha512",
    0x0809: "rsa_pss_pss_sha256",
    0x080A: "rsa_pss_pss_sha384",
    0x080B: "rsa_pss_pss_sha512",
    0x0401: "rsa_pkcs1_sha256",
    0x0501: "rsa_pkcs1_sha384",
    0x0601: "rsa_pkcs1_sha512",
}
SCHEMES = _POST_QUANTUM_SCHEMES | _CLASSICAL_SCHEMES

# In OpenSSL's lists, * sends a key share at once, and ? passes over a name that it lacks.
_POST_QUANTUM_GROUPS = (
    *("*X25519MLKEM768", "?SecP256r1MLKEM768", "?SecP384r1MLKEM1024"),
    *("?MLKEM768", "?MLKEM1024", "?MLKEM512"),
)
_CLASSICAL_GROUPS = ("*X25519", "P-256", "P-384", "P-521", "?X448", "?ffdhe2048", "?ffdhe3072")
_NO_COMPRESSED_CERTIFICATES = 1 << 30  # SSL_OP_NO_RX_CERTIFICATE_COMPRESSION
_GROUP_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")


@dataclass(frozen=True)
class Identity:
    chain: Sequence[Certificate]
    key: PrivateKey


@dataclass(frozen=True, kw_only=True)
class Offer:
    server_name: str | None = None
    groups: Sequence[str] = ()
    classical: bool = False
    identity: Identity | None = None

    def context(self) -> SSL.Context:
        """It checks the handshake's signature but not the chain, which is our verifier's job."""
        context = SSL.Context(SSL.TLS_CLIENT_METHOD)
        context.set_min_proto_version(SSL.TLS1_2_VERSION)
        context.set_options(_NO_COMPRESSED_CERTIFICATES)  # sizes are those of the plain chain
        # A weak server is to be described, not avoided. No data is ever sent to it.
        context.set_cipher_list(b"DEFAULT:@SECLEVEL=0")
        schemes = _CLASSICAL_SCHEMES if self.classical else SCHEMES
        offered = binding.set_signature_schemes(context, (f"?{n}" for n in schemes.values()))
        assert offered
        self._set_groups(context)
        if self.identity:
            _present(context, self.identity)
        return context

    def _set_groups(self, context: SSL.Context) -> None:
        for name in self.groups:
            if not (_GROUP_NAME.fullmatch(name) and binding.set_groups(context, [name])):
                raise BadInputError(
                    "unknown_group",
                    f"{name[:40]!r} is not a key exchange group; try X25519MLKEM768 or X25519",
                )
        usual = (*(() if self.classical else _POST_QUANTUM_GROUPS), *_CLASSICAL_GROUPS)
        if not binding.set_groups(context, self.groups or usual):
            raise BadInputError("unknown_group", "these groups cannot be offered together")


def _present(context: SSL.Context, identity: Identity) -> None:
    leaf, *intermediates = identity.chain
    if leaf.public_key.fingerprints != identity.key.public_key.fingerprints:
        raise BadInputError("key_mismatch", "the key is not that of the client certificate")
    try:
        context.use_certificate(leaf.x509)
        # pyOpenSSL takes a post-quantum key only from a file. This one is never on a disk.
        with os.fdopen(os.memfd_create("key"), "wb", buffering=0) as file:
            file.write(to_pem(identity.key.pkcs8, Kind.PRIVATE_KEY).encode())
            context.use_privatekey_file(f"/proc/self/fd/{file.fileno()}")
    except (SSL.Error, crypto.Error):
        raise BadInputError(
            "unusable_client_key",
            f"the probe cannot sign a handshake with {leaf.public_key.algorithm.name}; "
            "use a classical or ML-DSA key",
        ) from None
    for certificate in intermediates:
        context.add_extra_chain_cert(certificate.x509)
