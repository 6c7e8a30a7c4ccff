"""Taking one issuer's drafts through one signer round trip and one commit."""

from collections.abc import Sequence
from datetime import timedelta

from hashroot import clock
from hashroot.authority import records, signing
from hashroot.authority.context import Authority
from hashroot.authority.issuance import storing
from hashroot.authority.issuance.drafting import prepare, replays, with_banned_keys
from hashroot.authority.issuance.order import IN_PROGRESS, Draft, Order, Outcome, changed
from hashroot.authority.issuance.storing import Leaf
from hashroot.errors import ConflictError
from hashroot.models.certificates import CertificateInfo
from hashroot.pkix.certificate import Certificate
from hashroot.store import ca, leases


def issue(authority: Authority, order: Order) -> CertificateInfo:
    (prepared,) = prepare(authority, [order])
    outcome = complete(authority, [prepared])[0] if isinstance(prepared, Draft) else prepared
    return signing.unwrap(outcome)


def complete(authority: Authority, drafts: Sequence[Draft]) -> list[Outcome]:
    """All drafts must be for the same issuer."""
    retriable = [draft.order for draft in drafts if draft.order.idempotency_key]
    with leases.claim(authority.database, [order.lease for order in retriable]) as held:
        # The first attempt may have finished between `prepare` and the claim.
        outcomes = replays(authority, retriable)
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
        generation, banned = ca.generation(connection), with_banned_keys(connection, hasty)
    stale = {draft.order: changed() for draft in hasty if draft.hierarchy.generation != generation}
    return {**{draft.order: records.compromised_key() for draft in banned}, **stale}


def _sign_and_store(authority: Authority, drafts: Sequence[Draft]) -> dict[Order, Outcome]:
    issuer = drafts[0].plan.issuer
    results = signing.sign_certificates(authority.signer, issuer, [each.linted for each in drafts])
    outcomes: dict[Order, Outcome] = {}
    signed = []
    for draft, result in zip(drafts, results, strict=True):
        if isinstance(result, Certificate):
            signed.append(Leaf(draft, result))
        else:
            outcomes[draft.order] = result
    outcomes |= storing.store(authority, signed)
    for leaf in signed:
        if leaf.draft.order not in outcomes:
            outcomes[leaf.draft.order] = records.describe(
                leaf.hierarchy, leaf.row, None, leaf.draft.plan.warnings, leaf.certificate
            )
    return outcomes
