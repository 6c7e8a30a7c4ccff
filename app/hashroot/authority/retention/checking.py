"""Checking the archives against the audit trail, and the trail through its archives."""

from collections.abc import Sequence
from pathlib import Path

from hashroot.authority.audit import audit_trail
from hashroot.authority.context import Authority
from hashroot.authority.retention import archive_file, trail
from hashroot.errors import ConflictError
from hashroot.models.archives import ArchiveVerdict
from hashroot.models.audit import Checkpoint, TrailVerdict
from hashroot.store import archives, audit
from hashroot.store.archives import AUDIT, LEAVES, Archive
from hashroot.store.audit import Entry

_CHUNK = 1000


def verify_trail(authority: Authority, given: Sequence[Checkpoint]) -> TrailVerdict:
    """The archives are read only for a checkpoint that lies within them."""
    verdict = audit_trail.verify(authority, given)
    if not (old := [each for each in given if each.position < verdict.archived]):
        return verdict
    start = min(each.position for each in old)
    with authority.database.read() as connection:
        known = archives.newest(connection, AUDIT, None)
    try:
        needed = [each for each in known if each.last_position >= start]
        problems, _ = _follow(authority, archive_file.places(authority), needed, old)
    except ConflictError as error:
        raise ConflictError(
            error.code,
            f"the checkpoint at entry {start} lies in the archived part of the trail, but "
            f"{error.detail}; give it to `hashroot archive verify` where the archives are",
        ) from None
    problems = [*verdict.problems, *problems][: audit_trail.MOST_PROBLEMS]
    return verdict.model_copy(update={"intact": not problems, "problems": problems})


def _follow(
    authority: Authority,
    places: Sequence[Path],
    stretches: Sequence[Archive],
    given: Sequence[Checkpoint],
) -> tuple[list[str], list[Entry]]:
    """What is wrong with these stretches of the trail, and what they say of archives."""
    problems, mentions = list[str](), list[Entry]()
    with authority.database.read() as connection:
        ends = {each.last_position: each for each in archives.newest(connection, AUDIT, None)}
    for archive in sorted(stretches, key=lambda each: each.last_position):
        start = archive.after_position or 0
        if start and start not in ends:
            problems.append(f"no archive ends at entry {start}, where {archive.name} begins")
        own = [r["checkpoint"] for r in archive_file.read(places, archive) if "checkpoint" in r]
        with authority.database.read() as connection:
            expected = audit_trail.signed_hashes(authority, connection, [*own, *given], problems)
        previous = ends[start].last_hash if start in ends else None
        walk = audit_trail.Walk(expected, start, previous or b"")
        for record in archive_file.read(places, archive):
            if "checkpoint" not in record:
                walk.step(entry := trail.entry_of(record))
                mentions += [entry] if entry.action == audit_trail.ARCHIVED else []
        problems += walk.problems
        if (walk.position, walk.hash) != (archive.last_position, archive.last_hash):
            problems.append(f"{archive.name} does not end where the next part of the trail begins")
    return problems, mentions


def verify(
    authority: Authority, given: Sequence[Checkpoint], elsewhere: Sequence[Path]
) -> ArchiveVerdict:
    """Every file, and the whole trail from its first entry."""
    audit_trail.extend(authority)
    with authority.database.snapshot() as connection:
        known = archives.newest(connection, None, None)
        wanted, mentions = audit.Filter(action=audit_trail.ARCHIVED), list[Entry]()
        while page := audit.search(
            connection, wanted, mentions[-1].id if mentions else None, _CHUNK
        ):
            mentions += page
    places = archive_file.places(authority, elsewhere)
    faults, bad_copies = {}, list[str]()
    for archive in known:
        holding = [each for each in places if (each / archive.name).exists()] or places[-1:]
        found = [fault for each in holding if (fault := _fault(each, archive))]
        if len(found) == len(holding):
            faults[archive.name] = found[0]
        else:
            bad_copies += (f"{fault}, but another copy is whole" for fault in found)
    stretches = [each for each in known if each.kind == AUDIT]
    whole = [each for each in stretches if each.name not in faults]
    problems, archived_mentions = _follow(authority, places, whole, given)
    problems = [*faults.values(), *problems, *audit_trail.verify(authority, given).problems]
    said = {each.target: each for each in (*archived_mentions, *mentions)}
    for archive in known:
        entry = said.pop(archive.name, None)
        # Its entry may be in a stretch that could not be read.
        if (entry or len(whole) == len(stretches)) and not (
            entry and audit_trail.records(entry, archive)
        ):
            problems.append(f"{archive.name} is not as the audit trail says it was written")
    problems += (
        f"the audit trail says that {name} was written, and the record of it is gone"
        for name in said
    )
    more = len(problems) - audit_trail.MOST_PROBLEMS
    return ArchiveVerdict(
        intact=not problems,
        files=len(known),
        leaves=sum(each.records for each in known if each.kind == LEAVES),
        entries=sum(each.records for each in stretches),
        problems=problems[: audit_trail.MOST_PROBLEMS]
        + ([f"and {more:,} more"] if more > 0 else []),
        warnings=[*bad_copies, *archive_file.strays(places, known).values()],
    )


def _fault(place: Path, archive: Archive) -> str | None:
    try:
        archive_file.require_whole([place], archive)
    except ConflictError as error:
        return error.detail
    return None
