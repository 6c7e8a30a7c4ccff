"""A real handshake between OpenSSL's client and server, counted by a relay on loopback."""

import os
import re
import selectors
import socket
import subprocess
from contextlib import contextmanager

HOST = "www.example.com"
PATIENCE = 60
_ENVIRONMENT = os.environ | {"OPENSSL_CONF": os.devnull}
_COMMON = ["-no_tx_cert_comp", "-verify_return_error"]


@contextmanager
def _running(*arguments):
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(list(map(str, arguments)), env=_ENVIRONMENT, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def _line(process, pattern):
    seen = []
    for line in process.stdout:
        seen.append(line.decode())
        if found := re.search(pattern, seen[-1]):
            return found
    raise AssertionError("".join(seen))


def _relay(client, server):
    """The bytes between changes of direction, until the client has sent its Finished and left."""
    flights, last = [], None
    with selectors.DefaultSelector() as selector:
        selector.register(client, selectors.EVENT_READ, server)
        selector.register(server, selectors.EVENT_READ, client)
        while ready := selector.select(PATIENCE):
            source, target = ready[0][0].fileobj, ready[0][0].data
            if not (data := source.recv(1 << 16)):
                return flights
            if source is not last:
                flights.append(b"")
            flights[-1], last = flights[-1] + data, source
            target.sendall(data)
    raise AssertionError("the handshake stalled")


def _without_goodbye(flight):
    """The client's last record is its close_notify, which is no part of the handshake."""
    alert = b"\x17\x03\x03\x00\x13"
    assert flight[-24:].startswith(alert)
    return flight[:-24]


def handshake(openssl, folder, group, *, mutual=False, staple=None, cached=False):
    """The sizes of the three flights. `folder` has key.pem, cert.pem, chain.pem and root.pem."""
    identity = ["-key", folder / "key.pem", "-cert", folder / "cert.pem"]
    identity += [] if cached else ["-cert_chain", folder / "chain.pem"]
    trust = folder / "trust.pem"
    held = ("root.pem", "chain.pem") if cached else ("root.pem",)
    trust.write_text("".join((folder / name).read_text() for name in held))
    shared = [*_COMMON, "-groups", group, "-verifyCAfile", trust]
    shared += ["-no-CAfile", "-no-CApath", "-no-CAstore"]
    serving = [*shared, *identity, "-tls1_3", "-num_tickets", "0"]
    serving += ["-accept", "127.0.0.1:0", "-naccept", "1"]
    serving += ["-Verify", "5"] if mutual else []
    serving += ["-status_file", staple] if staple else []
    asking = [*shared, "-verify", "5", "-servername", HOST, "-verify_hostname", HOST]
    asking += [*(identity if mutual else []), *(["-status"] if staple else [])]
    with (
        _running(openssl.path, "s_server", *serving) as server,
        socket.create_server(("127.0.0.1", 0)) as relay,
    ):
        port = int(_line(server, r"ACCEPT \S+:(\d+)")[1])
        relay.settimeout(PATIENCE)
        address = f"127.0.0.1:{relay.getsockname()[1]}"
        with _running(openssl.path, "s_client", "-connect", address, *asking) as client:
            client.stdin.close()
            with relay.accept()[0] as near, socket.create_connection(("127.0.0.1", port)) as far:
                hello, answer, finish, *_ = _relay(near, far)
                _line(client, r"Verify return code: 0 \(ok\)")
                _line(server, r"CIPHER is")
    return [len(hello), len(answer), len(_without_goodbye(finish))]
