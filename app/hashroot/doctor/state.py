"""Checks of the database, the clocks and backups."""

from collections.abc import Iterator
from datetime import timedelta

from hashroot import clock
from hashroot.authority.audit import audit_trail
from hashroot.authority.context import Authority
from hashroot.doctor.findings import Finding, failure, warning
from hashroot.store import audit, server

_SKEW = timedelta(seconds=5)
_OLD_BACKUP = timedelta(days=30)


def durability(authority: Authority) -> Iterator[Finding]:
    with authority.database.read() as connection:
        unsafe, standby = server.unsafe_settings(connection), server.is_read_only(connection)
    for name in unsafe:
        yield failure(
            f"PostgreSQL has {name} off, so a power cut can lose what was acknowledged",
            f"Run: ALTER SYSTEM SET {name} = on; SELECT pg_reload_conf();",
        )
    if standby:
        yield failure("the database is read-only", "Point database_url at the primary.")


def clocks(authority: Authority) -> Iterator[Finding]:
    with authority.database.read() as connection:
        before, theirs, now = clock.now(), server.now(connection), clock.now()
        latest = audit.search(connection, audit.Filter(), None, 1)
    if theirs and not before - _SKEW <= theirs <= now + _SKEW:
        gap = abs(theirs - now).total_seconds()
        yield failure(f"the database's clock is {gap:.0f} s from ours", "Set both by NTP.")
    if latest and latest[0].at > clock.now() + _SKEW:
        yield failure(
            f"the last audit entry is dated {clock.format_time(latest[0].at)}, in the future",
            "The clock is behind now, or was ahead then. Set it by NTP.",
        )


def backup(authority: Authority) -> Iterator[Finding]:
    with authority.database.read() as connection:
        made = audit_trail.latest(connection, "ca.backup")
        restored = audit_trail.latest(connection, "ca.restore")
    newest_key = max(
        (each.created_at for each in authority.hierarchy().issuers.values()), default=None
    )
    advice = "Run `hashroot backup FILE`, and keep the file on another machine."
    if not made or (restored and made[0] < restored[0]):
        since = "was made since the CA was restored" if restored else "was ever made"
        yield warning(f"no backup {since}", advice)
    elif newest_key and made[0] < newest_key:
        yield warning("an issuer is newer than the last backup", advice)
    elif clock.now() - made[0] > _OLD_BACKUP:
        yield warning(f"the last backup is from {clock.format_time(made[0])}", advice)
