"""`wholeroom stereo`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def stereo(
    first: Annotated[Path, Argument(help="The left or top picture. The depth is of this one.")],
    second: Annotated[Path, Argument(help="The right or bottom picture.")],
    output: Annotated[
        Path, Option("-o", "--output", help="Folder for depth.npy, its colour and its camera.")
    ],
    camera: Annotated[str, Option(help="panorama, a stereo calibration file, or one camera that you moved.")],
    baseline: Annotated[
        float | None, Option(help="Metres between the cameras. A stereo file has its own.")
    ] = None,
    enhance: Annotated[bool, Option(help="Flatten plain surfaces and refill the poles.")] = True,
) -> None:
    """Metric depth from two pictures: side by side, or two panoramas one above the other."""
    from wholeroom.stereo import depth_from_pair

    result = depth_from_pair(first, second, camera=camera, baseline=baseline, enhance=enhance)
    arguments = result.save(output)
    typer.echo(f"{(result.depth > 0).mean():.0%} of the pixels have depth. To complete the room:")
    typer.echo(shlex.join(["wholeroom", "complete", *arguments, "-o", str(output / "room")]))
