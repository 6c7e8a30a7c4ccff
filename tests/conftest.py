"""Fixtures for the outside programs and data that Hashroot is checked against."""

import os
import signal

import pytest

from tests.support import published, tool
from tests.support.bouncycastle import BouncyCastle
from tests.support.etcd import Etcd
from tests.support.openssl import OpenSSL
from tests.support.pkilint import Pkilint
from tests.support.postgres import Postgres
from tests.support.redis import Redis

pytest_plugins = ["tests.support.fixtures", "tests.support.omissions"]


def pytest_configure():
    # A shell's background job ignores SIGINT, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Under `make test`, a make that a test runs would take itself for a sub-make, and say so.
    for name in ("MAKELEVEL", "MAKEFLAGS", "MFLAGS"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def vectors():
    return published.folder()


@pytest.fixture(scope="session")
def openssl():
    return OpenSSL()


@pytest.fixture(scope="session")
def legacy_openssl():
    return tool("openssl-3.0/bin/openssl")


@pytest.fixture(scope="session")
def bouncycastle():
    with BouncyCastle() as peer:
        yield peer


@pytest.fixture(scope="session")
def pkilint():
    return Pkilint()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def etcd(tmp_path):
    with Etcd(tmp_path / "etcd") as cluster:
        yield cluster


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    """HASHROOT_DATABASE_URL for each kind of database: None for SQLite, or an empty database."""
    if request.param == "sqlite":
        return None
    server = request.getfixturevalue("postgres")
    server.start()  # an earlier test may have stopped it
    return server.create_database()
