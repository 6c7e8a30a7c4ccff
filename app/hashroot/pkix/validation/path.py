"""A path from the target towards an anchor, with what is known to be wrong with it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from hashroot.pkix.validation.node import Node
from hashroot.pkix.validation.rules import Fault


@dataclass(frozen=True)
class Status:
    """What the CRLs say of one certificate. With no fault, they show that it is good."""

    fault: Fault | None
    quantum_safe: bool | None = None
    """Whether quantum-safe CRLs alone show that."""


@dataclass(frozen=True)
class Path:
    nodes: tuple[Node, ...]
    """Target first."""
    faults: tuple[tuple[int, Fault], ...] = ()
    """Each with the position of the certificate at fault."""
    signers: Mapping[int, Node] = field(default_factory=dict)
    """For each position whose signature has been checked, the certificate that it was held to."""
    verified: frozenset[int] = frozenset()
    """The positions whose signatures have verified, under both keys if the signer has two."""
    statuses: Mapping[int, Status] = field(default_factory=dict)
    policies: frozenset[str] = frozenset()

    @property
    def top(self) -> Node:
        return self.nodes[-1]

    @property
    def valid(self) -> bool:
        return self.top.anchor and not self.faults

    @cached_property
    def quantum_safe(self) -> bool:
        """Short of an anchor, whether it can still become so: the top's signer is yet to come."""
        settled = len(self.nodes) if self.top.anchor else len(self.nodes) - 1
        return self.top.quantum_safe_key and not any(map(self.classical_part, range(settled)))

    def classical_part(self, position: int) -> str | None:
        """What keeps a link from being quantum-safe, if anything does."""
        node = self.nodes[position]
        if not node.quantum_safe_key:
            return "key"
        if signer := self.signers.get(position):
            safe = position in self.verified and signer.quantum_safe_key
        else:
            safe = node.claims_quantum_safe_signature
        if not safe:
            return "signature"
        status = self.statuses.get(position)
        return "CRL" if status and status.quantum_safe is False else None

    @cached_property
    def broken_links(self) -> int:
        """How many signatures below the top have not verified."""
        return sum(position not in self.verified for position in range(len(self.nodes) - 1))

    @property
    def intermediates(self) -> int:
        """How many certificates between the target and the top count towards RFC 5280's limits."""
        return sum(not node.self_issued for node in self.nodes[1:-1])

    def checked(self, position: int, signer: Node, fault: Fault | None) -> "Path":
        signers = {**self.signers, position: signer}
        if fault:
            return replace(self, signers=signers).blaming(position, [fault])
        return replace(self, signers=signers, verified=self.verified | {position})

    def with_status(self, position: int, status: Status) -> "Path":
        path = replace(self, statuses={**self.statuses, position: status})
        return path.blaming(position, filter(None, [status.fault]))

    def blaming(self, position: int, faults: Iterable[Fault]) -> "Path":
        added = tuple((position, fault) for fault in faults)
        return replace(self, faults=self.faults + added) if added else self

    def blaming_top(self, *faults: Fault) -> "Path":
        return self.blaming(len(self.nodes) - 1, faults) if faults else self
