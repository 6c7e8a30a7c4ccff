"""Issue the studies' chains from a scratch CA, and print our sizes and times beside theirs."""

import argparse
import os
import sys
from pathlib import Path

from bench.paper import issuing, report, studies, timing

TIMES_MARK = "<!-- `make paper ARGS='--update docs/studies.md'` rewrites everything below. -->\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.paper", description=__doc__)
    parser.add_argument("--rounds", type=int, default=21, help="samples for each median")
    parser.add_argument("--update", type=Path, metavar="PAGE", help="also put the times there")
    options = parser.parse_args()
    if not 1 <= options.rounds <= timing.MAX_ROUNDS:
        parser.error(f"--rounds must be from 1 to {timing.MAX_ROUNDS}")
    try:
        head = _above_times(options.update) if options.update else None
    except (OSError, ValueError) as error:
        parser.error(f"cannot update {options.update}: {error}")
    # Otherwise the scratch CA would use a real CA's database or signer.
    for name in [name for name in os.environ if name.upper().startswith("HASHROOT_")]:
        del os.environ[name]

    stopwatch = timing.Stopwatch(options.rounds)
    measured = issuing.measure([*studies.SIZES, *studies.THIRD_STUDY], stopwatch)
    algorithms = dict.fromkeys(name for chain in studies.SIZES for name in chain)
    costs = {name: timing.costs(name, stopwatch) for name in algorithms}
    times = report.times(measured, costs, options.rounds)
    sys.stdout.write(f"{report.sizes(measured)}\n{times}")
    if head is not None:
        options.update.write_text(f"{head}{TIMES_MARK}\n{times}", encoding="utf-8")


def _above_times(page: Path) -> str:
    head, mark, _ = page.read_text(encoding="utf-8").partition(TIMES_MARK)
    if not mark:
        raise ValueError(f"it lacks the line {TIMES_MARK.strip()}")
    return head


if __name__ == "__main__":
    main()
