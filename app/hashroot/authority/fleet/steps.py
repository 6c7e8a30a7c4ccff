"""What an operator does to a migration. Each step is one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.fleet import progress, routing
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.hierarchy.migration import Migration, Wave
from hashroot.errors import ConflictError, NotFoundError, RefusedError
from hashroot.identity.principals import Principal
from hashroot.models.common import Request
from hashroot.models.fleet import (
    Counts,
    FinishRequest,
    MigrationInfo,
    MigrationRequest,
    Pace,
    Phase,
    WidenRequest,
)
from hashroot.store import certificates, fleet, issuers
from hashroot.store.fleet import MigrationRow

_EVERYONE = 100


def _wave(connection: Connection, share: float, pace: Pace) -> dict[str, object]:
    within, last_id = clock.parse_duration(pace.within), certificates.last_id(connection)
    return Wave(share=share, at=clock.now(), within=within, last_id=last_id).model_dump(mode="json")


def _draft(
    connection: Connection, hierarchy: Hierarchy, principal: Principal, request: MigrationRequest
) -> MigrationRow:
    if other := hierarchy.migrations.get(request.profile):
        raise ConflictError(
            "migration_open",
            f"a migration of {request.profile} is {other.phase.words}; finish it first",
        )
    routes = routing.routes(hierarchy, request, clock.now())
    issuer, root = routing.destination(hierarchy, request)
    return MigrationRow(
        profile=request.profile,
        phase=Phase.RUNNING,
        source=request.source,
        issuer=issuer,
        root=root,
        key_algorithm=request.key_algorithm,
        routes={family: route.model_dump() for family, route in routes.items()},
        waves=[_wave(connection, request.share, request)],
        started_by=principal.name,
        started_at=clock.now(),
    )


def preview(authority: Authority, principal: Principal, request: MigrationRequest) -> MigrationInfo:
    hierarchy = authority.hierarchy()
    with authority.database.read() as connection:
        row = replace(_draft(connection, hierarchy, principal, request), phase=Phase.PREVIEW)
    return progress.describe(authority, Migration(row, hierarchy.lineage))


def start(authority: Authority, principal: Principal, request: MigrationRequest) -> MigrationInfo:
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        fleet.add(connection, _draft(connection, hierarchy, principal, request))
        details = request.model_dump(mode="json", exclude={"profile"})
        principal.record(connection, "migration.start", request.profile, **details)
    return progress.of_profile(authority, request.profile)


@dataclass(frozen=True)
class _Step:
    """The open transaction of one step of a migration."""

    connection: Connection
    hierarchy: Hierarchy
    migration: Migration

    def change(self, **values: object) -> None:
        fleet.change(self.connection, self.migration.row.id, **values)

    def restart(self, phase: Phase, pace: Pace) -> None:
        """Windows begin again from now, or those long past would all fall due at once."""
        self.change(phase=phase, waves=[_wave(self.connection, self.migration.share, pace)])


def _open(hierarchy: Hierarchy, profile: str) -> Migration:
    name = hierarchy.profile(profile).name
    if name not in hierarchy.migrations:
        raise NotFoundError("no_migration", f"the profile {name} has no open migration")
    return hierarchy.migrations[name]


@contextmanager
def _step(
    authority: Authority,
    principal: Principal,
    profile: str,
    verb: str,
    request: Request,
    *phases: Phase,
) -> Iterator[_Step]:
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        migration = _open(hierarchy, profile)
        name = migration.row.profile
        if migration.phase not in phases:
            raise ConflictError(
                "wrong_phase",
                f"the migration of {name} is {migration.phase.words}; "
                f"{verb} is for one that is {' or '.join(each.words for each in phases)}",
            )
        yield _Step(connection, hierarchy, migration)
        details = request.model_dump(mode="json")
        principal.record(connection, f"migration.{verb}", name, **details)


def widen(
    authority: Authority, principal: Principal, profile: str, request: WidenRequest
) -> MigrationInfo:
    with _step(authority, principal, profile, "widen", request, Phase.RUNNING) as step:
        if request.share < step.migration.share:
            raise RefusedError(
                "share_smaller",
                f"{step.migration.share:g}% are selected already; to take some back, roll back",
            )
        if request.share > step.migration.share:
            wave = _wave(step.connection, request.share, request)
            step.change(waves=[*step.migration.row.waves, wave])
    return progress.of_profile(authority, profile)


def pause(authority: Authority, principal: Principal, profile: str) -> MigrationInfo:
    with _step(
        authority, principal, profile, "pause", Request(), Phase.RUNNING, Phase.PAUSED
    ) as step:
        step.change(phase=Phase.PAUSED)
    return progress.of_profile(authority, profile)


def resume(authority: Authority, principal: Principal, profile: str, pace: Pace) -> MigrationInfo:
    with _step(
        authority, principal, profile, "resume", pace, Phase.PAUSED, Phase.ROLLING_BACK
    ) as step:
        step.restart(Phase.RUNNING, pace)
    return progress.of_profile(authority, profile)


def roll_back(
    authority: Authority, principal: Principal, profile: str, pace: Pace
) -> MigrationInfo:
    phases = Phase.RUNNING, Phase.PAUSED, Phase.ROLLING_BACK
    with _step(authority, principal, profile, "rollback", pace, *phases) as step:
        step.restart(Phase.ROLLING_BACK, pace)
    return progress.of_profile(authority, profile)


def finish(
    authority: Authority, principal: Principal, profile: str, request: FinishRequest
) -> MigrationInfo:
    """The routes become the profile's own; after a rollback, the profile stays as it was."""
    # Counted first: it takes a while, and issuance waits for the step.
    counted = _open(authority.hierarchy(), profile)
    found = progress.describe(authority, counted, progress.STUCK_KEPT, exact=True)
    phases = Phase.RUNNING, Phase.ROLLING_BACK
    with _step(authority, principal, profile, "finish", request, *phases) as step:
        migration = step.migration
        if migration.row != counted.row:
            raise ConflictError("migration_changed", "it changed meanwhile; look, and try again")
        forward = migration.phase is Phase.RUNNING
        faults = _faults(step) if forward else []
        if faults and not request.force:
            raise ConflictError("migration_incomplete", f"{faults[0]}; mend that, or roll back")
        if not request.force:
            _require_complete(migration, found.counts)
        if forward:
            moved = migration.applied_to(step.hierarchy.profile(profile))
            issuers.put_profile(step.connection, moved.name, moved.model_dump(mode="json"))
        step.change(
            phase=Phase.FINISHED if forward else Phase.ROLLED_BACK,
            ended_at=clock.now(),
            outcome=progress.outcome_of(found),
        )
    finished = progress.of_profile(authority, profile)
    finished.warnings += faults
    return finished


def _faults(step: _Step) -> list[str]:
    """Once the routes are the profile's own, a renewal has no usual route to fall back on."""
    profile, now = step.hierarchy.profile(step.migration.row.profile), clock.now()
    return [
        f"the new route of {profile.name} cannot issue for {family} keys: {fault}"
        for family, route in step.migration.routes.items()
        if (fault := routing.fault_of(step.hierarchy, profile, route, now))
    ]


def _require_complete(migration: Migration, counts: Counts) -> None:
    if migration.phase is Phase.RUNNING and migration.share < _EVERYONE:
        raise ConflictError(
            "migration_incomplete",
            f"only {migration.share:g}% are selected; widen it to 100%, or finish by force",
        )
    if counts.waiting or counts.stuck:
        raise ConflictError(
            "migration_incomplete",
            f"{counts.waiting} are waiting and {counts.stuck} are stuck; "
            "finish by force to leave them to their usual renewal",
        )
