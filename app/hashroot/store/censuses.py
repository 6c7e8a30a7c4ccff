"""The stored census of each open migration, and which holders may have changed since it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, true, union

from hashroot.store.bulk import insert_rows
from hashroot.store.database import upsert
from hashroot.store.planner_hints import inline, planned_afresh
from hashroot.store.tables import (
    census_backlog,
    census_holders,
    censuses,
    certificates,
    fleet_migrations,
)

_HOLDER = census_holders.c


class Group(NamedTuple):
    """Holders that stand alike."""

    status: str
    issuer_id: int
    root_id: int
    key_is_quantum_safe: bool


class Entry(NamedTuple):
    """How one holder stands, and until when if nothing but time passes."""

    holder: int
    group: Group
    stuck: bool
    until: datetime


@dataclass(frozen=True, kw_only=True)
class Census:
    """The sums of a profile's entries."""

    profile: str
    edition: int
    basis: str
    """A digest of the rules by which its holders were judged."""
    next_holder: int | None
    """Entries from this holder on are of an earlier basis, and not in the sums. None once done."""
    through_id: int
    """Each certificate up to this one has been taken into account."""
    at: datetime
    counts: Counter[Group] = field(default_factory=Counter)


@dataclass(frozen=True)
class Changes:
    """Holders to judge again, and how far that takes the census."""

    holders: set[int]
    backlog: list[int]
    last_id: int | None
    complete: bool


def find(connection: Connection, profile: str) -> Census | None:
    row = connection.execute(select(censuses).filter_by(profile=profile)).first()
    if row is None:
        return None
    values = row._asdict()
    values["counts"] = Counter({Group(*group): count for *group, count in row.counts})
    return Census(**values)


def replace(connection: Connection, census: Census) -> bool:
    """False if another process has replaced the one that it was computed from."""
    values = vars(census) | {"counts": [[*group, n] for group, n in census.counts.items()]}
    statement = upsert(connection, censuses).values(values)
    statement = statement.on_conflict_do_update(
        index_elements=["profile"], set_=values, where=censuses.c.edition == census.edition - 1
    )
    return connection.scalar(statement.returning(censuses.c.profile)) is not None


def note(connection: Connection, *which: ColumnElement[bool]) -> None:
    """Have the holders of these certificates judged again. Issuance need not call it."""
    migrating = select(fleet_migrations.c.profile).where(fleet_migrations.c.ended_at.is_(None))
    if profiles := connection.scalars(migrating).all():
        # Joining nothing to the profile keeps the planner on the index that `which` names.
        holders = select(*certificates.c["profile", "holder"]).distinct()
        holders = holders.where(*which, (certificates.c.profile + "").in_(profiles))
        connection.execute(insert(census_backlog).from_select(["profile", "holder"], holders))


def note_serials(connection: Connection, serials: Collection[str]) -> None:
    note(connection, planned_afresh(certificates.c.serial, serials))


def changes(connection: Connection, census: Census, now: datetime, limit: int) -> Changes:
    """Up to `limit` of each kind: issued to, noted, and overtaken by time."""
    column, profile = certificates.c, census.profile
    newer = select(column.id, column.holder).where(column.id > inline(census.through_id))
    newer = newer.where(column.profile + "" == profile).order_by(column.id)
    backlog = select(*census_backlog.c["id", "holder"]).filter_by(profile=profile)
    lapsed = select(_HOLDER.until, _HOLDER.holder).filter_by(profile=profile)
    lapsed = lapsed.where(_HOLDER.until <= now).order_by(_HOLDER.until)
    issued, noted, overtaken = (
        connection.execute(query.limit(limit)).all() for query in (newer, backlog, lapsed)
    )
    return Changes(
        holders={row.holder for rows in (issued, noted, overtaken) for row in rows},
        backlog=[row.id for row in noted],
        last_id=issued[-1].id if len(issued) == limit else None,
        complete=all(len(rows) < limit for rows in (issued, noted, overtaken)),
    )


def groups_of(connection: Connection, profile: str, holders: Collection[int]) -> Counter[Group]:
    query = select(*_HOLDER[Group._fields]).filter_by(profile=profile)
    rows = connection.execute(query.where(planned_afresh(_HOLDER.holder, holders)))
    return Counter(map(Group._make, rows))


def stuck(connection: Connection, profile: str, start: int, limit: int) -> Sequence[int]:
    query = select(_HOLDER.holder).filter_by(profile=profile).where(_HOLDER.stuck == true())
    query = query.where(_HOLDER.holder >= start).order_by(_HOLDER.holder)
    return connection.scalars(query.limit(limit)).all()


def rewrite(
    connection: Connection,
    profile: str,
    old: Collection[int] | tuple[int, int | None],
    new: Sequence[Entry],
) -> None:
    """`old` is some holders, or the first of a range and the one after its last."""
    mine = delete(census_holders).filter_by(profile=profile)
    if isinstance(old, tuple):
        start, stop = old
        mine = mine.where(_HOLDER.holder >= inline(start))
        connection.execute(mine if stop is None else mine.where(_HOLDER.holder < inline(stop)))
    elif old:
        connection.execute(mine.where(planned_afresh(_HOLDER.holder, old)))
    rows = [
        {
            "profile": profile,
            "holder": e.holder,
            "stuck": e.stuck,
            "until": e.until,
            **e.group._asdict(),
        }
        for e in new
    ]
    insert_rows(connection, census_holders, rows)


def dequeue(connection: Connection, ids: Collection[int]) -> None:
    if ids:
        connection.execute(delete(census_backlog).where(planned_afresh(census_backlog.c.id, ids)))


def profiles(connection: Connection) -> set[str]:
    """Those of which anything is stored."""
    return set(
        connection.scalars(union(select(censuses.c.profile), select(census_backlog.c.profile)))
    )


def forget_some(connection: Connection, profile: str, limit: int) -> None:
    """Of a migration that has ended. The census goes last, as it is how the rest is found."""
    some = select(_HOLDER.holder).filter_by(profile=profile).order_by(_HOLDER.holder).limit(limit)
    if holders := connection.scalars(some).all():
        rewrite(connection, profile, holders, [])
    else:
        for table in (census_backlog, censuses):
            connection.execute(delete(table).filter_by(profile=profile))
