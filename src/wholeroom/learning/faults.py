"""Name every bad file in one message, so that one round of mending is enough."""

from collections.abc import Callable, Sequence

from wholeroom._runtime.progress import Progress
from wholeroom._runtime.workers import Item, Result
from wholeroom.errors import InputError

_MAX_NAMED = 10


def try_each(
    work: Callable[[Item], Result], sources: Sequence[Item], what: str, progress: Progress
) -> list[Result]:
    """The results of `work`. If any source is refused, the rest are still tried, and then all are named."""
    results, faults = [], []
    for done, source in enumerate(sources, 1):
        try:
            results.append(work(source))
        except InputError as error:
            faults.append(str(error))
        progress(what, done, len(sources))
    refuse(faults)
    return results


def refuse(faults: Sequence[str]) -> None:
    distinct = list(dict.fromkeys(faults))
    if more := len(distinct[_MAX_NAMED:]):
        distinct[_MAX_NAMED:] = [f"... and {more} more."]
    if distinct:
        raise InputError("\n".join(distinct))
