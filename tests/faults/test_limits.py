"""Input past a limit is refused for that reason. `python -m benchmarks speed refusals` times them."""

import re

import pytest
from fuzzing import zipped
from oversized import CASES, prepared
from PIL import Image

from wholeroom.synth.assets import folders, importing, sh3f

CAUSES = {
    "NPY camera": "not a 3 x 3", "NPY header": "damaged", ".bin run": "runs cover", ".bin of": "its length",
    "bzip2": "another method", "labels.png": "its depth", "deep": "too deeply", "entities": "entities",
    "one word": "0 numbers", "comments": "1 numbers", "to render": "at most", "loop": "a tree",
    "model ": "not a model's config",
}  # fmt: skip
TEXTURED = "mtllib {}\nusemtl a\nv 0 0 0\nv 1 0 1\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"


@pytest.mark.parametrize("case", CASES)
def test_refusal(case, tmp_path, capfd):
    cause = next((cause for words, cause in CAUSES.items() if words in case), "limit")
    assert re.search(cause, prepared(case, tmp_path)())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "name", ["../../private.png", "..\\..\\private.png", "{}/private.png", "link.png", "own.png"]
)
def test_a_model_reads_nothing_outside_its_library(name, tmp_path):
    chairs = tmp_path / "models" / "chair"
    chairs.mkdir(parents=True)
    for path in (tmp_path / "private.png", chairs / "own.png"):
        Image.new("RGB", (8, 8), "red").save(path)
    (chairs / "link.png").symlink_to(tmp_path / "private.png")
    members = {
        "a.obj": TEXTURED.format("a.mtl"),
        "a.mtl": f"newmtl a\nKd 1 1 1\nmap_Kd {name.format(tmp_path)}\n",
    }
    for member, text in members.items():
        (chairs / member).write_text(text)
    catalogue = "name#1=Chair\nmodel#1=a.obj\nwidth#1=50\ndepth#1=50\nheight#1=90\n"
    (chairs / "a.sh3f").write_bytes(zipped(members | {sh3f.CATALOGUE: catalogue, "../../written": ""}))
    before = set(tmp_path.rglob("*"))
    entries = folders.list_entries(chairs.parent, {}) + sh3f.list_entries(chairs / "a.sh3f", {})
    textured = [importing.convert(entry, set()).parts[0].material.texture is not None for entry in entries]
    assert textured == [name == "own.png", False]
    assert set(tmp_path.rglob("*")) == before


def test_links_to_a_class_folder_or_a_mesh_are_followed(tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "a.obj").write_text(TEXTURED.format("a.mtl"))
    (elsewhere / "a.mtl").write_text("newmtl a\nKd 1 0 0\n")
    (tmp_path / "models" / "table").mkdir(parents=True)
    (tmp_path / "models" / "chair").symlink_to(elsewhere)
    for name in ("a.obj", "a.mtl"):
        (tmp_path / "models" / "table" / name).symlink_to(elsewhere / name)
    entries = folders.list_entries(tmp_path / "models", {})
    assert [importing.convert(one, set()).parts[0].material.colour[0] for one in entries] == [0.85, 0.85]
