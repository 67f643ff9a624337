"""What falls when an object is taken away, against PyBullet on the true meshes of generated rooms."""

from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

import wholeroom
from benchmarks.accuracy.objects import MIN_IOU, box_iou
from benchmarks.harness.changed_rooms import true_box
from benchmarks.harness.command import quick
from benchmarks.harness.generated import SEED, generated_frames
from benchmarks.harness.report import Targets, table
from wholeroom.scene.parts import Box
from wholeroom.synth import Scene, Settings, generate_room

FELL, NEAR = 0.05, 0.05  # metres


@quick(rooms=1)
def falling(work: Path, rooms: int = 30, seed: int = SEED) -> Targets:
    """Each room is completed from a panorama, and its objects are paired with true ones at an IoU of 0.25.

    An object agrees if the same paired objects fall without it in both rooms. It agrees strictly if, besides,
    something falls in both or in neither, counting true things that are not listed. Most objects bear
    nothing, so the table also has the score of the answer "nothing falls". It needs `pip install pybullet`.
    """
    rows = []
    for index, folder in enumerate(generated_frames(work, rooms, Settings(seed, 1, "panorama"))):
        scene = generate_room([seed, index])
        room = wholeroom.complete(folder / "depth.png", folder / "rgb.jpg", camera="panorama")
        true_from_found = np.loadtxt(folder / "pose.txt") @ np.linalg.inv(room.world_from_camera)
        paired, truth = _paired([box.moved(true_from_found) for box in room.objects], scene), _TrueRoom(scene)
        for own in room.stability():
            if own.box.id in paired:
                true, found = truth.falling(paired[own.box.id]), {paired.get(box.id) for box in own.falls}
                among = true & set(paired.values())
                agrees = among == found - {None}
                rows.append((agrees, agrees and bool(true) == bool(found), not among, not true))
        truth.close()
    scores = np.array(rows)
    groups = {"All": scores, "Those that bear a paired object": scores[~scores[:, 2]]}
    headings = "Objects", "Count", "Agree, %", "Strictly", "Nothing falls, %", "Strictly"
    table(headings, [(name, len(own), *100 * own.mean(0)) for name, own in groups.items() if len(own)])
    return {"85% agree": scores[:, 0].mean() >= 0.85}


def _paired(listed: list[Box], scene: Scene) -> dict[int, int]:
    """From ids to indices into the scene's instances."""
    things = [i for i, one in enumerate(scene.instances) if one.mount != "building"]
    true = [true_box(scene.instances[i]) for i in things]
    overlaps = np.reshape([box_iou(a, b) for a in listed for b in true], (len(listed), len(true)))
    pairs = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    return {listed[i].id: things[j] for i, j in pairs if overlaps[i, j] >= MIN_IOU}


class _TrueRoom:
    """Bullet's concave meshes cannot move, so one thing at a time is let go, as its hull, among all the rest.

    It falls if it ends over 5 cm lower than it does with nothing taken away. Then it is taken away too.
    """

    def __init__(self, scene: Scene) -> None:
        import pybullet
        from pybullet_utils.bullet_client import BulletClient

        self._scene, self._client, self._mesh = scene, BulletClient(pybullet.DIRECT), pybullet.GEOM_MESH
        self._client.setGravity(0, 0, -9.81)
        self._points = [one.vertices().astype(float) for one in scene.instances]
        self._bounds = np.array([(own.min(0) - NEAR, own.max(0) + NEAR) for own in self._points])
        self._loose = {i for i, one in enumerate(scene.instances) if one.mount in ("floor", "furniture")}
        self._shapes: dict[int, list[int]] = {}

    def falling(self, removed: int) -> set[int]:
        gone = {removed}
        while True:
            near = {i for own in gone for i in self._near(own) & self._loose if self._is_higher(i, own)}
            fell = {i for i in near - gone if self._drop(i, gone) > self._drop(i, set()) + FELL}
            if not fell:
                break
            gone |= fell
        return gone - {removed}

    def close(self) -> None:
        self._client.disconnect()

    def _is_higher(self, index: int, other: int) -> bool:
        return self._bounds[index, 0, 2] > self._bounds[other, 0, 2] + 0.01

    def _near(self, index: int) -> set[int]:
        low, high = self._bounds[index]
        return set(np.flatnonzero(((self._bounds[:, 0] < high) & (self._bounds[:, 1] > low)).all(1))) - {
            index
        }

    def _drop(self, index: int, gone: set[int]) -> float:
        client, points = self._client, self._points[index]
        centre = (points.min(0) + points.max(0)) / 2
        centre[2] -= 0.25 * np.ptp(points[:, 2])  # a lamp or a monitor has its weight in its foot
        bodies = [
            client.createMultiBody(0, shape) for own in self._near(index) - gone for shape in self._solid(own)
        ]
        extremes = points[(points @ np.random.default_rng(0).normal(size=(3, 200))).argmax(0)]
        hull = client.createCollisionShape(self._mesh, vertices=np.unique(extremes, axis=0) - centre)
        body = client.createMultiBody(1, hull, basePosition=centre)
        for _ in range(100):  # of 1/240 s
            client.stepSimulation()
        height = client.getBasePositionAndOrientation(body)[0][2]
        for own in (*bodies, body):
            client.removeBody(own)
        return centre[2] - height

    def _solid(self, index: int) -> list[int]:
        if index not in self._shapes:
            triangles = self._scene.instances[index].triangles().astype(float)
            chunks = [own.reshape(-1, 3) for own in np.array_split(triangles, len(triangles) // 20_000 + 1)]
            self._shapes[index] = [
                self._client.createCollisionShape(self._mesh, vertices=own, indices=list(range(len(own))))
                for own in chunks
            ]
        return self._shapes[index]
