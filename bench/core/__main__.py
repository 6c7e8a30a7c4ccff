"""Measure the C core beside wolfCrypt and OpenSSL. Prints Markdown."""

import argparse
import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median

from bench.core import comparison, limit, markdown, tall
from bench.core.libraries import Library, install_peers
from bench.core.libraries.hashroot import Core
from bench.core.libraries.openssl import OpenSsl
from bench.core.libraries.wolfcrypt import WolfCrypt
from bench.core.race import Entry, Race
from hashroot import _core
from hashroot.crypto.algorithms import by_name
from hashroot.errors import HashrootError

_SETS = (
    "XMSS-SHA2_10_256",
    "XMSS-SHAKE256_10_256",
    "HSS-SHA256_H10_W8",
    "HSS-SHAKE_M32_H10_W4",
    "SLH-DSA-SHA2-128s",
    "SLH-DSA-SHAKE-128s",
)
_TALL = "tall"


def _rows(race: Race, name: str, peers: Sequence[Library]) -> Iterator[list[str]]:
    for position, result in enumerate(comparison.compare(race, name, peers)):
        times = result.one_thread, result.all_cores, *(result.peers.get(x.title) for x in peers)
        fastest = min(result.peers.values(), key=median)
        yield [
            "" if position else name,
            result.work,
            *map(markdown.milliseconds, times),
            markdown.ratio(fastest, result.one_thread),
            markdown.ratio(fastest, result.all_cores),
        ]


def _compare(race: Race, names: list[str], peers: Sequence[Library]) -> None:
    times = "Ours, one thread", "Ours, all cores", *(peer.title for peer in peers)
    markdown.table(
        ["Set", "Work", *times, "Lead, one thread", "Lead, all cores"],
        (row for name in names for row in _rows(race, name, peers)),
    )
    clock = "CPU time" if race.clock is time.process_time else "the wall clock"
    markdown.paragraph(
        f"Times are milliseconds by {clock}, the medians of {race.rounds} alternating rounds on "
        f"{_machine()}. Messages have {comparison.MESSAGE_BYTES} bytes. The lead is the faster "
        "peer's time over ours."
    )


def _compare_with_limit(race: Race) -> None:
    speeds = limit.nanoseconds_per_block()
    fastest = min(speeds, key=lambda kernel: speeds[kernel])
    making = partial(Core().generate, limit.XMSS_10)
    hashing = partial(limit.hash_on_every_core, fastest, limit.XMSS_10_BLOCKS)
    ours, least = race.run([Entry(call, on_all_cores=True) for call in (making, hashing)])
    each = ", ".join(f"{speed:.1f} with `{kernel}`" for kernel, speed in speeds.items())
    markdown.paragraph(
        f"On all cores, making an {limit.XMSS_10} key takes {markdown.ratio(ours, least)} times as "
        f"long as our fastest kernel takes to hash its {limit.XMSS_10_BLOCKS:,} blocks and do "
        f"nothing else. In nanoseconds, one SHA-256 block on one core takes {each}."
    )


def _tall(names: Sequence[str], checker: Library) -> None:
    markdown.table(tall.HEADINGS, (tall.row(name, checker) for name in names))
    markdown.paragraph(
        f"Each key was made once, on {_machine()}. Peaks are of a whole Python process. "
        f"{checker.title} verified each key's first, middle and last signatures."
    )


def _machine() -> str:
    return f"{len(os.sched_getaffinity(0))} cores with the `{_core.hash_kernels()[0]}` kernel"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.core", description=__doc__)
    parser.add_argument(
        "cases",
        nargs="*",
        metavar="CASE",
        help=f"parameter sets; after `{_TALL}`, those to make once (by default of height 20)",
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        names = [by_name(case).name for case in options.cases if case != _TALL]
    except HashrootError as error:
        parser.error(error.detail)

    install_peers()
    wolfcrypt = WolfCrypt()
    if lacking := [name for name in names if not wolfcrypt.has(name) or by_name(name).verify_only]:
        parser.error(f"the core and a peer cannot both sign with {', '.join(lacking)}")
    if _TALL in options.cases:
        if not all(by_name(name).stateful for name in names):
            parser.error(f"`{_TALL}` takes only stateful sets")
        _tall(names or tall.SETS, wolfcrypt)
        return
    race = Race(options.rounds, time.process_time if options.cpu_time else time.perf_counter)
    _compare(race, names or list(_SETS), [wolfcrypt, OpenSsl()])
    if not names:
        _compare_with_limit(race)


if __name__ == "__main__":
    main()
