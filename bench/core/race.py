"""Alternating runs, so that whatever else slows the machine slows each contender alike."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

Seconds = list[float]
"""For one call, in each round."""

_SHORTEST_RUN = 0.1


class Entry(NamedTuple):
    """A call to time."""

    call: Callable[[], object]
    on_all_cores: bool = False


@dataclass(frozen=True)
class Race:
    """How to measure."""

    rounds: int
    clock: Callable[[], float]

    def run(self, entries: list[Entry], *, repeating: bool = True) -> list[Seconds]:
        """With `repeating`, a quick call is made several times in each round."""
        times: list[Seconds] = [[] for _ in entries]
        turns = list(zip(entries, times, strict=True))
        for _ in range(self.rounds):
            for entry, seconds in turns:
                with _cores(every=entry.on_all_cores):
                    seconds.append(self._time(entry.call, _SHORTEST_RUN if repeating else 0))
            turns.reverse()
        return times

    def _time(self, call: Callable[[], object], at_least: float) -> float:
        start, count = self.clock(), 0
        while True:
            call()
            count += 1
            if (elapsed := self.clock() - start) >= at_least:
                return elapsed / count


@contextmanager
def _cores(*, every: bool) -> Iterator[None]:
    """The core starts as many threads as its caller has processors."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, allowed if every else {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
