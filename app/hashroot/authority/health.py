"""Whether the CA can issue, and the figures that an operator watches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

from hashroot import clock
from hashroot.authority.certifying import issuer_info
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import best_by_root
from hashroot.errors import HashrootError, UnavailableError
from hashroot.models.issuers import IssuerInfo, IssuerStatus
from hashroot.store import jobs, room, server, sizes


class Gauge(Enum):
    DATABASE_UP = "Whether the database answers"
    SIGNER_READY = "Whether the signer answers and is unsealed"
    KEY_CAPACITY = "One-time keys in all"
    KEY_INDEXES_REMAINING = "One-time keys left"
    KEY_INDEXES_AVAILABLE = "Certificates that the key may sign now"
    KEY_FROZEN = "Whether the key is frozen"
    CRL_AGE_SECONDS = "Time since the CRL's thisUpdate"
    CRL_EXPIRY_TIMESTAMP_SECONDS = "The CRL's nextUpdate"
    CRL_UP_TO_DATE = "Whether the CRL has every revocation"
    CA_EXPIRY_TIMESTAMP_SECONDS = "When the issuer's best live chain to a root ends"
    JOBS_UNFINISHED = "Jobs that are queued or running"
    TABLE_ROWS = "Rows in a table that is purged"
    DATABASE_BYTES = "The size of the database"


@dataclass(frozen=True)
class Reading:
    gauge: Gauge
    value: float
    labels: dict[str, str] = field(default_factory=dict)


def require_ready(authority: Authority) -> None:
    authority.hierarchy()
    _require_signer(authority)


def _require_signer(authority: Authority) -> None:
    status = authority.signer.status()
    if status.ca_id != authority.identity.id:
        raise UnavailableError("wrong_signer", "the signer holds the keys of another CA")
    if status.sealed:
        raise UnavailableError("signer_sealed", "the signer is sealed; run `hashroot unseal`")


def _require_writable_database(authority: Authority) -> None:
    database = authority.database
    with database.read() as connection:
        if server.is_read_only(connection):
            raise UnavailableError("database_read_only", f"the database {database} is read-only")
        if cause := room.lacking_in_database(connection, database.file):
            raise UnavailableError("disk_full", f"the database {database} cannot grow: {cause}")


def _require_room_for_keys(authority: Authority) -> None:
    keys_dir = authority.settings.keys_dir
    if room.is_full(keys_dir):
        raise UnavailableError(
            "disk_full", f"the disk of {keys_dir} is full, so no stateful key can sign"
        )


def _require_usable_time(authority: Authority) -> None:
    """A clock is known to be wrong only by its effect: that no chain is valid at that time."""
    hierarchy, now = authority.hierarchy(), clock.now()
    active = [each for each in hierarchy.issuers.values() if each.status == IssuerStatus.ACTIVE]
    starts = {
        chain: max(link.row.not_before for link in chain.links)
        for issuer in [each for each in active if not each.is_root] or active
        for chain in hierarchy.chains(issuer)
    }
    sound = [chain for chain, start in starts.items() if chain.is_live(start)]
    if not sound or any(chain.is_live(now) for chain in sound):
        return
    reads = f"the clock reads {clock.format_time(now)}"
    if ahead := [starts[chain] for chain in sound if starts[chain] > now]:
        first = clock.format_time(min(ahead))
        raise UnavailableError("clock_behind", f"{reads}, and no chain is valid before {first}")
    last = clock.format_time(max(chain.not_after for chain in sound))
    raise UnavailableError("chains_expired", f"{reads}, and the last chain expired at {last}")


CHECKS = (_require_writable_database, _require_signer, _require_room_for_keys, _require_usable_time)
"""Each raises UnavailableError for a fault that stops work."""


def readings(authority: Authority) -> list[Reading]:
    """Never fails: an outage is when these are needed most."""
    try:
        _require_signer(authority)
        found = [Reading(Gauge.SIGNER_READY, 1)]
    except HashrootError:
        found = [Reading(Gauge.SIGNER_READY, 0)]
    try:
        return [*found, *_from_database(authority), Reading(Gauge.DATABASE_UP, 1)]
    except HashrootError:
        return [*found, Reading(Gauge.DATABASE_UP, 0)]


def _from_database(authority: Authority) -> Iterator[Reading]:
    with authority.database.read() as connection:
        yield Reading(Gauge.JOBS_UNFINISHED, jobs.unfinished(connection))
        yield Reading(Gauge.DATABASE_BYTES, sizes.total_bytes(connection))
        for table, rows in sizes.purged_rows(connection).items():
            yield Reading(Gauge.TABLE_ROWS, rows, {"table": table})
    hierarchy = authority.hierarchy()
    for issuer in hierarchy.issuers.values():
        for root, chain in best_by_root(hierarchy.live_chains(issuer, clock.now())).items():
            labels = {"issuer": issuer.name, "root": root}
            yield Reading(Gauge.CA_EXPIRY_TIMESTAMP_SECONDS, chain.not_after.timestamp(), labels)
    for info in issuer_info.list_issuers(authority, len(hierarchy.issuers) + 1, None).items:
        if info.roots and info.status is not IssuerStatus.DESTROYED:
            yield from (Reading(*pair, {"issuer": info.name}) for pair in _of_issuer(info))


def _of_issuer(issuer: IssuerInfo) -> Iterator[tuple[Gauge, float]]:
    if state := issuer.state:
        yield Gauge.KEY_CAPACITY, state.capacity
        yield Gauge.KEY_INDEXES_REMAINING, state.remaining
        yield Gauge.KEY_INDEXES_AVAILABLE, state.available
        yield Gauge.KEY_FROZEN, state.frozen_reason is not None
    if crl := issuer.crl:
        yield Gauge.CRL_AGE_SECONDS, (clock.now() - crl.this_update).total_seconds()
        yield Gauge.CRL_EXPIRY_TIMESTAMP_SECONDS, crl.next_update.timestamp()
        yield Gauge.CRL_UP_TO_DATE, crl.up_to_date
