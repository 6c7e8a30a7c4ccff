"""How each issuer stands."""

from datetime import datetime, timedelta

from hashroot import clock
from hashroot.authority import records
from hashroot.authority.certifying.issuer_state import capacity_warning, key_use
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Chain, Hierarchy, Issuer, Link, best_by_root
from hashroot.authority.revoking import crls
from hashroot.models.common import Page
from hashroot.models.issuers import CaCertificateInfo, IssuerInfo, IssuerStatus, KeyUse
from hashroot.models.revocation import CrlInfo
from hashroot.settings import Settings
from hashroot.store import ledger, revocations

# Twice a leaf's usual life: time enough to act before leaves start being cut short.
_EXPIRY_NOTICE = timedelta(days=180)


def describe(authority: Authority, name: str) -> IssuerInfo:
    hierarchy = authority.hierarchy()
    return _describe_all(authority, hierarchy, [hierarchy.issuer(name)])[0]


def list_issuers(authority: Authority, limit: int, cursor: str | None) -> Page[IssuerInfo]:
    hierarchy = authority.hierarchy()
    after = hierarchy.issuer(cursor).id if cursor else 0
    rest = [issuer for issuer in hierarchy.issuers.values() if issuer.id > after]
    items = _describe_all(authority, hierarchy, rest[:limit])
    return Page(items=items, next_cursor=items[-1].name if len(rest) > limit else None)


def describe_link(link: Link, now: datetime) -> CaCertificateInfo:
    return CaCertificateInfo(
        serial=link.row.serial,
        issuer=link.issuer.name,
        parent=link.parent.name,
        status=records.status(link.row, now),
        not_before=link.row.not_before,
        not_after=link.row.not_after,
        path_length=link.certificate.path_length,
        certificate=link.certificate.pem,
    )


def _describe_all(
    authority: Authority, hierarchy: Hierarchy, issuers: list[Issuer]
) -> list[IssuerInfo]:
    with authority.database.read() as connection:
        states = ledger.states(connection)
        editions = revocations.editions(connection)
        waiting = revocations.waiting_since(connection)
    described = []
    for issuer in issuers:
        edition = editions.get(issuer.id)
        crl = crls.describe(edition, waiting=issuer.id in waiting) if edition else None
        described.append(
            _describe(authority.settings, hierarchy, issuer, issuer.state(states), crl)
        )
    return described


def _describe(
    settings: Settings,
    hierarchy: Hierarchy,
    issuer: Issuer,
    state: ledger.KeyState | None,
    crl: CrlInfo | None,
) -> IssuerInfo:
    now = clock.now()
    second = issuer.signatory.alt_public_key
    chains = best_by_root(hierarchy.live_chains(issuer, now))
    links = hierarchy.links(issuer)
    shown = [chain.links[0] for chain in chains.values()] or links
    use = key_use(state, now) if state else None
    successor = hierarchy.by_id.get(issuer.successor_id or 0)
    warnings = [] if successor else _expiry_warnings(chains, now)
    if state and issuer.status == IssuerStatus.ACTIVE and not successor:
        warnings += filter(None, [capacity_warning(settings, issuer, state)])
    if chains and crl and crl.next_update < now:
        warnings.append(f"its CRL expired at {clock.format_time(crl.next_update)}")
    return IssuerInfo(
        name=issuer.name,
        algorithm=issuer.algorithm,
        alt_algorithm=second.algorithm.name if second else None,
        status=_status(hierarchy, issuer, use, live=bool(chains)),
        is_root=issuer.is_root,
        subject=issuer.subject_text,
        quantum_safe=issuer.quantum_safe,
        experimental=any(key.algorithm.experimental for key in issuer.keys),
        certificate=shown[0].certificate.pem if shown else None,
        roots=list(chains),
        certificates=[describe_link(link, now) for link in links],
        state=use,
        crl=crl,
        successor=successor.name if successor else None,
        crl_until=issuer.crl_until,
        warnings=warnings,
    )


def _status(
    hierarchy: Hierarchy, issuer: Issuer, use: KeyUse | None, *, live: bool
) -> IssuerStatus:
    if issuer.status != IssuerStatus.ACTIVE:
        return IssuerStatus(issuer.status)
    if use and use.frozen_reason:
        return IssuerStatus.FROZEN
    if issuer.successor_id:
        return IssuerStatus.RETIRED
    if not live:
        cut = (any(link.revoked for link in chain.links) for chain in hierarchy.chains(issuer))
        return IssuerStatus.REVOKED if all(cut) else IssuerStatus.EXPIRED
    if use and use.next_signature_at is None:
        return IssuerStatus.EXHAUSTED
    return IssuerStatus.ACTIVE


def _expiry_warnings(chains: dict[str, Chain], now: datetime) -> list[str]:
    return [
        f"the chain to {root} expires at {clock.format_time(chain.not_after)}; "
        f"certificates on it are cut to that time, so rotate {_first_to_expire(chain).name}"
        for root, chain in chains.items()
        if chain.not_after - now < _EXPIRY_NOTICE and not chain.root.successor_id
    ]


def _first_to_expire(chain: Chain) -> Issuer:
    return min(reversed(chain.links), key=lambda link: link.row.not_after).issuer
