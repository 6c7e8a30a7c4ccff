"""Issuers and profiles."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from hashroot.store.database import upsert
from hashroot.store.tables import issuers, profiles


@dataclass(frozen=True, kw_only=True)
class IssuerRow:
    """A stored issuer: a root or intermediate CA, without its certificates."""

    id: int = 0
    """Zero until stored."""
    name: str
    status: str
    is_root: bool
    algorithm: str
    subject: bytes
    spki: bytes
    key_identifier: bytes
    key_id: str | None
    alt_spki: bytes | None = None
    alt_key_id: str | None = None
    responder_key_id: str | None = None
    responder_serial: str | None = None
    cmp_key_id: str | None = None
    cmp_serial: str | None = None
    responder_key_store: str | None = None
    shard_folders: dict[str, list[str]] | None = None
    shard_count: int | None = None
    shard_folder: str | None = None
    successor_id: int | None = None
    crl_until: datetime | None = None
    path_length: int | None
    permitted_names: list[str]
    excluded_names: list[str]
    policies: list[str] | None = None
    created_at: datetime


def all_issuers(connection: Connection) -> list[IssuerRow]:
    rows = connection.execute(select(issuers).order_by(issuers.c.id))
    return [IssuerRow(**row._asdict()) for row in rows]


def add(connection: Connection, row: IssuerRow) -> int:
    values = {name: getattr(row, name) for name in set(issuers.c.keys()) - {"id"}}
    added: int = connection.scalars(insert(issuers).returning(issuers.c.id), values).one()
    return added


def change(connection: Connection, issuer_id: int, **values: object) -> None:
    connection.execute(update(issuers).where(issuers.c.id == issuer_id).values(values))


def shard_folders(connection: Connection, issuer_id: int) -> dict[str, list[str]]:
    return connection.scalar(select(issuers.c.shard_folders).filter_by(id=issuer_id)) or {}


def all_profiles(connection: Connection) -> list[dict[str, Any]]:
    return list(connection.scalars(select(profiles.c.definition).order_by(profiles.c.name)))


def put_profile(connection: Connection, name: str, definition: dict[str, Any]) -> None:
    statement = upsert(connection, profiles).values(name=name, definition=definition)
    connection.execute(
        statement.on_conflict_do_update(index_elements=["name"], set_={"definition": definition})
    )


def delete_profile(connection: Connection, name: str) -> bool:
    return connection.execute(delete(profiles).where(profiles.c.name == name)).rowcount == 1
