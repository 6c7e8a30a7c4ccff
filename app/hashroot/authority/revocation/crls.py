"""When each issuer's whole CRL is made. Fetching one only reads what is stored."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.keys import holds, key_state, signing
from hashroot.authority.revocation import crl_making, crl_merge
from hashroot.errors import ConflictError, HashrootError, NotFoundError
from hashroot.identity.principals import SERVICE, TIMER, Kind, Principal
from hashroot.models.issuers import IssuerStatus
from hashroot.models.revocation import CrlInfo
from hashroot.signer import absence
from hashroot.signer.budget import Budget
from hashroot.store import leases, ledger, revocations, setbacks
from hashroot.store.revocations import CrlMetadata

# A burst of revocations shares one CRL; all the more when each CRL costs a one-time key.
GATHERING = timedelta(seconds=1)
_STATEFUL_GATHERING = timedelta(seconds=5)
# A CRL from a node whose clock is no further ahead is not replaced: it is about to be valid.
CLOCK_SKEW = timedelta(minutes=1)

logger = logging.getLogger(__name__)


def stored(authority: Authority, name: str) -> bytes:
    issuer = authority.hierarchy().issuer(name)
    with authority.database.read() as connection:
        if found := revocations.crl(connection, issuer.id):
            return found
    raise NotFoundError("no_crl", f"{issuer.name} has no CRL here yet")


def describe(metadata: CrlMetadata, *, waiting: bool) -> CrlInfo:
    return CrlInfo(
        number=str(metadata.number),
        this_update=metadata.this_update,
        next_update=metadata.next_update,
        up_to_date=not waiting,
    )


def check(authority: Authority, issuer: Issuer) -> None:
    signing.require_active(issuer)
    key_state.require_signature(authority, issuer, for_crl=True)


def publish(
    authority: Authority, principal: Principal, name: str, validity: timedelta | None = None
) -> CrlInfo:
    issuer = authority.hierarchy().issuer(name)
    signing.require_active(issuer)
    with leases.claim(authority.database, [crl_merge.WHOLE_LEASE + issuer.name]) as held:
        if not held:
            raise ConflictError(
                "crl_in_progress",
                f"a CRL of {issuer.name} is being made at this moment",
                retry_at=clock.now() + GATHERING,
            )
        put_on_record(authority, principal, issuer, validity)
        return describe(_publish(authority, principal, issuer, validity), waiting=False)


def put_on_record(
    authority: Authority, principal: Principal, issuer: Issuer, validity: timedelta | None
) -> None:
    """The signer keeps each CRL that it signs, and the timer would publish it from there.

    So the request is committed, and its credential checked, before the signature and not after.
    """
    with authority.write(principal) as connection:
        seconds = int(validity.total_seconds()) if validity else None
        principal.record(connection, "crl.request", issuer.name, validity_seconds=seconds)
        state = issuer.state(ledger.states(connection))
        if state and principal.kind is not Kind.CA:
            absence.vouch(connection, state.key_id)


def publish_due(authority: Authority) -> None:
    """One issuer's trouble holds up no other's CRL. The first error is raised at the end."""
    failures = []
    for issuer, since in list(_all_due(authority)):
        try:
            key_state.require_usable_here(authority, issuer)
            holds.require_attended(authority, issuer, since)
            with leases.claim(authority.database, [crl_merge.WHOLE_LEASE + issuer.name]) as held:
                if held and any(still.id == issuer.id for still in due(authority)):
                    with setbacks.recording(authority.database, setbacks.Task.CRL, issuer.id):
                        _publish(authority, TIMER, issuer, None)
        except HashrootError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def due(authority: Authority) -> Iterator[Issuer]:
    """The issuers whose CRL is absent, half spent or behind, and whose key can sign one."""
    return (issuer for issuer, _ in _all_due(authority))


def _all_due(authority: Authority) -> Iterator[tuple[Issuer, datetime]]:
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.read() as connection:
        latest_crls = revocations.latest_crls(connection)
        waiting = revocations.waiting_since(connection)
        states = ledger.states(connection)
    for issuer in hierarchy.issuers.values():
        state, metadata = issuer.state(states), latest_crls.get(issuer.id)
        since = due_since(issuer, metadata, waiting.get(issuer.id), now)
        if since and can_sign(hierarchy, issuer, state, now):
            yield issuer, since


def due_since(
    issuer: Issuer, metadata: CrlMetadata | None, waiting: datetime | None, now: datetime
) -> datetime | None:
    """None unless this CRL, or shard, is to be signed again now."""
    stateful = any(key.algorithm.stateful for key in issuer.keys)
    behind = waiting and abs(now - waiting) >= (_STATEFUL_GATHERING if stateful else GATHERING)
    if behind or not _is_fresh(issuer, metadata, now):
        return min(renewal_time(issuer, metadata), waiting or now)
    return None


@dataclass(frozen=True)
class Hold:
    """Why the timer leaves an issuer's stateful key alone, and whether a CRL is waiting for it."""

    reason: str
    crl_is_due: bool


def held(authority: Authority) -> dict[str, Hold]:
    """By the issuer's name."""
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.read() as connection:
        known = absence.as_of_now(connection)
    waits, found = {issuer.id: since for issuer, since in _all_due(authority)}, {}
    for issuer in hierarchy.issuers.values():
        row = holds.attendance_of(issuer, known)
        working = issuer.status == IssuerStatus.ACTIVE and hierarchy.live_chains(issuer, now)
        if row and working and (reason := holds.reason(issuer, row, waits.get(issuer.id, now))):
            found[issuer.name] = Hold(reason, issuer.id in waits)
    return found


def renewal_time(issuer: Issuer, metadata: CrlMetadata | None) -> datetime:
    if metadata is None:
        return issuer.created_at
    made = metadata.this_update + signing.BACKDATING
    return made + (metadata.next_update - made) / 2


def _is_fresh(issuer: Issuer, metadata: CrlMetadata | None, now: datetime) -> bool:
    if metadata is None:
        return False
    end = min(renewal_time(issuer, metadata), metadata.next_update)
    return metadata.this_update - CLOCK_SKEW <= now < end


def can_sign(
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


def _publish(
    authority: Authority, principal: Principal, issuer: Issuer, validity: timedelta | None
) -> CrlMetadata:
    crl_merge.merge_signers_crl(authority, principal, issuer)
    return crl_making.make(authority, principal, issuer, validity)


def publish_first(authority: Authority, name: str) -> None:
    """A new issuer is no less made if this fails: the timer tries again."""
    try:
        if any(issuer.name == name for issuer in due(authority)):
            publish(authority, SERVICE, name)
    except HashrootError as error:
        logger.info("the first CRL of %s has to wait: %s", name, error.detail)
