"""Stereo depth with and without enhancement on generated rooms, and beside OpenCV on real pictures.

python benchmarks/stereo.py [--rooms 6] [--real FOLDER]

FOLDER holds OpenCV's sample pictures: left01.jpg to right14.jpg, aloeL.jpg, aloeR.jpg and aloeGT.png.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from wholeroom import InputError, stereo, synth

BASELINE = 0.2
ALOE_FOCAL, ALOE_BASELINE = 3740, 0.16  # Middlebury's


def errors(depth: np.ndarray, truth: np.ndarray, panorama: bool) -> tuple[float, float]:
    """The percent of the view within 10% of the truth, and the mean error in cm. Missing depth is 0 m."""
    rows = np.sin(np.pi * (np.arange(len(truth)) + 0.5) / len(truth)) if panorama else np.ones(len(truth))
    weights, error = rows[:, None] * (truth > 0), np.abs(depth - truth)
    return 100 * np.average(error < 0.1 * truth, weights=weights), 100 * np.average(error, weights=weights)


def plain_walls(rooms: int, panorama: bool) -> bool:
    """Whether enhancement lowers the error in rooms without textures."""
    settings = synth.Settings(
        views=1,
        camera="panorama" if panorama else None,
        size=(1024, 512) if panorama else (640, 480),
        baseline=BASELINE,
        without=("textures",),
    )
    names = ("top.png", "bottom.png", "range.npy") if panorama else ("left.png", "right.png", "z.npy")
    scores, seconds = [], []
    with tempfile.TemporaryDirectory() as scratch:
        synth.generate(scratch, rooms, settings, workers=1)
        for folder in sorted(Path(scratch).glob("*_view*")):
            *pair, truth = (folder / name for name in names)
            camera, clock, depths = (
                "panorama" if panorama else folder / "camera.txt",
                [time.process_time()],
                [],
            )
            try:
                for on in (False, True):
                    depths.append(stereo.depth_from_pair(*pair, camera=camera, baseline=BASELINE, enhance=on))
                    clock.append(time.process_time())
            except InputError as error:
                print(f"{folder.name} is refused: {error}")
                continue
            scores.append([errors(result.depth, np.load(truth), panorama) for result in depths])
            seconds.append(np.diff(clock))
    if not scores:
        return False
    means, better = np.mean(scores, 0), sum(enhanced[1] < raw[1] for raw, enhanced in scores)
    print(f"{'Panoramas' if panorama else 'Pinholes'}: the error falls in {better} of {len(scores)} pairs")
    for name, (share, error), cpu in zip(("matched", "enhanced"), means, np.median(seconds, 0), strict=True):
        print(f"  {name:9} {share:.1f}% within 10%, mean error {error:.1f} cm, {cpu:.1f} s of CPU")
    return bool(means[1, 1] < means[0, 1])


def chessboards(folder: Path) -> bool:
    left, right = folder / "left[0-9]*", folder / "right[0-9]*"
    fits = [stereo.calibrate(*sides, square=0.025) for sides in ([left], [right], [left, right])]
    for name, fit in zip(("left", "right", "pair"), fits, strict=True):
        print(f"Chessboards, {name}: {fit.error_px:.2f} px over {fit.used} boards")
    return all(fit.error_px <= 0.5 for fit in fits)


def aloe(folder: Path) -> bool:
    paths = [folder / "aloeL.jpg", folder / "aloeR.jpg"]
    truth = cv2.imread(str(folder / "aloeGT.png"), cv2.IMREAD_GRAYSCALE)
    plain = cv2.StereoSGBM.create(0, 224, 5, 600, 2400, 1, 0, 10, 100, 2)
    theirs = plain.compute(*(cv2.imread(str(path)) for path in paths)) / 16
    camera = f"{ALOE_FOCAL},{ALOE_FOCAL},641,555"
    depth = stereo.depth_from_pair(*paths, camera=camera, baseline=ALOE_BASELINE).depth
    ours = ALOE_FOCAL * ALOE_BASELINE / np.maximum(depth, 1e-3)
    wins = []
    for name, scored in (("all pixels", truth > 0), ("where SGBM answers", (truth > 0) & (theirs > 0))):
        bad = [100 * np.mean(np.abs(disparity - truth)[scored] > 2) for disparity in (ours, theirs)]
        print(f"Aloe, {name}: {bad[0]:.1f}% are missing or over 2 px off; plain SGBM {bad[1]:.1f}%")
        wins.append(bad[0] <= bad[1])
    return bool(wins[0])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rooms", type=int, default=6)
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    met = [plain_walls(options.rooms, panorama) for panorama in (True, False)]
    if options.real:
        met += [chessboards(options.real), aloe(options.real)]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
