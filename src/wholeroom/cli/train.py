"""`wholeroom train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wholeroom.cli.progress import progress_bar
from wholeroom.errors import requires_extra


def train(
    data: Annotated[
        list[Path], Argument(help="Folders of frames: generated, your own, or the NYU benchmark's.")
    ],
    output: Annotated[Path, Option("-o", "--output", help="Folder for the model. A run in it resumes.")],
    model: Annotated[
        str | None, Option(help="default, default-ftsdf, sscnet, sscnet-e or edgenet-d, -ef, -mf, -lf.")
    ] = None,
    start_from: Annotated[str | None, Option(help="Fine-tune a model's folder, or 'default'.")] = None,
    pixel_steps: Annotated[int, Option(help="Steps for the 2D head, of 12 frames.")] = 8000,
    voxel_steps: Annotated[int, Option(help="Steps for the 3D network, of 2 crops.")] = 10000,
    crop: Annotated[int, Option(help="Side of a crop, in voxels.")] = 48,
    rate: Annotated[
        float | None, Option(help="Learning rate. Default: 0.002, or 0.0004 to fine-tune.")
    ] = None,
    held_out: Annotated[float, Option(help="Share of the rooms to validate on.")] = 0.04,
    seed: int = 0,
    cache: Annotated[
        Path | None, Option(help="Where prepared frames go, 1 MB each. Default: OUTPUT/cache.")
    ] = None,
    backbone: Annotated[
        Path | None, Option(help="A folder with DINOv2-small, instead of a download.")
    ] = None,
    device: Annotated[str | None, Option(help="cpu or cuda. Default: cuda where there is a card.")] = None,
    workers: Annotated[int, Option(help="Processes that make batches. Use several with a GPU.")] = 0,
) -> None:
    """Train or fine-tune a model for `complete --model`."""
    with requires_extra("train"):
        from wholeroom.learning import training

    recipe = training.Recipe(model, start_from, pixel_steps, voxel_steps, crop, rate, held_out, seed)
    with progress_bar() as progress:
        scores = training.train(
            data,
            output,
            recipe,
            cache=cache,
            backbone=backbone,
            device=device,
            workers=workers,
            progress=progress,
        )
    for part, score in scores.items():
        typer.echo(
            f"{part}: {score:.1f} mIoU on held-out rooms" if score >= 0 else f"{part}: no room was held out"
        )
    typer.echo(f"The model is in {output}. For its curves: tensorboard --logdir {output / 'run'}")
