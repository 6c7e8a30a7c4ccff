"""A parsed certificate of any algorithm, with its original bytes."""

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TypeVar

from cryptography import x509
from cryptography.utils import CryptographyDeprecationWarning

from hashroot.crypto import der
from hashroot.crypto.algorithms import load_public_key
from hashroot.crypto.base import PublicKey
from hashroot.pkix import rare_names
from hashroot.pkix.hybrid import read_alternative
from hashroot.pkix.reader import Kind, read_all, to_pem
from hashroot.pkix.signed import Signed

E = TypeVar("E", bound=x509.ExtensionType)

# pyca/cryptography warns of nonconforming certificates. The verifier reports those, not stderr.
warnings.filterwarnings("ignore", category=CryptographyDeprecationWarning, module=r"hashroot\.")
warnings.filterwarnings("ignore", message="Attribute's length must be")

_TBS_ATTRIBUTES = (
    *("tbs", "alternative", "version", "subject", "issuer"),
    *("extensions", "_values", "alt_names", "serial", "not_before", "not_after"),
)


@contextmanager
def parsing(kind: Kind) -> Iterator[None]:
    """Turn every way in which pyca/cryptography rejects input into our error."""
    try:
        yield
    except (
        ValueError,
        TypeError,
        KeyError,
        OverflowError,
        x509.InvalidVersion,
        x509.DuplicateExtension,
        x509.UnsupportedGeneralNameType,
    ) as error:
        raise kind.malformed(f"the {kind.noun} is malformed: {error}") from None


class TbsCertificate:
    """The fields of a certificate's body, byte for byte. Raises ValueError."""

    def __init__(self, encoded: bytes) -> None:
        fields = der.split(encoded)
        if fields and fields[0][0] == der.CONSTRUCTED_CONTEXT:
            del fields[0]
        serial, self.algorithm, self.issuer, _validity, self.subject, self.spki, *_ = fields
        self.serial = der.read_integer(serial)


class Certificate:
    """An X.509 certificate. It is parsed in full on construction, so no later access can raise."""

    def __init__(self, encoded: bytes) -> None:
        self.der = encoded
        with parsing(Kind.CERTIFICATE):
            self.signed = Signed.parse(encoded)
            self.tbs = TbsCertificate(self.signed.tbs)
            self.alternative = read_alternative(self.signed.tbs, Kind.CERTIFICATE)
            self.x509 = x509.load_der_x509_certificate(encoded)
            self.version = self.x509.version
            self.subject = self.x509.subject
            self.issuer = self.x509.issuer
            try:
                self.extensions = self.x509.extensions
            except x509.UnsupportedGeneralNameType:
                self.extensions = rare_names.read_extensions(self.signed)
            self._values = {type(each.value): each.value for each in self.extensions}
            self.alt_names: list[x509.GeneralName] = list(
                self._values.get(x509.SubjectAlternativeName, ())
            )
            self.serial = format_serial(self.tbs.serial)
            self.not_before = self.x509.not_valid_before_utc
            self.not_after = self.x509.not_valid_after_utc

    def with_signature(self, encoded: bytes) -> "Certificate":
        """Parse the signed form of this unsigned draft, reusing its fields if the body is equal."""
        signed = Signed.parse(encoded)
        if signed.tbs != self.signed.tbs:
            return Certificate(encoded)
        finished = Certificate.__new__(Certificate)
        vars(finished).update({name: getattr(self, name) for name in _TBS_ATTRIBUTES})
        finished.der, finished.signed = encoded, signed
        finished.x509 = x509.load_der_x509_certificate(encoded)
        return finished

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and self.der == other.der

    def __hash__(self) -> int:
        return hash(self.der)

    @property
    def public_key(self) -> PublicKey:
        """Raises RefusedError if the key is weak, malformed or of an unsupported algorithm."""
        return load_public_key(self.tbs.spki)

    @property
    def alt_public_key(self) -> PublicKey | None:
        """A hybrid certificate's second key. Raises as `public_key` does."""
        return None if self.alternative.spki is None else load_public_key(self.alternative.spki)

    @property
    def keys(self) -> list[PublicKey]:
        return [key for key in (self.public_key, self.alt_public_key) if key]

    @cached_property
    def pem(self) -> str:
        return to_pem(self.der, Kind.CERTIFICATE)

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()

    def extension(self, kind: type[E]) -> E | None:
        found: E | None = self._values.get(kind)
        return found

    @property
    def is_ca(self) -> bool:
        constraints = self.extension(x509.BasicConstraints)
        return constraints is not None and constraints.ca

    @property
    def crl_locations(self) -> list[x509.GeneralName]:
        """The full names of all its CRL distribution points."""
        points = self.extension(x509.CRLDistributionPoints) or ()
        return [name for point in points for name in point.full_name or ()]

    @property
    def signs_crls(self) -> bool:
        usage = self.extension(x509.KeyUsage)
        return usage is None or usage.crl_sign

    @property
    def path_length(self) -> int | None:
        constraints = self.extension(x509.BasicConstraints)
        return constraints.path_length if constraints else None


def format_serial(serial: int) -> str:
    """Lower-case hex in whole bytes, as OpenSSL prints it."""
    digits = f"{abs(serial):x}"
    return ("-" if serial < 0 else "") + digits.zfill(len(digits) + len(digits) % 2)


def read_certificates(data: bytes | str) -> list[Certificate]:
    return [Certificate(encoded) for encoded in read_all(data, Kind.CERTIFICATE)]
