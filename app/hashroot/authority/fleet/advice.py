"""The key algorithm that an ACME order asks its client for."""

from functools import partial

from hashroot.authority.context import Authority
from hashroot.authority.fleet.migration import holder_of
from hashroot.store import fleet
from hashroot.store.acme_orders import OPEN, Order


def key_algorithm(authority: Authority, order: Order) -> str | None:
    if order.status not in OPEN:
        return None
    hierarchy = authority.hierarchy()
    profile = hierarchy.profiles.get(order.profile)
    if profile and (migration := hierarchy.migrations.get(profile.name)):
        names = (each.name for each in order.authorizations)
        holder = holder_of(fleet.ACME_ACTOR + order.account_id, profile.name, names)
        with authority.database.read() as connection:
            if migration.takes(holder, partial(fleet.latest_of, connection)):
                profile = migration.applied_to(profile)
    return profile.preferred_key_algorithm if profile else None
