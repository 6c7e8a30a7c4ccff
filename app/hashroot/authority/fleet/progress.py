"""Where a fleet stands: moved, waiting, or stuck and why."""

from collections import Counter
from datetime import datetime, timedelta

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.acme.orders import LIFE as ORDER_LIFE
from hashroot.authority.acme.renewal import LONGEST_POLL
from hashroot.authority.context import Authority
from hashroot.authority.fleet import course
from hashroot.authority.fleet.migration import HOLDERS, Migration, holder_of
from hashroot.authority.hierarchy import Hierarchy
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
from hashroot.store import fleet
from hashroot.store.acme_orders import Status
from hashroot.store.fleet import ACME_ACTOR, Held

STUCK_PAGE = 50
# Holders come in the order of a hash, so the first ones are a random sample.
SAMPLE = 10_000
# A client learns of its window only when it next asks.
_GRACE = LONGEST_POLL + timedelta(minutes=5)

_Stuck = tuple[Obstacle, str]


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
    stuck: Page[StuckHolder] = Page(items=[], next_cursor=None)
    if migration.row.outcome:
        counts = Counts.model_validate(migration.row.outcome)
        return MigrationInfo(**dict(summary), counts=counts, stuck=stuck, warnings=[])
    try:
        start = int(cursor or "0", 16)
    except ValueError:
        raise BadInputError("bad_cursor", "the cursor is not one that this list gave") from None
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.snapshot() as connection:
        census = _Census(connection, hierarchy, migration, now)
        counts, stuck = census.take(start, limit, exact=exact or cursor is not None)
    backwards = migration.phase is Phase.ROLLING_BACK
    warnings = [] if backwards else course.cautions(hierarchy, summary, now)
    return MigrationInfo(**dict(summary), counts=counts, stuck=stuck, warnings=warnings)


class _Census:
    def __init__(
        self, connection: Connection, hierarchy: Hierarchy, migration: Migration, now: datetime
    ) -> None:
        self._connection, self._hierarchy, self._migration = connection, hierarchy, migration
        self._now = now
        profile, since = migration.row.profile, migration.waves[0].at
        self._orders = {
            holder_of(ACME_ACTOR + order.account_id, profile, order.names): order
            for order in fleet.orders_without_certificate(connection, profile, since + ORDER_LIFE)
        }

    def take(self, start: int, limit: int, *, exact: bool) -> tuple[Counts, Page[StuckHolder]]:
        migration, safe_chains = self._migration, self._hierarchy.safe_chains(self._now)
        tally: Counter[str] = Counter()
        obstacles: Counter[Obstacle] = Counter()
        page: Page[StuckHolder] = Page(items=[], next_cursor=None)
        holders, scale = fleet.holders(self._connection, migration.row.profile, self._now), 1.0
        for seen, (held, account) in enumerate(holders):
            if seen == SAMPLE and not exact:
                scale = HOLDERS / held.holder
                holders.close()
                break
            if not (migration.routed(held) or migration.at_source(held)):
                continue
            standing = self._standing(held, account)
            tally["total"] += 1
            tally[standing if isinstance(standing, str) else "stuck"] += 1
            if held.key_is_quantum_safe and (held.issuer_id, held.root_id) in safe_chains:
                tally["quantum_safe"] += 1
            if isinstance(standing, str):
                continue
            obstacles[standing[0]] += 1
            if held.holder >= start and len(page.items) < limit:
                page.items.append(_stuck(held, account, standing))
            elif held.holder >= start and page.next_cursor is None:
                page.next_cursor = f"{held.holder:x}"
        counts = {name: round(count * scale) for name, count in tally.items()}
        by_reason = {reason: round(count * scale) for reason, count in obstacles.items()}
        return Counts(**counts, obstacles=by_reason, estimated=scale > 1), page

    def _standing(self, held: Held, account: str | None) -> str | _Stuck:
        migration = self._migration
        if migration.phase is Phase.ROLLING_BACK:
            if not migration.routed(held):
                return "moved"
        elif migration.arrived(held):
            return "moved"
        elif not migration.selects(held.holder):
            return "not_selected"
        elif migration.routed(held) and migration.on_target_chain(held):
            return Obstacle.KEY_UNCHANGED, (
                f"it renewed with a {held.key_algorithm} key; "
                f"set its client to {migration.row.key_algorithm}"
            )
        elif migration.wave_for(held) is None and (
            migration.routed(held) or migration.phase is not Phase.PAUSED
        ):
            issuer, root = (self._hierarchy.by_id[i].name for i in (held.issuer_id, held.root_id))
            return Obstacle.NOT_ROUTED, (
                f"it renewed, but from {issuer} under {root}: its request names them, "
                "or the new chain could not issue for it"
            )
        return self._obstacle(held, account) or "waiting"

    def _obstacle(self, held: Held, account: str | None) -> _Stuck | None:
        """What keeps a holder from the renewal that is asked of it."""
        if account is None:
            return Obstacle.NOT_ACME, "it was not issued over ACME; have its requester ask again"
        if account != Status.VALID:
            return Obstacle.ACCOUNT_CLOSED, f"its account is {account}"
        order = self._orders.get(held.holder)
        if order and order.error:
            return Obstacle.ORDER_FAILED, order.error["detail"]
        window = self._migration.window(held)
        if window is None or self._now < window.ends_at + _GRACE:
            return None
        if order:
            return Obstacle.ORDER_UNFINISHED, "it placed an order, but got no certificate for it"
        return Obstacle.NOT_RENEWING, (
            f"it was due by {clock.format_time(window.ends_at)}; "
            "its client is down, runs seldom, or reads no renewal information"
        )


def _stuck(held: Held, account: str | None, why: _Stuck) -> StuckHolder:
    return StuckHolder(
        serial=held.serial,
        names=held.names or [held.subject],
        requested_by=held.requested_by,
        account=held.requested_by.removeprefix(ACME_ACTOR) if account else None,
        not_after=held.not_after,
        reason=why[0],
        detail=why[1],
    )
