"""Moving long-expired leaves to an archive, finding them there, and putting them back."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from cryptography.x509.oid import ExtendedKeyUsageOID
from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.audit import audit_trail
from hashroot.authority.certificates import records, serials
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy
from hashroot.authority.keys import tripwire
from hashroot.authority.retention import archive_file
from hashroot.authority.retention.archive_file import Record
from hashroot.authority.revocation import revoking
from hashroot.crypto import der
from hashroot.errors import ConflictError, NotFoundError
from hashroot.identity.principals import Principal
from hashroot.models.archives import ArchivedLeaf, ArchivedLeaves, Restored
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.reader import Kind, to_pem
from hashroot.store import archives, certificates, ledger, revocations, search_terms, statistics
from hashroot.store.archives import LEAVES, Archive
from hashroot.store.certificates import CertificateRow

PER_FILE = 10_000

# A device with no clock accepts an expired signer. To find the OID elsewhere only keeps a leaf.
_CODE_SIGNING = der.oid(ExtendedKeyUsageOID.CODE_SIGNING.dotted_string)
_TIMES = ("not_before", "not_after", "revoked_at")
_BYTES = ("key_fingerprint", "der")


def due(authority: Authority, before: datetime) -> Iterator[list[CertificateRow]]:
    """A file's worth at a time."""
    statistics.roll_up(authority.database, clock.now())
    rows = _due(authority, before)
    while batch := list(islice(rows, PER_FILE)):
        yield batch


def _due(authority: Authority, before: datetime) -> Iterator[CertificateRow]:
    last = None
    while True:
        hierarchy = authority.hierarchy()
        with authority.database.snapshot() as connection:
            # An open migration judges a holder by its earlier leaves too.
            rows = archives.expired_leaves(connection, before, last, hierarchy.migrations, 1000)
            # One that disagrees with the ledger stays, for `key audit` to report.
            movable = [
                row
                for row in rows
                if _CODE_SIGNING not in row.der
                and row.key_fingerprint not in hierarchy.key_owners
                and _is_in_ledger(connection, hierarchy, row)
            ]
        if not rows:
            return
        yield from movable
        last = rows[-1]


def _sightings(hierarchy: Hierarchy, row: CertificateRow) -> list[tripwire.Sighting] | None:
    """None if its issuer has no stateful key."""
    if not any(key.algorithm.stateful for key in hierarchy.by_id[row.issuer_id].keys):
        return None
    return list(tripwire.sightings(hierarchy, Certificate(row.der)))


def _is_in_ledger(connection: Connection, hierarchy: Hierarchy, row: CertificateRow) -> bool:
    found = _sightings(hierarchy, row)
    return found is None or bool(
        found
        and all(ledger.digests_at(connection, s.key.key_id, s.index) == {s.digest} for s in found)
    )


def move(authority: Authority, principal: Principal, rows: Sequence[CertificateRow]) -> Archive:
    hierarchy, indexes = authority.hierarchy(), defaultdict(list)
    for sighting in (each for row in rows for each in _sightings(hierarchy, row) or ()):
        indexes[sighting.key.key_id].append(sighting.index)
    written = archive_file.write(authority, LEAVES, (_record(hierarchy, row) for row in rows))
    archive = written.as_archive(
        LEAVES,
        records=len(rows),
        earliest=rows[0].not_after,
        latest=rows[-1].not_after,
        notes={"indexes": indexes},
    )
    try:
        with authority.write(principal) as connection:
            kept = authority.held_hierarchy(connection).migrations
            gone = archives.delete_leaves(connection, [row.id for row in rows])
            if gone != len(rows) or any(row.profile in kept for row in rows):
                raise ConflictError("archive_overtaken", "the leaves changed meanwhile; try again")
            archives.add(connection, archive)
            details = audit_trail.details_of(archive)
            principal.record(connection, audit_trail.ARCHIVED, archive.name, **details)
    except ConflictError:  # after any other error the commit may have happened
        written.path.unlink()
        raise
    return archive


def _record(hierarchy: Hierarchy, row: CertificateRow) -> Record:
    record: Record = {"issuer": hierarchy.by_id[row.issuer_id].name, **vars(row)}
    record |= {name: clock.format_time(record[name]) for name in _TIMES if record[name]}
    return record | {name: base64.b64encode(record[name]).decode() for name in _BYTES}


def _row(record: Record) -> CertificateRow:
    values = {name: value for name, value in record.items() if name != "issuer"}
    values |= {name: datetime.fromisoformat(values[name]) for name in _TIMES if values[name]}
    values |= {name: base64.b64decode(values[name]) for name in _BYTES}
    return CertificateRow(**values)


def find(authority: Authority, text: str, given: Sequence[Path]) -> ArchivedLeaves:
    """Those with this serial or name. It reads every archive of leaves."""
    places, hierarchy = archive_file.places(authority, given), authority.hierarchy()
    wanted, name = set(serials.readings(text)), (records.search_name(text.strip()) or "").lower()
    with authority.database.read() as connection:
        known = archives.newest(connection, LEAVES, None)
    found = list[tuple[str, CertificateRow]]()
    unread = list(archive_file.strays(places, known, LEAVES).values())
    for archive in known:
        try:
            its = archive_file.read(places, archive)
            found += (
                (archive.name, _row(r)) for r in its if r["serial"] in wanted or _is_named(r, name)
            )
        except ConflictError as error:
            unread.append(error.detail)
    # It may have been revoked since it was archived.
    with authority.database.read() as connection:
        revoked = revocations.find_all(connection, {(r.issuer_id, r.serial) for _, r in found})
    shown = []
    for archive_name, row in found:
        since = revoked.get((row.issuer_id, row.serial))
        now = replace(row, revoked_at=since.revoked_at, reason=since.reason) if since else row
        summary = dict(records.summarise(hierarchy, now, clock.now()))
        pem = to_pem(row.der, Kind.CERTIFICATE)
        shown.append(ArchivedLeaf(**summary, archive=archive_name, certificate=pem))
    return ArchivedLeaves(items=shown, unread=unread)


def _is_named(record: Record, name: str) -> bool:
    fields = (each.partition("=")[2] for each in search_terms.fields_of(record["subject"]))
    return name in map(str.lower, (*record["names"], *fields))


def put_back(
    authority: Authority, principal: Principal, name: str, given: Sequence[Path]
) -> Restored:
    path = Path(name)
    with authority.database.read() as connection:
        archive = archives.find(connection, path.name)
    if archive is None or archive.kind != LEAVES:
        detail = f"the database has no record of an archive of leaves named {path.name[:80]!r}"
        raise NotFoundError("unknown_archive", detail)
    given = [path.parent, *given] if path.name != name else given
    rows = list(map(_row, archive_file.read(archive_file.places(authority, given), archive)))
    terms = {row.id: records.search_terms(Certificate(row.der)) for row in rows}
    # Exclusive, so that two of these do not both find a leaf missing.
    with authority.write(principal, exclusive=True) as connection:
        present = certificates.with_ids(connection, list(terms))
        if missing := [row for row in rows if row.id not in present]:
            archives.put_back(connection, missing, [terms[row.id] for row in missing])
        revoked = revoking.catch_up(connection, principal, missing)
        principal.record(connection, "archive.restore", archive.name, leaves=len(missing))
    return Restored(restored=len(missing), revoked=revoked)
