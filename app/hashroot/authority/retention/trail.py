"""Moving the beginning of the audit trail to archives, a stretch at a time.

Each stretch ends at a signed checkpoint, and carries the checkpoints within it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hashroot import clock
from hashroot.authority.audit import audit_log, audit_trail
from hashroot.authority.context import Authority
from hashroot.authority.retention import archive_file
from hashroot.authority.retention.archive_file import Record
from hashroot.errors import ConflictError
from hashroot.identity.principals import Principal
from hashroot.store import archives, audit
from hashroot.store.archives import AUDIT, Archive
from hashroot.store.audit import Entry

PER_FILE = 100_000

_MOST_CHECKPOINTS = 10_000
_CHUNK = 2000


@dataclass(frozen=True)
class Stretch:
    """The entries that follow a position, up to the last of some checkpoints."""

    after: int
    checkpoints: list[dict[str, Any]]

    @property
    def through(self) -> int:
        return int(self.checkpoints[-1]["position"])

    @property
    def is_full(self) -> bool:
        return len(self) >= PER_FILE or len(self.checkpoints) >= _MOST_CHECKPOINTS

    def __len__(self) -> int:
        return self.through - self.after


def due(authority: Authority, before: datetime) -> Iterator[Stretch]:
    with authority.database.read() as connection:
        after = archives.archived_position(connection)
    while True:
        stretch, passed, now = Stretch(after, []), [], clock.now()
        with authority.database.read() as connection:
            for checkpoint in archives.checkpoints_after(connection, after):
                # One from a clock that ran ahead goes with the next that is old enough.
                if before <= (at := clock.parse_time(checkpoint["at"])) <= now:
                    break
                passed.append(checkpoint)
                if at < before:
                    stretch.checkpoints.extend(passed)
                    passed.clear()
                    if stretch.is_full:
                        break
        if not stretch.checkpoints:
            return
        yield stretch
        after = stretch.through


def _entries(authority: Authority, stretch: Stretch) -> Iterator[Entry]:
    after = stretch.after
    while after < stretch.through:
        with authority.database.read() as connection:
            entries = audit.chained(connection, after, min(_CHUNK, stretch.through - after))
        if not entries:
            return
        yield from entries
        after = entries[-1].position or 0


def _require_intact(problems: list[str]) -> None:
    if problems:
        raise ConflictError(
            "trail_damaged", f"the audit trail is not archived, since {problems[0]}"
        )


def move(authority: Authority, principal: Principal, stretch: Stretch) -> Archive:
    problems: list[str] = []
    with authority.database.read() as connection:
        last = archives.last_of_trail(connection)
        expected = audit_trail.signed_hashes(authority, connection, stretch.checkpoints, problems)
    _require_intact(problems)
    if stretch.after != (last.last_position if last else 0):
        raise ConflictError("archive_overtaken", "another process has archived these entries")
    walk = audit_trail.Walk(expected, stretch.after, (last and last.last_hash) or b"")
    notes, times = dict(last.notes if last else {}), list[datetime]()

    def records() -> Iterator[Record]:
        for entry in _entries(authority, stretch):
            walk.step(entry)
            _require_intact(walk.problems)
            times[:] = min([*times, entry.at]), max([*times, entry.at])
            if entry.action in audit_trail.REMEMBERED:
                notes[entry.action] = entry.at.isoformat(), entry.target
            yield dict(audit_log.describe(entry))
        if walk.position != stretch.through:
            _require_intact([f"it ends at entry {walk.position}, short of a checkpoint"])
        yield from ({"checkpoint": each} for each in stretch.checkpoints)

    archive = archive_file.write(authority, AUDIT, records()).as_archive(
        AUDIT,
        records=len(stretch),
        earliest=times[0],
        latest=times[1],
        after_position=stretch.after,
        last_hash=walk.hash,
        notes=notes,
    )
    with authority.write(principal) as connection:
        archives.add(connection, archive)
        details = audit_trail.details_of(archive)
        principal.record(connection, audit_trail.ARCHIVED, archive.name, **details)
    delete_archived(authority)
    return archive


def delete_archived(authority: Authority) -> None:
    """In short transactions. Whatever an interruption leaves is passed over, and goes next time."""
    with authority.database.read() as connection:
        last = archives.last_of_trail(connection)
        left = last and audit.chained(connection, None, 1)[:1]
    if last and left and (left[0].position or 0) <= last.last_position:
        archive_file.require_whole(archive_file.places(authority), last)
        more = True
        while more:
            with authority.database.write() as connection:
                more = archives.delete_some_of_trail(connection, last.last_position, 5 * _CHUNK)


def entry_of(record: Record) -> Entry:
    values = record.copy()
    values.update(at=datetime.fromisoformat(record["at"]), hash=bytes.fromhex(record["hash"]))
    return Entry(**values)
