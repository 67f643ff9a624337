"""Check seeded rooms for overlaps, escapes, blocked doors and hovering, and their voxels against pixels."""

import argparse
from pathlib import Path

import numpy as np

from wholeroom.cameras import Pinhole
from wholeroom.synth import Catalogue, Renderer, generate_room, random_viewpoint
from wholeroom.synth.audit import faults, label_agreement
from wholeroom.synth.spatial.voxels import voxelise_scene

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rooms", type=int, default=200)
parser.add_argument("--assets", type=Path, action="append", default=[])
args = parser.parse_args()

catalogue, camera = Catalogue(args.assets), Pinhole.from_fov(65, 224, 168)
count, things, agreement = 0, 0, []
for seed in range(args.rooms):
    scene = generate_room(seed, catalogue=catalogue)
    things += sum(instance.mount != "building" for instance in scene.instances)
    for fault in faults(scene):
        print(f"room {seed}, {scene.room_type}: {fault}", flush=True)
        count += 1
    renderer = Renderer(scene)
    pose = random_viewpoint(scene, renderer, camera, np.random.default_rng(seed))
    agreement.append(label_agreement(renderer.view(camera, pose), camera, pose, voxelise_scene(scene)))
print(f"{count} faults among {things} things in {args.rooms} rooms")
print(
    f"pixels in or beside a voxel of their class: {np.mean(agreement):.2%}; worst frame {min(agreement):.2%}"
)
