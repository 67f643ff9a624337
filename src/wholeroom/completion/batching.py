"""Do like work together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_batches(
    work: Callable[[list[Job]], Iterable[Result]],
    jobs: Sequence[Job],
    kind: Callable[[Job], Hashable],
    most: Callable[[Job], int] = lambda _: 32,
) -> list[Result]:
    """The jobs' results, in order. `work` gets jobs of one `kind`, up to `most` (at least one) at a time."""
    groups = defaultdict(list)
    results: dict[int, Result] = {}
    for index, job in enumerate(jobs):
        groups[kind(job)].append(index)
    for group in groups.values():
        step = max(most(jobs[group[0]]), 1)
        for start in range(0, len(group), step):
            batch = group[start : start + step]
            results.update(zip(batch, work([jobs[index] for index in batch]), strict=True))
    return [results[index] for index in range(len(jobs))]
