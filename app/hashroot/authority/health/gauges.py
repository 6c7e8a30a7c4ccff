"""The figures that an operator watches."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import get_args

from hashroot import clock
from hashroot.authority.context import Authority
from hashroot.authority.health import checks, concerns
from hashroot.authority.hierarchy import Hierarchy, best_by_root
from hashroot.authority.inventory import unrenewed
from hashroot.authority.issuers import issuer_info
from hashroot.authority.nodes import roster
from hashroot.authority.revocation import crls
from hashroot.authority.signing_keys import standing
from hashroot.errors import HashrootError
from hashroot.models.health import Severity
from hashroot.models.issuers import IssuerInfo, IssuerStatus, KeyUse
from hashroot.models.nodes import NodeStatus
from hashroot.models.revocation import CrlInfo, CrlShards
from hashroot.store import archives, cmp, jobs, server, signatures, sizes


class Gauge(Enum):
    """A figure that is read from the CA on each scrape. The value is its help text."""

    DATABASE_UP = "Whether the database answers and takes writes"
    SIGNER_READY = "Whether the signer answers and is unsealed"
    CONCERNS = "Concerns that need an operator"
    CONCERN = "Concerns of one kind, about one issuer or signing key if any"
    CONCERNS_DISMISSED = "Concerns that an operator has set aside"
    KEY_CAPACITY = "One-time keys in all"
    KEY_INDEXES_REMAINING = "One-time keys left"
    KEY_INDEXES_AVAILABLE = "Certificates or images that the key may sign now"
    KEY_FROZEN = "Whether the key is frozen"
    KEY_HELD = "Whether automatic signatures wait for an operator after an absence"
    KEY_USABLE = "Whether this node can reach the key and its witnesses"
    KEY_LOCKED = "Whether the key is locked and not open"
    NODES = "Nodes of the CA"
    CRL_AGE_SECONDS = "Time since the CRL's thisUpdate"
    CRL_EXPIRY_TIMESTAMP_SECONDS = "The earliest nextUpdate of the CRL and its shards"
    CRL_UP_TO_DATE = "Whether the CRL and its shards have every revocation"
    CRL_SHARD_BYTES = "The size of the CRL's largest shard"
    CA_EXPIRY_TIMESTAMP_SECONDS = "When the issuer's best chain to a root ends, or ended"
    SIGNING_KEY_READY = "Whether the signing key would sign now"
    SIGNING_KEY_EXPIRY_TIMESTAMP_SECONDS = "When the signing key's certificate or its chain ends"
    SIGNING_KEY_REQUESTS = "Requests on record for the signing key"
    CMP_UNCONFIRMED = "Certificates that wait for a CMP client to confirm them"
    LEAVES_EXPIRING = "Leaves that end within 14 days and have no renewal, counted up to 1,000"
    LEAVES_OVERDUE = "Those of them that are in the last quarter of their life"
    JOBS_UNFINISHED = "Jobs that are queued or running"
    TABLE_ROWS = "Rows in a table that is purged"
    ARCHIVED_RECORDS = "Leaves, or audit entries, that have been moved to archives"
    DATABASE_BYTES = "The size of the database"


@dataclass(frozen=True)
class Reading:
    """A gauge's value for one set of labels."""

    gauge: Gauge
    value: float
    labels: dict[str, str] = field(default_factory=dict)


def readings(authority: Authority) -> list[Reading]:
    """Never fails: an outage is when these are needed most."""
    try:
        checks.require_signer(authority)
        found = [Reading(Gauge.SIGNER_READY, 1)]
    except HashrootError:
        found = [Reading(Gauge.SIGNER_READY, 0)]
    try:
        return [*found, *_from_database(authority)]
    except HashrootError:
        return [*found, Reading(Gauge.DATABASE_UP, 0)]


def _from_database(authority: Authority) -> Iterator[Reading]:
    with authority.database.read() as connection:
        yield Reading(Gauge.DATABASE_UP, server.takes_writes(connection))
        yield Reading(Gauge.CMP_UNCONFIRMED, cmp.unconfirmed(connection))
        yield Reading(Gauge.JOBS_UNFINISHED, jobs.unfinished(connection))
        yield Reading(Gauge.DATABASE_BYTES, sizes.total_bytes(connection))
        for kind, records in archives.totals(connection).items():
            yield Reading(Gauge.ARCHIVED_RECORDS, records, {"kind": kind})
        for table, rows in sizes.purged_rows(connection).items():
            yield Reading(Gauge.TABLE_ROWS, rows, {"table": table})
    hierarchy = authority.hierarchy()
    for issuer in hierarchy.issuers.values():
        now = clock.now()
        chains = [*hierarchy.live_chains(issuer, now), *hierarchy.lapsed_chains(issuer, now)]
        for root, chain in best_by_root(chains).items():
            labels = {"issuer": issuer.name, "root": root}
            yield Reading(Gauge.CA_EXPIRY_TIMESTAMP_SECONDS, chain.not_after.timestamp(), labels)
    for info in issuer_info.list_issuers(authority, len(hierarchy.issuers) + 1, None).items:
        if info.roots and info.status is not IssuerStatus.DESTROYED:
            yield from (Reading(*pair, {"issuer": info.name}) for pair in _of_issuer(info))
    yield from _of_signing_keys(authority, hierarchy)
    yield Reading(Gauge.LEAVES_EXPIRING, unrenewed.count(unrenewed.expiring(authority)))
    yield Reading(Gauge.LEAVES_OVERDUE, unrenewed.count(unrenewed.overdue(authority)))
    yield from _of_nodes(authority)
    yield from _of_concerns(authority)


def _of_concerns(authority: Authority) -> Iterator[Reading]:
    """No label names a token or a machine, since anyone may read these."""
    found = concerns.current(authority)
    standing = [each for each in found if not each.dismissal]
    yield Reading(Gauge.CONCERNS_DISMISSED, len(found) - len(standing))
    for severity in get_args(Severity):
        count = sum(each.severity == severity for each in standing)
        yield Reading(Gauge.CONCERNS, count, {"severity": severity})
    kinds = Counter((each.code, each.severity, each.owner or "") for each in standing)
    for kind, count in kinds.items():
        labels = dict(zip(("code", "severity", "issuer"), kind, strict=True))
        yield Reading(Gauge.CONCERN, count, labels)


def _of_nodes(authority: Authority) -> Iterator[Reading]:
    nodes, held = roster.current(authority), crls.held(authority)
    for status in NodeStatus:
        count = sum(node.row.serving and node.status is status for node in nodes)
        yield Reading(Gauge.NODES, count, {"status": status})
    for owner in roster.working_owners(authority.hierarchy()):
        usable = any(node.is_this and not node.fault(owner) for node in nodes)
        yield Reading(Gauge.KEY_USABLE, usable, {"issuer": owner.name})
        locked = authority.hierarchy().locks.refusal(owner.name, clock.now())
        yield Reading(Gauge.KEY_LOCKED, bool(locked), {"issuer": owner.name})
        if any(key.algorithm.stateful for key in owner.keys):
            yield Reading(Gauge.KEY_HELD, owner.name in held, {"issuer": owner.name})


def _of_signing_keys(authority: Authority, hierarchy: Hierarchy) -> Iterator[Reading]:
    with authority.database.read() as connection:
        requests = signatures.counts(connection)
    for key in roster.working_signing_keys(hierarchy):
        found, labels = standing.of(authority, key.name), {"key": key.name}
        yield Reading(Gauge.SIGNING_KEY_READY, not found.refusal(), labels)
        yield Reading(Gauge.SIGNING_KEY_REQUESTS, requests.get(key.key_id, 0), labels)
        if found.certified:
            end = found.certified.not_after.timestamp()
            yield Reading(Gauge.SIGNING_KEY_EXPIRY_TIMESTAMP_SECONDS, end, labels)
        # Under the issuers' label, so that one alert rule covers every stateful key.
        for pair in _of_state(found.describe().state):
            yield Reading(*pair, {"issuer": key.name})


def _of_state(state: KeyUse | None) -> Iterator[tuple[Gauge, float]]:
    if state:
        yield Gauge.KEY_CAPACITY, state.capacity
        yield Gauge.KEY_INDEXES_REMAINING, state.remaining
        yield Gauge.KEY_INDEXES_AVAILABLE, state.available
        yield Gauge.KEY_FROZEN, state.frozen_reason is not None


def _of_issuer(issuer: IssuerInfo) -> Iterator[tuple[Gauge, float]]:
    yield from _of_state(issuer.state)
    if crl := issuer.crl:
        yield Gauge.CRL_AGE_SECONDS, (clock.now() - crl.this_update).total_seconds()
        lists: list[CrlInfo | CrlShards] = [crl, issuer.crl_shards] if issuer.crl_shards else [crl]
        ends = (each.next_update.timestamp() for each in lists if each.next_update)
        yield Gauge.CRL_EXPIRY_TIMESTAMP_SECONDS, min(ends)
        yield Gauge.CRL_UP_TO_DATE, all(each.up_to_date for each in lists)
    if shards := issuer.crl_shards:
        yield Gauge.CRL_SHARD_BYTES, shards.largest_bytes
