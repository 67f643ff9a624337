import json
import struct

import numpy as np
import pytest
import trimesh
from box_rooms import box, scene_of, sheet

from wholeroom.errors import InputError
from wholeroom.synth.assets.mesh import Material
from wholeroom.synth.gltf import write_scene


def test_a_scene_is_y_up_unmirrored_named_and_textured(tmp_path):
    texture = np.zeros((256, 256, 3), np.uint8)
    texture[:128, :128, 0] = 255  # the top left: small u, large v
    picture = sheet([(0, 4, 1), (1, 4, 1), (1, 4, 2), (0, 4, 2)], Material(texture=texture, emission=2))
    things = [box((1, 2, 0), (2, 4, 3), Material((0.2, 0.4, 0.6))), picture]
    things.append(box((0, 0, 0), (1, 1, 1), Material(glass=True)))
    write_scene(scene_of(things), tmp_path / "room.glb")

    loaded = trimesh.load_scene(tmp_path / "room.glb")
    matrix, name = loaded.graph["1_cabinet_part0"]
    cabinet = loaded.geometry[name].copy().apply_transform(matrix)
    np.testing.assert_allclose(cabinet.bounds, [[1, 0, -4], [2, 3, -2]])
    assert np.linalg.det(matrix) == pytest.approx(1)
    visual = loaded.geometry["2_picture_part0"].visual
    inset = 0.1 + 0.8 * visual.uv
    assert trimesh.visual.uv_to_color(inset, visual.material.baseColorTexture)[:, 0].tolist() == [
        0,
        0,
        0,
        255,
    ]

    data = (tmp_path / "room.glb").read_bytes()
    tree = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    nodes = {node["name"]: node for node in tree["nodes"]}
    assert nodes["1_cabinet"]["extras"] == {"class": "furniture", "category": "cabinet"}
    plain, glowing, glass = tree["materials"]
    np.testing.assert_allclose(
        plain["pbrMetallicRoughness"]["baseColorFactor"], [0.2, 0.4, 0.6, 1], atol=0.01
    )
    assert glowing["emissiveFactor"] == [1, 1, 1]
    assert glass["alphaMode"] == "BLEND"


def test_other_formats_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.glb"):
        write_scene(scene_of([]), tmp_path / "room.obj")
