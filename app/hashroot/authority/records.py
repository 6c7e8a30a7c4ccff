"""Stored certificates: writing them down, finding them, and showing them with a chain."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from cryptography.x509.oid import NameOID
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.access import Actor
from hashroot.authority.context import Authority
from hashroot.authority.fleet.migration import holder_of
from hashroot.authority.hierarchy import Hierarchy, best_by_root
from hashroot.errors import BadInputError, NotFoundError, RefusedError
from hashroot.models.certificates import (
    CertificateInfo,
    CertificateQuery,
    CertificateStatus,
    CertificateSummary,
)
from hashroot.models.common import Page
from hashroot.pkix import names
from hashroot.pkix.certificate import Certificate, format_serial
from hashroot.pkix.reader import Kind, to_pem
from hashroot.store import certificates
from hashroot.store.certificates import CertificateRow


def row_for(
    certificate: Certificate,
    actor: Actor,
    issuer_id: int,
    *,
    subject_issuer_id: int | None = None,
    root_id: int | None = None,
    profile: str | None = None,
    migration_id: int | None = None,
) -> CertificateRow:
    subject, keys = certificate.subject.rfc4514_string(), certificate.keys
    texts = [names.name_text(name) for name in certificate.alt_names]
    return CertificateRow(
        serial=certificate.serial,
        issuer_id=issuer_id,
        subject_issuer_id=subject_issuer_id,
        root_id=root_id,
        profile=profile,
        subject=subject,
        names=texts,
        key_algorithm=keys[0].algorithm.name,
        key_is_quantum_safe=any(key.algorithm.quantum_safe for key in keys),
        key_fingerprint=keys[0].fingerprints[0],
        not_before=certificate.not_before,
        not_after=certificate.not_after,
        requested_by=actor.name,
        der=certificate.der,
        holder=holder_of(actor.name, profile, texts, subject) if profile else None,
        migration_id=migration_id,
    )


def compromised_key() -> RefusedError:
    return RefusedError(
        "key_compromised", "this key was revoked as compromised, and is never certified again"
    )


def search_terms(certificate: Certificate) -> set[str]:
    common = certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)
    return {*map(names.name_text, certificate.alt_names), *(str(each.value) for each in common)}


def status(row: CertificateRow, now: datetime) -> CertificateStatus:
    if row.revoked_at:
        return CertificateStatus.REVOKED
    return CertificateStatus.EXPIRED if row.not_after < now else CertificateStatus.VALID


def summarise(hierarchy: Hierarchy, row: CertificateRow, now: datetime) -> CertificateSummary:
    return CertificateSummary(**_summary(hierarchy, row, now))


def _summary(hierarchy: Hierarchy, row: CertificateRow, now: datetime) -> dict[str, Any]:
    return {
        "serial": row.serial,
        "status": status(row, now),
        "issuer": hierarchy.by_id[row.issuer_id].name,
        "profile": row.profile,
        "subject": row.subject,
        "names": row.names,
        "key_algorithm": row.key_algorithm,
        "not_before": row.not_before,
        "not_after": row.not_after,
        "requested_by": row.requested_by,
        "revoked_at": row.revoked_at,
        "revocation_reason": row.reason,
    }


def describe(
    hierarchy: Hierarchy,
    row: CertificateRow,
    root: str | None = None,
    warnings: Sequence[str] = (),
    parsed: Certificate | None = None,
) -> CertificateInfo:
    """With the chain to `root`, or else the one that it was issued for while that is live."""
    now = clock.now()
    issuer = hierarchy.by_id[row.issuer_id]
    chains = hierarchy.chains(issuer)
    levels = 0 if row.subject_issuer_id in (None, row.issuer_id) else 1
    usable = [chain for chain in chains if chain.is_live(now) and chain.room >= levels]
    if any(chain.constrained for chain in usable):
        parsed = parsed or Certificate(row.der)
        subject, alt_names = parsed.subject, parsed.alt_names
        usable = [c for c in usable if not c.objection(subject, alt_names, leaf=not levels)]
    offered = best_by_root(usable)
    if root is None:
        own = hierarchy.by_id[row.root_id].name if row.root_id else chains[0].root.name
        root = own if own in offered else next(iter(offered), own)
        if not offered:
            warnings = [*warnings, "no chain of this certificate is live any more"]
    elif root not in offered:
        raise NotFoundError(
            "no_such_chain",
            f"this certificate has no live chain to {root}; it has {', '.join(offered) or 'none'}",
        )
    intermediates = (offered or best_by_root(chains))[root].intermediates
    return CertificateInfo(
        **_summary(hierarchy, row, now),
        certificate=to_pem(row.der, Kind.CERTIFICATE),
        chain=[each.pem for each in intermediates],
        root=root,
        other_roots=[name for name in offered if name != root],
        chain_bytes=len(row.der) + sum(len(each.der) for each in intermediates),
        warnings=list(warnings),
    )


def parse_serial(text: str) -> str:
    digits = re.sub(r"^(serial=)?(0x)?|[:\s]", "", text.strip().lower())
    if not re.fullmatch(r"[0-9a-f]{1,64}", digits):
        raise BadInputError("bad_serial", f"{text[:80]!r} is not a serial number in hex")
    return format_serial(int(digits, 16))


def find_row(connection: Connection, serial: str) -> CertificateRow:
    match certificates.with_serial(connection, parse_serial(serial)):
        case [row]:
            return row
        case []:
            raise NotFoundError("unknown_certificate", f"no certificate has the serial {serial}")
    raise RefusedError(
        "ambiguous_serial", f"several imported CA certificates have the serial {serial}"
    )


def find(authority: Authority, serial: str, root: str | None) -> CertificateInfo:
    with authority.database.read() as connection:
        row = find_row(connection, serial)
    return describe(authority.hierarchy(), row, root and root.lower())


def search_name(typed: str | None) -> str | None:
    """A name as it is stored, if what was typed is one."""
    with suppress(RefusedError):
        return names.name_text(names.guess_name(typed)) if typed else None
    return typed


def search(
    authority: Authority, query: CertificateQuery, requested_by: str | None = None
) -> Page[CertificateSummary]:
    now = clock.now()
    before = [clock.parse_time(query.expires_before)] if query.expires_before else []
    after = [clock.parse_time(query.expires_after)] if query.expires_after else []
    if query.status is CertificateStatus.EXPIRED:
        before.append(now)
    if query.status is CertificateStatus.VALID:
        after.append(now)
    wanted = certificates.Search(
        name=search_name(query.name),
        issuer_id=authority.hierarchy().issuer(query.issuer).id if query.issuer else None,
        profile=query.profile,
        requested_by=requested_by,
        revoked=query.status is CertificateStatus.REVOKED if query.status else None,
        expires_before=before,
        expires_after=after,
        by_expiry=bool(before or query.expires_after),
        before_id=int(query.cursor, 16) if query.cursor else None,
    )
    with authority.database.read() as connection:
        rows = certificates.search(connection, wanted, query.limit + 1)
    hierarchy = authority.hierarchy()
    page = rows[: query.limit]
    return Page(
        items=[summarise(hierarchy, row, now) for row in page],
        next_cursor=f"{page[-1].id:x}" if len(rows) > len(page) else None,
    )
