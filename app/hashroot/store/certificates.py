"""The record of every certificate."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, insert, select

from hashroot.store.database import upsert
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
    before_id: int | None = None


_STORED = [f.name for f in fields(CertificateRow) if f.name in certificates.c and f.name != "id"]
_WITH_REVOCATION = select(certificates, revocations.c.revoked_at, revocations.c.reason).outerjoin(
    revocations,
    and_(
        revocations.c.issuer_id == certificates.c.issuer_id,
        revocations.c.serial == certificates.c.serial,
    ),
)


def add(
    connection: Connection, rows: Sequence[CertificateRow], names: Sequence[set[str]]
) -> list[int]:
    """Store certificates, each with the names by which it is found. Returns their ids."""
    statement = insert(certificates).returning(
        certificates.c.issuer_id, certificates.c.serial, certificates.c.id
    )
    stored = connection.execute(statement, [{f: getattr(row, f) for f in _STORED} for row in rows])
    assigned = {(issuer_id, serial): row_id for issuer_id, serial, row_id in stored}
    ids = [assigned[row.issuer_id, row.serial] for row in rows]
    index = [
        {"name": name, "certificate_id": row_id}
        for row_id, its_names in zip(ids, names, strict=True)
        for name in {name.lower() for name in its_names}
    ]
    if index:
        connection.execute(insert(certificate_names), index)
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
    column = banned_keys.c.fingerprint
    return set(connection.scalars(select(column).where(column.in_(fingerprints))))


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
    """Leaves, newest first."""
    column = certificates.c
    conditions: list[ColumnElement[bool]] = [column.profile.is_not(None)]
    conditions += [column.not_after < moment for moment in wanted.expires_before]
    conditions += [column.not_after >= moment for moment in wanted.expires_after]
    if wanted.serials:
        conditions.append(column.serial.in_(wanted.serials))
    if wanted.name is not None:
        named = select(certificate_names.c.certificate_id).where(_matches(wanted.name.lower()))
        conditions.append(column.id.in_(named))
    if wanted.issuer_id is not None:
        conditions.append(column.issuer_id == wanted.issuer_id)
    if wanted.profile is not None:
        conditions.append(column.profile == wanted.profile)
    if wanted.requested_by is not None:
        conditions.append(column.requested_by == wanted.requested_by)
    if wanted.revoked is not None:
        serial = revocations.c.serial
        conditions.append(serial.is_not(None) if wanted.revoked else serial.is_(None))
    if wanted.before_id is not None:
        conditions.append(column.id < wanted.before_id)
    query = _WITH_REVOCATION.where(*conditions).order_by(column.id.desc()).limit(limit)
    return _rows(connection, query)


def _matches(pattern: str) -> ColumnElement[bool]:
    if "*" not in pattern:
        return certificate_names.c.name == pattern
    for special in "!%_":
        pattern = pattern.replace(special, "!" + special)
    return certificate_names.c.name.like(pattern.replace("*", "%"), escape="!")


def _rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[CertificateRow]:
    return [CertificateRow(**row._asdict()) for row in connection.execute(query)]
