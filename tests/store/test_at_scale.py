"""The shortcuts that keep counts and searches quick give what plain Python gives."""

import random
import re
from collections import Counter
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import product

import pytest
from sqlalchemy import insert, select, update

from hashroot.store import (
    audit,
    ca,
    certificates,
    revocations,
    schema,
    search,
    search_blocks,
    statistics,
    tables,
)
from hashroot.store.certificates import CertificateRow
from hashroot.store.database import Database
from hashroot.store.revocations import Revocation
from hashroot.store.search import Order, Search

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
                key_algorithm=choice(["RSA-2048"] + ["Ed25519"] * 9),
                key_is_quantum_safe=choice([True, False]),
                key_fingerprint=b"",
                not_before=NOW - choice(range(9)) * DAY,
                not_after=NOW + choice(range(-5, 30)) * DAY,
                requested_by=choice(["ann", "bob"]),
                der=self.random.randbytes(8),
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


def is_renewed(row, rows):
    return any(
        (each.profile, set(each.names)) == (row.profile, set(row.names))
        and each.key_is_quantum_safe == row.key_is_quantum_safe
        and each.id > row.id
        and each.not_after > row.not_after
        and not each.revoked_at
        for each in rows
    )


def fits(row, wanted, rows):
    pattern = ".*".join(map(re.escape, (wanted.name or "*").split("*")))
    safe = row.key_is_quantum_safe and wanted.safe_under and row.issuer_id in wanted.safe_under[1]
    has_text = all(any(text.decode() in name for name in row.names) for text in wanted.texts)
    return (
        any(re.fullmatch(pattern, name) for name in row.names)
        and (has_text or row.id in wanted.or_ids)
        and wanted.issuer_id in (None, row.issuer_id)
        and wanted.root_id in (None, row.root_id)
        and wanted.profile in (None, row.profile)
        and row.requested_by in (wanted.requesters or [row.requested_by])
        and (not wanted.key_algorithms or row.key_algorithm.startswith("RSA"))
        and (not wanted.safe_under or wanted.safe_under[0] == bool(safe))
        and wanted.revoked in (None, row.revoked_at is not None)
        and (wanted.renewed is None or wanted.renewed == is_renewed(row, rows))
        and all(row.not_after < moment for moment in wanted.expires_before)
        and all(row.not_after >= moment for moment in wanted.expires_after)
    )


def check_search(store, wanted):
    rows = store.rows.values()
    expected = [row for row in rows if fits(row, wanted, rows)]
    expected.sort(
        key=lambda row: (wanted.order is not Order.NEWEST and row.not_after, row.id),
        reverse=wanted.order is not Order.FIRST_TO_EXPIRE,
    )
    found, asked = [], wanted
    with store.database.snapshot() as connection:
        while len(page := search.rows(connection, asked, 12)) == 12:
            found, asked = found + page, replace(wanted, after_id=page[-1].id)
        assert search.count(connection, wanted, [])[0].number == len(expected), wanted
    assert found + page == expected, wanted


PATTERNS = [None, "a.x.test", "a*", "a_*", "a%*", "é*", "\U0010ffff*", "\ud7ff*", "z*", "*"]
PATTERNS += ["*.example", "*.x.test", "*.none", "*b.x*", "a*.example", "ab.x*t"]
UNRENEWED = {"revoked": False, "renewed": False, "order": Order.FIRST_TO_EXPIRE}
FILTERS = [
    {},
    {"issuer_id": 2},
    {"requesters": ["ann"], "profile": "client", "revoked": False},
    {"revoked": True},
    {"expires_before": [NOW + 5 * DAY], "order": Order.LAST_TO_EXPIRE},
]
FURTHER = [
    {"requesters": ["ann"]},
    {"requesters": ["ann", "bob"], "root_id": 1, "key_algorithms": ["RSA-*"]},
    {"safe_under": (True, [1])},
    {"safe_under": (False, [1]), "expires_after": [NOW + 28 * DAY]},
    {"renewed": True},
    UNRENEWED | {"expires_after": [NOW], "expires_before": [NOW + 14 * DAY]},
]
TEXTS = [[b"a"], [b"b.x.te"], [b"a%."], ["é.y".encode(), b"test"], [b"nowhere"]]


@pytest.mark.parametrize("few", [0, 64])
def test_pages_of_a_search_hold_every_match_once_and_in_order(store, monkeypatch, few):
    # So small that these rows take each way of searching.
    monkeypatch.setattr(tables, "NAME_BLOCK_BITS", 3)
    monkeypatch.setattr(search_blocks, "BITS", 2)
    monkeypatch.setattr(search, "_SPARE", 1)
    monkeypatch.setattr(search, "_FEW_BLOCKS", few)
    store.grow(110, revoke=30)
    with store.database.write() as connection:
        ca.create(connection, "Example")
    while search_blocks.summarise_some(store.database):
        pass
    statistics.roll_up(store.database, NOW)
    store.grow(10, revoke=3)
    for wanted in (Search(name=name, **more) for name in PATTERNS for more in FILTERS):
        check_search(store, wanted)
    for more in FILTERS + FURTHER:
        check_search(store, Search(**more))
        for texts in TEXTS:
            check_search(store, Search(texts=texts, or_ids=[7], **more))
    with store.database.snapshot() as connection:
        for row in (store.rows[1], store.rows[120]):
            assert search.with_fingerprint(connection, sha256(row.der).digest()) == [row.id]
        places = search_blocks.candidates(
            connection, every_mark=search_blocks.marks_of_text([b"zzz"])
        )
    assert (places.blocks, places.tail) == ([], 0 if store.database.file else 108)


def test_the_unrenewed_are_known_whenever_the_job_ran(store):
    for step in range(12):
        store.grow(25, revoke=12)
        check_search(store, Search(**UNRENEWED))
        if step % 3:
            statistics.roll_up(store.database, NOW)
            check_search(store, Search(**UNRENEWED))
    rows = store.rows.values()
    with store.database.read() as connection:
        listed = set(connection.scalars(select(tables.last_leaves.c.id)))
    assert listed == {row.id for row in rows if not (row.revoked_at or is_renewed(row, rows))}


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
                for since, several in product((None, NOW + 2 * DAY, NOW + 7 * DAY), (1, 2)):
                    expected = [
                        event["id"]
                        for event in reversed(events)
                        if exactly.items() <= event.items()
                        and event["action"].startswith(action or "")
                        and event["at"] >= (since or NOW)
                    ]
                    found = []
                    each = {
                        f"{name}s": [value, "other"][:several] for name, value in exactly.items()
                    }
                    wanted = audit.Filter(action=action, since=since, **each)
                    while page := audit.search(connection, wanted, found[-1] if found else None, 9):
                        found += [entry.id for entry in page]
                    assert found == expected, (exactly, action, since)
