"""Turning a judged path into a report."""

from collections.abc import Iterator
from typing import NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm

from hashroot.clock import format_time
from hashroot.crypto import algorithms, der
from hashroot.crypto.base import Algorithm, PublicKey
from hashroot.crypto.stateful import StatefulAlgorithm
from hashroot.errors import RefusedError
from hashroot.pkix.validation import rules
from hashroot.pkix.validation.node import Node
from hashroot.pkix.validation.path import Path
from hashroot.pkix.validation.report import Alternative, Failure, Link, Report, RevocationStatus


class _Strength(NamedTuple):
    level: int = 0
    bits: int = 0

    @classmethod
    def of(cls, algorithm: Algorithm) -> "_Strength":
        return cls(algorithm.nist_level, algorithm.security_bits)


class _Keys(NamedTuple):
    key: PublicKey | RefusedError
    alt_key: PublicKey | RefusedError | None


class _Standing(NamedTuple):
    """All that a link's description takes from its path."""

    signer_keys: _Keys | None
    verified: bool
    quantum_safe: bool
    revocation: RevocationStatus | None
    crl_quantum_safe: bool | None


def explain(path: Path) -> Report:
    links = [_link(path, position) for position in range(len(path.nodes))]
    return Report(
        valid=path.valid,
        quantum_safe=path.top.anchor and path.quantum_safe,
        links=links,
        weakest_link=min(
            reversed(range(len(links))),
            key=lambda position: (links[position].security_level, links[position].security_bits),
        ),
        policies=sorted(path.policies),
        errors=list(_failures(path)),
    )


def _failures(path: Path) -> Iterator[Failure]:
    # One unknown algorithm can break the rules for both key and signature.
    distinct = {(position, fault.detail): fault.rule for position, fault in path.faults}
    for (position, detail), rule in sorted(distinct.items(), key=lambda item: item[0][0]):
        yield Failure(
            code=rule.code, detail=detail, link=position, rule=rule.text, advice=rule.advice
        )


def _link(path: Path, position: int) -> Link:
    node, status = path.nodes[position], path.statuses.get(position)
    signer = path.signers.get(position)
    standing = _Standing(
        signer_keys=_Keys(signer.key, signer.alt_key) if signer else None,
        verified=position in path.verified,
        quantum_safe=path.classical_part(position) is None,
        revocation=_revocation(path, position),
        crl_quantum_safe=status.quantum_safe if status else None,
    )
    last: tuple[_Standing, Link] | None = node.facts.get(Link)
    if last is None or last[0] != standing:
        last = node.facts[Link] = (standing, _describe(node, standing))
    return last[1]


def _describe(node: Node, standing: _Standing) -> Link:
    certificate, quantum_safe = node.certificate, standing.quantum_safe
    signature = certificate.signed.signature
    signer = standing.signer_keys if standing.verified else None
    signers = _signers(node, standing)
    key, signed = _key_strength(node), _signature_strength(node, signers, signer)
    return Link(
        subject=certificate.subject.rfc4514_string(),
        issuer=node.issuer_text,
        serial=certificate.serial,
        fingerprint=certificate.fingerprint,
        not_before=format_time(certificate.not_before),
        not_after=format_time(certificate.not_after),
        anchor=node.anchor,
        key_algorithm=_key_name(node.key, certificate.tbs.spki),
        signature_algorithm=signers[0].name
        if len(signers) == 1
        else _signature_name(certificate.signed.algorithm),
        security_bits=min(key.bits, signed.bits),
        security_level=min(key.level, signed.level) if quantum_safe else 0,
        certificate_bytes=len(certificate.der),
        key_bytes=_key_bytes(node.key),
        signature_bytes=len(signature),
        signature_index=_index(signer.key if signer else None, signature),
        quantum_safe=quantum_safe,
        alternative=_alternative(node, signer),
        revocation=standing.revocation,
        crl_quantum_safe=standing.crl_quantum_safe,
    )


def _alternative(node: Node, signer: _Keys | None) -> Alternative | None:
    """`signer` holds the keys under which this one verified, if it did."""
    fields = node.certificate.alternative
    if fields.spki is None and fields.algorithm is None and fields.signature is None:
        return None
    signer_key = signer.alt_key if signer and isinstance(signer.alt_key, PublicKey) else None
    named = _signature_name(fields.algorithm) if fields.algorithm else None
    return Alternative(
        key_algorithm=None if fields.spki is None else _key_name(node.alt_key, fields.spki),
        key_bytes=_key_bytes(node.alt_key),
        signature_algorithm=signer_key.algorithm.name if signer_key else named,
        signature_bytes=None if fields.signature is None else len(fields.signature),
        signature_index=_index(signer_key, fields.signature or b""),
        signature_verified=signer_key is not None,
    )


def _revocation(path: Path, position: int) -> RevocationStatus | None:
    if any(at == position and fault.rule is rules.REVOKED for at, fault in path.faults):
        return "revoked"
    if status := path.statuses.get(position):
        return "unknown" if status.fault else "good"
    return None


def _signers(node: Node, standing: _Standing) -> list[Algorithm]:
    """The algorithm of the key that made the first signature, or all that it might be."""
    key = standing.signer_keys.key if standing.signer_keys else None
    algorithm = key.algorithm if isinstance(key, PublicKey) else None
    if algorithm and (standing.verified or algorithm in node.possible_signers):
        return [algorithm]
    return node.possible_signers


def _key_strength(node: Node) -> _Strength:
    """A forger must break both keys of a hybrid, so the stronger counts."""
    return max((_Strength.of(key.algorithm) for key in node.keys), default=_Strength())


def _signature_strength(node: Node, signers: list[Algorithm], signer: _Keys | None) -> _Strength:
    level, bits = min(map(_Strength.of, signers), default=_Strength())
    first = _Strength(level, min(bits, _collision_bits(node) or bits))
    if signer and isinstance(signer.alt_key, PublicKey):
        return max(first, _Strength.of(signer.alt_key.algorithm))
    return first


def _collision_bits(node: Node) -> int | None:
    """The strength of a classical signature's hash. Nothing rests on that of a self-signature."""
    try:
        digest = node.certificate.x509.signature_hash_algorithm
    except (UnsupportedAlgorithm, ValueError):
        return None
    return digest.digest_size * 4 if digest and not node.claims_self_signed else None


def _index(key: PublicKey | RefusedError | None, signature: bytes) -> int | None:
    if isinstance(key, PublicKey) and isinstance(key.algorithm, StatefulAlgorithm):
        return key.algorithm.index_of(signature)
    return None


def _key_bytes(key: PublicKey | RefusedError | None) -> int | None:
    return len(key.raw) if isinstance(key, PublicKey) else None


def _key_name(key: PublicKey | RefusedError | None, spki: bytes) -> str:
    if isinstance(key, PublicKey):
        return key.algorithm.name
    try:
        identifier, *_ = der.split(spki)
        return der.read_algorithm(identifier)[0]
    except ValueError:
        return "malformed"


def _signature_name(identifier: bytes) -> str:
    try:
        return algorithms.signature_name(identifier)
    except RefusedError:
        return der.read_algorithm(identifier)[0]
    except ValueError:
        return "malformed"
