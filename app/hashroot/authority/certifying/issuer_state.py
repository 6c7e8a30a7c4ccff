"""What the database says of a stateful key. The signer has the last word."""

from datetime import datetime

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer
from hashroot.models.issuers import KeyUse
from hashroot.settings import Settings
from hashroot.signer.budget import Budget
from hashroot.signer.refusals import frozen_error, over_budget
from hashroot.store import ledger


def require_signature(authority: Authority, issuer: Issuer, *, for_crl: bool = False) -> None:
    """Fail before slow work if the signer would refuse afterwards."""
    with authority.database.read() as connection:
        state = issuer.state(ledger.states(connection))
    if state is None:
        return
    if state.frozen_reason:
        raise frozen_error(issuer.name, state.frozen_reason)
    budget = Budget.model_validate(state.budget)
    if state.next_index >= budget.limit(clock.now(), for_crl=for_crl):
        raise over_budget(issuer.name, budget, state.next_index, for_crl=for_crl)


def key_use(state: ledger.KeyState, now: datetime) -> KeyUse:
    budget = Budget.model_validate(state.budget)
    due = None if state.frozen_reason else budget.due(state.next_index, for_crl=False)
    available = budget.limit(now, for_crl=False) - state.next_index
    return KeyUse(
        capacity=budget.capacity,
        used=state.next_index,
        remaining=budget.capacity - state.next_index,
        available=0 if state.frozen_reason else max(available, 0),
        next_signature_at=max(due, now) if due else None,
        paced=budget.paced,
        ceiling=budget.ceiling(now),
        crl_reserve=budget.crl_reserve,
        frozen_reason=state.frozen_reason,
    )


def capacity_warning(settings: Settings, issuer: Issuer, state: ledger.KeyState) -> str | None:
    """Once acknowledged, it returns when what was left then has halved."""
    budget = Budget.model_validate(state.budget)
    remaining = budget.capacity - state.next_index
    left = max(remaining - budget.crl_reserve, 0)
    if left > budget.capacity * settings.low_capacity_percent / 100:
        return None
    acknowledged = state.acknowledged_remaining
    if acknowledged is not None and (remaining > acknowledged // 2 or not acknowledged):
        return None
    return (
        f"the key of {issuer.name} can sign only {left} more certificates; "
        f"run `hashroot issuer rotate {issuer.name}`, or `hashroot key acknowledge {issuer.name}`"
    )
