"""Is each shard of a CRL current, and is what a device fetches small?"""

from collections.abc import Iterator
from datetime import timedelta

from hashroot import clock
from hashroot.authority.health.survey import Finding, Survey, finding
from hashroot.authority.hierarchy import Issuer
from hashroot.authority.revocation import sharding
from hashroot.models.issuers import IssuerStatus
from hashroot.pkix.shards import COUNTS
from hashroot.store.setbacks import Task

_LARGE = 1_000_000
# Signing every shard of a long CRL takes the timer some time.
_PATIENCE = timedelta(minutes=2)


def findings(survey: Survey) -> Iterator[Finding]:
    for issuer in survey.hierarchy.issuers.values():
        working = issuer.status == IssuerStatus.ACTIVE and not issuer.is_root
        if working and survey.hierarchy.live_chains(issuer, survey.now):
            yield from _of_lateness(survey, issuer)
            if not issuer.successor_id:
                yield from _of_new_leaves(survey, issuer)


def _of_lateness(survey: Survey, issuer: Issuer) -> Iterator[Finding]:
    known = survey.shards[issuer.id]
    if not (due := sharding.due_since(issuer, known)):
        return
    ends = {name: metadata.next_update for name, metadata in known.latest.items()}
    # A shard that was only just taken up is missing, and in the backlog since then.
    since = min(
        known.waiting_since.get(s.name, at) if s.name not in ends else at for s, at in due.items()
    )
    refusal = survey.key_refusal(issuer, for_crl=True)
    cause = refusal.detail if refusal else survey.setback(Task.SHARDS, issuer, since)
    expired = any(end <= survey.now for end in ends.values())
    if not (cause or expired or survey.now - since > _PATIENCE):
        return
    if expired:
        level, state = "expired", "have expired"
    elif known.waiting_since or any(shard.name not in ends for shard in due):
        level, state = "behind", "are missing or behind"
    else:
        level, state = "overdue", f"expire at {clock.format_time(min(ends.values()))}"
    yield finding(
        "crl_shards_stale",
        "warning" if level == "overdue" else "critical",
        f"Shards of the CRL of {issuer.name} {state}",
        f"{len(due)} are waiting to be signed: {cause or '`hashroot serve` has not done so'}",
        issuer=issuer.name,
        command=None if refusal else f"hashroot crl publish {issuer.name}",
        level=level,
        occurrence=clock.format_time(since),
    )


def _of_new_leaves(survey: Survey, issuer: Issuer) -> Iterator[Finding]:
    count, folder = issuer.shard_count, survey.authority.shard_folder(issuer)
    command = f"hashroot crl shards {issuer.name} --count "
    if count and issuer.shard_folder != folder:
        yield finding(
            "crl_shards_misaddressed",
            "warning",
            f"New leaves of {issuer.name} look for their CRL under {issuer.shard_folder}",
            f"public_http_url gives {folder}; set the shards again to move them there",
            issuer=issuer.name,
            command=f"{command}{count}",
            level="misaddressed",
            occurrence=folder,
        )
    whole = survey.crl_sizes.get(issuer.id, 0)
    if (size := whole // (count or 1)) > _LARGE:
        # With room to double.
        better = next((each for each in COUNTS if 2 * whole // each <= _LARGE), COUNTS[-1])
        more = better != count
        yield finding(
            "crl_large",
            "warning",
            f"The CRL that new leaves of {issuer.name} name is about {size / 1e6:.1f} MB",
            "spread them over more shards" if more else "spread them over more issuers",
            issuer=issuer.name,
            command=f"{command}{better}" if more else None,
            level="large",
            occurrence=str(count or 1),
        )
