"""Every command and option of 0.2.0 is still taken, and each command runs."""

import gc
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from released.samples import CAPTURES, V0_2
from stereo.boards import board_pairs

import wholeroom

NETWORKS = "--model m --backbone b --device cpu"
LABELS = "--class-map nyu11 --ignore 3"
RUN = f"{NETWORKS} {LABELS} --steps 1 --rate 0.1 --seed 1 --cache c --workers 1"
OPTIONS = {
    "demo": "-o o --output o --rgb --depth-only",
    "complete": f"""-o o --output o --rgb r --camera c --depth-unit mm --baseline 0.2 --gravity 0,1,0
        --camera-height 1 --pose p --world-from-camera p --origin 0,0,0 --method eight-views --cluster auto
        {NETWORKS}""",
    "track": "-o o --output o --camera c --depth-unit mm --camera-height 1",
    "fuse": f"""-o o --output o --camera c --depth-unit mm --poses p --track --gravity 0,1,0 --camera-height 1
        {NETWORKS}""",
    "stereo": "-o o --output o --camera c --baseline 0.2 --enhance --no-enhance",
    "calibrate": "-o o --output o --second s --board 9x6 --square 0.025",
    "synth": """-o o --output o --rooms 1 --views 1 --seed 1 --assets a --library-share 1 --textures t
        --room-type office --plan p --height 3 --camera c --size 64x48 --baseline 0.2 --fps 30 --sensor clean
        --samples 1 --without clutter --export tum --workers 1 --cluster auto""",
    "train": f"""-o o --output o --start-from default --pixel-steps 1 --voxel-steps 1 --crop 32 --size 64
        --input dha --dropout 0.2 --loss dice --hsv 100 --held-out 0.1 --devices 1 --nodes 1 {RUN}""",
    "adapt": f"""-o o --output o --method combined --label-share 0.05 --most-unlabelled 5 --rgb r --camera c
        --depth-unit mm --baseline 0.2 --replay none {RUN}""",
    "segment": f"-o o --output o --overlays {NETWORKS}",
    "evaluate": f"-o o --output o --masks m --stanford --depth-only --method one-pass {LABELS} {NETWORKS}",
    "view": "--browser --no-browser",
    "export": "-o o --output o --format points --frame camera --y-up --robot-height 0.5",
}
ROOM = "room.npz room.json room.html plan.svg room.glb preview.png"
# A command that writes into `out`, and the files that it writes there.
RUNS = {
    "demo --depth-only": ROOM,
    "complete frame/depth.png --camera frame/camera.txt --model room_model": ROOM,
    "track video --camera camera.txt": "trajectory.txt",
    "fuse video --camera camera.txt --model room_model": f"{ROOM} surface.ply cameras.txt fusion.json",
    "stereo pair/left.jpg pair/right.jpg --camera pair/rig.yml --no-enhance": "depth.npy rgb.png camera.txt",
    "synth --rooms 1 --views 1 --size 64x48 --room-type corridor --without clutter --workers 1": (
        "dataset.json contact_sheet.jpg README.md room00000_view000/voxels.npz room00000_view000/boxes.json"
    ),
    "train frame --start-from room_model --pixel-steps 0 --voxel-steps 1 --crop 16": "model.safetensors",
    "train frame --model patch --size 32 --steps 1": "config.json model.safetensors",
    "adapt frame --model segmenter --steps 1": "adaptation.json config.json model.safetensors",
    "segment frame/rgb.jpg --model segmenter": "rgb.png",
    "evaluate frame --model room_model --depth-only": "scores.json",
    "evaluate frame --model segmenter": "scores.json",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`python -m wholeroom`, in a folder with the captures and the models. It gives the exit status."""
    shutil.copytree(CAPTURES, tmp_path, dirs_exist_ok=True)
    for name in ("room_model", "segmenter", "rooms"):
        shutil.copytree(V0_2 / name, tmp_path / name)
    shutil.rmtree(tmp_path / "video/color")  # so that no command needs DINOv2
    monkeypatch.chdir(tmp_path)

    def status(line):
        monkeypatch.setattr(sys, "argv", ["wholeroom", *shlex.split(line)])
        with pytest.raises(SystemExit) as end:
            runpy.run_module("wholeroom", run_name="__main__")
        return end.value.code

    thresholds = gc.get_threshold()
    yield status
    gc.set_threshold(*thresholds)


@pytest.mark.parametrize("command", OPTIONS)
def test_every_option_is_taken(command, run):
    """A command line is parsed whole before --help is obeyed."""
    assert run(f"{command} {OPTIONS[command]} --help") == 0
    assert run(f"{command} {OPTIONS[command]} --no-such-option --help") == 2


@pytest.mark.parametrize("line", RUNS)
def test_a_command_writes_its_files(line, run):
    if "--start-from" in line:
        Path("frame/rgb.jpg").unlink()
    assert run(f"{line} -o out") == 0
    assert [name for name in RUNS[line].split() if not Path("out", name).is_file()] == []


def test_calibrate(run):
    Path("boards").mkdir()
    for number, picture in enumerate(board_pairs(5)[0]):
        Image.fromarray(picture).save(f"boards/{number}.png")
    assert run("calibrate boards --board 9x6 -o camera.yml") == 0
    assert wholeroom.capture.read_calibration("camera.yml").first.size == (480, 360)


def test_export_and_view(run, capsys):
    assert run("export rooms/frame -o volumes.npz --format benchmark") == 0
    assert np.load("volumes.npz")["position_from_index"].shape == (4, 4)
    wholeroom.load("rooms/frame").save("out")
    assert run("view out --no-browser") == 0 and "room.html" in capsys.readouterr().out


def test_version_and_bad_input(run, capsys):
    assert run("--version") == 0 and wholeroom.__version__ in capsys.readouterr().out
    assert run("complete absent.png --camera nyu -o out") == 2 and "absent.png" in capsys.readouterr().err
