"""Timing, and Markdown."""

import sys
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import median

Work = Callable[[], object]


def milliseconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def alternate(
    first: Work, second: Work, rounds: int, calls: int
) -> tuple[list[float], list[float]]:
    """Each one's median in each round. They take turns call by call, and at going first."""
    first()
    second()
    medians: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        times: tuple[list[float], list[float]] = ([], [])
        for call in range(calls):
            for side in (call % 2, 1 - call % 2):
                times[side].append(milliseconds((first, second)[side]))
        for side in (0, 1):
            medians[side].append(median(times[side]))
    return medians


def spread(values: Sequence[float], digits: int = 2) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [one / other for one, other in zip(above, below, strict=True)]


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Each row is printed as soon as it is measured."""
    sys.stdout.write(f"### {title}\n\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|\n")
    for row in rows:
        sys.stdout.write(f"| {' | '.join(row)} |\n")
        sys.stdout.flush()
    sys.stdout.write("\n")
