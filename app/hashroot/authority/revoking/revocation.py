"""Revoking certificates. The CRL follows on the timer, so that many revocations share one."""

from datetime import datetime

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority import records
from hashroot.authority.access import Actor
from hashroot.authority.certifying import issuer_state
from hashroot.authority.context import Authority, changing_hierarchy
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.crypto.base import fingerprints
from hashroot.errors import HashrootError
from hashroot.models.certificates import CertificateInfo
from hashroot.models.issuers import IssuerStatus
from hashroot.models.revocation import RevokedSerial
from hashroot.pkix.certificate import Certificate, format_serial
from hashroot.pkix.crl import Reason, Revoked
from hashroot.store import audit, certificates, issuers, revocations
from hashroot.store.certificates import CertificateRow
from hashroot.store.revocations import Revocation


def is_news(known: Reason | None, reason: Reason) -> bool:
    """A first revocation, or word that an earlier one was really a compromise."""
    return known is None or (reason.is_compromise and not known.is_compromise)


def reach(authority: Authority, serial: str, reason: Reason) -> list[CertificateRow]:
    """The stored certificates that revoking this serial could end."""
    with authority.database.read() as connection:
        rows = certificates.with_serial(connection, serial)
        if not reason.is_compromise:
            return rows
        return [
            each for row in rows for each in certificates.with_key(connection, row.key_fingerprint)
        ]


def revoke(authority: Authority, actor: Actor, serial: str, reason: Reason) -> CertificateInfo:
    """Repeating a revocation changes nothing."""
    with authority.database.read() as connection:
        row = records.find_row(connection, serial)
    with authority.database.write() as connection:
        wide = row.root_id is None or reason.is_compromise  # a CA or an OCSP responder
        hierarchy = changing_hierarchy(connection) if wide else authority.held_hierarchy(connection)
        record(connection, hierarchy, actor, row, reason, clock.now().replace(microsecond=0))
    revoked = records.find(authority, row.serial, None)
    revoked.warnings += _crl_warnings(authority, hierarchy.by_id[row.issuer_id])
    return revoked


def revoke_serial(
    authority: Authority, actor: Actor, name: str, serial: str, reason: Reason
) -> RevokedSerial:
    """For a certificate that the database lacks: from before an import, or since a backup."""
    serial = records.parse_serial(serial)
    with authority.database.write() as connection:
        hierarchy = changing_hierarchy(connection)
        issuer = hierarchy.issuer(name)
        entry = Revoked(int(serial, 16), clock.now().replace(microsecond=0), reason)
        record_serial(connection, hierarchy, actor, issuer, entry)
    return RevokedSerial(
        issuer=issuer.name, serial=serial, warnings=_crl_warnings(authority, issuer)
    )


def _crl_warnings(authority: Authority, issuer: Issuer) -> list[str]:
    if issuer.status != IssuerStatus.ACTIVE:
        return [f"{issuer.name} is {issuer.status}, and signs no CRL here that could show this"]
    try:
        issuer_state.require_signature(authority, issuer, for_crl=True)
    except HashrootError as error:
        return [f"no CRL can show this yet: {error.detail}"]
    return []


def record_serial(
    connection: Connection, hierarchy: Hierarchy, actor: Actor, issuer: Issuer, entry: Revoked
) -> None:
    serial = format_serial(entry.serial)
    for row in certificates.with_serial(connection, serial):
        if row.issuer_id == issuer.id:
            record(connection, hierarchy, actor, row, entry.reason, entry.at)
            return
    _put(connection, hierarchy, actor, Revocation(issuer.id, serial, entry.at, entry.reason, None))


def record(
    connection: Connection,
    hierarchy: Hierarchy,
    actor: Actor,
    row: CertificateRow,
    reason: Reason,
    at: datetime,
) -> None:
    """A compromise takes with it every certificate of the same key, and stops that key's issuer."""
    rows = [row]
    if reason.is_compromise:
        certificates.ban_key(connection, fingerprints(Certificate(row.der).keys), at)
        rows = certificates.with_key(connection, row.key_fingerprint)
        for issuer_id in {each.subject_issuer_id for each in rows if each.subject_issuer_id}:
            issuers.change(connection, issuer_id, status=IssuerStatus.REVOKED)
    for each in rows:
        revocation = Revocation(each.issuer_id, each.serial, at, reason, each.not_after)
        _put(connection, hierarchy, actor, revocation)


def _put(connection: Connection, hierarchy: Hierarchy, actor: Actor, new: Revocation) -> None:
    known = revocations.find(connection, new.issuer_id, new.serial)
    if is_news(Reason(known.reason) if known else None, Reason(new.reason)):
        revocations.put(connection, new)
        issuer = hierarchy.by_id[new.issuer_id].name
        event = actor.event("certificate.revoke", new.serial, issuer=issuer, reason=new.reason)
        audit.record(connection, event)
