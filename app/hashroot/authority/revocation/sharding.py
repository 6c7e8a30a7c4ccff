"""Dividing an issuer's CRL into shards, so that a device fetches a small part of it.

The whole CRL goes on listing everything. It has no issuing distribution point, so a verifier takes
it for any certificate of the issuer.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer
from hashroot.authority.keys import holds, key_state, signing
from hashroot.authority.revocation import crl_making, crl_merge, crls
from hashroot.errors import ConflictError, HashrootError, NotFoundError, RefusedError
from hashroot.identity.principals import TIMER, Principal
from hashroot.models.revocation import CrlInfo, CrlShards
from hashroot.pkix.shards import Shard
from hashroot.signer import absence
from hashroot.signer.budget import Budget
from hashroot.store import issuers, leases, ledger, revocations, setbacks, shards

# Of a stateful key's remaining signatures, timed CRLs may take one in so many.
_SHARE = 10


def stored(authority: Authority, name: str, shard_name: str) -> bytes:
    issuer, shard = authority.hierarchy().issuer(name), Shard.named(shard_name)
    with authority.database.read() as connection:
        if shard and (found := revocations.crl(connection, issuer.id, shard)):
            return found
    if shard in issuer.shards:
        detail = f"it is not signed yet; run `hashroot crl publish {issuer.name}`"
        raise NotFoundError(
            "no_crl", f"{issuer.name} has the shard {shard_name[:16]}, but {detail}"
        )
    has = ", ".join(f"1-of-{count} to {count}-of-{count}" for count in issuer.shard_counts)
    detail = f"{issuer.name} has no shard {shard_name[:16]!r} here; it publishes {has or 'none'}"
    raise NotFoundError("no_crl", detail)


def describe(issuer: Issuer, known: shards.Stored) -> CrlShards | None:
    if not issuer.shards:
        return None
    complete = all(shard.name in known.latest for shard in issuer.shards)
    return CrlShards(
        count=issuer.shard_count,
        published=issuer.shard_counts,
        next_update=min((each.next_update for each in known.latest.values()), default=None),
        largest_bytes=known.largest,
        up_to_date=complete and not known.waiting_since,
    )


def check(authority: Authority, issuer: Issuer, count: int) -> None:
    signing.require_active(issuer)
    if issuer.is_root:
        raise RefusedError("not_shardable", f"{issuer.name} is a root, and issues no leaves")
    with authority.database.read() as connection:
        state = issuer.state(ledger.states(connection))
    if state and count not in issuer.shard_counts:
        budget = Budget.model_validate(state.budget)
        require_affordable(issuer.name, budget, state.next_index, len(issuer.shards) + count)


def require_affordable(name: str, budget: Budget, used: int, count: int) -> None:
    lists, left, life_left = 1 + count, budget.capacity - used, budget.ends - clock.now()
    rounds = 1 + max(int(2 * life_left / crl_making.INTERMEDIATE_LIFE), 0)
    if lists * rounds * _SHARE > left:
        why = (
            f"renewing {lists} CRLs would take {lists * rounds:,} of the {left:,} signatures that "
            f"it has left, which is over a tenth"
        )
    elif lists > budget.crl_reserve:
        why = f"it keeps {budget.crl_reserve} signatures for its last CRLs, and would need {lists}"
    else:
        return
    raise RefusedError(
        "shards_too_costly",
        f"{name} has a stateful key: {why}. Choose fewer shards, or a stateless issuer",
    )


def set_count(authority: Authority, principal: Principal, name: str, count: int | None) -> None:
    """No leaf names a shard before all are published. If that is cut short, ask again."""
    issuer = authority.hierarchy().issuer(name)
    if issuer.successor_id:
        successor = authority.hierarchy().current(name).name
        raise RefusedError(
            "not_shardable", f"{issuer.name} is retired; new leaves come from {successor}"
        )
    folder = authority.shard_folder(issuer) if count else None
    if count and folder:
        check(authority, issuer, count)
        key_state.require_signature(authority, issuer, for_crl=True)
        with _turn(authority, issuer):
            with authority.changing_hierarchy(principal) as (connection, _):
                shards.take_up(connection, issuer.id, count, [folder])
                principal.record(connection, "crl.begin_shards", issuer.name, count=count)
                if state := issuer.state(ledger.states(connection)):
                    absence.vouch(connection, state.key_id)
            _publish(authority, principal, issuer.name, None)
    with authority.changing_hierarchy(principal) as (connection, _):
        issuers.change(connection, issuer.id, shard_count=count, shard_folder=folder)
        principal.record(connection, "crl.shards", issuer.name, count=count)


def publish(
    authority: Authority, principal: Principal, name: str, validity: timedelta | None
) -> CrlInfo:
    """The whole CRL, then the shards that are behind or half spent. With a `validity`, all."""
    issuer = authority.hierarchy().issuer(name)
    if not issuer.shards:
        return crls.publish(authority, principal, name, validity)
    with _turn(authority, issuer):
        if not validity and (whole := _good_enough(authority, issuer)):
            signing.require_active(issuer)
            crls.put_on_record(authority, principal, issuer, None)
        else:
            whole = crls.publish(authority, principal, name, validity)
        _publish(authority, principal, issuer.name, validity)
    return whole


def _good_enough(authority: Authority, issuer: Issuer) -> CrlInfo | None:
    """A stateful key's whole CRL, if only its shards are due. It may have one index at hand."""
    with authority.database.snapshot() as connection:
        stateful = issuer.state(ledger.states(connection))
        whole = revocations.latest_crl(connection, issuer.id)
        behind = issuer.id in revocations.waiting_since(connection)
        known = shards.stored_for(connection, issuer.id)
    if not (stateful and whole) or behind or crls.due_since(issuer, whole, None, clock.now()):
        return None
    return (
        crls.describe(whole, waiting=False)
        if known.waiting_since or due_since(issuer, known)
        else None
    )


@contextmanager
def _turn(authority: Authority, issuer: Issuer) -> Iterator[None]:
    with leases.claim(authority.database, [crl_merge.SHARDS_LEASE + issuer.name]) as held:
        if not held:
            raise ConflictError(
                "crl_in_progress",
                f"shards of the CRL of {issuer.name} are being made at this moment",
                retry_at=clock.now() + crls.GATHERING,
            )
        yield


def publish_due(authority: Authority) -> None:
    """One issuer's trouble holds up no other's shards. The first error is raised at the end."""
    hierarchy, failures = authority.hierarchy(), []
    for issuer in (each for each in hierarchy.issuers.values() if each.shards):
        with authority.database.read() as connection:
            state = issuer.state(ledger.states(connection))
            due = due_since(issuer, shards.stored_for(connection, issuer.id))
        if not (due and crls.can_sign(hierarchy, issuer, state, clock.now())):
            continue
        try:
            key_state.require_usable_here(authority, issuer)
            with setbacks.recording(authority.database, setbacks.Task.SHARDS, issuer.id):
                holds.require_attended(authority, issuer, min(due.values()))
                lease = crl_merge.SHARDS_LEASE + issuer.name
                with leases.claim(authority.database, [lease]) as held:
                    if held:
                        _publish(authority, TIMER, issuer.name, None)
        except HashrootError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def due_since(issuer: Issuer, known: shards.Stored) -> dict[Shard, datetime]:
    now = clock.now()
    found = (
        (
            each,
            crls.due_since(
                issuer, known.latest.get(each.name), known.waiting_since.get(each.name), now
            ),
        )
        for each in issuer.shards
    )
    return {shard: since for shard, since in found if since}


def _publish(
    authority: Authority, principal: Principal, name: str, validity: timedelta | None
) -> None:
    """Call under the lease."""
    crl_merge.merge_signers_shards(authority, principal, authority.hierarchy().issuer(name))
    issuer = authority.hierarchy().issuer(name)
    with authority.database.read() as connection:
        known = shards.stored_for(connection, issuer.id)
    due = due_since(issuer, known)
    # An operator waits for no further revocation to share a signature with.
    at_once = known.waiting_since if principal is not TIMER else {}
    wanted = (each for each in issuer.shards if validity or each in due or each.name in at_once)
    for shard in _revocations_first(wanted, known):
        if authority.stopping.is_set() and principal is TIMER:
            return
        crl_making.make(authority, principal, issuer, validity, shard)


def _revocations_first(wanted: Iterable[Shard], known: shards.Stored) -> list[Shard]:
    """A paced key may have few signatures at hand."""
    return sorted(wanted, key=lambda shard: shard.name not in known.waiting_since)
