"""Generate a data set: in parallel, the same bytes whatever the worker count, and resumable."""

import json
import multiprocessing
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from wholeroom.atomic import staged
from wholeroom.errors import InputError
from wholeroom.synth.card import write_card
from wholeroom.synth.furnish import generate_room
from wholeroom.synth.gltf import write_scene
from wholeroom.synth.inputs import read_inputs
from wholeroom.synth.settings import Settings
from wholeroom.synth.shoot import Shoot

FORMAT_VERSION = 1
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
_worker_inputs = lru_cache(maxsize=1)(read_inputs)


def generate(
    folder: str | Path,
    rooms: int,
    settings: Settings | None = None,
    *,
    workers: int | None = None,
    progress: Callable[[int], None] = lambda done: None,
) -> dict[str, str]:
    """Fill `folder` with `rooms` rooms, keeping those that an earlier run finished.

    `progress` gets the count of finished rooms. Returns the broken assets skipped, with the reasons.
    Workers are spawned processes, so a script must call this under `if __name__ == "__main__":`.
    """
    folder, settings = Path(folder), settings or Settings()
    if rooms < 1 or (workers is not None and workers < 1):
        raise InputError("--rooms and --workers must be at least 1")
    unlisted = read_inputs(
        settings
    ).catalogue.skipped  # read now, so that a bad file is refused before anything is written
    with _claimed(folder, settings):
        missing = [index for index in range(rooms) if not (folder / f"{_name(index)}.json").exists()]
        progress(rooms - len(missing))
        spawn = multiprocessing.get_context("spawn")
        with _single_threaded_children(), ProcessPoolExecutor(workers, spawn) as pool:
            finished = pool.map(partial(write_room, folder, settings), missing)
            for done, _ in enumerate(finished, rooms - len(missing) + 1):
                progress(done)
    return write_card(folder, settings, unlisted)


def write_room(folder: Path, settings: Settings, index: int) -> None:
    """One room's frames. Its summary is written last and marks it as finished."""
    inputs, name = _worker_inputs(settings), _name(index)
    rng = np.random.default_rng([settings.seed, index, 1])
    inputs.catalogue.skipped.clear()
    scene = generate_room(
        [settings.seed, index],
        room_type=str(rng.choice(settings.room_types)) if settings.room_types else None,
        plan=inputs.plan,
        height=settings.height,
        catalogue=inputs.catalogue,
        pictures=inputs.pictures,
        terms=settings.terms,
        clutter="clutter" not in settings.without,
    )
    with staged(folder) as scratch:
        Shoot(scene, inputs.camera, settings, rng).write(scratch, name)
        if "gltf" in settings.exports:
            write_scene(scene, scratch / f"{name}.glb")
        for entry in scratch.iterdir():  # a run may have been killed half-way through moving these in
            shutil.rmtree(folder / entry.name, ignore_errors=True)
    summary = {
        "room_type": scene.room_type,
        "credits": sorted({instance.asset.credit for instance in scene.instances if instance.asset.credit}),
        "skipped": inputs.catalogue.skipped,
    }
    with staged(folder) as scratch:
        (scratch / f"{name}.json").write_text(json.dumps(summary, sort_keys=True))


def _name(index: int) -> str:
    return f"room{index:05d}"


@contextmanager
def _claimed(folder: Path, settings: Settings) -> Iterator[None]:
    """Start a data set in an empty folder, or carry on with the same one."""
    manifest = folder / "dataset.json"
    wanted = json.dumps({"format_version": FORMAT_VERSION, "settings": asdict(settings)}, indent=1)
    if manifest.exists() and not _same_settings(manifest, wanted):
        raise InputError(
            f"{folder} holds a data set made with other settings (see its dataset.json); "
            "repeat them or choose another folder"
        )
    if not manifest.exists() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} holds other files; choose a new or empty folder")
    for leftover in list(folder.glob(".partial-????????/new")):  # of version 0.1; `staged` clears its own
        shutil.rmtree(leftover.parent)
    with staged(folder) as scratch:
        (scratch / manifest.name).write_text(wanted)
    try:
        yield
    except InputError:
        if not any(folder.glob("room*")):
            manifest.unlink()  # or it would refuse the corrected command
        raise


def _same_settings(manifest: Path, wanted: str) -> bool:
    """A setting that the manifest is too old to name had its default."""
    try:
        stored = json.loads(manifest.read_bytes())
        stored["settings"] = json.loads(json.dumps(asdict(Settings()))) | stored["settings"]
    except (ValueError, TypeError, KeyError):
        return False
    return bool(stored == json.loads(wanted))


@contextmanager
def _single_threaded_children() -> Iterator[None]:
    """Libraries read these when they load, which in a worker is before any code of ours runs."""
    before = {name: os.environ[name] for name in _ONE_THREAD if name in os.environ}
    os.environ.update(_ONE_THREAD)
    try:
        yield
    finally:
        for name in _ONE_THREAD:
            del os.environ[name]
        os.environ.update(before)
