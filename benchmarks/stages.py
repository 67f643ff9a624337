"""Each stage of a warm `complete` and `save` on the CPU, beside the least time that this machine could take.

python benchmarks/stages.py [FRAME_FOLDER ...]

A folder holds depth.png, rgb.jpg and camera.txt; the default is the bundled capture. A network's floor is its
FLOPs at the best rate of a large matrix product or convolution. Any other stage's is the bytes that it must
read and write, at the rate of a copy that is too large for the caches.
"""

import sys
import tempfile
import time
import timeit
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

import wholeroom
from wholeroom import export
from wholeroom.completion import pipeline, pixels, reader, voxel_cues, voxels
from wholeroom.completion.pose import alignment
from wholeroom.completion.pose import placement as job
from wholeroom.models import SHIPPED, Backbone, PixelNet, fastest_dtype, read_model
from wholeroom.sample import FOLDER

RUNS, DTYPE = 12, fastest_dtype(torch.device("cpu"))
MODEL, BACKBONE = read_model(SHIPPED).to("meta"), Backbone().to("meta")


def size(*things: object) -> int:
    """Bytes of arrays, and of those that objects hold directly."""
    parts = [part for thing in things for part in (thing, *getattr(thing, "__dict__", {}).values())]
    return sum(part.nbytes for part in parts if isinstance(part, np.ndarray | torch.Tensor))


def flops(net: torch.nn.Module, *inputs: torch.Tensor | None) -> int:
    with FlopCounterMode(display=False) as counter:
        net(*(None if x is None else torch.empty(x.shape, device="meta") for x in inputs))
    return counter.get_total_flops()


def voxel_flops(shape: tuple[int, ...]) -> int:
    return flops(MODEL.voxels, torch.empty(1, *shape, device="meta").movedim(-1, 1))


# Stage, where its function is found, its unit of work, and that work from a call's result and arguments.
STAGES = [
    ("Decode the files", pipeline, "read_frame", "MB", lambda frame, *_: size(frame)),
    ("Resize", reader, "views_of", "MB", lambda views, frame, _: size(frame.depth, frame.rgb, *views)),
    ("Find the room's axes", alignment, "room_axes", "MB", lambda _, depth, *__: size(depth)),
    ("Backbone", Backbone, "forward", "GFLOP", lambda _, __, rgb: flops(BACKBONE, rgb)),
    ("Pixel cues", pixels, "batch_cues", "MB", lambda cues, depth, *_: size(cues, depth)),
    ("2D head, twice", PixelNet, "forward", "GFLOP", lambda _, __, *inputs: flops(MODEL.pixels, *inputs)),
    ("Floor, checks and grid", job.Job, "place", "MB", lambda found, *_: size(found[0].reading)),
    ("Label the pixels", pipeline, "on_pixels", "MB", lambda found, *given: size(*found, *given)),
    ("Voxel cues", voxel_cues.Cues, "__init__", "MB", lambda _, own, seen, __: size(own.sight, seen)),
    ("Voxel cues", voxel_cues.Cues, "__getitem__", "MB", lambda cues, *_: size(cues)),
    ("3D network", voxels, "run_network", "GFLOP", lambda _, __, cues, ___: voxel_flops(cues.shape)),
    ("Decide", pipeline, "predict", "MB", lambda found, *_: size(found) + 12 * size(found.confidence)),
    ("Measure, draw and write", export, "save", "MB", lambda out, room, _: size(room) + folder_size(out)),
]  # fmt: skip


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.iterdir())


class Ledger:
    """Each stage's own time, without that of the stages that it calls; or, while `counting`, its work."""

    def __init__(self) -> None:
        self.counting, self._inner = True, [0.0]
        self.work: dict[str, float] = defaultdict(float)
        self.seconds: dict[str, float] = defaultdict(float)

    def watch(self, stage: str, function: Callable, work: Callable) -> Callable:
        def watched(*arguments: object, **options: object) -> object:
            if arguments[0] is BACKBONE or arguments[0] is MODEL.pixels:
                return function(*arguments, **options)
            self._inner.append(0.0)
            start = time.perf_counter()
            result = function(*arguments, **options)
            elapsed = time.perf_counter() - start
            self.seconds[stage] += elapsed - self._inner.pop()
            self._inner[-1] += elapsed
            if self.counting:
                self.work[stage] += work(result, *arguments)
            return result

        return watched


def rates() -> dict[str, float]:
    """The best FLOP and bytes a second. A copy reads and writes each byte."""

    def best(work: Callable[[], object]) -> float:
        return min(timeit.repeat(work, number=1, repeat=10))

    left, right = torch.randn(1536, 384).to(DTYPE), torch.randn(384, 1536).to(DTYPE)
    volume, kernel = (
        torch.randn(*shape, 64).to(DTYPE).movedim(-1, 1) for shape in ((1, 34, 34, 34), (64, 3, 3, 3))
    )
    product = 2 * left.numel() * 1536 / best(lambda: left @ right)
    convolution = 2 * kernel.numel() * 32**3 / best(lambda: torch.conv3d(volume, kernel))
    source, target = torch.ones(1 << 25), torch.ones(1 << 25)
    return {"GFLOP": max(product, convolution), "MB": 2 * source.nbytes / best(lambda: target.copy_(source))}


def main(folders: list[Path], out: Path) -> None:
    ledger, rate, units = Ledger(), rates(), {stage: unit for stage, _, _, unit, _ in STAGES}
    for stage, home, name, _, work in STAGES:
        setattr(home, name, ledger.watch(stage, getattr(home, name), work))

    def run(folder: Path) -> list[float]:
        ledger.seconds.clear()
        images, start = (folder / "depth.png", folder / "rgb.jpg"), time.perf_counter()
        wholeroom.complete(*images, camera=folder / "camera.txt", device="cpu").save(out)
        return [*(ledger.seconds[stage] for stage in units), time.perf_counter() - start]

    for folder in folders:
        run(folder)
    ledger.counting = False
    rounds = [[run(folder) for folder in folders] for _ in range(max(RUNS // len(folders), 1))]
    *seconds, total = np.min(rounds, 0).mean(0)  # the best, as for the rates

    print(f"{torch.get_num_threads()} threads: {rate['GFLOP'] / 1e9:.0f} GFLOP/s in {DTYPE}, ", end="")
    print(
        f"{rate['MB'] / 1e9:.0f} GB/s\n\n| Stage | Work | Floor, ms | Time, ms |\n| --- | --- | --- | --- |"
    )
    floors = {stage: ledger.work[stage] / len(folders) / rate[unit] for stage, unit in units.items()}
    for (stage, unit), own in zip(units.items(), seconds, strict=True):
        amount = ledger.work[stage] / len(folders) / (1e9 if unit == "GFLOP" else 1e6)
        print(f"| {stage} | {amount:.1f} {unit} | {1000 * floors[stage]:.2f} | {1000 * own:.1f} |")
    print(f"| All | | {1000 * sum(floors.values()):.0f} | {1000 * total:.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main([Path(name) for name in sys.argv[1:]] or [FOLDER], Path(scratch, "room"))
