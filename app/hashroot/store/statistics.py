"""Counts of leaves, at a cost that does not grow with their number.

A job keeps one stored tally, which issuance never touches. A reader corrects it by what has been
issued, been revoked or expired since, so the counts are exact however long ago the job ran.
"""

import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, exists, false, func, select, text, update

from hashroot.store import last_leaves
from hashroot.store.database import Database, upsert
from hashroot.store.tables import certificates, revocations, tallies

EXPIRING = timedelta(days=14)

Group = tuple[int, int, bool]
"""An issuer, a root, and whether the key is quantum-safe."""

_DAYS_KEPT = timedelta(days=90)
_EPOCH = datetime.fromtimestamp(0, UTC)
_CHUNK = 500
_SETTLING_SECONDS, _SETTLING_LOOKS = 0.05, 20

_COLUMN = certificates.c
_LEAF = _COLUMN.root_id.is_not(None)
_ITS_REVOCATION = revocations.c.certificate_id == _COLUMN.id
_UNTALLIED = revocations.c.tallied == false()
_WRITERS = text(
    "SELECT virtualtransaction FROM pg_locks"
    " WHERE relation = 'certificates'::regclass AND mode = 'RowExclusiveLock'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


@dataclass(frozen=True)
class Tally:
    """The counts of leaf certificates with ids up to `through_id`, as they stood at `at`."""

    edition: int = 0
    through_id: int = 0
    at: datetime = _EPOCH
    issued_by_day: Counter[date] = field(default_factory=Counter)
    """Days are UTC's."""
    live: Counter[Group] = field(default_factory=Counter)
    lasting: Counter[Group] = field(default_factory=Counter)
    """The live ones that are not about to expire."""

    @property
    def expiring(self) -> int:
        return self.live.total() - self.lasting.total()


def current(snapshot: Connection, now: datetime) -> Tally:
    return _advance(snapshot, _stored(snapshot), _last_id(snapshot), now)


def roll_up(database: Database, now: datetime) -> None:
    """Bring the stored tally up to date. If several run at once, only one stores its result."""
    settled = settled_id(database)
    with database.snapshot() as connection:
        old = _stored(connection)
        new = _advance(connection, old, max(settled, old.through_id), now)
        column = revocations.c.certificate_id
        query = select(column).where(_UNTALLIED, column <= new.through_id)
        revoked = connection.scalars(query).all()
    same = (old.through_id, old.live, old.lasting) == (new.through_id, new.live, new.lasting)
    if same and not revoked:
        return
    with database.write() as connection:
        if _replace(connection, new):
            last_leaves.advance(connection, old.through_id, new.through_id, revoked=bool(revoked))
            for start in range(0, len(revoked), _CHUNK):
                chunk = update(revocations).where(column.in_(revoked[start : start + _CHUNK]))
                connection.execute(chunk.values(tallied=True))


def start_afresh(connection: Connection) -> None:
    """A roll-up that is under way then stores nothing."""
    empty: dict[str, Any] = {"days": {}, "live": [], "lasting": []}
    connection.execute(
        update(tallies).values(edition=tallies.c.edition + 1, through_id=0, counts=empty)
    )


def _last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(_COLUMN.id))) or 0


def settled_id(database: Database) -> int:
    """An id below which no certificate can still appear, or zero.

    PostgreSQL commits ids out of order. But an insert locks the table before it draws an id, so
    it is enough to outwait the transactions that hold that lock now.
    """
    with database.read() as connection:
        last = _last_id(connection)
        writers = set() if database.file else set(connection.scalars(_WRITERS))
        for _ in range(_SETTLING_LOOKS):
            if not writers:
                return last
            time.sleep(_SETTLING_SECONDS)
            writers &= set(connection.scalars(_WRITERS))
    return 0


def _advance(connection: Connection, old: Tally, through_id: int, now: datetime) -> Tally:
    added = _COLUMN.id.between(old.through_id + 1, through_id)
    counted = _COLUMN.id + 0 <= old.through_id  # adding zero stops the planner using this index

    def unexpired(before: Counter[Group], then: datetime, moment: datetime) -> Counter[Group]:
        counts, lasts = before.copy(), _COLUMN.not_after >= moment
        if old.through_id:
            between = _COLUMN.not_after >= min(then, moment), _COLUMN.not_after < max(then, moment)
            tallied = exists().where(_ITS_REVOCATION, revocations.c.tallied)
            crossed = _count(connection, counted, *between, ~tallied)
            counts = counts - crossed if then < moment else counts + crossed  # a clock can go back
            counts -= _count(connection, counted, lasts, _ITS_REVOCATION, _UNTALLIED)
        if through_id > old.through_id:
            counts += _count(connection, added, lasts, ~exists().where(_ITS_REVOCATION))
        return counts

    days, first = old.issued_by_day + _by_day(connection, added), (now - _DAYS_KEPT).date()
    return Tally(
        old.edition + 1,
        through_id,
        now,
        Counter({day: count for day, count in days.items() if day >= first}),
        unexpired(old.live, old.at, now),
        unexpired(old.lasting, old.at + EXPIRING, now + EXPIRING),
    )


def _count(connection: Connection, *conditions: ColumnElement[bool]) -> Counter[Group]:
    groups = (_COLUMN.issuer_id, _COLUMN.root_id, _COLUMN.key_is_quantum_safe)
    query = select(*groups, func.count()).where(_LEAF, *conditions).group_by(*groups)
    return Counter({(row[0], row[1], row[2]): row[3] for row in connection.execute(query)})


def _by_day(connection: Connection, condition: ColumnElement[bool]) -> Counter[date]:
    start = _COLUMN.not_before
    day = func.date(
        start if connection.dialect.name == "sqlite" else func.timezone("UTC", start)
    ).label("day")
    query = select(day, func.count()).where(_LEAF, condition).group_by("day")
    return Counter({date.fromisoformat(str(row[0])): row[1] for row in connection.execute(query)})


def _stored(connection: Connection) -> Tally:
    row = connection.execute(select(tallies)).first()
    if row is None:
        return Tally()
    days = Counter({date.fromisoformat(day): count for day, count in row.counts["days"].items()})
    live, lasting = (
        Counter({(issuer, root, safe): count for issuer, root, safe, count in row.counts[name]})
        for name in ("live", "lasting")
    )
    return Tally(row.edition, row.through_id, row.at, days, live, lasting)


def _replace(connection: Connection, tally: Tally) -> bool:
    """Store the tally. False if another process replaced the one that it was computed from."""
    counts: dict[str, Any] = {
        "days": {day.isoformat(): count for day, count in tally.issued_by_day.items()},
        "live": [[*group, count] for group, count in tally.live.items()],
        "lasting": [[*group, count] for group, count in tally.lasting.items()],
    }
    values = {"edition": tally.edition, "through_id": tally.through_id, "at": tally.at}
    statement = upsert(connection, tallies).values(id=1, counts=counts, **values)
    statement = statement.on_conflict_do_update(
        index_elements=["id"],
        set_={"counts": counts, **values},
        where=tallies.c.edition == tally.edition - 1,
    )
    return connection.scalar(statement.returning(tallies.c.id)) is not None
