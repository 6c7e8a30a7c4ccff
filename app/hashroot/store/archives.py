"""The record of archive files, and moving rows out of the database and back."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, exists, func, insert, literal, select, tuple_, update

from hashroot.store import censuses, search_blocks, statistics, tables
from hashroot.store import certificates as stored_certificates
from hashroot.store.bulk import insert_rows
from hashroot.store.certificates import CertificateRow
from hashroot.store.planner_hints import inline, planned_afresh
from hashroot.store.tables import archives, audit_checkpoints, audit_events, certificates

LEAVES, AUDIT = "leaves", "audit"

_CHUNK = 1000
_LEAF = certificates.c


@dataclass(frozen=True, kw_only=True)
class Archive:
    """One file."""

    name: str
    kind: str
    created_at: datetime
    records: int
    size: int
    sha256: str
    earliest: datetime
    latest: datetime
    after_position: int | None = None
    last_hash: bytes | None = None
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def last_position(self) -> int:
        return (self.after_position or 0) + self.records


def add(connection: Connection, archive: Archive) -> None:
    connection.execute(insert(archives).values(vars(archive)))


def newest(
    connection: Connection, kind: str | None, limit: int | None, before: str | None = None
) -> list[Archive]:
    column = archives.c
    query = select(archives).order_by(column.created_at.desc(), column.name.desc()).limit(limit)
    if before:
        mark = archives.alias().c
        its_place = select(mark.created_at, mark.name).where(mark.name == before)
        query = query.where(tuple_(column.created_at, column.name) < its_place.scalar_subquery())
    rows = connection.execute(query.filter_by(kind=kind) if kind else query)
    return [Archive(**row._asdict()) for row in rows]


def with_leaves_in_date(connection: Connection, now: datetime, limit: int) -> list[str]:
    query = select(archives.c.name).where(archives.c.kind == LEAVES, archives.c.latest >= now)
    return list(connection.scalars(query.order_by(archives.c.name).limit(limit)))


def find(connection: Connection, name: str) -> Archive | None:
    row = connection.execute(select(archives).filter_by(name=name)).first()
    return Archive(**row._asdict()) if row else None


def last_of_trail(connection: Connection) -> Archive | None:
    position = archives.c.after_position
    query = select(archives).where(position.is_not(None)).order_by(position.desc()).limit(1)
    row = connection.execute(query).first()
    return Archive(**row._asdict()) if row else None


def archived_position(connection: Connection) -> int:
    return last.last_position if (last := last_of_trail(connection)) else 0


def totals(connection: Connection) -> dict[str, int]:
    query = select(archives.c.kind, func.sum(archives.c.records)).group_by(archives.c.kind)
    return {LEAVES: 0, AUDIT: 0} | {kind: int(n) for kind, n in connection.execute(query)}


def indexes_of(connection: Connection, key_id: str) -> dict[int, str]:
    """The archive of each leaf that this stateful key signed, by its index."""
    query = select(*archives.c["name", "notes"]).filter_by(kind=LEAVES)
    return {
        index: name
        for name, notes in connection.execute(query.order_by(archives.c.created_at))
        for index in notes.get("indexes", {}).get(key_id, ())
    }


def expired_leaves(
    connection: Connection,
    before: datetime,
    after: CertificateRow | None,
    except_profiles: Collection[str],
    limit: int,
) -> list[CertificateRow]:
    """In the order of expiry. None that a job or the stored tally has yet to deal with."""
    counted = connection.scalar(select(tables.tallies.c.through_id)) or 0
    # SQLite would give the id of its newest row to the next.
    last = min(counted, stored_certificates.last_id(connection) - 1)
    unconfirmed = tables.cmp_transactions.c
    query = select(_LEAF.id).where(
        _LEAF.not_after < before,
        _LEAF.id + 0 <= last,
        _LEAF.root_id.is_not(None),
        (_LEAF.profile + "").not_in([*except_profiles, ""]),
        _LEAF.id.not_in(select(tables.pending_revocations.c.certificate_id)),
        ~exists().where(unconfirmed.due_at.is_not(None), unconfirmed.serial == _LEAF.serial),
    )
    if after:
        mark = tuple_(literal(after.not_after, tables.UtcTime), inline(after.id))
        query = query.where(tuple_(_LEAF.not_after, _LEAF.id) > mark)
    ids = connection.scalars(query.order_by(_LEAF.not_after, _LEAF.id).limit(limit)).all()
    rows = stored_certificates.with_ids(connection, ids)
    return [rows[each] for each in ids]


def _chunks(ids: Sequence[int]) -> Iterator[Sequence[int]]:
    return (ids[start : start + _CHUNK] for start in range(0, len(ids), _CHUNK))


def delete_leaves(connection: Connection, ids: Sequence[int]) -> int:
    """Returns how many were there. Their revocations stay."""
    referring = (
        *(tables.certificate_names.c.certificate_id, tables.idempotency_keys.c.certificate_id),
        *(tables.renewal_windows.c.certificate_id, tables.last_leaves.c.id),
    )
    deleted = 0
    for chunk in _chunks(sorted(ids)):
        for column in referring:
            connection.execute(delete(column.table).where(planned_afresh(column, chunk)))
        deleted += connection.execute(
            delete(certificates).where(planned_afresh(_LEAF.id, chunk))
        ).rowcount
    search_blocks.forget_emptied(connection, ids)
    return deleted


def put_back(
    connection: Connection, rows: Sequence[CertificateRow], names: Sequence[set[str]]
) -> None:
    """Under their own ids, which revocations refer to. Call in a new generation."""
    values = [{"id": row.id, **stored_certificates.columns_of(row)} for row in rows]
    insert_rows(connection, certificates, values)
    stored_certificates.add_names(connection, [row.id for row in rows], names)
    revoked = tables.revocations.c
    its_id = select(_LEAF.id).where(
        _LEAF.issuer_id == revoked.issuer_id, _LEAF.serial == revoked.serial
    )
    for chunk in _chunks([row.id for row in rows]):
        censuses.note(connection, planned_afresh(_LEAF.id, chunk))
        named = select(*_LEAF["issuer_id", "serial"]).where(planned_afresh(_LEAF.id, chunk))
        meanwhile = update(tables.revocations).where(
            tuple_(revoked.issuer_id, revoked.serial).in_(named)
        )
        connection.execute(meanwhile.values(certificate_id=its_id.scalar_subquery()))
    # Both summaries take it that no id appears below what they have seen.
    search_blocks.forget_from(connection, min(row.id for row in rows))
    statistics.start_afresh(connection)


def checkpoints_after(connection: Connection, position: int) -> Iterator[dict[str, Any]]:
    """Oldest first."""
    column = audit_checkpoints.c
    query = select(column.position, column.content).order_by(column.position).limit(_CHUNK)
    while rows := connection.execute(query.where(column.position > position)).all():
        yield from (row.content for row in rows)
        position = rows[-1].position


def delete_some_of_trail(connection: Connection, through: int, limit: int) -> bool:
    """Whether any were left. The checkpoint at `through` stays, to vouch for that place."""
    position = audit_events.c.position
    first = connection.scalar(select(func.min(position)).where(position.is_not(None)))
    if first is None or first > through:
        return False
    last = min(through, first + limit - 1)
    connection.execute(delete(audit_events).where(position.between(inline(first), inline(last))))
    passed = audit_checkpoints.c.position <= min(last, through - 1)
    connection.execute(delete(audit_checkpoints).where(passed))
    return True
