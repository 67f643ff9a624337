"""Put a trained 3D network among the shipped models, behind the default's 2D heads.

    python scripts/ship_network.py MODEL UNSEEN [PANORAMAS] --name NAME [--detail FRACTION]

UNSEEN holds generated frames that it was not trained on, for its calibration. They and the PANORAMAS give its
ranges for int8. Only the 3D network is stored, in a byte a weight.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from safetensors.numpy import save

from wholeroom._runtime.progress import silent
from wholeroom.capture.sources import list_examples
from wholeroom.learning.calibration import calibrate
from wholeroom.learning.quantising import MAX_CAPTURES, quantise, spread
from wholeroom.weights.folder import (
    CONFIG,
    FORMAT_VERSION,
    RANGES,
    SHIPPED,
    UNCALIBRATED,
    WEIGHTS,
    read_config,
    read_weights,
)
from wholeroom.weights.packing import packed


def main(model: Path, unseen: list[Path], name: Annotated[str, typer.Option()], detail: float = 1.0) -> None:
    if (folder := SHIPPED.with_name(name)) == SHIPPED:
        raise typer.BadParameter("The default model is stored whole. Use join_model.py.")
    of_voxels = {key: getattr(read_config(model), key) for key in ("name", "voxel_widths", "head_width")}
    config = replace(read_config(SHIPPED), **of_voxels, detail=detail)

    def write_config(calibration: tuple[float, ...]) -> None:
        settings = {"format_version": FORMAT_VERSION, **asdict(config), "calibration": calibration}
        (folder / CONFIG).write_text(json.dumps(settings, indent=1) + "\n")

    own = {key: array for key, array in read_weights(model).items() if key.startswith("voxels.")}
    folder.mkdir(exist_ok=True)
    (folder / WEIGHTS).write_bytes(save(packed(own)))
    (folder / RANGES).unlink(missing_ok=True)
    write_config(UNCALIBRATED)
    entries = [list_examples([path]) for path in unseen]
    if quantise(folder, [entry for own in entries for entry in spread(own, MAX_CAPTURES // len(entries))]):
        print("It runs in int8.")
    write_config(calibrate([entry for entry in entries[0] if entry.voxels], silent, model=folder))


if __name__ == "__main__":
    typer.run(main)
