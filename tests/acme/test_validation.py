"""The guards on challenge validation. The resolver and the connector are mocks: nothing is sent."""

import hashlib
import socket
import ssl
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from ipaddress import ip_address

import dns.rdata
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hashroot.authority.acme import proofs
from hashroot.authority.acme.network import DnsResolver, Network
from hashroot.errors import RefusedError
from hashroot.settings import AcmeSettings
from hashroot.store.acme_orders import Authorization

PROOF = "token.thumbprint"
GOOD = f"HTTP/1.1 200 OK\r\n\r\n{PROOF}\n"
FORBIDDEN = [
    *("127.0.0.1", "127.8.8.8", "0.0.0.0", "169.254.169.254", "100.100.100.200", "168.63.129.16"),  # noqa: S104
    *("192.0.0.192", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00:ec2::254"),
    *(
        "::ffff:127.0.0.1",
        "::ffff:169.254.169.254",
        "64:ff9b::a9fe:a9fe",
        "2002:7f00:1::",
        "::127.0.0.1",
    ),
    *("fd20:ce::254", "fd00:c1::a9fe:a9fe", "fd00:a9fe:a9fe::1", "fd00:42::42"),
]


def redirect(location):
    return f"HTTP/1.1 302 Found\r\nLocation: {location}\r\n\r\n"


class World:
    """Each connection is one end of a socket pair, whose other end plays the next reply."""

    def __init__(self, *replies, hosts=None, **settings):
        self.replies, self.hosts = list(replies), hosts or {"a.example": ["10.0.0.1"]}
        self.lookups, self.dialled, self.requests = [], [], []
        self.network = Network(AcmeSettings(**settings), self, self.connect)

    def addresses(self, host):
        self.lookups.append(host)
        return [ip_address(each) for each in self.hosts[host]]

    def connect(self, address, port, _seconds):
        self.dialled.append((address, port))
        ours, theirs = socket.socketpair()
        threading.Thread(target=self.play, args=(theirs, self.replies.pop(0)), daemon=True).start()
        return ours

    def play(self, connection, reply):
        with connection, suppress(OSError):
            if callable(reply):
                reply(connection)
            else:
                self.requests.append(connection.recv(4096).decode())
                connection.sendall(reply.encode())

    def validate(self, value="a.example", kind="http-01"):
        """The refusal, or None."""
        its_type = "dns" if value.endswith("example") else "ip"
        subject = Authorization(
            id="",
            order_id="",
            position=0,
            type=its_type,
            value=value,
            wildcard=False,
            status="pending",
            token="token",
        )
        try:
            proofs.offered(subject)[kind](self.network, subject, PROOF)
        except RefusedError as error:
            return error
        return None


@pytest.mark.parametrize("address", FORBIDDEN)
def test_forbidden_addresses_are_never_dialled(address):
    for kind in ("http-01", "tls-alpn-01"):
        world = World(hosts={"a.example": [address]})
        assert "does not contact" in world.validate(kind=kind).detail
        assert "does not contact" in world.validate(address, kind).detail
        assert world.dialled == []
    for target in ("b.example", f"[{address}]" if ":" in address else address):
        hosts = {"a.example": ["10.0.0.1"], "b.example": [address]}
        world = World(redirect(f"http://{target}/"), hosts=hosts)
        assert world.validate().code == "connection"
        assert world.dialled == [("10.0.0.1", 80)]


@pytest.mark.parametrize(
    ("address", "settings"),
    [
        *((each, {}) for each in ("10.1.2.3", "192.168.0.1", "100.64.0.1", "fd12::1")),
        *((each, {"allow_loopback": True}) for each in ("127.0.0.1", "::1")),
        ("169.254.7.7", {"allowed_networks": ["169.254.7.0/24"]}),
    ],
)
def test_private_and_allowed_addresses_are(address, settings):
    world = World(GOOD, hosts={"a.example": ["169.254.169.254", address]}, **settings)
    assert world.validate() is None
    assert world.dialled == [(address, 80)]


def test_a_name_is_resolved_once_even_across_redirects():
    world = World(redirect("/next"), redirect("http://a.example/last?x=1"), GOOD, http_port=5002)
    assert world.validate() is None
    assert (world.lookups, world.dialled) == (["a.example"], [("10.0.0.1", 5002)] * 3)
    assert world.requests[0].startswith("GET /.well-known/acme-challenge/token ")
    assert world.requests[2].startswith("GET /last?x=1 ")


# Field report: caddyserver/certmagic#377
def test_an_ipv6_host_is_sent_in_brackets():
    world = World(GOOD)
    assert world.validate("fd12::1") is None
    assert "\r\nHost: [fd12::1]\r\n" in world.requests[0]


@pytest.mark.parametrize(
    "location",
    [
        "http://a.example:22/",
        "gopher://a.example/",
        "file:///x",
        "http://u@a.example/",
        "http://[",
        "http://2130706433/",
        "http://0x7f.1/",
        "",
    ],
)
def test_refused_redirects(location):
    world = World(redirect(location))
    assert "redirect must" in world.validate().detail
    assert len(world.dialled) == 1


def test_redirects_size_and_time_are_bounded():
    world = World(*[redirect("/again")] * 50)
    assert "more than 10 redirects" in world.validate().detail

    def flood(connection):
        connection.sendall(GOOD.encode())
        while True:
            connection.sendall(b" " * 4096)

    assert World(flood).validate().code == "incorrect_response"

    def drip(connection):
        connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
        while True:
            connection.sendall(b"x")
            time.sleep(0.02)

    world = World(drip)
    world.network.deadline = time.monotonic() + 0.3
    assert world.validate() is not None


@pytest.mark.parametrize(
    "reply",
    [
        "HTTP/1.1 200 OK\r\n\r\nsecret",
        f"HTTP/1.1 403 secret\r\n\r\n{PROOF}",
        "secret banner\r\n",
        redirect("ftp://secret/"),
    ],
)
def test_what_was_fetched_is_never_repeated(reply):
    assert "secret" not in World(reply).validate().detail


def alpn_responder(folder, seen, names=None, proof=PROOF, critical=True, protocol="acme-tls/1"):
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=a")
    times = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)
    value = b"\x04\x20" + hashlib.sha256(proof.encode()).digest()
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, *times)
        .add_extension(x509.SubjectAlternativeName(names or [x509.DNSName("A.example")]), False)
        .add_extension(
            x509.UnrecognizedExtension(x509.ObjectIdentifier("1.3.6.1.5.5.7.1.31"), value), critical
        )
        .sign(key, hashes.SHA256())
    )
    pem, bare = (
        serialization.Encoding.PEM,
        (serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )
    (folder / "pair").write_bytes(certificate.public_bytes(pem) + key.private_bytes(pem, *bare))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "pair")
    context.set_alpn_protocols([protocol])
    context.sni_callback = lambda _connection, name, _context: seen.append(name)
    return lambda connection: context.wrap_socket(connection, server_side=True).close()


def test_tls_alpn(tmp_path):
    seen = []

    def validate(value="a.example", **options):
        return World(alpn_responder(tmp_path, seen, **options)).validate(value, "tls-alpn-01")

    assert validate() is None
    assert validate("10.0.0.1", names=[x509.IPAddress(ip_address("10.0.0.1"))]) is None
    assert seen == ["a.example", "1.0.0.10.in-addr.arpa"]
    assert validate(protocol="h2").code == "tls"
    for wrong in (
        {"proof": "another"},
        {"critical": False},
        {"names": [x509.DNSName("b.example")]},
        {"names": [x509.DNSName("a.example"), x509.DNSName("b.example")]},
    ):
        assert validate(**wrong).code == "incorrect_response"
    assert validate("10.0.0.1", names=[x509.DNSName("10.0.0.1")]).code == "incorrect_response"


def test_a_redirect_to_an_unknown_name_does_not_repeat_it():
    class Forgetful(World):
        def addresses(self, host):
            if host not in self.hosts:
                raise RefusedError("dns", f"{host} has no A or AAAA record")
            return super().addresses(host)

    refusal = Forgetful(redirect("http://secret.example/")).validate()
    assert (refusal.code, "secret" in refusal.detail) == ("dns", False)


@pytest.mark.parametrize(
    ("opening", "filler"),
    [
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n", b"x"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", b"Trailer: x\r\n"),
        (b"", b"HTTP/1.1 100 Continue\r\n\r\n"),
    ],
)
def test_no_framing_makes_an_answer_endless(opening, filler):
    def flood(connection):
        connection.recv(4096)
        connection.sendall(opening + filler * (2**20 // len(filler)))

    assert "longer than" in World(flood).validate().detail


def test_a_chunked_answer_is_read():
    chunks = f"5\r\n{PROOF[:5]}\r\n{len(PROOF) - 5:x}\r\n{PROOF[5:]}\r\n0\r\n\r\n"
    assert (
        World(f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}").validate() is None
    )


@pytest.mark.parametrize(
    ("a_records", "asked", "dialled"),
    [
        (["10.0.0.1"], ["A"], "10.0.0.1"),
        (["169.254.1.1"], ["A", "AAAA"], "fd12::1"),
        ([], ["A", "AAAA"], "fd12::1"),
    ],
)
def test_ipv6_is_looked_up_only_when_needed_and_only_once(a_records, asked, dialled):
    class Recorded(DnsResolver):
        def _records(self, _name, kind):
            world.lookups.append(kind)
            texts = a_records if kind == "A" else ["fd12::1"]
            return [dns.rdata.from_text("IN", kind, each) for each in texts]

    world = World(redirect("/next"), GOOD)
    world.network.resolver = Recorded(None)
    assert world.validate() is None
    assert (world.lookups, world.dialled) == (asked, [(dialled, 80)] * 2)


def test_a_tls_handshake_that_drips_is_cut_off():
    def drip(connection):
        connection.sendall(b"\x16\x03\x03\x3f\xff")
        while True:
            connection.sendall(b"\x02")
            time.sleep(0.02)

    world = World(drip)
    world.network.deadline = time.monotonic() + 0.3
    assert world.validate(kind="tls-alpn-01").code in ("tls", "connection")
