"""Rate limits for what anyone may ask, kept in this process so that they cost next to nothing.

Each kind of request has its own allowance, so that a flood of one never shuts out another from
the same address. A request is admitted while anything is left, and pays for its work afterwards.
"""

import heapq
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from starlette.types import Scope

from hashroot import clock
from hashroot.authority.rate_limits import origin
from hashroot.errors import ThrottledError

BURST_SECONDS = 30
MOST_CLIENTS = 20_000
_BYTES_PER_UNIT = 8 * 1024
_ORDINARY_SECONDS = 0.002
_SHARE_OF_A_CORE = 0.5
_origin = lru_cache(maxsize=1024)(origin)


@dataclass(frozen=True, eq=False)
class Allowance:
    what: str
    per_second: int
    """In units, of which the cheapest request costs one."""


VERIFYING = Allowance("requests to verify", 20_000)
OCSP = Allowance("OCSP requests", 5000)
DOWNLOADS = Allowance("downloads", 20_000)
PLANNING = Allowance("requests to plan", 100)
SCRAPING = Allowance("requests for metrics", 50)
FAILING = Allowance("requests without a valid token", 30)


def units_for(size: int) -> int:
    return size // _BYTES_PER_UNIT


def units_for_verifying(cpu_seconds: float) -> float:
    """Beyond the one that an ordinary chain costs. Time is fair whatever made a chain hard."""
    return max(cpu_seconds - _ORDINARY_SECONDS, 0) * VERIFYING.per_second / _SHARE_OF_A_CORE


class Throttle:
    """For each allowance and client it keeps one number: when all that was spent is earned back."""

    def __init__(self, *, enabled: bool, timer: Callable[[], float] = time.monotonic) -> None:
        self._enabled = enabled
        self._timer = timer
        self._even_at: dict[tuple[Allowance, str], float] = {}
        self._lock = threading.Lock()

    def admit(self, allowance: Allowance, scope: Scope) -> None:
        """Costs one unit, unless it refuses."""
        if not self._enabled:
            return
        owed = self._even_at.get((allowance, _client(scope)), 0) - self._timer()
        if owed > BURST_SECONDS:
            raise ThrottledError(
                "rate_limited",
                f"too many {allowance.what} from this address, or too costly ones",
                retry_at=clock.now() + timedelta(seconds=owed - BURST_SECONDS),
            )
        self.charge(allowance, scope, 1)

    def charge(self, allowance: Allowance, scope: Scope, units: float) -> None:
        if not (self._enabled and units):
            return
        key, now = (allowance, _client(scope)), self._timer()
        with self._lock:
            self._even_at[key] = max(self._even_at.get(key, 0), now) + units / allowance.per_second
            if len(self._even_at) > MOST_CLIENTS:
                # Those who owe most are kept, so that a crowd cannot wipe out a debt.
                kept = heapq.nlargest(MOST_CLIENTS // 2, self._even_at.items(), lambda e: e[1])
                self._even_at = dict(kept)


def _client(scope: Scope) -> str:
    return _origin(scope["client"][0] if scope.get("client") else None)
