"""A generated miniature of Stanford 2D-3D-S, from its published description and none of our geometry."""

import json

import h5py
import numpy as np
from PIL import Image

CORNER = np.array([-14.0, 21.0, 3.0])  # of the room, in its area: an upper storey, far from the origin
SIZE = np.array([4.4, 3.2, 2.6])
DOORWAY = np.array([[4.39, 1.0, 0.0], [4.41, 1.8, 2.0]])  # open, with a hallway behind it
THINGS = {  # no turn or mirror maps these onto themselves
    "table_1": np.array([[2.4, 0.3, 0.70], [3.8, 1.0, 0.74]]),
    "bookcase_1": np.array([[0.3, 2.8, 0.0], [1.5, 3.2, 1.9]]),
    "board-1": np.array([[0.0, 0.8, 1.0], [0.1, 2.0, 1.9]]),
    "column_1": np.array([[4.0, 2.8, 0.0], [4.4, 3.2, 2.6]]),
}
STEP = 0.0115  # metres between points, about the data set's


def _face(low, high, axis, side):
    lines = [np.arange(a + STEP / 2, b, STEP) for a, b in zip(low, high, strict=True)]
    lines[axis] = [(low, high)[side][axis]]
    return np.stack(np.meshgrid(*lines), -1).reshape(-1, 3)


def room_objects():
    """Each object's points, in the area's axes."""
    zero = np.zeros(3)
    objects = {"floor_1": _face(zero, SIZE, 2, 0), "ceiling_1": _face(zero, SIZE, 2, 1)}
    for number in range(4):
        wall = _face(zero, SIZE, *divmod(number, 2))
        objects[f"wall_{number + 1}"] = wall[~((wall > DOORWAY[0]) & (wall < DOORWAY[1])).all(1)]
    for name, box in THINGS.items():
        points = np.vstack([_face(*box, *divmod(face, 2)) for face in range(6)])
        objects[name] = points[((points > 0) & (points < SIZE)).all(1)]
    return {name: points + CORNER for name, points in objects.items()}


def write_cloud(area, rooms):
    """MATLAB 7.3: HDF5, with arrays transposed, text as UTF-16 and arrays of structs as references."""
    (area / "3d").mkdir(parents=True, exist_ok=True)
    with h5py.File(area / "3d" / "pointcloud.mat", "w", userblock_size=512) as file:
        heap = file.create_group("#refs#")

        def store(group, name, value):
            if isinstance(value, list):
                node, kind = group.create_group(name), "struct"
                for key in value[0]:
                    if len(value) == 1:
                        store(node, key, value[0][key])
                    else:
                        cells = [[store(heap, str(len(heap)), one[key]).ref] for one in value]
                        node.create_dataset(key, data=cells, dtype=h5py.ref_dtype)
            elif isinstance(value, str):
                node, kind = group.create_dataset(name, data=[[ord(c)] for c in value], dtype="u2"), "char"
            else:
                node = group.create_dataset(name, data=value.T if value.size else np.zeros(2, "u8"))
                kind = "double"
                if not value.size:
                    node.attrs["MATLAB_empty"] = np.uint8(1)
            node.attrs["MATLAB_class"] = np.bytes_(kind)
            return node

        spaces = [
            {"name": room, "object": [{"name": name, "points": points} for name, points in objects.items()]}
            for room, objects in rooms.items()
        ]
        name = area.name.capitalize().rstrip("ab")
        store(file, name, [{"name": name, "Disjoint_Space": spaces}])


def _about(axis, angle):
    matrix, (a, b) = np.eye(3), ((axis + 1) % 3, (axis + 2) % 3)
    matrix[[a, a, b, b], [a, b, a, b]] = np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)
    return matrix


def write_panorama(area, room, eye, heading, *, spoil=lambda image: image, width=512):
    """From `eye` in the room, slightly tilted. At a heading of 0 radians the centre column looks along +y."""
    euler = np.array([np.pi / 2 + 0.03, -0.02, heading])
    right, up, back = (_about(2, euler[2]) @ _about(1, euler[1]) @ _about(0, euler[0])).T  # Blender's camera
    turn = 2 * np.pi * (np.arange(width) + 0.5)[None, :, None] / width - np.pi
    rise = np.pi / 2 - 2 * np.pi * (np.arange(width // 2) + 0.5)[:, None, None] / width
    rays = np.cos(rise) * (np.sin(turn) * right - np.cos(turn) * back) + np.sin(rise) * up
    exits = np.maximum(-np.array(eye) / rays, (SIZE - eye) / rays)
    ranges, shade = exits.min(-1), 230 - 25 * exits.argmin(-1)
    ends = eye + rays * ranges[..., None]
    ranges[((ends > DOORWAY[0]) & (ends < DOORWAY[1])).all(-1)] += 1.5
    for number, (low, high) in enumerate(THINGS.values()):
        a, b = (low - eye) / rays, (high - eye) / rays
        entry = np.minimum(a, b).max(-1)
        hit = (entry > 0) & (entry < np.maximum(a, b).min(-1)) & (entry < ranges)
        ranges[hit], shade[hit] = entry[hit], 60 + 30 * number
    depth = np.rint(512 * ranges).astype(np.uint16)
    depth[: width // 40] = 65535
    rgba = np.dstack([shade] * 3 + [np.full_like(shade, 255)]).astype(np.uint8)
    rgba[: width // 14] = rgba[-width // 14 :] = 0

    x, y, z = CORNER + eye
    if area.name == "area_5b":  # whose poses are a quarter turn and a step from its points
        x, y, euler[2] = 6.226 - y, x + 4.097, heading + np.pi / 2
    pose = {"camera_location": [x, y, z], "final_camera_rotation": euler.tolist(), "room": f"{room}_1"}
    for kind in ("depth", "rgb", "pose"):
        (area / "pano" / kind).mkdir(parents=True, exist_ok=True)
    stem = f"camera_{len(list(area.glob('pano/pose/*'))):032x}_{room}_frame_equirectangular_domain_"
    Image.fromarray(spoil(depth)).save(area / "pano" / "depth" / f"{stem}depth.png")
    Image.fromarray(spoil(rgba)).save(area / "pano" / "rgb" / f"{stem}rgb.png")
    (area / "pano" / "pose" / f"{stem}pose.json").write_text(json.dumps(pose))
