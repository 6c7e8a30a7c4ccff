import shutil
from datetime import timedelta

import psycopg
import pytest

from hashroot import clock
from hashroot.doctor import examine
from hashroot.settings import Settings
from tests.support.installation import XMSS, Installation, free_port, laid_out, wait_for
from tests.support.postgres import Postgres

SMALL = (
    laid_out("root", XMSS),
    laid_out("classic-root", "ECDSA-P256"),
    laid_out("ecdsa", "ECDSA-P256", "classic-root"),
)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("doctor") / "ca").init(SMALL)


@pytest.fixture
def ca(original, blank):
    shutil.copytree(original.directory, blank.directory)
    return blank


def said(settings, check, level="failure", *, online=False):
    found = [f for f in examine(settings, online=online) if (f.check, f.level) == (check, level)]
    assert all(each.advice for each in found)
    return " ".join(f"{each.detail} {each.advice}" for each in found)


def test_a_new_ca_is_healthy_and_is_told_what_production_needs(ca):
    report = ca.json("doctor", "--offline", env={"HASHROOT_PASSPHRASE": None})
    levels = {each["check"]: each["level"] for each in report["findings"]}
    assert report["healthy"]
    assert {levels[check] for check in ("permissions", "database", "expiry")} == {"ok"}
    assert {levels[check] for check in ("signer", "witnesses", "urls", "backup")} == {"warning"}
    ca.run("backup", ca.directory / "backup")
    assert not said(ca.settings, "backup", "warning")


def test_an_open_key_file_fails_with_the_command_that_mends_it(ca):
    key = next(ca.keys_dir.glob("*.key"))
    key.chmod(0o644)
    assert f"chmod go= {key}" in ca.run("doctor", "--offline", status=1).stdout


def test_witnesses_are_checked_without_freezing_the_key(ca):
    with ca.authority() as authority, authority.database.write() as connection:
        connection.exec_driver_sql("UPDATE key_states SET next_index = 0")
    assert "the database is behind the witness" in said(ca.settings, "witnesses")
    next(ca.keys_dir.glob("*.witness")).unlink()
    assert "is missing" in said(ca.settings, "witnesses")
    assert not said(ca.settings, "expiry")


def test_a_clock_that_went_back_and_a_chain_that_runs_out(ca, monkeypatch):
    now = clock.now()
    monkeypatch.setattr(clock, "now", lambda: now - timedelta(hours=1))
    assert "in the future" in said(ca.settings, "clock")
    monkeypatch.setattr(clock, "now", lambda: now + timedelta(days=5 * 365 - 10))
    assert "rotate ecdsa" in said(ca.settings, "expiry", "warning")


def test_the_public_addresses_must_answer_as_this_ca(ca, server):
    nobody = f"http://127.0.0.1:{free_port()}"
    wrong = Settings(dir=ca.directory, public_url=server.url, public_http_url=nobody)
    assert f"{server.url} answers, but not as this CA" in said(wrong, "urls", online=True)
    warnings = said(wrong, "urls", "warning", online=True)
    assert f"cannot reach {nobody}" in warnings
    assert "send clients to http://127.0.0.1:8080" in warnings
    plain = f"http://127.0.0.1:{server.plain_port}"
    right = Settings(
        dir=server.installation.directory, public_url=server.url, public_http_url=plain
    )
    assert not said(right, "urls", online=True)
    assert "cannot reach" not in said(right, "urls", "warning", online=True)


def test_a_postgresql_that_may_lose_commits_or_is_down(tmp_path):
    with Postgres() as postgres:
        ca = Installation(tmp_path, postgres.create_database()).init(SMALL[1:])
        assert not said(ca.settings, "database") + said(ca.settings, "clock")
        with psycopg.connect(ca.database_url, autocommit=True) as connection:
            connection.execute("ALTER SYSTEM SET fsync = off")
            connection.execute("SELECT pg_reload_conf()")
        wait_for(lambda: "fsync = on" in said(ca.settings, "database"))
        postgres.stop()
        assert "cannot use the database" in said(ca.settings, "database")
