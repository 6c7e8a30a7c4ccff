"""Exporting a large inventory, and issuing while much of it is being revoked or archived."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from statistics import median, quantiles
from typing import Any, get_args

from bench.scale import figures, history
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
    issue = _timed_issuance(site, "example.org")
    alone = [issue() for _ in range(_QUIET_CALLS)]
    started = time.monotonic()
    job = site.post("revocations", issuer="ecdsa", q="host-", reason="superseded")
    accepted, beside = time.monotonic(), list[float]()
    while job["status"] in ("queued", "running"):
        beside += (issue() for _ in range(20))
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
    issue = _timed_issuance(site, "example.net")
    if site.authority.hierarchy().migrations:
        site.post("migrations/server/finish", force=True)
    alone = [issue() for _ in range(_QUIET_CALLS)]
    retention = {"RETENTION__DIRECTORY": ".", "RETENTION__LEAVES_AFTER": "247d"}
    command = partial(home.run, "archive", "run", settings=retention)
    done, seconds, beside = _while_running(issue, command)
    moved = done["leaves"]
    _print_times(f"ML-DSA issuance beside archiving {moved:,} in {seconds:.0f} s", alone, beside)


def crl_import(home: Home, site: Site, entries: int) -> None:
    """Of a CRL whose entries the database has all forgotten, each for a stored certificate."""
    issue = _timed_issuance(site, "example.edu")
    former, path = site.authority.hierarchy().issuer("former").id, home.directory / "long.crl"
    history.revoke_many(home.database_url, former, entries, stored=True)
    site.post("issuers/former/crl")
    path.write_bytes(site.get("/crl/former.crl").content)
    history.revoke_many(home.database_url, former, 0)
    alone = [issue() for _ in range(_QUIET_CALLS)]
    done, seconds, beside = _while_running(issue, partial(home.run, "crl", "import", path))
    merged = done["revocations_merged"]
    _print_times(f"ML-DSA issuance beside importing {merged:,} in {seconds:.0f} s", alone, beside)


def _timed_issuance(site: Site, zone: str) -> Callable[[], float]:
    csrs = cycle([new_csr(f"new-{n}.{zone}") for n in range(50)])
    return lambda: figures.milliseconds(lambda: site.post("certificates", csr=next(csrs)))


def _while_running(
    issue: Callable[[], float], command: Callable[[], Any]
) -> tuple[Any, float, list[float]]:
    """The command's result, its seconds, and the time of each issuance meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        started, running, beside = time.monotonic(), pool.submit(command), []
        while not running.done():
            beside.append(issue())
    return running.result(), time.monotonic() - started, beside


def _print_times(title: str, alone: list[float], beside: list[float]) -> None:
    rows = (
        [name, *(f"{v:.1f}" for v in (median(t), quantiles(t * 2, n=100)[-1], max(t)))]
        for name, t in (("Alone", alone), ("Beside", beside))
    )
    figures.table(title, ["", "p50 ms", "p99 ms", "Longest ms"], rows)
