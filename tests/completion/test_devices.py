"""The networks on another device: a pretend GPU, and CUDA where there is one."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from furnished_box import CAMERA, agreement, depth_from, pose
from pretend_gpu import DEVICE, PretendGpu

import wholeroom
from wholeroom.inference import torch_networks
from wholeroom.models import SHIPPED, Backbone, Config, Model, read_model

NEEDS_CUDA = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
SMALL = CAMERA.resized(160, 120)
DEPTH = depth_from(pose(yaw=-8, pitch=14), SMALL)
OFF_THE_SURFACES = (-2.013, 0.537, -0.043)  # no surface lies on a face or a centre of a cell
RGB = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


@pytest.mark.parametrize("device", [DEVICE, pytest.param("cuda", marks=NEEDS_CUDA)], ids=["pretend", "cuda"])
def test_another_device_gives_the_cpus_room(device, monkeypatch):
    """In float32, with a backbone of one random block and a small 3D network that takes the F-TSDF."""

    def room_on(device):
        model = read_model(SHIPPED)
        torch.manual_seed(0)
        backbone = Backbone()
        backbone.blocks = torch.nn.ModuleList([backbone.blocks[0], *[torch.nn.Identity()] * 11])
        backbone.norm.weight.data *= 0.1
        model.config = Config("default-ftsdf", voxel_widths=(8, 8, 8, 8))
        model.voxels = Model(model.config).voxels
        own_model, own_backbone = (net.requires_grad_(False).to(device) for net in (model, backbone))
        monkeypatch.setattr(torch_networks, "load_model", lambda *_: own_model)
        monkeypatch.setattr(torch_networks, "load_backbone", lambda *_: own_backbone)
        return wholeroom.complete(DEPTH, RGB, camera=SMALL, origin=OFF_THE_SURFACES, device=device)

    monkeypatch.setattr(torch_networks, "choose_device", torch.device)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    expected = room_on("cpu")
    with PretendGpu() if device == DEVICE else nullcontext():
        found = room_on(device)
    np.testing.assert_allclose(found.world_from_camera, expected.world_from_camera, atol=1e-3)
    assert expected.labels.any() and np.mean(found.labels != expected.labels) < 2e-3
    assert np.mean(found.pixel_labels != expected.pixel_labels) < 2e-3


def test_the_pretend_gpu_refuses_a_tensor_that_was_left_on_the_host():
    with PretendGpu(), pytest.raises(AssertionError, match="host"):
        torch.ones(3, device=DEVICE) + torch.ones(3)


@NEEDS_CUDA
def test_cuda_in_its_own_precision_repeats_itself():
    on_cpu, first, second = (
        wholeroom.complete(DEPTH, camera=SMALL, device=d) for d in ("cpu", "cuda", "cuda")
    )
    assert agreement(on_cpu, first) > 0.98
    np.testing.assert_array_equal(first.confidence, second.confidence)
