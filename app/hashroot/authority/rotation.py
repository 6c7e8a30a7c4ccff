"""Handing an issuer's work to a new key.

Every step before the last only adds certificates, and is skipped if it is done already. So an
interrupted rotation has broken nothing, and is finished by asking for it again.
"""

from collections.abc import Iterable
from datetime import datetime

from cryptography import x509

from hashroot import clock
from hashroot.authority import ca_plan, issuer_info, issuer_state, issuers, signing
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy, Issuer, Link
from hashroot.crypto import algorithms
from hashroot.crypto.base import Algorithm
from hashroot.errors import ConflictError, RefusedError, ThrottledError
from hashroot.models.issuers import (
    CrossCertificateRequest,
    IssuerRequest,
    IssuerStatus,
    Rotation,
    RotationRequest,
    Terms,
)
from hashroot.pkix import names
from hashroot.signer.budget import Budget
from hashroot.store import audit, certificates, ledger
from hashroot.store import issuers as stored_issuers

_CANNOT_SIGN = (ConflictError, RefusedError, ThrottledError)


def rotate(authority: Authority, actor: Actor, name: str, request: RotationRequest) -> Rotation:
    rotation = _Rotation(authority, actor, name, request)
    if not rotation.is_done(authority.hierarchy()):
        rotation.run()
    return Rotation(
        retired=issuer_info.describe(authority, name),
        successor=issuer_info.describe(authority, request.successor),
        recertified=rotation.recertified,
        warnings=rotation.warnings,
    )


class _Rotation:
    def __init__(
        self, authority: Authority, actor: Actor, name: str, request: RotationRequest
    ) -> None:
        self._authority, self._actor, self._request = authority, actor, request
        self._old, self._new = authority.hierarchy().issuer(name), request.successor
        self.recertified: list[str] = []
        self.warnings: list[str] = []

    def is_done(self, hierarchy: Hierarchy) -> bool:
        """Raises if it cannot be done."""
        old, new = hierarchy.by_id[self._old.id], hierarchy.issuers.get(self._new)
        if old.successor_id and not (new and old.successor_id == new.id):
            successor = hierarchy.by_id[old.successor_id].name
            raise ConflictError(
                "issuer_retired", f"{old.name} has a successor already: {successor}"
            )
        if new and not old.successor_id:
            signing.require_active(new)
            if new.id == old.id or new.successor_id or new.is_root != old.is_root:
                kind = "root" if old.is_root else "intermediate"
                raise RefusedError("bad_successor", f"the successor must be another {kind} in use")
            self._require_same_family(new.signatory.public_key.algorithm)
        return bool(old.successor_id)

    def run(self) -> None:
        hierarchy = self._authority.hierarchy()
        parents = self._usable(hierarchy, _parents(hierarchy, self._old))
        if self._new not in hierarchy.issuers:
            self._create(hierarchy, parents)
        for parent, link in parents.items():
            self._certify(self._new, parent, _terms(hierarchy, link, self._request.validity))
        if self._old.is_root:
            self._bridge(hierarchy)
        for link in _children(hierarchy, self._old):
            if link.issuer.name != self._new:
                self._certify(link.issuer.name, self._new, _terms(hierarchy, link))
                self.recertified.append(link.issuer.name)
        self._switch()

    def _require_same_family(self, algorithm: Algorithm) -> None:
        old = self._old.signatory.public_key.algorithm
        if algorithm.family is not old.family:
            raise RefusedError(
                "bad_successor",
                f"clients that verify {old.name} may not verify {algorithm.name}; "
                "make a new issuer, and move to it with `hashroot migrate`",
            )

    def _usable(self, hierarchy: Hierarchy, parents: dict[str, Link]) -> dict[str, Link]:
        """Refuse before a key is made or a signature spent."""
        usable, new = {}, hierarchy.issuers.get(self._new)
        for name, link in parents.items():
            if new and _is_certified(hierarchy, new, name):
                continue
            try:
                parent = hierarchy.issuer(name)
                ca_plan.parent_chains(hierarchy, parent, self._old.subject, clock.now())
                issuer_state.require_signature(self._authority, parent)
                usable[name] = link
            except _CANNOT_SIGN as error:
                self._fall_short(f"{name} cannot certify {self._new}: {error.detail}")
        return usable

    def _fall_short(self, shortfall: str) -> None:
        if not self._request.force:
            raise ConflictError(
                "rotation_incomplete",
                f"{shortfall}. Put that right and rotate again, or do without it by force",
            )
        self.warnings.append(shortfall)

    def _create(self, hierarchy: Hierarchy, parents: dict[str, Link]) -> None:
        old, request = self._old, self._request
        algorithm = algorithms.for_signing(request.algorithm or old.algorithm)
        self._require_same_family(algorithm)
        own = [(None, link) for link in hierarchy.anchors() if link.issuer.id == old.id]
        if not (choices := own[-1:] if old.is_root else [*parents.items()]):
            raise ConflictError(
                "no_parent",
                f"no parent of {old.name} can sign here; make {self._new} under another or have "
                "it certified offline, then rotate again",
            )
        parent, link = choices[0]
        with self._authority.database.read() as connection:
            state = old.state(ledger.states(connection))
        second = old.signatory.alt_public_key
        definition = IssuerRequest(
            **dict(_terms(hierarchy, link, request.validity)),
            name=self._new,
            algorithm=algorithm.name,
            alt_algorithm=second.algorithm.name if second else None,
            subject=request.subject,
            paced=Budget.model_validate(state.budget).paced if state else True,
            parent=parent,
        )
        issuers.create_issuer(self._authority, self._actor, definition)

    def _certify(self, name: str, parent: str, terms: Terms) -> None:
        hierarchy = self._authority.hierarchy()
        if not _is_certified(hierarchy, hierarchy.issuer(name), parent):
            request = CrossCertificateRequest(**dict(terms), parent=parent)
            issuers.cross_certify(self._authority, self._actor, name, request)

    def _bridge(self, hierarchy: Hierarchy) -> None:
        """The old root vouches for the new, for devices that are slow to learn of it."""
        ends = [chain.not_after for chain in hierarchy.live_chains(self._old, clock.now())]
        left = max(ends, default=clock.now()) - clock.now()
        try:
            self._certify(self._new, self._old.name, Terms(validity=f"{left.days + 1}d"))
        except _CANNOT_SIGN as error:
            self.warnings.append(
                f"{self._old.name} could not cross-certify {self._new}: {error.detail}. Those who "
                f"trust only {self._old.name} can use the present intermediates until they expire"
            )

    def _switch(self) -> None:
        with self._authority.database.write() as connection:
            hierarchy, now = changing_hierarchy(connection), clock.now()
            if self.is_done(hierarchy):
                return
            old, new = hierarchy.by_id[self._old.id], hierarchy.issuer(self._new)
            reached = _roots(hierarchy, new, now)
            if not reached:
                raise ConflictError("no_live_chain", f"{new.name} has no live chain")
            if lost := _roots(hierarchy, old, now) - reached - {old.name}:
                self._fall_short(f"{new.name} has no chain to {', '.join(sorted(lost))}")
            until = certificates.last_expiry(connection, old.id) or now
            stored_issuers.change(connection, old.id, successor_id=new.id, crl_until=until)
            event = self._actor.event("issuer.rotate", old.name, successor=new.name)
            audit.record(connection, event)


def _roots(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> set[str]:
    return {chain.root.name for chain in hierarchy.live_chains(issuer, now)}


def _is_certified(hierarchy: Hierarchy, issuer: Issuer, parent: str) -> bool:
    links = hierarchy.links(issuer)
    return any(link.parent.name == parent and link.is_live(clock.now()) for link in links)


def _parents(hierarchy: Hierarchy, old: Issuer) -> dict[str, Link]:
    """Who issues now for each parent, with the latest terms. A revoked link stays ended, unless
    the key was compromised, which revokes them all."""
    compromised = old.status == IssuerStatus.REVOKED
    found = {}
    for link in hierarchy.links(old):
        parent = hierarchy.current(link.parent.name)
        if parent.id == old.id or not hierarchy.live_chains(parent, clock.now()):
            continue
        if compromised or not link.revoked:
            found[parent.name] = link
    return found


def _children(hierarchy: Hierarchy, old: Issuer) -> Iterable[Link]:
    return {
        issuer.id: link
        for issuer in hierarchy.issuers.values()
        if issuer.id != old.id and not issuer.successor_id
        if issuer.status != IssuerStatus.DESTROYED
        for link in hierarchy.links(issuer)
        if link.parent.id == old.id and link.is_live(clock.now())
    }.values()


def _terms(hierarchy: Hierarchy, link: Link, validity: str | None = None) -> Terms:
    """What this certificate grants, so that a rotation widens nothing."""
    limits = link.certificate.extension(x509.NameConstraints)
    ends = {chain.not_after for chain in hierarchy.chains(link.parent)}
    was_cut_short = link.parent is not link.issuer and link.row.not_after in ends
    life = link.row.not_after - link.row.not_before - signing.BACKDATING
    return Terms(
        validity=validity or (None if was_cut_short else f"{max(life.total_seconds(), 60):.0f}s"),
        path_length=link.certificate.path_length,
        permitted_names=[*map(names.subtree_text, (limits and limits.permitted_subtrees) or ())],
        excluded_names=[*map(names.subtree_text, (limits and limits.excluded_subtrees) or ())],
    )
