"""What needs an operator: each warning is announced when it begins, worsens and ends."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from hashroot import clock
from hashroot.authority.background import webhooks
from hashroot.authority.certifying import issuer_state
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.models.issuers import IssuerStatus
from hashroot.settings import Settings
from hashroot.store import announced, leases, ledger, revocations
from hashroot.store.announced import Notice
from hashroot.store.revocations import Edition

_NOTICE_DAYS = (1, 7, 30, 90, 180)


def announce(authority: Authority) -> None:
    if authority.settings.webhook_url is None:
        return
    with leases.claim(authority.database, ["warnings"]) as held:
        if not held:
            return
        standing = {notice.key: notice for notice in _standing(authority)}
        # An event is queued in the transaction that records it: never lost, and never twice.
        with authority.database.write() as connection:
            known = {notice.key: notice for notice in announced.all_notices(connection)}
            events = [
                ("warning.raised", notice)
                for key, notice in standing.items()
                if (key not in known or known[key].level != notice.level)
                and announced.put(connection, notice)
            ]
            events += [
                ("warning.cleared", notice)
                for key, notice in known.items()
                if key not in standing and announced.remove(connection, notice)
            ]
            origin = {"ca": authority.identity.id}
            queued = [webhooks.enqueue(connection, kind, origin | vars(n)) for kind, n in events]
    for job_id in queued:
        authority.dispatch(job_id)


def _standing(authority: Authority) -> Iterator[Notice]:
    hierarchy, now = authority.hierarchy(), clock.now()
    with authority.database.read() as connection:
        states = ledger.states(connection)
        editions = revocations.editions(connection)
    for issuer in hierarchy.issuers.values():
        if issuer.status == IssuerStatus.DESTROYED:
            continue
        if not issuer.successor_id:
            yield from _of_chains(hierarchy, issuer, now)
        if not hierarchy.live_chains(issuer, now):
            continue
        if state := issuer.state(states):
            yield from _of_key(authority.settings, issuer, state, now)
        if edition := editions.get(issuer.id):
            yield from _of_crl(issuer, edition, now)


def _of_chains(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> Iterator[Notice]:
    # An expired chain stays a warning until it is renewed, rotated, revoked or destroyed.
    ends = {
        chain.root.name: chain.not_after
        for chain in sorted(hierarchy.chains(issuer), key=lambda chain: chain.not_after)
        if not any(link.revoked or link.issuer.successor_id for link in chain.links)
    }
    for root, end in ends.items():
        days = next((days for days in _NOTICE_DAYS if end - now < timedelta(days)), None)
        if days:
            level, verb = ("expired", "expired") if end <= now else (f"{days}d", "expires")
            detail = f"the chain from {issuer.name} to {root} {verb} at {clock.format_time(end)}"
            yield Notice("chain_expiring", issuer.name, level, detail, root)


def _of_key(
    settings: Settings, issuer: Issuer, state: ledger.KeyState, now: datetime
) -> Iterator[Notice]:
    if state.frozen_reason:
        detail = f"the key of {issuer.name} is frozen: {state.frozen_reason}"
        yield Notice("key_frozen", issuer.name, "frozen", detail)
    warning = issuer_state.capacity_warning(settings, issuer, state)
    if warning and not issuer.successor_id:
        use = issuer_state.key_use(state, now)
        left = max(use.remaining - use.crl_reserve, 0)
        level = f"under {2 ** left.bit_length()}" if left else "exhausted"
        yield Notice("key_low", issuer.name, level, warning)


def _of_crl(issuer: Issuer, edition: Edition, now: datetime) -> Iterator[Notice]:
    # Renewal is due at half its life, so by the last quarter something is wrong.
    end = edition.next_update
    if end - now < (end - edition.this_update) / 4:
        level, verb = ("expired", "expired") if end <= now else ("overdue", "expires")
        detail = f"the CRL of {issuer.name} {verb} at {clock.format_time(end)}, and is not renewed"
        yield Notice("crl_stale", issuer.name, level, detail)
