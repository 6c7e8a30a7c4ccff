"""Telling a server that hangs from one that is only slow at some piece of work."""

import threading
import time
from collections.abc import Callable

# After this long without a word, whoever waits asks whether the server is still there.
QUIET_SECONDS = 2
SILENT = "it does not answer"


class Pulse:
    """The probe puts a trivial question to the server, on a new connection."""

    def __init__(self, probe_times_out: Callable[[], bool]) -> None:
        self._probe_times_out = probe_times_out
        self._probing = threading.Lock()
        self._probed_at = float("-inf")
        self._stopped = False

    def has_stopped(self) -> bool:
        """For a caller who is kept waiting. All such callers share one probe."""
        asked_at = time.monotonic()
        with self._probing:
            if self._probed_at < asked_at - QUIET_SECONDS:
                self._probe()
            return self._stopped

    def is_still_stopped(self) -> bool:
        """For a caller who is about to begin. One probes again, and the rest are told at once."""
        if self._stopped and self._probing.acquire(blocking=False):
            try:
                self._probe()
            finally:
                self._probing.release()
        return self._stopped

    def note_stopped(self) -> None:
        self._stopped = True

    def _probe(self) -> None:
        self._stopped = self._probe_times_out()
        self._probed_at = time.monotonic()
