"""The CA as coroutines see it."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from hashroot.api import metrics
from hashroot.api.readiness import Readiness
from hashroot.api.throttling import Throttle
from hashroot.authority import issuance, verification
from hashroot.authority.access import Actor
from hashroot.authority.auditing import audit_log
from hashroot.authority.context import Authority
from hashroot.authority.hierarchy import Issuer
from hashroot.authority.issuance import Draft, Order, Outcome
from hashroot.authority.people import tokens
from hashroot.crypto.base import Family
from hashroot.errors import HashrootError
from hashroot.models.verification import VerifyRequest
from hashroot.pkix.validation import Report, Work
from hashroot.web.batching import Batcher

_LARGEST_BATCH = 128
_LARGEST_SLOW_BATCH = 16
_LEAST_PORTION = 8
_issued = cache(metrics.ISSUED.labels)
_PASSING = (issuance.IN_PROGRESS, issuance.CHANGED)
_TWIN_SECONDS = 20
_TWIN_POLL_SECONDS = 0.05


class Service:
    def __init__(self, authority: Authority) -> None:
        self.authority = authority
        self.throttle = Throttle(enabled=authority.settings.rate_limits)
        self.readiness = Readiness(authority)
        self.admit = Batcher(partial(tokens.admissions, authority), 512).submit
        self.verify = Batcher(self._verify_all, _LARGEST_BATCH).submit
        self._prepare = Batcher(partial(issuance.prepare, authority), _LARGEST_BATCH)
        self._batches = 0
        # One queue for each issuer, so that a slow key holds up no other.
        self._complete: dict[int, Batcher[Draft, Outcome]] = {}

    @contextmanager
    def batch(self) -> Iterator[Callable[[], int]]:
        """Yields how many of a batch's requests to begin at once, since each holds memory."""
        self._batches += 1
        try:
            yield lambda: max(2 * _LARGEST_BATCH // self._batches, _LEAST_PORTION)
        finally:
            self._batches -= 1

    async def issue(self, order: Order) -> Outcome:
        """Tries again if a first attempt is still under way, or a rotation came in between."""
        deadline = time.monotonic() + _TWIN_SECONDS
        while True:
            outcome = await self._attempt(order)
            passing = isinstance(outcome, HashrootError) and outcome.code in _PASSING
            if not passing or time.monotonic() > deadline:
                if isinstance(outcome, HashrootError):
                    metrics.REFUSED.labels(outcome.code).inc()
                return outcome
            await asyncio.sleep(_TWIN_POLL_SECONDS)

    async def record_refusal(self, actor: Actor, target: str, error: HashrootError) -> None:
        await asyncio.to_thread(audit_log.record_refusal, self.authority, actor, target, error)

    def _verify_all(
        self, requests: list[tuple[VerifyRequest, Work]]
    ) -> list[tuple[Report | HashrootError, float]]:
        """Each outcome, with an equal share of the CPU time that they took together."""
        began = time.thread_time()
        outcomes = verification.verify_all(self.authority, requests)
        share = (time.thread_time() - began) / len(requests)
        return [(each, share) for each in outcomes]

    async def _attempt(self, order: Order) -> Outcome:
        try:
            prepared = await self._prepare.submit(order)
        except HashrootError as error:
            return error
        return await self.complete(prepared) if isinstance(prepared, Draft) else prepared

    def _queue_for(self, issuer: Issuer) -> Batcher[Draft, Outcome]:
        if issuer.id not in self._complete:
            work = partial(issuance.complete, self.authority)
            slow = any(key.algorithm.family is Family.SLH_DSA for key in issuer.keys)
            # A slow key's queue must never hold all of a process's requests.
            sizes = (_LARGEST_SLOW_BATCH, 2 * _LARGEST_BATCH) if slow else (_LARGEST_BATCH,)
            self._complete[issuer.id] = Batcher(work, *sizes)
        return self._complete[issuer.id]

    async def complete(self, draft: Draft) -> Outcome:
        try:
            outcome = await self._queue_for(draft.plan.issuer).submit(draft)
        except HashrootError as error:
            return error
        # A retry that was answered with its first attempt's certificate has issued nothing.
        if (
            not isinstance(outcome, HashrootError)
            and int(outcome.serial, 16) == draft.linted.template.serial
        ):
            _issued(outcome.issuer, outcome.profile).inc()
        return outcome
