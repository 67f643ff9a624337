"""Fitting the generator's models to furniture made of boxes, and exporting them."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from built_rooms import build, chair, on_legs, photographed, placed, shell
from pxr import Usd, UsdGeom
from pytest import approx
from simulated_rooms import drift, simulation

from wholeroom import InputError
from wholeroom import classes as c
from wholeroom.scene.parts import Instances, LabelledMesh

CHAIR, TABLE = (-0.9, 1.0, -2.0), (1.7, 0.9, 0.3)  # x, y and yaw


@pytest.fixture(scope="module")
def room():
    """Each of its boxes is 17 cm out of place, 8° askew, and has no front."""
    true = build([*shell(), *chair(*CHAIR), *placed(on_legs(c.TABLE, 1.4, 0.8, 0.75), *TABLE)])
    boxes = [
        replace(box, centre=tuple(np.add(box.centre, (0.13, -0.11, 0))), yaw=box.yaw + 0.14, facing=None)
        for box in true.instances.boxes
    ]
    return replace(true, stored_instances=Instances(tuple(boxes), true.instances.ids))


@pytest.fixture(scope="module")
def fits(room):
    return {fit.box.name: fit for fit in room.fit_furniture()}


def test_a_model_is_moved_on_to_what_was_measured(fits):
    seat, table = fits["chair"].box, fits["table"].box
    assert seat.centre[:2] == approx(CHAIR[:2], abs=0.07) and table.centre[:2] == approx(TABLE[:2], abs=0.1)
    assert np.cos(seat.facing - CHAIR[2] - np.pi / 2) > 0.98
    assert table.yaw == approx(TABLE[2], abs=0.05) and table.size[2] == approx(0.75, abs=0.03)
    assert fits["table"].error < 0.4 and fits["table"].design.startswith("table")


def test_a_room_with_only_a_surface_is_fitted_too(room):
    slabs = placed(on_legs(c.TABLE, 1.4, 0.8, 0.75), *TABLE)
    turned = trimesh.transformations.rotation_matrix(TABLE[2], (0, 0, 1))
    mesh = trimesh.util.concatenate(
        [trimesh.creation.box(own.size, turned).apply_translation(own.centre) for own in slabs]
    ).subdivide_to_size(0.04)
    count = len(mesh.vertices)
    surface = LabelledMesh(np.float32(mesh.vertices), mesh.faces, np.full(count, c.TABLE), np.ones(count))
    (fit,) = replace(room, views=(), surface=surface, stored_structure=room.structure).fit_furniture()
    inside = [box.contains(mesh.vertices, 0.02).mean() for box in (room.object(fit.box.id), fit.box)]
    assert inside[0] < 0.85 and inside[1] > 0.92


def test_furniture_that_holds_something_keeps_its_height(room):
    seat, table = (next(box for box in room.objects if box.name == name) for name in ("chair", "table"))
    tall = replace(table, centre=(*table.centre[:2], 0.42), size=(*table.size[:2], 0.84))
    for support, height in ("floor", 0.75), (table.id, 0.84):
        boxes = replace(seat, support=support), tall
        fits = replace(room, stored_instances=Instances(boxes, room.instances.ids)).fit_furniture()
        assert fits[1].box.size[2] == approx(height, abs=0.03)


def test_like_chairs_share_a_model():
    places = (-0.9, 1.0, -2.0), (1.2, 1.1, 0.4), (1.5, -0.6, 2.5), (-1.2, -0.5, 1.0)
    fits = build([*shell(), *(part for place in places for part in chair(*place))]).fit_furniture()
    assert len(fits) == 4 and len({fit.design for fit in fits}) == 1


def test_what_the_user_placed_is_left_alone(room):
    seat = next(box for box in room.objects if box.name == "chair")
    assert [fit.box.name for fit in room.moved(seat, by=(0, -0.3)).fit_furniture()] == ["table"]


def test_the_glb_holds_each_model_where_it_was_measured(room, fits, tmp_path):
    scene = trimesh.load(room.export(tmp_path / "a.glb", furniture=True)[0])
    for name, fit in fits.items():
        matrix, geometry = scene.graph[f"{name} {fit.box.id}"]
        mesh = scene.geometry[geometry].copy().apply_transform(matrix)
        points = mesh.vertices[:, [0, 2, 1]] * (1, -1, 1)
        assert len(mesh.faces) == 2 * len(fit.faces) and fit.box.contains(points, 1e-3).all()
        if name == "chair":  # its back is at the back
            ahead = np.cos(CHAIR[2] + np.pi / 2), np.sin(CHAIR[2] + np.pi / 2)
            assert (points[points[:, 2] > 0.75, :2].mean(0) - CHAIR[:2]) @ ahead < -0.1


def test_usdz_and_mujoco_hold_them_too(room, fits, tmp_path):
    fit = fits["table"]
    stage = Usd.Stage.Open(str(room.export(tmp_path / "a.usdz", furniture=True)[0]))
    prim = stage.GetPrimAtPath(f"/Room/objects/table_{fit.box.id}")
    assert prim.GetAttribute("userProperties:design").Get() == fit.design
    assert len(UsdGeom.Mesh(prim.GetChild("shape")).GetPointsAttr().Get()) == len(fit.vertices)
    model, data = simulation(room.export(tmp_path / "a.xml", furniture=True)[0])
    assert 2 * len(fit.faces) in model.mesh_facenum and drift(model, data, 1).max() < 0.001


def test_other_formats_and_photographs_are_refused(room, tmp_path):
    with pytest.raises(InputError, match="is for the clean model"):
        room.export(tmp_path / "a.obj", furniture=True)
    with pytest.raises(InputError, match="no measured depth"):
        photographed(room).fit_furniture()
