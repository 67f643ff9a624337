"""A segmentation task that is learnt in seconds: a red disc on a noisy blue ground."""

import sys

import numpy as np
import pytest
from PIL import Image

from wholeroom import cli


def disc(seed, shape=(40, 56), tint=(0, 0, 0)):
    """A picture, and where its disc is: off-centre, so that a turn or a mirror moves it."""
    rng = np.random.default_rng(seed)
    rows, columns = np.indices(shape) / min(shape)
    inside = np.hypot(rows - rng.uniform(0.3, 0.4), columns - rng.uniform(0.3, 0.4)) < rng.uniform(0.2, 0.28)
    picture = np.where(inside[..., None], (190, 70, 60), (70, 90, 170)) + rng.normal(tint, 10, (*shape, 3))
    return picture.clip(0, 255).astype(np.uint8), inside


def write_discs(folder, seeds, labelled=None, **options):
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        picture, inside = disc(seed, **options)
        Image.fromarray(picture).save(folder / "images" / f"{seed}.png")
        if labelled is None or seed in labelled:
            Image.fromarray(inside * np.uint8(255)).save(folder / "masks" / f"{seed}.png")
    return folder


def command(capsys, *words):
    """The exit status of `wholeroom`, and all that it printed."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["wholeroom", *map(str, words)])
        cli.main()
    return stop.value.code, "".join(capsys.readouterr())
