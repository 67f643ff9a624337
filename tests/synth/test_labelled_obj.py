import numpy as np
import pytest
import shapely
import trimesh

from wholeroom.classes import CEILING, CHAIR, FLOOR, OBJECTS, WALL
from wholeroom.errors import InputError
from wholeroom.synth.labelled_obj import load

PLAN = np.array([(0, 0), (5, 0), (5, 2), (3, 2), (3, 4), (0, 4)])  # an L of 16 m²


def box(low, high):
    return trimesh.creation.box(bounds=(low, high)).triangles


def walls():
    quads = [
        [(*a, 0), (*b, 0), (*b, 2.5), (*a, 2.5)] for a, b in zip(PLAN, np.roll(PLAN, -1, 0), strict=True)
    ]
    return np.array(quads)[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3, 3)


def write(path, objects, scale=1.0):
    """From z up to a y-up file, turned by 20° and with its floor at 0.3."""
    file_from_room = trimesh.transformations.euler_matrix(np.radians(20), 0, -np.pi / 2, "szyx")[:3, :3]
    lines, count = [], 0
    for name, triangles in objects.items():
        lines.append(f"o {name}")
        for triangle in (triangles @ file_from_room.T + (0, 0.3, 0)) * scale:
            lines += [f"v {x} {y} {z}" for x, y, z in triangle] + [f"f {count + 1} {count + 2} {count + 3}"]
            count += 3
    path.write_text("\n".join(lines))
    return path


def test_a_shell_of_bare_walls_comes_back_square_and_unmirrored(tmp_path):
    things = {
        "Walls.003": walls(),
        "door": box((1, -0.02, 0), (1.9, 0.02, 2)),
        "chair_2": box((4, 0.5, 0), (4.5, 1, 0.9)),
        "floorLamp": box((0.2, 3, 0), (0.5, 3.3, 1.5)),
    }
    scene = load(write(tmp_path / "office3.obj", things))
    outline = shapely.Polygon(scene.outline)
    assert outline.exterior.is_ccw
    assert outline.hausdorff_distance(shapely.Polygon(PLAN)) < 0.02
    assert (scene.room_type, scene.height) == ("office", pytest.approx(2.5))
    found = {(one.asset.label, one.mount): one for one in scene.instances}
    building = {(label, "building") for label in (WALL, FLOOR, CEILING, OBJECTS)}
    assert found.keys() == building | {(CHAIR, "floor"), (OBJECTS, "floor")}
    assert found[CHAIR, "floor"].room_from_asset[:3, 3] == pytest.approx((4.25, 0.75, 0), abs=1e-3)
    assert shapely.Polygon(scene.doorways[0]).hausdorff_distance(shapely.box(1, 0, 1.9, 0.8)) < 0.02


def test_a_cupboard_faces_away_from_its_wall(tmp_path):
    things = {"wall": box((0, 0, 0), (4, 3, 2.6)), "cabinet": box((0.02, 1, 0), (0.42, 2, 1))}
    (cabinet,) = load(write(tmp_path / "a.obj", things)).of_kind("cabinet")
    assert cabinet.room_from_asset[:3, :3] @ (0, -1, 0) == pytest.approx((1, 0, 0), abs=1e-3)
    assert cabinet.asset.size == pytest.approx((1, 0.4, 1), abs=1e-3)


def test_a_box_named_wall_gives_its_floor_and_ceiling(tmp_path):
    scene = load(write(tmp_path / "a.obj", {"wall": box((0, 0, 0), (4, 3, 2.6))}))
    faces = {one.asset.label: len(one.asset.parts[0].faces) for one in scene.instances}
    assert faces == {WALL: 8, FLOOR: 2, CEILING: 2}


def test_bad_files_are_refused(tmp_path):
    (tmp_path / "noise.obj").write_bytes(np.random.default_rng(0).bytes(2000))
    (tmp_path / "cut.obj").write_text("o wall\nv 0 0 0\nf 1 2 3\n")
    for path, cause in [
        (tmp_path / "absent.obj", "cannot be read"),
        (tmp_path / "noise.obj", "no walls|not a valid"),
        (tmp_path / "cut.obj", "not a valid"),
        (write(tmp_path / "unnamed.obj", {"Cube": walls()}), "no walls"),
        (write(tmp_path / "centimetres.obj", {"wall": walls()}, 100), "metres"),
        (write(tmp_path / "open.obj", {"wall": walls()[:2]}), "enclose no room"),
    ]:
        with pytest.raises(InputError, match=cause):
            load(path)


def test_real_layouts_hold_their_furniture(real_data):
    paths = sorted((real_data / "scenes").glob("*.obj"))
    assert paths
    for path in paths:
        scene = load(path)
        outline = shapely.Polygon(scene.outline)
        assert outline.area > 10
        assert {WALL, FLOOR, CEILING} <= {one.asset.label for one in scene.instances}
        for one in scene.instances:
            if one.mount == "floor":
                assert outline.contains(shapely.Point(one.room_from_asset[:2, 3]))
                assert abs(one.room_from_asset[2, 3]) < 0.02
