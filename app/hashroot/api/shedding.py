"""Refusing at the door what a busy process could only queue."""

from concurrent.futures import ThreadPoolExecutor

from anyio.to_thread import current_default_thread_limiter
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hashroot.api import metrics, problems
from hashroot.web.batching import overloaded

MOST_AT_WORK = 1500
MOST_AWAITING_THREADS = 200
MOST_BODY_BYTES = 128 * 1024 * 1024
# Small bodies are bounded by the number of connections, so big ones cannot shut them out.
_SMALL_BODY = 64 * 1024
_FEW = 32


class Shedding:
    def __init__(self, app: ASGIApp, threads: ThreadPoolExecutor) -> None:
        self._app = app
        self._threads = threads
        self._at_work = 0
        self._body_bytes = 0

    def _is_full(self) -> bool:
        if self._at_work < _FEW:
            return False
        awaiting = current_default_thread_limiter().statistics().tasks_waiting
        awaiting += self._threads._work_queue.qsize()
        return self._at_work >= MOST_AT_WORK or awaiting >= MOST_AWAITING_THREADS

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._is_full() and scope["path"] != "/healthz":
            metrics.SHED.inc()
            await problems.response_for(overloaded())(scope, receive, send)
            return
        taken = 0

        async def counted() -> Message:
            nonlocal taken
            self._at_work -= 1  # whoever sends slowly takes no one's place
            try:
                message = await receive()
            finally:
                self._at_work += 1
            size = len(message.get("body", b""))
            taken += size
            self._body_bytes += size
            if taken > _SMALL_BODY and self._body_bytes > MOST_BODY_BYTES:
                raise overloaded()
            return message

        self._at_work += 1
        try:
            await self._app(scope, counted, send)
        finally:
            self._at_work -= 1
            self._body_bytes -= taken
