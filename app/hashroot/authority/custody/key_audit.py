"""Checking a stateful key's ledger against the signatures that exist."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from sqlalchemy import Connection

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.custody import key_management
from hashroot.authority.keys import tripwire
from hashroot.authority.signing_keys import formats, shown
from hashroot.errors import HashrootError
from hashroot.models.keys import AuditRequest, IndexRange, KeyAudit
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.reader import Kind, read_any
from hashroot.signer.messages import Purpose
from hashroot.store import archives, certificates, ledger, revocations, shards, signatures

_UNSTORED = {
    Purpose.CRL: "CRLs that a later one has replaced",
    Purpose.CSR: "requests for a certificate from an outside CA",
    Purpose.CERTIFICATE: "signed, but never stored or handed out: the request failed after signing",
    **dict.fromkeys((Purpose.CMS, Purpose.RAW), "signed, but the signer stopped before storing it"),
}


def audit_key(authority: Authority, name: str, request: AuditRequest) -> KeyAudit:
    """Given signatures pass the tripwire, so one that the ledger lacks freezes the key."""
    key, state = key_management.stateful_key(authority, name)
    files = list(map(_documents, request.files))
    tripwire.observe(authority, chain.from_iterable(files))
    of_code = [shown.sightings(authority, each) for each in request.signatures]
    tripwire.check(authority, chain.from_iterable(of_code))
    with suppress(HashrootError):  # the signer notes how far the witnesses have seen the key go
        authority.signer.witnesses(state.key_id)
    hierarchy, key_id = authority.hierarchy(), state.key_id
    signed: dict[int, set[bytes]] = defaultdict(set)

    def note_all(sightings: Iterable[tripwire.Sighting]) -> bool:
        found = [each for each in sightings if each.key.key_id == key_id]
        for sighting in found:
            signed[sighting.index].add(sighting.digest)
        return bool(found)

    def note(document: Certificate | Crl) -> bool:
        return note_all(tripwire.sightings(hierarchy, document))

    ours = [list(map(note, each)) for each in files] + [[note_all(each)] for each in of_code]
    with authority.database.snapshot() as connection:
        state = ledger.state(connection, key_id) or state
        stored = _stored(connection, key.issuer.id) if key.issuer else ()
        unverified = sum(not note(each) for each in stored)
        for row in signatures.made_by(connection, key_id):
            sighting = tripwire.sighting_of(key, row.message, row.signature or b"")
            sound = sighting and sighting.index == row.index and formats.agrees(key.public_key, row)
            unverified += not (note_all([sighting] if sighting else []) and sound)
        entries = {entry.index: entry for entry in ledger.entries(connection, key_id)}
        skipped = ledger.skipped(connection, key_id)
        sighted = ledger.sighted(connection, key_id)
        archived = archives.indexes_of(connection, key_id)

    problems = _runs(sorted(_conflicts(state, entries, skipped, signed, sighted)))
    problems += _holes(state, entries, skipped)
    if state.reached > state.next_index:
        explanation = "used according to a witness, but the database has lost them"
        first, last = state.next_index, state.reached - 1
        problems.append(IndexRange(first=first, last=last, explanation=explanation))
    if unverified:
        what = "signatures" if key.signing_key else "certificates or CRLs"
        explanation = f"{unverified} stored {what} do not verify under this key"
        problems.append(IndexRange(first=0, last=state.next_index - 1, explanation=explanation))
    unseen = (entry for index, entry in entries.items() if index not in signed)
    gaps = _runs((each.index, _why_unstored(each, archived.get(each.index))) for each in unseen)
    gaps += [_describe_skip(gap, sighted) for gap in skipped]
    return KeyAudit(
        issuer=key.name,
        consistent=not problems,
        used=state.next_index,
        signatures_checked=len(signed),
        ignored=sum(each.count(False) for each in ours),
        unmatched=[position for position, each in enumerate(ours) if not any(each)],
        gaps=sorted(gaps, key=lambda gap: gap.first),
        problems=problems,
    )


def _stored(connection: Connection, issuer_id: int) -> Iterator[Certificate | Crl]:
    if whole := revocations.crl(connection, issuer_id):
        yield Crl(whole)
    yield from map(Crl, shards.all_of(connection, issuer_id))
    yield from map(Certificate, certificates.signed_by(connection, issuer_id))


def _documents(text: str) -> list[Certificate | Crl]:
    found = read_any(text, Kind.CERTIFICATE, Kind.CRL)
    return [Crl(encoded) if kind is Kind.CRL else Certificate(encoded) for kind, encoded in found]


def _conflicts(
    state: ledger.KeyState,
    entries: dict[int, ledger.Entry],
    skipped: Sequence[ledger.SkippedRange],
    signed: dict[int, set[bytes]],
    sighted: Sequence[int],
) -> Iterator[tuple[int, str]]:
    times_sighted = Counter(sighted)
    for index in signed.keys() | times_sighted.keys():
        entry = entries.get(index)
        released = {entry.digest} if entry and entry.signed else set()
        digests = signed.get(index, set()) | released
        # With a shared witness, a reservation that never signed lost its index to another node.
        expected = entry and (entry.digest in digests or state.shared_witness)
        if len(digests) > 1 or times_sighted[index] + len(released) > 1:
            yield index, "two different messages at one index: the key is compromised"
        elif not expected and not any(gap.start <= index < gap.stop for gap in skipped):
            yield index, "a valid signature that the ledger does not know"
    for index in entries:
        if index >= state.next_index:
            yield index, "in the ledger, but not below the counter"


def _holes(
    state: ledger.KeyState, entries: dict[int, ledger.Entry], skipped: Sequence[ledger.SkippedRange]
) -> Iterator[IndexRange]:
    spans = [(index, index + 1) for index in entries] + [(gap.start, gap.stop) for gap in skipped]
    reached = 0
    for start, stop in sorted([*spans, (state.next_index, state.next_index)]):
        if reached < min(start, state.next_index):
            explanation = "below the counter, but neither in the ledger nor skipped by a recovery"
            yield IndexRange(first=reached, last=start - 1, explanation=explanation)
        reached = max(reached, stop)


def _why_unstored(entry: ledger.Entry, archive: str | None) -> str:
    if archive:
        return f"certificates that were checked against the ledger, and moved to {archive}"
    if not entry.signed:
        return "reserved, but the signer stopped before it released a signature"
    return _UNSTORED.get(Purpose(entry.purpose), f"a {entry.purpose} that is not stored here")


def _describe_skip(gap: ledger.SkippedRange, sighted: Sequence[int]) -> IndexRange:
    seen = sum(gap.start <= index < gap.stop for index in sighted)
    explanation = (
        f"skipped when {gap.actor} recovered the key at {clock.format_time(gap.at)} "
        f"({gap.reason}); {seen} signatures from this range have been seen"
    )
    return IndexRange(first=gap.start, last=gap.stop - 1, explanation=explanation)


def _runs(findings: Iterable[tuple[int, str]]) -> list[IndexRange]:
    runs: list[IndexRange] = []
    for index, explanation in findings:
        if runs and (runs[-1].last + 1, runs[-1].explanation) == (index, explanation):
            runs[-1].last = index
        else:
            runs.append(IndexRange(first=index, last=index, explanation=explanation))
    return runs
