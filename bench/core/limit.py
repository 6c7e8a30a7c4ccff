"""How fast this machine can compute SHA-256 blocks when it does nothing else."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from hashroot import _core

# With constant prefixes cached, a chain's secret takes 2 blocks, a step 4, and a node 6.
_BLOCKS_IN_A_LEAF = 67 * (2 + 15 * 4) + 66 * 6
XMSS_10 = "XMSS-SHA2_10_256"
XMSS_10_BLOCKS = 1024 * _BLOCKS_IN_A_LEAF + 1023 * 6

_TRIALS = 25
_TRIAL_BLOCKS = 1 << 16
_SHARES_FOR_EACH_CORE = 8


@contextmanager
def _using(kernel: str) -> Iterator[None]:
    usual = _core.hash_kernels()[0]
    _core._select_hash_kernel(kernel)
    try:
        yield
    finally:
        _core._select_hash_kernel(usual)


def _trial(kernel: str) -> float:
    with _using(kernel):
        start = time.thread_time_ns()
        _core._sha256_flat_out(_TRIAL_BLOCKS)
        return (time.thread_time_ns() - start) / _TRIAL_BLOCKS


def nanoseconds_per_block() -> dict[str, float]:
    """Each kernel's best run, in the time of one core."""
    kernels = _core.hash_kernels()
    trials = [{kernel: _trial(kernel) for kernel in kernels} for _ in range(_TRIALS)]
    return {kernel: min(trial[kernel] for trial in trials) for kernel in kernels}


def hash_on_every_core(kernel: str, blocks: int) -> None:
    cores = len(os.sched_getaffinity(0))
    shares = cores * _SHARES_FOR_EACH_CORE
    with _using(kernel), ThreadPoolExecutor(cores) as pool:
        list(pool.map(_core._sha256_flat_out, [blocks // shares] * shares))
