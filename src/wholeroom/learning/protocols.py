"""Which voxels count. Published scores use different masks, and cannot be compared across them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from wholeroom.cameras import Panorama
from wholeroom.capture import Frame
from wholeroom.classes import UNKNOWN
from wholeroom.errors import InputError
from wholeroom.volume.ftsdf import FAR, encode
from wholeroom.volume.grid import BENCHMARK_SHAPE, FINE, Grid
from wholeroom.volume.sight import observe

PROTOCOLS = ("sscnet", "torchssc", "monoscene")


@dataclass(frozen=True, eq=False)
class Masks:
    """Bool (X, Y, Z)."""

    semantic: np.ndarray
    completion: np.ndarray


def rebuilt_masks(
    labels: np.ndarray, frame: Frame, world_from_camera: np.ndarray, grid: Grid
) -> dict[str, Masks]:
    """Each protocol's masks, from the ground truth (255 outside the room) and the depth."""
    ftsdf = encode(
        frame.depth,
        None,
        frame.camera,
        world_from_camera,
        grid,
        benchmark=not isinstance(frame.camera, Panorama),
    )[0]
    tsdf = np.where(np.abs(ftsdf) <= FAR, np.sign(ftsdf), np.sign(ftsdf) * (1 - np.abs(ftsdf)))
    mean = tsdf.reshape(grid.shape[0], FINE, grid.shape[1], FINE, grid.shape[2], FINE).mean((1, 3, 5))
    surface = observe(frame.depth, frame.camera, world_from_camera, grid).points > 0
    indoors = labels != UNKNOWN
    weighted = indoors & ((labels > 0) | (mean < -0.5))
    return {
        "sscnet": Masks(indoors & ((mean < 0) | surface), indoors & (mean < 0)),
        "torchssc": Masks(weighted, weighted & ~surface),
        "monoscene": Masks(indoors, indoors),
    }


def official_masks(path: Path) -> Masks:
    """SSCNet's, from a `*_vol_d4.mat` of its evaluation kit."""
    try:
        volume = loadmat(path)["flipVol_ds"].transpose(2, 0, 1)  # MATLAB holds it as (Y, Z, X)
    except (OSError, ValueError, KeyError, MatReadError, NotImplementedError) as error:
        raise InputError(
            f"{path} is missing or holds no flipVol_ds. Give `masks` SSCNet's evaluation files."
        ) from error
    if volume.shape != BENCHMARK_SHAPE:
        raise InputError(f"{path} is not of 60 x 36 x 60 voxels. Give `masks` SSCNet's evaluation files.")
    return Masks((volume >= -1) & (volume < 1), (volume >= -1) & (volume < 0))
