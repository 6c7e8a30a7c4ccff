"""What a tall key costs to make and to open again. Each step has a process of its own, so that the
peak of memory is that step's."""

import re
import secrets
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench.core.libraries import Library
from bench.core.markdown import figure
from hashroot import _core, files

SETS = ("XMSS-SHA2_20_256", "HSS-SHA256_H20_W8")
HEADINGS = (
    "Set",
    "Making, s",
    "CPU, s",
    "Peak memory, MiB",
    "Cache, MiB",
    "Opening, ms",
    "Peak in opening, MiB",
)
_MESSAGE = b"signed by a key that is thrown away"
_MIB = 1 << 20


class _Cost(NamedTuple):
    """Of one step."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int


def row(name: str, checker: Library) -> list[str]:
    seed = secrets.token_bytes(_core.StatefulKey.seed_size(name))
    with TemporaryDirectory(prefix="hashroot-tall-") as scratch:
        cache = Path(scratch, "tree")
        making, opening = _apart(_make, name, seed, cache), _apart(_open, name, seed, cache)
        _check(_open(name, seed, cache), name, checker)
        sizes = making.peak_bytes / _MIB, cache.stat().st_size / _MIB
    figures = making.seconds, making.cpu_seconds, *sizes, 1000 * opening.seconds
    return [name, *map(figure, figures), figure(opening.peak_bytes / _MIB)]


def _make(name: str, seed: bytes, cache: Path) -> None:
    key = _core.StatefulKey(name, seed)
    key.prepare(0)
    files.write_durably(cache, key.export_cache())


def _open(name: str, seed: bytes, cache: Path) -> _core.StatefulKey:
    key = _core.StatefulKey(name, seed)
    key.load_cache(cache.read_bytes())
    return key


def _check(key: _core.StatefulKey, name: str, checker: Library) -> None:
    is_valid = checker.verifier(name, key.public_key)
    for index in (0, key.capacity // 2 - 1, key.capacity // 2, key.capacity - 1):
        if not is_valid(_MESSAGE, key.sign(index, _MESSAGE)):
            raise RuntimeError(f"{checker.title} rejects signature {index} of {name}")


def _apart(step: Callable[..., object], *arguments: object) -> _Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure, step, *arguments).result()


def _measure(step: Callable[..., object], *arguments: object) -> _Cost:
    start, cpu_start = time.perf_counter(), time.process_time()
    step(*arguments)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    # Unlike getrusage's, this peak does not start at the parent's.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return _Cost(seconds, cpu_seconds, 1024 * int(peak))
