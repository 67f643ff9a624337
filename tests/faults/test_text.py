"""Text files read the same however they are saved, and timestamps follow one rule."""

import json
import re

import numpy as np
import pytest
import shapely
from text_samples import CAMERAS, DEVICES, LIST, PLAN, POSE, TRAJECTORIES, frames_in

from wholeroom import InputError
from wholeroom.capture import read_calibration, read_pose
from wholeroom.capture.formats.text import plain_numbers
from wholeroom.capture.formats.times import split_time
from wholeroom.capture.sources.listing import list_captures
from wholeroom.capture.sources.sequence import list_sequence
from wholeroom.capture.sources.trajectories import read_poses
from wholeroom.synth import Settings
from wholeroom.synth.dataset.inputs import read_inputs

ANY_TEXT = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n"),
    "comment lines": lambda text: '# café, 1 2 3\n# the "left" one\n' + text.replace("\n", "\n# 4 5\n", 1),
    "comments after": lambda text: text.replace("\n", ' # "row" 1, 2\n'),
}
TABLES = ANY_TEXT | {
    "commas": lambda text: text.replace(" ", ","),
    "tabs": lambda text: text.replace(" ", "\t"),
    "decimal commas": lambda text: re.sub(r"(\d)\.(\d)", r"\1,\2", text.replace(" ", ";")),
    "quoted": lambda text: re.sub(r"[^ \n]+", r'"\g<0>"', text).replace(" ", ","),
    "negatives in brackets": lambda text: re.sub(r"-([\d.]+)", r"(\1)", text),
    "a title": lambda text: "Kitchen scan,,\n\n" + text,
}


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def plan(tmp_path, text):
    return read_inputs(Settings(plan=str(saved(tmp_path / "plan.txt", text)))).plan


@pytest.mark.parametrize("change", ANY_TEXT)
@pytest.mark.parametrize("form", CAMERAS | DEVICES)
def test_cameras(form, change, tmp_path):
    text = (CAMERAS | DEVICES)[form]
    clean = repr(read_calibration(saved(tmp_path / "camera", text)))
    assert repr(read_calibration(saved(tmp_path / "camera", ANY_TEXT[change](text)))) == clean


@pytest.mark.parametrize("change", TABLES)
def test_tables(change, tmp_path):
    sequence, path, changed = frames_in(tmp_path, timed=True), tmp_path / "file", TABLES[change]
    assert read_pose(saved(path, changed(POSE))).ravel().tolist() == list(map(float, POSE.split()))
    for form in ("rows", "table"):
        lens = read_calibration(saved(path, changed(CAMERAS[form]))).first
        assert (lens.fx, lens.fy, lens.cx, lens.cy) == (500.5, 502, 321.25, 238.5)
    for text in TRAJECTORIES.values():
        clean = repr(read_poses(saved(path, text), sequence))
        assert repr(read_poses(saved(path, changed(text)), sequence)) == clean
    assert shapely.Polygon(plan(tmp_path, changed(PLAN))).area == pytest.approx(16)
    saved(tmp_path / "depth.txt", changed(LIST))
    assert list_sequence(tmp_path).entries == sequence.entries


@pytest.mark.parametrize(
    "heading",
    [
        "x y z qw qx qy qz\nm m m - - - -",
        "# x y z qw qx qy qz",
        "#p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z []",
    ],
)
def test_a_heading_says_that_w_is_first(heading, tmp_path):
    poses = read_poses(
        saved(tmp_path / "poses.txt", heading + "\n1 2 3 1 0 0 0" * 3), frames_in(tmp_path, False)
    )
    assert poses[0].tolist() == [[1, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]]


def test_only_a_whole_cell_in_brackets_is_negative(tmp_path):
    shifted = plan(tmp_path, "(1),(2.0)\n4,(2)\n4,2\n(1),2\n")
    np.testing.assert_array_equal(shifted, plan(tmp_path, "-1,-2\n4,-2\n4,2\n-1,2\n"))
    for written in (r"(\1,\2)", r"(np.float64(\1), np.float64(\2))"):
        text = re.sub(r"(\d) (\d)", written, PLAN)
        assert plain_numbers(text) == text.strip()


def test_a_plans_columns_are_found_by_name(tmp_path):
    swapped = "name,y,x\n" + re.sub(r"(\d) (\d)", r"corner,\2,\1", PLAN)
    np.testing.assert_array_equal(plan(tmp_path, swapped), plan(tmp_path, PLAN))


def test_lists_keep_names_as_they_are_written(tmp_path):
    names = ["cafe\u0301/m².png", "a b,c.png", "d.png"]
    saved(tmp_path / "depth.txt", f"1 {names[0]}\n2 {names[1]}\n3,{names[2]},checked\n")
    assert [entry.depth for entry in list_sequence(tmp_path).entries] == [tmp_path / name for name in names]


def test_nothing_is_dropped_in_silence(tmp_path):
    with pytest.raises(InputError, match="#DIV/0!"):
        plan(tmp_path, "#DIV/0!,0\n" + PLAN)
    saved(tmp_path / "depth.txt", "1.31E+09,a.png\n1.31E+09,b.png\n")
    with pytest.raises(InputError, match="two files have the time"):
        list_sequence(tmp_path)
    both = json.loads(CAMERAS["realsense"])
    both["depth"]["fx"] = None
    with pytest.raises(InputError, match="depth camera lacks"):
        read_calibration(saved(tmp_path / "camera.json", json.dumps(both)))


@pytest.mark.parametrize(
    ("stem", "seconds"),
    [
        ("0.25", 0.25), ("depth_1305031229.5", 1305031229.5), ("1305031229500", 1305031229.5),
        ("a_1305031229500.0_b", 1305031229.5), ("1305031229500000000", 1305031229.5),
        ("t123456789.5", 123456789.5), ("20110510124029500", 1305031229.5),
        ("0000000012", None), ("frame-000001.depth", None), ("scan1.2", None), ("20119999999999", None),
    ],
)  # fmt: skip
def test_times_in_names(stem, seconds):
    assert split_time(stem)[0] == (seconds and pytest.approx(seconds, abs=1e-6))


@pytest.mark.parametrize("unit", [1000, 10**6, 10**9])
def test_batches_videos_and_poses_agree_on_a_times_unit(unit, tmp_path):
    stamps = [1305031229 * unit + step * unit // 10 for step in range(3)]
    for kind, delay in (("depth", 0), ("rgb", unit // 100)):
        (tmp_path / kind).mkdir()
        for stamp in stamps:
            (tmp_path / kind / f"{stamp + delay}.png").touch()
    sequence = list_sequence(tmp_path)
    assert [entry.time - 1305031229 for entry in sequence.entries] == pytest.approx(
        [0.01, 0.11, 0.21], abs=1e-5
    )
    assert [entry.rgb for entry in sequence.entries] == [capture.rgb for capture in list_captures(tmp_path)]
    for times, middle in ((stamps, 1.1), (range(3), 1)):  # on the frames' clock, or counting them
        text = "".join(f"{time} {x} 0 0 0 0 0 1\n" for x, time in enumerate(times))
        assert read_poses(saved(tmp_path / "poses.txt", text), sequence)[1][0, 3] == pytest.approx(
            middle, abs=1e-4
        )
