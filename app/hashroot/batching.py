"""Letting concurrent requests share one trip to the database or the signer."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from datetime import timedelta
from typing import Any, Generic, TypeVar

from hashroot import clock
from hashroot.errors import UnavailableError

T = TypeVar("T")
R = TypeVar("R")

_LONGEST_WAIT_SECONDS = 5
_LONGEST_LINGER_SECONDS = 0.01
_FEW = 2


def overloaded() -> UnavailableError:
    soon = clock.now() + timedelta(seconds=1)
    return UnavailableError("overloaded", "too many requests are waiting", retry_at=soon)


class Batcher(Generic[T, R]):
    """A queue that runs `work` in a thread, on whatever arrived while it last ran.

    Each batch has a fixed cost, and busy clients tend to split into two half batches that take
    turns. So after a batch of several it waits a moment for their next requests. A client that is
    alone never waits.
    """

    def __init__(
        self, work: Callable[[list[T]], Sequence[R]], largest: int, most_waiting: int = 10_000
    ) -> None:
        self._work = work
        self._largest = largest
        self._most_waiting = most_waiting
        self._waiting: deque[tuple[T, asyncio.Future[R], float]] = deque()
        self._runner: asyncio.Task[None] | None = None
        self._expected = 0
        self._gathered = asyncio.Event()

    async def submit(self, item: T) -> R:
        """Refuses at once if the queue is long, or its first has waited long."""
        now = time.monotonic()
        behind = self._waiting and now - self._waiting[0][2] > _LONGEST_WAIT_SECONDS
        if behind or len(self._waiting) >= self._most_waiting:
            raise overloaded()
        future: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future, now))
        if len(self._waiting) >= self._expected:
            self._gathered.set()
        if self._runner is None or self._runner.done():
            # A batch is no one request's, so it must not log under the first one's id.
            self._runner = asyncio.create_task(self._drain(), context=Context())
        return await future

    async def _drain(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), self._largest))]
            began, futures = time.monotonic(), [future for _, future, _ in batch]
            try:
                _settle(futures, await asyncio.to_thread(self._work, [item for item, *_ in batch]))
            except Exception as error:  # noqa: BLE001 (each waiter raises it)
                _fail(futures, error)
            await self._linger(len(batch), time.monotonic() - began)

    async def _linger(self, answered: int, took: float) -> None:
        self._expected = min(answered + len(self._waiting), self._largest)
        if self._expected > max(len(self._waiting), _FEW):
            self._gathered = asyncio.Event()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(2 * took, _LONGEST_LINGER_SECONDS)):
                    await self._gathered.wait()


class Coalescer(Generic[T, R]):
    """Runs `work` on the event loop, once for all that were submitted in one turn of it.

    Nothing waits for more to come. The gain is that the code is still in the processor's caches.
    `work` must change nothing, since it is repeated for each item alone if it raises.
    """

    def __init__(self, work: Callable[[list[T]], Sequence[R]]) -> None:
        self._work = work
        self._items: list[T] = []
        self._futures: list[asyncio.Future[R]] = []

    def submit(self, item: T) -> asyncio.Future[R]:
        loop = asyncio.get_running_loop()
        if not self._items:
            loop.call_soon(self._run, context=Context())
        self._items.append(item)
        self._futures.append(loop.create_future())
        return self._futures[-1]

    def _run(self) -> None:
        items, futures, self._items, self._futures = self._items, self._futures, [], []
        self._work_on(items, futures)

    def _work_on(self, items: list[T], futures: list[asyncio.Future[R]]) -> None:
        try:
            _settle(futures, self._work(items))
        except Exception as error:  # noqa: BLE001 (its waiter raises it)
            if len(items) == 1:
                _fail(futures, error)
            else:  # one caller's odd request must fail no other's
                for item, future in zip(items, futures, strict=True):
                    self._work_on([item], [future])


def _settle(futures: Sequence[asyncio.Future[R]], results: Sequence[R]) -> None:
    for future, result in zip(futures, results, strict=True):
        if not future.done():  # its request may have been cancelled
            future.set_result(result)


def _fail(futures: Sequence[asyncio.Future[R]], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)


class _InlineExecutor(ThreadPoolExecutor):
    """Runs each piece of work at once, in the thread that submits it."""

    def submit(self, fn: Callable[..., R], /, *args: object, **kwargs: object) -> Future[R]:
        future: Future[R] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:  # noqa: BLE001 (the future raises it)
            future.set_exception(error)
        return future


def run_inline(work: Coroutine[Any, Any, R]) -> R:
    """For a caller with no event loop. No thread is used, so Ctrl-C ends a passphrase prompt."""
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        loop.set_default_executor(_InlineExecutor())
        return loop.run_until_complete(work)
