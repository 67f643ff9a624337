"""The path that a card takes, against the CPU's: on a pretend card, and on CUDA where there is one."""

from contextlib import nullcontext
from dataclasses import fields
from functools import cache

import numpy as np
import pytest
import torch
from furnished_box import CAMERA, agreement, depth_from, pose
from pretend_card import DEVICE, PretendCard

import wholeroom
from wholeroom import InputError
from wholeroom.cameras import Panorama
from wholeroom.completion import card, job, pipeline, torch_pixels, torch_voxel_cues, torch_voxels, voxels
from wholeroom.completion.pixels import Reading, on_pixels
from wholeroom.completion.voxel_cues import Labelled, voxel_cues, within_reach
from wholeroom.models import Backbone, Config, Model, read_model
from wholeroom.models.model import SHIPPED
from wholeroom.volume.grid import Grid
from wholeroom.volume.sight import Observation
from wholeroom.volume.surface import resample_depth
from wholeroom.volume.torch_transfer import download, upload

NO_CARD = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
POSES = [pose(yaw=-8, pitch=14), pose((2.6, 0.9, 1.3), yaw=20, pitch=20)]
SMALL, ALL_ROUND = CAMERA.resized(160, 120), Panorama(256, 128)
DEPTHS = [depth_from(own, SMALL) for own in POSES]
ORIGINS = [(0.213, 0.137, -0.043), (-0.307, 0.023, -0.043)]  # no surface lies on a face between voxels
RGB = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)


@pytest.fixture(params=["pretend", pytest.param("cuda", marks=NO_CARD)])
def device(request, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    with PretendCard() if request.param == "pretend" else nullcontext():
        yield DEVICE if request.param == "pretend" else torch.device("cuda")


@cache
@torch.inference_mode(False)
def network(name, device, dtype=torch.float32):
    """In float32 only the paths differ. The backbone is one random block, so nothing is downloaded."""
    torch.manual_seed(0)
    if name == "backbone":
        net = Backbone()
        for index in range(1, len(net.blocks)):
            net.blocks[index] = torch.nn.Identity()
        net.norm.weight.data *= 0.1
    else:
        net = read_model(SHIPPED)
        if name is not None:
            net.config = Config(name, voxel_widths=(8, 8, 8, 8))
            net.voxels = Model(net.config).voxels
    return net.requires_grad_(False).eval().to(device, dtype)


@pytest.fixture(autouse=True)
def with_those_networks(monkeypatch):
    monkeypatch.setattr(pipeline, "load_model", network)
    monkeypatch.setattr(pipeline, "load_backbone", lambda _, device: network("backbone", device))
    monkeypatch.setattr(pipeline, "choose_device", torch.device)


def assert_same_room(found, expected):
    assert found.labels.shape == expected.labels.shape and expected.labels.any()
    np.testing.assert_allclose(found.world_from_camera, expected.world_from_camera, atol=1e-3)
    for name in "labels", "visibility", "pixel_labels":
        own, other = getattr(found, name), getattr(expected, name)
        assert own.dtype == other.dtype and np.mean(own != other) < 2e-3, name
    assert found.confidence.dtype == np.float32
    assert np.mean(np.abs(found.confidence - expected.confidence) > 0.02) < 2e-3


def scene(camera, seed):
    """Noisy depth with holes, and a reading of it with random classes."""
    rng = np.random.default_rng(seed)
    depth = depth_from(POSES[seed], camera) * rng.normal(1, 0.003, (camera.height, camera.width)).astype("f4")
    depth[30:44, 50:70] = 0
    cells = camera.resized(48, 28)
    classes = rng.dirichlet(np.full(11, 0.3), (28, 48)).astype(np.float32)
    return depth, Reading(cells, resample_depth(depth, 48, 28), classes, 1.4, 5.0, 0.0)


@pytest.mark.parametrize("camera", [SMALL, ALL_ROUND], ids=["pinhole", "panorama"])
def test_each_step_equals_the_kernel(device, camera):
    depths, readings = zip(scene(camera, 0), scene(camera, 1), strict=True)
    grids = [Grid(origin, (56, 54, 36)) for origin in ORIGINS]
    odds = np.random.default_rng(0).gamma(0.1, size=(2, 56, 54, 36, 12)).astype(np.float32) + 1e-6
    pixels = [on_pixels(reading, depth) for reading, depth in zip(readings, depths, strict=True)]
    arrays = depths, [r.depth for r in readings], [r.probabilities for r in readings], POSES, odds
    depth, cell_depth, classes, poses, their_odds = upload([np.stack(each) for each in arrays], device)

    found = torch_pixels.on_pixels(depth, cell_depth, classes, ring=camera is ALL_ROUND)
    assert np.mean(np.stack(download(found), 1) != pixels) < 2e-4
    rows = upload(np.stack([cells for _, cells in pixels]).astype(np.int64), device)
    cues, sight = torch_voxel_cues.voxel_cues(depth, camera, poses, grids, classes.flatten(1, 2), rows)
    decided = torch_voxels.decide(their_odds, cues, sight)
    reached = [torch_voxel_cues.within_reach(sight.visibility[i], sight.behind[i]) for i in range(2)]
    cues, sight, decided, reached = download((cues, list(vars(sight).values()), decided, reached))

    for i, grid in enumerate(grids):
        seen = Labelled(depths[i], camera, POSES[i], readings[i].probabilities.reshape(-1, 11), pixels[i][1])
        own, own_sight = voxel_cues(seen, grid), Observation(*(field[i] for field in sight))
        assert np.ptp(own[0], axis=(0, 1, 2))[:18].min() > 0.9
        # A few voxels project within rounding of a pixel's border.
        assert np.mean(np.abs(cues[i] - own[0]).max(-1) > 1e-4) < 3e-4
        for field in fields(Observation):
            pair = getattr(own_sight, field.name), getattr(own[1], field.name)
            assert np.mean(~np.isclose(*pair, rtol=0, atol=1e-4, equal_nan=True)) < 3e-4
        held = voxels.with_surfaces(odds[i].copy(), cues[i][own_sight.points > 0], own_sight)
        labels, confidence = voxels.decide(held, own_sight)
        assert np.mean(decided[0][i] != labels) < 1e-4 and len(np.unique(labels)) == 12
        np.testing.assert_allclose(decided[1][i], confidence, atol=1e-4)
        np.testing.assert_array_equal(reached[i], within_reach(own_sight.visibility, own_sight.behind))


def test_a_frame_with_no_pose(device, monkeypatch):
    monkeypatch.setattr(job, "fit_grid", lambda *_: Grid((-1.5, 1.5, -0.043), (40, 30, 20)))
    on_cpu, on_card = (wholeroom.complete(DEPTHS[0], RGB, camera=SMALL, device=d) for d in ("cpu", device))
    assert_same_room(on_card, on_cpu)


def test_a_batch_with_and_without_colour_sideways_reduced_and_in_tiles(device, monkeypatch):
    monkeypatch.setattr(voxels, "_TILE_VOXELS", 32_000)
    monkeypatch.setattr(job, "fit_grid", lambda *_: Grid((-0.307, 1.903, -0.043), (70, 30, 11)))
    monkeypatch.setattr(job, "_MAX_PIXELS", 12_000)
    poses = [POSES[0], pose(yaw=-8, pitch=14, roll=90)]
    depths, rgbs = [depth_from(own, SMALL) for own in poses], [RGB, None]
    rooms = wholeroom.complete_batch(depths, rgbs, camera=SMALL, world_from_camera=poses, device=device)
    assert len(list(voxels.tiles_for(rooms[0].grid, ftsdf=False))) > 1 and rooms[1].frame.quarter_turns
    for room, depth, rgb, own in zip(rooms, depths, rgbs, poses, strict=True):
        assert room.frame.depth.size < room.pixel_labels.size == depth.size
        assert_same_room(
            room, wholeroom.complete(depth, rgb, camera=SMALL, world_from_camera=own, device="cpu")
        )


@pytest.mark.parametrize(("method", "model"), [("one-pass", None), ("eight-views", "default-ftsdf")])
def test_a_panorama(device, monkeypatch, method, model):
    monkeypatch.setattr(job, "BENCHMARK_SHAPE", (22, 24, 14))
    true = pose((2.9, 1.2, 1.45), yaw=33, pitch=0)
    depth, rgb = depth_from(true, ALL_ROUND), RGB[:80]
    options = {"world_from_camera": true, "origin": (1.813, 1.037, -0.043), "method": method, "model": model}
    on_cpu, on_card = (
        wholeroom.complete(depth, rgb, camera="panorama", device=d, **options) for d in ("cpu", device)
    )
    assert_same_room(on_card, on_cpu)


def test_a_wrong_pose_is_refused_with_its_index_unless_it_is_trusted(device, monkeypatch):
    monkeypatch.setattr(job, "BENCHMARK_SHAPE", (8, 8, 8))
    poses = [POSES[0], pose((2.6, 0.9, 2.2), yaw=20, pitch=20)]
    options = {"camera": SMALL, "world_from_camera": poses, "origin": ORIGINS, "device": device}
    with pytest.raises(InputError, match=r"Frame 1: .*gravity"):
        wholeroom.complete_batch(DEPTHS, **options)
    assert wholeroom.complete_batch(DEPTHS, check=False, **options)[1].camera_height == 2.2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"world_from_camera": POSES[0]}, "2 depths but 4"),
        ({"world_from_camera": "poses.txt"}, "must be a list"),
        ({"world_from_camera": [POSES[0], None]}, "Frame 1: It has no pose"),
        ({"origin": ORIGINS[0]}, "3 of `origin`"),
        ({"rgbs": [RGB]}, "1 of `rgbs`"),
    ],
)
def test_a_batch_needs_one_entry_a_frame(options, message):
    with pytest.raises(InputError, match=message):
        wholeroom.complete_batch(
            DEPTHS, camera=SMALL, device="cpu", **{"world_from_camera": POSES, **options}
        )


def test_a_batch_on_the_cpu_is_its_frames_one_by_one(monkeypatch):
    monkeypatch.setattr(job, "BENCHMARK_SHAPE", (40, 40, 8))
    options = {"camera": SMALL, "device": "cpu"}
    rooms = wholeroom.complete_batch(
        np.stack(DEPTHS), world_from_camera=np.stack(POSES), origin=ORIGINS, **options
    )
    alone = wholeroom.complete(DEPTHS[1], world_from_camera=POSES[1], origin=ORIGINS[1], **options)
    np.testing.assert_array_equal(rooms[1].confidence, alone.confidence)
    assert wholeroom.complete_batch([], world_from_camera=[], **options) == []


def test_transfers_are_counted_and_do_not_grow_with_the_batch(monkeypatch):
    monkeypatch.setattr(pipeline, "load_model", lambda *_: network(None, DEVICE, torch.bfloat16))
    monkeypatch.setattr(pipeline, "load_backbone", lambda *_: network("backbone", DEVICE, torch.bfloat16))
    monkeypatch.setattr(job, "BENCHMARK_SHAPE", (16, 16, 8))
    monkeypatch.setattr(job, "fit_grid", lambda *_: Grid(ORIGINS[0], (16, 16, 8)))

    def cost(call, *images, **options):
        with PretendCard() as counts:
            call(*images, camera=SMALL, device=DEVICE, **options)
        return counts.uploads, counts.downloads, counts.operators

    cost(wholeroom.complete, DEPTHS[0], RGB)  # moves the weights
    one = cost(wholeroom.complete, DEPTHS[0], RGB, world_from_camera=POSES[0], origin=ORIGINS[0])
    batch = wholeroom.complete_batch, DEPTHS, [RGB, RGB]
    two = cost(*batch, world_from_camera=POSES, origin=ORIGINS)
    assert one[:2] == two[:2] == (1, 1) and two[2] < 1.15 * one[2]
    assert cost(*batch, world_from_camera=POSES)[:2] == (1, 2)
    assert cost(wholeroom.complete, DEPTHS[0], RGB)[:2] == (3, 2)


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x.sum().item(), lambda x: x[x > 0], lambda x: bool(x.any()), lambda x: x + torch.ones(3),
        lambda x: x + x.new_tensor([1, 2, 3]), lambda x: x.index_add_(0, x.long(), x),
    ],
)  # fmt: skip
def test_the_pretend_card_objects_to_what_it_should(fault):
    with PretendCard(), torch.inference_mode(), pytest.raises(AssertionError, match=r"card|host"):
        fault(torch.ones(3, device=DEVICE))


@NO_CARD
def test_cuda_in_its_own_precision_repeats_itself_and_waits_only_to_transfer(monkeypatch):
    monkeypatch.undo()
    options = {"camera": SMALL, "world_from_camera": POSES, "origin": ORIGINS}
    on_cpu, first = (wholeroom.complete_batch(DEPTHS, device=name, **options) for name in ("cpu", "cuda"))

    def may_wait(transfer):
        def call(*arguments):
            torch.cuda.set_sync_debug_mode("default")
            moved = transfer(*arguments)
            torch.cuda.set_sync_debug_mode("error" if transfer is upload else "default")
            return moved

        return call

    monkeypatch.setattr(card, "upload", may_wait(upload))
    monkeypatch.setattr(card, "download", may_wait(download))
    try:
        second = wholeroom.complete_batch(DEPTHS, device="cuda", **options)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    for expected, found, again in zip(on_cpu, first, second, strict=True):
        assert agreement(expected, found) > 0.98
        np.testing.assert_array_equal(found.confidence, again.confidence)
        np.testing.assert_array_equal(found.labels, again.labels)
