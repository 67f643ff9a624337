"""Models, unfinished runs and batches that 0.2.0 left open, and carry on."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from released.runs import BEGUN_IN, CALLS, MTIME_NS, data_hash, lay_out, resumable, stored_hash
from released.samples import CAPTURES, V0_2
from safetensors.numpy import load_file, save_file

import wholeroom
from wholeroom.learning.segmentation.prediction import Labeller


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def resume(run, output):
    """The steps that were taken, as (done, total)."""
    calls = []
    result = CALLS[run](output, device="cpu", progress=lambda *call: calls.append(call))
    return result, [(done, total) for _, done, total in calls if total > 2]  # there are two frames to prepare


def distance(first, second, prefix=""):
    """Between the weights of two files. Those in `second` have a `prefix` to their names."""
    names = [name for name in first if name.endswith("weight")]
    return np.linalg.norm(np.concatenate([(first[n] - second[prefix + n]).ravel() for n in names]))


@pytest.mark.parametrize("run", CALLS)
def test_the_hash_formulas_are_those_of_the_release(run, folder):
    assert data_hash(run, folder, BEGUN_IN) == stored_hash(run)


@pytest.mark.parametrize("run", CALLS)
def test_a_run_of_other_data_is_refused(run):
    output = resumable(run, "output")
    for path in Path().glob("*/frame/depth.png"):
        os.utime(path)
    with pytest.raises(wholeroom.InputError, match=r"recipe\.json"):
        resume(run, output)


@pytest.mark.parametrize(
    ("run", "stage", "prefix"), [("train", "voxels", "voxels."), ("train_2d", "patch", "")]
)
def test_training_takes_its_last_step_from_the_stored_weights_and_optimiser(run, stage, prefix):
    checkpoint = load_file(V0_2 / "runs" / run / "run" / f"{stage}.safetensors")
    output = resumable(run, "output")
    assert resume(run, output)[1] == [(10, 10)]
    finished = load_file(output / "model.safetensors")

    size = distance(checkpoint, {name: 0 * weight for name, weight in checkpoint.items()})
    assert 0 < distance(checkpoint, finished, prefix) < 0.02 * size

    # Each kind of the optimiser's state is read: with other numbers in it, the result is another.
    for kind in {name.split("/")[1] for name in checkpoint if "/" in name}:
        changed = {
            name: 4 * value if name.endswith(f"/{kind}") else value for name, value in checkpoint.items()
        }
        save_file(changed, resumable(run, kind) / "run" / f"{stage}.safetensors")
        resume(run, kind)
        other = load_file(f"{kind}/model.safetensors")
        assert any(not np.array_equal(other[name], weight) for name, weight in finished.items()), kind


def test_adapting_a_2d_model_carries_on_in_its_first_stage():
    outcome, steps = resume("adapt_2d", resumable("adapt_2d", "output"))
    assert steps == [(4, 4), *((done, 20) for done in range(1, 21))]
    assert Labeller("output")(CAPTURES / "frame/rgb.jpg").shape == (120, 160), outcome.reason


def test_adapting_a_room_model_carries_on():
    outcome, _ = resume("adapt", resumable("adapt", "output"))
    assert (outcome.labelled, outcome.unlabelled, outcome.skipped) == (0, 2, [])
    report = json.loads(Path("output/adaptation.json").read_text())
    assert (report["adapted"], report["reason"]) == (outcome.adapted, outcome.reason)
    assert load_file("output/model.safetensors").keys() == load_file("room_model/model.safetensors").keys()


def test_a_2d_model_gives_the_mask_that_it_gave():
    mask = Labeller("segmenter", device="cpu")(CAPTURES / "frame/rgb.jpg")
    stored = np.array(Image.open(V0_2 / "segmenter_mask.png"))
    assert len(np.unique(stored)) > 4 and np.mean(mask == stored) > 0.97


def test_a_batch_skips_what_it_stamped_and_redoes_what_has_changed():
    """A stamp holds the times of the files, but a capture that has moved is still known by its content."""

    def status(**options):
        (outcome,) = wholeroom.complete_many(
            "depth_only/frame/depth*.png", output="rooms", camera="camera.txt", model="room_model", **options
        )
        return outcome.status

    given = {"depth_unit": "mm", "gravity": (0, 1, 0.2), "camera_height": 1.4}
    assert status(**given) == "written"
    (room,) = Path("rooms").iterdir()
    shutil.copyfile(V0_2 / "batch.source", room / ".source")
    assert status(**given) == "skipped"
    os.utime("room_model/model.safetensors", ns=(MTIME_NS, MTIME_NS + 10**9))
    assert status(**given) == "written"
