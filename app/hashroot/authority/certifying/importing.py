"""Taking in CA certificates that were issued elsewhere, and the key of an existing CA."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.certifying import issuer_info, issuer_keys, issuer_names, issuers
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.keys import tripwire
from hashroot.authority.revoking import crl_merge
from hashroot.errors import BadInputError, ConflictError, RefusedError
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.distinguished import canonical
from hashroot.pkix.validation import validate
from hashroot.signer.messages import KeySpec, Role
from hashroot.store import audit
from hashroot.store import issuers as stored_issuers


@dataclass(frozen=True, repr=False)
class KeyToImport:
    content: bytes
    password: bytes | None
    last_crls: Sequence[Crl]


def import_issuer(
    authority: Authority,
    actor: Actor,
    given: Sequence[Certificate],
    name: str | None = None,
    key: KeyToImport | None = None,
) -> IssuerInfo:
    """`given` is a CA certificate and its chain. Its root becomes one that this CA trusts."""
    tripwire.observe(authority, given)
    hierarchy = authority.hierarchy()
    path = _valid_path(hierarchy, given)
    target = path[0]
    known = issuer_names.find_by_key(hierarchy, target.public_key, target.subject)
    if known and name not in (None, known.name):
        raise ConflictError("issuer_exists", f"this certificate's key belongs to {known.name}")
    name = known.name if known else name or issuer_names.free_name(hierarchy, target.subject)
    if not known:
        issuer_names.require_unused(hierarchy, name, target.tbs.subject)
    key_id = _import_key(authority, name, path, known, key) if key else None
    try:
        with authority.database.write() as connection:
            changing_hierarchy(connection)
            issuer = None
            for position in reversed(range(len(path))):
                wanted = name if position == 0 else _published_name(path[position - 1])
                issuer = _take_in(connection, actor, path[position], issuer, wanted)
            assert issuer is not None
        if key and key_id:
            # Before the issuer can sign: its first CRL here must not lift what it had revoked.
            crl_merge.merge(authority, actor, key.last_crls)
            with authority.database.write() as connection:
                issuers.require_certifiable(
                    connection, changing_hierarchy(connection).by_id[issuer.id]
                )
                stored_issuers.change(
                    connection, issuer.id, key_id=key_id, status=IssuerStatus.ACTIVE
                )
                audit.record(connection, actor.event("key.import", issuer.name))
    except (BadInputError, RefusedError, ConflictError):
        if key_id:
            authority.signer.destroy_key(key_id)
        raise
    issuers.start_services(authority, actor, issuer.name)
    return issuer_info.describe(authority, issuer.name)


def _is_self_issued(certificate: Certificate) -> bool:
    return canonical(certificate.subject) == canonical(certificate.issuer)


def _valid_path(hierarchy: Hierarchy, given: Sequence[Certificate]) -> list[Certificate]:
    """From the lowest of the given certificates up to a root, in whichever order they came."""
    parents = {canonical(each.issuer) for each in given if not _is_self_issued(each)}
    target = next((each for each in given if canonical(each.subject) not in parents), given[0])
    pool = [*given, *hierarchy.certificates.values()]
    above = _ancestors(target, pool)
    roots = [each for each in (target, *above) if _is_self_issued(each)]
    if not roots:
        raise RefusedError(
            "invalid_chain", "the chain reaches no root; add the missing certificates"
        )
    report = validate([target, *above], roots, at=clock.now())
    if not report.valid:
        raise RefusedError("invalid_chain", f"the chain is not valid: {report.errors[0].detail}")
    usage = target.extension(x509.KeyUsage)
    if not target.is_ca or (usage and not usage.key_cert_sign):
        raise RefusedError("not_a_ca", f"{target.subject.rfc4514_string()} is not a CA certificate")
    by_fingerprint = {each.fingerprint: each for each in pool}
    return [by_fingerprint[link.fingerprint] for link in report.links]


def _ancestors(target: Certificate, pool: Sequence[Certificate]) -> list[Certificate]:
    found = [target]
    for lower in found:
        wanted = canonical(lower.issuer)
        if not _is_self_issued(lower):
            found += [
                c for c in dict.fromkeys(pool) if canonical(c.subject) == wanted and c not in found
            ]
    return found[1:]


def _import_key(
    authority: Authority,
    name: str,
    path: Sequence[Certificate],
    known: Issuer | None,
    key: KeyToImport,
) -> str:
    if known and known.status != IssuerStatus.EXTERNAL:
        raise ConflictError("issuer_exists", f"{known.name} has or had its key in this CA already")
    if path[0].alternative.spki or (known and known.alt_spki):
        raise RefusedError(
            "hybrid_import", "a hybrid CA's keys cannot be imported; cross-certify it"
        )
    spec = KeySpec(
        issuer=name,
        algorithm=path[0].public_key.algorithm.name,
        role=Role.ROOT if len(path) == 1 or (known and known.is_root) else Role.INTERMEDIATE,
        subject=path[0].tbs.subject,
    )
    return authority.signer.import_key(spec, path[0].tbs.spki, key.content, key.password).key_id


def _published_name(child: Certificate) -> str | None:
    """The name by which a child looks for its parent's CRL, if the parent is a Hashroot."""
    for point in child.extension(x509.CRLDistributionPoints) or ():
        for location in point.full_name or ():
            if found := re.search(r"/crl/([a-z0-9][a-z0-9_-]{0,62})\.crl$", str(location.value)):
                return found[1]
    return None


def _take_in(
    connection: Connection,
    actor: Actor,
    certificate: Certificate,
    parent: Issuer | None,
    wanted_name: str | None,
) -> Issuer:
    hierarchy, key = Hierarchy(connection), certificate.public_key
    stated = certificate.extension(x509.SubjectKeyIdentifier)
    issuer = issuer_names.find_by_key(hierarchy, key, certificate.subject)
    identifier = stated.digest if stated else (issuer or key).key_identifier
    if issuer is None:
        name = issuer_names.free_name(hierarchy, certificate.subject, wanted_name)
        issuer = issuer_keys.external(name, certificate.tbs.subject, certificate.keys, identifier)
        issuer = issuers.add_issuer(connection, hierarchy, actor, issuer)
    issuers.require_certifiable(connection, issuer)
    if certificate.alternative.spki not in (None, issuer.alt_spki):
        raise RefusedError("key_mismatch", f"the certificate's second key is not {issuer.name}'s")
    if issuer.status == IssuerStatus.PENDING:
        # Nothing is issued yet, so the issuer can take the name and identifier as certified.
        changes = {"subject": certificate.tbs.subject, "key_identifier": identifier}
        stored_issuers.change(connection, issuer.id, status=IssuerStatus.ACTIVE, **changes)
    elif identifier != issuer.key_identifier:
        raise RefusedError(
            "key_identifier_mismatch",
            f"the certificate must keep the subject key identifier of {issuer.name}, "
            f"{issuer.key_identifier.hex()}, or clients will not link it to what is issued",
        )
    if parent is None and not issuer.is_root:
        if issuer.key_id:
            raise RefusedError("not_a_root", f"{issuer.name} is an intermediate here")
        stored_issuers.change(connection, issuer.id, is_root=True)
        issuer = replace(issuer, is_root=True)
    signed_by = parent or issuer
    siblings = [link for each in hierarchy.by_id.values() for link in hierarchy.links(each)]
    twin = next(
        (x for x in siblings if (x.parent.id, x.row.serial) == (signed_by.id, certificate.serial)),
        None,
    )
    if twin is None:
        issuers.store_link(connection, actor, issuer, signed_by, certificate)
    elif twin.certificate.signed.tbs != certificate.signed.tbs:
        raise ConflictError(
            "serial_reused",
            f"{signed_by.name} gave the serial {certificate.serial} to two certificates",
        )
    return issuer
