"""PostgreSQL, Redis and the signer die or hang under load, and the clock jumps."""

import os
import signal
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
from cryptography import x509

from hashroot import files
from tests.api.answers import problem
from tests.faults.traffic import HIERARCHY, Traffic, await_ready, unready
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr
from tests.support.postgres import Postgres
from tests.support.redis import Redis


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Its web process is never replaced, so whatever returns does so without a restart."""
    folder = tmp_path_factory.mktemp("faults")
    days_ahead = folder / "days-ahead"
    days_ahead.write_text("0")
    with ExitStack() as stack:
        postgres, redis = stack.enter_context(Postgres()), stack.enter_context(Redis(folder))
        installation = Installation(folder / "ca", postgres.create_database()).init(HIERARCHY)
        environment = {
            "HASHROOT_BROKER_URL": redis.url,
            "PYTHONPATH": Path(__file__).with_name("shifted_clock"),
            "DAYS_AHEAD": days_ahead,
        }
        # Not as a context manager, which allows no traceback: Celery logs one for a lost broker.
        server = installation.serve("--workers", 1, env=environment)
        stack.callback(server.process.communicate)
        stack.callback(server.process.terminate)
        yield SimpleNamespace(
            server=server,
            postgres=postgres,
            redis=redis,
            web=server.children("hashroot.server.worker"),
            set_clock=lambda days: files.write_durably(days_ahead, str(days).encode()),
        )


@pytest.fixture
def traffic(site):
    with Traffic(site.server) as running:
        yield running
        await_ready(site.server)
        running.until(201)
    assert site.server.children("hashroot.server.worker") == site.web


@contextmanager
def hung(pid):
    """Stops a process and its children, which keep their sockets open."""
    with ExitStack() as stack:

        def stop(each):
            os.kill(each, signal.SIGSTOP)
            stack.callback(os.kill, each, signal.SIGCONT)

        stop(pid)
        wait_for(lambda: "T (stopped)" in Path(f"/proc/{pid}/status").read_text())
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            stop(int(child))
        yield


@contextmanager
def killed(server):
    server.kill()
    try:
        yield
    finally:
        server.start()


def listed(server, serial):
    crl = x509.load_der_x509_crl(server.plain.get("/crl/ecdsa.crl").content)
    return crl.get_revoked_certificate_by_serial_number(int(serial, 16)) is not None


def revoke_one(server):
    serial = server.issue(make_csr("a.example.com"))["serial"]
    server.post(f"certificates/{serial}/revoke", 200)
    return serial


def test_postgresql_is_killed(site, traffic):
    serial = revoke_one(site.server)
    with killed(site.postgres):
        assert "cannot use the database" in problem(traffic.until(503), 503, "database_unavailable")
        assert "cannot use the database" in unready(site.server, "database_unavailable")
    await_ready(site.server)
    assert site.server.get(f"certificates/{serial}")["status"] == "revoked"


@pytest.mark.slow
def test_postgresql_hangs(site, traffic):
    with hung(site.postgres._server.pid):
        refusal = traffic.until(503)
        assert "cannot use the database" in problem(refusal, 503, "database_unavailable")
        assert refusal.headers["retry-after"]
        assert "does not answer" in unready(site.server, "database_unavailable")
        assert site.server.anonymous.get("/healthz").is_success


def test_postgresql_turns_read_only(site, traffic):
    """As hosted ones do when their disk is nearly full, and as a demoted primary does."""
    with psycopg.connect(site.server.installation.database_url, autocommit=True) as admin:

        def read_only(value):
            admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            admin.execute("SELECT pg_reload_conf()")

        read_only("on")
        try:
            assert "read-only" in problem(traffic.until(503), 503, "database_unavailable")
            assert "is read-only" in unready(site.server, "database_read_only")
        finally:
            read_only("off")


@pytest.mark.slow
def test_the_signer_hangs_and_is_then_killed(site, traffic):
    (signer,) = site.server.children("hashroot.signer.daemon")
    with hung(signer):
        assert "does not answer" in problem(traffic.until(503), 503, "signer_unavailable")
        assert "does not answer" in unready(site.server, "signer_unavailable")
        assert site.server.plain.get("/crl/ecdsa.crl").is_success
    traffic.until(201)
    os.kill(signer, signal.SIGKILL)
    assert "signer" in traffic.until(503).json()["detail"]


@pytest.mark.parametrize(
    "fault", [killed, lambda redis: hung(redis._server.pid)], ids=["killed", "hung"]
)
def test_redis_goes_away(fault, site, traffic):
    with fault(site.redis):
        serial = revoke_one(site.server)
        detail = unready(site.server, "broker_unavailable")
        assert "cannot use the broker" in detail
        assert site.redis._password not in detail
        traffic.until(201)
    wait_for(lambda: listed(site.server, serial))


@pytest.mark.parametrize(
    ("days", "status", "code"), [(-30, 409, "clock_behind"), (1000, 401, "chains_expired")]
)
def test_the_clock_jumps(days, status, code, site, traffic):
    serial = revoke_one(site.server)
    site.set_clock(days)
    try:
        traffic.until(status)
        assert "the clock reads" in unready(site.server, code)
    finally:
        site.set_clock(0)
    later = revoke_one(site.server)
    wait_for(lambda: listed(site.server, later))
    assert listed(site.server, serial)
