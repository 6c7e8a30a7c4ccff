"""Too many requests, and clients that are slow on purpose."""

import asyncio
import json
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import pytest

from hashroot import batching
from hashroot.errors import UnavailableError
from hashroot.server import connections
from tests.support.console import Visitor, signed_in
from tests.support.installation import laid_out
from tests.support.material import make_csr


def connect(stack, server):
    address = ("127.0.0.1", urlsplit(server.url).port)
    return stack.enter_context(socket.create_connection(address, timeout=120))


def post(server, path, body, length=None):
    head = [f"POST {path} HTTP/1.1", "Host: a", "Content-Type: application/json"]
    head += [f"Authorization: Bearer {server.installation.token}", "Connection: close"]
    return "\r\n".join([*head, f"Content-Length: {length or len(body)}", "", body]).encode()


def rest(connection):
    try:
        with connection.makefile("rb") as stream:
            return stream.read()
    except ConnectionResetError:
        return b""


def test_a_queue_refuses_when_it_is_long_or_stale(monkeypatch):
    release = threading.Event()

    async def scenario():
        batcher = batching.Batcher(lambda items: release.wait() and items, 1, most_waiting=3)
        held = [asyncio.create_task(batcher.submit(n)) for n in range(3)]
        await asyncio.sleep(0.01)
        with monkeypatch.context() as patch, pytest.raises(UnavailableError):  # noqa: PT012
            patch.setattr(batching, "_LONGEST_WAIT_SECONDS", 0)
            await batcher.submit("behind a stale one")
        held.append(asyncio.create_task(batcher.submit(3)))
        await asyncio.sleep(0)
        with pytest.raises(UnavailableError) as refused:
            await batcher.submit("one too many")
        release.set()
        assert refused.value.retry_at
        return await asyncio.gather(*held)

    assert asyncio.run(scenario()) == [0, 1, 2, 3]


def test_a_flood_is_answered_or_told_when_to_come_back(blank):
    blank.init([laid_out("root", "ECDSA-P256"), laid_out("ecdsa", "ECDSA-P256", "root")])
    with blank.serve("--workers", 1) as server, ExitStack() as stack:
        # Each of these needs a thread, and waits for SQLite's one writer, which is this test.
        with blank.authority() as authority, authority.database.write():
            flood = [connect(stack, server) for _ in range(400)]
            for each in flood:
                each.sendall(post(server, "/api/v1/acme/bindings", "{}"))
                server.anonymous.get("/healthz").raise_for_status()
            refusal = rest(flood.pop())
        assert b" 503 " in refusal
        assert b"retry-after: 1" in refusal
        statuses = Counter(rest(each)[9:12] for each in flood)
        assert statuses.keys() == {b"201", b"503"}
        assert len(server.get("acme/bindings", limit=500)["items"]) == statuses[b"201"]
        server.issue(make_csr("a.example"))


@pytest.mark.slow
def test_sign_ins_that_wait_hold_up_neither_rest_nor_those_who_are_signed_in(blank):
    with blank.init([laid_out("root", "ECDSA-P256")]).serve() as server:
        user, stranger = signed_in(server, "auditor"), Visitor(server)
        stranger.get("/console/login")
        sign_in = partial(stranger.post, "/console/login", name="nobody", password="wrong")
        # Each counts its attempt, and so waits for SQLite's one writer, which is this test.
        with ThreadPoolExecutor(60) as pool, blank.authority() as ca, ca.database.write():
            attempts = [pool.submit(sign_in) for _ in range(60)]
            time.sleep(2)
            assert server.plain.get("/crl/root.crl", timeout=20).status_code == 200
            assert user.get("/console/profiles").status_code == 200
            assert not any(each.done() for each in attempts)


@pytest.mark.slow
def test_slow_clients_are_cut_off_and_keep_nobody_out(server):
    with ExitStack() as stack:
        silent, heads, bodies = ([connect(stack, server) for _ in range(100)] for _ in range(3))
        for each in heads:
            each.sendall(b"GET /healthz HTTP/1.1\r\nHost: a\r\nX-Slow: ")
        for each in bodies:
            each.sendall(post(server, "/api/v1/verify", "{", length=100))
        server.issue(make_csr("a.example"))
        assert {rest(each) for each in silent + heads} == {b""}
        answers = {rest(each).partition(b"\r\n\r\n")[2] for each in bodies}
        assert {json.loads(each)["code"] for each in answers} == {"body_too_slow"}


@pytest.mark.parametrize("before", [b"", b"Transfer-Encoding: chunked\r\n\r\n0\r\n"])
def test_neither_headers_nor_trailers_can_grow_without_end(server, before):
    with ExitStack() as stack:
        endless = connect(stack, server)
        start = b"POST /api/v1/verify HTTP/1.1\r\n" + before + b"X-Long: "
        endless.sendall(start.ljust(connections.LARGEST_HEAD + 1, b"a"))
        assert b"The headers are larger" in rest(endless)
