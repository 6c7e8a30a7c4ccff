"""Migrations of a fleet, and where each of its holders stands."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, exists, false, func, insert, select, update

from hashroot.store.acme_orders import Status
from hashroot.store.planner_hints import inline, planned_afresh
from hashroot.store.search_terms import ACME_ACTOR
from hashroot.store.tables import (
    acme_accounts,
    acme_authorizations,
    acme_orders,
    certificates,
    fleet_migrations,
    revocations,
)


@dataclass(frozen=True, kw_only=True)
class MigrationRow:
    """A stored migration of one profile's certificates to another issuer or root."""

    id: int = 0
    """Zero until stored."""
    profile: str
    phase: str
    source: str
    issuer: str | None
    root: str | None
    key_algorithm: str | None
    routes: dict[str, Any]
    waves: list[dict[str, Any]]
    started_by: str
    started_at: datetime
    ended_at: datetime | None = None
    outcome: dict[str, Any] | None = None


class LeafSummary(NamedTuple):
    """What a migration needs to know of a leaf."""

    id: int
    holder: int
    migration_id: int | None
    issuer_id: int
    root_id: int
    key_algorithm: str
    key_is_quantum_safe: bool
    serial: str
    subject: str
    names: list[str]
    requested_by: str
    not_after: datetime


class OpenOrder(NamedTuple):
    """An ACME order that has produced no certificate, with its error if it has one."""

    account_id: str
    names: list[str]
    error: dict[str, str] | None


_SUMMARY = [certificates.c[name] for name in LeafSummary._fields]


def add(connection: Connection, row: MigrationRow) -> None:
    values = {name: value for name, value in vars(row).items() if name != "id"}
    connection.execute(insert(fleet_migrations).values(values))


def change(connection: Connection, migration_id: int, **values: object) -> None:
    row = update(fleet_migrations).where(fleet_migrations.c.id == migration_id)
    connection.execute(row.values(values))


def migrations(connection: Connection, *, open_only: bool = False) -> list[MigrationRow]:
    """Newest first."""
    query = select(fleet_migrations).order_by(fleet_migrations.c.id.desc())
    if open_only:
        query = query.where(fleet_migrations.c.ended_at.is_(None))
    return [MigrationRow(**row._asdict()) for row in connection.execute(query)]


def leaf_summaries(connection: Connection, ids: Collection[int]) -> dict[int, LeafSummary]:
    rows = connection.execute(select(*_SUMMARY).where(certificates.c.id.in_(ids))) if ids else ()
    return {row.id: LeafSummary(*row) for row in rows}


def latest_of(connection: Connection, holder: int) -> LeafSummary | None:
    query = select(*_SUMMARY).where(certificates.c.holder == holder)
    row = connection.execute(query.order_by(certificates.c.id.desc()).limit(1)).first()
    return LeafSummary(*row) if row else None


def holders(
    connection: Connection,
    migration: MigrationRow,
    source: Collection[int],
    now: datetime,
    which: Collection[int] | int = 0,
) -> Generator[tuple[list[LeafSummary], str | None, bool], None, None]:
    """In the order of holders: its valid leaves, oldest first, its ACME account's status and, if
    the migration routed the newest, whether the holder had one from the source before.

    `which` is some holders, or the one to begin with.
    """
    column, earlier, profile = certificates.c, certificates.alias("earlier").c, migration.profile
    from_source = exists().where(
        earlier.holder == column.holder,
        earlier.id < column.id,
        earlier.issuer_id.in_(source) | earlier.root_id.in_(source),
        earlier.migration_id.is_distinct_from(migration.id),
    )
    was_at_source = case((column.migration_id == migration.id, from_source), else_=false())
    revoked = exists().where(
        revocations.c.issuer_id == column.issuer_id, revocations.c.serial == column.serial
    )
    account = acme_accounts.c.id == func.substr(column.requested_by, len(ACME_ACTOR) + 1)
    if isinstance(which, int):
        chosen, of_profile = column.holder >= inline(which), column.profile == profile
    else:  # joining nothing to the profile keeps the planner off its index
        chosen, of_profile = planned_afresh(column.holder, which), column.profile + "" == profile
    query = (
        select(*_SUMMARY, acme_accounts.c.status, was_at_source)
        .outerjoin(acme_accounts, account & column.requested_by.startswith(ACME_ACTOR))
        .where(chosen, of_profile, column.not_after > now, ~revoked)
        .order_by(column.holder, column.id)
    )
    with connection.execute(query.execution_options(yield_per=2000)) as rows:
        for _, its_rows in groupby(rows, attrgetter("holder")):
            its = list(its_rows)
            yield [LeafSummary(*row[:-2]) for row in its], its[-1].status, bool(its[-1][-1])


def orders_without_certificate(
    connection: Connection, profile: str, expiring_after: datetime
) -> Iterator[OpenOrder]:
    """Oldest first."""
    order, part = acme_orders.c, acme_authorizations.c
    query = (
        select(order.id, order.account_id, order.error, part.value, part.wildcard)
        .join(acme_authorizations)
        .where(order.profile == profile, order.status != Status.VALID)
        .where(order.expires_at >= expiring_after)
        .order_by(order.expires_at, order.id)
    )
    for _, group in groupby(connection.execute(query), attrgetter("id")):
        rows = list(group)
        names = [f"*.{row.value}" if row.wildcard else row.value for row in rows]
        yield OpenOrder(rows[0].account_id, names, rows[0].error)
