"""What a verdict leaves out: certificates that were given in vain, and unchecked revocation."""

from collections.abc import Callable, Iterator, Sequence

from hashroot.pkix.certificate import Certificate
from hashroot.pkix.validation.inputs import Bundle
from hashroot.pkix.validation.node import label
from hashroot.pkix.validation.order import likely_leaf
from hashroot.pkix.validation.path import Path
from hashroot.pkix.validation.report import Caveat, Link

OnRecord = Callable[[Certificate, Certificate], bool]
"""Given a CA's certificate and one that it signed, whether a revocation would be known."""

REVERSED_ORDER = "reversed_order"
UNUSED_CERTIFICATES = "unused_certificates"
REVOCATION_NOT_CHECKED = "revocation_not_checked"

_MOST_SHOWN = 5
_LONGEST_SERIAL = 64


def about_input(chain: Sequence[Certificate], paths: Sequence[Path]) -> Iterator[Caveat]:
    """`paths` are all that the verdict rests on."""
    used = {node.certificate for path in paths for node in path.nodes}
    unused = [each for each in dict.fromkeys(chain) if each not in used]
    if unused and (leaf := likely_leaf(chain)) in unused:
        yield Caveat(
            code=REVERSED_ORDER,
            detail=f"the chain is in the wrong order: the verdict is on its first certificate, "
            f"{_named(chain[0])}, and {_named(leaf)}, which looks like the leaf, was not verified",
            link=None,
            advice="Put the leaf first, and verify again.",
        )
    clauses = [f"not on the path, and so not verified: {_listed(unused)}"] if unused else []
    if isinstance(chain, Bundle) and chain.passed_over:
        clauses.append(f"unreadable, and so not verified: a certificate in {chain.passed_over}")
    if clauses:
        yield Caveat(
            code=UNUSED_CERTIFICATES,
            detail="; ".join(clauses),
            link=None,
            advice="To verify one of these, put it first. Otherwise the chain can do without it.",
        )


def about_revocation(
    path: Path, links: Sequence[Link], on_record: OnRecord | None
) -> Iterator[Caveat]:
    def known(position: int) -> bool:
        if links[position].revocation in ("good", "revoked"):
            return True
        if not (on_record and position in path.verified):
            return False
        return on_record(path.signers[position].certificate, path.nodes[position].certificate)

    # No CRL speaks for an anchor, which matters only if the anchor is what was asked about.
    asked = [(at, node) for at, node in enumerate(path.nodes) if node.target or not node.anchor]
    if unknown := [node.certificate for at, node in asked if not known(at)]:
        yield Caveat(
            code=REVOCATION_NOT_CHECKED,
            detail=f"revocation was not checked against a CRL for {_listed(unknown)}",
            link=None,
            advice="Give a current CRL of each CA on the path.",
        )


def _named(certificate: Certificate) -> str:
    name = label(certificate.subject) if certificate.subject.rdns else "one with no subject"
    return f"{name} (serial {certificate.serial[:_LONGEST_SERIAL]})"


def _listed(certificates: Sequence[Certificate]) -> str:
    more = len(certificates) - _MOST_SHOWN
    shown = ", ".join(map(_named, certificates[:_MOST_SHOWN]))
    return f"{shown} and {more} more" if more > 0 else shown
