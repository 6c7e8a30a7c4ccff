"""The three ways to prove control of a name. No error ever repeats what was fetched."""

import hashlib
import hmac
import http.client
import io
import ipaddress
import socket
from collections.abc import Callable
from http import HTTPStatus
from ssl import SSLSocket
from typing import Any, cast
from urllib.parse import SplitResult, quote, urljoin, urlsplit

from hashroot.authority.acme.network import Network
from hashroot.crypto import der, jose
from hashroot.errors import BadInputError, RefusedError
from hashroot.pkix import names
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.names import NameType
from hashroot.store.acme_orders import Authorization

Proof = Callable[[Network, Authorization, str], None]

_MOST_REDIRECTS = 10
_LARGEST_BODY = 1024
_LARGEST_ANSWER = 64 * 1024
_LONGEST_URL = 2000
_REDIRECTS = (301, 302, 303, 307, 308)
_USUAL_PORTS = {"http": 80, "https": 443}
_ALPN = "acme-tls/1"
_ACME_IDENTIFIER = "1.3.6.1.5.5.7.1.31"


def _incorrect(detail: str) -> RefusedError:
    return RefusedError("incorrect_response", detail)


class _Answer(io.RawIOBase):
    """Counts every byte: `http.client` reads without end after a negative chunk size."""

    def __init__(self, network: Network, connection: socket.socket) -> None:
        self._network = network
        self._connection = connection
        self._received = 0

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._connection.settimeout(self._network.seconds_left())
        count = self._connection.recv_into(buffer)
        self._received += count
        if self._received > _LARGEST_ANSWER:
            raise _incorrect(f"the answer is longer than {_LARGEST_ANSWER} bytes")
        return count


def _http(network: Network, subject: Authorization, key_authorization: str) -> None:
    host = f"[{subject.value}]" if ":" in subject.value else subject.value
    url = urlsplit(f"http://{host}/.well-known/acme-challenge/{subject.token}")
    for redirects in range(_MOST_REDIRECTS + 1):
        try:
            status, location, body = _get(network, url)
        except RefusedError as error:
            if redirects and error.code == "dns":  # it would name the host that we were sent to
                raise RefusedError("dns", "a redirect leads to a name with no address") from None
            raise
        if status not in _REDIRECTS:
            break
        url = _redirected(network, url, location)
    else:
        raise RefusedError("connection", f"there were more than {_MOST_REDIRECTS} redirects")
    if status != HTTPStatus.OK:
        raise _incorrect(f"the challenge's URL on {host} answered {status}, not 200")
    if len(body) > _LARGEST_BODY or not hmac.compare_digest(
        body.rstrip(), key_authorization.encode()
    ):
        raise _incorrect(f"the challenge's URL on {host} does not hold the key authorization")


def _get(network: Network, url: SplitResult) -> tuple[int, str, bytes]:
    host, secure = url.hostname or "", url.scheme == "https"
    port = url.port or (_USUAL_PORTS["https"] if secure else network.settings.http_port)
    target = quote(url.path or "/", "/%:@!$&'()*+,;=") + (
        f"?{quote(url.query, '%/?:@=&+')}" if url.query else ""
    )
    request = (
        f"GET {target} HTTP/1.1\r\nHost: {url.netloc}\r\nUser-Agent: Hashroot\r\n"
        "Accept: */*\r\nAccept-Encoding: identity\r\nConnection: close\r\n\r\n"
    )
    try:
        with network.connection(host, port, tls_name=host if secure else None) as connection:
            connection.settimeout(network.seconds_left())
            connection.sendall(request.encode("ascii"))
            answer = cast("socket.socket", _Answer(network, connection))
            with http.client.HTTPResponse(answer) as response:
                response.begin()
                return (
                    response.status,
                    response.getheader("Location", ""),
                    response.read(_LARGEST_BODY + 1),
                )
    except (OSError, ValueError, http.client.HTTPException):
        raise RefusedError("connection", f"port {port} gave no whole HTTP answer in time") from None


def _redirected(network: Network, url: SplitResult, location: str) -> SplitResult:
    ports = (*_USUAL_PORTS.values(), network.settings.http_port)
    try:
        target = urlsplit(urljoin(url.geturl(), location))
        usable = target.scheme in _USUAL_PORTS and target.port in (None, *ports)
        names.uri_name(f"{target.scheme}://{target.netloc}")
    except (ValueError, RefusedError):
        usable = False
    if not usable or not 0 < len(location) <= _LONGEST_URL:
        raise RefusedError("connection", "a redirect must lead to HTTP or HTTPS on the usual port")
    return target


def _dns(network: Network, subject: Authorization, key_authorization: str) -> None:
    name = f"_acme-challenge.{subject.value}"
    records = network.resolver.texts(name)
    if not records:
        raise RefusedError("dns", f"{name} has no TXT record")
    if jose.encode(hashlib.sha256(key_authorization.encode()).digest()).encode() not in records:
        raise _incorrect(f"none of the {len(records)} TXT records at {name} has the right value")


def _tls_alpn(network: Network, subject: Authorization, key_authorization: str) -> None:
    """RFC 8737, and RFC 8738 for addresses."""
    host, port = subject.value, network.settings.tls_alpn_port
    name = ipaddress.ip_address(host).reverse_pointer if subject.type == NameType.IP else host
    with network.connection(host, port, tls_name=name, protocol=_ALPN) as connection:
        assert isinstance(connection, SSLSocket)
        if connection.selected_alpn_protocol() != _ALPN:
            raise RefusedError("tls", f"{host} did not agree to the protocol {_ALPN}")
        presented = connection.getpeercert(binary_form=True) or b""
    try:
        certificate = Certificate(presented)
    except BadInputError:
        raise _incorrect(f"the certificate of {host} is malformed") from None
    found = [
        (names.NAME_TYPES.get(type(each)), names.name_text(each).lower())
        for each in certificate.alt_names
    ]
    if found != [(subject.type, host)]:
        raise _incorrect(f"the certificate must have {host} as its only alternative name")
    expected = der.octet_string(hashlib.sha256(key_authorization.encode()).digest())
    proofs = [e for e in certificate.extensions if e.oid.dotted_string == _ACME_IDENTIFIER]
    if not proofs or not proofs[0].critical or proofs[0].value.public_bytes() != expected:
        raise _incorrect("the certificate lacks a critical acmeIdentifier with the right value")


def offered(subject: Authorization) -> dict[str, Proof]:
    """http-01 comes first, since some clients stumble over a type that they do not know."""
    if subject.wildcard:
        return {"dns-01": _dns}
    if subject.type == NameType.IP:
        return {"http-01": _http, "tls-alpn-01": _tls_alpn}
    return {"http-01": _http, "dns-01": _dns, "tls-alpn-01": _tls_alpn}
