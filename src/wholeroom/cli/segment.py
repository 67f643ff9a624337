"""`wholeroom segment`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wholeroom.cli.options import Backbone, Device
from wholeroom.cli.progress import progress_bar


def segment(
    images: Annotated[Path, Argument(help="An image, or a folder of images or of frame folders.")],
    output: Annotated[Path, Option("-o", "--output", help="Folder for <stem>.png, of class ids.")],
    model: Annotated[Path, Option(help="A 2D model's folder, from `wholeroom train` or `adapt`.")],
    overlays: Annotated[
        bool, Option("--overlays", help="Also draw the classes, in OUTPUT/overlays.")
    ] = False,
    backbone: Backbone = None,
    device: Device = None,
) -> None:
    """Label each pixel of images with a 2D model."""
    from wholeroom.learning.segmentation import prediction

    with progress_bar() as progress:
        written = prediction.segment(
            images, model, output, overlays=overlays, backbone=backbone, device=device, progress=progress
        )
    advice = "" if overlays else " Class ids look black in a viewer; --overlays draws them."
    typer.echo(f"Masks written to {output}: {len(written)}.{advice}")
