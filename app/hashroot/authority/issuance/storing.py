"""Committing signed leaves, unless what they were decided on has changed meanwhile."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import records
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.issuance.drafting import with_banned_keys
from hashroot.authority.issuance.order import Draft, Order, changed
from hashroot.crypto.base import fingerprints
from hashroot.errors import HashrootError
from hashroot.pkix.certificate import Certificate
from hashroot.store import audit, certificates, fleet, idempotency, leaves


class Leaf:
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


def store(authority: Authority, signed: Sequence[Leaf]) -> dict[Order, HashrootError]:
    """Returns the refusals. All the others are durable."""
    if not signed or _store_at_once(authority, signed):
        return {}
    return _store_with_care(authority, signed)


def _store_at_once(authority: Authority, signed: Sequence[Leaf]) -> bool:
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


def _store_with_care(authority: Authority, signed: Sequence[Leaf]) -> dict[Order, HashrootError]:
    refusals = {}
    with authority.database.write() as connection:
        hierarchy = authority.held_hierarchy(connection)
        drafts = [leaf.draft for leaf in signed]
        unchecked = [d for d in drafts if d.hasty or d.hierarchy.generation != hierarchy.generation]
        banned = with_banned_keys(connection, unchecked) if unchecked else set()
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


def _second_thoughts(
    connection: Connection, hierarchy: Hierarchy, draft: Draft, *, banned: bool
) -> HashrootError | None:
    """While the signer worked, a key may have been revoked or the profile narrowed."""
    if draft.hasty and hierarchy.generation != draft.hierarchy.generation:
        return changed()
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
    return changed()


def _store(connection: Connection, signed: Sequence[Leaf]) -> None:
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
