"""What the benchmarks of 2D models and of adaptation share: their splits, and their clock."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wholeroom.capture.sources import FileEntry, list_pictures

# The last NYU frame number of each room in our 23 frames, grouped by eye (model-labelled).
NYU_ROOMS = (2, 9, 21, 32, 38, 47, 57, 79, 119)


def skin_split(data: Path) -> tuple[list[FileEntry], list[FileEntry]]:
    """Training images in a fixed random order, and the 15% that are only ever scored."""
    items = list_pictures(data)
    shuffled = [items[index] for index in np.random.default_rng(0).permutation(len(items))]
    cut = round(0.15 * len(items))
    return shuffled[cut:], shuffled[:cut]


def room_folds(cases: Path, count: int) -> list[tuple[list[FileEntry], list[FileEntry]]]:
    """For each fold, the frames to learn from and those to score. Rooms are dealt out in turn."""
    items = list_pictures(cases)
    rooms = np.searchsorted(NYU_ROOMS, [int(item.name.removeprefix("nyu")) for item in items])
    return [
        tuple(
            [item for item, room in zip(items, rooms, strict=True) if (room % count == fold) == scored]
            for scored in (False, True)
        )
        for fold in range(count)
    ]


def linked(folder: Path, labelled: Iterable[FileEntry], unlabelled: Iterable[FileEntry] = ()) -> Path:
    """A data set of links. Labels that a run may not see are not in it."""
    for items, with_labels in ((labelled, True), (unlabelled, False)):
        for item in items:
            for file in item.files() + [item.labels] * with_labels:
                link = folder / (item.name if item.depth else file.parent.name) / file.name
                link.parent.mkdir(parents=True, exist_ok=True)
                if not link.is_symlink():
                    link.symlink_to(file.resolve())
    return folder


@contextmanager
def clock(what: str) -> Iterator[None]:
    """Prints the CPU time, with that of child processes, and the wall time."""
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    yield
    print(
        f"  {what}: {sum(os.times()[:4]) - cpu:.0f} s of CPU, {time.perf_counter() - wall:.0f} s", flush=True
    )
