"""One validation: the search for the target's path, and for those of the CRL signers it needs."""

from collections.abc import Sequence
from functools import cache

from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.validation import limits
from hashroot.pkix.validation.crl_signers import CrlSigners
from hashroot.pkix.validation.demands import Demands
from hashroot.pkix.validation.judge import Judge
from hashroot.pkix.validation.node import Node, issuing_node
from hashroot.pkix.validation.path import Path
from hashroot.pkix.validation.revocation import Revocation
from hashroot.pkix.validation.revocation_list import RevocationList
from hashroot.pkix.validation.search import Search
from hashroot.pkix.validation.signatures import Signatures


class Inquiry:
    def __init__(
        self,
        chain: Sequence[Certificate],
        trust: Sequence[Certificate],
        crls: Sequence[Crl] | None,
        demands: Demands,
        work: limits.Work,
    ) -> None:
        self._demands = demands
        self._work = work
        self._signatures = Signatures(work.signatures)
        self._target = chain[0]
        anchors = set(trust)
        self._trusted_target = self._target in anchors
        # As a node of its own, a target can only be a CRL's signer.
        others = [each for each in (*trust, *chain) if crls is not None or each != self._target]
        self._nodes = [
            issuing_node(certificate, anchor=certificate in anchors)
            for certificate in dict.fromkeys(others)
        ]
        self._untrusted = [node for node in self._nodes if not node.anchor]
        self._targets: dict[Certificate, Node] = {}
        self._revocation = None
        if crls is not None:
            serials = {certificate.tbs.serial for certificate in chain}
            distinct = {crl.der: crl for crl in crls}.values()
            signer_path = cache(self._find_signer_path)
            self._revocation = Revocation(
                [RevocationList(crl, serials) for crl in distinct],
                CrlSigners(self._untrusted, self._signatures, work.comparisons, signer_path),
                demands.at,
                work.comparisons,
            )

    def best_path(self) -> Path:
        issuers = [node for node in self._nodes if node.certificate != self._target]
        search = self._search(issuers, self._demands, frozenset())
        return search.best_path(self._as_target(self._target), trusted=self._trusted_target)

    def _as_target(self, certificate: Certificate) -> Node:
        if certificate not in self._targets:
            self._targets[certificate] = Node(certificate, target=True, anchor=False)
        return self._targets[certificate]

    def _find_signer_path(self, signer: Node, anchor: Node, pending: frozenset[Node]) -> Path:
        """`pending` is part of the cache's key: what is refused within a cycle may hold outside it.

        A spent budget ends the whole inquiry, since this signer's CRL may be the one that revokes.
        """
        if len(pending) >= limits.MOST_NESTED_SIGNERS:
            raise limits.limit_reached(limits.MOST_NESTED_SIGNERS, "nested CRL signers")
        issuers = [anchor, *(node for node in self._untrusted if node is not signer)]
        self._work.comparisons.spend(len(issuers))
        search = self._search(issuers, self._demands.for_crl_signer(), pending | {signer})
        return search.exhaust(self._as_target(signer.certificate))

    def _search(self, issuers: list[Node], demands: Demands, pending: frozenset[Node]) -> Search:
        judge = Judge(demands, self._signatures, self._work.comparisons, self._revocation, pending)
        return Search(issuers, judge, self._work.steps)
