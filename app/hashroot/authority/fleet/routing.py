"""Working out a migration's routes before it starts, and what an operator should know of them."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from hashroot.authority.hierarchy import Chain, Hierarchy, Issuer, best_by_root
from hashroot.authority.issuance import specimens
from hashroot.authority.keys import key_state
from hashroot.authority.keys.signing import require_active
from hashroot.crypto import algorithms
from hashroot.crypto.base import Family
from hashroot.errors import HashrootError, RefusedError
from hashroot.models.fleet import MigrationRequest, MigrationSummary
from hashroot.models.profile_fields import Route
from hashroot.models.profiles import Profile
from hashroot.store.ledger import KeyState


def destination(hierarchy: Hierarchy, request: MigrationRequest) -> tuple[str | None, str | None]:
    """The intermediate and the root. Either may be left open."""
    target = hierarchy.issuer(request.target)
    if target.is_root and request.root not in (None, target.name):
        raise RefusedError("two_roots", f"{target.name} is a root itself; leave out the other")
    if request.root and not hierarchy.issuer(request.root).is_root:
        raise RefusedError("no_such_chain", f"{request.root} is not a root")
    if request.source == target.name and not (request.key_algorithm or request.root):
        raise RefusedError("nothing_to_move", "the source and the target are the same")
    return (None, target.name) if target.is_root else (target.name, request.root)


def routes(hierarchy: Hierarchy, request: MigrationRequest, now: datetime) -> dict[Family, Route]:
    """For each key family that the source serves, and for the one that is asked for."""
    profile, source = hierarchy.profile(request.profile), hierarchy.issuer(request.source)
    issuer, root = destination(hierarchy, request)
    leaving = {
        family: route
        for family, route in profile.defaults.items()
        if _leads_to(hierarchy, route, source)
    }
    if not leaving:
        raise RefusedError(
            "nothing_to_move", f"the profile {profile.name} sends no keys to {source.name}"
        )
    if request.key_algorithm:
        family = _family_to_ask_for(profile, request.key_algorithm)
        first = next(iter(leaving.values()))
        usual = profile.defaults.get(family, first)
        leaving.setdefault(family, Route(issuer=usual.issuer, root=usual.root or first.root))
    return {
        family: _reroute(hierarchy, issuer or route.issuer, root, route.root, now)
        for family, route in leaving.items()
    }


def _family_to_ask_for(profile: Profile, key_algorithm: str) -> Family:
    algorithm = algorithms.by_name(key_algorithm)
    if not profile.takes(key_algorithm) or (algorithm.hash_based and profile.is_for_tls):
        raise RefusedError(
            "key_not_allowed", f"the profile {profile.name} cannot ask for {key_algorithm} keys"
        )
    return algorithm.family


def _leads_to(hierarchy: Hierarchy, route: Route, source: Issuer) -> bool:
    if route.issuer not in hierarchy.issuers:
        return False
    issuer, wanted = hierarchy.current(route.issuer), hierarchy.lineage(source.name)
    if not source.is_root:
        return issuer.id in wanted
    if route.root:
        return hierarchy.current(route.root).id in wanted
    return any(chain.root.id in wanted for chain in hierarchy.chains(issuer))


def _reroute(
    hierarchy: Hierarchy, name: str, root: str | None, present_root: str | None, now: datetime
) -> Route:
    issuer = hierarchy.current(name)
    require_active(issuer)
    roots = best_by_root(hierarchy.live_chains(issuer, now))
    if not roots or (root and root not in roots):
        raise RefusedError(
            "no_such_chain",
            f"{issuer.name} has no live chain to {root or 'any root'}; "
            f"run `hashroot issuer cross-certify {issuer.name} --parent {root or 'ROOT'}` first, "
            "or move only another issuer's leaves, with that issuer as both source and target",
        )
    line = (
        hierarchy.lineage(present_root)
        if present_root and present_root in hierarchy.issuers
        else set()
    )
    stays = any(chain.root.id in line for chain in roots.values())
    return Route(issuer=issuer.name, root=root or (present_root if stays else None))


def warnings_for(
    hierarchy: Hierarchy, migration: MigrationSummary, states: Mapping[str, KeyState], now: datetime
) -> list[str]:
    profile = hierarchy.profile(migration.profile)
    found: list[str] = []
    for family, route in migration.routes.items():
        issuer = hierarchy.current(route.issuer)
        chains = best_by_root(hierarchy.live_chains(issuer, now))
        if refusal := key_state.refusal(hierarchy.locks, issuer, issuer.state(states), now):
            found.append(f"those who are selected will be refused: {refusal.detail}")
        if fault := fault_of(hierarchy, profile, route, now):
            found.append(
                f"{issuer.name} cannot issue, so renewals take the profile's usual route: {fault}"
            )
        elif route.root in chains:
            found += _about_chain(profile, chains[route.root])
            if family != Family.CLASSICAL and not chains[route.root].quantum_safe:
                found.append(f"{family} keys will get a chain that is not quantum-safe")
        else:
            found.append(
                f"no root is named, so certificates may end at any of {', '.join(chains)}; "
                "name the one that the fleet trusts"
            )
    asked = migration.key_algorithm or profile.preferred_key_algorithm
    if Family.CLASSICAL in migration.routes and not (
        asked and algorithms.by_name(asked).quantum_safe
    ):
        found.append("classical leaf keys stay classical, and are not quantum-safe on any chain")
    if profile.reenroll or profile.factory_identities:
        if Family.CLASSICAL in migration.routes:
            found.append(
                "a device whose TLS library cannot load a certificate from the new issuer cannot "
                "renew over EST afterwards, not even to roll back; begin with a small share"
            )
    elif not profile.acme:
        found.append(f"{profile.name} is not offered over ACME, so nobody is asked to renew")
    return list(dict.fromkeys(found))


def fault_of(hierarchy: Hierarchy, profile: Profile, route: Route, now: datetime) -> str | None:
    try:
        specimens.require_working(hierarchy, profile, route, now)
    except HashrootError as error:
        return error.detail
    return None


def _about_chain(profile: Profile, chain: Chain) -> Iterator[str]:
    yield f"whoever checks these certificates must trust {chain.root.name} beforehand"
    if profile.is_for_tls:
        for link in chain.links:
            algorithm = link.issuer.signatory.public_key.algorithm
            if algorithm.stateful or algorithm.experimental:
                yield f"stock TLS libraries cannot verify {algorithm.name} ({link.issuer.name})"
