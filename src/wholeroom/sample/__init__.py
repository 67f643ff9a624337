"""A capture of a generated room that no shipped model was trained on."""

from pathlib import Path

from wholeroom.api import complete
from wholeroom.room import Room

FOLDER = Path(__file__).parent


def demo(*, colour: bool = True) -> Room:
    """Complete the bundled capture. Without `colour` nothing is downloaded.

    Example:
        >>> wholeroom.demo().save("out")
    """
    return complete(
        FOLDER / "depth.png", FOLDER / "rgb.jpg" if colour else None, camera=FOLDER / "camera.txt"
    )
