"""Verifying chains, by default against this CA's roots and what it has revoked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from hashroot.authority import signing
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.keys import tripwire
from hashroot.errors import BadInputError, HashrootError
from hashroot.models.issuers import IssuerStatus
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl, Reason
from hashroot.pkix.validation import Report, Work, inputs, validate
from hashroot.store import revocations

_Reasons = Mapping[tuple[int, str], str]


@dataclass(frozen=True)
class _Question:
    request: VerifyRequest
    chain: list[Certificate]
    trust: list[Certificate]
    crls: list[Crl] | None


def verify(authority: Authority, request: VerifyRequest, work: Work | None = None) -> Report:
    return signing.unwrap(verify_all(authority, [(request, work or Work())])[0])


def verify_all(
    authority: Authority, requests: Sequence[tuple[VerifyRequest, Work]]
) -> list[Report | HashrootError]:
    """They share one look at the hierarchy and one at the revocations."""
    hierarchy = authority.hierarchy()
    anchors = [link.certificate for link in hierarchy.anchors()]
    questions = [_read(request, anchors) for request, _ in requests]
    own = (q for q in questions if isinstance(q, _Question) and q.request.trust is None)
    reasons = _revocations(authority, hierarchy, [*anchors, *(c for q in own for c in q.chain)])
    return [
        _answer(authority, hierarchy, reasons, each, work) if isinstance(each, _Question) else each
        for each, (_, work) in zip(questions, requests, strict=True)
    ]


def _read(request: VerifyRequest, anchors: list[Certificate]) -> _Question | HashrootError:
    try:
        chain = inputs.read_chain(request.chain)
        trust = anchors if request.trust is None else inputs.read_trust(request.trust)
        return _Question(request, chain, trust, inputs.read_crls(request.crls))
    except HashrootError as error:
        return error


def _answer(
    authority: Authority,
    hierarchy: Hierarchy,
    reasons: _Reasons,
    question: _Question,
    work: Work,
) -> Report | HashrootError:
    request = question.request
    try:
        report = validate(
            question.chain,
            question.trust,
            crls=question.crls,
            at=request.at,
            hostname=request.hostname,
            purpose=request.purpose,
            require_quantum_safe=request.require_quantum_safe,
            max_depth=request.max_depth,
            policies=request.policies,
            require_explicit_policy=request.require_explicit_policy,
            inhibit_policy_mapping=request.inhibit_policy_mapping,
            inhibit_any_policy=request.inhibit_any_policy,
            permitted_names=request.permitted_names,
            excluded_names=request.excluded_names,
            revoked=partial(_reason, hierarchy, reasons) if request.trust is None else None,
            work=work,
        )
    except BadInputError as error:
        return error
    shown = [*question.chain, *question.trust, *(question.crls or ())]
    tripwire.observe(authority, shown, hierarchy)
    return report


def _revocations(
    authority: Authority, hierarchy: Hierarchy, certificates: Iterable[Certificate]
) -> _Reasons:
    named = {
        (issuer.id, each.serial)
        for each in set(certificates)
        if (issuer := hierarchy.signer_of(each))
    }
    with authority.database.read() as connection:
        return revocations.reasons(connection, named)


def _reason(hierarchy: Hierarchy, reasons: _Reasons, certificate: Certificate) -> str | None:
    """By issuer and serial: anyone can give an ECDSA certificate another fingerprint."""
    subject = hierarchy.subject_of(certificate) if certificate.is_ca else None
    if subject and subject.status == IssuerStatus.REVOKED:
        return Reason.CA_COMPROMISE
    issuer = hierarchy.signer_of(certificate)
    return reasons.get((issuer.id, certificate.serial)) if issuer else None
