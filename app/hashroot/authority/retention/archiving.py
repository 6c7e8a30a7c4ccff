"""Applying the retention settings: on a timer, or when an operator asks."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.retention import archive_file, leaves, trail
from hashroot.errors import BadInputError, ConflictError
from hashroot.identity.principals import TIMER, Principal
from hashroot.models.archives import ArchiveInfo
from hashroot.models.common import Page
from hashroot.store import archives, leases, setbacks
from hashroot.store.archives import AUDIT, LEAVES, Archive
from hashroot.store.setbacks import THE_CA, Task

# The timer waits so long for a file to fill, or a small CA would get one every hour.
_GATHERING = timedelta(days=7)


def describe(archive: Archive) -> ArchiveInfo:
    return ArchiveInfo.model_validate(vars(archive))


def list_archives(
    authority: Authority, kind: str | None, limit: int, cursor: str | None
) -> Page[ArchiveInfo]:
    with authority.database.read() as connection:
        if cursor and not (cursor.isprintable() and archives.find(connection, cursor)):
            raise BadInputError("bad_cursor", "the cursor is not one that this list gave")
        found = archives.newest(connection, kind, limit + 1, cursor)
    cursor = found[limit - 1].name if len(found) > limit else None
    return Page(items=list(map(describe, found[:limit])), next_cursor=cursor)


def _cutoffs(authority: Authority) -> dict[str, datetime]:
    retention, now = authority.settings.retention, clock.now()
    ages = {LEAVES: retention.leaves_after, AUDIT: retention.audit_after}
    return {kind: now - clock.parse_duration(age) for kind, age in ages.items() if age}


def _require_on(authority: Authority) -> dict[str, datetime]:
    if not (cutoffs := _cutoffs(authority)):
        raise ConflictError(
            "retention_off", "neither retention.leaves_after nor retention.audit_after is set"
        )
    archive_file.directory_of(authority)
    return cutoffs


def count_due(authority: Authority) -> dict[str, int]:
    cutoffs, counts = _require_on(authority), {LEAVES: 0, AUDIT: 0}
    if LEAVES in cutoffs:
        counts[LEAVES] = sum(map(len, leaves.due(authority, cutoffs[LEAVES])))
    if AUDIT in cutoffs:
        counts[AUDIT] = sum(map(len, trail.due(authority, cutoffs[AUDIT])))
    return counts


def run(authority: Authority, principal: Principal) -> Iterator[ArchiveInfo]:
    """Each archive, once its rows have left the database."""
    with leases.claim(authority.database, ["retention"]) as held:
        if not held:
            raise ConflictError(
                "archiving", "another process is archiving at this moment", retry_at=clock.now()
            )
        yield from map(describe, _move(authority, principal))
        with authority.database.write() as connection:
            setbacks.forget(connection, Task.RETENTION, THE_CA)


def run_if_on(authority: Authority) -> None:
    if not _cutoffs(authority):
        return
    with leases.claim(authority.database, ["retention"]) as held:
        if held:
            with setbacks.recording(authority.database, Task.RETENTION, THE_CA):
                for _ in _move(authority, TIMER):
                    if authority.stopping.is_set():
                        return
            with authority.database.write() as connection:
                setbacks.forget(connection, Task.RETENTION, THE_CA)


def _move(authority: Authority, principal: Principal) -> Iterator[Archive]:
    cutoffs = _require_on(authority)
    gathering = {kind for kind in cutoffs if principal is TIMER and _has_recent(authority, kind)}
    trail.delete_archived(authority)
    if LEAVES in cutoffs:
        for rows in leaves.due(authority, cutoffs[LEAVES]):
            if len(rows) == leaves.PER_FILE or LEAVES not in gathering:
                yield leaves.move(authority, principal, rows)
    if AUDIT in cutoffs:
        for stretch in trail.due(authority, cutoffs[AUDIT]):
            if stretch.is_full or AUDIT not in gathering:
                yield trail.move(authority, principal, stretch)


def _has_recent(authority: Authority, kind: str) -> bool:
    with authority.database.read() as connection:
        newest = archives.newest(connection, kind, 1)
    return any(abs(clock.now() - each.created_at) < _GATHERING for each in newest)
