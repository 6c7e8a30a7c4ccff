"""The results as Markdown."""

import os
import platform
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean, linear_regression, median

from bench.service.cases import Options
from bench.service.contender import Run
from bench.service.generator import CONNECTIONS
from bench.service.ours import WORKERS
from bench.service.soak import Soak

_COLUMNS = ("Per second", "Ours ÷ this", "p50 ms", "p99 ms")
_CPU_COLUMNS = ("Server µs", "Database µs", "Generator µs")


def heading(options: Options, postgres_version: str) -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    method = (
        f"Medians of {options.rounds} alternating runs of {options.seconds:g} s, with the least "
        f"and the most in brackets. {CONNECTIONS} keep-alive TLS connections, {WORKERS} web "
        f"workers, PostgreSQL {postgres_version} with fsync and the load generator "
        f"share {len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}"
        f", at a load average of {os.getloadavg()[0]:.1f} beforehand. Latency is for a request, a "
        "batch or an order. µs are CPU time for each certificate or chain, and the peers' "
        "database includes PgBouncer."
    )
    return f"{textwrap.fill(method, 100)}\n\n{_head(('Work', 'By'), (*_COLUMNS, *_CPU_COLUMNS))}"


def rows(title: str, runs: Mapping[str, Sequence[Run]]) -> str:
    *_, ours = runs.values()
    lines = []
    for name, its in reversed(list(runs.items())):
        ratios = [a.rate / b.rate for a, b in zip(ours, its, strict=True)]
        latencies = sorted(each for run in its for each in run.load.latencies)
        spent = zip(*((run.server_cpu, run.database_cpu, run.load.cpu) for run in its), strict=True)
        items = sum(run.load.items for run in its)
        cells = [
            title if its is ours else "",
            name,
            _spread([run.rate for run in its], ",.0f"),
            "" if its is ours else _spread(ratios, ".2f"),
            *(f"{latencies[int(share * len(latencies))] * 1e3:,.1f}" for share in (0.5, 0.99)),
            *(f"{sum(seconds) / items * 1e6:,.0f}" for seconds in spent),
        ]
        lines.append(_line(cells))
    return "".join(lines)


def memory(soak: Soak) -> str:
    """The trend leaves out the first half, in which pools and caches fill."""
    count = len(soak.minutes)
    text = (
        f"The supervisor, signer and {WORKERS} web workers, in MiB, over {soak.minutes[-1]:.1f} "
        f"minutes and {soak.operations:,} operations. RSS counts shared pages in each process.\n\n"
    )
    text += _head(("Memory",), ("Peak", "Mean of each quarter", "Second half, per minute"))
    for name, sizes in (("PSS", soak.pss), ("RSS", soak.rss)):
        quarters = (fmean(sizes[count * i // 4 : count * (i + 1) // 4]) for i in range(4))
        slope = linear_regression(soak.minutes[count // 2 :], sizes[count // 2 :]).slope
        means = ", ".join(f"{each:.0f}" for each in quarters)
        text += _line([name, f"{max(sizes):.0f}", means, f"{slope:+.2f}"])
    return text


def _spread(values: Sequence[float], form: str) -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def _head(labels: Sequence[str], figures: Sequence[str]) -> str:
    return _line([*labels, *figures]) + _line(["---"] * len(labels) + ["--:"] * len(figures))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"
