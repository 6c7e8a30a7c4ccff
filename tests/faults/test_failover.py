"""A URL names a primary and its standby, and the primary restarts, hangs or is replaced."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest
from sqlalchemy import event

from hashroot.doctor import databases
from hashroot.errors import UnavailableError
from hashroot.settings import Settings
from hashroot.store.database import Database
from tests.api.answers import problem
from tests.faults.test_outages import hung
from tests.faults.traffic import HIERARCHY, Traffic, await_ready, unready
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import Postgres, Standby, on_hosts

WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@pytest.fixture
def primary():
    with Postgres() as server:
        yield server


@contextmanager
def opened(url):
    with closing(Database.of(Settings(database_url=url))) as database:
        yield database


def port_of(database):
    with database.read() as connection:
        return connection.exec_driver_sql("SELECT inet_server_port()").scalar()


def write(database):
    with database.write() as connection:
        connection.exec_driver_sql("CREATE TABLE t (); DROP TABLE t")
        return connection.exec_driver_sql("SELECT inet_server_port()").scalar()


def eventually(action, database):
    def attempt():
        with suppress(UnavailableError):
            return action(database)

    return wait_for(attempt)


def is_up(server):
    lines = server.anonymous.get("/metrics").text.splitlines()
    (line,) = (each for each in lines if each.startswith("hashroot_database_up "))
    return bool(float(line.split()[1]))


@pytest.mark.slow
def test_a_restart_and_then_a_failover_lose_nothing_that_was_acknowledged(primary, tmp_path):
    url = primary.create_database(synchronous_commit="local")
    with Standby(primary, synchronous=True) as standby:
        ca = Installation(tmp_path / "ca", on_hosts(url, primary, standby)).init(HIERARCHY)
        with ca.serve("--workers", 1) as server, Traffic(server) as traffic:
            primary.stop()
            traffic.until(503)
            assert "it is a standby" in unready(server, "database_unavailable")
            assert not is_up(server)
            primary.start()
            traffic.until(201)
            assert is_up(server)

            standby.pause()
            assert "waits for a synchronous standby" in unready(server, "database_unavailable")
            assert not is_up(server)
            primary.kill()
            standby.promote()
            await_ready(server)
            traffic.until(201, "ecdsa")
            assert is_up(server)


def test_a_hung_primary_is_left_for_good_once_its_standby_is_promoted(primary):
    url = primary.create_database()
    with (
        Standby(primary) as standby,
        opened(on_hosts(url, primary, standby) + "&connect_timeout=2") as database,
        ExitStack() as stack,
    ):
        busy = stack.enter_context(database.engine.connect())
        with database.read(), database.read():  # two more stay in the pool
            pass
        with hung(primary._server.pid):
            standby.promote()
            with pytest.raises(Exception, match="does not answer"):
                busy.exec_driver_sql("SELECT 1")
            assert write(database) == standby.port
        with database.read(), database.read(), database.read():
            assert write(database) == standby.port
        assert {port_of(database) for _ in range(4)} == {standby.port}
        alone, finding = databases.examine(database)
        assert "no standby follows" in alone.detail
        assert "more than one server takes writes" in finding.detail


def test_connections_that_end_as_they_are_made_are_an_outage(postgres):
    postgres.start()

    def end(session, _record):
        postgres.execute("SELECT pg_terminate_backend(%s, 60000)", session.info.backend_pid)

    with opened(postgres.create_database()) as database:
        write(database)
        database.close()
        event.listen(database.engine, "connect", end)
        with pytest.raises(UnavailableError):
            write(database)


def test_the_server_is_told_to_notice_a_node_that_has_vanished(postgres):
    """The cluster's torture run shows the effect, where it may make network namespaces."""
    postgres.start()
    with opened(postgres.create_database()) as database, database.read() as connection:
        assert connection.exec_driver_sql("SHOW tcp_keepalives_idle").scalar() == "10"
        assert connection.exec_driver_sql("SHOW tcp_user_timeout").scalar() == "25000"


def test_a_silent_first_host_is_tried_only_once(postgres):
    postgres.start()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        first = f"@127.0.0.1:{silent.getsockname()[1]},"
        url = postgres.create_database().replace("@", first) + "?connect_timeout=2"
        with opened(url) as database, database.read(), database.read():
            assert write(database) == postgres.port
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


def test_a_primary_that_turns_read_only_is_left_only_for_one_that_takes_writes(primary, tmp_path):
    """Behind poolers, whose clients stay connected whatever becomes of the server."""
    url = primary.create_database()
    with (
        Standby(primary) as standby,
        PgBouncer(tmp_path, url) as first,
        PgBouncer(tmp_path, url.replace(f":{primary.port}/", f":{standby.port}/")) as second,
        opened(on_hosts(url, second, first)) as database,
    ):
        assert write(database) == primary.port
        primary.configure("default_transaction_read_only", "on")
        with pytest.raises(UnavailableError, match="read-only"):
            wait_for(lambda: not write(database))
        assert port_of(database) == primary.port
        standby.promote()
        assert eventually(write, database) == standby.port


@pytest.mark.parametrize(
    ("default", "used"),
    [("off", "on"), ("local", "on"), ("remote_write", "on"), ("remote_apply", "remote_apply")],
)
def test_a_commit_waits_at_least_for_the_standbys_disk(postgres, default, used):
    postgres.start()
    url = postgres.create_database(synchronous_commit=default)
    with opened(url) as database, database.write() as connection:
        assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == used


@pytest.mark.slow
def test_neither_a_cancelled_wait_nor_its_retry_is_acknowledged_without_the_standby(
    primary, tmp_path
):
    url = primary.create_database(synchronous_commit="local", client_min_messages="error")
    ca = Installation(tmp_path / "ca", url).init(HIERARCHY)
    body = {"csr": make_csr("a.example.com"), "issuer": "ecdsa"}

    def issue():
        return server.api.post("/api/v1/certificates", json=body, headers={"Idempotency-Key": "k"})

    def cancelled(action):
        started = thread.submit(action)
        cancel = f"SELECT count(pg_cancel_backend(pid)) FROM ({WAITING}) AS waiting"
        wait_for(lambda: primary.execute(cancel) is None or started.done())
        return started.result()

    with (
        ThreadPoolExecutor(1) as thread,
        ca.serve("--workers", 1) as server,
        opened(url) as database,
        Standby(primary, synchronous=True) as standby,
    ):
        server.issue(body["csr"], issuer="ecdsa")
        standby.pause()
        try:
            with pytest.raises(UnavailableError, match="a failover could lose"):
                cancelled(lambda: write(database))
            for _attempt in range(2):
                refusal = problem(cancelled(issue), 503, "database_unavailable")
                assert "a failover could lose" in refusal
        finally:
            standby.resume()
        assert issue().is_success
        assert len(server.get("certificates", name="a.example.com")["items"]) == 2
        primary.configure("synchronous_standby_names", "")
