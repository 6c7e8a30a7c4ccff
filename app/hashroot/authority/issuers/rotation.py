"""Handing an issuer's work to a new key.

Every step before the last only adds certificates, and is skipped if it is done already. So an
interrupted rotation has broken nothing, and is finished by asking for it again.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Chain, Hierarchy, Issuer, Link, longest_by_parent
from hashroot.authority.issuance import routes
from hashroot.authority.issuance.leaf_plan import NO_EXPIRY
from hashroot.authority.issuers import ca_plan, certifying, grants, issuer_info
from hashroot.authority.keys import key_state, locking, signing
from hashroot.authority.revocation import sharding
from hashroot.crypto import algorithms
from hashroot.crypto.base import Algorithm
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import ConflictError, HashrootError, RefusedError, ThrottledError
from hashroot.identity.principals import Principal
from hashroot.models.issuers import (
    CaConstraints,
    CrossCertificateRequest,
    IssuerRequest,
    IssuerStatus,
    Rotation,
    RotationPlan,
    RotationRequest,
)
from hashroot.models.profiles import Profile
from hashroot.signer.budget import Budget
from hashroot.store import certificates, ledger
from hashroot.store import issuers as stored_issuers

_CANNOT_SIGN = (ConflictError, RefusedError, ThrottledError)


def rotate(
    authority: Authority, principal: Principal, name: str, request: RotationRequest
) -> Rotation:
    rotation = _Rotation(authority, principal, name, request)
    if not rotation.is_done(authority.hierarchy()):
        rotation.run()
    return Rotation(
        retired=issuer_info.describe(authority, name),
        successor=issuer_info.describe(authority, request.successor),
        recertified=rotation.recertified,
        warnings=rotation.warnings,
    )


def preview(
    authority: Authority, principal: Principal, name: str, request: RotationRequest
) -> RotationPlan:
    """Forced, so that each shortfall is listed where a rotation would stop at the first."""
    forced = request.model_copy(update={"force": True})
    rotation = _Rotation(authority, principal, name, forced)
    return RotationPlan(steps=rotation.plan(), shortfalls=rotation.warnings)


def check(authority: Authority, principal: Principal, name: str, request: RotationRequest) -> None:
    """Raises what the rotation would before its first signature."""
    _Rotation(authority, principal, name, request).plan()


class _Rotation:
    """One run of a rotation, and what it has to report."""

    def __init__(
        self, authority: Authority, principal: Principal, name: str, request: RotationRequest
    ) -> None:
        self._authority, self._principal, self._request = authority, principal, request
        self._old, self._new = authority.hierarchy().issuer(name), request.successor
        self.recertified: list[str] = []
        self.warnings: list[str] = []
        self._without_shards = False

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

    def plan(self) -> list[str]:
        """What `run` would do, in words."""
        hierarchy, old, new = self._authority.hierarchy(), self._old.name, self._new
        if self.is_done(hierarchy):
            return [f"{new} has taken over from {old} already, so nothing changes"]
        parents, steps = self._prepare(hierarchy), []
        if new not in hierarchy.issuers:
            definition, _ = self._definition(hierarchy, parents)
            subject = certifying.preview(self._authority, definition).subject
            steps.append(f"{new} is made, with a new {definition.algorithm} key, as {subject}")
        if parents:
            steps.append(f"{new} is certified by {', '.join(parents)}")
        if self._old.is_root:
            steps.append(f"{old} cross-certifies {new}, if it can")
        if children := [link.issuer.name for link in self._movable_children(hierarchy)]:
            steps.append(f"{new} certifies {', '.join(children)}")
        if count := self._shards_to_hand_over(hierarchy):
            steps.append(f"{new} publishes {count} CRL shards")
        return [*steps, f"{old} is retired for good. Its certificates and its CRL stay valid"]

    def _prepare(self, hierarchy: Hierarchy) -> dict[str, Link]:
        """Checks all that can be known beforehand. Returns the parents that will certify it."""
        parents = self._usable(hierarchy, _parents(hierarchy, self._old))
        self._movable_children(hierarchy)
        if self._old.is_root and (locked := hierarchy.locks.refusal(self._old.name, clock.now())):
            self._refuse_or_warn(f"the old root cannot vouch for the new: {locked.detail}", locked)
        if self._new in hierarchy.issuers:
            self._require_no_wider(hierarchy)
            self._require_able(hierarchy)
        if count := self._shards_to_hand_over(hierarchy):
            with self._sharding(count):
                self._check_shards(hierarchy, parents, count)
        return parents

    def _shards_to_hand_over(self, hierarchy: Hierarchy) -> int | None:
        new = hierarchy.issuers.get(self._new)
        return None if self._without_shards or (new and new.shard_count) else self._old.shard_count

    def _check_shards(self, hierarchy: Hierarchy, parents: dict[str, Link], count: int) -> None:
        if new := hierarchy.issuers.get(self._new):
            sharding.check(self._authority, new, count)
            return
        definition, _ = self._definition(hierarchy, parents)
        now = clock.now()
        life = certifying.preview(self._authority, definition).not_after - now
        for name in filter(None, (definition.algorithm, definition.alt_algorithm)):
            if isinstance(algorithm := algorithms.by_name(name), StatefulAlgorithm):
                budget = Budget.plan(algorithm.capacity, now, life, paced=True, reserve=None)
                sharding.require_affordable(self._new, budget, 0, count)

    @contextmanager
    def _sharding(self, count: int) -> Iterator[None]:
        try:
            yield
        except _CANNOT_SIGN as error:
            shortfall = f"{self._new} cannot have the {count} CRL shards of {self._old.name}"
            self._refuse_or_warn(f"{shortfall}: {error.detail}", error)
            self._without_shards = True

    def run(self) -> None:
        hierarchy = self._authority.hierarchy()
        parents = self._prepare(hierarchy)
        if self._new not in hierarchy.issuers:
            definition, constraints = self._definition(hierarchy, parents)
            certifying.create_issuer(
                self._authority,
                self._principal,
                definition,
                on_store=lambda _, warnings: self.warnings.extend(warnings),
                constraints=constraints,
            )
        # Making a key can take minutes, and a link may have been revoked meanwhile.
        hierarchy = self._authority.hierarchy()
        for parent, link in _parents(hierarchy, hierarchy.by_id[self._old.id]).items():
            if parent in parents:
                constraints = grants.constraints_of(hierarchy, link, self._request.validity)
                self._certify(self._new, parent, constraints)
        if self._old.is_root:
            self._bridge(hierarchy)
        for link in self._movable_children(hierarchy):
            if self._certify(link.issuer.name, self._new, grants.constraints_of(hierarchy, link)):
                self.recertified.append(link.issuer.name)
        if count := self._shards_to_hand_over(self._authority.hierarchy()):
            with self._sharding(count):
                sharding.set_count(self._authority, self._principal, self._new, count)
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
        """An existing successor inherits the old issuer's requesters and the CAs below it."""
        links = _links_to_carry_over(hierarchy, self._old) or hierarchy.links(self._old)
        before = [chain for chain in hierarchy.chains(self._old) if chain.links[0] in links]
        for chain in hierarchy.live_chains(hierarchy.issuer(self._new), clock.now()):
            if not any(grants.is_within(chain, each) for each in before):
                self._refuse_or_warn(
                    f"under {chain.root.name}, {self._new} lacks the name constraints or the path "
                    f"length of {self._old.name}"
                )

    def _require_able(self, hierarchy: Hierarchy) -> None:
        """A rotation cannot be undone, so the successor must do all that the old issuer did."""
        new, now = hierarchy.issuer(self._new), clock.now()
        try:
            key_state.require_signature(self._authority, new)
        except _CANNOT_SIGN as error:
            self._refuse_or_warn(error.detail)
        links = _links_to_carry_over(hierarchy, self._old) or hierarchy.links(self._old)
        after = hierarchy.live_chains(new, now)
        for chain in (each for each in hierarchy.chains(self._old) if each.links[0] in links):
            same_root = [each for each in after if each.root.id == chain.root.id]
            # Under any other root it is about to be certified, and brings its own limits along.
            rivals = same_root or [Chain(each.links[:1]) for each in after]
            if rivals and not any(grants.names_within(chain, each) for each in rivals):
                self._refuse_or_warn(
                    f"{self._new} has narrower name constraints than {self._old.name}, so all "
                    "other names could no longer be issued"
                )
            for profile in _profiles_of(hierarchy, self._old):
                faults = [each.unfitness(profile.purposes) for each in same_root]
                if faults and all(faults) and not chain.unfitness(profile.purposes):
                    self._refuse_or_warn(
                        f"{self._new} cannot issue for the profile {profile.name}: {faults[0]}"
                    )

    def _movable_children(self, hierarchy: Hierarchy) -> list[Link]:
        links = (link for link in _children(hierarchy, self._old) if link.issuer.name != self._new)
        return list(filter(self._can_repeat, links))

    def _can_repeat(self, link: Link) -> bool:
        if limit := grants.foreign_limit(link):
            self._refuse_or_warn(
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
                key_state.require_signature(self._authority, parent)
            except _CANNOT_SIGN as error:
                self._refuse_or_warn(f"{name} cannot certify {self._new}: {error.detail}", error)
            else:
                if self._can_repeat(link):
                    usable[name] = link
        return usable

    def _refuse_or_warn(self, shortfall: str, cause: HashrootError | None = None) -> None:
        if not self._request.force:
            raise ConflictError(
                "rotation_incomplete",
                f"{shortfall}. Put that right and rotate again, or do without it by force",
            ) from cause
        if shortfall not in self.warnings:
            self.warnings.append(shortfall)

    def _definition(
        self, hierarchy: Hierarchy, parents: dict[str, Link]
    ) -> tuple[IssuerRequest, CaConstraints]:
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
        constraints = grants.constraints_of(hierarchy, link, request.validity)
        with self._authority.database.read() as connection:
            state = old.state(ledger.states(connection))
        second = old.signatory.alt_public_key
        definition = IssuerRequest(
            validity=constraints.validity,
            path_length=old.path_length,
            permitted_names=old.permitted_names,
            excluded_names=old.excluded_names,
            policies=old.policies or [],
            name=self._new,
            algorithm=algorithm.name,
            alt_algorithm=second.algorithm.name if second else None,
            subject=request.subject,
            paced=Budget.model_validate(state.budget).paced if state else True,
            parent=parent,
            key_store=request.key_store or hierarchy.key_store_of(old),
            responder_key_store=None if request.key_store else old.responder_key_store,
        )
        return definition, constraints

    def _certify(self, name: str, parent: str, constraints: CaConstraints) -> bool:
        """False if the parent has revoked such a certificate: that decision stands."""
        hierarchy = self._authority.hierarchy()
        issuer = hierarchy.issuer(name)
        if _is_certified(hierarchy, issuer, parent):
            return True
        if any(link.parent.name == parent and link.revoked for link in hierarchy.links(issuer)):
            self.warnings.append(f"{parent} has revoked {name}, and did not certify it again")
            return False
        request = CrossCertificateRequest(**dict(constraints), parent=parent)
        made = certifying.cross_certify(self._authority, self._principal, name, request)
        if parent != self._old.name:  # a bridge asks for all the time that there is
            self.warnings += [each for each in made.warnings if each not in self.warnings]
        return True

    def _bridge(self, hierarchy: Hierarchy) -> None:
        """The old root vouches for the new, for devices that are slow to learn of it."""
        now = clock.now()
        if not (chains := hierarchy.live_chains(self._old, now)):
            self.warnings.append(
                f"{self._old.name} is revoked or has expired, and did not cross-certify "
                f"{self._new}; every client must be given the new root"
            )
            return
        left = max(chain.not_after for chain in chains) - now
        try:
            if all(chain.remaining_path_length < 2 for chain in chains):
                raise RefusedError("path_length_exceeded", "its path length leaves no room for it")
            validity = f"{min(left.days + 1, clock.LONGEST.days)}d"
            self._certify(self._new, self._old.name, CaConstraints(validity=validity))
        except _CANNOT_SIGN as error:
            self.warnings.append(
                f"{self._old.name} could not cross-certify {self._new}: {error.detail}. Those who "
                f"trust only {self._old.name} can use the present intermediates until they expire"
            )

    def _switch(self) -> None:
        with self._authority.changing_hierarchy(self._principal) as (connection, hierarchy):
            now = clock.now()
            if self.is_done(hierarchy):
                return
            old, new = hierarchy.by_id[self._old.id], hierarchy.issuer(self._new)
            reached = _roots(hierarchy, new, now)
            if not reached:
                raise ConflictError("no_live_chain", f"{new.name} has no live chain")
            if lost := _roots(hierarchy, old, now) - reached - {old.name}:
                self._refuse_or_warn(f"{new.name} has no chain to {', '.join(sorted(lost))}")
            lapsed = {chain.root.name for chain in hierarchy.lapsed_chains(old, now)}
            if dropped := lapsed - reached - {old.name}:
                self.warnings.append(
                    f"{new.name} has no chain to {', '.join(sorted(dropped))}, to which that of "
                    f"{old.name} had expired"
                )
            until = certificates.last_expiry(connection, old.id) or now
            end = max((chain.not_after for chain in hierarchy.live_chains(old, now)), default=until)
            if until == NO_EXPIRY > end and not old.is_root:
                self.warnings.append(
                    f"{old.name} has issued certificates with no expiry. It is renewed no more, so "
                    f"they end with its last certificate, at {clock.format_time(end)}"
                )
            self.warnings += locking.not_inherited(hierarchy, old, new)
            stored_issuers.change(connection, old.id, successor_id=new.id, crl_until=until)
            self._principal.record(connection, "issuer.rotate", old.name, successor=new.name)


def _profiles_of(hierarchy: Hierarchy, issuer: Issuer) -> list[Profile]:
    return [
        profile
        for profile in hierarchy.profiles.values()
        if any(
            hierarchy.current(r.issuer).id == issuer.id for r in routes.offered(hierarchy, profile)
        )
    ]


def _roots(hierarchy: Hierarchy, issuer: Issuer, now: datetime) -> set[str]:
    return {chain.root.name for chain in hierarchy.live_chains(issuer, now)}


def _is_certified(hierarchy: Hierarchy, issuer: Issuer, parent: str) -> bool:
    links = hierarchy.links(issuer)
    return any(link.parent.name == parent and link.is_live(clock.now()) for link in links)


def _links_to_carry_over(hierarchy: Hierarchy, old: Issuer) -> list[Link]:
    """A link that was revoked or given up is not repeated, unless a key compromise ended it."""
    links = hierarchy.links(old)
    # A compromise revokes them all at once, and leaves earlier revocations their dates.
    dates = [link.row.revoked_at for link in links if link.row.revoked_at]
    compromise = max(dates, default=None) if old.status == IssuerStatus.REVOKED else None
    kept = [link for link in links if link.row.revoked_at in (None, compromise)]
    withdrawn = [link for link in links if link not in kept]
    unexpired = [link for link in kept if clock.now() < link.row.not_after]
    # An expired one counts only as its parent's last word.
    expired = [
        link
        for link in longest_by_parent(kept)
        if link not in unexpired
        if not any(each.parent is link.parent and each.row.id > link.row.id for each in withdrawn)
    ]
    missed = [
        link
        for link in filter(hierarchy.is_missed, expired)
        if link.parent is links[0].parent or not grants.is_brief(link)
    ]
    return [*unexpired, *missed] or expired


def _parents(hierarchy: Hierarchy, old: Issuer) -> dict[str, Link]:
    """Who issues now for each parent, with the latest terms."""
    found = {}
    for link in _links_to_carry_over(hierarchy, old):
        parent = hierarchy.current(link.parent.name)
        # Once a parent's successor has certified it, only that certificate's fate counts.
        later = hierarchy.lineage(link.parent.name) - {link.parent.id}
        overtaken = any(other.parent.id in later for other in hierarchy.links(old))
        if parent.id != old.id and not overtaken and hierarchy.live_chains(parent, clock.now()):
            found[parent.name] = link
    # The first parent gives the default root, however often each has renewed since.
    order = (hierarchy.current(link.parent.name).name for link in hierarchy.links(old))
    return {name: found[name] for name in order if name in found}


def _children(hierarchy: Hierarchy, old: Issuer) -> Iterable[Link]:
    return {
        issuer.id: link
        for issuer in hierarchy.issuers.values()
        if issuer.id != old.id and not issuer.successor_id
        if issuer.status != IssuerStatus.DESTROYED
        for link in hierarchy.links(issuer)
        if link.parent.id == old.id
        if link.is_live(clock.now()) or _has_lapsed(hierarchy, link)
    }.values()


def _has_lapsed(hierarchy: Hierarchy, link: Link) -> bool:
    """Someone else's CA gains no time by a rotation."""
    if not link.issuer.key_id or link not in hierarchy.standing_links(link.issuer, clock.now()):
        return False
    return link in _links_to_carry_over(hierarchy, link.issuer)
