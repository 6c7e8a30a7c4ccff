"""Certification requests (PKCS#10).

They are read field by field, because real clients break DER in harmless ways that strict parsers
refuse. The signature is always checked over the original bytes.
"""

import ipaddress
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cryptography import x509
from cryptography.x509.oid import ExtensionOID, NameOID

from hashroot.crypto import der
from hashroot.crypto.algorithms import load_public_key
from hashroot.crypto.base import PrivateKey, PublicKey
from hashroot.errors import RefusedError, TooLargeError
from hashroot.pkix import ber, hybrid, names
from hashroot.pkix.certificate import parsing
from hashroot.pkix.extensions import RawExtension, encode_extensions, parse_extensions
from hashroot.pkix.reader import Kind, read_one
from hashroot.pkix.signed import Signed

MAX_NAMES = 1000
MAX_COMMON_NAME = 64

_EXTENSION_REQUEST = "1.2.840.113549.1.9.14"
_MICROSOFT_EXTENSION_REQUEST = "1.3.6.1.4.1.311.2.1.14"
_ALT_NAMES = ExtensionOID.SUBJECT_ALTERNATIVE_NAME.dotted_string
_KEY_IDENTIFIER = ExtensionOID.SUBJECT_KEY_IDENTIFIER.dotted_string
_ENROLLMENT_PAIR = "1.3.6.1.4.1.311.13.2.1"
_UTF8, _BMP = 0x0C, 0x1E
_WIDE_STRINGS = {0x1C: "utf-32-be", _BMP: "utf-16-be"}
# Numeric, Printable, Teletex, IA5, Visible and General: whatever they should hold, old devices
# put UTF-8 or Latin-1 in them.
_NARROW_STRINGS = (0x12, 0x13, 0x14, 0x16, 0x1A, 0x1B)
_NAME_READERS: dict[int, Callable[[bytes], x509.GeneralName]] = {
    0x81: lambda value: names.email_name(value.decode("utf-8", "replace")),
    0x82: lambda value: names.dns_name(value.decode("utf-8", "replace").strip(" ")),
    0x86: lambda value: names.uri_name(value.decode("utf-8", "replace")),
    0x87: lambda value: x509.IPAddress(ipaddress.ip_address(value)),
}
_OTHER_NAME_TYPES = {
    0xA0: "otherName",
    0xA3: "x400Address",
    0xA4: "directoryName",
    0xA5: "ediPartyName",
    0x88: "registeredID",
}
_WINDOWS_NAME_TAGS = {"email": 0x81, "dns": 0x82, "url": 0x86}


class RequestInfo:
    """The fields of a CSR's body. Raises ValueError."""

    def __init__(self, encoded: bytes) -> None:
        # The version is ignored: several clients write 2.
        version, self.subject, self.spki, *rest = der.split(encoded)
        der.read_integer(version)
        self.attributes: dict[str, list[bytes]] = {}
        if len(rest) > 1:
            raise ValueError("it has more fields than PKCS#10 defines")
        for attribute in der.split(rest[0], der.CONSTRUCTED_CONTEXT) if rest else ():
            name, values = der.split(attribute)
            self.attributes.setdefault(der.read_oid(name), []).extend(der.split(values, der.SET))

    @cached_property
    def _extension_lists(self) -> list[dict[str, RawExtension]]:
        return [
            parse_extensions(value)
            for oid in (_EXTENSION_REQUEST, _MICROSOFT_EXTENSION_REQUEST)
            for value in self.attributes.get(oid, ())
        ]

    def requested(self, extension_oid: str) -> bytes | None:
        lists = self._extension_lists
        values = {each[extension_oid].value for each in lists if extension_oid in each}
        if len(values) > 1:
            raise ValueError(f"it holds two different lists or values for {extension_oid}")
        return values.pop() if values else None


@dataclass(frozen=True)
class Csr:
    """A request whose sender has proved that it holds the private key."""

    public_key: PublicKey
    alt_public_key: PublicKey | None
    subject: bytes
    subject_fields: tuple[tuple[x509.ObjectIdentifier, str], ...]
    alt_names: tuple[x509.GeneralName, ...]
    key_identifier: bytes | None
    """Honoured only for another CA, whose certificates already refer to it."""
    left_out: tuple[str, ...] = ()
    """The types of the names that it asks for and we do not issue, such as Windows's UPN."""

    @property
    def keys(self) -> list[PublicKey]:
        return [key for key in (self.public_key, self.alt_public_key) if key]

    def fields(self, oid: x509.ObjectIdentifier) -> list[str]:
        return [value for its_oid, value in self.subject_fields if its_oid == oid and value]


def read_csr(data: bytes | str) -> Csr:
    encoded = read_one(data, Kind.CSR)
    with parsing(Kind.CSR):
        try:
            return _read(Signed.parse(encoded), None)
        except ValueError:
            if (tidied := ber.to_der(encoded)) == encoded:
                raise
            return _read(Signed.parse(tidied), ber.first_child(encoded))


def _read(signed: Signed, original_body: bytes | None) -> Csr:
    info = RequestInfo(signed.tbs)
    key = load_public_key(info.spki)
    _check_possession(replace(signed, tbs=original_body) if original_body else signed, key)
    identifier = info.requested(_KEY_IDENTIFIER)
    alt_names, left_out = _alt_names(info)
    return Csr(
        key.algorithm.standard_form(key),
        _proven_alt_key(signed, info),
        info.subject,
        _subject_fields(info.subject),
        alt_names,
        der.content(identifier, der.OCTET_STRING) if identifier else None,
        left_out,
    )


def _check_possession(signed: Signed, key: PublicKey) -> None:
    try:
        signed.verify(key, sha1=True)
    except RefusedError as error:
        raise RefusedError(
            "bad_csr_signature",
            f"the CSR does not prove possession of its {key.algorithm.name} key: {error.detail}",
        ) from None


def _proven_alt_key(signed: Signed, info: RequestInfo) -> PublicKey | None:
    if info.requested(hybrid.PUBLIC_KEY):
        raise ValueError("a second key belongs in the CSR's attributes, with its own signature")
    alternative = hybrid.read_alternative(signed.tbs, Kind.CSR)
    if alternative.spki is None:
        if alternative.algorithm or alternative.signature:
            raise ValueError("it has a second signature but no second key")
        return None
    key = load_public_key(alternative.spki)
    try:
        alternative.verify(key)
    except RefusedError as error:
        raise RefusedError(
            "bad_csr_signature",
            f"the CSR does not prove possession of its second key: {error.detail}",
        ) from None
    return key.algorithm.standard_form(key)


def _subject_fields(subject: bytes) -> tuple[tuple[x509.ObjectIdentifier, str], ...]:
    fields = []
    for rdn in der.split(subject):
        for attribute in der.split(rdn, der.SET):
            name, value = der.split(attribute)
            if (text := _string(value)) is not None:
                fields.append((x509.ObjectIdentifier(der.read_oid(name)), text))
    return tuple(fields)


def _string(element: bytes) -> str | None:
    tag = element[0]
    content = der.content(element, tag)
    if tag == _UTF8 or tag in _WIDE_STRINGS:
        text = content.decode(_WIDE_STRINGS.get(tag, "utf-8"))
    elif tag in _NARROW_STRINGS:
        try:
            text = content.decode()
        except UnicodeDecodeError:
            text = content.decode("latin-1")
    else:
        return None
    return text.rstrip("\0").strip()  # some write C's terminator too


def _alt_names(info: RequestInfo) -> tuple[tuple[x509.GeneralName, ...], tuple[str, ...]]:
    """Those that can be issued, and the types of the others."""
    requested = info.requested(_ALT_NAMES)
    elements = der.split(requested) if requested else list(_windows_names(info))
    if len(elements) > MAX_NAMES:
        raise TooLargeError(
            "too_many_names", f"the CSR has {len(elements)} names; the limit is {MAX_NAMES}"
        )
    usable, left_out = {}, {}
    for element in elements:
        tag = element[0]
        if tag in _NAME_READERS:
            usable[_NAME_READERS[tag](der.content(element, tag))] = True
        elif tag in _OTHER_NAME_TYPES:
            left_out[_OTHER_NAME_TYPES[tag]] = True
        else:
            raise ValueError(f"an alternative name has the unknown tag {tag:#04x}")
    if left_out and not usable:
        raise RefusedError(
            "unsupported_name_type",
            f"the CSR asks for a name of type {' and '.join(left_out)}; "
            "DNS names, IP addresses, email addresses and URIs can be issued",
        )
    return tuple(usable), tuple(left_out)


def _windows_names(info: RequestInfo) -> Iterator[bytes]:
    """certreq's older way to ask: the request attribute SAN="dns=a.example&ipaddress=10.0.0.1"."""
    for pair in info.attributes.get(_ENROLLMENT_PAIR, ()):
        name, value = (_string(each) or "" for each in der.split(pair))
        for item in filter(None, value.split("&")) if name.upper() == "SAN" else ():
            kind, _, text = map(str.strip, item.partition("="))
            if kind.lower() == "ipaddress":
                yield der.tagged(0x87, ipaddress.ip_address(text).packed)
            else:
                yield der.tagged(_WINDOWS_NAME_TAGS.get(kind.lower(), 0xA0), text.encode())


def request_body(
    subject: bytes,
    key: PublicKey,
    extensions: Sequence[RawExtension],
    alt_key: PublicKey | None = None,
) -> bytes:
    requested = der.sequence(
        der.oid(_EXTENSION_REQUEST), der.tagged(der.SET, encode_extensions(extensions))
    )
    second = map(hybrid.as_attribute, hybrid.announce(alt_key, alt_key))
    attributes = der.explicit(0, *sorted([requested if extensions else b"", *second]))
    return der.sequence(der.integer(0), subject, key.spki, attributes)


def make_csr(
    key: PrivateKey, alt_names: Sequence[x509.GeneralName], alt_key: PrivateKey | None = None
) -> bytes:
    first = names.name_text(alt_names[0])
    fits = len(first) <= MAX_COMMON_NAME
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, first)] if fits else [])
    extension = RawExtension.of(x509.SubjectAlternativeName(alt_names), critical=not fits)
    body = request_body(
        subject.public_bytes(), key.public_key, [extension], alt_key.public_key if alt_key else None
    )
    if alt_key:
        signature = alt_key.sign(hybrid.read_alternative(body, Kind.CSR).message)
        body = hybrid.with_signature(body, Kind.CSR, signature)
    return Signed(body, key.public_key.algorithm.signature_identifier, key.sign(body)).encode()
