"""From what a certificate should say to the bytes that get signed."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property, lru_cache

from cryptography import x509
from cryptography.x509.oid import AuthorityInformationAccessOID

from hashroot.crypto import der
from hashroot.crypto.base import PublicKey
from hashroot.pkix import hybrid
from hashroot.pkix.extensions import RawExtension

EMPTY_NAME = der.sequence()
# Most of a certificate's extensions are the same as the last one's.
_encoded = lru_cache(maxsize=1024)(RawExtension.encode)
_VERSION_3 = der.explicit(0, der.integer(2))
KEY_USAGES = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "key_cert_sign",
    "crl_sign",
    "encipher_only",
    "decipher_only",
)


def random_serial() -> int:
    """A positive serial that always encodes in sixteen bytes, with 126 random bits."""
    return secrets.randbits(126) | 1 << 126


@cache
def key_usage(*usages: str) -> x509.KeyUsage:
    return x509.KeyUsage(**{usage: usage in usages for usage in KEY_USAGES})


@lru_cache(maxsize=64)
def constraints_and_usage(
    is_ca: bool, path_length: int | None, usage: x509.KeyUsage
) -> list[RawExtension]:
    limits = x509.BasicConstraints(is_ca, path_length)
    return [RawExtension.of(limits, critical=True), RawExtension.of(usage, critical=True)]


@dataclass(frozen=True)
class Signatory:
    """An issuer's name and public keys, by which its certificates and CRLs refer to it."""

    subject: bytes
    """Copied unchanged: another string type would break the chain for some clients."""
    public_key: PublicKey
    key_identifier: bytes
    alt_public_key: PublicKey | None = None

    @cached_property
    def authority_key_identifier(self) -> RawExtension:
        return RawExtension.of(x509.AuthorityKeyIdentifier(self.key_identifier, None, None))


@dataclass(frozen=True)
class Locations:
    """The URLs of a certificate's issuer, CRL and OCSP responder."""

    issuer: str
    crl: str
    ocsp: str | None = None

    @cached_property
    def extensions(self) -> list[RawExtension]:
        uri = x509.UniformResourceIdentifier
        methods = {
            AuthorityInformationAccessOID.OCSP: self.ocsp,
            AuthorityInformationAccessOID.CA_ISSUERS: self.issuer,
        }
        access = [x509.AccessDescription(oid, uri(url)) for oid, url in methods.items() if url]
        point = x509.DistributionPoint([uri(self.crl)], None, None, None)
        return [
            RawExtension.of(x509.AuthorityInformationAccess(access)),
            RawExtension.of(x509.CRLDistributionPoints([point])),
        ]


@dataclass(frozen=True, kw_only=True)
class Template:
    """The fields of a certificate to be issued, which `encode` turns into its TBSCertificate."""

    signatory: Signatory
    subject: bytes
    public_key: PublicKey
    key_identifier: bytes
    alt_public_key: PublicKey | None = None
    not_before: datetime
    not_after: datetime
    key_usage: x509.KeyUsage
    is_ca: bool = False
    path_length: int | None = None
    alt_names: Sequence[x509.GeneralName] = ()
    locations: Locations | None = None
    extensions: Sequence[RawExtension] = ()
    serial: int = field(default_factory=random_serial)

    def encode(self) -> bytes:
        return der.sequence(
            _VERSION_3,
            der.integer(self.serial),
            self.signatory.public_key.algorithm.signature_identifier,
            self.signatory.subject,
            der.sequence(der.time(self.not_before), der.time(self.not_after)),
            self.subject,
            self.public_key.spki,
            der.explicit(3, der.sequence(*map(_encoded, self._all_extensions()))),
        )

    def _all_extensions(self) -> list[RawExtension]:
        extensions = [
            *constraints_and_usage(self.is_ca, self.path_length, self.key_usage),
            RawExtension.of(x509.SubjectKeyIdentifier(self.key_identifier)),
            self.signatory.authority_key_identifier,
        ]
        if self.alt_names:
            names = x509.SubjectAlternativeName(self.alt_names)
            extensions.append(RawExtension.of(names, critical=self.subject == EMPTY_NAME))
        if self.locations:
            extensions += self.locations.extensions
        second = hybrid.announce(self.alt_public_key, self.signatory.alt_public_key)
        return [*extensions, *self.extensions, *second]
