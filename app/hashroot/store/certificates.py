"""The record of every certificate."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    and_,
    bindparam,
    func,
    select,
)

from hashroot.pkix.crl import Reason
from hashroot.store import search_terms
from hashroot.store.bulk import insert_rows
from hashroot.store.database import upsert
from hashroot.store.planner_hints import pinned
from hashroot.store.tables import banned_keys, certificate_names, certificates, revocations


@dataclass(frozen=True, kw_only=True)
class CertificateRow:
    """A stored certificate, of a leaf or a CA, with its revocation if that was read too."""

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


FIELDS = [f.name for f in fields(CertificateRow) if f.name in certificates.c and f.name != "id"]
STORED = [column.name for column in certificates.c if column.name != "id"]
_WITH_REVOCATION = select(
    *certificates.c["id", *FIELDS], revocations.c.revoked_at, revocations.c.reason
).outerjoin(
    revocations,
    and_(
        revocations.c.issuer_id == certificates.c.issuer_id,
        revocations.c.serial == certificates.c.serial,
    ),
)
_BANNED = select(banned_keys.c.fingerprint).where(banned_keys.c.fingerprint.in_(bindparam("among")))


def columns_of(row: CertificateRow) -> dict[str, Any]:
    """Each of `STORED`."""
    return {name: getattr(row, name) for name in FIELDS} | search_terms.derive(row)


def add(
    connection: Connection, rows: Sequence[CertificateRow], names: Sequence[set[str]]
) -> list[int]:
    """Store certificates, each with the names by which it is found. Returns their ids."""
    values = list(map(columns_of, rows))
    stored = insert_rows(connection, certificates, values, ("issuer_id", "serial", "id"))
    assigned = {(issuer_id, serial): row_id for issuer_id, serial, row_id in stored}
    ids = [assigned[row.issuer_id, row.serial] for row in rows]
    add_names(connection, ids, names)
    return ids


def add_names(connection: Connection, ids: Sequence[int], names: Sequence[set[str]]) -> None:
    index = [
        {"name": name, "certificate_id": row_id}
        for row_id, its_names in zip(ids, names, strict=True)
        for name in {name.lower() for name in its_names}
    ]
    insert_rows(connection, certificate_names, index)


def with_serial(connection: Connection, serial: str) -> list[CertificateRow]:
    """The certificates with this serial. Only imports from other CAs can make it several."""
    return with_serials(connection, [serial])


def with_serials(connection: Connection, serials: Collection[str]) -> list[CertificateRow]:
    return _rows(connection, _WITH_REVOCATION.where(certificates.c.serial.in_(serials)))


def lock(connection: Connection, *ids: int, to_revoke: bool) -> None:
    """Orders a revocation wholly before or after whatever the certificate's holder is storing."""
    query = select(certificates.c.id).where(certificates.c.id.in_(ids)).order_by(certificates.c.id)
    connection.execute(query.with_for_update(read=not to_revoke, key_share=to_revoke))


def valid_of_holder(
    connection: Connection, holder: int, now: datetime, limit: int
) -> list[CertificateRow]:
    """Those that are neither revoked nor expired, newest first."""
    query = _WITH_REVOCATION.where(
        certificates.c.holder == holder,
        certificates.c.not_after >= now,
        revocations.c.revoked_at.is_(None),
    )
    return _rows(connection, query.order_by(certificates.c.id.desc()).limit(limit))


def with_ids(connection: Connection, ids: Collection[int]) -> dict[int, CertificateRow]:
    rows = _rows(connection, _WITH_REVOCATION.where(certificates.c.id.in_(ids)))
    return {row.id: row for row in rows}


def of_these_issuers(
    connection: Connection, ids: Collection[int], issuer_ids: Collection[int]
) -> list[CertificateRow]:
    """Those of `ids` that one of the issuers signed."""
    column = certificates.c
    query = _WITH_REVOCATION.where(column.id.in_(ids), (column.issuer_id + 0).in_(issuer_ids))
    return _rows(connection, query) if ids and issuer_ids else []


def serials(connection: Connection, ids: Collection[int]) -> list[str]:
    query = select(certificates.c.serial).where(certificates.c.id.in_(ids))
    return list(connection.scalars(query)) if ids else []


def newest_names(connection: Connection, requester: str, limit: int) -> list[list[str]]:
    column = certificates.c
    query = select(column.names).where(pinned(column.requested_by, requester)).limit(limit)
    return list(connection.scalars(query.order_by(column.requested_by.desc(), column.id.desc())))


def with_key(connection: Connection, fingerprint: bytes) -> list[CertificateRow]:
    return with_keys(connection, [fingerprint])


def with_keys(connection: Connection, fingerprints: Collection[bytes]) -> list[CertificateRow]:
    query = _WITH_REVOCATION.where(certificates.c.key_fingerprint.in_(fingerprints))
    return _rows(connection, query)


def uncompromised_of_same_keys(connection: Connection, ids: Collection[int]) -> list[int]:
    """Those that a compromise of these certificates' keys would end, or give that reason."""
    column = certificates.c
    keys = select(column.key_fingerprint).where(column.id.in_(ids)).correlate(None)
    reason = select(revocations.c.reason).where(revocations.c.certificate_id == column.id)
    grave = [each.value for each in Reason if each.is_compromise]
    query = select(column.id).where(
        column.key_fingerprint.in_(keys), func.coalesce(reason.scalar_subquery(), "").not_in(grave)
    )
    return list(connection.scalars(query))


def around(connection: Connection, row_id: int, each_way: int) -> list[CertificateRow]:
    """The nearest earlier and later leaves of the same lineage, oldest first."""
    column, own = certificates.c, certificates.alias("own").c
    lineage = select(own.lineage).where(own.id == row_id).scalar_subquery()
    query = _WITH_REVOCATION.where(column.lineage == lineage).limit(each_way)
    earlier = _rows(connection, query.where(column.id < row_id).order_by(column.id.desc()))
    later = _rows(connection, query.where(column.id > row_id).order_by(column.id))
    return [*reversed(earlier), *later]


def of_profiles(connection: Connection, profiles: Collection[str]) -> list[CertificateRow]:
    return _rows(connection, _WITH_REVOCATION.where(certificates.c.profile.in_(profiles)))


def ban_keys(connection: Connection, since: Mapping[bytes, datetime]) -> None:
    rows = [{"fingerprint": fingerprint, "banned_at": at} for fingerprint, at in since.items()]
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


def _rows(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[CertificateRow]:
    return [CertificateRow(**row._asdict()) for row in connection.execute(query)]
