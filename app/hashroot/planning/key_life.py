"""How long a stateful key lasts, under the budget that the signer would give it."""

from datetime import timedelta

from hashroot import clock
from hashroot.authority.revocation.crl_making import usual_life
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.models.planning import KeyLife, Scenario
from hashroot.planning.drafts import DraftCa
from hashroot.planning.levels import Level
from hashroot.signer.budget import Budget

YEAR_DAYS = 365.25

_DAY = timedelta(days=1)


def _capacity(level: Level) -> int | None:
    stateful = (each for each in level.algorithms if isinstance(each, StatefulAlgorithm))
    return next((each.capacity for each in stateful), None)


def of_ca(ca: DraftCa, scenario: Scenario, *, signs_leaves: bool) -> KeyLife | None:
    capacity = _capacity(ca.level)
    if capacity is None:
        return None
    budget = Budget.plan(capacity, clock.now(), ca.validity, paced=True, reserve=None)
    days = ca.validity / _DAY
    # A small key's CRLs last longer, so that they take at most every second index.
    half_pace = (capacity - budget.opening) / days / 2
    crls = min(2 * _DAY / usual_life(ca.issuer), half_pace)  # each is renewed at half its life
    rate = scenario.rate if signs_leaves else scenario.ca_rate / YEAR_DAYS
    return _life(capacity, capacity - budget.crl_reserve, rate, crls, days)


def of_leaf(level: Level, validity: timedelta, scenario: Scenario) -> KeyLife | None:
    capacity = _capacity(level)
    return _life(capacity, capacity, scenario.rate, 0, validity / _DAY) if capacity else None


def _life(capacity: int, usable: int, rate: float, crls: float, days: float) -> KeyLife:
    daily = rate + crls
    return KeyLife(
        capacity=capacity,
        signatures_per_day=round(daily, 4),
        lasts_days=round(usable / daily, 2) if daily > 1e-9 else None,
        validity_days=round(days, 2),
        sustainable_per_day=round(usable / days - crls, 4),
    )


def runs_out(life: KeyLife | None) -> bool:
    return bool(life and life.lasts_days is not None and life.lasts_days < life.validity_days)


def span(days: float | None) -> str:
    if days is None or days > 1000 * YEAR_DAYS:
        return "over 1,000 years"
    if days >= 2 * YEAR_DAYS:
        return f"{days / YEAR_DAYS:.0f} years"
    return f"{days:.0f} days" if days >= 2 else "under 2 days"
