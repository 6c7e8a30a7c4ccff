"""The single row that says which CA a database belongs to."""

import secrets
from dataclasses import dataclass, field, fields
from datetime import datetime

from sqlalchemy import Connection, insert, select, update

from hashroot import clock
from hashroot.store.tables import ca

_GENERATION = select(ca.c.generation)
_HELD_GENERATION = _GENERATION.with_for_update(read=True)


@dataclass(frozen=True)
class Identity:
    id: str
    organization: str
    created_at: datetime
    initialized: bool
    generation: str
    nonce_key: bytes = field(repr=False, default_factory=lambda: secrets.token_bytes(32))


def identity(connection: Connection) -> Identity | None:
    row = connection.execute(select(*(ca.c[each.name] for each in fields(Identity)))).first()
    return Identity(**row._asdict()) if row else None


def create(connection: Connection, organization: str) -> Identity:
    created = Identity(secrets.token_hex(16), organization, clock.now(), False, _new_generation())
    connection.execute(insert(ca).values(vars(created)))
    return created


def mark_initialized(connection: Connection) -> None:
    connection.execute(update(ca).values(initialized=True))


def generation(connection: Connection, *, hold: bool = False) -> str:
    """With `hold`, the hierarchy cannot change until this transaction ends."""
    found: str = connection.execute(_HELD_GENERATION if hold else _GENERATION).scalar_one()
    return found


def audit_key(connection: Connection) -> tuple[str, bytes] | None:
    key_id, spki = connection.execute(select(ca.c.audit_key_id, ca.c.audit_spki)).one()
    return (key_id, spki) if key_id else None


def set_audit_key(connection: Connection, key_id: str, spki: bytes) -> None:
    connection.execute(update(ca).values(audit_key_id=key_id, audit_spki=spki))


def lock(connection: Connection) -> None:
    """Keep every other such transaction waiting until this one ends."""
    connection.execute(select(ca.c.id).with_for_update())


def lock_hierarchy(connection: Connection) -> None:
    """Call first in a transaction that changes what processes cache, or revokes a token."""
    connection.execute(update(ca).values(generation=_new_generation()))


def _new_generation() -> str:
    # Random, because a restored database would repeat a count.
    return secrets.token_hex(8)
