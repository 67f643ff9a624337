"""`wholeroom adapt`."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from wholeroom.cli.messages import as_options
from wholeroom.cli.options import Backbone, BatchWorkers, Cache, Device, RunFolder, Seed
from wholeroom.cli.progress import progress_bar
from wholeroom.cli.segmenters import FOR_ROOMS, ClassMap, Ignore, Rate, given_fields


def adapt(
    context: typer.Context,
    data: Annotated[
        list[str],
        Argument(
            help="Your RGB-D frames or walk, or images/ and masks/ for a 2D model. Labels are optional."
        ),
    ],
    output: RunFolder,
    model: Annotated[
        str | None, Option(help="default, edgenet-mf, or a folder from `train` or `adapt`.")
    ] = None,
    method: Annotated[
        str | None,
        Option(help="combined (the default), fine-tune, pseudo-labels; or video, for an unlabelled walk."),
    ] = None,
    label_share: Annotated[
        float | None, Option(help="Use only this fraction of the labelled images.")
    ] = None,
    steps: Annotated[int | None, Option(help="Steps of 8 images in each stage.")] = None,
    rate: Rate = None,
    most_unlabelled: Annotated[int | None, Option(help="Use at most so many unlabelled images.")] = None,
    class_map: ClassMap = None,
    ignore: Ignore = None,
    rgb: Annotated[
        str | None, Option(help="The colour images' folder or quoted pattern.", rich_help_panel=FOR_ROOMS)
    ] = None,
    camera: Annotated[
        str | None,
        Option(help="As for complete. Default: each frame's camera.txt.", rich_help_panel=FOR_ROOMS),
    ] = None,
    depth_unit: Annotated[str | None, Option(help="As for complete.", rich_help_panel=FOR_ROOMS)] = None,
    baseline: Annotated[float | None, Option(help="As for complete.", rich_help_panel=FOR_ROOMS)] = None,
    replay: Annotated[
        str | None,
        Option(
            help="Labelled frames to train and check on, or none. Default: generate some.",
            rich_help_panel=FOR_ROOMS,
        ),
    ] = None,
    seed: Seed = 0,
    cache: Cache = None,
    backbone: Backbone = None,
    device: Device = None,
    workers: BatchWorkers = 0,
) -> None:
    """Fit a model to your camera or place, with few labels or none."""
    from wholeroom.learning.adaptation import adapting

    settings = adapting.Adaptation(**given_fields(context, adapting.Adaptation))
    options: dict[str, Any] = {"cache": cache, "backbone": backbone, "device": device, "workers": workers}
    with progress_bar() as progress:
        outcome = adapting.adapt(data, output, settings, progress=progress, **options)
    for message in outcome.skipped:
        typer.echo(f"left out {as_options(message)}", err=True)
    typer.echo(f"Used {outcome.labelled} images with labels and {outcome.unlabelled} without.")
    if outcome.adapted:
        typer.echo(f"Adapted: {outcome.reason}. The model is in {output}.")
    else:
        typer.echo(
            f"Not adapted: {as_options(outcome.reason)}. The source model is kept, and is in {output}."
        )
