"""How far a migration has taken one holder: moved, waiting, or stuck and why."""

from collections.abc import Collection, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.acme.orders import LIFE as ORDER_LIFE
from hashroot.authority.acme.renewal import LONGEST_POLL
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.hierarchy.migration import Migration, holder_of
from hashroot.models.fleet import Obstacle, Phase, StuckHolder
from hashroot.store import fleet
from hashroot.store.acme_orders import Status
from hashroot.store.censuses import Group
from hashroot.store.fleet import LeafSummary, OpenOrder
from hashroot.store.search_terms import ACME_ACTOR

# Neither is in a migration's total. The first holds nothing of the source's, nor began on the new
# route.
BYSTANDER, NEWCOMER = "bystanders", "newcomers"

# A client learns of its window only when it next asks.
_GRACE = LONGEST_POLL + timedelta(minutes=5)

_Stuck = tuple[Obstacle, str]


@dataclass(frozen=True, slots=True)
class Standing:
    """A holder's newest valid leaf, its ACME account's status, and what those mean."""

    leaf: LeafSummary
    account: str | None
    status: str | _Stuck
    until: datetime
    """When a leaf that it rests on expires."""

    @property
    def is_stuck(self) -> bool:
        return not isinstance(self.status, str)

    @property
    def group(self) -> Group:
        leaf, status = self.leaf, self.status if isinstance(self.status, str) else self.status[0]
        return Group(status, leaf.issuer_id, leaf.root_id, leaf.key_is_quantum_safe)

    def as_stuck(self) -> StuckHolder:
        assert not isinstance(self.status, str)
        leaf = self.leaf
        return StuckHolder(
            serial=leaf.serial,
            names=leaf.names or [leaf.subject],
            requested_by=leaf.requested_by,
            account=leaf.requested_by.removeprefix(ACME_ACTOR) if self.account else None,
            not_after=leaf.not_after,
            reason=self.status[0],
            detail=self.status[1],
        )


def open_orders(connection: Connection, migration: Migration) -> dict[int, OpenOrder]:
    """By holder, the newest since the migration began that has produced no certificate."""
    profile, since = migration.row.profile, migration.waves[0].at
    return {
        holder_of(ACME_ACTOR + order.account_id, profile, order.names): order
        for order in fleet.orders_without_certificate(connection, profile, since + ORDER_LIFE)
    }


class Judge:
    """A migration's rules at one moment."""

    def __init__(
        self,
        hierarchy: Hierarchy,
        migration: Migration,
        now: datetime,
        orders: Mapping[int, OpenOrder],
    ) -> None:
        self._hierarchy, self._migration, self._now = hierarchy, migration, now
        self._orders = orders

    def standings(
        self, connection: Connection, which: Collection[int] | int = 0
    ) -> Generator[Standing, None, None]:
        """Of some holders or from one on, in their order. One with no valid leaf has none."""
        migration = self._migration
        holders = fleet.holders(connection, migration.row, migration.source, self._now, which)
        with closing(holders):
            for (*older, leaf), account, was_at_source in holders:
                outside, until = self._outside(leaf, was_at_source), leaf.not_after
                # One that renewed on a third route is counted while it still has the old chain.
                if outside == BYSTANDER and (old := list(filter(migration.at_source, older))):
                    outside, until = None, min(until, max(each.not_after for each in old))
                yield Standing(leaf, account, outside or self._status(leaf, account), until)

    def holds_until(self, standing: Standing) -> datetime:
        """When time alone may change it."""
        window = self._migration.window(standing.leaf) if standing.status == "waiting" else None
        return min(standing.until, window.ends_at + _GRACE) if window else standing.until

    def _outside(self, leaf: LeafSummary, was_at_source: bool) -> str | None:
        migration = self._migration
        if migration.at_source(leaf) or (migration.routed(leaf) and was_at_source):
            return None
        if not (migration.routed(leaf) and migration.on_target_chain(leaf)):
            return BYSTANDER
        # Only a rollback asks anything of it.
        return None if migration.phase is Phase.ROLLING_BACK else NEWCOMER

    def _status(self, leaf: LeafSummary, account: str | None) -> str | _Stuck:
        migration = self._migration
        if migration.phase is Phase.ROLLING_BACK:
            if not migration.routed(leaf):
                return "moved"
        elif migration.arrived(leaf):
            return "moved"
        elif not migration.selects(leaf.holder):
            return "not_selected"
        elif migration.routed(leaf) and migration.on_target_chain(leaf):
            return Obstacle.KEY_UNCHANGED, (
                f"it renewed with a {leaf.key_algorithm} key; "
                f"set its client to {migration.row.key_algorithm}"
            )
        elif migration.wave_for(leaf) is None and (
            migration.routed(leaf) or migration.phase is not Phase.PAUSED
        ):
            issuer, root = (self._hierarchy.by_id[i].name for i in (leaf.issuer_id, leaf.root_id))
            return Obstacle.NOT_ROUTED, (
                f"its newest certificate is from {issuer} under {root}: its request names them, "
                "the new chain could not issue for it, or it renewed before it was to move"
            )
        return self._obstacle(leaf, account) or "waiting"

    def _obstacle(self, leaf: LeafSummary, account: str | None) -> _Stuck | None:
        """What keeps a holder from the renewal that is asked of it."""
        profile = self._migration.row.profile
        if account is None and not self._hierarchy.renews_by_itself(profile, leaf.requested_by):
            return Obstacle.NOT_ACME, "it was not issued over ACME; have its requester ask again"
        if account not in (None, Status.VALID):
            return Obstacle.ACCOUNT_CLOSED, f"its account is {account}"
        order = self._orders.get(leaf.holder)
        if order and order.error:
            return Obstacle.ORDER_FAILED, order.error["detail"]
        window = self._migration.window(leaf)
        if window is None or self._now < window.ends_at + _GRACE:
            return None
        if order:
            return Obstacle.ORDER_UNFINISHED, "it placed an order, but got no certificate for it"
        return Obstacle.NOT_RENEWING, (
            f"it was due by {clock.format_time(window.ends_at)}; "
            "its client is down, runs seldom, or reads no renewal information"
        )
