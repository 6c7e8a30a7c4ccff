"""What the CRLs say of a certificate (RFC 5280, 6.3).

The RFC stops at the first CRL that gives an answer. Here all of them are searched for a
revocation first, so that neither their order nor an added CRL can hide one.
"""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cache

from cryptography import x509

from hashroot.clock import format_time
from hashroot.pkix.crl import Reason, Revoked
from hashroot.pkix.validation import rules
from hashroot.pkix.validation.crl_scope import ALL_REASONS, DistributionPoints, Reasons
from hashroot.pkix.validation.crl_signers import CrlSigners, Signer
from hashroot.pkix.validation.limits import Budget
from hashroot.pkix.validation.node import Node, label
from hashroot.pkix.validation.path import Path, Status
from hashroot.pkix.validation.revocation_list import RevocationList
from hashroot.pkix.validation.rules import Fault

# Working out one status takes about as long as this many comparisons.
_COST_OF_A_STATUS = 100
_LONGEST_URL = 200

_FindSigner = Callable[[RevocationList], Signer | Fault | None]


class Revocation:
    """Works out certificates' revocation status from the CRLs of one validation."""

    def __init__(
        self,
        crls: Sequence[RevocationList],
        signers: CrlSigners,
        at: datetime,
        comparisons: Budget,
        is_excused: Callable[[Node, Revoked], bool],
    ) -> None:
        # The likeliest to cover a certificate come first, which spares checking the others.
        self._crls = sorted(crls, key=lambda crl: (crl.is_current(at), crl.issued), reverse=True)
        self._signers = signers
        self._at = at
        self._comparisons = comparisons
        self._is_excused = is_excused
        self._in_scope = cache(self._find_in_scope)

    def by_issuer(self, node: Node, issuer: Node) -> Fault | None:
        """A revocation on the issuer's own CRL. It needs no complete path, so it is found early."""
        return self._revocation(node, lambda crl: self._signers.among(crl, [issuer]))

    def status(self, path: Path, position: int, pending: frozenset[Node]) -> Status:
        """The status of a certificate below the anchor of a complete path."""
        self._comparisons.spend(_COST_OF_A_STATUS)
        find_signer = cache(lambda crl: self._signers.find(crl, path, position, pending))
        if fault := self._revocation(path.nodes[position], find_signer):
            return Status(fault)
        return self._coverage(path, position, find_signer)

    def _find_in_scope(self, node: Node) -> dict[RevocationList, Reasons]:
        points = DistributionPoints(node.certificate)
        self._comparisons.spend(points.size * len(self._crls))
        found = ((crl, points.reasons_in(crl.scope)) for crl in self._crls)
        return {crl: reasons for crl, reasons in found if reasons is not None}

    def _revocation(self, node: Node, find_signer: _FindSigner) -> Fault | None:
        for crl in self._in_scope(node):
            for entry in self._entries(crl, node):
                # A CRL from after the time in question counts for what had happened by then.
                if entry.reason is Reason.REMOVE_FROM_CRL or self._at < min(crl.issued, entry.at):
                    continue
                if self._is_excused(node, entry):
                    continue
                signer = find_signer(crl)
                if isinstance(signer, Signer) and not self._is_hold_released(
                    entry, crl, node, signer
                ):
                    return rules.REVOKED.broken(
                        f"the certificate was revoked at {format_time(entry.at)}: "
                        f"{entry.reason}, says {crl.label}"
                    )
        return None

    def _entries(self, crl: RevocationList, node: Node) -> list[Revoked]:
        self._comparisons.spend(1 + crl.count_of(node.certificate.tbs.serial))
        return crl.entries_for(node)

    def _is_hold_released(
        self, entry: Revoked, crl: RevocationList, node: Node, signer: Signer
    ) -> bool:
        """Only a hold can end: if the newest delta removes it, or its CRL is stale and replaced."""
        if entry.reason is not Reason.CERTIFICATE_HOLD:
            return False
        later = list(self._successors(crl, node, signer))
        if deltas := [each for each in later if each.updates(crl)]:
            newest = max(deltas, key=lambda delta: delta.number or 0)
            if any(each.reason is Reason.REMOVE_FROM_CRL for each in self._entries(newest, node)):
                return True
        replaced = any(not each.is_delta and each.issued > crl.issued for each in later)
        return replaced and not crl.is_current(self._at)

    def _successors(
        self, crl: RevocationList, node: Node, signer: Signer
    ) -> Iterator[RevocationList]:
        """The current, usable CRLs of the same scope and signer."""
        for other in self._in_scope(node):
            self._comparisons.spend(1 + len(other.scope.names or ()))
            alike = other is not crl and other.scope == crl.scope and other.is_current(self._at)
            if alike and not other.defect and self._signers.signed(other, signer.node):
                yield other

    def _coverage(self, path: Path, position: int, find_signer: _FindSigner) -> Status:
        node, issuer = path.nodes[position : position + 2]
        in_scope = self._in_scope(node)
        covered: set[x509.ReasonFlags] = set()
        safely: set[x509.ReasonFlags] = set()
        # On a quantum-safe path, keep looking until quantum-safe CRLs cover every reason.
        settled = safely if path.quantum_safe else covered
        faults = []
        for crl in sorted(in_scope, key=lambda crl: crl.key_id != issuer.key_id):
            if crl.is_delta or in_scope[crl] <= settled:
                continue
            signer = find_signer(crl)
            if not isinstance(signer, Signer):
                faults.append(signer)
            elif fault := self._unusable(crl, node, signer):
                faults.append(fault)
            else:
                covered |= in_scope[crl]
                safely |= in_scope[crl] if signer.quantum_safe else set()
        if covered >= ALL_REASONS:
            return Status(None, quantum_safe=safely >= ALL_REASONS)
        return Status(next(filter(None, faults), None) or self._missing(node, covered))

    def _unusable(self, crl: RevocationList, node: Node, signer: Signer) -> Fault | None:
        """Why an authentic, complete CRL does not show that the certificate is good."""
        if not signer.can_show_good:
            return rules.CRL_SIGNER.broken(f"only the certificate's own key signed {crl.label}")
        if crl.defect or crl.is_current(self._at):
            return crl.defect
        if crl.issued > self._at:
            return rules.CURRENT_CRL.broken(f"{crl.label} is from after {format_time(self._at)}")
        if crl.parsed.next_update is None:
            return rules.CURRENT_CRL.broken(f"{crl.label} does not say how long it holds")
        announced = crl.parsed.extension(x509.FreshestCRL) or node.certificate.extension(
            x509.FreshestCRL
        )
        if announced and any(each.updates(crl) for each in self._successors(crl, node, signer)):
            return None
        end = format_time(crl.parsed.next_update)
        return rules.CURRENT_CRL.broken(f"{crl.label} expired at {end}")

    def _missing(self, node: Node, covered: set[x509.ReasonFlags]) -> Fault:
        issuer = label(node.certificate.issuer)
        if covered:
            reasons = ", ".join(sorted(reason.value for reason in ALL_REASONS - covered))
            detail = f"no CRL covers the certificate for these reasons: {reasons}"
        elif any(crl.is_delta for crl in self._in_scope(node)):
            detail = f"a delta CRL of {issuer} was given without the complete CRL that it updates"
        elif any(crl.issuer == node.issuer for crl in self._crls):
            detail = f"the CRLs of {issuer} are for other distribution points or certificates"
            if url := _first_url(node):
                detail += f"; the certificate names {url[:_LONGEST_URL]!r}"
        else:
            detail = f"no CRL that covers the certificate was given; its issuer is {issuer}"
        return rules.CRL_COVERAGE.broken(detail)


def _first_url(node: Node) -> str | None:
    names = node.certificate.crl_locations
    return next((n.value for n in names if isinstance(n, x509.UniformResourceIdentifier)), None)
