"""`wholeroom train`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from typer import Argument, Option

from wholeroom.cli.options import Backbone, BatchWorkers, Cache, Device, RunFolder, Seed
from wholeroom.cli.progress import progress_bar
from wholeroom.cli.segmenters import FOR_2D, FOR_ROOMS, ClassMap, Ignore, Rate, given_fields, score_table
from wholeroom.errors import InputError


def train(
    context: typer.Context,
    data: Annotated[
        list[Path],
        Argument(
            help="Folders of frames: generated, your own or NYU's. For a 2D model, also images/ + masks/."
        ),
    ],
    output: RunFolder,
    model: Annotated[
        str | None,
        Option(
            help="A folder to train further, or the name of a new model. For rooms: default, default-ftsdf, "
            "sscnet, sscnet-e or edgenet-d, -ef, -mf, -lf. For 2D: dino, unet, patch or segnet."
        ),
    ] = None,
    start_from: Annotated[
        str | None, Option(help="Begin with the weights of this folder or shipped model.")
    ] = None,
    pixel_steps: Annotated[
        int | None, Option(help="Steps for the 2D head.", rich_help_panel=FOR_ROOMS)
    ] = None,
    voxel_steps: Annotated[
        int | None, Option(help="Steps for the 3D network.", rich_help_panel=FOR_ROOMS)
    ] = None,
    photo_steps: Annotated[
        int | None, Option(help="Steps for the head that judges a photograph.", rich_help_panel=FOR_ROOMS)
    ] = None,
    category_steps: Annotated[
        int | None, Option(help="Steps for the category head.", rich_help_panel=FOR_ROOMS)
    ] = None,
    crop: Annotated[int | None, Option(help="Side of a crop, in voxels.", rich_help_panel=FOR_ROOMS)] = None,
    steps: Annotated[int | None, Option(help="Steps of 8 images.", rich_help_panel=FOR_2D)] = None,
    size: Annotated[
        int | None, Option(help="Pictures are scaled to this longer side.", rich_help_panel=FOR_2D)
    ] = None,
    input: Annotated[
        str | None, Option(help="colour, or dha: depth, height and angle to gravity.", rich_help_panel=FOR_2D)
    ] = None,
    dropout: Annotated[float | None, Option(help="For segnet, such as 0.2.", rich_help_panel=FOR_2D)] = None,
    loss: Annotated[str | None, Option(help="both, dice or cross-entropy.", rich_help_panel=FOR_2D)] = None,
    hsv: Annotated[
        int | None, Option(help="The most that colour is shifted, of 255.", rich_help_panel=FOR_2D)
    ] = None,
    class_map: ClassMap = None,
    ignore: Ignore = None,
    rate: Rate = None,
    held_out: Annotated[float | None, Option(help="Fraction of the rooms or images to validate on.")] = None,
    seed: Seed = 0,
    cache: Cache = None,
    backbone: Backbone = None,
    device: Device = None,
    devices: Annotated[
        int | None, Option(help="Processes on each machine, one a GPU. Default: 1, or as launched.")
    ] = None,
    nodes: Annotated[
        int | None, Option(help="Machines. Default: 1, or as torchrun or srun launched.")
    ] = None,
    workers: BatchWorkers = 0,
) -> None:
    """Train or fine-tune a room model for `complete`, or a 2D model for `segment`."""
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # DDP advises on settings that users cannot reach
    from wholeroom.learning import training
    from wholeroom.learning.engine import launching
    from wholeroom.learning.engine.runs import model_and_start
    from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
    from wholeroom.models import ARCHITECTURES, SEGMENTERS, is_segmenter

    model, start_from = model_and_start(model, start_from, ARCHITECTURES | SEGMENTERS)
    is_2d = model in SEGMENTERS if model else start_from is not None and is_segmenter(Path(start_from))
    if not is_2d and (data[0] / "masks").is_dir() and not any(data[0].rglob("depth.png")):
        raise InputError(f"{data[0]} holds masks, so it is for a 2D model. Add --model dino, or another.")
    for_2d, for_rooms = (given_fields(context, kind) for kind in (SegmenterRecipe, training.Recipe))
    given = for_2d if is_2d else for_rooms
    if foreign := (for_2d | for_rooms).keys() - given.keys():
        kind = "room models" if is_2d else f"the 2D models: {', '.join(SEGMENTERS)}"
        raise InputError(f"`{min(foreign)}` is only for {kind}. Leave it out.")
    options: dict[str, Any] = {"cache": cache, "backbone": backbone, "device": device, "workers": workers}
    options |= {"devices": devices, "nodes": nodes}
    with progress_bar() as progress:
        if is_2d:
            held = train_segmenter(data, output, SegmenterRecipe(**given), progress=progress, **options)
        else:
            scores = training.train(data, output, training.Recipe(**given), progress=progress, **options)
    if not launching.launched_group(nodes).is_leader:
        return
    if not is_2d:
        for part, score in scores.items():
            measure = "% of depths within a factor of 1.25" if part == "photo" else " mIoU"
            result = f"{score:.1f}{measure} on held-out rooms" if score >= 0 else "no room was held out"
            typer.echo(f"{part}: {result}")
    elif held:
        Console().print(score_table(held))
        typer.echo(f"Those images were held out. See them in {output / 'overlays'}.")
    typer.echo(f"The model is in {output}. For its curves: tensorboard --logdir {output / 'run'}")
