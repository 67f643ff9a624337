"""How good the generator's rooms are."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness.command import quick
from benchmarks.harness.generated import generated_frames
from benchmarks.harness.report import table
from wholeroom.cameras import Pinhole
from wholeroom.capture.sources import list_examples
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, train
from wholeroom.synth import Catalogue, Renderer, Settings, generate_room, random_viewpoint
from wholeroom.synth.audit import faults, label_agreement
from wholeroom.synth.spatial.voxels import voxelise_scene


@quick(rooms=1)
def audit(rooms: int = 200, assets: list[Path] | None = None) -> None:
    """Objects that overlap, hover, leave the room or block a door, and whether voxels agree with pixels.

    A pixel agrees if it lies in or beside a voxel of its class.
    """
    catalogue, camera = Catalogue(assets or []), Pinhole.from_fov(65, 224, 168)
    faulty, objects, agreement = 0, 0, []
    for seed in range(rooms):
        scene = generate_room(seed, catalogue=catalogue)
        objects += sum(instance.mount != "building" for instance in scene.instances)
        for fault in faults(scene):
            print(f"Room {seed}, {scene.room_type}: {fault}", flush=True)
            faulty += 1
        renderer = Renderer(scene)
        pose = random_viewpoint(scene, renderer, camera, np.random.default_rng(seed))
        agreement.append(
            100 * label_agreement(renderer.view(camera, pose), camera, pose, voxelise_scene(scene))
        )
    row = rooms, objects, faulty, np.mean(agreement), min(agreement)
    table(["Rooms", "Objects", "Faults", "Pixels that agree, %", "In the worst frame"], [row], 2)


@quick(rooms=1, views=1, steps=1, crop=16, limit=1)
def realism(
    work: Path,
    real: Path,
    assets: list[Path] | None = None,
    rooms: int = 40,
    views: int = 4,
    steps: int = 100,
    crop: int = 48,
    limit: int | None = None,
) -> None:
    """What each kind of realism is worth: a 2D head is trained without it, and scored on real pixels.

    REAL holds frame folders with labels.png. A stopped run resumes.
    """
    full = Settings(seed=10, views=views, assets=tuple(map(str, assets or ())))
    variants = {
        "everything": full,
        "no textures": replace(full, without=("textures",)),
        "no clutter": replace(full, without=("clutter",)),
        "no shadows": replace(full, without=("shadows",)),
        "perfect sensors": replace(full, without=("camera",), sensors=("clean",)),
    }
    scored = [entry.path for entry in list_examples(real)[:limit]]

    def rows() -> Iterator[tuple]:
        for name, settings in variants.items():
            model, recipe = (
                work / "realism" / name,
                Recipe(pixel_steps=steps, voxel_steps=1, crop=crop, held_out=0),
            )
            train(generated_frames(work, rooms, settings), model, recipe)
            yield (
                name,
                *(evaluate(scored, model=model, depth_only=only)["pixels"]["miou"] for only in (False, True)),
            )

    table(["Trained with", "mIoU with colour", "By depth alone"], rows())
