"""Issuers, the CA certificates that link them, and the chains that those form."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from cryptography import x509
from cryptography.x509.oid import ExtensionOID

from hashroot.crypto.algorithms import load_public_key
from hashroot.crypto.base import PublicKey
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix import constraints, fitness
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.shards import Shard
from hashroot.pkix.template import Signatory
from hashroot.pkix.usages import ANY_POLICY, Purposes
from hashroot.store.certificates import CertificateRow
from hashroot.store.issuers import IssuerRow
from hashroot.store.ledger import KeyState


@dataclass(frozen=True, kw_only=True)
class Issuer(IssuerRow):
    """A root or an intermediate: one name with one key, or two if it is hybrid."""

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
    def title(self) -> str:
        return f"the issuer {self.name}"

    @property
    def key_ids(self) -> list[str]:
        return [key_id for key_id in (self.key_id, self.alt_key_id) if key_id]

    @property
    def responder_key_ids(self) -> list[str]:
        return [key_id for key_id in (self.responder_key_id, self.cmp_key_id) if key_id]

    @cached_property
    def shard_counts(self) -> list[int]:
        """Each that its leaves may have named. Those shards are published for good."""
        return sorted(map(int, self.shard_folders or ()))

    @cached_property
    def shards(self) -> list[Shard]:
        return [shard for count in self.shard_counts for shard in Shard.every(count)]

    def folders_of(self, count: int) -> list[str]:
        return (self.shard_folders or {}).get(str(count), [])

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
    """A certification path from an issuer up to a root."""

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
    def remaining_path_length(self) -> float:
        """How many more levels of CAs the path lengths allow below."""
        limits = [(link.certificate.path_length, depth) for depth, link in enumerate(self.links)]
        return min((limit - depth for limit, depth in limits if limit is not None), default=1e9)

    def is_live(self, now: datetime) -> bool:
        return self.sound and self.not_before <= now < self.not_after

    @cached_property
    def sound(self) -> bool:
        return self.remaining_path_length >= 0 and not any(link.revoked for link in self.links)

    @cached_property
    def not_before(self) -> datetime:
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

    def lacking(self, policies: Sequence[str]) -> list[str]:
        """Those that some intermediate neither lists nor covers. Mappings are not followed."""
        extensions = (each.oid for link in self.links for each in link.certificate.extensions)
        if ExtensionOID.POLICY_MAPPINGS in extensions:
            return []
        listed = [Purposes.of(each).policies for each in self.intermediates]
        limits = [each for each in listed if ANY_POLICY not in each]
        return [policy for policy in policies if any(policy not in each for each in limits)]

    def unfitness(self, purposes: Purposes) -> str | None:
        """Why a leaf for these purposes would be invalid on this chain, whatever its names."""
        if purposes not in self._unfitness:
            path = tuple(link.certificate for link in self.links)
            identifier = self.links[0].issuer.key_identifier
            self._unfitness[purposes] = fitness.unfitness(path, identifier, purposes)
        return self._unfitness[purposes]

    @cached_property
    def _unfitness(self) -> dict[Purposes, str | None]:
        return {}

    @cached_property
    def limits_purposes(self) -> bool:
        kinds = (x509.ExtendedKeyUsage, x509.PolicyConstraints)
        return any(link.certificate.extension(kind) for link in self.links for kind in kinds)


def subject_bases(certificate: Certificate) -> list[x509.Name]:
    """The directory names under which a CA certificate permits subjects, if it limits them."""
    limits = certificate.extension(x509.NameConstraints)
    subtrees = (limits and limits.permitted_subtrees) or ()
    return [each.value for each in subtrees if isinstance(each, x509.DirectoryName)]


def best_by_root(chains: Sequence[Chain]) -> dict[str, Chain]:
    best: dict[str, Chain] = {}
    for chain in chains:
        best.setdefault(chain.root.name, chain)
    return best


def longest_by_parent(links: Iterable[Link]) -> list[Link]:
    """In the order in which the parents first appear. Of two that end together, the later."""
    longest: dict[int, Link] = {}
    for link in links:
        if link.row.not_after >= longest.setdefault(link.parent.id, link).row.not_after:
            longest[link.parent.id] = link
    return list(longest.values())
