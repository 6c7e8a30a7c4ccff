"""The one reader for what people save or paste: PEM, DER, bare base64 or PKCS#7."""

import base64
import binascii
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum

from hashroot.crypto import der
from hashroot.errors import BadInputError
from hashroot.text import decode_text


class Kind(Enum):
    """The value is the PEM label that we write."""

    CERTIFICATE = "CERTIFICATE"
    CSR = "CERTIFICATE REQUEST"
    CRL = "X509 CRL"
    PRIVATE_KEY = "PRIVATE KEY"
    PUBLIC_KEY = "PUBLIC KEY"

    @property
    def noun(self) -> str:
        return self.name if self in (Kind.CSR, Kind.CRL) else self.value.lower()

    def malformed(self, detail: str) -> BadInputError:
        return BadInputError(f"malformed_{self.name.lower()}", detail)


_BOUNDARY = re.compile(r"-----? ?((?i:BEGIN|END)) ([A-Za-z0-9 #]{1,40}?) ?-{4,5}")
_LINE = re.compile(".{1,64}", re.DOTALL)
# Quoting in mail and escaping in JSON are as harmless as white space.
_FILLER = re.compile(r"\\[nrt]|\\(?=/)|[\s>\u200b\ufeff]+")
_PKCS7_SIGNED_DATA = der.oid("1.2.840.113549.1.7.2")
_PKCS12_VERSION = der.integer(3)
_TIMES = (der.UTC_TIME, der.GENERALIZED_TIME)


def to_pem(encoded: bytes, kind: Kind) -> str:
    text = base64.b64encode(encoded).decode()
    label = kind.value
    return "\n".join([f"-----BEGIN {label}-----", *_LINE.findall(text), f"-----END {label}-----\n"])


def read_all(data: bytes | str, kind: Kind) -> list[bytes]:
    """The DER of every object of this kind, in order; at least one. Other objects are ignored."""
    return [encoded for _, encoded in read_any(data, kind)]


def read_any(data: bytes | str, kind: Kind, *other_kinds: Kind) -> list[tuple[Kind, bytes]]:
    found = list(_objects(data, kind))
    if wanted := [each for each in found if each[0] in (kind, *other_kinds)]:
        return wanted
    if not found:
        raise kind.malformed(f"no {kind.noun} was found in the input")
    other = found[0][0]
    warning = "; keep it secret" if other is Kind.PRIVATE_KEY else ""
    raise kind.malformed(f"expected a {kind.noun}, but this is a {other.noun}{warning}")


def read_one(data: bytes | str, kind: Kind) -> bytes:
    first, *others = dict.fromkeys(read_all(data, kind))
    if others:
        raise kind.malformed(f"expected one {kind.noun}, but found {len(others) + 1}")
    return first


def _objects(data: bytes | str, wanted: Kind) -> Iterator[tuple[Kind, bytes]]:
    # In DER of any real size the second byte announces a long length, which text cannot.
    if isinstance(data, bytes) and data[:1] == b"0" and data[1:2] in b"\x80\x81\x82\x83\x84":
        yield from _unpack(data, wanted)
        return
    text = decode_text(data) if isinstance(data, bytes) else data
    if not text.strip():
        raise wanted.malformed(f"expected a {wanted.noun}, but the input is empty")
    boundaries = list(_BOUNDARY.finditer(text))
    if not boundaries:
        yield from _unlabelled(data, text, wanted)
        return
    for position in range(0, len(boundaries), 2):
        begin, *rest = boundaries[position : position + 2]
        label = begin[2].upper()
        if begin[1].upper() != "BEGIN" or not rest or rest[0][1].upper() != "END":
            raise wanted.malformed(f"the {label} block is cut off: it lacks a BEGIN or END line")
        if "PRIVATE KEY" in label and wanted is not Kind.PRIVATE_KEY:
            yield Kind.PRIVATE_KEY, b""
        elif "PARAMETERS" not in label:
            body = text[begin.end() : rest[0].start()]
            encoded = _base64(body, wanted, f"the {label} block is damaged: it is not base64")
            yield from _unpack(encoded, wanted)


def _unlabelled(data: bytes | str, text: str, wanted: Kind) -> Iterable[tuple[Kind, bytes]]:
    if isinstance(data, bytes) and data[:1] == b"0":
        return _unpack(data, wanted)
    complaint = f"expected a {wanted.noun}, but the input is not PEM, DER or base64"
    encoded = _base64(text, wanted, complaint)
    if encoded.startswith(b"-----BEGIN"):  # Kubernetes keeps PEM in base64 once more
        return _objects(encoded, wanted)
    if encoded[:1] != b"0":
        raise wanted.malformed(complaint)
    return _unpack(encoded, wanted)


def _base64(text: str, wanted: Kind, complaint: str) -> bytes:
    with suppress(ValueError):  # as programs write it, which is far quicker to read
        return binascii.a2b_base64(text.replace("\n", ""), strict_mode=True)
    compact = _FILLER.sub("", text).rstrip("=")
    try:
        return base64.b64decode(compact + "=" * (-len(compact) % 4), b"-_", validate=True)
    except (binascii.Error, ValueError):
        raise wanted.malformed(complaint) from None


def _unpack(encoded: bytes, wanted: Kind) -> list[tuple[Kind, bytes]]:
    """Objects are told apart by their structure, since PEM labels vary and lie."""
    try:
        return [found for element in _elements(encoded) for found in _classify(element, wanted)]
    except ValueError as error:
        cause = "cut off" if isinstance(error, der.CutOffError) else "damaged, or is not DER"
        raise wanted.malformed(f"expected a {wanted.noun}, but the data is {cause}") from None


def _elements(encoded: bytes) -> list[bytes]:
    try:
        return der.split(der.sequence(encoded))
    except ValueError:
        # Downloads and editors add a line end to binary files, but DER may end in those bytes too.
        for extra in (b"\n", b"\r\n"):
            with suppress(ValueError):
                return der.split(der.sequence(encoded.removesuffix(extra)))
        raise


def _classify(element: bytes, wanted: Kind) -> list[tuple[Kind, bytes]]:
    parts = der.split(element)
    match [part[0] for part in parts]:
        case [der.SEQUENCE, der.SEQUENCE, der.BIT_STRING]:
            fields = [field[0] for field in der.split(parts[0])]
            if any(tag in _TIMES for tag in fields):
                return [(Kind.CRL, element)]
            return [(Kind.CSR if len(fields) <= 4 else Kind.CERTIFICATE, element)]
        case [der.SEQUENCE, der.BIT_STRING]:
            return [(Kind.PUBLIC_KEY, element)]
        case [der.INTEGER, der.SEQUENCE, *_] if parts[0] == _PKCS12_VERSION:
            raise wanted.malformed(
                f"expected a {wanted.noun}, but this is a PKCS#12 file; "
                "unpack it with `openssl pkcs12`"
            )
        case [der.INTEGER, *_] | [der.SEQUENCE, der.OCTET_STRING]:
            return [(Kind.PRIVATE_KEY, element)]
        case [der.OID, der.CONSTRUCTED_CONTEXT] if parts[0] == _PKCS7_SIGNED_DATA:
            (signed_data,) = der.split(parts[1], der.CONSTRUCTED_CONTEXT)
            certificates = _leaves_first(_bag(signed_data, der.CONSTRUCTED_CONTEXT))
            crls = _bag(signed_data, der.CONSTRUCTED_CONTEXT | 1)
            return [(Kind.CERTIFICATE, c) for c in certificates] + [(Kind.CRL, c) for c in crls]
    raise ValueError("not a PKIX object")


def _bag(signed_data: bytes, tag: int) -> list[bytes]:
    fields = (field for field in der.split(signed_data) if field[0] == tag)
    return [item for field in fields for item in der.split(field, tag)]


def _leaves_first(certificates: list[bytes]) -> list[bytes]:
    """PKCS#7 has no order, and a verdict on whichever CA came first would pass for the leaf's."""
    subjects, issuers = {}, set()
    for certificate in certificates:
        body, *_ = der.split(certificate)
        fields = (field for field in der.split(body) if field[0] == der.SEQUENCE)
        _algorithm, issuer, _validity, subjects[certificate], *_ = fields
        issuers.add(issuer)
    return sorted(certificates, key=lambda certificate: subjects[certificate] in issuers)
