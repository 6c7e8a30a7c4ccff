"""What an operator does with a key: look, freeze, recover, destroy."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.issuers import certifying, issuer_info
from hashroot.authority.keys import key_state, key_stores, registry
from hashroot.authority.keys.registry import RegisteredKey
from hashroot.authority.nodes import roster
from hashroot.authority.revocation import crl_merge, crls
from hashroot.authority.signing_keys import record, standing
from hashroot.errors import (
    BadInputError,
    ConflictError,
    NotFoundError,
    RefusedError,
    UnavailableError,
)
from hashroot.identity.principals import Principal
from hashroot.models.common import Page
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.models.keys import KeyStatus, RecoveryRequest, RecoveryResult, WitnessInfo
from hashroot.models.overview import LedgerEntry
from hashroot.models.signing import SigningKeyStatus
from hashroot.pkix.crl import read_crls
from hashroot.signer.budget import Budget
from hashroot.signer.messages import GENERATION_CHANGED, Recovery, RecoveryOrder
from hashroot.signer.refusals import NOT_HOME
from hashroot.signer.witnesses import is_shared
from hashroot.store import ca, issuers, ledger, people, revocations

_RECOVERY_ATTEMPTS = 5
_LONG_IDLE = timedelta(days=366)


def stateful_key(authority: Authority, name: str) -> tuple[RegisteredKey, ledger.KeyState]:
    """`name` is that of an issuer or a signing key, or a key's id."""
    key = registry.of(authority.hierarchy()).stateful_key(name)
    with authority.database.read() as connection:
        state = ledger.state(connection, key.key_id)
    if state is None:
        raise RefusedError("not_stateful", f"the database has no counter for {key.name}")
    return key, state


def status(authority: Authority, name: str) -> KeyStatus:
    key, state = stateful_key(authority, name)
    witnesses, warnings = [], []
    try:
        witnesses = authority.signer.witnesses(state.key_id)
    except (UnavailableError, NotFoundError) as error:
        if not key.retired:
            warnings.append(f"the witnesses were not checked: {error.detail}")
    key, state = stateful_key(authority, name)  # looking may have frozen it
    budget = Budget.model_validate(state.budget)
    blocked = False
    if key.owner and not key.retired:
        nodes = roster.current(authority)
        fault = next((node.faults.get(key.key_id) for node in nodes if node.is_this), None)
        if fault and fault.code == NOT_HOME:
            warnings.append(fault.detail)
            blocked = not any(node.can_sign(key.owner) for node in nodes)
        if hold := crls.held(authority).get(key.name):
            warnings.append(hold.reason)
            blocked = True
    use = key_state.key_use(state, clock.now())
    return KeyStatus(
        **dict(standing.of(authority, key.name).use(state) if key.signing_key else use),
        issuer=key.name,
        algorithm=key.owner.algorithm if key.owner else key.public_key.algorithm.name,
        signs_code=key.signing_key is not None,
        status=_status(authority, key, state),
        compromised=state.compromised,
        seconds_per_index=budget.interval.total_seconds() if budget.paced else None,
        witnesses=[WitnessInfo(**dict(each)) for each in witnesses],
        warnings=warnings,
        needs_recovery=blocked or bool(state.frozen_reason),
    )


def _status(
    authority: Authority, key: RegisteredKey, state: ledger.KeyState
) -> IssuerStatus | SigningKeyStatus:
    if key.issuer:
        return issuer_info.describe(authority, key.issuer.name).status
    if key.signing_key:
        return standing.of(authority, key.name).status
    if key.destroyed:
        return IssuerStatus.DESTROYED
    return IssuerStatus.FROZEN if state.frozen_reason else IssuerStatus.ACTIVE


def ledger_page(
    authority: Authority, name: str, limit: int, cursor: int | None
) -> Page[LedgerEntry]:
    """Newest first."""
    key, state = stateful_key(authority, name)
    with authority.database.read() as connection:
        found = ledger.latest_entries(connection, state.key_id, cursor, limit + 1)
        items = [
            LedgerEntry.model_validate(vars(e) | {"digest": e.digest.hex()}) for e in found[:limit]
        ]
        if key.signing_key:
            record.annotate(connection, key.signing_key, items)
    return Page(items=items, next_cursor=str(items[-1].index) if len(found) > limit else None)


def freeze(authority: Authority, principal: Principal, name: str, reason: str) -> KeyStatus:
    key, state = stateful_key(authority, name)
    with authority.write(principal) as connection:
        if ledger.freeze(connection, state.key_id, f"{principal.name} froze it: {reason}"):
            principal.record(connection, "key.freeze", key.name, why=reason)
    return status(authority, name)


def acknowledge(authority: Authority, principal: Principal, name: str) -> KeyStatus:
    key, state = stateful_key(authority, name)
    if not (key.owner and key_state.capacity_warning(authority.settings, key.owner, state)):
        raise ConflictError("no_warning", f"{key.name} has no capacity warning to acknowledge")
    remaining = key_state.key_use(state, clock.now()).remaining
    with authority.write(principal) as connection:
        ledger.change(connection, state.key_id, acknowledged_remaining=remaining)
        principal.record(connection, "key.acknowledge", key.name, remaining=remaining)
    return status(authority, name)


@dataclass(frozen=True)
class WitnessChange:
    """A witness that was added or removed, and whatever that has not achieved."""

    location: str
    warnings: list[str]


def set_extra_witness(
    authority: Authority, principal: Principal, location: str, *, wanted: bool
) -> WitnessChange:
    if not location.isprintable():
        raise BadInputError("bad_witness_directory", "the witness's name must be plain text")
    shared = is_shared(location)
    with authority.database.read() as connection:
        before = ledger.extra_witnesses(connection)
    location = authority.signer.set_extra_witness(
        location if shared else str(Path(location).resolve()), wanted=wanted
    )
    with authority.write(principal) as connection:
        principal.record(connection, "witness.add" if wanted else "witness.remove", location)
        replaced = sorted(before - ledger.extra_witnesses(connection) - {location})
        for each in replaced:
            principal.record(connection, "witness.remove", each)
        states = ledger.states(connection)
    warnings = [f"it takes the place of the witness {each}" for each in replaced]
    for key in registry.of(authority.hierarchy()).stateful if shared else ():
        if (state := states.get(key.key_id)) and not key.retired:
            warnings += _shortfall(key.name, state, wanted=wanted)
    return WitnessChange(location, warnings)


def _shortfall(name: str, state: ledger.KeyState, *, wanted: bool) -> Iterator[str]:
    if state.frozen_reason:
        yield f"the key of {name} needs `hashroot key recover`: {state.frozen_reason}"
    elif wanted and not state.shared_witness:
        yield f"{name} has its home on another node, and follows once that node's signer runs"
    if state.shared_witness and not wanted:
        yield f"{name} still uses it, since this node lacks its key; run this on one that has it"


def destroy(authority: Authority, principal: Principal, name: str) -> IssuerInfo:
    """The issuer stops first, so that a crash leaves a key that nothing uses. The ledger stays."""
    issuer = authority.hierarchy().issuer(name)
    for key_id in issuer.key_ids:
        authority.signer.check_destroy(key_id, issuer.name)
    with authority.changing_hierarchy(principal) as (connection, hierarchy):
        now = clock.now()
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
        principal.record(connection, "key.destroy", issuer.name)
    key_ids = (*issuer.key_ids, *issuer.responder_key_ids)
    for key_id in key_ids:
        authority.signer.destroy_key(key_id, issuer.name)
    return certifying.describe_with(
        authority, name, list(key_stores.left_in_token(authority, key_ids))
    )


def recover(
    authority: Authority, principal: Principal, name: str, request: RecoveryRequest
) -> RecoveryResult:
    key, state = stateful_key(authority, name)
    # CRLs first: their own signatures show how far the key had gone.
    given = [crl for text in request.crls for crl in read_crls(text)]
    merged = crl_merge.merge(authority, principal, given)
    merged += crl_merge.merge_signers_copies(authority, principal)
    plan = _recover_in_signer(authority, principal, state.key_id, request)
    budget = Budget.model_validate(state.budget)
    due = budget.due(plan.target, for_crl=False)
    return RecoveryResult(
        issuer=key.name,
        recovered=not request.dry_run,
        frozen_reason=plan.frozen_reason,
        counter=plan.counter,
        highest_known=plan.highest_known,
        ceiling=plan.ceiling,
        next_index=plan.target,
        next_signature_at=max(due, clock.now()) if due else None,
        revocations_merged=merged,
        confirmation=plan.confirmation,
        explanation=[
            *_explain(plan, request),
            *_consequences(plan, budget, signs_code=key.signing_key is not None),
            *may_be_missing(authority),
        ],
    )


def _recover_in_signer(
    authority: Authority, principal: Principal, key_id: str, request: RecoveryRequest
) -> Recovery:
    """The signer stores the recovery, and only under the generation of a confirmed credential."""
    choices, attempts = request.model_dump(exclude={"crls"}), _RECOVERY_ATTEMPTS
    while True:
        with authority.write(principal) as connection:
            generation = ca.generation(connection) if principal.credential else None
        order = RecoveryOrder(
            actor=principal.name, address=principal.address, generation=generation, **choices
        )
        try:
            return authority.signer.recover(key_id, order)
        except ConflictError as error:
            attempts -= 1
            if error.code != GENERATION_CHANGED or not attempts:
                raise


def _explain(plan: Recovery, request: RecoveryRequest) -> Iterator[str]:
    yield f"The key is frozen: {plan.frozen_reason}." if plan.frozen_reason else "It is not frozen."
    yield (
        f"The counter goes from {plan.counter} to {plan.target}; the {plan.target - plan.counter} "
        f"indexes between are given up. No index from {plan.highest_known} on is known to be used."
    )
    if plan.away:
        yield f"This node becomes the key's one home. Until now, {plan.away}."
    if request.index is not None:
        yield f"This is safe only if no copy of the key ever used index {plan.target} or above."
    elif request.trust_witness and plan.shared_witness:
        yield (
            "This is safe only if the shared witness is the latest one. If etcd was restored or "
            "replaced, it is safe only if the database has lost no commit."
        )
    elif request.trust_witness:
        yield "This is safe only if a witness is the latest one, and not itself a restored copy."
    else:
        yield (
            f"No copy can have passed the pacing ceiling, {plan.ceiling}. This is safe if every "
            f"other copy has stopped and it is really {clock.format_time(clock.now())}."
        )


def _consequences(plan: Recovery, budget: Budget, *, signs_code: bool) -> Iterator[str]:
    now = clock.now()
    things = {"image": False} if signs_code else {"CRL": True, "certificate": False}
    for thing, for_crl in things.items():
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
            yield f"The witness {reading.path} is {reading.fault}, and is made anew."


def may_be_missing(authority: Authority) -> Iterator[str]:
    with authority.database.read() as connection:
        latest_crls = revocations.latest_crls(connection)
        live = [each.name for each in people.all_tokens(connection) if each.is_live(clock.now())]
    known = [
        f"{issuer.name} {clock.format_time(latest_crls[issuer.id].this_update)}"
        for issuer in authority.hierarchy().issuers.values()
        if issuer.key_id and issuer.id in latest_crls
    ]
    yield (
        "If the database went back, it lacks the certificates issued since, and any revocation "
        f"made after the last CRL that it knows ({', '.join(known) or 'none'}). Give newer CRLs to "
        "`hashroot crl import`, and repeat later revocations with `hashroot revoke --issuer`."
    )
    if authority.hierarchy().signing_keys:
        yield (
            "It also lacks the record of the images signed since. Repeat any later rotation or "
            "revocation of a signing key, and turn on again any need of approval."
        )
    if authority.hierarchy().manufacturers:
        yield "Its manufacturers are as they were then. Give them their newer CRLs again."
    yield (
        "Later changes to profiles, CRL shards, users, locks and the passphrase may be undone too, "
        "and so may the revoking of API tokens, and the destroying of any key that was not in an "
        "HSM. "
        f"These tokens work: {', '.join(live) or 'none'}."
    )
