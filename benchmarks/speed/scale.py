"""What large data sets cost."""

import json
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.report import table
from benchmarks.harness.timing import in_child, timed
from benchmarks.speed.outputs import seconds_a_capture
from wholeroom.capture.sources import example_at
from wholeroom.learning.data.prepared import Prepared, prepare
from wholeroom.learning.engine.runs import Run
from wholeroom.synth import Catalogue, Settings, generate, generate_room


@quick(rooms=1, layouts=1)
def generator(assets: list[Path] | None = None, rooms: int = 100, layouts: int = 20) -> None:
    """The generator's speed on all cores, and a worker's memory over ten times as many rooms."""
    catalogue, settings = Catalogue(assets or []), Settings(assets=tuple(map(str, assets or ())))
    _, *seconds = [timed(generate_room, seed, catalogue=catalogue)[1].wall for seed in range(1 + layouts)]
    table(
        ["Furnished, settled rooms", "Mean, s", "Slowest, s"], [(layouts, np.mean(seconds), max(seconds))], 2
    )
    rows = []
    for count in sorted({max(rooms // 10, 1), rooms}):
        with tempfile.TemporaryDirectory() as folder:
            (_, spent), peak = in_child(timed, generate, folder, count, settings)
        rows.append((count, count * settings.views / spent.wall, peak / 1000))
    table(["Rooms", "Frames a second, with rooms and start-up", "Peak memory of a worker, GB"], rows, 2)


@quick(rooms=20, sample=4)
def scale(frames: Path, cache: Path, rooms: int = 20_000, sample: int = 20) -> None:
    """A frame's cost in time, disk and memory, and the cost of resuming a large data set.

    FRAMES is a folder from `wholeroom synth`, and CACHE one that `wholeroom train` filled. `--sample` frames
    are completed, and half as many prepared.
    """
    folders = sorted(frames.glob("room*_view*"))[:2000]
    files = [path for folder in folders for path in (folder, *folder.iterdir())]
    files += {frames / f"{folder.name.partition('_')[0]}.json" for folder in folders}
    examples, held, _ = _traced(
        lambda: [Prepared(path) for path in sorted(cache.glob("*.safetensors"))[:500]]
    )
    pinholes = [example.path for example in examples if example.views_in_colour == 1]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (linked := scratch / "frames").mkdir()
        for folder in [folder for folder in folders if folder.name.endswith(("000", "001"))][:sample]:
            (linked / folder.name).symlink_to(folder.absolute())
        completing, peak = in_child(seconds_a_capture, linked, scratch / "rooms")
        completed = _disk(list((scratch / "rooms").rglob("*")), len(list((scratch / "rooms").iterdir())))
        run = Run(scratch, scratch / "cache")
        preparing = np.mean([timed(prepare, example_at(f), run)[1].cpu for f in folders[: sample // 2]])
        rows = [
            ("synth", None, *_disk(files, len(folders)), None),
            ("complete", completing, *completed, f"{peak / 1000:.2f} GB in all"),
            ("prepare", preparing, *_disk(pinholes, len(pinholes)), f"{held / len(examples):.0f} bytes"),
        ]
        table(["A frame in", "CPU time, s", "Disk, MB", "Inodes", "Memory"], rows, 2)
        table(["Rooms resumed", "CPU time, s", "Memory, MB"], [_resumed(frames, rooms, scratch / "links")])


def _disk(paths: list[Path], frames: int) -> tuple[float, float]:
    return sum(path.stat().st_blocks for path in paths) * 512 / frames / 1e6, len(paths) / frames


def _traced(call: Callable[[], object]) -> tuple[object, int, int]:
    """A call's result, and the bytes that Python holds after it and at its peak."""
    tracemalloc.start()
    try:
        return call(), *tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()


def _resumed(frames: Path, rooms: int, folder: Path) -> tuple[int, float, float]:
    """Resume a finished data set in which every room is a link to one real room."""
    folder.mkdir()
    settings = Settings()
    (folder / "dataset.json").write_text(json.dumps({"format_version": 1, "settings": vars(settings)}))
    for index in range(rooms):
        (folder / f"room{index:05d}.json").symlink_to(frames.absolute() / "room00000.json")
        for view in range(settings.views):
            (folder / f"room{index:05d}_view{view:03d}").symlink_to(frames.absolute() / "room00000_view000")
    _, seconds = timed(generate, folder, rooms, settings)
    *_, peak = _traced(lambda: generate(folder, rooms, settings))
    return rooms, seconds.cpu, peak / 1e6
