"""The one way to a leaf certificate, for a batch of any size.

`prepare` parses, authorises, applies the profile, builds and lints. `complete` takes the drafts
of one issuer through one signer round trip and one commit.
"""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import records, signing
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority
from hashroot.authority.fleet.migration import LatestOf, holder_of
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.leaf_names import grant_names
from hashroot.authority.leaf_plan import LeafPlan, plan_leaf
from hashroot.crypto.base import fingerprints
from hashroot.errors import ConflictError, HashrootError, RefusedError
from hashroot.models.certificates import CertificateInfo, CertificateRequest
from hashroot.models.overview import Preview
from hashroot.models.profiles import Profile
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.csr import Csr, read_csr
from hashroot.pkix.lint import LintedCertificate
from hashroot.pkix.names import name_text
from hashroot.store import audit, ca, certificates, fleet, idempotency, leases, leaves

Outcome = CertificateInfo | HashrootError

IN_PROGRESS = "request_in_progress"
CHANGED = "hierarchy_changed"


@dataclass(frozen=True, eq=False)
class Order:
    actor: Actor
    request: CertificateRequest
    idempotency_key: str | None = None
    own_profile: Profile | None = None
    """For a certificate that the CA issues to itself, which no stored profile governs."""
    proven_names: tuple[x509.GeneralName, ...] | None = None
    """From ACME: exactly the names to issue, on a chain that stock servers can load."""
    csr: Csr | None = None
    """That of the request, if it has been read already."""
    on_store: Callable[[Connection, str], HashrootError | None] | None = None
    """Gets the serial in the storing transaction. If it objects, the certificate is dropped."""

    @property
    def retry_id(self) -> tuple[str, str]:
        return self.actor.name, self.idempotency_key or ""

    @property
    def lease(self) -> str:
        return f"issue:{self.actor.name}:{self.idempotency_key}"

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(
            ascii(self.request.model_dump(exclude_defaults=True)).encode()
        ).digest()

    def plan(self, hierarchy: Hierarchy, csr: Csr, latest_of: LatestOf) -> LeafPlan:
        profile = self.own_profile or hierarchy.profile(self.request.profile)
        if self.proven_names:
            csr = replace(csr, alt_names=self.proven_names)
        migration = None if self.own_profile else hierarchy.migrations.get(profile.name)
        if migration and migration.takes(self._holder(csr, profile), latest_of):
            # Whoever the new chain cannot serve must still be able to renew.
            with suppress(RefusedError, ConflictError):
                plan = self._plan(hierarchy, csr, migration.applied_to(profile))
                return replace(plan, migration_id=migration.row.id)
        return self._plan(hierarchy, csr, profile)

    def _holder(self, csr: Csr, profile: Profile) -> int:
        naming = grant_names(csr, profile)
        names = map(name_text, naming.alt_names)
        return holder_of(self.actor.name, profile.name, names, naming.subject.rfc4514_string())

    def _plan(self, hierarchy: Hierarchy, csr: Csr, profile: Profile) -> LeafPlan:
        now, stock = clock.now(), self.proven_names is not None
        plan = plan_leaf(hierarchy, self.actor, self.request, csr, profile, now, stock=stock)
        # ACME checked the CSR too, but a common name can still add a name here.
        if self.proven_names and not set(plan.naming.alt_names) <= set(self.proven_names):
            raise RefusedError("name_not_allowed", "the CSR asks for a name that was not proved")
        return plan


@dataclass(frozen=True, eq=False)
class Draft:
    order: Order
    plan: LeafPlan
    hierarchy: Hierarchy
    linted: LintedCertificate
    hasty: bool = False


def issue(authority: Authority, order: Order) -> CertificateInfo:
    (prepared,) = prepare(authority, [order])
    outcome = complete(authority, [prepared])[0] if isinstance(prepared, Draft) else prepared
    return signing.unwrap(outcome)


def preview(authority: Authority, order: Order) -> Preview:
    (prepared,) = prepare(authority, [order])
    draft = signing.unwrap(prepared)
    assert isinstance(draft, Draft)  # with no idempotency key, nothing is replayed
    plan = draft.plan
    return Preview(
        subject=plan.naming.subject.rfc4514_string(),
        names=list(map(name_text, plan.naming.alt_names)),
        key_algorithm=" + ".join(key.algorithm.name for key in plan.csr.keys),
        profile=plan.profile.name,
        usages=plan.profile.extended_key_usages,
        issuer=plan.issuer.name,
        root=plan.chain.root.name,
        not_after=plan.not_after,
        quantum_safe=plan.chain.quantum_safe
        and any(k.algorithm.quantum_safe for k in plan.csr.keys),
        warnings=plan.warnings,
    )


def prepare(authority: Authority, orders: Sequence[Order]) -> list[Draft | Outcome]:
    answered = _replays(authority, orders)
    hierarchy = authority.hierarchy()
    # One step for all before the next, which keeps its code in the processor's caches.
    csrs = [_read(order) for order in orders]
    plans = [_plan(authority, hierarchy, *each) for each in zip(orders, csrs, strict=True)]
    prepared = [
        answered.get(order) or _lint(authority, hierarchy, order, plan)
        for order, plan in zip(orders, plans, strict=True)
    ]
    with authority.database.read() as connection:
        banned = _with_banned_keys(connection, [d for d in prepared if isinstance(d, Draft)])
    return [
        records.compromised_key() if isinstance(each, Draft) and each in banned else each
        for each in prepared
    ]


def draft_in_haste(authority: Authority, hierarchy: Hierarchy, order: Order) -> Draft | None:
    """On a hierarchy that may be out of date. Only a migration reads the database here.

    `complete` stores it only if the generation still stands and the key is not banned. None means
    that `prepare` must decide, since it may be refused.
    """
    draft = _lint(authority, hierarchy, order, _plan(authority, hierarchy, order, _read(order)))
    if not isinstance(draft, Draft):
        return None
    return Draft(order, draft.plan, hierarchy, draft.linted, hasty=True)


def complete(authority: Authority, drafts: Sequence[Draft]) -> list[Outcome]:
    """All drafts must be for the same issuer."""
    retriable = [draft.order for draft in drafts if draft.order.idempotency_key]
    with leases.claim(authority.database, [order.lease for order in retriable]) as held:
        # The first attempt may have finished between `prepare` and the claim.
        outcomes = _replays(authority, retriable)
        outcomes |= _too_dear_to_risk(authority, drafts)
        for order in retriable:
            if order not in outcomes and order.lease not in held:
                outcomes[order] = ConflictError(
                    IN_PROGRESS,
                    "a request with this Idempotency-Key is still being handled",
                    retry_at=clock.now() + timedelta(seconds=1),
                )
            held.discard(order.lease)
        if fresh := [draft for draft in drafts if draft.order not in outcomes]:
            outcomes |= _sign_and_store(authority, fresh)
    return [outcomes[draft.order] for draft in drafts]


def _too_dear_to_risk(authority: Authority, drafts: Sequence[Draft]) -> dict[Order, Outcome]:
    """A scarce or slow signature is not spent on a hasty draft that would then be dropped."""
    hasty = [draft for draft in drafts if draft.hasty and draft.plan.issuer.costly]
    if not hasty:
        return {}
    with authority.database.read() as connection:
        generation, banned = ca.generation(connection), _with_banned_keys(connection, hasty)
    stale = {draft.order: _changed() for draft in hasty if draft.hierarchy.generation != generation}
    return {**{draft.order: records.compromised_key() for draft in banned}, **stale}


def _read(order: Order) -> Csr | HashrootError:
    try:
        return order.csr or read_csr(order.request.csr)
    except HashrootError as error:
        return error


def _plan(
    authority: Authority, hierarchy: Hierarchy, order: Order, csr: Csr | HashrootError
) -> LeafPlan | HashrootError:
    def latest_of(holder: int) -> fleet.Held | None:
        with authority.database.read() as connection:
            return fleet.latest_of(connection, holder)

    try:
        return order.plan(hierarchy, signing.unwrap(csr), latest_of)
    except HashrootError as error:
        return error


def _lint(
    authority: Authority, hierarchy: Hierarchy, order: Order, plan: LeafPlan | HashrootError
) -> Draft | HashrootError:
    if isinstance(plan, HashrootError):
        return plan
    try:
        linted = LintedCertificate(plan.template(authority.locations(plan.issuer, leaf=True)))
    except HashrootError as error:
        return error
    return Draft(order, plan, hierarchy, linted)


def _replays(authority: Authority, orders: Sequence[Order]) -> dict[Order, Outcome]:
    retriable = [order for order in orders if order.idempotency_key]
    if not retriable:
        return {}
    with authority.database.read() as connection:
        answers = idempotency.find(connection, [order.retry_id for order in retriable])
        if not answers:
            return {}
        rows = certificates.with_ids(connection, [each.certificate_id for each in answers.values()])
    hierarchy = authority.hierarchy()
    outcomes: dict[Order, Outcome] = {}
    for order in retriable:
        answer = answers.get(order.retry_id)
        if answer and answer.request_digest != order.digest:
            outcomes[order] = RefusedError(
                "idempotency_key_reused", "this Idempotency-Key was used for a different request"
            )
        elif answer:
            row = rows[answer.certificate_id]
            certificate = Certificate(row.der)
            outcomes[order] = records.describe(hierarchy, row, certificate, None, answer.warnings)
    return outcomes


def _sign_and_store(authority: Authority, drafts: Sequence[Draft]) -> dict[Order, Outcome]:
    issuer = drafts[0].plan.issuer
    results = signing.sign_certificates(authority.signer, issuer, [each.linted for each in drafts])
    outcomes: dict[Order, Outcome] = {}
    signed = []
    for draft, result in zip(drafts, results, strict=True):
        if isinstance(result, Certificate):
            signed.append(_Leaf(draft, result))
        else:
            outcomes[draft.order] = result
    if signed and not _store_at_once(authority, signed):
        outcomes |= _store_with_care(authority, signed)
    for leaf in signed:
        if leaf.draft.order not in outcomes:
            outcomes[leaf.draft.order] = records.describe(
                leaf.hierarchy, leaf.row, leaf.certificate, None, leaf.draft.plan.warnings
            )
    return outcomes


class _Leaf:
    """A signed certificate, and what is stored for it."""

    def __init__(self, draft: Draft, certificate: Certificate) -> None:
        actor, plan = draft.order.actor, draft.plan
        self.draft, self.certificate, self.hierarchy = draft, certificate, draft.hierarchy
        self.row = row = records.row_for(
            certificate,
            actor,
            plan.issuer.id,
            root_id=plan.chain.root.id,
            profile=plan.profile.name,
            migration_id=plan.migration_id,
        )
        self.terms = records.search_terms(certificate)
        details = {"issuer": plan.issuer.name, "profile": row.profile, "names": row.names}
        self.event = actor.event("certificate.issue", row.serial, **details)


def _store_at_once(authority: Authority, signed: Sequence[_Leaf]) -> bool:
    """The usual case: nothing has changed, and nothing else must happen in the transaction."""
    generation, *others = {leaf.hierarchy.generation for leaf in signed}
    orders = (leaf.draft.order for leaf in signed)
    if others or any(order.on_store or order.idempotency_key for order in orders):
        return False
    return leaves.store_if_unchanged(
        authority.database,
        generation,
        fingerprints(key for leaf in signed for key in leaf.draft.plan.csr.keys),
        [leaf.row for leaf in signed],
        [leaf.terms for leaf in signed],
        [leaf.event for leaf in signed],
    )


def _store_with_care(authority: Authority, signed: Sequence[_Leaf]) -> dict[Order, HashrootError]:
    """Returns the refusals."""
    refusals = {}
    with authority.database.write() as connection:
        hierarchy = authority.held_hierarchy(connection)
        drafts = [leaf.draft for leaf in signed]
        unchecked = [d for d in drafts if d.hasty or d.hierarchy.generation != hierarchy.generation]
        banned = _with_banned_keys(connection, unchecked) if unchecked else set()
        # In one order in every process, so that the rows that `on_store` holds cannot deadlock.
        for leaf in sorted(signed, key=lambda each: each.draft.order.retry_id):
            draft, leaf.hierarchy = leaf.draft, hierarchy
            refusal = _second_thoughts(connection, hierarchy, draft, banned=draft in banned)
            if not refusal and draft.order.on_store:
                refusal = draft.order.on_store(connection, leaf.row.serial)
            if refusal:
                refusals[draft.order] = refusal
        _store(connection, [leaf for leaf in signed if leaf.draft.order not in refusals])
    return refusals


def _with_banned_keys(connection: Connection, drafts: Sequence[Draft]) -> set[Draft]:
    keys = {draft: fingerprints(draft.plan.csr.keys) for draft in drafts}
    banned = certificates.banned(connection, {each for parts in keys.values() for each in parts})
    return {draft for draft, parts in keys.items() if banned.intersection(parts)}


def _second_thoughts(
    connection: Connection, hierarchy: Hierarchy, draft: Draft, *, banned: bool
) -> HashrootError | None:
    """While the signer worked, a key may have been revoked or the profile narrowed."""
    if draft.hasty and hierarchy.generation != draft.hierarchy.generation:
        return _changed()
    if banned:
        return records.compromised_key()
    if hierarchy.generation == draft.hierarchy.generation:
        return None
    before = draft.plan
    try:
        after = draft.order.plan(hierarchy, before.csr, partial(fleet.latest_of, connection))
    except HashrootError as error:
        return error
    same = (after.issuer.id, after.chain.root.id) == (before.issuer.id, before.chain.root.id)
    same &= (after.profile, after.migration_id) == (before.profile, before.migration_id)
    if same and after.not_after >= before.not_after:
        return None
    return _changed()


def _changed() -> ConflictError:
    return ConflictError(
        CHANGED,
        "the profile or the chain changed while the request was being signed; send it again",
        retry_at=clock.now(),
    )


def _store(connection: Connection, signed: Sequence[_Leaf]) -> None:
    ids = certificates.add(
        connection, [leaf.row for leaf in signed], [leaf.terms for leaf in signed]
    )
    audit.record(connection, *(leaf.event for leaf in signed))
    now = clock.now()
    answers = [
        idempotency.Answer(*order.retry_id, order.digest, row_id, leaf.draft.plan.warnings, now)
        for leaf, row_id in zip(signed, ids, strict=True)
        if (order := leaf.draft.order).idempotency_key
    ]
    idempotency.remember(connection, answers)
