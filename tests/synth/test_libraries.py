import io
import zipfile

import numpy as np
import pytest
import trimesh
from PIL import Image

from wholeroom.errors import InputError
from wholeroom.synth.assets import Catalogue, Material, Part, cache, files
from wholeroom.synth.assets.finishes import Finishes
from wholeroom.synth.assets.importing import UNPAINTED
from wholeroom.synth.assets.keywords import classify
from wholeroom.synth.assets.reduction import reduce
from wholeroom.synth.assets.supports import find_supports

# A chair in the asset frame: a seat, a back at +y, and one arm, at +x, to show mirroring.
CHAIR = [
    ((-0.25, -0.25, 0), (0.25, 0.25, 0.45)),
    ((-0.25, 0.2, 0.45), (0.25, 0.25, 0.9)),
    ((0.2, -0.25, 0.45), (0.25, 0.2, 0.6)),
]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("WHOLEROOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "assets"


def boxes(bounds):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=corners) for corners in bounds])


def part(mesh):
    return Part(mesh.vertices.astype("f4"), mesh.faces, np.zeros((len(mesh.vertices), 2), "f4"), Material())


def chair(axes):
    """In a file's frame, at an odd scale; `axes` takes the asset's x, y and z to the file's."""
    mesh = boxes(CHAIR)
    return trimesh.Trimesh(np.stack(axes(*mesh.vertices.T), 1) * 37 + 5, mesh.faces)


def y_up(x, y, z):
    return x, z, -y


def library(path, meshes, *, extra="", mtl="Kd 0.2 0.4 0.6"):
    picture = io.BytesIO()
    Image.new("RGB", (8, 4), (200, 10, 10)).save(picture, "png")
    catalogue = "license=CC0\n" + extra
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for n, mesh in enumerate(meshes, 1):
            catalogue += f"\nname#{n}=Chair\ncreator#{n}=Caf\\u00e9\nmodel#{n}=/m/{n}.obj"
            catalogue += f"\nwidth#{n}=50\ndepth#{n}=50\nheight#{n}=90"
            if not isinstance(mesh, str):
                lines = [
                    "mtllib a.mtl",
                    "vt 0 0",
                    "usemtl a",
                    *(f"v {x} {y} {z}" for x, y, z in mesh.vertices),
                ]
                mesh = "\n".join(lines + [f"f {a}/1 {b}/1 {c}/1" for a, b, c in mesh.faces + 1])
            archive.writestr(f"m/{n}.obj", mesh)
        archive.writestr("m/a.mtl", f"newmtl a\n{mtl}\n")
        archive.writestr("m/a.png", picture.getvalue())
        archive.writestr("PluginFurnitureCatalog.properties", catalogue)
    return path


def draw(catalogue, seed=0, size=None, kind="chair"):
    rng = np.random.default_rng(seed)
    if not isinstance(catalogue, Catalogue):
        catalogue = Catalogue([catalogue], library_share=1)
    return catalogue.draw(kind, rng, Finishes(rng, ()), size)


def contents(asset):
    return [(p.vertices.tobytes(), p.uv.tobytes(), p.material.colour) for p in asset.parts], asset.supports


def assert_is_the_chair(asset):
    assert asset.credit
    vertices = np.concatenate([p.vertices for p in asset.parts]) / asset.size * (0.5, 0.5, 0.9)
    distances = np.linalg.norm(vertices[:, None] - boxes(CHAIR).vertices, axis=2)
    assert distances.min(1).max() < 1e-3
    assert 0.7 < asset.size[2] < 1.1
    assert asset.supports[0].centre[2] == pytest.approx(asset.size[2] / 2, abs=1e-3)


def test_a_library_model_is_metric_upright_and_credited(tmp_path):
    asset = draw(library(tmp_path / "a.sh3f", [chair(y_up)]))
    assert_is_the_chair(asset)
    assert asset.credit == "Chair, by Café, CC0"
    assert asset.size == pytest.approx((0.5, 0.5, 0.9), rel=0.1)


def test_model_rotation_is_applied(tmp_path):
    z_up = chair(lambda x, y, z: (x, y, z))
    assert_is_the_chair(
        draw(library(tmp_path / "a.sh3f", [z_up], extra="modelRotation#1=1 0 0 0 0 1 0 -1 0"))
    )


@pytest.mark.parametrize(
    ("name", "axes"),
    [
        ("chair/train/chair_0001.off", lambda x, y, z: (x, y, z)),
        ("Chairs/one.glb", y_up),
        ("chair/one.obj", y_up),
        ("03001627/1a/models/model_normalized.obj", lambda x, y, z: (-x, z, y)),
        ("03001627/1a/model.obj", lambda x, y, z: (-y, z, -x)),
    ],
)
def test_class_folders_are_scaled_turned_and_painted(tmp_path, name, axes):
    path = tmp_path / "models" / name
    path.parent.mkdir(parents=True)
    chair(axes).export(path)
    if path.suffix == ".off":
        path.write_text(path.read_text().replace("OFF\n", "OFF"))  # as in many of ModelNet's files
    asset = draw(tmp_path / "models")
    assert_is_the_chair(asset)
    assert all(p.material is not UNPAINTED for p in asset.parts)


def test_a_given_size_is_exact_or_the_model_is_passed_over(tmp_path):
    path = library(tmp_path / "a.sh3f", [chair(y_up)])
    near, far = draw(path, size=(0.55, 0.45, 0.9)), draw(path, size=(0.8, 0.5, 0.9))
    assert near.credit
    assert near.size[:2] == pytest.approx((0.55, 0.45))
    assert far.credit is None
    assert draw(path, kind="sofa").credit is None


def test_materials_follow_the_file_and_not_a_stale_cache(tmp_path):
    path = tmp_path / "a.sh3f"
    textured = draw(library(path, [chair(y_up)], mtl="map_Kd a.png")).parts[0].material
    assert textured.texture.shape == (256, 256, 3)
    assert (textured.texture == (200, 10, 10)).all()
    assert not textured.glass
    assert draw(library(path, [chair(y_up)], mtl="Kd 1 1 1\nd 0.3")).parts[0].material.glass


def test_broken_models_are_named_and_history_changes_nothing(tmp_path, cache_folder):
    broken = ["v 0 0 0\nf 1 2 3", "", "v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"]
    path = library(tmp_path / "a.sh3f", [chair(y_up), *broken, chair(lambda x, y, z: (-x, z, -y))])
    catalogue = Catalogue([path], library_share=1)
    first = [contents(draw(catalogue, seed)) for seed in range(10)]
    assert catalogue.skipped.keys() == {f"a.sh3f/m/{n}.obj" for n in (2, 3, 4)}
    assert [contents(draw(catalogue, seed)) for seed in range(10)] == first
    cache.load.cache_clear()
    damaged, _ = sorted(cache_folder.iterdir())
    damaged.write_bytes(damaged.read_bytes()[:300])
    assert [contents(draw(path, seed)) for seed in range(10)] == first


def test_a_member_that_expands_too_far_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1 << 20)
    catalogue = Catalogue([library(tmp_path / "a.sh3f", [" " * (2 << 20)])], library_share=1)
    assert draw(catalogue).credit is None
    assert "limit is 1 MB" in catalogue.skipped["a.sh3f/m/1.obj"]


def test_a_folder_gives_no_file_outside_it(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out.png").write_text("mine")
    for name in ("chair/../../out.png", str(tmp_path / "out.png")):
        with pytest.raises(InputError):
            files.Folder(tmp_path / "in").read(name)


def test_bad_paths_are_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.sh3f").write_text("hello")
    for name, cause in [("absent", "does not exist"), ("empty", "no indoor"), ("text.sh3f", "not a Sweet")]:
        with pytest.raises(InputError, match=cause):
            Catalogue([tmp_path / name])


@pytest.mark.parametrize(
    ("name", "size", "kind"),
    [
        ("Lower cabinet", (0.6, 0.6, 0.9), "cabinet"),
        ("Upper cabinet", (0.6, 0.35, 0.7), "wall_cabinet"),
        ("Bedside table", (0.5, 0.5, 0.5), "night_stand"),
        ("Table fan", (0.3, 0.2, 0.4), "appliance"),
        ("Football table", (1.5, 1.1, 0.9), "equipment"),
        ("Table tennis", (2.7, 1.5, 0.9), None),
        ("Glass table", (1.6, 0.9, 0.75), "table"),
        ("Desk lamp", (0.2, 0.3, 0.45), "table_lamp"),
        ("Female", (0.5, 0.4, 1.7), "person"),
        ("Sitting male", (0.5, 0.9, 1.3), "seated_person"),
        ("Upright piano", (1.5, 0.6, 1.3), "piano"),
        ("Coffee machine", (0.4, 0.4, 0.35), "appliance"),
        ("Sink cabinet", (1.2, 0.6, 0.9), None),
        ("Sofa", (0.2, 0.1, 0.1), None),
    ],
)
def test_names_give_kinds(name, size, kind):
    assert classify(name, size) == kind


def test_supports_avoid_what_stands_on_a_top():
    desk = boxes([((-0.6, -0.3, 0), (0.6, 0.3, 0.75)), ((0.2, -0.3, 0.75), (0.6, 0.3, 1.2))])
    low, high = find_supports("desk", [part(desk)])
    assert (*low.centre, low.width, low.depth) == pytest.approx((-0.2, 0, 0.75, 0.8, 0.6), abs=0.025)
    assert (low.centre[2], high.centre[2]) == pytest.approx((0.75, 1.2), abs=1e-4)


def test_shelves_bear_things_unless_a_door_shuts_them_in():
    boards = [((-0.4, -0.15, z - 0.018), (0.4, 0.15, z)) for z in (0.3, 0.7, 1.0)]
    door = ((-0.4, -0.17, 0), (0.4, -0.15, 1))
    found = sorted((s.centre[2], s.headroom) for s in find_supports("bookshelf", [part(boxes(boards))]))
    assert np.array(found) == pytest.approx(np.array([(0.3, 0.382), (0.7, 0.282), (1, 1)]), abs=1e-3)
    assert len(find_supports("cabinet", [part(boxes([*boards, door]))])) == 1


def test_reduction_keeps_a_sphere_round():
    (sphere,) = reduce([part(trimesh.creation.icosphere(5))], 3000)
    assert 1500 < len(sphere.faces) <= 3000
    assert np.linalg.norm(sphere.vertices, axis=1) == pytest.approx(1, abs=0.01)
    assert trimesh.Trimesh(sphere.vertices, sphere.faces).area == pytest.approx(4 * np.pi, rel=0.03)
