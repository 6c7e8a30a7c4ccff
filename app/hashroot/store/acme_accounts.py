"""ACME accounts, their external bindings, and the nonces that they have spent."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    Text,
    bindparam,
    cast,
    delete,
    exists,
    insert,
    or_,
    select,
    update,
)

from hashroot.store import censuses
from hashroot.store.database import upsert
from hashroot.store.lookups import Lookup
from hashroot.store.search_terms import ACME_ACTOR
from hashroot.store.tables import (
    acme_accounts,
    acme_bindings,
    acme_nonces,
    banned_keys,
    ca,
    certificates,
)


@dataclass(frozen=True, kw_only=True, repr=False)
class Binding:
    """An external account binding: a MAC key, and the limits of the accounts made with it."""

    id: str
    mac_key: bytes
    description: str
    names: list[str]
    profiles: list[str]
    preauthorized: bool
    max_accounts: int
    accounts: int = 0
    created_at: datetime
    revoked_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Account:
    """An ACME account (RFC 8555, 7.1.2)."""

    id: str
    key_fingerprint: bytes
    jwk: dict[str, str]
    contact: list[str]
    status: str
    binding_id: str | None
    created_at: datetime


@dataclass(frozen=True)
class AccountStatus:
    """An account, with all else that decides whether its request is let in."""

    account: Account
    key_is_banned: bool
    generation: str


_FIELDS = acme_accounts.c.keys()
_WITH_ID = select(acme_accounts).where(acme_accounts.c.id == bindparam("wanted"))
_BY_ID, _HELD = Lookup(_WITH_ID), Lookup(_WITH_ID.with_for_update(key_share=True))
_BY_KEY = Lookup(
    select(acme_accounts).where(acme_accounts.c.key_fingerprint == bindparam("wanted"))
)


def add_binding(connection: Connection, new: Binding) -> None:
    connection.execute(insert(acme_bindings).values(vars(new)))


def binding(connection: Connection, binding_id: str, *, hold: bool = False) -> Binding | None:
    query = select(acme_bindings).where(acme_bindings.c.id == binding_id)
    row = connection.execute(query.with_for_update() if hold else query).first()
    return Binding(**row._asdict()) if row else None


def bindings(connection: Connection, after: str, limit: int) -> list[Binding]:
    query = select(acme_bindings).where(acme_bindings.c.id > after).order_by(acme_bindings.c.id)
    return [Binding(**row._asdict()) for row in connection.execute(query.limit(limit))]


def change_binding(connection: Connection, binding_id: str, **values: object) -> None:
    connection.execute(update(acme_bindings).where(acme_bindings.c.id == binding_id).values(values))


def add(connection: Connection, new: Account) -> bool:
    """False if an account has this key already."""
    statement = upsert(connection, acme_accounts).values(vars(new)).on_conflict_do_nothing()
    return connection.scalar(statement.returning(acme_accounts.c.id)) is not None


def find(connection: Connection, account_id: str, *, hold: bool = False) -> Account | None:
    """With `hold`, nobody else can change it until this transaction ends."""
    return _one(connection, _HELD if hold else _BY_ID, account_id)


def statuses(connection: Connection, account_ids: Collection[str]) -> dict[str, AccountStatus]:
    # In a few sizes, since each is planned by itself.
    size = 1 << (len(account_ids) - 1).bit_length()
    wanted = {f"id{i}": each for i, each in zip(range(size), itertools.cycle(account_ids))}
    found = (
        AccountStatus(_account(values), banned, generation)
        for banned, generation, *values in _statuses(size).rows(connection, wanted)
    )
    return {each.account.id: each for each in found}


@cache
def _statuses(size: int) -> Lookup:
    # An account's key is never a composite, so it has this fingerprint alone.
    banned = exists().where(banned_keys.c.fingerprint == acme_accounts.c.key_fingerprint)
    query = select(banned, select(ca.c.generation).scalar_subquery(), acme_accounts)
    return Lookup(query.where(acme_accounts.c.id.in_([bindparam(f"id{i}") for i in range(size)])))


def with_key(connection: Connection, fingerprint: bytes) -> Account | None:
    return _one(connection, _BY_KEY, fingerprint)


def page(
    connection: Connection,
    after: str,
    limit: int,
    text: str = "",
    or_requesters: Select[str] | None = None,
) -> list[Account]:
    """With `text`, those that hold it in their id, their contacts or their binding."""
    account, bound = acme_accounts.c, acme_bindings.c
    query = select(acme_accounts).where(account.id > after).order_by(account.id)
    if text:
        columns = (account.id, account.contact, bound.id, bound.description, bound.names)
        holds = (cast(each, Text).icontains(text, autoescape=True) for each in columns)
        named = (ACME_ACTOR + account.id).in_(() if or_requesters is None else or_requesters)
        query = query.outerjoin(acme_bindings).where(or_(*holds, named))
    return [Account(**row._asdict()) for row in connection.execute(query.limit(limit))]


def with_bindings(
    connection: Connection, ids: Collection[str]
) -> dict[str, tuple[Account, Binding | None]]:
    rows = connection.execute(select(acme_accounts).where(acme_accounts.c.id.in_(ids)))
    accounts = [Account(**row._asdict()) for row in rows]
    named = acme_bindings.c.id.in_({each.binding_id for each in accounts if each.binding_id})
    rows = connection.execute(select(acme_bindings).where(named))
    bound = {row.id: Binding(**row._asdict()) for row in rows}
    return {each.id: (each, bound.get(each.binding_id)) for each in accounts}


def change(connection: Connection, account_id: str, **values: object) -> None:
    connection.execute(update(acme_accounts).where(acme_accounts.c.id == account_id).values(values))
    if values.get("status", "valid") != "valid":
        censuses.note(connection, certificates.c.requested_by == ACME_ACTOR + account_id)


def change_bound(connection: Connection, binding_id: str, **values: object) -> None:
    bound = acme_accounts.c.binding_id == binding_id
    # Held in the order in which a batch of certificates holds them, so that neither deadlocks.
    held = select(acme_accounts.c.id).where(bound).order_by(acme_accounts.c.id)
    connection.execute(held.with_for_update(key_share=True)).all()
    connection.execute(update(acme_accounts).where(bound).values(values))
    actors = select(ACME_ACTOR + acme_accounts.c.id).where(bound)
    censuses.note(connection, certificates.c.requested_by.in_(actors))


def spend_nonces(connection: Connection, expiries: Mapping[str, datetime]) -> set[str]:
    """Returns those that had not been spent before."""
    rows = [{"nonce": nonce, "expires_at": expiries[nonce]} for nonce in sorted(expiries)]
    statement = upsert(connection, acme_nonces).values(rows).on_conflict_do_nothing()
    return set(connection.scalars(statement.returning(acme_nonces.c.nonce)))


def forget_nonces_before(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(acme_nonces).where(acme_nonces.c.expires_at < moment))


def _one(connection: Connection, lookup: Lookup, wanted: str | bytes) -> Account | None:
    return next(map(_account, lookup.rows(connection, {"wanted": wanted})), None)


def _account(values: Sequence[Any]) -> Account:
    return Account(**dict(zip(_FIELDS, values, strict=True)))
