"""The record of every certificate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    func,
    literal,
    select,
    tuple_,
)

from hashroot.store import name_search
from hashroot.store.bulk import insert_rows
from hashroot.store.database import upsert
from hashroot.store.steering import pinned
from hashroot.store.tables import banned_keys, certificate_names, certificates, revocations


@dataclass(frozen=True, kw_only=True)
class CertificateRow:
    id: int = 0
    """Zero until stored."""
    serial: str
    issuer_id: int
    subject_issuer_id: int | None = None
    root_id: int | None = None
    profile: str | None = None
    subject: str
    names: list[str]
    key_algorithm: str
    key_is_quantum_safe: bool
    key_fingerprint: bytes
    not_before: datetime
    not_after: datetime
    requested_by: str
    der: bytes
    holder: int | None = None
    migration_id: int | None = None
    revoked_at: datetime | None = None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Search:
    serials: Sequence[str] = ()
    name: str | None = None
    issuer_id: int | None = None
    profile: str | None = None
    requested_by: str | None = None
    revoked: bool | None = None
    expires_before: Sequence[datetime] = ()
    expires_after: Sequence[datetime] = ()
    by_expiry: bool = False
    before_id: int | None = None
    """The last of the page before."""


STORED = [f.name for f in fields(CertificateRow) if f.name in certificates.c and f.name != "id"]
# Names to read beyond a page, for those that another filter drops.
_SPARE = 10
_WITH_REVOCATION = select(certificates, revocations.c.revoked_at, revocations.c.reason).outerjoin(
    revocations,
    and_(
        revocations.c.issuer_id == certificates.c.issuer_id,
        revocations.c.serial == certificates.c.serial,
    ),
)
_BANNED = select(banned_keys.c.fingerprint).where(banned_keys.c.fingerprint.in_(bindparam("among")))


def add(
    connection: Connection, rows: Sequence[CertificateRow], names: Sequence[set[str]]
) -> list[int]:
    """Store certificates, each with the names by which it is found. Returns their ids."""
    values = [{name: getattr(row, name) for name in STORED} for row in rows]
    stored = insert_rows(connection, certificates, values, ("issuer_id", "serial", "id"))
    assigned = {(issuer_id, serial): row_id for issuer_id, serial, row_id in stored}
    ids = [assigned[row.issuer_id, row.serial] for row in rows]
    index = [
        {"name": name, "certificate_id": row_id}
        for row_id, its_names in zip(ids, names, strict=True)
        for name in {name.lower() for name in its_names}
    ]
    insert_rows(connection, certificate_names, index)
    return ids


def with_serial(connection: Connection, serial: str) -> list[CertificateRow]:
    """Several only where certificates from other CAs were imported."""
    return _rows(connection, _WITH_REVOCATION.where(certificates.c.serial == serial))


def with_ids(connection: Connection, ids: Collection[int]) -> dict[int, CertificateRow]:
    rows = _rows(connection, _WITH_REVOCATION.where(certificates.c.id.in_(ids)))
    return {row.id: row for row in rows}


def with_key(connection: Connection, fingerprint: bytes) -> list[CertificateRow]:
    return _rows(connection, _WITH_REVOCATION.where(certificates.c.key_fingerprint == fingerprint))


def ban_key(connection: Connection, fingerprints: Collection[bytes], at: datetime) -> None:
    rows = [{"fingerprint": fingerprint, "banned_at": at} for fingerprint in fingerprints]
    connection.execute(upsert(connection, banned_keys).on_conflict_do_nothing(), rows)


def banned(connection: Connection, fingerprints: Collection[bytes]) -> set[bytes]:
    return set(connection.scalars(_BANNED, {"among": list(fingerprints)}))


def count(connection: Connection) -> int:
    return connection.scalars(select(func.count()).select_from(certificates)).one()


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(certificates.c.id))) or 0


def last_expiry(connection: Connection, issuer_id: int) -> datetime | None:
    latest = select(func.max(certificates.c.not_after))
    found: datetime | None = connection.scalar(latest.where(certificates.c.issuer_id == issuer_id))
    return found


def signed_by(connection: Connection, issuer_id: int) -> Iterator[bytes]:
    query = select(certificates.c.der).where(certificates.c.issuer_id == issuer_id)
    yield from connection.scalars(query.execution_options(yield_per=500))


def of_issuers(connection: Connection) -> list[CertificateRow]:
    """Every CA certificate, oldest first."""
    # A comparison, unlike IS NOT NULL, makes both databases use the index.
    rows = _rows(connection, _WITH_REVOCATION.where(certificates.c.subject_issuer_id > 0))
    return sorted(rows, key=lambda row: row.id)


def search(connection: Connection, wanted: Search, limit: int) -> list[CertificateRow]:
    """Leaves: the newest first, or with `by_expiry` the last to expire."""
    column = certificates.c
    query = _WITH_REVOCATION.where(*_conditions(wanted)).limit(limit)
    order = _newest_by("not_after") if wanted.by_expiry else _newest_by()
    if wanted.name is not None:
        pattern, enough = wanted.name.lower(), limit + _SPARE
        below = last_id(connection) + 1
        if wanted.before_id is not None and not wanted.by_expiry:
            below = min(below, wanted.before_id)
        ids = name_search.newest(connection, pattern, below, enough)
        rows = _rows(connection, query.where(column.id.in_(ids)).order_by(*order)) if ids else []
        if len(ids) < enough or (len(rows) == limit and not wanted.by_expiry):
            return rows
        named = select(certificate_names.c.certificate_id)
        query = query.where(column.id.in_(named.where(name_search.matches(pattern))))
    elif not wanted.by_expiry and not wanted.serials:
        order = _index_order(connection, wanted)
    return _rows(connection, query.order_by(*order))


def _equalities(wanted: Search) -> dict[str, object]:
    values = {name: getattr(wanted, name) for name in ("requested_by", "profile", "issuer_id")}
    return {name: value for name, value in values.items() if value is not None}


def _index_order(connection: Connection, wanted: Search) -> list[ColumnElement[Any]]:
    """Newest first, in terms that only one filter's index serves.

    Otherwise PostgreSQL walks back through every id for a value that is common, but only of old.
    """
    column, equalities = certificates.c, _equalities(wanted)
    if wanted.revoked:
        return [revocations.c.certificate_id.desc()]
    leading = list(equalities)
    if len(leading) > 1:  # follow the one that was last seen longest ago
        newest = (
            select(column.id).where(pinned(column[name], value)).order_by(*_newest_by(name))
            for name, value in equalities.items()
        )
        ids = connection.execute(select(*(each.limit(1).scalar_subquery() for each in newest)))
        leading = [min(zip((each or 0 for each in ids.one()), leading, strict=True))[1]]
    return _newest_by(*leading)


def _newest_by(*names: str) -> list[ColumnElement[Any]]:
    return [certificates.c[name].desc() for name in (*names, "id")]


def _conditions(wanted: Search) -> Iterator[ColumnElement[bool]]:
    column = certificates.c
    yield column.profile.is_not(None)
    yield from (column.not_after < moment for moment in wanted.expires_before)
    yield from (column.not_after >= moment for moment in wanted.expires_after)
    if wanted.serials:
        yield column.serial.in_(wanted.serials)
    for name, value in _equalities(wanted).items():
        yield pinned(column[name], value)
    row_id = revocations.c.certificate_id if wanted.revoked else column.id
    if wanted.revoked is not None:
        yield row_id == column.id if wanted.revoked else revocations.c.serial.is_(None)
    if wanted.before_id is not None and wanted.by_expiry:
        last = certificates.alias("last")
        its_expiry = select(last.c.not_after).where(last.c.id == wanted.before_id)
        place = tuple_(its_expiry.scalar_subquery(), literal(wanted.before_id, BigInteger))
        yield tuple_(column.not_after, column.id) < place
    elif wanted.before_id is not None:
        yield row_id < wanted.before_id


def _rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[CertificateRow]:
    return [CertificateRow(**row._asdict()) for row in connection.execute(query)]
