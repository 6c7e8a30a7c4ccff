"""Taking in CA certificates that were issued elsewhere, and the key of an existing CA."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from cryptography import x509
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.issuers import certifying, issuer_keys, issuer_names, shortfalls
from hashroot.authority.keys import tripwire
from hashroot.authority.revocation import crl_merge
from hashroot.errors import BadInputError, ConflictError, HashrootError, RefusedError
from hashroot.identity.principals import Principal
from hashroot.models.common import KeyPlace
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.distinguished import canonical
from hashroot.pkix.misencoded import MisencodedCertificate, parse_leniently
from hashroot.pkix.reader import Kind, read_all
from hashroot.pkix.requested import listing
from hashroot.pkix.shards import Shard, recognise
from hashroot.pkix.validation import validate
from hashroot.signer.messages import KeySpec, Role
from hashroot.store import issuers as stored_issuers
from hashroot.store import revocations


@dataclass(frozen=True, repr=False)
class KeyToImport:
    """An existing CA's private key, with the last CRLs that it signed elsewhere."""

    content: bytes
    password: bytes | None
    last_crls: Sequence[Crl]
    place: KeyPlace | None = None
    """Instead of the content, for a key in a token."""


def read_chain(data: bytes) -> list[Certificate]:
    """The verifier forgives some mistakes of encoding. A CA that we keep must be free of them."""
    found = list(map(parse_leniently, read_all(data, Kind.CERTIFICATE)))
    for each in found:
        if isinstance(each, MisencodedCertificate):
            raise Kind.CERTIFICATE.malformed(
                f"{each.subject.rfc4514_string()} cannot be imported as it is encoded: "
                f"{'; '.join(each.mistakes)}"
            )
    return found


def import_issuer(
    authority: Authority,
    principal: Principal,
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
    if key and key.last_crls:
        _require_own_crl(target, key.last_crls)
    key_id = _import_key(authority, name, path, known, key) if key else None
    try:
        with authority.changing_hierarchy(principal) as (connection, _):
            issuer = None
            for position in reversed(range(len(path))):
                wanted = name if position == 0 else _published_name(path[position - 1])
                issuer = _take_in(connection, principal, path[position], issuer, wanted)
            assert issuer is not None
        if key and key_id:
            # Before the issuer can sign: its first CRL here must not lift what it had revoked.
            crl_merge.merge(authority, principal, key.last_crls)
            with authority.changing_hierarchy(principal) as (connection, current):
                certifying.require_certifiable(connection, current.by_id[issuer.id])
                issuer_keys.require_kept(current, [key_id])
                stored_issuers.change(
                    connection,
                    issuer.id,
                    key_id=key_id,
                    status=IssuerStatus.ACTIVE,
                    responder_key_store=key.place.key_store if key.place else None,
                )
                principal.record(connection, "key.import", issuer.name)
                # It may not cover the leaves that are issued from now on.
                if (served := revocations.crl(connection, issuer.id)) and Crl(served).is_scoped:
                    revocations.make_due(connection, issuer.id)
    except (BadInputError, RefusedError, ConflictError):
        if key_id:
            with suppress(HashrootError):  # `doctor` reports it
                authority.signer.destroy_key(key_id, name)
        raise
    certifying.start_services(authority, issuer.name)
    warnings = list(_warnings(authority.hierarchy(), issuer.name, given, path))
    if key and (own := _own_crls(target, key.last_crls)) and all(map(_is_foreign_part, own)):
        warnings.append(
            f"each CRL given for {issuer.name} has an issuing distribution point; if it published "
            "others beside them, give those to `hashroot crl import` now, or its CRL here lacks "
            "their revocations"
        )
    return certifying.describe_with(authority, issuer.name, warnings)


def _warnings(
    hierarchy: Hierarchy, name: str, given: Sequence[Certificate], path: Sequence[Certificate]
) -> Iterator[str]:
    issuer = hierarchy.issuer(name)
    unused = (each for each in given if each not in path and each.der not in hierarchy.certificates)
    if shown := listing(repr(each.subject.rfc4514_string()) for each in unused):
        yield f"only one chain of {name} was imported; these certificates were left out: {shown}"
    if issuer.key_id:
        yield from shortfalls.of_import(hierarchy, issuer, tuple(path))


def _require_own_crl(target: Certificate, crls: Sequence[Crl]) -> None:
    """With only its parent's, say, its first CRL here would lift all that it has revoked."""
    if not (own := _own_crls(target, crls)):
        raise RefusedError(
            "unknown_crl_issuer",
            f"the CRL is that of {crls[0].issuer.rfc4514_string()}; give the last one that "
            f"{target.subject.rfc4514_string()} itself signed",
        )
    given = {found[0] for crl in own if (found := recognise(crl))}
    lacking = [set(Shard.every(shard.count)) - given for shard in given]
    if all(crl.is_scoped for crl in own) and given and all(lacking):
        fewest = min(lacking, key=len)
        raise RefusedError(
            "partial_crl",
            f"the shard {min(fewest).name} is missing; give the whole CRL, or every shard",
        )


def _own_crls(target: Certificate, crls: Sequence[Crl]) -> list[Crl]:
    return [crl for crl in crls if canonical(crl.issuer) == canonical(target.subject)]


def _is_foreign_part(crl: Crl) -> bool:
    return crl.is_scoped and not recognise(crl)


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
            "invalid_chain",
            "the chain reaches no root; add the certificate of "
            f"{(above or [target])[-1].issuer.rfc4514_string()}, and any above it",
        )
    report = validate([target, *above], roots, at=clock.now())
    by_fingerprint = {each.fingerprint: each for each in pool}
    if not report.valid:
        error = report.errors[0]
        culprit = report.links[error.link].subject
        raise RefusedError("invalid_chain", f"the chain is not valid at {culprit}: {error.detail}")
    _require_ca(target)
    return [by_fingerprint[link.fingerprint] for link in report.links]


def _require_ca(target: Certificate) -> None:
    usage = target.extension(x509.KeyUsage)
    # Version 1 has no basic constraints, and verifiers take a trusted root of it for a CA.
    old_root = target.version is x509.Version.v1 and _is_self_issued(target)
    if not (target.is_ca or old_root):
        why = "it has no basic constraints that say CA:TRUE"
    elif usage and not usage.key_cert_sign:
        why = "its key usage lacks keyCertSign"
    else:
        return
    subject = target.subject.rfc4514_string()
    raise RefusedError("not_a_ca", f"{subject} is not a CA certificate: {why}")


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
    role = Role.ROOT if len(path) == 1 or (known and known.is_root) else Role.INTERMEDIATE
    spec = KeySpec(
        issuer=name,
        algorithm=path[0].public_key.algorithm.name,
        role=role,
        purposes=issuer_keys.PURPOSES[role],
        subject=path[0].tbs.subject,
    )
    if place := key.place:
        spec = spec.model_copy(update={"store": place.key_store, "label": place.key_label})
        return authority.signer.adopt_key(spec, path[0].tbs.spki).key_id
    return authority.signer.import_key(spec, path[0].tbs.spki, key.content, key.password).key_id


def _published_name(child: Certificate) -> str | None:
    """The name by which a child looks for its parent's CRL, if the parent is a Hashroot."""
    for location in child.crl_locations:
        if found := re.search(r"/crl/([a-z0-9][a-z0-9_-]{0,62})\.crl$", str(location.value)):
            return found[1]
    return None


def _take_in(
    connection: Connection,
    principal: Principal,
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
        issuer = certifying.add_issuer(connection, hierarchy, principal, issuer)
    certifying.require_certifiable(connection, issuer)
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
        certifying.store_link(connection, principal, issuer, signed_by, certificate)
    elif twin.certificate.signed.tbs != certificate.signed.tbs:
        raise ConflictError(
            "serial_reused",
            f"{signed_by.name} gave the serial {certificate.serial} to two certificates",
        )
    return issuer
