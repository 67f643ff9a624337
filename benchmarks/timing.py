"""Time wholeroom beside its peers."""

import time
from collections.abc import Callable

import numpy as np


def compare(runs: dict[str, Callable[[], object]], target: float, *, rounds: int, items: int = 1) -> bool:
    """Print median times an item, and say whether the first of `runs` is `target` times the fastest other."""
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in runs}
    for _ in range(rounds):  # taken in turns, so that a change in load falls on all
        for name, run in runs.items():
            wall, cpu = time.perf_counter(), time.process_time()
            run()
            seconds[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    medians = np.array([np.median(times, axis=0) / items for times in seconds.values()])
    for name, (wall, cpu) in zip(runs, medians, strict=True):
        print(f"  {name:24} {wall * 1000:7.1f} ms, {cpu * 1000:7.1f} ms of CPU")
    wall, cpu = medians[1:].min(0) / medians[0]
    print(f"  {wall:.1f}x faster ({cpu:.1f}x by CPU time); the target is {target:g}x")
    return bool(wall >= target)
