"""An exact count of a migration's holders, at a cost that does not grow with their number.

A job stores how each holder stands, and the sums. A reader corrects those by judging again the few
that have since been issued to, been revoked, lost their account or been overtaken by time. Orders
come and go too quickly to store, so a reader also judges every holder that has an open one.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.fleet.standings import Judge, Standing
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.hierarchy.migration import Migration
from hashroot.store import censuses, leases, statistics
from hashroot.store.censuses import Census, Entry, Group
from hashroot.store.fleet import OpenOrder

STEP = 2000
MOST_CHANGES = 10_000
_CLOCK_SKEW = timedelta(minutes=1)


@dataclass(frozen=True)
class Count:
    """Holders by how they stand, and the first of the stuck. A sample has a `scale` above one."""

    groups: Counter[Group]
    stuck: list[Standing]
    scale: float = 1


def _basis(hierarchy: Hierarchy, migration: Migration) -> str:
    row = migration.row
    lines = [sorted(hierarchy.lineage(name)) for name in (row.source, row.issuer, row.root) if name]
    rules = [vars(row), lines, hierarchy.renews_by_itself(row.profile, "")]
    return hashlib.sha256(json.dumps(rules, default=str, sort_keys=True).encode()).hexdigest()


def _applies(census: Census, basis: str, now: datetime) -> bool:
    """A clock that was set back has undone what time did."""
    return census.basis == basis and census.at - _CLOCK_SKEW <= now


def read(
    snapshot: Connection,
    hierarchy: Hierarchy,
    migration: Migration,
    now: datetime,
    orders: Mapping[int, OpenOrder],
    start: int,
    limit: int,
) -> Count | None:
    """With the stuck from `start` on, over `limit` if there are. None if the job is far behind."""
    profile = migration.row.profile
    census = censuses.find(snapshot, profile)
    if not (
        census
        and census.next_holder is None
        and _applies(census, _basis(hierarchy, migration), now)
    ):
        return None
    now = max(now, census.at)
    changes = censuses.changes(snapshot, census, now, MOST_CHANGES)
    if not changes.complete:
        return None
    changed = changes.holders | orders.keys()
    wanted = sorted(
        changed.union(censuses.stuck(snapshot, profile, start, len(changed) + limit + 1))
    )
    judge, groups, stuck = Judge(hierarchy, migration, now, orders), census.counts.copy(), []
    for first in range(0, len(wanted), STEP):
        some = wanted[first : first + STEP]
        standings = list(judge.standings(snapshot, some))
        groups.subtract(censuses.groups_of(snapshot, profile, some))
        groups.update(each.group for each in standings)
        stuck += [each for each in standings if each.is_stuck and each.leaf.holder >= start]
    return Count(+groups, stuck[: limit + 1])


def keep_up(authority: Authority) -> None:
    with authority.database.read() as connection:
        stored = censuses.profiles(connection)
    for profile in sorted(stored | authority.hierarchy().migrations.keys()):
        with leases.claim(authority.database, [f"census:{profile}"]) as held:
            while held and _step(authority, profile) and not authority.stopping.is_set():
                pass


def _step(authority: Authority, profile: str) -> bool:
    """Whether there is more to do."""
    settled = statistics.settled_id(authority.database)
    hierarchy, now = authority.hierarchy(), clock.now()
    if (migration := hierarchy.migrations.get(profile)) is None:
        return _forget_some(authority, profile)
    basis = _basis(hierarchy, migration)
    with authority.database.snapshot() as connection:
        old = censuses.find(connection, profile)
        if old is None or not _applies(old, basis, now):
            if not settled:
                return False
            edition = old.edition if old else 0
            old = Census(
                profile=profile,
                edition=edition,
                basis=basis,
                next_holder=0,
                through_id=settled,
                at=now,
            )
        new = replace(old, edition=old.edition + 1, at=max(now, old.at))
        judge = Judge(hierarchy, migration, new.at, {})
        replaced: set[int] | tuple[int, int | None]
        if old.next_holder is not None:
            with closing(judge.standings(connection, old.next_holder)) as standings:
                found = list(islice(standings, STEP + 1))
            following = found.pop().leaf.holder if len(found) > STEP else None
            new = replace(new, next_holder=following)
            replaced, before, backlog, more = (
                (old.next_holder, following),
                Counter[Group](),
                [],
                True,
            )
        else:
            changes = censuses.changes(connection, old, new.at, STEP)
            through_id = max(old.through_id, min(settled, changes.last_id or settled))
            if not changes.holders and through_id - old.through_id < STEP:
                return False
            found = list(judge.standings(connection, changes.holders))
            new = replace(new, through_id=through_id)
            replaced, backlog = changes.holders, changes.backlog
            before = censuses.groups_of(connection, profile, replaced)
            more = not changes.complete and settled > 0
    new = replace(new, counts=old.counts + Counter(each.group for each in found) - before)
    with authority.database.write() as connection:
        if not censuses.replace(connection, new):
            return False
        censuses.rewrite(connection, profile, replaced, _entries(judge, found))
        censuses.dequeue(connection, backlog)
    return more


def _entries(judge: Judge, standings: Iterable[Standing]) -> list[Entry]:
    return [Entry(s.leaf.holder, s.group, s.is_stuck, judge.holds_until(s)) for s in standings]


def _forget_some(authority: Authority, profile: str) -> bool:
    with authority.database.write() as connection:
        if profile in authority.held_hierarchy(connection).migrations:
            return True
        censuses.forget_some(connection, profile, 5 * STEP)
        return profile in censuses.profiles(connection)
