"""Name every bad file in one message, so that one round of mending is enough."""

from collections.abc import Callable, Sequence

from wholeroom.errors import InputError
from wholeroom.progress import Progress
from wholeroom.workers import Item, Result

_MOST_NAMED = 10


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
    if more := len(distinct[_MOST_NAMED:]):
        distinct[_MOST_NAMED:] = [f"... and {more} more."]
    if distinct:
        raise InputError("\n".join(distinct))
