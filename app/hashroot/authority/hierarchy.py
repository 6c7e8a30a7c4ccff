"""An unchanging picture of the issuers, their chains, the profiles and open migrations."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice

from cryptography import x509
from sqlalchemy import Connection

from hashroot.authority.builtin_profiles import BUILTIN_PROFILES
from hashroot.authority.fleet.migration import Migration
from hashroot.crypto.algorithms import load_public_key
from hashroot.crypto.base import PublicKey, fingerprints
from hashroot.errors import NotFoundError
from hashroot.models.issuers import IssuerStatus
from hashroot.models.profiles import Profile
from hashroot.pkix import constraints
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.distinguished import canonical
from hashroot.pkix.template import Signatory
from hashroot.store import ca, certificates, fleet, issuers
from hashroot.store.certificates import CertificateRow
from hashroot.store.issuers import IssuerRow
from hashroot.store.ledger import KeyState

_MOST_CHAINS = 256


@dataclass(frozen=True, kw_only=True)
class Issuer(IssuerRow):
    @cached_property
    def signatory(self) -> Signatory:
        second = load_public_key(self.alt_spki) if self.alt_spki else None
        return Signatory(self.subject, load_public_key(self.spki), self.key_identifier, second)

    @cached_property
    def keys(self) -> list[PublicKey]:
        return [key for key in (self.signatory.public_key, self.signatory.alt_public_key) if key]

    @property
    def quantum_safe(self) -> bool:
        return any(key.algorithm.quantum_safe for key in self.keys)

    @cached_property
    def costly(self) -> bool:
        return any(key.algorithm.costly for key in self.keys)

    @property
    def key_ids(self) -> list[str]:
        return [key_id for key_id in (self.key_id, self.alt_key_id) if key_id]

    def state(self, states: Mapping[str, KeyState]) -> KeyState | None:
        """That of its stateful key, if it has one."""
        return next((states[key_id] for key_id in self.key_ids if key_id in states), None)

    @property
    def subject_text(self) -> str:
        return x509.Name.from_bytes(self.subject).rfc4514_string()


@dataclass(frozen=True, eq=False)
class Link:
    """One CA certificate: `parent` vouches for `issuer`."""

    issuer: Issuer
    parent: Issuer
    row: CertificateRow
    certificate: Certificate

    @cached_property
    def revoked(self) -> bool:
        return self.row.revoked_at is not None or self.issuer.status == IssuerStatus.REVOKED

    def is_live(self, now: datetime) -> bool:
        return not self.revoked and self.row.not_before <= now < self.row.not_after


@dataclass(frozen=True, eq=False)
class Chain:
    links: tuple[Link, ...]
    """Nearest first; the last is a root's own certificate."""

    @cached_property
    def root(self) -> Issuer:
        return self.links[-1].issuer

    @cached_property
    def intermediates(self) -> list[Certificate]:
        return [link.certificate for link in self.links[:-1]]

    @cached_property
    def not_after(self) -> datetime:
        return min(link.row.not_after for link in self.links)

    @cached_property
    def quantum_safe(self) -> bool:
        return all(link.issuer.quantum_safe for link in self.links)

    @cached_property
    def room(self) -> float:
        """How many more levels of CAs the path lengths allow below."""
        limits = [(link.certificate.path_length, depth) for depth, link in enumerate(self.links)]
        return min((limit - depth for limit, depth in limits if limit is not None), default=1e9)

    def is_live(self, now: datetime) -> bool:
        return self._sound and self._not_before <= now < self.not_after

    @cached_property
    def _sound(self) -> bool:
        return self.room >= 0 and not any(link.revoked for link in self.links)

    @cached_property
    def _not_before(self) -> datetime:
        return max(link.row.not_before for link in self.links)

    @cached_property
    def constrained(self) -> list[tuple[Link, x509.NameConstraints]]:
        found = ((link, link.certificate.extension(x509.NameConstraints)) for link in self.links)
        return [(link, limits) for link, limits in found if limits]

    def objection(
        self, subject: x509.Name, names: Sequence[x509.GeneralName], *, leaf: bool = True
    ) -> str | None:
        """Why some ancestor's name constraints forbid a certificate below this chain."""
        for link, limits in self.constrained:
            if why := constraints.violation(limits, subject, names, leaf=leaf):
                return f"the name constraints of {link.issuer.name} forbid it: {why}"
        return None


@dataclass(frozen=True)
class Responder:
    key_id: str
    certificate: Certificate


class Hierarchy:
    def __init__(self, connection: Connection) -> None:
        """The connection must see one moment: a snapshot, or a write that holds the generation."""
        self.generation = ca.generation(connection)
        self.by_id = {row.id: Issuer(**vars(row)) for row in issuers.all_issuers(connection)}
        self.issuers = {issuer.name: issuer for issuer in self.by_id.values()}
        stored = map(Profile.model_validate, issuers.all_profiles(connection))
        self.profiles = BUILTIN_PROFILES | {profile.name: profile for profile in stored}
        self.migrations = {
            row.profile: Migration(row, self.lineage)
            for row in fleet.migrations(connection, open_only=True)
        }
        self._links: dict[int | None, list[Link]] = defaultdict(list)
        self._chains: dict[int, list[Chain]] = {}
        for row in certificates.of_issuers(connection):
            assert row.subject_issuer_id is not None
            issuer, parent = self.by_id[row.subject_issuer_id], self.by_id[row.issuer_id]
            self._links[issuer.id].append(Link(issuer, parent, row, Certificate(row.der)))
        self.responders = {
            issuer.id: Responder(issuer.responder_key_id, Certificate(row.der))
            for issuer in self.by_id.values()
            if issuer.responder_key_id and issuer.responder_serial
            for row in certificates.with_serial(connection, issuer.responder_serial)
            if row.revoked_at is None
        }

    @cached_property
    def certificates(self) -> dict[bytes, Certificate]:
        """Every CA certificate, by its DER."""
        return {link.row.der: link.certificate for links in self._links.values() for link in links}

    @cached_property
    def key_owners(self) -> dict[bytes, Issuer]:
        """By the fingerprint of each key, and of each part of a composite one."""
        return {mark: each for each in self.by_id.values() for mark in fingerprints(each.keys)}

    @cached_property
    def _by_subject(self) -> dict[Hashable, Issuer]:
        return {canonical(x509.Name.from_bytes(each.subject)): each for each in self.by_id.values()}

    def with_subject(self, subject: x509.Name) -> Issuer | None:
        return self._by_subject.get(canonical(subject))

    @cached_property
    def _by_encoded_subject(self) -> dict[bytes, Issuer]:
        return {each.subject: each for each in self.by_id.values()}

    def subject_of(self, certificate: Certificate) -> Issuer | None:
        exact = self._by_encoded_subject.get(certificate.tbs.subject)
        return exact or self.with_subject(certificate.subject)

    def signer_of(self, certificate: Certificate) -> Issuer | None:
        """The issuer that it names, which need not have signed it."""
        exact = self._by_encoded_subject.get(certificate.tbs.issuer)
        return exact or self.with_subject(certificate.issuer)

    def issuer(self, name: str) -> Issuer:
        if issuer := self.issuers.get(name.strip().lower()):
            return issuer
        raise NotFoundError("unknown_issuer", f"there is no issuer named {name[:64]!r}")

    def current(self, name: str) -> Issuer:
        """Whoever issues in its place after any rotations."""
        return self._line(name)[-1]

    def lineage(self, name: str) -> set[int]:
        """The ids of an issuer and its successors."""
        return {each.id for each in self._line(name)}

    def _line(self, name: str) -> list[Issuer]:
        line = [self.issuer(name)]
        while successor_id := line[-1].successor_id:
            line.append(self.by_id[successor_id])
        return line

    def profile(self, name: str) -> Profile:
        if profile := self.profiles.get(name.strip().lower()):
            return profile
        known = ", ".join(self.profiles)
        raise NotFoundError("unknown_profile", f"there is no profile {name[:64]!r}; choose {known}")

    def links(self, issuer: Issuer) -> list[Link]:
        return self._links.get(issuer.id, [])

    def chains(self, issuer: Issuer) -> list[Chain]:
        """Live or not. Roots in the order of certifying; under each, the most lasting first.

        A rotated root comes just before its successor. Its chain through that successor comes
        first, because it verifies for those who trust either.
        """
        if issuer.id not in self._chains:
            found = [Chain(links) for links in islice(self._climb(issuer, ()), _MOST_CHAINS)]
            lines = [self.current(chain.root.name).id for chain in found]
            found.sort(
                key=lambda c: (
                    c.root.id != issuer.id,
                    lines.index(self.current(c.root.name).id),
                    -len(self.lineage(c.root.name)),
                    not any(link.issuer.id == c.root.successor_id for link in c.links),
                    -c.not_after.timestamp(),
                    len(c.links),
                )
            )
            self._chains[issuer.id] = found
        return self._chains[issuer.id]

    def live_chains(self, issuer: Issuer, now: datetime) -> list[Chain]:
        return [chain for chain in self.chains(issuer) if chain.is_live(now)]

    def safe_chains(self, now: datetime) -> set[tuple[int, int]]:
        """The ids of each issuer and root between which every key is quantum-safe."""
        return {
            (issuer.id, chain.root.id)
            for issuer in self.issuers.values()
            for chain in best_by_root(self.live_chains(issuer, now)).values()
            if chain.quantum_safe
        }

    def anchors(self) -> list[Link]:
        """The roots' own certificates, revoked ones too."""
        links = (link for links in self._links.values() for link in links)
        return [link for link in links if link.parent is link.issuer]

    def _climb(self, issuer: Issuer, below: tuple[Link, ...]) -> Iterator[tuple[Link, ...]]:
        for link in self.links(issuer):
            if not all(_permits(link, lower.certificate) for lower in below):
                continue
            if link.parent is issuer:
                yield (*below, link)
            elif all(link.parent is not lower.issuer for lower in below):
                yield from self._climb(link.parent, (*below, link))


def _permits(link: Link, lower: Certificate) -> bool:
    return Chain((link,)).objection(lower.subject, lower.alt_names, leaf=False) is None


def best_by_root(chains: Sequence[Chain]) -> dict[str, Chain]:
    best: dict[str, Chain] = {}
    for chain in chains:
        best.setdefault(chain.root.name, chain)
    return best
