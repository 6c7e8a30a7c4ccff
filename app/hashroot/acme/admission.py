"""Letting signed requests in. Those that arrive together share one thread and one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from hashroot.acme import signatures
from hashroot.acme.links import Links
from hashroot.acme.signatures import Jws
from hashroot.authority.acme import accounts, nonces
from hashroot.authority.acme.accounts import Client
from hashroot.authority.context import Authority
from hashroot.crypto.jose import WebKey
from hashroot.errors import HashrootError, RefusedError
from hashroot.store import acme_steps
from hashroot.store.acme_accounts import Standing
from hashroot.store.acme_steps import Nonce, Step

T = TypeVar("T")


@dataclass(frozen=True)
class Plan(Generic[T]):
    """A result that stands once the nonce is spent, and the step is taken with it."""

    result: T
    step: Step | None = None


class Arrival(NamedTuple):
    jws: Jws
    address: str | None
    plan: Callable[[Client | WebKey], Plan[Any] | None]
    """It writes nothing. A refusal counts as no plan, so that a bad nonce is named first."""


class Admitted(NamedTuple):
    signer: Client | WebKey
    nonce: Nonce
    plan: Plan[Any] | None


def admit(
    authority: Authority, links: Links, waiting: Sequence[Arrival | Step]
) -> list[Admitted | Exception | bool]:
    """A step that comes by itself shares the commit, and is told whether it was taken."""
    kids = {each.jws.header.kid for each in waiting if isinstance(each, Arrival)}
    ids = {kid: links.account_id(kid) for kid in kids if kid}
    found = accounts.standings(authority, set(filter(None, ids.values())))
    standings = {kid: found[each] for kid, each in ids.items() if each in found}
    # One step for all before the next, which keeps its code in the processor's caches.
    signed = [
        _examine(authority, each, standings.get(each.jws.header.kid or ""))
        if isinstance(each, Arrival)
        else each
        for each in waiting
    ]
    examined = list(map(_planned, waiting, signed))
    # Last, so that only a signed request writes to the database.
    outcomes = acme_steps.commit(authority.database, list(map(_writes, examined)))
    return [_verdict(each, *outcome) for each, outcome in zip(examined, outcomes, strict=True)]


def _examine(
    authority: Authority, arrival: Arrival, standing: Standing | None
) -> Admitted | Exception:
    try:
        signer = signatures.authenticate(authority, arrival.jws, standing, arrival.address)
        nonce = nonces.live(authority, arrival.jws.header.nonce or "")
    except Exception as error:  # noqa: BLE001 (its own request raises it, and no other fails)
        return error
    return Admitted(signer, nonce, None) if nonce else _bad_nonce()


def _planned(
    arrival: Arrival | Step, examined: Admitted | Exception | Step
) -> Admitted | Exception | Step:
    try:
        if isinstance(arrival, Arrival) and isinstance(examined, Admitted):
            return examined._replace(plan=arrival.plan(examined.signer))
    except HashrootError:
        pass
    except Exception as error:  # noqa: BLE001 (likewise)
        return error
    return examined


def _writes(examined: Admitted | Exception | Step) -> tuple[Nonce | None, Step | None]:
    if isinstance(examined, Admitted):
        return examined.nonce, examined.plan.step if examined.plan else None
    return None, examined if isinstance(examined, Step) else None


def _verdict(
    examined: Admitted | Exception | Step, fresh: bool, taken: bool
) -> Admitted | Exception | bool:
    if isinstance(examined, Step):
        return taken
    if isinstance(examined, Exception):
        return examined
    if not fresh:
        return _bad_nonce()
    if examined.plan and examined.plan.step and not taken:
        return examined._replace(plan=None)
    return examined


def _bad_nonce() -> RefusedError:
    return RefusedError("bad_nonce", "the nonce is missing, unknown, expired or used")
