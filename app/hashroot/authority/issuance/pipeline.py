"""The whole story of an issuance, for every protocol.

1. Decide, on the cached hierarchy: read the applicant, ask the authorization, apply the profile,
   build the body and lint it. Signing accepts only a linted body, and only once.
2. Queue behind the issuer. Requests that wait together share the remaining steps.
3. Revalidate before signing where a wasted signature is likely or costly.
4. Sign, and verify each signature.
5. Revalidate and store in one transaction. Nothing is answered before it commits.
6. If the hierarchy changed under the request, or its twin is still at work, go back to 1.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from itertools import groupby
from operator import itemgetter

from hashroot import clock
from hashroot.authority.certificates import records
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Hierarchy, Issuer
from hashroot.authority.issuance import storing
from hashroot.authority.issuance.deciding import Decision, Draft, Refusal, Undecided, decide
from hashroot.authority.issuance.leaf_plan import reads_database
from hashroot.authority.issuance.request import IssuanceRequest, Outcome
from hashroot.authority.issuance.revalidation import CHANGED, banned_keys, revalidate
from hashroot.authority.keys import holds, signing
from hashroot.batching import Batcher, Coalescer, run_inline
from hashroot.crypto.base import Family
from hashroot.errors import ConflictError, HashrootError, UnauthenticatedError
from hashroot.models.certificates import CertificateInfo
from hashroot.models.overview import Preview
from hashroot.store import ca, idempotency, leases

IN_PROGRESS = "request_in_progress"

_LARGEST_BATCH = 128
_LARGEST_SLOW_BATCH = 16
_SMALLEST_PORTION = 8
# A request up to this size takes less time to decide than to hand to a thread and back.
_SMALL_REQUEST = 64 * 1024
_REMEMBERED_BANS = 256
_RETRY_SECONDS = 20
_TWIN_POLL_SECONDS = 0.05


class Pipeline:
    """A process's queues for issuing leaves. Use it from one event loop."""

    def __init__(
        self, authority: Authority, count: Callable[[Outcome], None] = lambda _outcome: None
    ) -> None:
        """`count` is told of each new certificate and each failure, for the metrics."""
        self._authority = authority
        self._count = count
        self._deciding = Batcher(partial(_decide_afresh, authority), _LARGEST_BATCH)
        self._deciding_at_once = Coalescer(partial(_decide_on_cached, authority))
        self._refusing = Batcher(partial(_confirm_refusals, authority), _LARGEST_BATCH)
        self._signing: dict[int, Batcher[Draft, Outcome]] = {}
        self._batches = 0
        # Keys that turned out to be banned only at commit. Asking again costs no signature.
        self._banned: deque[bytes] = deque(maxlen=_REMEMBERED_BANS)

    async def issue(self, request: IssuanceRequest) -> Outcome:
        hierarchy = self._authority.cached_hierarchy
        # The event loop must wait neither for a large request nor for a query.
        if (
            not hierarchy
            or request.size > _SMALL_REQUEST
            or reads_database(hierarchy, request.profile)
        ):
            return await self._run((request, None))
        decision = await self._deciding_at_once.submit((hierarchy, request))
        key = decision.plan.applicant.public_key.spki if isinstance(decision, Draft) else None
        if key in self._banned:
            return await self._run((request, decision.parsed))
        outcome = await self._run(decision)
        if key and isinstance(outcome, HashrootError) and outcome.code == records.COMPROMISED:
            self._banned.append(key)
        return outcome

    async def issue_all(self, requests: Sequence[IssuanceRequest]) -> list[Outcome]:
        """In portions, since each request in the pipeline holds memory."""
        outcomes: list[Outcome] = []
        self._batches += 1
        try:
            while rest := requests[len(outcomes) :]:
                if outcomes and isinstance(ended := outcomes[-1], UnauthenticatedError):
                    for _ in rest:
                        self._count(ended)
                    return outcomes + [ended] * len(rest)
                portion = rest[: max(2 * _LARGEST_BATCH // self._batches, _SMALLEST_PORTION)]
                outcomes += await asyncio.gather(*(self._run((each, None)) for each in portion))
        finally:
            self._batches -= 1
        return outcomes

    async def _run(self, start: Decision | Undecided) -> Outcome:
        deadline, decision = time.monotonic() + _RETRY_SECONDS, None
        try:
            decision = await self._deciding.submit(start) if isinstance(start, tuple) else start
            outcome = await self._carry_out(decision)
            while _is_transient(outcome) and time.monotonic() < deadline:
                if isinstance(outcome, HashrootError) and outcome.code == IN_PROGRESS:
                    await asyncio.sleep(_TWIN_POLL_SECONDS)
                decision = await self._deciding.submit((decision.request, decision.parsed))
                outcome = await self._carry_out(decision)
        except HashrootError as error:
            outcome = error
        if not _is_replay(decision, outcome):
            self._count(outcome)
        return outcome

    async def _carry_out(self, decision: Decision) -> Outcome:
        if isinstance(decision, Refusal):
            return await self._refusing.submit(decision)
        return await self._queue_for(decision.plan.issuer).submit(decision)

    def _queue_for(self, issuer: Issuer) -> Batcher[Draft, Outcome]:
        """Each issuer has its own, so that a slow key holds up no other."""
        if issuer.id not in self._signing:
            slow = any(key.algorithm.family is Family.SLH_DSA for key in issuer.keys)
            # A slow key's queue must never hold all of a process's requests.
            sizes = (_LARGEST_SLOW_BATCH, 2 * _LARGEST_BATCH) if slow else (_LARGEST_BATCH,)
            self._signing[issuer.id] = Batcher(partial(complete, self._authority), *sizes)
        return self._signing[issuer.id]


def _decide_on_cached(
    authority: Authority, asked: Sequence[tuple[Hierarchy, IssuanceRequest]]
) -> list[Decision]:
    """Each on the hierarchy that it arrived under, which is known to need no query for it."""
    return [
        decision
        for hierarchy, its in groupby(asked, itemgetter(0))
        for decision in decide(authority, hierarchy, [(request, None) for _, request in its])
    ]


def _decide_afresh(
    authority: Authority, undecided: Sequence[Undecided], supposed: Hierarchy | None = None
) -> list[Decision]:
    """In a thread, where it can also afford to ask whether a key is banned."""
    hierarchy = supposed or authority.hierarchy()
    decisions = decide(authority, hierarchy, undecided)
    with authority.database.read() as connection:
        banned = banned_keys(connection, hierarchy, decisions)
    return [
        Refusal(each.request, each.parsed, hierarchy, records.compromised_key())
        if each in banned
        else each
        for each in decisions
    ]


def _confirm_refusals(authority: Authority, refusals: Sequence[Refusal]) -> list[Outcome]:
    outcomes = _revalidate_now(authority, refusals)
    return [outcomes[each] for each in refusals]


def complete(authority: Authority, drafts: Sequence[Draft]) -> list[Outcome]:
    """Steps 3 to 5, for drafts of one issuer: one round trip to the signer, and one commit."""
    # Twins in two processes are told apart at commit, where the loser's signature is wasted. A
    # lease prevents that, but takes two commits, which only a costly key is worth.
    claims = {draft: claim for draft in drafts if (claim := _claim_of(draft))}
    leased = claims.values() if drafts[0].plan.issuer.costly else ()
    with leases.claim(authority.database, leased) as won:
        outcomes = _held(authority, drafts) | _precheck(authority, drafts)
        free = won if leased else set(claims.values())
        for draft, claim in claims.items():
            if draft not in outcomes and claim not in free:
                outcomes[draft] = in_progress()
            free.discard(claim)  # so that a twin in this very batch waits too
        if going_ahead := [draft for draft in drafts if draft not in outcomes]:
            outcomes |= _sign_and_store(authority, going_ahead)
    return [outcomes[draft] for draft in drafts]


def _held(authority: Authority, drafts: Sequence[Draft]) -> dict[Decision, Outcome]:
    """ACME clients renew by themselves, and would spend a resumed snapshot's indexes."""
    issuer = drafts[0].plan.issuer
    automatic = [d for d in drafts if d.request.principal.role is None] if issuer.costly else []
    try:
        if automatic:
            holds.require_attended(authority, issuer, clock.now())
    except HashrootError as error:
        return dict.fromkeys(automatic, error)
    return {}


def _precheck(authority: Authority, drafts: Sequence[Draft]) -> dict[Decision, Outcome]:
    """For a scarce or slow key, a repeated request, and a token of an older generation."""
    costly, answered = drafts[0].plan.issuer.costly, {}
    keys = [each.request.idempotency.key for each in drafts if each.request.idempotency]
    if keys and not costly:
        with authority.database.read() as connection:
            answered = idempotency.find(connection, keys)

    def is_in_doubt(draft: Draft) -> bool:
        credential, its = draft.request.principal.credential, draft.request.idempotency
        stale = credential and credential.generation not in (None, draft.hierarchy.generation)
        return bool(costly or stale or (its and its.key in answered))

    in_doubt = list(filter(is_in_doubt, drafts))
    return _revalidate_now(authority, in_doubt) if in_doubt else {}


def _revalidate_now(authority: Authority, decisions: Sequence[Decision]) -> dict[Decision, Outcome]:
    hierarchy = authority.hierarchy()
    with authority.database.lone_statements() as connection:
        outcomes = revalidate(connection, hierarchy, decisions)
    if any(isinstance(each, CertificateInfo) for each in outcomes.values()):
        ca.await_standby(authority.database)  # the first attempt may have failed for want of it
    return outcomes


def _sign_and_store(authority: Authority, drafts: Sequence[Draft]) -> dict[Decision, Outcome]:
    issuer, bodies = drafts[0].plan.issuer, [each.linted for each in drafts]
    outcomes: dict[Decision, Outcome] = {}
    signed = []
    for draft, result in zip(
        drafts, signing.sign_certificates(authority.signer, issuer, bodies), strict=True
    ):
        if isinstance(result, HashrootError):
            outcomes[draft] = result
        else:
            signed.append(storing.Leaf(draft, result))
    return outcomes | storing.store(authority, signed) if signed else outcomes


def _claim_of(draft: Draft) -> str | None:
    its = draft.request.idempotency
    return "issue:{}:{}".format(*its.key) if its else None


def in_progress() -> ConflictError:
    return ConflictError(
        IN_PROGRESS,
        "a request with this Idempotency-Key is still being handled",
        retry_at=clock.now() + timedelta(seconds=1),
    )


def _is_transient(outcome: Outcome) -> bool:
    return isinstance(outcome, HashrootError) and outcome.code in (CHANGED, IN_PROGRESS)


def _is_replay(decision: Decision | None, outcome: Outcome) -> bool:
    if isinstance(outcome, HashrootError):
        return False
    return not isinstance(decision, Draft) or decision.linted.template.serial != int(
        outcome.serial, 16
    )


def issue(authority: Authority, request: IssuanceRequest) -> CertificateInfo:
    """The same story in this thread, for the CA's own requests."""
    return signing.unwrap(run_inline(Pipeline(authority).issue(request)))


def preview(
    authority: Authority, request: IssuanceRequest, supposed: Hierarchy | None = None
) -> Preview:
    """Step 1 alone, on the present hierarchy or a `supposed` one."""
    (decision,) = _decide_afresh(authority, [(request, None)], supposed)
    if isinstance(decision, Refusal):
        raise decision.error
    return decision.plan.preview()
