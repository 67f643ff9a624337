"""Which frame rate tracks best for a given amount of computing? After Handa et al., ECCV 2012.

python benchmarks/frame_rate.py [-o docs/images/frame_rate.png] [--moments 24] [--width 320]

A camera swings through one generated room. At moments along its path, a frame is aligned by colour alone to
a prediction rendered from the known room at the previous frame's pose. Each alignment starts with the error
that the last one left, so a tracker that learns nothing from its frames falls behind. The error is the mean
distance from the true position. The cost is the points warped for each second of video, on any machine.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import product

import cv2
import matplotlib.pyplot as plt
import numpy as np

from wholeroom.cameras import Pinhole, back_project, transform
from wholeroom.mapping.tracking.odometry import align
from wholeroom.mapping.tracking.poses import pose_of
from wholeroom.mapping.tracking.pyramid import finest_level, pyramid
from wholeroom.synth import Renderer, generate_room, random_trajectory
from wholeroom.synth.colour_camera import REFERENCE_SHUTTER, ColourCamera
from wholeroom.volume.surface import resample_depth

RATES = (20, 40, 80, 140, 200, 400, 800)
LIGHTS = (None, 40, 10, 1)  # α; None is perfect: no noise and no motion blur
ITERATIONS = (1, 2, 4, 8, 16)  # at most, on each level
HASTE = 4  # times a stroll's speed
SHAKE, SHAKE_HZ = np.radians([4, 7, 2]), np.array([2.3, 1.7, 2.9])  # about the camera's three axes
LOST = 0.1  # metres of error after which the tracker is put back on the true pose
SECONDS = 8
SHUTTER = 0.5  # of the time between frames
CHARGE = (
    0.9  # of a full pixel, that an average one collects in a second at α = 1; it is 0.09 at 40 and 200 Hz
)
SENSOR = ColourCamera(shot_noise=0.01, read_noise=0.004, blur=0.7)


class Shot:
    """The light from one pose, rendered at twice the sensor's size so that edges are smooth."""

    def __init__(self, renderer: Renderer, camera: Pinhole, pose: np.ndarray) -> None:
        view = renderer.view(
            camera.resized(2 * camera.width, 2 * camera.height), pose, np.random.default_rng(0)
        )
        self.light = cv2.resize(view.irradiance, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        self.camera, self.pose = camera, pose
        self.depth = resample_depth(view.depth, camera.width, camera.height)

    def blurred(self, opening: np.ndarray, closing: np.ndarray) -> np.ndarray:
        """The mean irradiance between two poses, from a warped sub-frame for each pixel moved."""
        points = back_project(np.where(self.depth > 0, self.depth, np.float32(50)), self.camera)
        ends = [
            np.stack(self.camera.project(transform(np.linalg.inv(self.pose) @ pose, points))[:2], -1)
            for pose in (opening, closing)
        ]
        count = int(np.clip(np.quantile(np.abs(ends[1] - ends[0]), 0.95), 3, 40))
        places = (ends[0] + np.float32((k + 0.5) / count) * (ends[1] - ends[0]) for k in range(count))
        return (
            sum(
                cv2.remap(self.light, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                for at in places
            )
            / count
        )


def study(moments: int, width: int) -> dict:
    """(light, width, rate, levels, iterations) to a list of (metres of error, points warped a second)."""
    scene, rng = generate_room([7002, 0], room_type="office"), np.random.default_rng(0)
    # Without sampled shadows the renderer has no noise of its own.
    renderer, camera = Renderer(scene, shadows=False), Pinhole.from_fov(62, width, width * 3 // 4)
    path = random_trajectory(scene, rng, seconds=HASTE * SECONDS)

    def pose_at(time: float) -> np.ndarray:
        return path.room_from_camera(HASTE * time) @ pose_of(
            np.r_[0, 0, 0, SHAKE * np.sin(2 * np.pi * SHAKE_HZ * time)]
        )

    times = (np.arange(moments) + 0.5) * SECONDS / moments
    steps = [np.linalg.inv(pose_at(time)) @ pose_at(time + 1e-3) for time in times]
    speeds = [
        (np.linalg.norm(s[:3, 3]), np.degrees(np.linalg.norm(cv2.Rodrigues(s[:3, :3])[0]))) for s in steps
    ]
    print("The camera moves at {:.1f} m/s and {:.0f}°/s on average.".format(*1e3 * np.mean(speeds, 0)))
    results, left = defaultdict(list), defaultdict(lambda: np.eye(4))
    for now in times:
        live = Shot(renderer, camera, pose_at(now))
        level = float(live.light.clip(max=3 * np.median(live.light)).mean())
        for rate in RATES:
            model, half = Shot(renderer, camera, pose_at(now - 1 / rate)), SHUTTER / rate / 2
            smeared = [
                s.blurred(pose_at(t - half), pose_at(t + half))
                for s, t in ((model, now - 1 / rate), (live, now))
            ]
            for light in LIGHTS:
                lens = replace(
                    SENSOR, shutter=2 * half, light_level=CHARGE * (light or 1) * REFERENCE_SHUTTER / level
                )
                lens = lens.metered(live.light)
                quiet = replace(lens, shot_noise=0, read_noise=0)
                predicted = quiet.expose([smeared[0] if light else model.light], rng)
                taken = lens.expose([smeared[1]], rng) if light else quiet.expose([live.light], rng)
                key = pyramid(finest_level(model.depth, predicted, camera, model.depth.size))
                frame = pyramid(finest_level(0 * model.depth, taken, camera, model.depth.size))
                for finest, end, iterations in settings(len(key)):
                    name = light, key[finest].camera.width, rate, end - finest, iterations
                    fit = align(key[finest:end], frame[finest:end], left[name], iterations=(iterations,))
                    error = fit.frame_from_key @ np.linalg.inv(model.pose) @ live.pose
                    results[name].append((distance := np.linalg.norm(error[:3, 3]), fit.work * rate))
                    left[name] = error if distance < LOST else np.eye(4)
    return results


def settings(levels: int) -> list[tuple[int, int, int]]:
    """Each resolution, alone or after the coarser ones, with each limit on iterations."""
    return [
        (finest, end, n)
        for finest, n in product(range(levels - 1), ITERATIONS)
        for end in (finest + 1, levels)
    ]


def front(entries: list[tuple]) -> list[tuple]:
    """Of (cost, error, ...), those that nothing cheaper comes within 2% of."""
    kept = []
    for entry in sorted(entries):
        if not kept or entry[1] < 0.98 * kept[-1][1]:
            kept.append(entry)
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-o", "--output", default="frame_rate.png")
    parser.add_argument("--moments", type=int, default=24)
    parser.add_argument("--width", type=int, default=320, help="of the sensor; halves of it are binned")
    arguments = parser.parse_args()
    results = {key: np.mean(runs, 0) for key, runs in study(arguments.moments, arguments.width).items()}
    figure, axes = plt.subplots(2, 2, figsize=(10, 7), sharex=True, sharey=True, layout="constrained")
    for light, plot in zip(LIGHTS, axes.flat, strict=True):
        title = f"α = {light}" if light else "Perfect light"
        entries = [
            (cost / 1e6, 1e3 * error, key[1], key[2])
            for key, (error, cost) in results.items()
            if key[0] == light
        ]
        best = front(entries)
        on_front = {entry[:2] for entry in best}
        for width in sorted({entry[2] for entry in entries}):
            own = np.array(front([entry for entry in entries if entry[2] == width]))
            (line,) = plot.loglog(
                own[:, 0], own[:, 1], ".-", drawstyle="steps-post", label=f"{width} x {width * 3 // 4}"
            )
            for index, (cost, error, _, rate) in enumerate(own):
                if (not index or rate != own[index - 1, 3]) and (cost, error) in on_front:
                    plot.annotate(
                        f"{rate:.0f}",
                        (cost, error),
                        (-2, -9),
                        textcoords="offset points",
                        ha="right",
                        size=8,
                        color=line.get_color(),
                    )
        plot.set_title(title)
        plot.grid(alpha=0.3)
        print(title)
        for budget in (0.3, 1, 3, 10, 30, np.inf):
            _, error, width, rate = [entry for entry in best if entry[0] <= budget][-1]
            print(f"  up to {budget:4g} million points a second: {rate:3} Hz, {width:3} wide, {error:.2f} mm")
        least = (min(entry[1] for entry in entries if entry[3] == rate) for rate in RATES)
        print(
            "  least error at each rate:",
            *(f"{rate} Hz {error:.2f}" for rate, error in zip(RATES, least, strict=True)),
            sep="  ",
        )
    axes[0, 0].legend(title="Numbers: the best rate, Hz", loc="upper right")
    figure.supxlabel("Million points warped for each second of video")
    figure.supylabel("Mean position error, mm")
    figure.savefig(arguments.output, dpi=90)


if __name__ == "__main__":
    main()
