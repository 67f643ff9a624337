"""`wholeroom calibrate`."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wholeroom.errors import InputError


def calibrate(
    pictures: Annotated[
        list[Path], Argument(help="One camera's pictures: files, a folder or a quoted pattern.")
    ],
    output: Annotated[Path, Option("-o", "--output", help="A .yml file, or a folder for camera.yml.")],
    second: Annotated[
        Path | None, Option(help="For a pair: the other camera's folder or quoted pattern.")
    ] = None,
    board: Annotated[str, Option(help="Inner corners, across x down.")] = "9x6",
    square: Annotated[float | None, Option(help="The side of one square in metres. A pair needs it.")] = None,
) -> None:
    """Calibrate a camera or a stereo pair from chessboard pictures, into a file that --camera reads."""
    import wholeroom.stereo

    corners = re.fullmatch(r"(\d{1,4})[xX×,](\d{1,4})", board)
    if not corners:
        raise InputError(f"--board {board} is not a count of inner corners; write it as 9x6")
    if len(pictures) > 1 and any(path.is_dir() or "*" in path.name for path in pictures):
        raise InputError("several folders or patterns were given: for a pair, give the other one as --second")
    source = pictures[0] if len(pictures) == 1 else pictures
    fit = wholeroom.stereo.calibrate(source, second, board=(int(corners[1]), int(corners[2])), square=square)
    path = fit.save(output)
    for name in fit.skipped:
        typer.echo(f"skipped {name}: the whole board was not found", err=True)
    typer.echo(f"Reprojection error {fit.error_px:.2f} px over {fit.used} boards. Give --camera {path}")
