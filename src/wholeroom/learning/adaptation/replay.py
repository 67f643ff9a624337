"""Labelled rooms for the room model to go on training on. Without them it forgets what the user lacks."""

from collections.abc import Callable
from functools import partial

from wholeroom.capture.sources import FileEntry, list_examples
from wholeroom.learning.data.examples import check_example
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.engine.runs import Run

_ROOMS, _VIEWS = 32, 2
_SEED = 31_415_926  # so that they are no rooms that a user may have generated to score on


def replay_frames(choice: str, colour: bool, run: Run) -> Callable[[], list[FileEntry]]:
    """Check `choice`: "generated", "none" or a folder. The function that it gives does the slow part."""
    if choice != "generated":
        frames = [] if choice == "none" else list_examples(choice)
        try_each(check_example, frames, "checking", run.progress)
        return lambda: frames
    from wholeroom.synth import Settings  # an extra
    from wholeroom.synth.dataset import write_room

    # Hidden, or a cache inside the user's folder would be listed as more of their frames.
    folder = run.cache / (".replay" if colour else ".replay-depth")

    def generate() -> list[FileEntry]:
        missing = [index for index in range(_ROOMS) if not (folder / f"room{index:05d}.json").exists()]
        try_each(partial(write_room, folder, Settings(_SEED, _VIEWS)), missing, "generating", run.progress)
        for picture in () if colour else folder.glob("*/rgb.jpg"):  # depth alone downloads nothing
            picture.unlink()
        return list_examples(folder)

    return generate
