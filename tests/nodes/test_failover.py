"""Two nodes, a PostgreSQL with a streaming standby, and with or without etcd."""

import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx
import pytest

from tests.nodes.cluster import (
    ISSUERS,
    attempt,
    concerns,
    copied,
    joined,
    kill,
    next_index,
    readiness,
)
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr, xmss_index
from tests.support.postgres import Postgres, Standby, on_hosts


@contextmanager
def replicated(directory, synchronous=False):
    with Postgres() as primary, Standby(primary, synchronous=synchronous) as standby:
        url = on_hosts(primary.create_database(), primary, standby)
        yield Installation(directory / "a", url).init(ISSUERS), primary, standby


def lose_five_certificates(a, primary, standby):
    standby.catch_up()
    standby.pause()
    lost = [next_index(a) for _ in range(5)]
    kill(a)
    primary.kill()
    standby.promote()
    return lost


def refusal(server):
    """The first answer from the promoted standby."""
    return wait_for(
        lambda: (r := attempt(server).json()).get("code") != "database_unavailable" and r
    )


@pytest.mark.slow
def test_a_second_copy_does_not_sign_what_a_lagging_standby_lost(tmp_path):
    with replicated(tmp_path) as (ca, primary, standby):
        other = copied(ca, "b")
        with ca.serve() as a, other.serve() as b:
            assert (readiness(a), readiness(b)) == ("ready", "not_home")
            wait_for(lambda: any("cannot sign with tree" in each for each in concerns(a)))
            lost = lose_five_certificates(a, primary, standby)

            assert refusal(b).get("code") == "not_home"
            assert readiness(b) == "not_home"
            assert attempt(b, "ecdsa").status_code == 201
            wait_for(lambda: "tree cannot sign" in concerns(b))
            assert b.get("issuers/tree/key")["needs_recovery"]
            other.run("key", "recover", "tree", "--trust-witness", "--yes", status=1)

            with ca.serve() as returned:
                assert f"had reached {lost[-1] + 1}" in refusal(returned)["detail"]
                ca.run("key", "recover", "tree", "--trust-witness", "--yes")
                assert next_index(returned) > lost[-1]


@pytest.mark.slow
def test_nor_does_one_that_the_standby_last_saw_the_home_stopped_for(tmp_path):
    with replicated(tmp_path) as (ca, primary, standby):
        spare = copied(ca, "b")
        standby.catch_up()
        standby.pause()
        ca.run("issue", "a.example.test", "--issuer", "tree", "--out", tmp_path / "out")
        primary.kill()
        standby.promote()
        with spare.serve() as b:
            assert refusal(b).get("code") == "not_home"


@pytest.mark.slow
def test_the_shared_witness_exposes_what_a_lagging_standby_lost(tmp_path, etcd):
    with replicated(tmp_path) as (ca, primary, standby):
        ca.run("key", "add-witness", etcd.url())
        other = joined(ca, "b")
        with ca.serve() as a, other.serve() as b:
            assert next_index(b) < next_index(a)
            lost = lose_five_certificates(a, primary, standby)

            assert "has lost certificates and revocations" in refusal(b)["detail"]
            assert "--trust-witness" in other.run("status", status=1).stdout
            other.run("key", "recover", "tree", "--trust-witness", "--yes")
            assert next_index(b) == lost[-1] + 1
            audit = other.json("key", "audit", "tree")
            (gap,) = (each for each in audit["gaps"] if "skipped" in each["explanation"])
            assert (gap["first"], gap["last"]) == (lost[0], lost[-1])
            with ca.serve() as returned:
                assert next_index(returned) == lost[-1] + 2


class RetryingClients:
    """Each tries the next node after a lost connection or a 503, with the same Idempotency-Key."""

    def __init__(self, servers):
        self.issued, self.revoked = [], []
        self._servers = servers
        self._ending = threading.Event()
        self._threads = ThreadPoolExecutor(4)
        self._runs = [self._threads.submit(self._work, number) for number in range(4)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._ending.set()
        for run in self._runs:
            run.result()

    def make_progress(self):
        goal = len(self.issued) + 20
        wait_for(lambda: len(self.issued) >= goal or any(run.done() for run in self._runs), 120)

    def _work(self, number):
        while not self._ending.is_set() and len(self.issued) < 1500:
            number += 1
            body = {"csr": make_csr("device.example.test"), "issuer": ("tree", "ecdsa")[number % 2]}
            issued = self._send(number // 2, "certificates", body)
            self.issued.append(issued)
            if number % 5 == 0:
                self._send(number, f"certificates/{issued['serial']}/revoke", {})
                self.revoked.append(issued["serial"])

    def _send(self, turn, path, body):
        headers = {"Idempotency-Key": secrets.token_hex(8)}
        for retry in range(1000):
            server = self._servers[(turn + retry) % len(self._servers)]
            if server.process.poll() is None:  # a dead server's port may be someone else's
                with suppress(httpx.TransportError):
                    response = server.api.post(f"/api/v1/{path}", json=body, headers=headers)
                    if response.status_code != 503 and "retry-after" not in response.headers:
                        assert response.is_success, response.text
                        return response.json()
            time.sleep(0.05)
        pytest.fail("no node answers")


@pytest.mark.slow
def test_clients_outlast_a_failover_to_a_synchronous_standby_and_a_dead_node(tmp_path, etcd):
    with replicated(tmp_path, synchronous=True) as (ca, primary, standby):
        ca.run("key", "add-witness", etcd.url())
        with ca.serve() as a, joined(ca, "b").serve() as b:
            with RetryingClients([a, b]) as clients:
                clients.make_progress()
                primary.kill()
                standby.promote()
                clients.make_progress()
                kill(a)
                clients.make_progress()
            for issued in clients.issued:
                served = b.get(f"certificates/{issued['serial']}")
                assert served["certificate"] == issued["certificate"]
                assert (served["status"] == "revoked") == (issued["serial"] in clients.revoked)
            stateful = [each["certificate"] for each in clients.issued if each["issuer"] == "tree"]
            assert len(set(map(xmss_index, stateful))) == len(stateful) >= 20
            assert b.post("issuers/tree/key/audit", 200)["consistent"]
