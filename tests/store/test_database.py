from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest
from sqlalchemy import select

from hashroot.settings import Settings
from hashroot.store import schema
from hashroot.store.bulk import insert_rows, update_rows
from hashroot.store.database import Database
from hashroot.store.tables import audit_events

EVENT = {
    "at": datetime(2030, 1, 2, 3, 4, 5, 678901, UTC),
    "actor": "'\"\\x41 %s é",
    "address": None,
    "action": "",
    "target": "null",
    "details": {"odd": ["\0", "\ud800", None, 2**70]},
}


@pytest.fixture
def database(tmp_path, database_url):
    with closing(Database.of(Settings(dir=tmp_path, database_url=database_url))) as made:
        made.create_file()
        with made.write() as connection:
            schema.migrate(connection)
        yield made


def stored(database):
    with database.read() as connection:
        return [row._asdict() for row in connection.execute(select(audit_events))]


def test_rows_written_in_bulk_come_back_unchanged(database):
    with database.write() as connection:
        ((row_id,),) = insert_rows(connection, audit_events, [EVENT], ("id",))
        later = {"id": row_id, "position": 2**62 + 1, "hash": bytes(range(256))}
        update_rows(connection, audit_events, [later])
    assert stored(database) == [EVENT | later]


def test_a_write_is_unseen_until_it_ends_and_gone_if_it_fails(database):
    seen = None
    with suppress(KeyError), database.write() as connection:
        insert_rows(connection, audit_events, [EVENT])
        seen = stored(database)
        raise KeyError
    assert seen == stored(database) == []
