"""Progress bars: for reading a large file, for working through a list, and for a tall key."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

from hashroot.cli import output

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

_LARGE = 256 * 1024 * 1024
_SECONDS_BETWEEN_LINES = 5


@contextmanager
def reading_progress(file: BinaryIO, label: str) -> Iterator[Callable[[int], None] | None]:
    """Yields what to tell the number of bytes read so far, or None if nothing is shown."""
    if not sys.stderr.isatty():
        yield _in_quarters(os.fstat(file.fileno()).st_size, label)
        return
    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    columns = (label, BarColumn(), DownloadColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=output.messages(), transient=True, redirect_stdout=False
    ) as bars:
        task = bars.add_task(label, total=os.fstat(file.fileno()).st_size or None)
        yield lambda done: bars.update(task, completed=done)


def _in_quarters(size: int, label: str) -> Callable[[int], None] | None:
    """For a build's log, where a small file is worth no line."""
    shown = 0

    def report(done: int) -> None:
        nonlocal shown
        if (quarters := min(4 * done // size, 4)) > shown:
            shown = quarters
            output.note(f"{label}: {25 * quarters}%")

    return report if size >= _LARGE else None


@contextmanager
def counting_progress(total: int, label: str) -> Iterator[Callable[[], None]]:
    """Yields what to call as each item is done."""
    if not sys.stderr.isatty():
        yield _now_and_then(total, label)
        return
    from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

    bars = _late_bars(label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    task = bars.add_task(label, total=total)

    def advance() -> None:
        bars.start()
        bars.advance(task)

    try:
        yield advance
    finally:
        bars.stop()


def _now_and_then(total: int, label: str) -> Callable[[], None]:
    done, shown = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, shown
        done += 1
        if done == total or time.monotonic() > shown + _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            output.note(f"{label}: {done} of {total}")

    return advance


@contextmanager
def share_progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yields what to tell how much is done, and of how much."""
    if not sys.stderr.isatty():
        yield _in_tenths(label)
        return
    from rich.progress import BarColumn, TaskProgressColumn, TimeRemainingColumn

    bars = _late_bars(label, BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    task = bars.add_task(label)

    def report(done: int, total: int) -> None:
        bars.start()
        bars.update(task, completed=done, total=total)

    try:
        yield report
    finally:
        bars.stop()


def _in_tenths(label: str) -> Callable[[int, int], None]:
    shown = -1

    def report(done: int, total: int) -> None:
        nonlocal shown
        if (tenths := 10 * done // total) > shown:
            shown = tenths
            output.note(f"{label}: {10 * tenths}%")

    return report


def _late_bars(*columns: "str | ProgressColumn") -> "Progress":
    """Start them at the first report, or they would draw over the prompt for the passphrase."""
    from rich.progress import Progress

    return Progress(
        *columns,
        console=output.messages(),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
