"""The database, the keys' records, and whatever runs out."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from hashroot import clock
from hashroot.authority import health, overview
from hashroot.authority.context import Authority
from hashroot.doctor.findings import Finding, failure, warning
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix.certificate import read_certificates
from hashroot.signer import witness
from hashroot.store import audit, ledger, people, server

_SKEW = timedelta(seconds=5)
_NOTICE = timedelta(days=14)
_OLD_BACKUP = timedelta(days=30)
_GUIDE = "see docs/key-custody.md"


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
        latest = audit.search(connection, {}, None, None, None, 1)
    if theirs and not before - _SKEW <= theirs <= now + _SKEW:
        gap = abs(theirs - now).total_seconds()
        yield failure(f"the database's clock is {gap:.0f} s from ours", "Set both by NTP.")
    if latest and latest[0].at > clock.now() + _SKEW:
        yield failure(
            f"the last audit entry is dated {clock.format_time(latest[0].at)}, in the future",
            "The clock is behind now, or was ahead then. Set it by NTP.",
        )


def signer(authority: Authority) -> Iterator[Finding]:
    if authority.signer.is_listening():
        health.require_ready(authority)
    else:
        yield warning("no signer is running", "Run `hashroot serve`; CRLs lapse without it.")


def witnesses(authority: Authority) -> Iterator[Finding]:
    keys_dir = authority.settings.keys_dir
    with authority.database.read() as connection:
        states = ledger.states(connection)
        others = [Path(directory) for directory in ledger.extra_witnesses(connection)]
    in_use = [
        (issuer.name, state.key_id)
        for issuer in authority.hierarchy().issuers.values()
        if (state := issuer.state(states)) and issuer.status != IssuerStatus.DESTROYED
    ]
    for name, key_id in in_use:
        readings = [witness.read(directory, key_id) for directory in (keys_dir, *others)]
        # After the witnesses, which a signature in between must not put ahead of it.
        with authority.database.read() as connection:
            counter = ledger.states(connection)[key_id].next_index
        advice = f"Run `hashroot key status {name}`, and {_GUIDE} before `key recover`."
        for reading in readings:
            if reading.witness is None:
                yield failure(f"the witness {reading.path} is {reading.fault}", advice)
            elif reading.witness.next_index > counter:
                yield failure(f"the database is behind the witness {reading.path}", advice)
    disks = {path.stat().st_dev for path in (keys_dir, *others) if path.exists()}
    if in_use and len(disks) == 1:
        yield warning(
            "every witness is on the keys' own disk, so a resumed snapshot would go unnoticed",
            "Run `hashroot key add-witness DIR` with a disk that snapshots leave out.",
        )


def expiry(authority: Authority) -> Iterator[Finding]:
    for concern in overview.issuer_concerns(authority):
        gravity = failure if concern.severity == "critical" else warning
        advice = f"Run `hashroot issuer show {concern.issuer}`."
        yield gravity(f"{concern.summary}: {concern.advice}", advice)
    now = clock.now()
    with authority.database.read() as connection:
        tokens = people.all_tokens(connection)
    for token in tokens:
        if token.is_live(now) and token.expires_at - now < _NOTICE:
            ends = clock.format_time(token.expires_at)
            yield warning(
                f"the token {token.name} expires at {ends}", "Run `hashroot token create`."
            )
    if path := authority.settings.tls_certificate_file:
        end = read_certificates(path.read_bytes())[0].not_after
        if end - now < _NOTICE:
            gravity = failure if end < now else warning
            yield gravity(f"{path} ends at {clock.format_time(end)}", "Replace it.")


def backup(authority: Authority) -> Iterator[Finding]:
    with authority.database.read() as connection:
        made = audit.search(connection, {}, "ca.backup", None, None, 1)
    newest_key = max(issuer.created_at for issuer in authority.hierarchy().issuers.values())
    advice = "Run `hashroot backup FILE`, and keep the file on another machine."
    if not made:
        yield warning("no backup was ever made", advice)
    elif made[0].at < newest_key:
        yield warning("an issuer is newer than the last backup", advice)
    elif clock.now() - made[0].at > _OLD_BACKUP:
        yield warning(f"the last backup is from {clock.format_time(made[0].at)}", advice)
