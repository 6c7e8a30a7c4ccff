"""Handing an issuer's work to a new key.

Every step before the last only adds certificates, and is skipped if it is done already. So an
interrupted rotation has broken nothing, and is finished by asking for it again.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime

from hashroot import clock
from hashroot.authority import signing
from hashroot.authority.access import Actor
from hashroot.authority.certifying import ca_plan, grants, issuer_info, issuer_state, issuers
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
            self._require_same_family([key.algorithm for key in new.keys])
        return bool(old.successor_id)

    def run(self) -> None:
        hierarchy = self._authority.hierarchy()
        parents = self._usable(hierarchy, _parents(hierarchy, self._old))
        self._movable_children(hierarchy)
        if self._new in hierarchy.issuers:
            self._require_no_wider(hierarchy)
        else:
            self._create(hierarchy, parents)
        # Making a key can take minutes, and a link may have been revoked meanwhile.
        hierarchy = self._authority.hierarchy()
        for parent, link in _parents(hierarchy, hierarchy.by_id[self._old.id]).items():
            if parent in parents:
                terms = grants.terms_of(hierarchy, link, self._request.validity)
                self._certify(self._new, parent, terms)
        if self._old.is_root:
            self._bridge(hierarchy)
        for link in self._movable_children(hierarchy):
            if self._certify(link.issuer.name, self._new, grants.terms_of(hierarchy, link)):
                self.recertified.append(link.issuer.name)
        self._switch()

    def _require_same_family(self, wanted: Sequence[Algorithm]) -> None:
        """Both keys of a hybrid count, or the second could be dropped unnoticed."""
        if [each.family for each in wanted] != [key.algorithm.family for key in self._old.keys]:
            raise RefusedError(
                "bad_successor",
                f"{' + '.join(each.name for each in wanted)} is not of the same kind as the key "
                f"of {self._old.name}; make a new issuer, and move to it with `hashroot migrate`",
            )

    def _require_no_wider(self, hierarchy: Hierarchy) -> None:
        """One that was made beforehand gets the old issuer's requesters and the CAs below it."""
        links = _standing_links(hierarchy, self._old) or hierarchy.links(self._old)
        before = [chain for chain in hierarchy.chains(self._old) if chain.links[0] in links]
        for chain in hierarchy.live_chains(hierarchy.issuer(self._new), clock.now()):
            if not any(grants.is_within(chain, each) for each in before):
                self._fall_short(
                    f"under {chain.root.name}, {self._new} lacks the name constraints or the path "
                    f"length of {self._old.name}"
                )

    def _movable_children(self, hierarchy: Hierarchy) -> list[Link]:
        links = (link for link in _children(hierarchy, self._old) if link.issuer.name != self._new)
        return list(filter(self._can_repeat, links))

    def _can_repeat(self, link: Link) -> bool:
        if limit := grants.foreign_limit(link):
            self._fall_short(
                f"the certificate of {link.issuer.name} from {link.parent.name} cannot be "
                f"repeated with its {limit}"
            )
        return not limit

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
            except _CANNOT_SIGN as error:
                self._fall_short(f"{name} cannot certify {self._new}: {error.detail}")
            else:
                if self._can_repeat(link):
                    usable[name] = link
        return usable

    def _fall_short(self, shortfall: str) -> None:
        if not self._request.force:
            raise ConflictError(
                "rotation_incomplete",
                f"{shortfall}. Put that right and rotate again, or do without it by force",
            )
        if shortfall not in self.warnings:
            self.warnings.append(shortfall)

    def _create(self, hierarchy: Hierarchy, parents: dict[str, Link]) -> None:
        old, request = self._old, self._request
        if old.key_id is None:
            raise ConflictError(
                "issuer_inactive",
                f"the key of {old.name} is not in this CA; make its successor where it is",
            )
        algorithm = algorithms.for_signing(request.algorithm or old.algorithm)
        self._require_same_family([algorithm, *(key.algorithm for key in old.keys[1:])])
        own = [(None, link) for link in hierarchy.anchors() if link.issuer.id == old.id]
        if not (choices := own[-1:] if old.is_root else [*parents.items()]):
            raise ConflictError(
                "no_parent",
                f"no parent of {old.name} can sign here; make {self._new} under another or have "
                "it certified offline, then rotate again",
            )
        parent, link = choices[0]
        if old.is_root:
            self._can_repeat(link)
        terms = grants.terms_of(hierarchy, link, request.validity)
        with self._authority.database.read() as connection:
            state = old.state(ledger.states(connection))
        second = old.signatory.alt_public_key
        definition = IssuerRequest(
            validity=terms.validity,
            path_length=old.path_length,
            permitted_names=old.permitted_names,
            excluded_names=old.excluded_names,
            name=self._new,
            algorithm=algorithm.name,
            alt_algorithm=second.algorithm.name if second else None,
            subject=request.subject,
            paced=Budget.model_validate(state.budget).paced if state else True,
            parent=parent,
        )
        issuers.create_issuer(self._authority, self._actor, definition, terms=terms)

    def _certify(self, name: str, parent: str, terms: Terms) -> bool:
        """False if the parent has revoked such a certificate: that decision stands."""
        hierarchy = self._authority.hierarchy()
        issuer = hierarchy.issuer(name)
        if _is_certified(hierarchy, issuer, parent):
            return True
        if any(link.parent.name == parent and link.revoked for link in hierarchy.links(issuer)):
            self.warnings.append(f"{parent} has revoked {name}, and did not certify it again")
            return False
        request = CrossCertificateRequest(**dict(terms), parent=parent)
        issuers.cross_certify(self._authority, self._actor, name, request)
        return True

    def _bridge(self, hierarchy: Hierarchy) -> None:
        """The old root vouches for the new, for devices that are slow to learn of it."""
        chains = hierarchy.live_chains(self._old, clock.now())
        left = max((chain.not_after for chain in chains), default=clock.now()) - clock.now()
        try:
            if chains and all(chain.room < 2 for chain in chains):
                raise RefusedError("path_length_exceeded", "its path length leaves no room for it")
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


def _standing_links(hierarchy: Hierarchy, old: Issuer) -> list[Link]:
    """One that was revoked or ran out stays ended, unless it ended with the key itself."""
    links = hierarchy.links(old)
    # A compromise revokes them all at once, and leaves earlier revocations their dates.
    dates = [link.row.revoked_at for link in links if link.row.revoked_at]
    compromise = max(dates, default=None) if old.status == IssuerStatus.REVOKED else None
    kept = [link for link in links if link.row.revoked_at in (None, compromise)]
    return [link for link in kept if clock.now() < link.row.not_after] or kept


def _parents(hierarchy: Hierarchy, old: Issuer) -> dict[str, Link]:
    """Who issues now for each parent, with the latest terms."""
    found = {}
    for link in _standing_links(hierarchy, old):
        parent = hierarchy.current(link.parent.name)
        # Once a parent's successor has certified it, only that certificate's fate counts.
        later = hierarchy.lineage(link.parent.name) - {link.parent.id}
        overtaken = any(other.parent.id in later for other in hierarchy.links(old))
        if parent.id != old.id and not overtaken and hierarchy.live_chains(parent, clock.now()):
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
