import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.io import savemat

from wholeroom import InputError
from wholeroom.capture.sources import example_at
from wholeroom.learning import evaluation
from wholeroom.learning.calibration import calibrate
from wholeroom.learning.data.examples import read_example
from wholeroom.learning.metrics import class_iou, confusion
from wholeroom.learning.protocols import official_masks, rebuilt_masks
from wholeroom.models import SHIPPED, read_model, save_model
from wholeroom.models.model import Config, Model
from wholeroom.synth import Settings
from wholeroom.synth.dataset import write_room


def test_iou_by_hand():
    iou = class_iou(confusion(np.array([1, 1, 1, 2, 0]), np.array([1, 1, 2, 2, 1])))
    assert iou[:2].tolist() == [50, 50] and np.isnan(iou[2:]).all()


def test_masks_have_the_counts_known_for_a_benchmark_frame(real_data):
    example = read_example(example_at(real_data / "sscnet" / "NYU0001_0000.bin"))
    truth = example.scored_ground_truth
    masks = rebuilt_masks(truth.labels, example.frame, example.world_from_camera, truth.grid)
    counts = {
        name: (own.completion.sum(), np.count_nonzero(truth.labels[own.completion]))
        for name, own in masks.items()
    }
    assert counts == {"sscnet": (5506, 4463), "torchssc": (4977, 4354), "monoscene": (27453, 6340)}


def test_official_masks_follow_the_codes_and_the_order_of_the_bin_file(tmp_path):
    in_file_order = np.ones((60, 36, 60))  # X, Z, Y
    in_file_order[1, 2, 3:8] = 0, -1, -2, -0.5, -4
    savemat(tmp_path / "a.mat", {"flipVol_ds": in_file_order.T})
    masks = official_masks(tmp_path / "a.mat")
    assert np.argwhere(masks.semantic).tolist() == [[1, 3, 2], [1, 4, 2], [1, 6, 2]]
    assert np.argwhere(masks.completion).tolist() == [[1, 4, 2], [1, 6, 2]]
    with pytest.raises(InputError, match=r"b\.mat"):
        official_masks(tmp_path / "b.mat")


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    write_room(folder, Settings(views=1, size=(224, 168), room_types=("bedroom",), sensors=("clean",)), 0)
    (folder / "room00000_view000" / "rgb.jpg").unlink()
    return folder / "room00000_view000"


def test_the_truth_scores_100_a_full_grid_the_baseline_and_the_model_between(frame, monkeypatch):
    truth, complete = (
        read_example(example_at(frame)).scored_ground_truth.labels % 255,
        evaluation.reconstruct,
    )

    def scores(labels):
        def fixed(*arguments):
            room = complete(*arguments)
            return replace(
                room, voxels=replace(room.voxels, labels=labels, confidence=np.full(labels.shape, 0.9))
            )

        monkeypatch.setattr(evaluation, "reconstruct", complete if labels is None else fixed)
        return evaluation.evaluate([frame], depth_only=True)["protocols"]

    for own in scores(truth).values():
        assert (own["miou"], own["completion"]["iou"], own["calibration_error"]) == (100, 100, 0.1)
    for own in scores(np.ones_like(truth)).values():
        assert own["completion"]["iou"] == own["completion"]["iou_if_all_occupied"] < 100
    model = scores(None)["monoscene"]["completion"]
    assert model["iou_if_all_occupied"] + 10 < model["iou"] < 100


@pytest.mark.parametrize("says_empty", [False, True])
def test_an_untrained_edgenet_scores_chance_whatever_2d_head_it_holds(says_empty, frame, tmp_path):
    torch.manual_seed(0)
    model = Model(Config("edgenet-mf")).requires_grad_(False)
    model.pixels = read_model(SHIPPED).pixels
    model.voxels.out[-1].bias[0] += 5 * says_empty  # as it does after its first few steps
    save_model(model, tmp_path / "model")
    scores = evaluation.evaluate(frame, model=tmp_path / "model")
    assert {scores["pixels"]["miou"], *scores["pixels"]["iou"].values()} == {None}
    for own in scores["protocols"].values():
        classes = sum(iou is not None for iou in own["iou"].values())
        assert own["miou"] <= (
            0 if says_empty else 50 / classes
        )  # one class everywhere can score 100 / classes
    if says_empty:
        assert scores["protocols"]["torchssc"]["completion"]["recall"] == 0
        # It finds no voxel, so `train` has nothing to calibrate it on.
        assert calibrate([example_at(frame)], lambda *_: None, model=tmp_path / "model") == (1, 0, 1, 0)
    pixels_only = shutil.copytree(frame, tmp_path / "frame", ignore=shutil.ignore_patterns("voxels.npz"))
    with pytest.raises(InputError, match="only pixel labels"):
        evaluation.evaluate(pixels_only, model=tmp_path / "model")
