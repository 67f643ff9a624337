"""Labelled rooms for the room model to go on practising with. Without them it forgets what the user lacks."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from wholeroom._runtime.paths import user_path
from wholeroom._runtime.progress import Progress
from wholeroom.learning.data.examples import check_examples, find_examples
from wholeroom.learning.faults import try_each

_ROOMS, _VIEWS = 32, 2
_SEED = 31_415_926  # so that they are no rooms that a user may have generated to score on


def replay_frames(choice: str, cache: Path, colour: bool, progress: Progress) -> Callable[[], list[Path]]:
    """Check `choice`: "generated", "none" or a folder. The function that it gives does the slow part."""
    if choice != "generated":
        frames = [] if choice == "none" else find_examples([user_path(choice)])
        check_examples(frames, progress)
        return lambda: frames
    from wholeroom.synth import Settings  # an extra
    from wholeroom.synth.dataset import write_room

    # Hidden, or a cache inside the user's folder would be listed as more of their frames.
    folder = cache / (".replay" if colour else ".replay-depth")

    def generate() -> list[Path]:
        missing = [index for index in range(_ROOMS) if not (folder / f"room{index:05d}.json").exists()]
        try_each(partial(write_room, folder, Settings(_SEED, _VIEWS)), missing, "generating", progress)
        for picture in () if colour else folder.glob("*/rgb.jpg"):  # depth alone downloads nothing
            picture.unlink()
        return find_examples([folder])

    return generate
