"""Time and peak memory. Machines differ, so a time is best given as a ratio to a baseline in the same run."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness.report import table

Runs = dict[str, Callable[[], object]]


class Seconds(NamedTuple):
    wall: float
    cpu: float  # of all threads, and of the child processes that have ended


def timed(function: Callable, *arguments: Any, **options: Any) -> tuple[Any, Seconds]:
    """One call's result and time."""

    def clocks() -> np.ndarray:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    start = clocks()
    result = function(*arguments, **options)
    return result, Seconds(*(clocks() - start))


def medians(runs: Runs, rounds: int) -> dict[str, Seconds]:
    """After a round to warm up. The runs take turns, so that a change in load falls on all."""
    seconds = [[timed(run)[1] for run in runs.values()] for _ in range(1 + rounds)]
    return {name: Seconds(*own) for name, own in zip(runs, np.median(seconds[1:], 0), strict=True)}


def median(run: Callable[[], object], rounds: int) -> Seconds:
    return medians({"": run}, rounds)[""]


def compare(title: str, runs: Runs, rounds: int, items: int = 1) -> float:
    """Print the median times for an item, and return the first run's speed-up over the fastest other."""
    seconds = np.array(list(medians(runs, rounds).values())) / items
    rows = [(name, *1000 * own, *own / seconds[0]) for name, own in zip(runs, seconds, strict=True)]
    table([title, "Time, ms", "CPU time, ms", "Ratio to the first", "By CPU time"], rows)
    return seconds[1:, 0].min() / seconds[0, 0]


def peak_megabytes() -> float:
    """The most resident memory so far, of this process or of one of its children."""
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (1e6 if sys.platform == "darwin" else 1e3)  # macOS counts bytes


def in_child(function: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    """A call's result and peak megabytes, in a new process that imports only its module and this one."""
    # On Linux, a spawned process would start with its parent's peak.
    # The initializer imports this module before the call, so that every peak includes it alike.
    with ProcessPoolExecutor(1, get_context("forkserver"), initializer=peak_megabytes) as child:
        return child.submit(function, *arguments, **options).result(), child.submit(peak_megabytes).result()
