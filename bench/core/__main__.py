"""Print the core's speed beside Botan's and OpenSSL's, as Markdown."""

import os
import sys
from collections.abc import Iterable
from itertools import chain

from bench.core import cases, limit, peers
from hashroot import _core

_ROUNDS = 9
_SHAKE_ROUNDS = 5  # The peers take seconds over each.
_HEADINGS = ("Work", "Ours, ms", "Against", "Theirs, ms", "Ratio (range)", "Target")


def _write(line: str = "") -> None:
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def _write_row(cells: Iterable[str]) -> None:
    _write(f"| {' | '.join(cells)} |")


def main() -> None:
    peers.install()
    speeds = limit.nanoseconds_per_block()
    fastest = min(speeds, key=lambda kernel: speeds[kernel])

    _write_row(_HEADINGS)
    _write("|---" * len(_HEADINGS) + "|")
    for row in chain(
        cases.xmss_sha2(_ROUNDS, fastest),
        cases.slh_dsa(_ROUNDS, "SLH-DSA-SHA2-128s", signing=3, verifying=1.5),
        cases.xmss_shake(_SHAKE_ROUNDS),
        cases.slh_dsa(_SHAKE_ROUNDS, "SLH-DSA-SHAKE-128s"),
    ):
        _write_row(row.cells())

    each = ", ".join(f"`{kernel}` {speed:.1f}" for kernel, speed in speeds.items())
    _write()
    _write(
        f"Medians of {_ROUNDS} alternating rounds ({_SHAKE_ROUNDS} for SHAKE) of library calls in "
        f"one process, by the wall clock, on {len(os.sched_getaffinity(0))} cores with the "
        f"`{_core.hash_kernels()[0]}` kernel, against {peers.versions()}. Messages have "
        f"{cases.MESSAGE_BYTES} bytes. The limit is the time that the fastest kernel takes, on "
        f"every core, over the {limit.XMSS_10_BLOCKS:,} blocks of such a key and nothing else. "
        f"Nanoseconds for one block on one core: {each}."
    )


if __name__ == "__main__":
    main()
