"""The names that we put in certificates, each in one canonical form."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

import idna
from cryptography import x509

from hashroot.errors import BadInputError, RefusedError
from hashroot.text import Word

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_LONGEST_HOST = 253
_LONGEST_URI = 2048
_MAILBOX = re.compile(r"[\w!#$%&'*+/=?^`{|}~-]+(\.[\w!#$%&'*+/=?^`{|}~-]+)*", re.ASCII)
_URI = re.compile(
    r"[a-z][a-z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9a-f]{2})+", re.ASCII | re.IGNORECASE
)
_FIELD_NAME = re.compile(r"(^|(?<!\\)[,+])\s*+([A-Za-z0-9.]++)\s*+=\s*")


class NameType(Word):
    DNS = "dns"
    IP = "ip"
    EMAIL = "email"
    URI = "uri"


NAME_TYPES: dict[type[x509.GeneralName], NameType] = {
    x509.DNSName: NameType.DNS,
    x509.IPAddress: NameType.IP,
    x509.RFC822Name: NameType.EMAIL,
    x509.UniformResourceIdentifier: NameType.URI,
}


def _invalid(text: str, cause: str) -> RefusedError:
    return RefusedError("invalid_name", f"{text[:300]!r} {cause}")


def _address(text: str) -> Address | None:
    bare = text.strip("[]")
    if "%" not in bare and (":" in bare or bare[-1:].isdigit()):
        with suppress(ValueError):
            return ipaddress.ip_address(bare)
    return None


def to_ascii(host: str) -> str:
    """An internationalised host name in A-labels."""
    if host.isascii():
        return host
    prefix = "*." if host.startswith("*.") else ""
    try:
        return prefix + idna.encode(host.removeprefix(prefix), uts46=True).decode()
    except UnicodeError as error:
        raise _invalid(host, f"is not a valid international name: {error}") from None


def _host(text: str) -> str:
    if not text.isascii():
        raise _invalid(text, f"holds raw Unicode; write it in A-labels, as {to_ascii(text)}")
    if _address(text):
        raise _invalid(text, "is an IP address; request it as an IP name, not as a DNS name")
    host = text.lower().removesuffix(".")
    labels = host.split(".")
    if len(host) > _LONGEST_HOST:
        raise _invalid(text, f"is longer than {_LONGEST_HOST} characters")
    if not all(map(_LABEL.fullmatch, labels)) or re.fullmatch(r"[0-9]+|0x[0-9a-f]*", labels[-1]):
        raise _invalid(
            text,
            "is not a host name: labels hold 1 to 63 letters, digits and inner hyphens, "
            "and the last is not a number",
        )
    for label in labels:
        if label.startswith("xn--"):
            try:
                idna.ulabel(label)
            except UnicodeError:
                raise _invalid(text, f"holds the invalid A-label {label}") from None
    return host


def dns_name(text: str) -> x509.DNSName:
    if not text.startswith("*."):
        if "*" in text:
            raise _invalid(text, "has a wildcard that is not the whole first label")
        return x509.DNSName(_host(text))
    base = _host(text[2:])
    if "." not in base or len(base) + 2 > _LONGEST_HOST:
        raise _invalid(text, "is a wildcard over a top-level domain, or is too long")
    return x509.DNSName("*." + base)


def email_name(text: str) -> x509.RFC822Name:
    mailbox, _, host = text.rpartition("@")
    if not _MAILBOX.fullmatch(mailbox) or len(mailbox) > 64:
        raise _invalid(text, "is not an email address")
    return x509.RFC822Name(f"{mailbox}@{_host(host)}")


def uri_name(text: str) -> x509.UniformResourceIdentifier:
    if len(text) > _LONGEST_URI or not _URI.fullmatch(text):
        raise _invalid(text, "is not an absolute URI")
    try:
        parts = urlsplit(text)
        _ = parts.port
    except ValueError:
        raise _invalid(text, "has a malformed host or port") from None
    if "@" in parts.netloc:
        raise _invalid(text, "holds a user name, which hides its host")
    if text.partition(":")[2].startswith("//") and not _address(parts.hostname or ""):
        _host(parts.hostname or "")
    return x509.UniformResourceIdentifier(text)


def guess_name(text: str) -> x509.GeneralName:
    """A name as a person types it: its shape gives its type."""
    text = text.strip()
    if address := _address(text):
        return x509.IPAddress(address)
    if "://" in text or text.lower().startswith("urn:"):
        return uri_name(text)
    if "@" in text:
        mailbox, _, host = text.rpartition("@")
        return email_name(f"{mailbox}@{to_ascii(host)}")
    return dns_name(to_ascii(text))


def parse_subtree(text: str) -> x509.GeneralName:
    """A set of names: `example.com`, `10.0.0.0/8`, `email:example.com` or `uri:example.com`.

    A DNS entry covers its subdomains. An email or URI entry covers one host, or with a leading
    dot the subdomains instead, as in RFC 5280.
    """
    text = text.strip()
    prefix, _, value = text.partition(":")
    prefix = prefix.lower()
    if prefix not in list(NameType):
        prefix, value = "", text
    if value.startswith("*."):
        raise BadInputError(
            "bad_name_constraint", f"write {value[2:300]!r} without the *; it covers its subdomains"
        )
    try:
        if prefix in ("", NameType.IP) and _address(value.partition("/")[0]):
            return x509.IPAddress(ipaddress.ip_network(value))
        if prefix == NameType.IP:
            raise _invalid(value, "is not an IP address or network")
        if prefix in ("", NameType.EMAIL) and "@" in value:
            return email_name(value)
        dot = "." if value.startswith(".") else ""
        host = _host(to_ascii(value.removeprefix(".")))
    except (RefusedError, ValueError) as error:
        raise BadInputError("bad_name_constraint", f"in {text[:300]!r}: {error}") from None
    if prefix == NameType.EMAIL:
        return x509.RFC822Name(dot + host)
    if prefix == NameType.URI:
        return x509.UniformResourceIdentifier(dot + host)
    if dot:
        raise BadInputError(
            "bad_name_constraint", f"write {host} without the dot; it covers its subdomains"
        )
    return x509.DNSName(host)


def name_text(name: x509.GeneralName) -> str:
    return name.value.rfc4514_string() if isinstance(name, x509.DirectoryName) else str(name.value)


def subtree_text(subtree: x509.GeneralName) -> str:
    return f"{NAME_TYPES.get(type(subtree), 'other')}:{name_text(subtree)}"


def _as_rfc4514(text: str) -> str:
    """From any letter case and spacing, or from OpenSSL's /O=Example/CN=A, which runs backwards."""
    if text.startswith("/"):
        fields = re.split(r"/(?=[A-Za-z0-9.]+=)", text)[:0:-1]
        text = ",".join(re.sub(r"(?<!\\)([,+])", r"\\\1", field) for field in fields)
    return _FIELD_NAME.sub(lambda found: f"{found[1]}{found[2].upper()}=", text)


def parse_subject(text: str) -> x509.Name:
    try:
        name = x509.Name.from_rfc4514_string(_as_rfc4514(text.strip()))
        name.public_bytes()
    except ValueError as error:
        cause = f" ({error})" if str(error) else ""
        raise BadInputError(
            "bad_subject", f"{text[:300]!r} is not a name like CN=Example CA,O=Example{cause}"
        ) from None
    if not name or not all(str(attribute.value).isprintable() for attribute in name):
        raise BadInputError("bad_subject", "a subject must be printable and not empty")
    return name
