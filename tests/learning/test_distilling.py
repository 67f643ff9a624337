"""Distilling the 3D network into one of half the width."""

import numpy as np
import pytest
import torch

import wholeroom
from wholeroom import synth
from wholeroom.learning.distilling.student import Student, halved, lesson, lesson_loss
from wholeroom.learning.distilling.training import distil
from wholeroom.learning.streaming import crops
from wholeroom.learning.streaming.reading import read_room
from wholeroom.models import SHIPPED, load_backbone, load_model, read_model

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    settings = synth.Settings(views=1, size=(160, 120), sensors=("clean",), room_types=("bedroom",))
    synth.generate(folder := tmp_path_factory.mktemp("rooms"), 1, settings, workers=1)
    return folder


@pytest.fixture
def small_crops(monkeypatch, dinov2):
    monkeypatch.setattr(crops, "_BATCHES", (((24, 24, 32), 1.0, 0.0),))


@pytest.fixture
def half_silent():
    """The shipped model, with nothing in its 3D network's odd channels."""
    model = read_model(SHIPPED).requires_grad_(False)
    for name, layer in model.voxels.named_modules():
        if hasattr(layer, "bias") and not name.rpartition(".")[2].startswith("out"):
            layer.weight.transpose(0, int(name.startswith("up.")))[1::2] = 0
            layer.bias[1::2] = 0
    return model


def test_halving_changes_nothing_if_the_odd_channels_are_silent(half_silent):
    torch.manual_seed(0)
    features, voters = torch.rand(1, 32, 8, 16, 32), torch.tensor([[0, 1, 9, 4], [0, 6, 2, 23]])

    def outputs(net):
        logits, levels = net.decode(features)
        return [logits, *net.things(levels, voters), *net.columns(levels)]

    student = halved(half_silent)
    assert student.config.voxel_widths == (16, 24, 48, 64) and student.config.head_width == 96
    torch.testing.assert_close(outputs(student.voxels), outputs(half_silent.voxels), rtol=0, atol=1e-3)


@torch.no_grad()
def test_the_loss_is_least_where_each_output_is_the_teachers(rooms, small_crops, half_silent):
    pool = crops.Crops(load_backbone(None, CPU), CPU)
    pool.add([read_room([*rooms.glob("*_view000")])], load_model(None, CPU))
    taught = lesson(half_silent.voxels, pool.draw(1, np.random.default_rng(0), augment=False))
    model = halved(half_silent)
    student = Student(net := model.voxels, model.config.voxel_widths)
    least, true, predicted = lesson_loss(student, taught)
    assert (true == predicted).float().mean() > 0.999
    for layer in (net.out_own, net.things.out, net.columns.out, net.columns.out_types):
        for change in (1, -1):
            layer.bias += (shift := change * torch.linspace(-1, 1, len(layer.bias)))
            assert lesson_loss(student, taught)[0] > least
            layer.bias -= shift


def test_only_the_3d_network_is_trained(rooms, small_crops, tmp_path):
    distil([rooms], tmp_path, steps=2, batch=2)
    before, after = halved(read_model(SHIPPED)).state_dict(), read_model(tmp_path).state_dict()
    changed = {name for name in before if not before[name].equal(after[name])}
    assert {"voxels.stem.weight", "voxels.things.out.weight", "voxels.columns.out.weight"} <= changed
    assert all(name.startswith("voxels.") for name in changed)


def test_a_teacher_without_heads_and_a_folder_without_rooms_are_refused(dinov2, tmp_path):
    with pytest.raises(wholeroom.InputError, match="has heads"):
        distil([tmp_path], tmp_path / "student", teacher="edgenet-mf")
    with pytest.raises(wholeroom.InputError, match="no generated rooms"):
        distil([tmp_path], tmp_path / "student")
