"""Measure how Hashroot scales, on a scratch PostgreSQL. Prints Markdown."""

import argparse
import logging
import signal
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.scale import beside, inventory, shards, start_up, stored
from bench.scale.site import Home, Site
from tests.support.postgres import Postgres

CASES = ("start-up", "stored", "inventory", "import", "archive", "crl", "beside", "shards")
SMALL = 10_000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--certificates", type=int, default=1_000_000, help="in the larger CA")
    parser.add_argument(
        "--entries", type=int, default=100_000, help="in the longest CRL; shards get ten times it"
    )
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(sorted(unknown))}")
    for name, least in (("rounds", 1), ("certificates", SMALL), ("entries", 4)):
        if getattr(options, name) < least:
            parser.error(f"--{name} must be at least {least}")
    cases, rounds = options.cases or CASES, options.rounds
    logging.disable(logging.WARNING)  # one of the jobs that are timed logs the concerns
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up

    with Postgres() as postgres, TemporaryDirectory(prefix="hashroot-scale-") as scratch:
        home = Home(Path(scratch, "small"), postgres.create_database())
        stored.prepare(home, SMALL)
        with home.serve() as site:
            if "start-up" in cases:
                start_up.measure(site, Path(scratch), rounds)
            if {"stored", "inventory", "import", "archive"} & set(cases):
                other = Home(Path(scratch, "large"), postgres.create_database())
                _measure_large(other, site, cases, options)
            if "crl" in cases:
                beside.crl_growth(home, site, options.entries, rounds)
            if "beside" in cases:
                beside.interference(home, site, options.entries, rounds)
            if "shards" in cases:
                shards.measure(home, site, 10 * options.entries, rounds)


def _measure_large(
    home: Home, small: Site, cases: Collection[str], options: argparse.Namespace
) -> None:
    stored.prepare(home, options.certificates)
    with home.serve() as large:
        if "stored" in cases:
            stored.measure(small, large, (SMALL, options.certificates), options.rounds)
        if "inventory" in cases:
            inventory.exports(small, large)
            inventory.revocation(large)
        if "import" in cases:
            inventory.crl_import(home, large, min(options.entries, options.certificates // 3))
        if "archive" in cases:
            inventory.archival(home, large)


if __name__ == "__main__":
    main()
