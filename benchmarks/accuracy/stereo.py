"""Depth from stereo pairs, and calibration."""

from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.generated import generated_frames
from benchmarks.harness.report import Targets, table
from benchmarks.harness.timing import timed
from wholeroom import InputError, stereo, synth

BASELINE = 0.2
ALOE_FOCAL, ALOE_BASELINE = 3740, 0.16  # Middlebury's


@quick(rooms=1, shrink=2)
def stereo_depth(work: Path, rooms: int = 6, real: Path | None = None, shrink: int = 1) -> Targets:
    """Stereo depth with and without enhancement in rooms with no textures, and beside OpenCV on real images.

    `--real` holds OpenCV's samples: left01.jpg to right14.jpg, aloeL.jpg, aloeR.jpg and aloeGT.png.
    `--shrink` divides the sides of the generated images.
    """
    targets = {}
    for camera, (width, height) in (("panorama", (1024, 512)), (None, (640, 480))):
        size = width // shrink, height // shrink
        settings = synth.Settings(views=1, camera=camera, size=size, baseline=BASELINE, without=("textures",))
        targets |= _enhancement(generated_frames(work, rooms, settings), panorama=bool(camera))
    return targets | (_chessboards(real) | _aloe(real) if real else {})


def _enhancement(folders: list[Path], panorama: bool) -> Targets:
    kind = "Panoramas" if panorama else "Pinholes"
    scores = []
    for folder in folders:
        try:
            scores.append([_score(folder, panorama, enhance) for enhance in (False, True)])
        except InputError as error:
            print(f"{folder.name} is refused: {error}")
    if not scores:
        return {f"{kind}: a pair is accepted": False}
    within, error, cpu = np.transpose(scores)
    rows = zip(("Matched", "Enhanced"), within.mean(1), error.mean(1), np.median(cpu, 1), strict=True)
    title = f"{kind}: the error falls in {sum(error[1] < error[0])} of {len(scores)} pairs"
    table([title, "Within 10%, % of the view", "Mean error, cm", "CPU time, s"], rows)
    return {f"{kind}: enhancement lowers the mean error": error[1].mean() < error[0].mean()}


def _score(folder: Path, panorama: bool, enhance: bool) -> tuple[float, float, float]:
    """Missing depth counts as 0 m, and a panorama's rows are weighted by their solid angle."""
    names = ("top.png", "bottom.png", "range.npy") if panorama else ("left.png", "right.png", "z.npy")
    *pair, depth_file = (folder / name for name in names)
    camera = "panorama" if panorama else folder / "camera.txt"
    result, seconds = timed(stereo.depth_from_pair, *pair, camera=camera, baseline=BASELINE, enhance=enhance)
    true = np.load(depth_file)
    rows = np.sin(np.pi * (np.arange(len(true)) + 0.5) / len(true)) if panorama else np.ones(len(true))
    weights, error = rows[:, None] * (true > 0), np.abs(result.depth - true)
    return *(100 * np.average(own, weights=weights) for own in (error < 0.1 * true, error)), seconds.cpu


def _chessboards(folder: Path) -> Targets:
    left, right = folder / "left[0-9]*", folder / "right[0-9]*"
    cameras = {"Left": [left], "Right": [right], "Pair": [left, right]}
    fits = {name: stereo.calibrate(*images, square=0.025) for name, images in cameras.items()}
    rows = [(name, fit.used, fit.error_px) for name, fit in fits.items()]
    table(["Chessboards", "Boards", "Reprojection error, px"], rows, 2)
    return {"Calibration within 0.5 px": all(fit.error_px <= 0.5 for fit in fits.values())}


def _aloe(folder: Path) -> Targets:
    paths = [folder / "aloeL.jpg", folder / "aloeR.jpg"]
    true = cv2.imread(str(folder / "aloeGT.png"), cv2.IMREAD_GRAYSCALE)
    sgbm = cv2.StereoSGBM.create(0, 224, 5, 600, 2400, 1, 0, 10, 100, 2)
    theirs = sgbm.compute(*(cv2.imread(str(path)) for path in paths)) / 16
    camera = f"{ALOE_FOCAL},{ALOE_FOCAL},641,555"
    depth = stereo.depth_from_pair(*paths, camera=camera, baseline=ALOE_BASELINE).depth
    ours = ALOE_FOCAL * ALOE_BASELINE / np.maximum(depth, 1e-3)
    rows = [
        (name, *(100 * np.mean(np.abs(disparity - true)[scored] > 2) for disparity in (ours, theirs)))
        for name, scored in (("All pixels", true > 0), ("Where SGBM answers", (true > 0) & (theirs > 0)))
    ]
    table(["Aloe: % missing or over 2 px off", "wholeroom", "OpenCV SGBM"], rows)
    return {"No worse than SGBM on all of Aloe": rows[0][1] <= rows[0][2]}
