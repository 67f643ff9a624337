"""A model as ONNX files, for programs in other languages."""

import json
from pathlib import Path

from wholeroom._runtime.ownership import JSON_SEAL, SEAL, write_files
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.categories import CATEGORIES, HOLES, ROOM_TYPES, SUBJECTS, SUPPORTS
from wholeroom.classes import CLASSES
from wholeroom.inference.graphs import with_weights
from wholeroom.inference.graphs.parts import PARTS, Parts
from wholeroom.weights.dinov2 import backbone_folder
from wholeroom.weights.folder import model_folder


def export_model(
    output: PathLike,
    *,
    model: PathLike | None = None,
    int8: bool = False,
    scans: bool = False,
    backbone: PathLike | None = None,
) -> list[Path]:
    """Write each of a model's networks as an ONNX file with its weights, and `model.json` with their names.

    Args:
        output: the folder for the files.
        model: a shipped model's name, or a folder from `wholeroom train`.
        int8: quantise as `complete` does. The files are then a third of the size, and need ONNX Runtime.
        scans: take the model's weights for scans.
        backbone: a folder with DINOv2-small, in place of the download.

    Returns:
        The files.

    Example:
        >>> files = wholeroom.export_model("onnx", int8=True)
    """
    parts = Parts(model_folder(model), backbone_folder(backbone), scans)
    description = {
        "detail": parts.config.detail,
        "calibration": parts.config.calibration,
        "classes": CLASSES,
        "categories": [{"name": own.name, "class": CLASSES[own.label]} for own in CATEGORIES],
        "subjects": SUBJECTS,
        "supports": SUPPORTS,
        "holes": HOLES,
        "room_types": ROOM_TYPES,
    }
    files = {f"{part}.onnx": with_weights(*parts.graph(part, int8=int8), note=SEAL) for part in parts.names}
    files["model.json"] = json.dumps(JSON_SEAL | description, indent=1).encode()
    return write_files(user_path(output), files, {f"{part}.onnx" for part in PARTS} - files.keys())
