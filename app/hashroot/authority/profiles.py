"""Operators' own profiles."""

from hashroot.authority.access import Actor
from hashroot.authority.builtin_profiles import BUILTIN_PROFILES
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy
from hashroot.crypto.base import Family
from hashroot.errors import ConflictError, RefusedError
from hashroot.models.profiles import Profile, Route
from hashroot.store import audit, fleet, issuers


def put_profile(authority: Authority, actor: Actor, profile: Profile) -> Profile:
    with authority.database.write() as connection:
        hierarchy = changing_hierarchy(connection)
        _check_references(hierarchy, profile)
        if "defaults" not in profile.model_fields_set:
            profile = profile.model_copy(update={"defaults": _implied_defaults(profile)})
        definition = profile.model_dump(mode="json")
        issuers.put_profile(connection, profile.name, definition)
        if migration := hierarchy.migrations.get(profile.name):
            kept = migration.routes_after_edit(hierarchy.profile(profile.name), profile)
            routes = {family: route.model_dump() for family, route in kept.items()}
            fleet.change(connection, migration.row.id, routes=routes)
        audit.record(connection, actor.event("profile.put", profile.name, definition=definition))
    return profile


def delete_profile(authority: Authority, actor: Actor, name: str) -> None:
    """Deleting a changed built-in profile brings back the original."""
    with authority.database.write() as connection:
        hierarchy = changing_hierarchy(connection)
        name = hierarchy.profile(name).name
        if name in hierarchy.migrations:
            raise ConflictError("migration_open", f"finish the migration of {name} first")
        if not issuers.delete_profile(connection, name):
            assert name in BUILTIN_PROFILES
            raise ConflictError("builtin_profile", f"{name} is built in; it can only be replaced")
        audit.record(connection, actor.event("profile.delete", name))


def _implied_defaults(profile: Profile) -> dict[Family, Route]:
    """The stock routes, kept to the issuers listed, and with no hash-based key for TLS."""
    listed = profile.issuers
    return {
        family: route if not listed or route.issuer in listed else Route(issuer=listed[0])
        for family, route in profile.defaults.items()
        if not (family.hash_based and profile.is_for_tls)
    }


def _check_references(hierarchy: Hierarchy, profile: Profile) -> None:
    routes = list(profile.defaults.values()) if "defaults" in profile.model_fields_set else []
    stock = {route.issuer for route in Profile.model_fields["defaults"].default.values()}
    for name in {*profile.issuers, *(route.issuer for route in routes)} - stock:
        if hierarchy.issuer(name).is_root:
            raise RefusedError("issuer_is_root", f"{name} is a root, and roots sign no leaves")
    for root in filter(None, (route.root for route in routes)):
        if not hierarchy.issuer(root).is_root:
            raise RefusedError("no_such_chain", f"{root} is not a root")
