"""Deciding whether a request gets a certificate, from whom, and what it will say."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.hierarchy import Chain, Hierarchy, Issuer, reach
from hashroot.authority.hierarchy.migration import holder_of
from hashroot.authority.issuance import routes, stated_possession
from hashroot.authority.issuance.applicant import Applicant
from hashroot.authority.issuance.leaf_key import key_usage_of, require_key_allowed, require_not_ours
from hashroot.authority.issuance.leaf_names import Naming
from hashroot.authority.issuance.request import IssuanceRequest
from hashroot.authority.keys.signing import backdated
from hashroot.crypto.base import Algorithm
from hashroot.errors import ConflictError, ForbiddenError, RefusedError
from hashroot.models.overview import Preview
from hashroot.models.profile_fields import Route
from hashroot.models.profiles import Profile
from hashroot.pkix import names, requested
from hashroot.pkix.distinguished import common_names
from hashroot.pkix.extensions import RawExtension
from hashroot.pkix.template import Locations, Template, constraints_and_usage
from hashroot.store import fleet

# With less than this left, a rotated root gives way to its successor.
_HANDOVER = timedelta(days=7)
NO_EXPIRY = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)  # RFC 5280, 4.1.2.5

Connect = Callable[[], AbstractContextManager[Connection]]


@dataclass(frozen=True)
class LeafPlan:
    """What a leaf will say, and the issuer and chain that it will have."""

    applicant: Applicant
    profile: Profile
    issuer: Issuer
    chain: Chain
    naming: Naming
    not_before: datetime
    not_after: datetime
    warnings: list[str]
    migration_id: int | None = None

    def template(self, serial: int, locations: Locations) -> Template:
        key, profile = self.applicant.public_key, self.profile
        return Template(
            serial=serial,
            signatory=self.issuer.signatory,
            subject=self.naming.subject.public_bytes(),
            public_key=key,
            key_identifier=key.key_identifier,
            alt_public_key=self.applicant.alt_public_key,
            not_before=self.not_before,
            not_after=self.not_after,
            key_usage=key_usage_of(key.algorithm, profile),
            alt_names=self.naming.alt_names,
            locations=locations,
            extensions=_extensions(profile, self.naming),
        )

    def preview(self) -> Preview:
        keys = [key.algorithm for key in self.applicant.keys]
        # The certificate's size is not known before it is signed; its key's stands in.
        size = len(self.applicant.public_key.spki) if self.profile.is_for_tls else None
        return Preview(
            subject=self.naming.subject.rfc4514_string(),
            names=list(map(names.name_text, self.naming.alt_names)),
            key_algorithm=" + ".join(key.name for key in keys),
            profile=self.profile.name,
            usages=self.profile.extended_key_usages,
            issuer=self.issuer.name,
            root=self.chain.root.name,
            clients=[each.name for each in reach.clients_of(self.chain, reach.Leaf(keys[0], size))],
            not_after=self.not_after,
            quantum_safe=self.chain.quantum_safe and any(key.quantum_safe for key in keys),
            warnings=self.warnings,
        )


def _extensions(profile: Profile, naming: Naming) -> list[RawExtension]:
    fixed = (each.encoded for each in profile.extensions)
    return [*profile.purposes.extensions, *fixed, *naming.extensions]


def _extension_warnings(applicant: Applicant, profile: Profile, naming: Naming) -> list[str]:
    warnings = [
        f"verifiers that do not know the critical extension {each.oid} refuse this certificate"
        for each in profile.extensions
        if each.critical
    ]
    if applicant.extensions:
        key = applicant.public_key
        granted = constraints_and_usage(False, None, key_usage_of(key.algorithm, profile))
        granted = [*granted, *_extensions(profile, naming)]
        warnings += requested.unmet(applicant.extensions, granted, key)
    return warnings


def reads_database(hierarchy: Hierarchy, profile: str) -> bool:
    """Whether `plan_leaf` may."""
    known = hierarchy.profiles.get(profile)
    return profile in hierarchy.migrations or bool(known and known.takes_kem_keys)


def plan_leaf(
    hierarchy: Hierarchy, request: IssuanceRequest, applicant: Applicant, connect: Connect
) -> LeafPlan:
    authorization = request.authorization
    profile, own = authorization.profile(hierarchy, request.profile), authorization.signing_key
    for key in applicant.keys:
        require_key_allowed(key.algorithm, profile)
        require_not_ours(hierarchy, key, own)
    if len(applicant.keys) > 1 and not applicant.public_key.algorithm.signs:
        raise RefusedError("key_not_allowed", "a hybrid certificate's keys must both sign")
    naming = authorization.naming(applicant, profile)
    authorization.permit(profile, naming)
    if applicant.statement:
        with connect() as connection:
            stated_possession.verify(connection, hierarchy, applicant, profile, naming)
    if hierarchy.signing_keys and not own and profile.allows("codeSigning"):
        _require_no_namesake(hierarchy, naming.subject)

    def latest_of(holder: int) -> fleet.LeafSummary | None:
        with connect() as connection:
            return fleet.latest_of(connection, holder)

    # No migration moves the CA's own profile, which is not among the stored ones.
    migration = hierarchy.migrations.get(profile.name)
    if migration and profile is hierarchy.profiles[profile.name]:
        texts, subject = map(names.name_text, naming.alt_names), naming.subject.rfc4514_string()
        holder = holder_of(authorization.requester, profile.name, texts, subject)
        if migration.takes(holder, latest_of, names_route=bool(request.issuer or request.root)):
            # Whoever the new chain cannot serve must still be able to renew.
            with suppress(RefusedError, ConflictError):
                plan = _routed(hierarchy, request, applicant, migration.applied_to(profile), naming)
                return replace(plan, migration_id=migration.row.id)
    return _routed(hierarchy, request, applicant, profile, naming)


def _validity(request: IssuanceRequest, profile: Profile) -> timedelta:
    validity = clock.parse_duration(request.validity or profile.validity)
    longest = request.authorization.longest_validity or validity
    if request.validity and validity > longest:
        raise ForbiddenError(
            "validity_not_granted", f"you may ask for at most {clock.format_duration(longest)}"
        )
    return min(validity, longest)


def _routed(
    hierarchy: Hierarchy,
    request: IssuanceRequest,
    applicant: Applicant,
    profile: Profile,
    naming: Naming,
) -> LeafPlan:
    """Chooses the issuer, the chain and the validity."""
    algorithm, now = applicant.public_key.algorithm, clock.now()
    route = _route(hierarchy, request, profile, algorithm)
    if request.issuer is None and route.issuer not in hierarchy.issuers:
        raise RefusedError(
            "no_default_issuer",
            f"the profile {profile.name} sends {algorithm.name} keys to {route.issuer}, which this "
            "CA does not have; name an issuer, or change the profile's defaults",
        )
    validity, longest = _validity(request, profile), request.authorization.longest_validity
    chains = by_handover(routes.chains_of(hierarchy, profile, route, now), now, validity)
    issuer = chains[0].links[0].issuer
    _sort_for_client(hierarchy, request, algorithm, chains)
    if chains[0].objection(naming.subject, naming.alt_names):
        # Verifiers hold an IPv4 address in the common name to the constraints on DNS names.
        naming = naming.without_address_in_subject(applicant)
    chain = first_permitting(chains, naming)

    profile.require_within_limit(validity)
    start, wanted = backdated(now), now.replace(microsecond=0) + validity
    if request.period:
        start, wanted = request.period.dates(profile, validity, now)
        request.period.require_within(chain)
    warnings = [*naming.warnings, *_extension_warnings(applicant, profile, naming)]
    not_after = min(wanted, chain.not_after)
    if profile.never_expires and not (request.validity or request.period or longest):
        not_after = NO_EXPIRY  # it is valid for as long as its issuer's certificates are renewed
    elif wanted > chain.not_after:
        warnings.append(
            f"the validity was cut to {clock.format_time(chain.not_after)}, "
            f"when the chain to {chain.root.name} expires"
        )
    if route.root is None and (detour := routes.detour(hierarchy, chain, now)):
        warnings.append(detour)
    if request.issuer not in (None, issuer.name):
        warnings.append(f"{request.issuer} is retired, so its successor {issuer.name} signed")
    if algorithm.hash_based and profile.is_for_tls:
        warnings.append(f"TLS libraries cannot use a leaf with a {algorithm.name} key")
    if profile.policies and (unmet := chain.lacking(profile.policies)):
        warnings.append(
            f"the policy {requested.listing(unmet)} counts for nothing on the chain to "
            f"{chain.root.name}, whose CA certificates do not all have it"
        )
    return LeafPlan(applicant, profile, issuer, chain, naming, start, not_after, warnings)


def _sort_for_client(
    hierarchy: Hierarchy, request: IssuanceRequest, key: Algorithm, chains: list[Chain]
) -> None:
    """Each preference outweighs those before it."""
    if request.period:
        chains.sort(key=request.period.outlasts)
    if request.authorization.prefers_loadable_chain:
        chains.sort(key=partial(reach.tls_unsuitability, key))
    if preferred := request.authorization.preferred_root:
        line = hierarchy.current(preferred).id
        chains.sort(key=lambda chain: hierarchy.current(chain.root.name).id != line)


def _require_no_namesake(hierarchy: Hierarchy, subject: x509.Name) -> None:
    """A device may tell its own firmware's signer from others by the common name alone."""
    for namesake in filter(None, map(hierarchy.signing_common_names.get, common_names(subject))):
        raise RefusedError("name_not_allowed", f"this is the common name of {namesake.title}")


def _route(
    hierarchy: Hierarchy,
    request: IssuanceRequest,
    profile: Profile,
    key: Algorithm,
) -> Route:
    def current(name: str) -> str:
        return hierarchy.current(name).name if name in hierarchy.issuers else name

    default = profile.defaults.get(key.family)
    if default and current(request.issuer or default.issuer) == current(default.issuer):
        return Route(issuer=default.issuer, root=request.root) if request.root else default
    if request.issuer is None or not (default or request.authorization.may_choose_issuer):
        unusable = key.hash_based and profile.is_for_tls
        hint = " TLS libraries cannot use one; try code-signing." if unusable else ""
        raise RefusedError(
            "key_not_allowed",
            f"the profile {profile.name} has no issuer for a {key.name} key.{hint} "
            "An admin may name an issuer",
        )
    allowed = {*profile.issuers, *(route.issuer for route in profile.defaults.values())}
    if not request.authorization.may_choose_issuer and current(request.issuer) not in map(
        current, allowed
    ):
        raise RefusedError(
            "issuer_not_allowed", f"the profile {profile.name} does not allow {request.issuer}"
        )
    return Route(issuer=request.issuer, root=request.root)


def by_handover(chains: list[Chain], now: datetime, validity: timedelta) -> list[Chain]:
    """Those to a rotated root in its last days come last."""
    handover = now + min(validity, _HANDOVER)
    return sorted(chains, key=lambda c: bool(c.root.successor_id) and c.not_after < handover)


def first_permitting(chains: list[Chain], naming: Naming) -> Chain:
    objections = [chain.objection(naming.subject, naming.alt_names) for chain in chains]
    if all(objections):
        why = str(objections[0])
        if not chains[0].objection(naming.subject, naming.alt_names, leaf=False):
            why += (
                ". OpenSSL takes a dotted common name for a host unless the certificate has a DNS "
                "name, and would reject it; add a permitted DNS name, or use another issuer"
            )
        raise RefusedError("name_not_allowed", why)
    return chains[objections.index(None)]
