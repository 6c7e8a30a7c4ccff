"""PostgreSQL with other defaults than its makers', reached directly and through PgBouncer."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest
from sqlalchemy import text

from hashroot.doctor import databases
from hashroot.errors import BadInputError, UnavailableError
from hashroot.settings import Settings
from hashroot.store import schema
from hashroot.store.database import Database
from tests.compatibility import dumps, released
from tests.faults.traffic import HIERARCHY
from tests.support.acme import Client
from tests.support.challenges import Challenges
from tests.support.installation import Installation, wait_for
from tests.support.material import make_csr
from tests.support.pgbouncer import PgBouncer

ODD = {
    "default_transaction_isolation": "serializable",
    "DateStyle": "SQL, DMY",
    "TimeZone": "Pacific/Kiritimati",
    "IntervalStyle": "sql_standard",
    "bytea_output": "escape",
    "standard_conforming_strings": "off",
    "client_encoding": "LATIN1",
    "extra_float_digits": "-15",
    "synchronous_commit": "off",
    "search_path": "elsewhere",
}
NAME = "Zoë's \\ 日本語"


@pytest.fixture(params=["direct", "pooled"])
def reach(request, postgres, tmp_path):
    """Turns a database's URL into the one that Hashroot is given."""
    postgres.start()
    with ExitStack() as stack:
        pooled = request.param == "pooled"
        yield lambda url: stack.enter_context(PgBouncer(tmp_path, url)).url if pooled else url


def odd_database(postgres):
    url = postgres.create_database("SQL_ASCII", **ODD)
    with psycopg.connect(url) as connection:
        connection.execute("CREATE SCHEMA elsewhere")
    return url


def opened(url):
    return closing(Database.of(Settings(database_url=url)))


@pytest.mark.slow
def test_rest_acme_backup_and_restore(reach, postgres, tmp_path):
    ca = Installation(tmp_path / "ca", reach(odd_database(postgres))).init(HIERARCHY)
    changes = {"HASHROOT_ACME__REQUIRE_EAB": "false", "HASHROOT_RATE_LIMITS": "false"}

    def work(number):
        acme = Client(served, challenges).register()
        for turn in range(4):
            name = f"n{turn}.c{number}.example.com"
            acme.obtain(name)
            for issuer in ("ecdsa", "xmss"):
                issued = served.issue(make_csr(name), issuer=issuer)
                stored = served.get(f"certificates/{issued['serial']}")
                assert stored["not_after"] == issued["not_after"]
                assert stored["certificate"] == issued["certificate"]
        served.post(f"certificates/{issued['serial']}/revoke", 200)

    with (
        Challenges() as challenges,
        ca.serve("--workers", 2, env=challenges.environment | changes) as served,
        ThreadPoolExecutor(4) as clients,
    ):
        list(clients.map(work, range(4)))
        named = served.issue(make_csr(common_name=NAME), profile="client")
        for pattern in (NAME, "zoë*", "*本語", "*\\ 日本語"):
            (found,) = served.get("certificates", name=pattern)["items"]
            assert (found["serial"], found["subject"]) == (named["serial"], named["subject"])
        served.publish_crl("xmss")
        assert served.post("issuers/xmss/key/audit", 200)["consistent"]
        assert served.post("audit/verify", 200)["intact"]
        assert served.anonymous.get("/readyz").is_success
        ca.run("backup", tmp_path / "backup")
    assert "database_unavailable" not in served.log.read_text()

    restored = Installation(tmp_path / "restored", reach(odd_database(postgres)))
    restored.run("restore", tmp_path / "backup")
    assert restored.json("certificate", "show", named["serial"])["subject"] == named["subject"]
    assert restored.json("audit", "verify")["intact"]


def test_several_processes_upgrade_the_schema_through_a_pooler(postgres, tmp_path):
    postgres.start()
    recorded = released()[0] / "postgresql"
    url = postgres.create_database(default_transaction_isolation="repeatable read")
    dumps.load(Installation(tmp_path, url), recorded / "database.sql")
    with PgBouncer(tmp_path, url) as pooler, ThreadPoolExecutor(3) as commands:
        ca = Installation(tmp_path / "ca", pooler.url)
        shutil.copytree(recorded / "ca_keys", ca.keys_dir)
        said = commands.map(lambda _: ca.run("profile", "list").stderr, range(3))
        assert "upgraded the database from schema 0001" in "".join(said)
    with opened(url) as database:
        assert schema.stored_revision(database) == schema.HEAD


@pytest.mark.parametrize("level", ["repeatable read", "serializable"])
def test_a_lone_statement_that_waits_for_a_row_sees_it_as_it_is_then(reach, postgres, level):
    url = postgres.create_database(default_transaction_isolation=level)
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE query = %s AND wait_event_type = 'Lock'"
    statement = "UPDATE counter SET hits = hits + 1 RETURNING hits"

    def count():
        with database.lone_statements() as connection:
            return connection.exec_driver_sql(statement).scalar()

    with opened(reach(url)) as database, ThreadPoolExecutor(1) as thread:
        with database.write() as connection:
            connection.exec_driver_sql("CREATE TABLE counter AS SELECT 0 AS hits")
        with database.write() as connection:
            connection.exec_driver_sql(statement)
            second = thread.submit(count)
            wait_for(lambda: postgres.execute(waiting, statement))
        assert second.result() == 2


def test_statements_are_prepared_only_on_a_session_of_our_own(postgres, tmp_path):
    def prepared(url):
        """Two clients' statements differ only in their text, so a mix-up would be no error."""
        with opened(url) as first, opened(url) as second:
            for number in range(20):
                for database, sign in ((first, 1), (second, -1), (first, 1)):
                    with database.read() as connection:
                        query = text(f"SELECT {sign} * CAST(:number AS int)")
                        assert connection.scalar(query, {"number": number}) == sign * number
            names = []
            for database in (first, second):
                with database.read() as connection:
                    names += connection.scalars(text("SELECT name FROM pg_prepared_statements"))
            return names

    postgres.start()
    url = postgres.create_database()
    with PgBouncer(tmp_path, url) as pooler:
        with psycopg.connect(pooler.url) as one, psycopg.connect(pooler.url) as other:
            one.execute("SELECT 'both of the pool'"), other.execute("SELECT 'are now open'")
        assert prepared(pooler.url) == []
    assert len(set(prepared(url))) == 2


def test_a_poolers_other_clients_keep_their_settings(postgres, tmp_path):
    def settings():
        with psycopg.connect(pooler.url) as other:
            return {name: other.execute(f"SHOW {name}").fetchone()[0] for name in ODD}

    postgres.start()
    with PgBouncer(tmp_path, odd_database(postgres), pool_size=1) as pooler:
        with opened(pooler.url) as database, database.write() as connection:
            schema.migrate(connection)
        assert settings() == ODD


def test_an_option_that_the_pooler_refuses_is_named(postgres, tmp_path):
    postgres.start()
    with (
        PgBouncer(tmp_path, postgres.create_database()) as pooler,
        opened(f"{pooler.url}?options=-csearch_path%3Dca") as database,
        pytest.raises(UnavailableError, match="unsupported startup parameter"),
    ):
        schema.stored_revision(database)


def test_an_encoding_that_lacks_characters_works_with_a_warning(postgres, caplog):
    postgres.start()
    with opened(postgres.create_database("LATIN1")) as database:
        with database.write() as connection:
            schema.migrate(connection)
        assert "LATIN1" in caplog.text
        with pytest.raises(BadInputError, match="LATIN1"), database.read() as connection:
            connection.execute(text("SELECT CAST(:name AS text)"), {"name": "東京"})
        assert schema.bring_up_to_date(database)
        (finding,) = databases.examine(database)
        assert finding.level == "warning"
        assert "LATIN1" in finding.detail
