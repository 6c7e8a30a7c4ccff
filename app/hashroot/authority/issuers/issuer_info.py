"""How each issuer stands."""

from datetime import datetime

from cryptography import x509

from hashroot import clock
from hashroot.authority.certificates import records
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer, Link, best_by_root, reach
from hashroot.authority.issuers import ca_plan
from hashroot.authority.keys.key_state import key_use
from hashroot.authority.revocation import crls, sharding
from hashroot.models.common import Page
from hashroot.models.issuers import CaCertificateInfo, IssuerInfo, IssuerStatus, KeyUse
from hashroot.models.revocation import CrlInfo
from hashroot.store import ledger, revocations, shards


def describe(authority: Authority, name: str) -> IssuerInfo:
    hierarchy = authority.hierarchy()
    return _describe_all(authority, hierarchy, [hierarchy.issuer(name)])[0]


def list_issuers(authority: Authority, limit: int, cursor: str | None) -> Page[IssuerInfo]:
    hierarchy = authority.hierarchy()
    after = hierarchy.issuer(cursor).id if cursor else 0
    rest = [issuer for issuer in hierarchy.issuers.values() if issuer.id > after]
    items = _describe_all(authority, hierarchy, rest[:limit])
    return Page(items=items, next_cursor=items[-1].name if len(rest) > limit else None)


def describe_link(hierarchy: Hierarchy, link: Link, now: datetime) -> CaCertificateInfo:
    return CaCertificateInfo(
        serial=link.row.serial,
        issuer=link.issuer.name,
        parent=link.parent.name,
        status=records.status(hierarchy, link.row, now),
        not_before=link.row.not_before,
        not_after=link.row.not_after,
        path_length=link.certificate.path_length,
        certificate=link.certificate.pem,
        **ca_plan.subtrees_of(link.certificate.extension(x509.NameConstraints)),
    )


def _describe_all(
    authority: Authority, hierarchy: Hierarchy, issuers: list[Issuer]
) -> list[IssuerInfo]:
    with authority.database.read() as connection:
        states = ledger.states(connection)
        latest_crls = revocations.latest_crls(connection)
        waiting = revocations.waiting_since(connection)
        known = shards.stored(connection) if any(each.shards for each in issuers) else {}
    described = []
    for issuer in issuers:
        metadata = latest_crls.get(issuer.id)
        crl = crls.describe(metadata, waiting=issuer.id in waiting) if metadata else None
        described.append(_describe(hierarchy, issuer, issuer.state(states), crl))
        if issuer.shards:
            described[-1].crl_shards = sharding.describe(issuer, known[issuer.id])
    return described


def _describe(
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
        clients_by_root={
            root: [each.name for each in reach.clients_of(chain)] for root, chain in chains.items()
        },
        certificates=[describe_link(hierarchy, link, now) for link in links],
        state=use,
        crl=crl,
        successor=successor.name if successor else None,
        crl_until=issuer.crl_until if issuer.status == IssuerStatus.ACTIVE else None,
        key_store=hierarchy.key_store_of(issuer),
        locked=issuer.name in hierarchy.locks.locked,
        open_until=hierarchy.locks.open_until(issuer.name, now),
        warnings=[],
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
