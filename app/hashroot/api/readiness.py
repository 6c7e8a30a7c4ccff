"""What `/readyz` checks. Everything is asked at once, so that one fault hides no other."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from functools import partial

from hashroot.api.watched_signer import WatchedSigner
from hashroot.authority import health
from hashroot.authority.context import Authority
from hashroot.errors import UnavailableError

Check = Callable[[], object]


class Readiness:
    def __init__(self, authority: Authority) -> None:
        self._checks: list[Check] = [partial(check, authority) for check in health.CHECKS]
        if isinstance(authority.signer, WatchedSigner):
            self._checks.append(authority.signer.require_writable_witnesses)
        if authority.settings.broker_url:
            self._checks.append(_broker_check(authority))
        self._round: asyncio.Task[list[UnavailableError]] | None = None

    async def require(self) -> None:
        """Callers share a round of checks, so that their number adds no work."""
        if self._round is None or self._round.done():
            self._round = asyncio.create_task(self._faults(), context=Context())
        if faults := await asyncio.shield(self._round):
            raise UnavailableError(faults[0].code, "; ".join(each.detail for each in faults))

    async def _faults(self) -> list[UnavailableError]:
        found = await asyncio.gather(*(asyncio.to_thread(_fault, each) for each in self._checks))
        first_of_each_code: dict[str, UnavailableError] = {}
        for fault in filter(None, found):
            first_of_each_code.setdefault(fault.code, fault)
        return list(first_of_each_code.values())


def _fault(check: Check) -> UnavailableError | None:
    try:
        check()
    except UnavailableError as error:
        return error
    return None


def _broker_check(authority: Authority) -> Check:
    from hashroot.worker.broker import Broker

    broker = Broker(authority)
    return partial(broker.is_empty, broker.queues.fresh)
