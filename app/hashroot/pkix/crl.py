"""Certificate revocation lists: reading anyone's, and building ours."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cache
from typing import TypeVar

from cryptography import x509

from hashroot.crypto import der
from hashroot.pkix.certificate import parsing
from hashroot.pkix.extensions import RawExtension, encode_extensions
from hashroot.pkix.hybrid import announce, read_alternative
from hashroot.pkix.reader import Kind, read_all
from hashroot.pkix.signed import Signed
from hashroot.pkix.template import Signatory

E = TypeVar("E", bound=x509.ExtensionType)

_VERSION_2 = der.integer(1)


class Reason(StrEnum):
    """A revocation's reason code (RFC 5280, 5.3.1)."""

    UNSPECIFIED = "unspecified"
    KEY_COMPROMISE = "keyCompromise"
    CA_COMPROMISE = "cACompromise"
    AFFILIATION_CHANGED = "affiliationChanged"
    SUPERSEDED = "superseded"
    CESSATION_OF_OPERATION = "cessationOfOperation"
    CERTIFICATE_HOLD = "certificateHold"
    REMOVE_FROM_CRL = "removeFromCRL"
    PRIVILEGE_WITHDRAWN = "privilegeWithdrawn"
    AA_COMPROMISE = "aACompromise"

    @property
    def is_compromise(self) -> bool:
        return self in (Reason.KEY_COMPROMISE, Reason.CA_COMPROMISE)


@dataclass(frozen=True)
class Revoked:
    """One entry of a CRL."""

    serial: int
    at: datetime
    reason: Reason


class Crl:
    """A parsed CRL. Its entries are parsed only when read, since there may be very many."""

    def __init__(self, encoded: bytes) -> None:
        self.der = encoded
        with parsing(Kind.CRL):
            self.signed = Signed.parse(encoded)
            self.alternative = read_alternative(self.signed.tbs, Kind.CRL)
            self.x509 = x509.load_der_x509_crl(encoded)
            self.issuer = self.x509.issuer
            self.extensions = self.x509.extensions
            self.this_update = self.x509.last_update_utc
            self.next_update = self.x509.next_update_utc

    def extension(self, kind: type[E]) -> E | None:
        return next((e.value for e in self.extensions if isinstance(e.value, kind)), None)

    @property
    def number(self) -> int | None:
        number = self.extension(x509.CRLNumber)
        return number.crl_number if number else None

    @property
    def is_scoped(self) -> bool:
        """Whether it may speak for only some of its issuer's certificates, or some reasons."""
        return self.extension(x509.IssuingDistributionPoint) is not None

    def entries(self) -> Iterator[Revoked]:
        """Raises BadInputError at a malformed entry."""
        with parsing(Kind.CRL):
            for entry in self.x509:
                reasons = [e.value for e in entry.extensions if isinstance(e.value, x509.CRLReason)]
                reason = Reason(reasons[0].reason.value) if reasons else Reason.UNSPECIFIED
                yield Revoked(entry.serial_number, entry.revocation_date_utc, reason)


def read_crls(data: bytes | str) -> list[Crl]:
    return [Crl(encoded) for encoded in read_all(data, Kind.CRL)]


@cache
def _entry_extensions(reason: Reason) -> bytes:
    if reason is Reason.UNSPECIFIED:
        return b""
    return encode_extensions([RawExtension.of(x509.CRLReason(x509.ReasonFlags(reason.value)))])


def encode_entry(serial: int, at: datetime, reason: Reason) -> bytes:
    return der.sequence(der.integer(serial), der.time(at), _entry_extensions(reason))


def crl_body(
    signatory: Signatory,
    number: int,
    this_update: datetime,
    next_update: datetime,
    revoked: Iterable[Revoked] | bytes,
    scope: RawExtension | None = None,
) -> bytes:
    """`revoked` may be entries that are encoded and joined already. With no `scope` it is whole."""
    entries = (
        revoked
        if isinstance(revoked, bytes)
        else b"".join(encode_entry(each.serial, each.at, each.reason) for each in revoked)
    )
    extensions = [signatory.authority_key_identifier, RawExtension.of(x509.CRLNumber(number))]
    extensions += [scope] if scope else []
    extensions += announce(None, signatory.alt_public_key)
    return der.sequence(
        _VERSION_2,
        signatory.public_key.algorithm.signature_identifier,
        signatory.subject,
        der.time(this_update),
        der.time(next_update),
        der.sequence(entries) if entries else b"",
        der.explicit(0, encode_extensions(extensions)),
    )
