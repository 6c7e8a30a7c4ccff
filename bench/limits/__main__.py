"""Measure the CPU time of requests as they grow, on a scratch PostgreSQL. Prints Markdown."""

import argparse
import json
import os
import signal
import time
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.limits.cases import CASES, Case
from bench.scale import figures
from bench.scale.site import Home, Site
from bench.service.processes import Group
from tests.support.postgres import Postgres

# The kernel counts in hundredths of a second.
_SECONDS_PER_ROUND = 0.4


def _servers_cpu_seconds() -> float:
    """That of the web process, the signer and PostgreSQL, which all descend from this process."""
    return Group(os.getpid()).cpu_seconds() - time.process_time()


def _send(site: Site, path: str, body: str) -> None:
    headers = {"Content-Type": "application/json"}
    answer = site.http.post(f"/api/v1/{path}", content=body, headers=headers)
    if answer.is_error or any(
        "detail" in each or each.get("valid") is False
        for each in answer.json().get("results", [answer.json()])
    ):
        raise RuntimeError(f"POST {path}: {answer.text[:1000]}")


def _milliseconds(site: Site, case: Case, size: int, rounds: int) -> float:
    count = max(case.bodies_at_size_one // size, 1)
    bodies = cycle([json.dumps(case.body(size)) for _ in range(count)])
    _send(site, case.path, next(bodies))
    times = []
    for _ in range(rounds):
        before, calls, spent = _servers_cpu_seconds(), 0, 0.0
        while spent < _SECONDS_PER_ROUND:
            for _ in range(more := max(calls // 2, 1)):
                _send(site, case.path, next(bodies))
            calls, spent = calls + more, _servers_cpu_seconds() - before
        times.append(1000 * spent / calls)
    return median(times)


def _row(site: Site, case: Case, rounds: int) -> list[str]:
    times = [_milliseconds(site, case, size, rounds) for size in case.sizes]
    return [
        case.what,
        " / ".join(f"{size:,}" for size in case.sizes),
        " / ".join(f"{each:,.1f}" for each in times),
        " / ".join(f"{1000 * each / n:,.1f}" for each, n in zip(times, case.sizes, strict=True)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.limits", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up

    with Postgres() as postgres, TemporaryDirectory(prefix="hashroot-limits-") as scratch:
        home = Home(Path(scratch, "ca"), postgres.create_database())
        home.init()
        with home.serve(rate_limits=False) as site:
            rows = (_row(site, CASES[name], options.rounds) for name in options.cases or CASES)
            headings = ["What grows", "Sizes", "CPU ms a request", "CPU µs for each"]
            figures.table("Cost by size", headings, rows)


if __name__ == "__main__":
    main()
