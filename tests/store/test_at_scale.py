"""The shortcuts that keep counts and searches quick give what plain Python gives."""

import random
import re
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, update

from hashroot.store import audit, certificates, revocations, schema, statistics, tables
from hashroot.store.certificates import CertificateRow, Search
from hashroot.store.database import Database
from hashroot.store.revocations import Revocation

NOW = datetime(2030, 6, 1, tzinfo=UTC)
DAY = timedelta(days=1)
HOSTS = ["a", "ab", "b", "a_b", "a%", "é", "\U0010ffff", "\ud7ff"]
DOMAINS = ["x.example", "y.example", "x.test"]


class Store:
    """A database, and beside it a list of what it should hold."""

    def __init__(self, database):
        self.database, self.rows, self.random = database, {}, random.Random(1)

    def add(self, connection, count):
        choice = self.random.choice
        rows = [
            CertificateRow(
                serial=self.random.randbytes(8).hex(),
                issuer_id=choice([1, 2]),
                root_id=choice([1, 2]),
                profile=choice(["server", "client"]),
                subject="",
                names=[f"{choice(HOSTS)}.{choice(DOMAINS)}" for _ in range(choice([1, 3]))],
                key_algorithm="",
                key_is_quantum_safe=choice([True, False]),
                key_fingerprint=b"",
                not_before=NOW - choice(range(9)) * DAY,
                not_after=NOW + choice(range(-5, 30)) * DAY,
                requested_by=choice(["ann", "bob"]),
                der=b"",
            )
            for _ in range(count)
        ]
        ids = certificates.add(connection, rows, [set(row.names) for row in rows])
        self.rows |= {i: replace(row, id=i) for i, row in zip(ids, rows, strict=True)}

    def grow(self, count, revoke):
        with self.database.write() as connection:
            self.add(connection, count)
            for row in self.random.sample(list(self.rows.values()), revoke):
                entry = Revocation(row.issuer_id, row.serial, NOW, "superseded", row.not_after)
                revocations.put(connection, entry)
                self.rows[row.id] = replace(row, revoked_at=NOW, reason="superseded")

    def check_counts(self, now):
        with self.database.snapshot() as connection:
            tally = statistics.current(connection, now)
        live = [row for row in self.rows.values() if row.not_after >= now and not row.revoked_at]
        assert tally.live == Counter((r.issuer_id, r.root_id, r.key_is_quantum_safe) for r in live)
        assert tally.expiring == sum(row.not_after < now + 14 * DAY for row in live)
        assert tally.issued_by_day == Counter(row.not_before.date() for row in self.rows.values())

    def tallied_through(self):
        with self.database.read() as connection:
            return connection.exec_driver_sql("SELECT through_id FROM tallies").scalar()


@pytest.fixture
def store(blank_on_each_database):
    with closing(Database.of(blank_on_each_database.settings)) as database:
        database.create_file()
        with database.write() as connection:
            schema.migrate(connection)
            issuer = {"status": "", "is_root": True, "algorithm": "", "created_at": NOW}
            issuer |= dict.fromkeys(("subject", "spki", "key_identifier"), b"")
            issuer |= {"permitted_names": [], "excluded_names": []}
            connection.execute(insert(tables.issuers), [issuer | {"name": n} for n in "12"])
        yield Store(database)


def test_counts_are_exact_whenever_the_job_ran_and_wherever_the_clock_goes(store):
    store.check_counts(NOW)
    for step, days in enumerate([0, 1, 1, 9, 3, -4, 20, 2, 40, 0]):
        now = NOW + days * DAY
        store.grow(15, revoke=4)
        store.check_counts(now)
        if step % 3:
            statistics.roll_up(store.database, now)
            assert store.tallied_through() == max(store.rows)
            store.check_counts(now)


def test_of_two_roll_ups_at_once_one_is_stored(store, monkeypatch):
    store.grow(20, revoke=5)
    write = store.database.write

    def overtaken():
        monkeypatch.undo()
        store.grow(20, revoke=10)
        statistics.roll_up(store.database, NOW)
        return write()

    monkeypatch.setattr(store.database, "write", overtaken)
    statistics.roll_up(store.database, NOW)
    assert store.tallied_through() == 40
    store.check_counts(NOW)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
def test_a_certificate_that_commits_after_a_later_one_is_counted(store, monkeypatch):
    monkeypatch.setattr(statistics, "_SETTLING_LOOKS", 2)
    with store.database.write() as slow:
        store.add(slow, 5)
        store.grow(5, revoke=0)
        statistics.roll_up(store.database, NOW)
    store.check_counts(NOW)
    statistics.roll_up(store.database, NOW)
    assert store.tallied_through() == 10
    store.check_counts(NOW)


def fits(row, wanted):
    pattern = ".*".join(map(re.escape, (wanted.name or "*").split("*")))
    return (
        any(re.fullmatch(pattern, name) for name in row.names)
        and wanted.issuer_id in (None, row.issuer_id)
        and wanted.profile in (None, row.profile)
        and wanted.requested_by in (None, row.requested_by)
        and wanted.revoked in (None, row.revoked_at is not None)
        and all(row.not_after < moment for moment in wanted.expires_before)
    )


PATTERNS = [None, "a.x.test", "a*", "a_*", "a%*", "é*", "\U0010ffff*", "\ud7ff*", "z*", "*"]
PATTERNS += ["*.example", "*.x.test", "*.none", "*b.x*", "a*.example", "ab.x*t"]
FILTERS = [
    {},
    {"issuer_id": 2},
    {"requested_by": "ann", "profile": "client", "revoked": False},
    {"revoked": True},
    {"expires_before": [NOW + 5 * DAY], "by_expiry": True},
]


def test_pages_of_a_search_hold_every_match_once_and_in_order(store, monkeypatch):
    # So small that these rows take each way of searching.
    monkeypatch.setattr(tables, "NAME_BLOCK_BITS", 3)
    monkeypatch.setattr(certificates, "_SPARE", 1)
    store.grow(120, revoke=30)
    for wanted in (Search(name=name, **more) for name in PATTERNS for more in FILTERS):
        expected = [row for row in store.rows.values() if fits(row, wanted)]
        expected.sort(key=lambda row: (wanted.by_expiry and row.not_after, row.id), reverse=True)
        found, asked = [], wanted
        with store.database.read() as connection:
            while len(page := certificates.search(connection, asked, 12)) == 12:
                found, asked = found + page, replace(wanted, before_id=page[-1].id)
        assert found + page == expected, wanted


def test_an_audit_search_finds_events_chained_or_not(store, monkeypatch):
    monkeypatch.setattr(audit, "_FEW", 15)
    choice, column = store.random.choice, tables.audit_events.c
    actions = ["key.make", "key.freeze", "keys.list", "k_y.odd", "user.add"]
    events = [
        {"id": n, "at": NOW + (n // 10 + choice([0, 1])) * DAY, "actor": choice("ab")}
        | {"action": choice(actions), "target": choice("xy"), "details": {}}
        for n in range(1, 81)
    ]
    with store.database.write() as connection:
        connection.execute(insert(tables.audit_events), events)
        chained = update(tables.audit_events).where(column.id < 72, column.id != 50)
        connection.execute(chained.values(position=column.id))
        for exactly in ({}, {"actor": "a"}, {"actor": "b", "target": "x"}):
            for action in (None, "key", "key.", "k_", "none"):
                for since in (None, NOW + 2 * DAY, NOW + 7 * DAY):
                    expected = [
                        event["id"]
                        for event in reversed(events)
                        if exactly.items() <= event.items()
                        and event["action"].startswith(action or "")
                        and event["at"] >= (since or NOW)
                    ]
                    found = []
                    while page := audit.search(
                        connection, exactly, action, since, found[-1] if found else None, 9
                    ):
                        found += [entry.id for entry in page]
                    assert found == expected, (exactly, action, since)
