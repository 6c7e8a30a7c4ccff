"""Results, written as they come, in the form that docs/performance.md has."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from statistics import median

from bench.core.race import Seconds


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    _write(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in rows:
        _write(f"| {' | '.join(row)} |")


def paragraph(text: str) -> None:
    _write(f"\n{textwrap.fill(text, 100, break_on_hyphens=False)}\n")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def milliseconds(times: Seconds | None) -> str:
    return figure(1000 * median(times)) if times else ""


def ratio(above: Seconds, below: Seconds | None) -> str:
    """The median over the rounds, with the least and the most."""
    if not below:
        return ""
    ratios = [one / other for one, other in zip(above, below, strict=True)]
    return f"{figure(median(ratios))} ({figure(min(ratios))} to {figure(max(ratios))})"


def _write(text: str) -> None:
    sys.stdout.write(f"{text}\n")
    sys.stdout.flush()
