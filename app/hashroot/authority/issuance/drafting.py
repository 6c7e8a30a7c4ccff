"""From an order to a linted body: parsing, authorising and applying the profile."""

from collections.abc import Sequence

from sqlalchemy import Connection

from hashroot.authority import records, signing
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.issuance.order import Draft, Order, Outcome
from hashroot.authority.leaf_plan import LeafPlan
from hashroot.crypto.base import fingerprints
from hashroot.errors import HashrootError, RefusedError
from hashroot.models.overview import Preview
from hashroot.pkix.csr import Csr, read_csr
from hashroot.pkix.lint import LintedCertificate
from hashroot.pkix.names import name_text
from hashroot.store import certificates, fleet, idempotency


def prepare(authority: Authority, orders: Sequence[Order]) -> list[Draft | Outcome]:
    answered = replays(authority, orders)
    hierarchy = authority.hierarchy()
    # One step for all before the next, which keeps its code in the processor's caches.
    csrs = [_read(order) for order in orders]
    plans = [_plan(authority, hierarchy, *each) for each in zip(orders, csrs, strict=True)]
    prepared = [
        answered.get(order) or _lint(authority, hierarchy, order, plan)
        for order, plan in zip(orders, plans, strict=True)
    ]
    with authority.database.read() as connection:
        banned = with_banned_keys(connection, [d for d in prepared if isinstance(d, Draft)])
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


def replays(authority: Authority, orders: Sequence[Order]) -> dict[Order, Outcome]:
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
            outcomes[order] = records.describe(hierarchy, row, None, answer.warnings)
    return outcomes


def with_banned_keys(connection: Connection, drafts: Sequence[Draft]) -> set[Draft]:
    keys = {draft: fingerprints(draft.plan.csr.keys) for draft in drafts}
    banned = certificates.banned(connection, {each for parts in keys.values() for each in parts})
    return {draft for draft, parts in keys.items() if banned.intersection(parts)}
