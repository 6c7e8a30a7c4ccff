"""The CA at a glance: what needs attention, and how far the move to post-quantum has come."""

from collections.abc import Iterator
from datetime import timedelta

from hashroot import clock
from hashroot.authority import health
from hashroot.authority.certifying import issuer_info
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.crypto.base import Family
from hashroot.errors import UnavailableError
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.models.overview import Concern, Edge, Overview, Protection
from hashroot.store import approvals, statistics

_DAYS = 30
EXPIRING = statistics.EXPIRING


def protection(issuer: Issuer) -> Protection:
    algorithms = [key.algorithm for key in issuer.keys]
    if not issuer.quantum_safe:
        return "classical"
    paired = any(each.family in (Family.CLASSICAL, Family.COMPOSITE) for each in algorithms)
    return "hybrid" if paired else "post-quantum"


def overview(authority: Authority) -> Overview:
    now, hierarchy = clock.now(), authority.hierarchy()
    first = now.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=_DAYS - 1)
    with authority.database.snapshot() as connection:
        tally = statistics.current(connection, now)
        waiting = [a for a in approvals.open_ones(connection, now) if a.status == approvals.PENDING]
    days = [(first + timedelta(days=offset)).date() for offset in range(_DAYS)]
    safe = hierarchy.safe_chains(now)
    return Overview(
        concerns=sorted(_concerns(authority), key=lambda each: each.severity),
        issued_by_day={day: tally.issued_by_day[day] for day in days},
        live_certificates=tally.live.total(),
        quantum_safe_certificates=sum(
            n for (issuer, root, key), n in tally.live.items() if key and (issuer, root) in safe
        ),
        expiring_certificates=tally.expiring,
        pending_approvals=len(waiting),
        edges=edges(hierarchy),
    )


def edges(hierarchy: Hierarchy) -> list[Edge]:
    now, found = clock.now(), {}
    for issuer in hierarchy.issuers.values():
        for link in sorted(hierarchy.links(issuer), key=lambda each: each.is_live(now)):
            if link.parent is not issuer:
                found[link.parent.id, issuer.id] = Edge(
                    parent=link.parent.name,
                    issuer=issuer.name,
                    protection=protection(link.parent),
                    live=link.is_live(now),
                )
    return list(found.values())


def _concerns(authority: Authority) -> Iterator[Concern]:
    try:
        health.require_ready(authority)
    except UnavailableError as error:
        yield Concern(severity="critical", summary="Nothing can be signed", advice=error.detail)
    yield from issuer_concerns(authority)


def issuer_concerns(authority: Authority) -> Iterator[Concern]:
    count = len(authority.hierarchy().issuers)
    for info in issuer_info.list_issuers(authority, count + 1, None).items:
        if info.status not in (IssuerStatus.REVOKED, IssuerStatus.DESTROYED):
            yield from _about(info)


def _about(issuer: IssuerInfo) -> Iterator[Concern]:
    name, state, crl = issuer.name, issuer.state, issuer.crl
    if state and state.frozen_reason:
        yield Concern(
            severity="critical",
            summary=f"{name} is frozen",
            advice=state.frozen_reason,
            issuer=name,
        )
    if issuer.status is IssuerStatus.EXPIRED:
        advice = "every chain has expired; certify it again"
        yield Concern(
            severity="warning", summary=f"{name} cannot issue", advice=advice, issuer=name
        )
    blocked = issuer.status is IssuerStatus.EXTERNAL or (state and not state.available)
    if crl and not crl.up_to_date and blocked:
        advice = "a revocation is waiting for a CRL that cannot be signed here now"
        yield Concern(
            severity="critical", summary=f"The CRL of {name} is behind", advice=advice, issuer=name
        )
    for warning in issuer.warnings:
        yield Concern(
            severity="warning", summary=f"{name} needs attention", advice=warning, issuer=name
        )
