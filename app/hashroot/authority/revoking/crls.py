"""Making each issuer's CRL. Fetching one only reads what is stored."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import signing
from hashroot.authority.access import TIMER, Actor
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.revoking import crl_merge
from hashroot.errors import ConflictError, HashrootError, NotFoundError
from hashroot.models.issuers import IssuerStatus
from hashroot.models.revocation import CrlInfo
from hashroot.pkix.crl import Reason, crl_body, encode_entry
from hashroot.signer.budget import Budget
from hashroot.signer.messages import Purpose
from hashroot.store import audit, leases, ledger, revocations
from hashroot.store.revocations import Edition

_ROOT_LIFE = timedelta(days=30)
_INTERMEDIATE_LIFE = timedelta(days=7)
# A burst of revocations shares one CRL; all the more when each CRL costs a one-time key.
_GATHERING = timedelta(seconds=1)
_STATEFUL_GATHERING = timedelta(seconds=5)
_INTERVALS_PER_CRL = 4
_ENTRIES_PER_TURN = 50

logger = logging.getLogger(__name__)


def stored(authority: Authority, name: str) -> bytes:
    issuer = authority.hierarchy().issuer(name)
    with authority.database.read() as connection:
        if found := revocations.crl(connection, issuer.id):
            return found
    raise NotFoundError("no_crl", f"{issuer.name} has no CRL here yet")


def describe(edition: Edition, *, waiting: bool) -> CrlInfo:
    return CrlInfo(
        number=str(edition.number),
        this_update=edition.this_update,
        next_update=edition.next_update,
        up_to_date=not waiting,
    )


def publish(
    authority: Authority, actor: Actor, name: str, validity: timedelta | None = None
) -> CrlInfo:
    issuer = authority.hierarchy().issuer(name)
    signing.require_active(issuer)
    with leases.claim(authority.database, [f"crl:{issuer.name}"]) as held:
        if not held:
            raise ConflictError(
                "crl_in_progress",
                f"a CRL of {issuer.name} is being made at this moment",
                retry_at=clock.now() + _GATHERING,
            )
        return describe(_publish(authority, actor, issuer, validity), waiting=False)


def publish_due(authority: Authority) -> None:
    """One issuer's trouble holds up no other's CRL. The first error is raised at the end."""
    failures = []
    for issuer in list(due(authority)):
        try:
            with leases.claim(authority.database, [f"crl:{issuer.name}"]) as held:
                if held and any(still.id == issuer.id for still in due(authority)):
                    _publish(authority, TIMER, issuer, None)
        except HashrootError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def due(authority: Authority) -> Iterator[Issuer]:
    """The issuers whose CRL is absent, half spent or behind, and whose key can sign one."""
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.read() as connection:
        editions = revocations.editions(connection)
        waiting = revocations.waiting_since(connection)
        states = ledger.states(connection)
    for issuer in hierarchy.issuers.values():
        state, edition = issuer.state(states), editions.get(issuer.id)
        pause = _STATEFUL_GATHERING if state else _GATHERING
        behind = issuer.id in waiting and abs(now - waiting[issuer.id]) >= pause
        if (behind or not _is_fresh(edition, now)) and _can_sign(hierarchy, issuer, state, now):
            yield issuer


def _is_fresh(edition: Edition | None, now: datetime) -> bool:
    if edition is None:
        return False
    made = edition.this_update + signing.BACKDATING
    return edition.this_update <= now < made + (edition.next_update - made) / 2


def _can_sign(
    hierarchy: Hierarchy, issuer: Issuer, state: ledger.KeyState | None, now: datetime
) -> bool:
    if issuer.status != IssuerStatus.ACTIVE:
        return False
    if not any(now < link.row.not_after for link in hierarchy.links(issuer)):
        return False
    if state is None:
        return True
    limit = Budget.model_validate(state.budget).limit(now, for_crl=True)
    return not state.frozen_reason and state.next_index < limit


def usual_life(issuer: Issuer) -> timedelta:
    return _ROOT_LIFE if issuer.is_root else _INTERMEDIATE_LIFE


def _lifetime(issuer: Issuer, state: ledger.KeyState | None, now: datetime) -> timedelta:
    """Renewed at half its life, a stateful key's CRL takes at most every second index."""
    usual = usual_life(issuer)
    if state is None:
        return usual
    budget = Budget.model_validate(state.budget)
    life_left = max(budget.ends - now, timedelta())
    spread = life_left / max(budget.capacity - state.next_index, 1)
    interval = max(spread, budget.interval) if budget.paced else spread
    return max(usual, min(_INTERVALS_PER_CRL * interval, life_left + usual))


def _publish(
    authority: Authority, actor: Actor, issuer: Issuer, validity: timedelta | None
) -> Edition:
    crl_merge.merge_signers_copies(authority, actor, issuer)
    now = clock.now()
    with authority.database.snapshot() as connection:
        previous = revocations.editions(connection).get(issuer.id)
        state = issuer.state(ledger.states(connection))
        # An entry leaves only after one CRL issued past its expiry has carried it (RFC 5280, 3.3).
        since = min(previous.this_update, now) if previous else None
        entries, count, new = _entries(connection, issuer, since)
    # From the time, so that a database that went back cannot repeat a number.
    number = max(int(now.timestamp() * 1000), previous.number + 1 if previous else 0)
    life = max(validity or timedelta(), _lifetime(issuer, state, now))
    edition = Edition(number, signing.backdated(now), (now + life).replace(microsecond=0))
    body = crl_body(issuer.signatory, number, edition.this_update, edition.next_update, entries)
    crl = signing.unwrap(signing.sign(authority.signer, issuer, Purpose.CRL, [body])[0])
    with authority.database.write() as connection:
        if revocations.store_crl(connection, issuer.id, edition, crl):
            revocations.mark_listed(connection, issuer.id, new)
        event = actor.event("crl.publish", issuer.name, number=str(number), entries=count)
        audit.record(connection, event)
    return edition


def _entries(
    connection: Connection, issuer: Issuer, since: datetime | None
) -> tuple[bytes, int, list[tuple[str, str]]]:
    """The entries in DER, their number, and the reason and serial of each that is new."""
    encoded, count, new = bytearray(), 0, []
    for chunk in revocations.for_crl(connection, issuer.id, since):
        for serial, revoked_at, reason, listed in chunk:
            encoded += encode_entry(int(serial, 16), revoked_at, Reason(reason))
            if not listed:
                new.append((reason, serial))
            count += 1
            if count % _ENTRIES_PER_TURN == 0:
                # Unless offered the GIL, a request waits 5 ms for it after each of its many reads.
                time.sleep(0)
    return bytes(encoded), count, new


def publish_first(authority: Authority, actor: Actor, name: str) -> None:
    """A new issuer is no less made if this fails: the timer tries again."""
    try:
        if any(issuer.name == name for issuer in due(authority)):
            publish(authority, actor, name)
    except HashrootError as error:
        logger.info("the first CRL of %s has to wait: %s", name, error.detail)
