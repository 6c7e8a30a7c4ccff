"""The shards of CRLs, and what each has yet to list."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, Row, delete, func, or_, select, true

from hashroot import clock
from hashroot.pkix.shards import Shard
from hashroot.store import issuers
from hashroot.store.bulk import insert_rows
from hashroot.store.revocations import CrlMetadata
from hashroot.store.tables import crl_shards, revocations, serial_ending, shard_backlog

_CHUNK = 500


@dataclass
class Stored:
    """How one issuer's shards stand, by their names."""

    latest: dict[str, CrlMetadata] = field(default_factory=dict)
    waiting_since: dict[str, datetime] = field(default_factory=dict)
    largest: int = 0


def stored_for(connection: Connection, issuer_id: int) -> Stored:
    return stored(connection, issuer_id=issuer_id)[issuer_id]


def stored(connection: Connection, **only: int) -> defaultdict[int, Stored]:
    found, column = defaultdict[int, Stored](Stored), crl_shards.c
    query = select(*column["issuer_id", "shard", "number", "this_update", "next_update"])
    query = query.filter_by(**only)
    for row in connection.execute(query.add_columns(func.length(column.der).label("size"))):
        its = found[row.issuer_id]
        its.latest[row.shard] = CrlMetadata(int(row.number), row.this_update, row.next_update)
        its.largest = max(its.largest, row.size)
    key = shard_backlog.c["issuer_id", "shard"]
    oldest = select(*key, func.min(shard_backlog.c.since).label("since")).group_by(*key)
    for row in connection.execute(oldest.filter_by(**only)):
        found[row.issuer_id].waiting_since[row.shard] = row.since
    return found


def all_of(connection: Connection, issuer_id: int) -> Iterator[bytes]:
    query = select(crl_shards.c.der).filter_by(issuer_id=issuer_id)
    return iter(connection.scalars(query.execution_options(yield_per=1)))


def enqueue(connection: Connection, reasons: Iterable[tuple[int, Shard, str | None]]) -> None:
    """Each is an issuer's id, a shard, and the serial that was revoked, if that is the reason."""
    now = clock.now()
    rows = [
        {"issuer_id": issuer, "shard": shard.name, "serial": serial, "since": now}
        for issuer, shard, serial in reasons
    ]
    if rows:
        insert_rows(connection, shard_backlog, rows)


def take_up(connection: Connection, issuer_id: int, count: int, folders: Sequence[str]) -> None:
    """Publish so many shards from now on, under these folders too. Hold the hierarchy's lock."""
    known = issuers.shard_folders(connection, issuer_id)
    before = known.get(str(count), [])
    if (after := list(dict.fromkeys([*before, *folders]))) != before:
        issuers.change(connection, issuer_id, shard_folders=known | {str(count): after})
        enqueue(connection, ((issuer_id, shard, None) for shard in Shard.every(count)))


def backlog(connection: Connection, issuer_id: int, shard: Shard) -> Sequence[int]:
    query = select(shard_backlog.c.id).filter_by(issuer_id=issuer_id, shard=shard.name)
    return connection.scalars(query).all()


def dequeue(connection: Connection, ids: Sequence[int]) -> None:
    for start in range(0, len(ids), _CHUNK):
        chunk = shard_backlog.c.id.in_(ids[start : start + _CHUNK])
        connection.execute(delete(shard_backlog).where(chunk))


def entries(
    connection: Connection, issuer_id: int, shard: Shard, unexpired_at: datetime | None
) -> Iterator[Sequence[Row[str, datetime, str, bool]]]:
    """As `revocations.for_crl`. Each counts as listed, since the backlog says what is new."""
    column = revocations.c
    query = select(column.serial, column.revoked_at, column.reason, true())
    query = query.where(column.issuer_id == issuer_id, serial_ending().in_(shard.endings))
    if unexpired_at:
        new = select(shard_backlog.c.serial).filter_by(issuer_id=issuer_id, shard=shard.name)
        current = or_(column.not_after.is_(None), column.not_after >= unexpired_at)
        query = query.where(or_(current, column.serial.in_(new)))
    # Joining nothing to the serial keeps the planner from walking the primary key.
    query = query.order_by(column.serial + "")
    return connection.execute(query.execution_options(yield_per=_CHUNK)).partitions()
