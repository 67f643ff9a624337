"""Files that wholeroom 0.1.0 wrote still open. Never write them again: add new ones beside them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from released.samples import V0_1
from text_samples import frames_in

from wholeroom import InputError
from wholeroom.capture import Lens, read_calibration
from wholeroom.capture.sources import list_examples
from wholeroom.capture.sources.trajectories import read_poses
from wholeroom.learning.data.examples import read_example
from wholeroom.models import read_model
from wholeroom.synth import Settings, generate
from wholeroom.synth.dataset.dataset_card import write_dataset_card

SETTINGS = Settings(views=1, size=(64, 48), room_types=("bedroom",), sensors=("clean",))


def test_a_generated_frame():
    (example,) = map(read_example, list_examples([V0_1 / "frames"]))
    assert np.bincount(example.pixel_labels.ravel()).tolist() == [
        0,
        12,
        413,
        1224,
        0,
        286,
        751,
        0,
        0,
        0,
        229,
        157,
    ]
    assert np.bincount(example.ground_truth.labels.ravel())[1:7].tolist() == [
        4519,
        3578,
        16546,
        4283,
        1007,
        8686,
    ]
    assert (example.world_from_camera[2, 3], example.frame.depth.mean()) == pytest.approx(
        (1.33178, 2.71505), abs=1e-5
    )


def test_a_stopped_data_set_resumes(tmp_path):
    folder = shutil.copytree(V0_1 / "frames", tmp_path / "frames")
    generate(folder, 1, SETTINGS, workers=1)
    assert "1 frames of 1 rooms" in (folder / "README.md").read_text("utf-8")
    for path in (V0_1 / "frames" / "room00000_view000").iterdir():
        assert (folder / path.parent.name / path.name).read_bytes() == path.read_bytes()


def test_a_data_set_with_absolute_paths_resumes_and_loses_them(tmp_path):
    folder, plan = shutil.copytree(V0_1 / "frames", tmp_path / "frames"), tmp_path / "plan.txt"
    for own in (plan, other := tmp_path / "frames" / "plan.txt"):
        own.write_text("0 0\n4 0\n4 3\n0 3\n")
    stored = json.loads((folder / "dataset.json").read_text())
    stored["settings"]["plan"] = str(plan)
    (folder / "dataset.json").write_text(json.dumps(stored))
    for _ in range(2):
        generate(folder, 1, replace(SETTINGS, plan=str(plan)), workers=1)
        assert tmp_path.name not in (folder / "dataset.json").read_text()
    with pytest.raises(InputError, match="other settings"):
        generate(folder, 1, replace(SETTINGS, plan=str(other)), workers=1)


def test_a_dataset_card_is_rewritten_until_it_is_edited(tmp_path):
    card = shutil.copytree(V0_1 / "frames", tmp_path / "frames") / "README.md"
    write_dataset_card(card.parent, SETTINGS, {})
    write_dataset_card(card.parent, SETTINGS, {"a.obj": f"{tmp_path / 'a.obj'} is empty"})
    assert "a.obj: a.obj is empty" in card.read_text()
    card.write_bytes(edited := card.read_bytes() + b"Cite us.")
    write_dataset_card(card.parent, SETTINGS, {})
    assert card.read_bytes() == edited


def test_a_resumed_data_set_keeps_the_users_files(tmp_path):
    folder = shutil.copytree(V0_1 / "frames", tmp_path / "frames")
    (folder / ".partial-notes").mkdir()
    (folder / ".partial-abcd1234" / "new").mkdir(parents=True)
    (folder / "README.md").write_text("mine")
    generate(folder, 1, SETTINGS, workers=1)
    assert [path.name for path in folder.glob(".*")] == [".partial-notes"]
    assert (folder / "README.md").read_text() == "mine"


def test_only_our_own_contact_sheet_is_replaced(tmp_path):
    folder = shutil.copytree(V0_1 / "frames", tmp_path / "frames")
    sheet = folder / "contact_sheet.jpg"
    for width, quality, is_kept in ((300, 88, True), (576, 95, True), (576, 88, False)):
        Image.new("RGB", (width, 216)).save(sheet, quality=quality)
        before = sheet.read_bytes()
        write_dataset_card(folder, SETTINGS, {})
        assert (sheet.read_bytes() == before) == is_kept


def test_a_model(tmp_path):
    """Each of its tensors counts from -3/64 to 3/64 over and over, so that its folder packs into 4 KB."""
    shutil.unpack_archive(V0_1 / "model.zip", tmp_path)
    model = read_model(tmp_path)
    assert (model.config.pixel_width, tuple(model.config.voxel_widths)) == (64, (4, 4, 8, 8))
    assert sum(weight.numel() for weight in model.parameters()) == 413166
    for weight in model.parameters():
        assert torch.equal(weight.flatten(), (torch.arange(weight.numel()) % 7 - 3) / 64)


def test_a_stereo_calibration():
    pair = read_calibration(V0_1 / "pair.yml")
    assert pair.first == Lens(420, 423, 243, 177, (480, 360), (-0.15, 0.03, 0, 0, 0))
    assert pair.second == Lens(421, 424, 238, 181, (480, 360), (-0.14, 0.02, 0, 0, 0))
    assert pair.second_from_first[0] == pytest.approx([np.cos(0.02), 0, np.sin(0.02), -0.06])


def test_a_trajectory_with_a_lost_frame(tmp_path):
    first, lost, last = read_poses(V0_1 / "trajectory.txt", frames_in(tmp_path, timed=False))
    assert np.array_equal(first, np.eye(4)) and lost is None
    assert last[0] == pytest.approx([np.cos(0.02), 0, np.sin(0.02), -0.06], abs=1e-5)
