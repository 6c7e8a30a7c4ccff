"""Where a fleet stands, from its census or by reading every holder."""

from collections import Counter
from collections.abc import Generator
from contextlib import closing
from typing import Any

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.fleet import census, routing
from hashroot.authority.fleet.census import Count
from hashroot.authority.fleet.standings import BYSTANDER, NEWCOMER, Judge, Standing, open_orders
from hashroot.authority.hierarchy.migration import HOLDERS, Migration
from hashroot.errors import BadInputError, NotFoundError
from hashroot.models.common import Page
from hashroot.models.fleet import (
    Counts,
    MigrationInfo,
    MigrationSummary,
    Obstacle,
    Phase,
    StuckHolder,
)
from hashroot.store import fleet, ledger
from hashroot.store.censuses import Group

STUCK_PAGE = 50
STUCK_KEPT = 1000
# Holders come in the order of a hash, so the first ones are a random sample.
SAMPLE = 10_000


def summarise(migration: Migration) -> MigrationSummary:
    row = migration.row
    return MigrationSummary(
        profile=row.profile,
        phase=migration.phase,
        source=row.source,
        issuer=row.issuer,
        root=row.root,
        key_algorithm=row.key_algorithm,
        share=migration.share,
        routes=migration.routes,
        started_by=row.started_by,
        started_at=row.started_at,
        due_at=max(wave.at + wave.within for wave in migration.waves),
        ended_at=row.ended_at,
    )


def _all(authority: Authority) -> list[Migration]:
    with authority.database.read() as connection:
        rows = fleet.migrations(connection)
    lineage = authority.hierarchy().lineage
    return [Migration(row, lineage) for row in rows]


def list_migrations(authority: Authority) -> Page[MigrationSummary]:
    return Page(items=list(map(summarise, _all(authority))), next_cursor=None)


def of_profile(
    authority: Authority,
    profile: str,
    limit: int = STUCK_PAGE,
    cursor: str | None = None,
    *,
    exact: bool = False,
) -> MigrationInfo:
    """Its open migration, or else its last."""
    for migration in _all(authority):
        if migration.row.profile == profile.strip().lower():
            return describe(authority, migration, limit, cursor, exact=exact)
    name = authority.hierarchy().profile(profile).name
    raise NotFoundError("no_migration", f"the profile {name} has had no migration")


def describe(
    authority: Authority,
    migration: Migration,
    limit: int = STUCK_PAGE,
    cursor: str | None = None,
    *,
    exact: bool = False,
) -> MigrationInfo:
    summary = summarise(migration)
    try:
        start = min(max(int(cursor or "0", 16), 0), HOLDERS - 1)
    except ValueError:
        raise BadInputError("bad_cursor", "the cursor is not one that this list gave") from None
    if outcome := migration.row.outcome:
        return _as_it_ended(summary, outcome, start, limit)
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.snapshot() as connection:
        orders = open_orders(connection, migration)
        judge = Judge(hierarchy, migration, now, orders)
        count = census.read(connection, hierarchy, migration, now, orders, start, limit) or _scan(
            judge.standings(connection), start, limit, exact=exact or cursor is not None
        )
        states = ledger.states(connection)
    counts, rest = _sum_up(count, hierarchy.safe_chains(now)), count.stuck[limit:]
    stuck = Page[StuckHolder](
        items=[each.as_stuck() for each in count.stuck[:limit]],
        next_cursor=f"{rest[0].leaf.holder:x}" if rest else None,
    )
    backwards = migration.phase is Phase.ROLLING_BACK
    warnings = [] if backwards else routing.warnings_for(hierarchy, summary, states, now)
    return MigrationInfo(**dict(summary), counts=counts, stuck=stuck, warnings=warnings)


def outcome_of(found: MigrationInfo) -> dict[str, Any]:
    """What is kept of a migration that ends so."""
    left = [each.model_dump(mode="json") for each in found.stuck.items]
    return found.counts.model_dump(mode="json") | {"left_stuck": left}


def _as_it_ended(
    summary: MigrationSummary, outcome: dict[str, Any], start: int, limit: int
) -> MigrationInfo:
    counts, left, end = Counts.model_validate(outcome), outcome.get("left_stuck", []), start + limit
    cursor = f"{end:x}" if end < len(left) else None
    stuck = Page[StuckHolder](items=left[start:end], next_cursor=cursor)
    unlisted = f"of the {counts.stuck:,} that were stuck at the end, {len(left):,} are on record"
    warnings = [unlisted] if counts.stuck > len(left) else []
    return MigrationInfo(**dict(summary), counts=counts, stuck=stuck, warnings=warnings)


def _scan(
    standings: Generator[Standing, None, None], start: int, limit: int, *, exact: bool
) -> Count:
    groups, stuck = Counter[Group](), list[Standing]()
    with closing(standings):
        for seen, standing in enumerate(standings):
            if seen == SAMPLE and not exact:
                return Count(groups, stuck, HOLDERS / standing.leaf.holder)
            groups[standing.group] += 1
            if standing.is_stuck and standing.leaf.holder >= start and len(stuck) <= limit:
                stuck.append(standing)
    return Count(groups, stuck)


def _sum_up(count: Count, safe_chains: set[tuple[int, int]]) -> Counts:
    tally, obstacles = Counter[str](), Counter[Obstacle]()
    for group, holders in count.groups.items():
        if group.status in set(Obstacle):
            obstacles[Obstacle(group.status)] += holders
            tally["stuck"] += holders
        elif group.status != BYSTANDER:
            tally[group.status] += holders
        if group.status not in (BYSTANDER, NEWCOMER):
            tally["total"] += holders
            if group.key_is_quantum_safe and (group.issuer_id, group.root_id) in safe_chains:
                tally["quantum_safe"] += holders
    scaled = {name: round(holders * count.scale) for name, holders in tally.items()}
    by_reason = {reason: round(holders * count.scale) for reason, holders in obstacles.items()}
    return Counts(**scaled, obstacles=by_reason, estimated=count.scale > 1)
