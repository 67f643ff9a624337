"""Run a kernel that has released the GIL on several threads.

Numba's own pools are either unsafe after a fork (data loaders) or unsafe under concurrent calls (servers).
Short-lived Python threads are safe in both.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numba

PIECES_PER_THREAD = 4  # slabs differ in cost, so a thread that ends early takes another


def in_slabs(kernel: Callable[..., None], length: int, *arguments: object) -> None:
    """Call `kernel(start, stop, *arguments)` over range(length), on NUMBA_NUM_THREADS threads."""
    threads = min(numba.config.NUMBA_NUM_THREADS, length)  # type: ignore[attr-defined]
    if threads <= 1:
        kernel(0, length, *arguments)
        return
    step = -(-length // (threads * PIECES_PER_THREAD))
    with ThreadPoolExecutor(threads) as pool:
        jobs = [pool.submit(kernel, i, min(i + step, length), *arguments) for i in range(0, length, step)]
    for job in jobs:
        job.result()
