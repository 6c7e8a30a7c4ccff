"""Exporting a large inventory, and issuing while much of it is being revoked or archived."""

import time
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median, quantiles
from typing import get_args

from bench.scale import figures
from bench.scale.site import Home, Site, new_csr
from hashroot.authority.inventory import exporting
from hashroot.authority.inventory.selection import Selection
from hashroot.identity.principals import machine
from hashroot.models.certificates import CertificateFilter
from hashroot.models.inventory import InventoryFormat

_QUIET_CALLS = 500


def exports(small: Site, large: Site) -> None:
    """Tracing the heap is slow, so it follows only one zone of the large CA, a twentieth."""

    def rows() -> Iterator[list[str]]:
        for form in get_args(InventoryFormat):
            for site, name in ((small, None), (large, "*.zone-7.example.com")):
                selection = Selection(site.authority, CertificateFilter(name=name))
                tracemalloc.start()
                size = sum(map(len, exporting.export(selection, machine("bench"), form)))
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                count = sum(map(len, selection.chunks()))
                yield [form, f"{count:,}", f"{size / 2**20:.1f}", f"{peak / 2**20:.1f}"]

    headings = ["Format", "Certificates", "MiB written", "Peak MiB of Python's heap"]
    figures.table("Exporting", headings, rows())
    started, before = time.monotonic(), large.resident_mib()
    most, lines = before, 0
    with large.http.stream("GET", "/api/v1/inventory.csv") as answer:
        for chunk in answer.raise_for_status().iter_bytes(2**22):
            most, lines = max(most, large.resident_mib()), lines + chunk.count(b"\n")
    row = [f"{lines - 1:,}", f"{time.monotonic() - started:.0f}", f"{before:.0f}", f"{most:.0f}"]
    figures.table("All as CSV, over HTTP", ["Rows", "s", "Server's MiB before", "At most"], [row])


def revocation(site: Site) -> None:
    csrs = cycle([new_csr(f"new-{n}.example.org") for n in range(50)])

    def issue() -> None:
        site.post("certificates", csr=next(csrs))

    alone = [figures.milliseconds(issue) for _ in range(_QUIET_CALLS)]
    started = time.monotonic()
    job = site.post("revocations", issuer="ecdsa", q="host-", reason="superseded")
    accepted, beside = time.monotonic(), list[float]()
    while job["status"] in ("queued", "running"):
        beside += (figures.milliseconds(issue) for _ in range(20))
        job = site.get(f"/api/v1/jobs/{job['id']}").json()
    if job["status"] != "done":
        raise RuntimeError(str(job))
    title = (
        f"ML-DSA issuance beside revoking {job['result']['count']:,}, accepted in "
        f"{accepted - started:.1f} s and done in {time.monotonic() - accepted:.0f} s"
    )
    _print_times(title, alone, beside)


def archival(home: Home, site: Site) -> None:
    """Of the oldest tenth of the year. Its audit trail is no chain, and so cannot be archived."""
    csrs = cycle([new_csr(f"new-{n}.example.net") for n in range(50)])

    def issue() -> float:
        return figures.milliseconds(lambda: site.post("certificates", csr=next(csrs)))

    if site.authority.hierarchy().migrations:
        site.post("migrations/server/finish", force=True)
    alone, beside = [issue() for _ in range(_QUIET_CALLS)], list[float]()
    retention = {"RETENTION__DIRECTORY": ".", "RETENTION__LEAVES_AFTER": "247d"}
    with ThreadPoolExecutor(1) as pool:
        started, running = (
            time.monotonic(),
            pool.submit(home.run, "archive", "run", settings=retention),
        )
        while not running.done():
            beside.append(issue())
    moved, seconds = running.result()["leaves"], time.monotonic() - started
    _print_times(f"ML-DSA issuance beside archiving {moved:,} in {seconds:.0f} s", alone, beside)


def _print_times(title: str, alone: list[float], beside: list[float]) -> None:
    rows = (
        [name, *(f"{v:.1f}" for v in (median(t), quantiles(t * 2, n=100)[-1], max(t)))]
        for name, t in (("Alone", alone), ("Beside", beside))
    )
    figures.table(title, ["", "p50 ms", "p99 ms", "Longest ms"], rows)
