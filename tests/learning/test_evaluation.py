from dataclasses import replace

import numpy as np
import pytest
from scipy.io import savemat

from wholeroom import InputError
from wholeroom.capture.sources import example_at
from wholeroom.learning import evaluation
from wholeroom.learning.data.examples import read_example
from wholeroom.learning.metrics import class_iou, confusion
from wholeroom.learning.protocols import official_masks, rebuilt_masks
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


def test_the_truth_scores_100_a_full_grid_the_baseline_and_the_model_between(tmp_path, monkeypatch):
    write_room(tmp_path, Settings(views=1, size=(224, 168), room_types=("bedroom",), sensors=("clean",)), 0)
    truth, complete = (
        read_example(example_at(tmp_path / "room00000_view000")).scored_ground_truth.labels % 255,
        evaluation.reconstruct,
    )

    def scores(labels):
        def fixed(*arguments):
            room = complete(*arguments)
            return replace(
                room, voxels=replace(room.voxels, labels=labels, confidence=np.full(labels.shape, 0.9))
            )

        monkeypatch.setattr(evaluation, "reconstruct", complete if labels is None else fixed)
        return evaluation.evaluate([tmp_path], depth_only=True)["protocols"]

    for own in scores(truth).values():
        assert (own["miou"], own["completion"]["iou"], own["calibration_error"]) == (100, 100, 0.1)
    for own in scores(np.ones_like(truth)).values():
        assert own["completion"]["iou"] == own["completion"]["iou_if_all_occupied"] < 100
    model = scores(None)["monoscene"]["completion"]
    assert model["iou_if_all_occupied"] + 10 < model["iou"] < 100
