"""Building, signing and storing one CRL: an issuer's whole one, or a shard."""

import time
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from sqlalchemy import Row

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer
from hashroot.authority.keys import signing
from hashroot.authority.revocation.dating import Dating
from hashroot.identity.principals import Principal
from hashroot.pkix.crl import Reason, crl_body, encode_entry
from hashroot.pkix.crl_lint import LintedCrl
from hashroot.pkix.shards import Shard
from hashroot.signer.budget import Budget
from hashroot.store import audit, issuers, ledger, revocations, shards
from hashroot.store.revocations import CrlMetadata

T = TypeVar("T")

_ROOT_LIFE = timedelta(days=30)
INTERMEDIATE_LIFE = timedelta(days=7)
_INTERVALS_PER_CRL = 4
_ENTRIES_PER_TURN = 50


def usual_life(issuer: Issuer) -> timedelta:
    return _ROOT_LIFE if issuer.is_root else INTERMEDIATE_LIFE


def _lifetime(issuer: Issuer, state: ledger.KeyState | None, now: datetime) -> timedelta:
    """Renewed at half their life, a stateful key's CRLs take at most every second index."""
    usual = usual_life(issuer)
    if state is None:
        return usual
    budget = Budget.model_validate(state.budget)
    life_left = max(budget.ends - now, timedelta())
    spread = life_left / max(budget.capacity - state.next_index, 1)
    interval = max(spread, budget.interval) if budget.paced else spread
    each = min(_INTERVALS_PER_CRL * interval, life_left + usual)
    return max(usual, min(each * (1 + len(issuer.shards)), life_left + usual))


def make(
    authority: Authority,
    principal: Principal,
    issuer: Issuer,
    validity: timedelta | None,
    shard: Shard | None = None,
) -> CrlMetadata:
    with authority.database.snapshot() as connection:
        whole = revocations.latest_crl(connection, issuer.id)
        if shard:
            previous = revocations.latest_crl(connection, issuer.id, shard)
            backlog = shards.backlog(connection, issuer.id, shard)
            # From the moment of the backlog, which may be waiting for a new URL.
            scope = shard.scope(issuers.shard_folders(connection, issuer.id)[str(shard.count)])
        else:
            previous, backlog, scope = whole, [], None
        state = issuer.state(ledger.states(connection))
        now = clock.now()
        dating = Dating(now, previous.this_update if previous else None)
        # An entry leaves only after one CRL issued past its expiry has carried it (RFC 5280, 3.3).
        # No leaf names a shard before its first edition, which so begins where the whole CRL is.
        since = min(last.this_update, now) if (last := previous or whole) else None
        rows = (
            shards.entries(connection, issuer.id, shard, since)
            if shard
            else revocations.for_crl(connection, issuer.id, since)
        )
        entries, count, new = _encode(rows, dating)
    # From the time, so that a database that went back cannot repeat a number.
    number = max(int(now.timestamp() * 1000), previous.number + 1 if previous else 0)
    life = max(validity or timedelta(), _lifetime(issuer, state, now))
    metadata = CrlMetadata(number, dating.this_update, (now + life).replace(microsecond=0))
    body = crl_body(
        issuer.signatory, number, metadata.this_update, metadata.next_update, entries, scope
    )
    linted = LintedCrl(body, issuer.signatory, now, _in_turns)
    crl = signing.sign_crl(authority.signer, issuer, linted)
    with authority.database.write() as connection:
        if revocations.store_crl(connection, issuer.id, metadata, crl, shard):
            revocations.mark_listed(connection, issuer.id, new)
            shards.dequeue(connection, backlog)
        details = {
            "number": str(number),
            "entries": count,
            **({"shard": shard.name} if shard else {}),
        }
        event = audit.Event(principal.name, principal.address, "crl.publish", issuer.name, details)
        audit.record(connection, event)
    return metadata


def _encode(
    chunks: Iterable[Sequence[Row[str, datetime, str, bool]]], dating: Dating
) -> tuple[bytes, int, list[tuple[str, str]]]:
    """The entries in DER, their number, and the reason and serial of each that is new."""
    encoded, count, new = bytearray(), 0, []
    for chunk in chunks:
        for serial, revoked_at, reason, listed in _in_turns(chunk):
            encoded += encode_entry(int(serial, 16), dating.state(revoked_at), Reason(reason))
            if not listed:
                new.append((reason, serial))
        count += len(chunk)
    return bytes(encoded), count, new


def _in_turns(entries: Iterable[T]) -> Iterator[T]:
    for count, entry in enumerate(entries, 1):
        yield entry
        if count % _ENTRIES_PER_TURN == 0:
            # Unless offered the GIL, a request waits 5 ms for it after each of its many reads.
            time.sleep(0)
