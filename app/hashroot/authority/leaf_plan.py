"""Deciding whether a CSR gets a certificate, from whom, and what it will say."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache, partial

from cryptography import x509
from cryptography.x509.oid import NameOID

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.hierarchy import Chain, Hierarchy, Issuer, best_by_root
from hashroot.authority.leaf_names import Naming, grant_names
from hashroot.authority.signing import backdated, require_active
from hashroot.crypto.base import Algorithm, PublicKey
from hashroot.errors import ConflictError, ForbiddenError, RefusedError
from hashroot.models.access import Role
from hashroot.models.certificates import CertificateRequest
from hashroot.models.profiles import USAGES, Profile, Route
from hashroot.pkix import constraints, names
from hashroot.pkix.csr import Csr
from hashroot.pkix.extensions import RawExtension
from hashroot.pkix.template import Locations, Template, key_usage

# With less than this left, a rotated root gives way to its successor.
_HANDOVER = timedelta(days=7)


@dataclass(frozen=True)
class LeafPlan:
    csr: Csr
    profile: Profile
    issuer: Issuer
    chain: Chain
    naming: Naming
    not_before: datetime
    not_after: datetime
    warnings: list[str]
    migration_id: int | None = None

    def template(self, locations: Locations) -> Template:
        key, profile = self.csr.public_key, self.profile
        usages = ["digital_signature"]
        if key.algorithm.enciphers and "codeSigning" not in profile.extended_key_usages:
            usages.append("key_encipherment")
        return Template(
            signatory=self.issuer.signatory,
            subject=self.naming.subject.public_bytes(),
            public_key=key,
            key_identifier=key.key_identifier,
            alt_public_key=self.csr.alt_public_key,
            not_before=self.not_before,
            not_after=self.not_after,
            key_usage=key_usage(*usages),
            alt_names=self.naming.alt_names,
            locations=locations,
            extensions=_purposes(tuple(profile.extended_key_usages), tuple(profile.policies)),
        )


@lru_cache(maxsize=256)
def _purposes(usages: tuple[str, ...], policies: tuple[str, ...]) -> tuple[RawExtension, ...]:
    oids = [USAGES.get(usage) or x509.ObjectIdentifier(usage) for usage in dict.fromkeys(usages)]
    extensions: list[x509.ExtensionType] = [x509.ExtendedKeyUsage(oids)]
    if policies:
        listed = map(x509.ObjectIdentifier, dict.fromkeys(policies))
        extensions.append(x509.CertificatePolicies(x509.PolicyInformation(o, None) for o in listed))
    return tuple(map(RawExtension.of, extensions))


def plan_leaf(
    hierarchy: Hierarchy,
    actor: Actor,
    request: CertificateRequest,
    csr: Csr,
    profile: Profile,
    now: datetime,
    *,
    stock: bool = False,
) -> LeafPlan:
    algorithm = csr.public_key.algorithm
    for key in csr.keys:
        _require_key_allowed(hierarchy, key, profile)
    naming = grant_names(csr, profile)
    _require_in_scope(actor, profile, naming)
    route = _route(hierarchy, actor, request, profile, algorithm)
    if request.issuer is None and route.issuer not in hierarchy.issuers:
        raise RefusedError(
            "no_default_issuer",
            f"the profile {profile.name} sends {algorithm.name} keys to {route.issuer}, which this "
            "CA does not have; name an issuer, or change the profile's defaults",
        )
    issuer = hierarchy.current(route.issuer)
    if issuer.is_root:
        raise RefusedError(
            "issuer_is_root",
            f"{issuer.name} is a root, and roots sign no leaves; name an intermediate",
        )
    require_active(issuer)
    validity = clock.parse_duration(request.validity or profile.validity)
    chains = _chains_to(hierarchy, issuer, route.root, now, validity)
    if stock:
        chains.sort(key=partial(_awkwardness, algorithm))
    if chains[0].objection(naming.subject, naming.alt_names):
        # Verifiers hold an IPv4 address in the common name to the constraints on DNS names.
        naming = naming.without_address_in_subject()
    chain = _first_permitting(chains, naming)

    if validity > clock.parse_duration(profile.longest_validity):
        raise RefusedError(
            "validity_too_long",
            f"the profile {profile.name} allows a validity of at most {profile.longest_validity}",
        )
    wanted = now.replace(microsecond=0) + validity
    warnings = list(naming.warnings)
    if wanted > chain.not_after:
        warnings.append(
            f"the validity was cut to {clock.format_time(chain.not_after)}, "
            f"when the chain to {chain.root.name} expires"
        )
    if request.issuer not in (None, issuer.name):
        warnings.append(f"{request.issuer} is retired, so its successor {issuer.name} signed")
    if algorithm.hash_based and profile.is_for_tls:
        warnings.append(f"TLS libraries cannot use a leaf with a {algorithm.name} key")
    not_after = min(wanted, chain.not_after)
    return LeafPlan(csr, profile, issuer, chain, naming, backdated(now), not_after, warnings)


def _require_in_scope(actor: Actor, profile: Profile, naming: Naming) -> None:
    if actor.scope is None or actor.role is not Role.REQUESTER:
        return
    allowed = actor.scope.profiles or ["server"]
    if profile.name not in allowed:
        raise ForbiddenError("profile_not_granted", f"you may use only {', '.join(allowed)}")
    subtrees = list(map(names.parse_subtree, actor.scope.names))
    outside = [
        names.name_text(name)
        for name in naming.alt_names
        if not any(constraints.within(name, subtree) for subtree in subtrees)
    ]
    # A free common name is an identity too, and no subtree can cover it.
    granted = {names.name_text(name).lower() for name in naming.alt_names}
    common = (
        str(each.value) for each in naming.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    )
    outside += [text for text in common if text.lower() not in granted]
    if outside:
        raise ForbiddenError(
            "name_not_granted",
            f"you may ask only for {', '.join(actor.scope.names[:10])}, not {outside[0]}",
        )


def _awkwardness(leaf: Algorithm, chain: Chain) -> tuple[bool, bool]:
    """No TLS library takes a stateful or experimental CA, and older ones nothing post-quantum."""
    above = [link.parent.signatory.public_key.algorithm for link in chain.links]
    unloadable = any(each.stateful or each.experimental for each in above)
    return unloadable, any(each.quantum_safe != leaf.quantum_safe for each in above)


def _require_key_allowed(hierarchy: Hierarchy, key: PublicKey, profile: Profile) -> None:
    if key.algorithm.verify_only and key.algorithm.quantum_safe:
        raise RefusedError(
            "verify_only_algorithm", f"{key.algorithm.name} keys are verified, but not certified"
        )
    if not {key.algorithm.name, key.algorithm.family} & set(profile.key_algorithms):
        hint = "; stateful keys are for the code-signing profile" if key.algorithm.stateful else ""
        raise RefusedError(
            "key_not_allowed", f"the profile {profile.name} takes no {key.algorithm.name} key{hint}"
        )
    # Anyone who has seen an issuer's own CSR could otherwise replay it.
    for issuer in filter(None, map(hierarchy.key_owners.get, key.fingerprints)):
        raise RefusedError("key_not_allowed", f"this is the key of the issuer {issuer.name}")


def _route(
    hierarchy: Hierarchy,
    actor: Actor,
    request: CertificateRequest,
    profile: Profile,
    key: Algorithm,
) -> Route:
    def current(name: str) -> str:
        return hierarchy.current(name).name if name in hierarchy.issuers else name

    default = profile.defaults.get(key.family)
    if default and current(request.issuer or default.issuer) == current(default.issuer):
        return Route(issuer=default.issuer, root=request.root) if request.root else default
    if request.issuer is None or not (default or actor.is_admin):
        unusable = key.hash_based and profile.is_for_tls
        hint = " TLS libraries cannot use one; try code-signing." if unusable else ""
        raise RefusedError(
            "key_not_allowed",
            f"the profile {profile.name} has no issuer for a {key.name} key.{hint} "
            "An admin may name an issuer",
        )
    allowed = {*profile.issuers, *(route.issuer for route in profile.defaults.values())}
    if not actor.is_admin and current(request.issuer) not in map(current, allowed):
        raise RefusedError(
            "issuer_not_allowed", f"the profile {profile.name} does not allow {request.issuer}"
        )
    return Route(issuer=request.issuer, root=request.root)


def _chains_to(
    hierarchy: Hierarchy, issuer: Issuer, root: str | None, now: datetime, validity: timedelta
) -> list[Chain]:
    live = chains = live_chains(hierarchy, issuer, now)
    if root is not None:
        wanted = hierarchy.lineage(root) if root in hierarchy.issuers else set()
        chains = [chain for chain in live if chain.root.id in wanted]
        if not chains:
            roots = ", ".join(best_by_root(live))
            raise RefusedError(
                "no_such_chain", f"{issuer.name} has no live chain to {root}; it has {roots}"
            )
    return by_handover(chains, now, validity)


def by_handover(chains: list[Chain], now: datetime, validity: timedelta) -> list[Chain]:
    """Those to a rotated root in its last days come last."""
    handover = now + min(validity, _HANDOVER)
    return sorted(chains, key=lambda c: bool(c.root.successor_id) and c.not_after < handover)


def _first_permitting(chains: list[Chain], naming: Naming) -> Chain:
    objections = [chain.objection(naming.subject, naming.alt_names) for chain in chains]
    if all(objections):
        raise RefusedError("name_not_allowed", str(objections[0]))
    return chains[objections.index(None)]


def live_chains(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> list[Chain]:
    if chains := hierarchy.live_chains(issuer, now):
        return chains
    raise ConflictError(
        "no_live_chain",
        f"every chain of {issuer.name} has expired or been revoked, or is not valid yet at "
        f"{clock.format_time(now)}",
    )
