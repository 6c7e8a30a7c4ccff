"""Revocations, and the latest CRL of each issuer."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from itertools import groupby

from sqlalchemy import Connection, Row, Table, and_, bindparam, func, or_, select, update

from hashroot.pkix.crl import Reason
from hashroot.pkix.shards import Shard
from hashroot.store.database import upsert
from hashroot.store.planner_hints import planned_afresh
from hashroot.store.tables import certificates, crl_shards, crls, revocations

# Rows to fetch at once. Converting them holds the GIL, so the number is small.
_CHUNK = 500


@dataclass(frozen=True)
class Revocation:
    """A stored revocation of one serial number by one issuer."""

    issuer_id: int
    serial: str
    revoked_at: datetime
    reason: str
    not_after: datetime | None
    listed: bool = False


@dataclass(frozen=True)
class CrlMetadata:
    """A stored CRL, without its bytes."""

    number: int
    this_update: datetime
    next_update: datetime


_FIELDS = [revocations.c[each.name] for each in fields(Revocation)]


def put(connection: Connection, *rows: Revocation) -> None:
    """A revocation that is already there keeps its date and takes the new reason."""
    if not rows:
        return
    its_certificate = select(certificates.c.id).filter_by(
        issuer_id=bindparam("its_issuer"), serial=bindparam("its_serial")
    )
    statement = upsert(connection, revocations).values(
        certificate_id=its_certificate.scalar_subquery()
    )
    changes = {"reason": statement.excluded.reason, "listed": statement.excluded.listed}
    # If two revocations race, the one whose reason is a compromise must win.
    milder = and_(*(revocations.c.reason != each.value for each in Reason if each.is_compromise))
    connection.execute(
        statement.on_conflict_do_update(
            index_elements=["issuer_id", "serial"], set_=changes, where=milder
        ),
        [{**vars(row), "its_issuer": row.issuer_id, "its_serial": row.serial} for row in rows],
    )


def find(connection: Connection, issuer_id: int, serial: str) -> Revocation | None:
    column = revocations.c
    query = select(*_FIELDS).where(column.issuer_id == issuer_id, column.serial == serial)
    row = connection.execute(query).first()
    return Revocation(**row._asdict()) if row else None


def find_all(
    connection: Connection, named: Collection[tuple[int, str]]
) -> dict[tuple[int, str], Revocation]:
    """By issuer id and serial. It may hold others than those named."""
    if not named:
        return {}
    query = select(*_FIELDS).where(
        revocations.c.issuer_id.in_({issuer for issuer, _ in named}),
        revocations.c.serial.in_({serial for _, serial in named}),
    )
    return {(row.issuer_id, row.serial): Revocation(*row) for row in connection.execute(query)}


_REASONS = select(*revocations.c["issuer_id", "serial", "reason"]).where(
    revocations.c.issuer_id.in_(bindparam("issuers")),
    revocations.c.serial.in_(bindparam("serials")),
)


def reasons(
    connection: Connection, named: Collection[tuple[int, str]]
) -> dict[tuple[int, str], str]:
    """The revocation reason of each given (issuer id, serial) that is revoked."""
    among = {"issuers": [*{each[0] for each in named}], "serials": [each[1] for each in named]}
    return {(issuer, serial): why for issuer, serial, why in connection.execute(_REASONS, among)}


def reasons_while_writing(
    connection: Connection, named: Collection[tuple[int, str]]
) -> dict[tuple[int, str], str]:
    """Like `reasons`, for a transaction that adds many rows, and asks again as it goes."""
    column = revocations.c
    query = select(column.issuer_id, column.serial, column.reason).where(
        planned_afresh(column.issuer_id, {issuer for issuer, _ in named}),
        planned_afresh(column.serial, [serial for _, serial in named]),
    )
    return {(issuer, serial): why for issuer, serial, why in connection.execute(query)}


def for_crl(
    connection: Connection, issuer_id: int, unexpired_at: datetime | None
) -> Iterator[Sequence[Row[str, datetime, str, bool]]]:
    """Chunks of (serial, revoked_at, reason, listed), in the order of serials."""
    column = revocations.c
    query = select(column.serial, column.revoked_at, column.reason, column.listed)
    query = query.where(column.issuer_id == issuer_id).order_by(column.serial)
    if unexpired_at:
        current = or_(column.not_after.is_(None), column.not_after >= unexpired_at)
        query = query.where(or_(current, ~column.listed))
    return connection.execute(query.execution_options(yield_per=_CHUNK)).partitions()


def waiting_since(connection: Connection) -> dict[int, datetime]:
    """For each issuer with revocations that no CRL has yet, the time of the oldest."""
    column = revocations.c
    query = select(column.issuer_id, func.min(column.revoked_at)).where(column.listed == False)  # noqa: E712
    return {row[0]: row[1] for row in connection.execute(query.group_by(column.issuer_id))}


def mark_listed(
    connection: Connection, issuer_id: int, listed: Collection[tuple[str, str]]
) -> None:
    """Mark (reason, serial) pairs as on a CRL. One whose reason has changed stays unlisted."""
    column = revocations.c
    for reason, group in groupby(sorted(listed), key=lambda pair: pair[0]):
        serials = [serial for _, serial in group]
        rows = update(revocations).where(column.issuer_id == issuer_id, column.reason == reason)
        for start in range(0, len(serials), _CHUNK):
            chunk = rows.where(column.serial.in_(serials[start : start + _CHUNK]))
            connection.execute(chunk.values(listed=True))


def latest_crls(connection: Connection) -> dict[int, CrlMetadata]:
    query = select(crls.c.issuer_id, crls.c.number, crls.c.this_update, crls.c.next_update)
    return {row[0]: CrlMetadata(int(row[1]), row[2], row[3]) for row in connection.execute(query)}


def crl_sizes(connection: Connection) -> dict[int, int]:
    return dict(connection.execute(select(crls.c.issuer_id, func.length(crls.c.der))).all())


def _place(issuer_id: int, shard: Shard | None) -> tuple[Table, dict[str, object]]:
    if shard is None:
        return crls, {"issuer_id": issuer_id}
    return crl_shards, {"issuer_id": issuer_id, "shard": shard.name}


def latest_crl(
    connection: Connection, issuer_id: int, shard: Shard | None = None
) -> CrlMetadata | None:
    table, key = _place(issuer_id, shard)
    query = select(*table.c["number", "this_update", "next_update"]).filter_by(**key)
    row = connection.execute(query).first()
    return CrlMetadata(int(row[0]), row[1], row[2]) if row else None


def crl(connection: Connection, issuer_id: int, shard: Shard | None = None) -> bytes | None:
    table, key = _place(issuer_id, shard)
    found: bytes | None = connection.scalar(select(table.c.der).filter_by(**key))
    return found


def store_crl(
    connection: Connection,
    issuer_id: int,
    metadata: CrlMetadata,
    der: bytes,
    shard: Shard | None = None,
) -> bool:
    """False, and nothing changes, if the stored CRL is at least as new."""
    table, key = _place(issuer_id, shard)
    values = {**vars(metadata), "number": str(metadata.number), "der": der}
    first = upsert(connection, table).values(**key, **values).on_conflict_do_nothing()
    if connection.scalar(first.returning(table.c.issuer_id)) is not None:
        return True
    stored = connection.execute(
        select(table.c.number, table.c.this_update).filter_by(**key).with_for_update()
    ).one()
    if (int(stored.number), stored.this_update) >= (metadata.number, metadata.this_update):
        return False
    connection.execute(update(table).filter_by(**key).values(values))
    return True


def make_due(connection: Connection, issuer_id: int) -> None:
    """The next CRL is to be signed at once, and to follow this one's number."""
    mine = update(crls).filter_by(issuer_id=issuer_id)
    connection.execute(mine.values(next_update=crls.c.this_update))


def mark_unlisted(
    connection: Connection, issuer_id: int, serials: Collection[str], unexpired_at: datetime
) -> None:
    column, ordered = revocations.c, sorted(serials)
    current = or_(column.not_after.is_(None), column.not_after >= unexpired_at)
    rows = update(revocations).where(column.issuer_id == issuer_id, current)
    for start in range(0, len(ordered), _CHUNK):
        chunk = rows.where(column.serial.in_(ordered[start : start + _CHUNK]))
        connection.execute(chunk.values(listed=False))
