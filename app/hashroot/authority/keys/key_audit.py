"""Checking a stateful key's ledger against the signatures that exist."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.keys import custody, tripwire
from hashroot.models.keys import IndexRange, KeyAudit
from hashroot.pkix.certificate import Certificate
from hashroot.pkix.crl import Crl
from hashroot.pkix.reader import Kind, read_any
from hashroot.signer.messages import Purpose
from hashroot.store import certificates, ledger, revocations

_UNSTORED = {
    Purpose.CRL: "CRLs that a later one has replaced",
    Purpose.CSR: "requests for a certificate from an outside parent",
    Purpose.CERTIFICATE: "signed, but never stored or handed out: the request failed after signing",
}


def audit_key(authority: Authority, name: str, files: Sequence[str]) -> KeyAudit:
    """Given signatures pass the tripwire, so one that the ledger lacks freezes the key."""
    issuer, state = custody.stateful_key(authority, name)
    given = [
        Crl(encoded) if kind is Kind.CRL else Certificate(encoded)
        for text in files
        for kind, encoded in read_any(text, Kind.CERTIFICATE, Kind.CRL)
    ]
    tripwire.observe(authority, given)
    hierarchy, key_id = authority.hierarchy(), state.key_id
    signed: dict[int, set[bytes]] = defaultdict(set)

    def note(shown: Certificate | Crl) -> bool:
        found = [each for each in tripwire.sightings(hierarchy, shown) if each.key_id == key_id]
        for sighting in found:
            signed[sighting.index].add(sighting.digest)
        return bool(found)

    ignored = sum(not note(each) for each in given)
    with authority.database.snapshot() as connection:
        state = ledger.state(connection, key_id) or state
        crl = revocations.crl(connection, issuer.id)
        damaged = [Crl(crl)] if crl and not note(Crl(crl)) else []
        stored = map(Certificate, certificates.signed_by(connection, issuer.id))
        unverified = len(damaged) + sum(not note(each) for each in stored)
        entries = {entry.index: entry for entry in ledger.entries(connection, key_id)}
        skipped = ledger.skipped(connection, key_id)
        sighted = ledger.sighted(connection, key_id)

    problems = _runs(sorted(_conflicts(state, entries, skipped, signed, sighted)))
    problems += _holes(state, entries, skipped)
    if unverified:
        explanation = f"{unverified} stored certificates or CRLs do not verify under this key"
        problems.append(IndexRange(first=0, last=state.next_index - 1, explanation=explanation))
    gaps = _runs((i, _why_unstored(entry)) for i, entry in entries.items() if i not in signed)
    gaps += [_describe_skip(gap, sighted) for gap in skipped]
    return KeyAudit(
        issuer=issuer.name,
        consistent=not problems,
        used=state.next_index,
        signatures_checked=len(signed),
        ignored=ignored,
        gaps=sorted(gaps, key=lambda gap: gap.first),
        problems=problems,
    )


def _conflicts(
    state: ledger.KeyState,
    entries: dict[int, ledger.Entry],
    skipped: Sequence[ledger.SkippedRange],
    signed: dict[int, set[bytes]],
    sighted: Sequence[int],
) -> Iterator[tuple[int, str]]:
    times_sighted: dict[int, int] = defaultdict(int)
    for index in sighted:
        times_sighted[index] += 1
    for index in signed.keys() | times_sighted.keys():
        entry = entries.get(index)
        digests = signed.get(index, set()) | ({entry.digest} if entry else set())
        if len(digests) > 1 or times_sighted.get(index, 0) + bool(entry) > 1:
            yield index, "two different messages at one index: the key is compromised"
        elif not entry and not any(gap.start <= index < gap.stop for gap in skipped):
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


def _why_unstored(entry: ledger.Entry) -> str:
    if not entry.signed:
        return "reserved, but the signer stopped before it released a signature"
    return _UNSTORED[Purpose(entry.purpose)]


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
