"""Fixed splits of data sets, and folders of links that hold them."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from wholeroom.capture.sources import FileEntry, list_examples, list_pictures

ROOM_GAP = 20  # NYU numbers a room's frames in a row, so a longer gap is taken to part two rooms

Split = tuple[list[FileEntry], list[FileEntry]]  # to train on, and to score


def random_split(data: Path, limit: int | None) -> Split:
    """The first `limit` images of a fixed random order, with 15% held out."""
    entries = list_pictures(data)
    shuffled = [entries[index] for index in np.random.default_rng(0).permutation(len(entries))[:limit]]
    cut = round(0.15 * len(shuffled))
    return shuffled[cut:], shuffled[:cut]


def room_folds(data: Path, count: int, limit: int | None) -> list[Split]:
    """Cross-validation over the first `limit` folders named nyuNNNN. Rooms go to the folds in turn."""
    entries, folds = list_pictures(data)[:limit], [([], []) for _ in range(count)]
    numbers = [int(entry.name.removeprefix("nyu")) for entry in entries]
    for entry, room in zip(entries, np.cumsum(np.diff(numbers, prepend=numbers[0]) > ROOM_GAP), strict=True):
        for index, (training, test) in enumerate(folds):
            (test if room % count == index else training).append(entry)
    return folds


def evenly_spaced(data: Path, count: int) -> list[Path]:
    """Frame folders from all over a data set."""
    paths = [entry.path for entry in list_examples(data)]
    return paths[:: max(len(paths) // count, 1)][:count]


def linked(folder: Path, labelled: Iterable[FileEntry], unlabelled: Iterable[FileEntry] = ()) -> Path:
    """A data set of links. Labels that a run may not see are not in it."""
    for entries, with_labels in ((labelled, True), (unlabelled, False)):
        for entry in entries:
            for file in entry.files() + [entry.labels] * with_labels:
                link = folder / (entry.name if entry.depth else file.parent.name) / file.name
                link.parent.mkdir(parents=True, exist_ok=True)
                if not link.is_symlink():
                    link.symlink_to(file.resolve())
    return folder
