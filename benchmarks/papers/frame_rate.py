"""Tracking error against frame rate, resolution and light."""

from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.harness.command import quick
from benchmarks.harness.report import table
from wholeroom.cameras import Pinhole, back_project, transform
from wholeroom.mapping.tracking.odometry import align
from wholeroom.mapping.tracking.poses import pose_of, step_of
from wholeroom.mapping.tracking.pyramid import finest_level, pyramid
from wholeroom.synth import Renderer, generate_room, random_trajectory
from wholeroom.synth.colour_camera import REFERENCE_SHUTTER, ColourCamera
from wholeroom.volume.surface import resample_depth

RATES = (20, 40, 80, 140, 200, 400, 800)
LIGHTS = (None, 40, 10, 1)  # α; None is perfect: no noise and no motion blur
ITERATIONS = (1, 2, 4, 8, 16)  # at most, on each level
SPEED_UP = 4  # times walking speed
SHAKE, SHAKE_HZ = np.radians([4, 7, 2]), np.array([2.3, 1.7, 2.9])  # about the camera's three axes
LOST = 0.1  # metres of error after which the tracker is put back on the true pose
SECONDS = 8
BUDGETS = (0.3, 1, 3, 10, 30, np.inf)  # million points warped a second
SHUTTER = 0.5  # of the time between frames
# Of a full pixel, what an average one collects in a second at α = 1. It is 0.09 at α = 40 and 200 Hz.
CHARGE = 0.9
SENSOR = ColourCamera(shot_noise=0.01, read_noise=0.004, blur=0.7)


class Rendering:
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
    path = random_trajectory(scene, rng, seconds=SPEED_UP * SECONDS)

    def pose_at(time: float) -> np.ndarray:
        return path.room_from_camera(SPEED_UP * time) @ pose_of(
            np.r_[0, 0, 0, SHAKE * np.sin(2 * np.pi * SHAKE_HZ * time)]
        )

    times = (np.arange(moments) + 0.5) * SECONDS / moments
    twists = 1e3 * np.array([step_of(np.linalg.inv(pose_at(t)) @ pose_at(t + 1e-3)) for t in times])
    linear, angular = np.linalg.norm(twists.reshape(-1, 2, 3), axis=-1).mean(0)
    print(f"The camera moves at {linear:.1f} m/s and {np.degrees(angular):.0f}°/s on average.")
    results, residual = defaultdict(list), defaultdict(lambda: np.eye(4))
    for now in times:
        live = Rendering(renderer, camera, pose_at(now))
        level = float(live.light.clip(max=3 * np.median(live.light)).mean())
        for rate in RATES:
            model, half = Rendering(renderer, camera, pose_at(now - 1 / rate)), SHUTTER / rate / 2
            blurred = [
                s.blurred(pose_at(t - half), pose_at(t + half))
                for s, t in ((model, now - 1 / rate), (live, now))
            ]
            for light in LIGHTS:
                sensor = replace(
                    SENSOR, shutter=2 * half, light_level=CHARGE * (light or 1) * REFERENCE_SHUTTER / level
                )
                sensor = sensor.metered(live.light)
                noiseless = replace(sensor, shot_noise=0, read_noise=0)
                predicted = noiseless.expose([blurred[0] if light else model.light], rng)
                taken = sensor.expose([blurred[1]], rng) if light else noiseless.expose([live.light], rng)
                key = pyramid(finest_level(model.depth, predicted, camera, model.depth.size))
                frame = pyramid(finest_level(0 * model.depth, taken, camera, model.depth.size))
                for finest, end, iterations in settings(len(key)):
                    name = light, key[finest].camera.width, rate, end - finest, iterations
                    fit = align(key[finest:end], frame[finest:end], residual[name], iterations=(iterations,))
                    error = fit.frame_from_key @ np.linalg.inv(model.pose) @ live.pose
                    results[name].append((distance := np.linalg.norm(error[:3, 3]), fit.work * rate))
                    residual[name] = error if distance < LOST else np.eye(4)
    return results


def settings(levels: int) -> list[tuple[int, int, int]]:
    """Each resolution, alone or after the coarser ones, with each limit on iterations."""
    return [
        (finest, end, n)
        for finest, n in product(range(levels - 1), ITERATIONS)
        for end in (finest + 1, levels)
    ]


def pareto_front(entries: list[tuple]) -> list[tuple]:
    """Of (cost, error, ...), those that nothing cheaper comes within 2% of."""
    kept = []
    for entry in sorted(entries):
        if not kept or entry[1] < 0.98 * kept[-1][1]:
            kept.append(entry)
    return kept


@quick(moments=1, width=160)
def frame_rate(work: Path, output: Path | None = None, moments: int = 24, width: int = 320) -> None:
    """Which frame rate tracks best for a given amount of computing, after Handa et al., ECCV 2012.

    A camera swings through a generated room. At moments along its path, a frame is aligned by colour alone to
    a prediction rendered from the known room at the previous frame's pose. Each alignment starts with the
    error that the last one left, so a tracker that learns nothing from its frames falls behind. The error is
    the mean distance from the true position. The cost is the points warped for each second of video, on any
    machine. The plot goes to `--output`, or to frame_rate.png in the work folder.
    """
    by_light = defaultdict(list)
    for (light, pixels, rate, *_), runs in study(moments, width).items():
        error, cost = np.mean(runs, 0)
        by_light[light].append((cost / 1e6, 1e3 * error, pixels, rate))
    figure, best_rates, least_errors = Figure((10, 7), layout="constrained"), [], []
    plots = figure.subplots(2, 2, sharex=True, sharey=True)
    for plot, (light, entries) in zip(plots.flat, by_light.items(), strict=True):
        title, front = f"α = {light}" if light else "Perfect light", pareto_front(entries)
        draw(plot, title, entries)
        best = [[entry for entry in front if entry[0] <= budget][-1] for budget in BUDGETS]
        best_rates.append((title, *(f"{hz} Hz, {wide} wide, {mm:.2f} mm" for _, mm, wide, hz in best)))
        least_errors.append((title, *(min(mm for _, mm, _, hz in entries if hz == rate) for rate in RATES)))
    table(["Best within million points a second", *map(str, BUDGETS)], best_rates)
    table(["Least error, mm", *(f"{rate} Hz" for rate in RATES)], least_errors, 2)
    plots[0, 0].legend(title="Numbers: the best rate, Hz", loc="upper right")
    figure.supxlabel("Million points warped for each second of video")
    figure.supylabel("Mean position error, mm")
    figure.savefig(output or work / "frame_rate.png", dpi=90)


def draw(plot: Axes, title: str, entries: list[tuple]) -> None:
    """Each resolution's Pareto front, with the rate wherever it changes on the front of them all."""
    on_front = {entry[:2] for entry in pareto_front(entries)}
    for width in sorted({entry[2] for entry in entries}):
        own = np.array(pareto_front([entry for entry in entries if entry[2] == width]))
        (line,) = plot.loglog(*own.T[:2], ".-", drawstyle="steps-post", label=f"{width} x {width * 3 // 4}")
        style = {"textcoords": "offset points", "ha": "right", "size": 8, "color": line.get_color()}
        for index, (cost, error, _, rate) in enumerate(own):
            if (not index or rate != own[index - 1, 3]) and (cost, error) in on_front:
                plot.annotate(f"{rate:.0f}", (cost, error), (-2, -9), **style)
    plot.set_title(title)
    plot.grid(alpha=0.3)
