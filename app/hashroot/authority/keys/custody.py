"""What an operator does with an issuer's key: look, freeze, recover, destroy."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.certifying import issuer_info, issuer_state
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Issuer
from hashroot.authority.revoking import crl_merge
from hashroot.errors import (
    BadInputError,
    ConflictError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from hashroot.models.common import Page
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.models.keys import KeyStatus, RecoveryRequest, RecoveryResult, WitnessInfo
from hashroot.models.overview import LedgerEntry
from hashroot.pkix.crl import read_crls
from hashroot.signer.budget import Budget
from hashroot.signer.messages import Recovery, RecoveryOrder
from hashroot.store import audit, issuers, ledger, people, revocations

_LONG_IDLE = timedelta(days=366)


def stateful_key(authority: Authority, name: str) -> tuple[Issuer, ledger.KeyState]:
    issuer = authority.hierarchy().issuer(name)
    with authority.database.read() as connection:
        state = issuer.state(ledger.states(connection))
    if state:
        return issuer, state
    why = f"{issuer.algorithm} keys have none" if issuer.key_id else "its key is not in this CA"
    raise RefusedError("not_stateful", f"{issuer.name} has no signing state: {why}")


def status(authority: Authority, name: str) -> KeyStatus:
    issuer, state = stateful_key(authority, name)
    witnesses, warnings = [], []
    try:
        witnesses = authority.signer.witnesses(state.key_id)
    except (UnavailableError, NotFoundError) as error:
        if issuer.status != IssuerStatus.DESTROYED:
            warnings.append(f"the witnesses were not checked: {error.detail}")
    issuer, state = stateful_key(authority, name)  # looking may have frozen it
    info = issuer_info.describe(authority, name)
    budget = Budget.model_validate(state.budget)
    return KeyStatus(
        **dict(issuer_state.key_use(state, clock.now())),
        issuer=issuer.name,
        algorithm=issuer.algorithm,
        status=info.status,
        compromised=state.compromised,
        seconds_per_index=budget.interval.total_seconds() if budget.paced else None,
        witnesses=[WitnessInfo(**dict(each)) for each in witnesses],
        warnings=[*warnings, *info.warnings],
    )


def ledger_page(
    authority: Authority, name: str, limit: int, cursor: int | None
) -> Page[LedgerEntry]:
    """Newest first."""
    _, state = stateful_key(authority, name)
    with authority.database.read() as connection:
        found = ledger.latest_entries(connection, state.key_id, cursor, limit + 1)
    items = [
        LedgerEntry.model_validate(vars(e) | {"digest": e.digest.hex()}) for e in found[:limit]
    ]
    return Page(items=items, next_cursor=str(items[-1].index) if len(found) > limit else None)


def freeze(authority: Authority, actor: Actor, name: str, reason: str) -> KeyStatus:
    issuer, state = stateful_key(authority, name)
    with authority.database.write() as connection:
        if ledger.freeze(connection, state.key_id, f"{actor.name} froze it: {reason}"):
            audit.record(connection, actor.event("key.freeze", issuer.name, why=reason))
    return status(authority, name)


def acknowledge(authority: Authority, actor: Actor, name: str) -> KeyStatus:
    issuer, state = stateful_key(authority, name)
    if not issuer_state.capacity_warning(authority.settings, issuer, state):
        raise ConflictError("no_warning", f"{issuer.name} has no capacity warning to acknowledge")
    remaining = issuer_state.key_use(state, clock.now()).remaining
    with authority.database.write() as connection:
        ledger.change(connection, state.key_id, acknowledged_remaining=remaining)
        audit.record(connection, actor.event("key.acknowledge", issuer.name, remaining=remaining))
    return status(authority, name)


def set_extra_witness(authority: Authority, actor: Actor, directory: Path, *, wanted: bool) -> None:
    if not str(directory).isprintable():
        raise BadInputError("bad_witness_directory", "the directory's name must be plain text")
    authority.signer.set_extra_witness(str(directory), wanted=wanted)
    with authority.database.write() as connection:
        action = "witness.add" if wanted else "witness.remove"
        audit.record(connection, actor.event(action, str(directory)))


def destroy(authority: Authority, actor: Actor, name: str) -> IssuerInfo:
    """The issuer stops first, so that a crash leaves a key that nothing uses. The ledger stays."""
    with authority.database.write() as connection:
        hierarchy, now = changing_hierarchy(connection), clock.now()
        issuer = hierarchy.issuer(name)
        if issuer.key_id is None:
            raise ConflictError("issuer_inactive", f"the key of {issuer.name} is not in this CA")
        if issuer.crl_until and now < issuer.crl_until and hierarchy.live_chains(issuer, now):
            raise ConflictError(
                "crl_still_needed",
                f"{issuer.name} must sign CRLs until {clock.format_time(issuer.crl_until)}, when "
                "its last certificate expires; wait, or revoke its own certificates first",
            )
        if issuer.status != IssuerStatus.REVOKED:
            issuers.change(connection, issuer.id, status=IssuerStatus.DESTROYED)
        audit.record(connection, actor.event("key.destroy", issuer.name))
    for key_id in filter(None, [*issuer.key_ids, issuer.responder_key_id]):
        authority.signer.destroy_key(key_id)
    return issuer_info.describe(authority, name)


def recover(
    authority: Authority, actor: Actor, name: str, request: RecoveryRequest
) -> RecoveryResult:
    issuer, state = stateful_key(authority, name)
    # CRLs first: their own signatures show how far the key had gone.
    given = [crl for text in request.crls for crl in read_crls(text)]
    merged = crl_merge.merge(authority, actor, given)
    merged += crl_merge.merge_signers_copies(authority, actor)
    order = RecoveryOrder(
        actor=actor.name, address=actor.address, **request.model_dump(exclude={"crls"})
    )
    plan = authority.signer.recover(state.key_id, order)
    budget = Budget.model_validate(state.budget)
    due = budget.due(plan.target, for_crl=False)
    return RecoveryResult(
        issuer=issuer.name,
        recovered=not request.dry_run,
        frozen_reason=plan.frozen_reason,
        counter=plan.counter,
        highest_known=plan.highest_known,
        ceiling=plan.ceiling,
        next_index=plan.target,
        next_signature_at=max(due, clock.now()) if due else None,
        revocations_merged=merged,
        explanation=[
            *_explain(plan, request),
            *_consequences(plan, budget),
            *may_be_missing(authority),
        ],
    )


def _explain(plan: Recovery, request: RecoveryRequest) -> Iterator[str]:
    yield f"The key is frozen: {plan.frozen_reason}." if plan.frozen_reason else "It is not frozen."
    yield (
        f"The counter goes from {plan.counter} to {plan.target}; the {plan.target - plan.counter} "
        f"indexes between are given up. No index from {plan.highest_known} on is known to be used."
    )
    if request.index is not None:
        yield f"This is safe only if no copy of the key ever used index {plan.target} or above."
    elif request.trust_witness:
        yield "This is safe only if a witness is the latest one, and not itself a restored copy."
    else:
        yield (
            f"No copy can have passed the pacing ceiling, {plan.ceiling}. This is safe if every "
            f"other copy has stopped and it is really {clock.format_time(clock.now())}."
        )


def _consequences(plan: Recovery, budget: Budget) -> Iterator[str]:
    now = clock.now()
    for thing, for_crl in (("CRL", True), ("certificate", False)):
        due = budget.due(plan.target, for_crl=for_crl)
        if due is None:
            yield f"The key will never sign another {thing}."
        elif due > now:
            yield f"The key can sign its next {thing} at {clock.format_time(due)}."
    if now - plan.last_used_at > _LONG_IDLE:
        yield (
            f"The key was last used at {clock.format_time(plan.last_used_at)}. If the clock is "
            "fast, this stops the key until the real time catches up."
        )
    for reading in plan.witnesses:
        if reading.fault:
            yield f"The {reading.fault} witness {reading.path} is made anew."


def may_be_missing(authority: Authority) -> Iterator[str]:
    with authority.database.read() as connection:
        editions = revocations.editions(connection)
        live = [each.name for each in people.all_tokens(connection) if each.is_live(clock.now())]
    known = [
        f"{issuer.name} {clock.format_time(editions[issuer.id].this_update)}"
        for issuer in authority.hierarchy().issuers.values()
        if issuer.key_id and issuer.id in editions
    ]
    yield (
        "If the database went back, it lacks the certificates issued since, and any revocation "
        f"made after the last CRL that it knows ({', '.join(known) or 'none'}). Give newer CRLs to "
        "`hashroot crl import`, and repeat later revocations with `hashroot revoke --issuer`."
    )
    yield (
        "Later changes to profiles and users, destroyed keys and revoked tokens are undone too. "
        f"These tokens work: {', '.join(live) or 'none'}."
    )
