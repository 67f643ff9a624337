"""Rooms made of boxes, whose depth has a closed form."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from wholeroom.cameras import pixel_rays
from wholeroom.synth.assets.mesh import Asset, Material, Part
from wholeroom.synth.scene import Instance, Scene


def box(low, high, material=None, mount="floor", kind="cabinet"):
    low, high = np.array(low, float), np.array(high, float)
    mesh = trimesh.creation.box(high - low)
    vertices = mesh.vertices.astype(np.float32)
    part = Part(vertices, mesh.faces.astype(np.int32), vertices[:, :2], material or Material())
    return Instance(Asset(kind, "cabinet", (part,)), pose((low + high) / 2), mount)


def sheet(corners, material):
    """A quadrilateral whose uv runs (0, 0), (1, 0), (1, 1), (0, 1)."""
    uv = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)
    part = Part(np.array(corners, np.float32), np.array([[0, 1, 2], [0, 2, 3]], np.int32), uv, material)
    return Instance(Asset("picture", "picture", (part,)), np.eye(4), "wall")


def scene_of(instances, outline=((0, 0), (5, 0), (5, 4), (0, 4)), **more):
    return Scene("office", np.array(outline, float), 2.6, list(instances), **more)


def pose(position, degrees=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = position
    return matrix


def cast(boxes, camera, room_from_camera):
    """Depth (0 for a miss) and the index of the box (low, high) that each pixel sees (-1 for a miss)."""
    rays = pixel_rays(camera) @ room_from_camera[:3, :3].T + 1e-12
    depths = []
    for bounds in boxes:
        slabs = (np.array(bounds) - room_from_camera[:3, 3]) / rays[..., None, :]
        enter, leave = slabs.min(-2).max(-1), slabs.max(-2).min(-1)
        depths.append(np.where((enter < leave) & (leave > 0), np.where(enter > 0, enter, leave), np.inf))
    depth = np.min(depths, 0)
    hit = np.isfinite(depth)
    return np.where(hit, depth, 0).astype(np.float32), np.where(hit, np.argmin(depths, 0), -1)
