"""A disk fills under load: that of the database, of the keys or of the log.

The disks are small ones in memory. Where none may be mounted, a limit on the size of files makes
the writes fail instead.
"""

import resource
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest

from tests.api.answers import problem
from tests.faults.traffic import HIERARCHY, Traffic, await_ready, unready
from tests.support.installation import Installation, wait_for
from tests.support.postgres import Postgres
from tests.torture import disks


@pytest.fixture
def stack():
    with ExitStack() as cleanup:
        yield cleanup


@pytest.fixture
def disk(stack, tmp_path):
    """Gives a directory a disk of its own, if that is allowed."""
    allowed = disks.can_mount(tmp_path)

    def mount(path):
        path.mkdir(parents=True, exist_ok=True)
        if allowed:
            stack.enter_context(disks.mounted(path, 64))
        return path

    return mount


@contextmanager
def full(path, writers):
    if path.is_mount():
        with disks.filled(path, spare_pages=0):
            yield
        return
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with ExitStack() as limits:
        for pid in writers:
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, before[1]))
            limits.callback(resource.prlimit, pid, resource.RLIMIT_FSIZE, before)
        yield


@pytest.mark.slow
@pytest.mark.fuller_as_root("Only root can mount disks to fill, so a limit on file size stood in.")
def test_the_disks_of_sqlite_the_keys_and_the_log(stack, disk, tmp_path):
    home = disk(tmp_path / "ca")
    data, keys = disk(home / "data"), disk(home / "ca_keys")
    installation = Installation(home).init(HIERARCHY)
    server = stack.enter_context(installation.serve("--workers", 1, env={"TMPDIR": home}))
    web, signer = map(server.children, ("hashroot.server.worker", "hashroot.signer.daemon"))
    with Traffic(server) as traffic:
        with full(data, web + signer):
            refusal = traffic.until(503, "ecdsa")
            assert "disk" in problem(refusal, 503, "database_unavailable")
            assert "cannot grow" in unready(server, "disk_full")
        traffic.until(201)
        with full(keys, signer):
            refusal = traffic.until(503, "xmss")
            assert "cannot write the witness" in problem(refusal, 503, "witness_unwritable")
            code = "disk_full" if keys.is_mount() else "witness_unwritable"
            assert "cannot write the witness" in unready(server, code)
            traffic.until(201, "ecdsa")
        traffic.until(201)
        await_ready(server)
        with full(home, []):
            # Each route and status is a new series, for which the counters need room.
            for path in server.anonymous.get("/openapi.json").json()["paths"]:
                assert server.anonymous.get(path).status_code < 500
            traffic.until(201)
            await_ready(server)
        logged = server.log.stat().st_size
        wait_for(lambda: server.log.stat().st_size > logged)
    assert server.children("hashroot.server.worker") == web


@pytest.mark.slow
def test_the_disk_of_postgresql(stack, disk, tmp_path):
    # Not under pytest's temporary folder, which the server's account may not enter.
    tables = disk(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hashroot-disk-"))))
    if not tables.is_mount():  # PostgreSQL dies of a limit on file size
        pytest.xfail("Only root can mount a small disk for PostgreSQL to fill.")
    postgres = stack.enter_context(Postgres())
    url = postgres.create_database()
    shutil.chown(tables, postgres._home.stat().st_uid)
    maintenance, _, name = url.rpartition("/")
    with psycopg.connect(f"{maintenance}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
        admin.execute(f"ALTER DATABASE {name} SET TABLESPACE small")
    installation = Installation(tmp_path / "ca", url).init(HIERARCHY)
    server = stack.enter_context(installation.serve("--workers", 1))
    with Traffic(server) as traffic:
        with full(tables, []):
            assert "No space left" in problem(traffic.until(503), 503, "database_unavailable")
            assert "No space left" in unready(server, "disk_full")
            assert server.plain.get("/crl/ecdsa.crl").is_success
        await_ready(server)
        traffic.until(201)
