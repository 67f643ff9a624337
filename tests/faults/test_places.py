"""Odd names, a locale without UTF-8, and an install that cannot be written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import OpenEXR
import pytest
import trimesh
import yaml
from filmed_rooms import CAMERA, film, save_video, stroll
from released.samples import V0_1

import wholeroom
from wholeroom.capture import read_pose
from wholeroom.capture.sources.listing import list_captures
from wholeroom.models import SHIPPED
from wholeroom.synth.assets import cache, folders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets up Linux's locales and users")
NAME = "salle à [2] 部屋"
# Without these two, Python would itself switch a C locale to UTF-8.
C_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
RUN_ALL = """
import json, os, sys
from wholeroom.cli import main

assert sys.getfilesystemencoding() == "ascii"
for command in json.loads(sys.argv[1]):
    sys.argv = ["wholeroom", *(os.fsdecode(word.encode()) for word in command)]
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, command
"""


def test_commands_take_any_name_in_a_c_locale(tmp_path):
    here = tmp_path / NAME
    video = save_video(here / "vidéo", [stroll(step) for step in range(3)])
    (video / "depth").rename(video / NAME)
    (video / "depth.txt").write_text("".join(f"{n / 30} {NAME}/{n}.png\n" for n in range(3)), "utf-8")
    camera, exr, model, room = (here / name for name in ("caméra.txt", "é.exr", "modèle", "pièce"))
    np.savetxt(camera, CAMERA.matrix, header="réglée", encoding="utf-8")
    OpenEXR.File({}, {"Z": film(stroll(0)).depth}).write(str(exr))
    shutil.copytree(SHIPPED, model)
    frames = shutil.copytree(V0_1 / "frames/room00000_view000", here / "où" / "à")
    (frames / "rgb.jpg").unlink()
    commands = [
        ["complete", exr, "--camera", camera, "--model", model, "-o", room],
        ["complete", video / NAME / "0*.png", "--camera", camera, "-o", here / "pièces"],
        ["view", room, "--no-browser"],
        ["export", room, "-o", here / "é è.obj"],
        ["export", room, "-o", here / "é è.yaml", "--robot-height", 1],
        ["track", video, "--camera", camera, "-o", here / "trajet"],
        ["fuse", video, "--camera", camera, "--poses", here / "trajet/trajectory.txt", "-o", here / "réunie"],
        ["evaluate", frames.parent, "-o", here / "résultat"],
    ]
    listed = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run(
        [sys.executable, "-c", RUN_ALL, listed], env=os.environ | C_LOCALE, capture_output=True
    )
    assert (done.returncode, done.stderr.decode()) == (0, "")
    assert str(room / "room.html") in done.stdout.decode().splitlines()
    assert "pièce" in (room / "room.html").read_text("utf-8")
    assert "mtllib é_è.mtl" in (here / "é è.obj").read_text("utf-8") and (here / "é_è.mtl").exists()
    assert yaml.safe_load((here / "é è.yaml").read_bytes())["image"] == "é è.pgm"
    assert json.loads((here / "réunie" / "fusion.json").read_bytes())["fused"] == 3


def test_a_name_that_starts_with_a_tilde_is_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("~pose.txt", np.eye(4))
    cv2.imwrite("~depth.png", np.ones((8, 8), np.uint16))
    assert read_pose("~pose.txt").trace() == 4
    assert [capture.depth.name for capture in list_captures("~d*.png")] == ["~depth.png"]


@pytest.mark.parametrize("obstacle", ["/proc/wholeroom", "a file"])
def test_models_load_without_a_cache(obstacle, tmp_path, monkeypatch):
    (tmp_path / "chair").mkdir()
    (tmp_path / "a file").touch()
    trimesh.creation.box().export(tmp_path / "chair" / "a.off")
    monkeypatch.setenv("WHOLEROOM_CACHE", str(tmp_path / obstacle))
    (entry,) = folders.list_entries(tmp_path, {})
    assert len(cache.load(entry).parts[0].faces) == 12


@pytest.mark.parametrize("first", ["pass", "import numba"])
def test_kernels_find_a_place_without_a_writable_install_or_home(first, tmp_path):
    # Root may write anywhere, until it gives up its capabilities.
    plain = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    if plain and (not shutil.which(plain[0]) or subprocess.run([*plain, "true"]).returncode):
        pytest.skip("root ignores permissions, and cannot stop doing so here")
    site, scratch = tmp_path / "site", tmp_path / "scratch"
    skipped = shutil.ignore_patterns("__pycache__", "default", "viewer")
    shutil.copytree(Path(wholeroom.__file__).parent, site / "wholeroom", ignore=skipped)
    scratch.mkdir()
    for path in (site, *site.rglob("*")):
        path.chmod(0o555)
    code = f"{first}; import wholeroom.volume.downsample as kernels; print(kernels.__file__)"
    places = {"HOME": str(site), "PYTHONPATH": str(site), "TMPDIR": str(scratch), "PATH": os.environ["PATH"]}
    done = subprocess.run([*plain, sys.executable, "-c", code], env=places, capture_output=True, text=True)
    assert (done.stdout.startswith(str(site)), done.stderr) == (True, "")
    (place,) = scratch.iterdir()
    assert place.stat().st_mode & 0o777 == 0o700 and any(place.iterdir())
