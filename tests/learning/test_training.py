import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

import wholeroom
from wholeroom import InputError
from wholeroom.capture.sources import list_examples
from wholeroom.learning.data.examples import is_held_out
from wholeroom.learning.data.pixel_batches import ByShape, PixelBatches
from wholeroom.learning.data.prepared import prepare
from wholeroom.learning.data.voxel_batches import VoxelBatches
from wholeroom.learning.data.voxel_loss import thesis_loss, voxel_loss
from wholeroom.learning.edgenet.crops import draw_crops
from wholeroom.learning.edgenet.training import train_edgenet
from wholeroom.learning.engine import loop
from wholeroom.learning.engine.losses import balanced_weights, class_loss
from wholeroom.learning.engine.optimisers import one_cycle, orthogonalised
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.evaluation import evaluate
from wholeroom.learning.training import Recipe, initial_model, train
from wholeroom.models import ARCHITECTURES, SHIPPED, Config, load_model, read_model
from wholeroom.synth import Settings
from wholeroom.synth.dataset import write_room
from wholeroom.weights.folder import model_folder

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Without colour, so that nothing is downloaded."""
    folder = tmp_path_factory.mktemp("frames")
    write_room(folder, Settings(views=3, size=(160, 120), room_types=("bedroom",), sensors=("clean",)), 0)
    for picture in folder.glob("*/rgb.jpg"):
        picture.unlink()
    return folder


@pytest.fixture(scope="module")
def prepared(data, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    return [prepare(entry, Run(cache, cache)) for entry in list_examples(data)]


@pytest.fixture
def short_saved_steps(monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    monkeypatch.setattr("wholeroom.learning.training.PixelBatches", partial(PixelBatches, size=2))


def test_a_killed_run_ends_as_a_whole_one_does_and_its_model_completes(data, tmp_path, short_saved_steps):
    recipe, steps = Recipe(start_from="default", pixel_steps=2, voxel_steps=4, crop=16), []

    def killed(what, done, _):
        if (what, done) == ("voxels", 3):
            raise RuntimeError("killed")

    train(str(data), tmp_path / "whole", recipe, device="cpu")
    with pytest.raises(RuntimeError, match="killed"):
        train([data], tmp_path / "cut", recipe, device="cpu", progress=killed)
    train(
        [data],
        tmp_path / "cut",
        recipe,
        device="cpu",
        progress=lambda what, done, _: steps.append((what, done)),
    )
    assert [step for step in steps if step[0] != "preparing"] == [("voxels", 3), ("voxels", 4)]
    whole, resumed, shipped = (
        load_file(f / "model.safetensors") for f in (tmp_path / "whole", tmp_path / "cut", SHIPPED)
    )
    torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
    assert not any(
        torch.equal(whole[name], shipped[name]) for name in ("pixels.stem.weight", "voxels.stem.weight")
    )
    assert list((tmp_path / "cut" / "run").rglob("events.*"))
    frame = data / "room00000_view000"
    room = wholeroom.complete(frame / "depth.png", camera=frame / "camera.txt", model=tmp_path / "cut")
    assert np.mean(room.pixel_labels == np.array(Image.open(frame / "labels.png"))) > 0.6
    with pytest.raises(InputError, match="other settings"):
        train([data], tmp_path / "cut", Recipe())
    with pytest.raises(InputError, match="or data"):
        train([frame], tmp_path / "cut", recipe)
    with pytest.raises(InputError, match="`voxel_steps`"):
        train([data], tmp_path / "new", Recipe(voxel_steps=0))


def test_a_run_begun_under_format_1_carries_on(data, tmp_path, short_saved_steps):
    def killed(what, done, _):
        if (what, done) == ("pixels", 2):
            raise RuntimeError("killed")

    recipe = Recipe(pixel_steps=3, voxel_steps=1, crop=8)
    with pytest.raises(RuntimeError, match="killed"):
        train([data], tmp_path, recipe, device="cpu", progress=killed)
    record, state = (
        json.loads((tmp_path / "recipe.json").read_text()),
        tmp_path / "run" / "pixels.safetensors",
    )
    del record["format_version"]
    (tmp_path / "recipe.json").write_text(json.dumps(record, indent=1) + "\n")
    save_file({name: t for name, t in load_file(state).items() if not name.startswith("local")}, state)
    train([data], tmp_path, recipe, device="cpu")
    assert load_file(state)["done"] == 3 and load_model(tmp_path, CPU).pixels.local is None


def test_held_out_rooms_calibrate_the_confidence(data, tmp_path):
    for index, name in enumerate(("a", "b")):
        shutil.copytree(data / f"room00000_view00{index}", tmp_path / "data" / name)
    assert [is_held_out(tmp_path / name, 0.5) for name in "ab"] == [False, True]
    model, held_out = tmp_path / "model", [tmp_path / "data" / "b"]
    train([tmp_path / "data"], model, Recipe(None, "default", 0, 1, 8, held_out=0.5), device="cpu")
    after, before = (
        evaluate(held_out, model=folder)["protocols"]["sscnet"]
        for folder in (model, model / "run" / "uncalibrated")
    )
    assert after["iou"] == before["iou"] and after["calibration_error"] < before["calibration_error"]


def test_the_mean_of_the_last_weights_is_the_result(tmp_path):
    net = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(net.weight)
    stage = loop.Stage(
        "line", net, lambda net, _: (-net.weight.sum(), None, None), lambda _: {"x": torch.zeros(1)}, None,
        10, 1.0, lambda *_: 1, lambda net, rate: torch.optim.SGD(net.parameters(), rate), averaged=0.4,
    )  # fmt: skip
    loop.fit(stage, Run.of(tmp_path, None), seed=0)
    assert net.weight.item() == pytest.approx((7 + 8 + 9 + 10) / 4)


def test_every_bad_frame_is_named_before_training(data, tmp_path):
    copy = shutil.copytree(data, tmp_path / "data")
    (copy / "room00000_view000" / "camera.txt").write_text("hello")
    Image.new("L", (160, 120), 40).save(copy / "room00000_view001" / "labels.png")
    (copy / "room00000_view002" / "voxels.npz").write_bytes(b"PK")
    with pytest.raises(
        InputError, match=r"(?s)view000.*view001.labels.png holds the class id 40.*view002.voxels"
    ):
        train([copy], tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_augmented_crops_keep_ground_truth_and_features_together(prepared):
    batches = VoxelBatches(prepared, load_model(None, CPU).pixels)
    in_free_space = []
    for seed in range(4):
        batch = batches.draw(np.random.default_rng(seed))
        occupied, features = batch["labels"] > 0, batch["features"]
        assert occupied[features[:, 14] > 1].float().mean() > 0.7  # well covered by points
        in_free_space.append(occupied[features[:, 20] > 0])
    assert torch.cat(in_free_space).float().mean() < 0.01  # now and then a strong warp moves a wall back


def test_frames_that_were_cached_as_npz_are_not_prepared_again(data, prepared, tmp_path):
    """That is how 0.1.0 and 0.2.0 stored them."""
    for example in prepared:
        arrays = {name: own.numpy() for name, own in load_file(example.path).items()}
        np.savez(tmp_path / f"{example.path.stem}.npz", **arrays)
    earlier = [prepare(entry, Run(tmp_path, tmp_path)) for entry in list_examples(data)]
    assert [path.suffix for path in tmp_path.iterdir()] == [".npz"] * 3
    first, second = (PixelBatches(ByShape(own)).draw(np.random.default_rng(0)) for own in (earlier, prepared))
    torch.testing.assert_close(first, second, atol=0, rtol=0, equal_nan=True)


def test_augmented_views_keep_labels_and_heights_together(prepared):
    batch = PixelBatches(ByShape(prepared), size=40).draw(np.random.default_rng(0))
    floor = (batch["labels"] == 2) & (batch["geometry"][:, 2] > 0)
    heights = (batch["geometry"][:, 0] + batch["height"][:, None, None])[floor]
    assert floor.sum() > 1000 and heights.abs().median() < 0.05


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_network_overfits_one_small_crop(prepared, name):
    batches = VoxelBatches(
        prepared, load_model(None, CPU).pixels, size=1, ftsdf=True, side=8, augment=False, balanced=True
    )
    crops = (batches.draw(np.random.default_rng(seed)) for seed in range(50))
    crops = (
        {
            key: part[..., : 32 if key == "ftsdf" else 8] if part.ndim > 3 else part
            for key, part in crop.items()
        }
        for crop in crops
    )
    crop = next(crop for crop in crops if len(crop["labels"][crop["weights"] > 0.7].unique()) > 2)
    torch.manual_seed(0)
    net = ARCHITECTURES[name](Config())
    optimiser = torch.optim.Adam(net.parameters(), 3e-3)
    for _ in range(150):
        loss, ground_truth, prediction = (voxel_loss if "default" in name else thesis_loss)(net, crop)
        if (ground_truth == prediction).float().mean() > 0.95 and set(ground_truth.tolist()) == set(
            prediction.tolist()
        ):
            return
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    pytest.fail(f"the loss is still {loss:.2f}")


@pytest.mark.parametrize(("name", "count"), [("edgenet-ef", 3_439_972), ("sscnet", 930_508)])
def test_the_papers_networks_have_their_published_sizes(name, count):
    assert sum(weight.numel() for weight in ARCHITECTURES[name](Config()).parameters()) == count


def test_a_network_of_the_thesis_trains_and_completes(data, tmp_path):
    train([data], tmp_path, Recipe("edgenet-mf", "default", 0, 2, crop=8))
    frame = data / "room00000_view000"
    ours, theirs = (
        wholeroom.complete(
            frame / "depth.png", camera=frame / "camera.txt", model=model, origin=(-2, -1, -0.05)
        )
        for model in (None, tmp_path)
    )
    assert np.mean(theirs.pixel_labels == ours.pixel_labels) > 0.9  # only our 3D network corrects them
    assert theirs.labels.any() and (theirs.labels != ours.labels).any()


def test_the_thesis_schedule_and_balance():
    assert [0.01 * one_cycle(epoch, 30) for epoch in (0, 5, 10, 20, 30)] == pytest.approx(
        [0.01, 0.055, 0.1, 0.01, 0.0005]
    )
    labels = (torch.arange(20000) < 1000).long()
    weights = balanced_weights(labels, torch.arange(20000) < 15000, np.random.default_rng(0))
    assert (
        weights[:1000].all()
        and not weights[15000:].any()
        and weights[1000:].sum() == pytest.approx(2000, rel=0.1)
    )


def test_the_loss_of_an_even_prediction_has_its_closed_form():
    labels = torch.arange(2).repeat(1, 3000)
    # Each class: 1500 shared, of a union of 3000 + 3000 - 1500.
    assert class_loss(torch.zeros(1, 2, 6000), labels, torch.ones(1, 6000)) == pytest.approx(
        np.log(2) + 2 / 3, abs=1e-3
    )


@pytest.mark.parametrize("shape", [(16, 80), (80, 16)])
def test_orthogonalising_comes_near_the_polar_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalised(matrix) - u @ vh, 2) < 0.35


def test_a_room_is_held_out_whole(tmp_path):
    held = np.array(
        [[is_held_out(tmp_path / f"room{r:05d}_view{v:03d}", 0.2) for v in range(3)] for r in range(500)]
    )
    assert (held == held[:, :1]).all() and held.mean() == pytest.approx(0.2, abs=0.05)


def test_edgenets_crops_put_measured_surfaces_on_occupied_voxels(data):
    """Whichever way a crop is turned or mirrored, its input and its labels must still agree."""
    batch = draw_crops(list_examples(data), 24, 4, np.random.default_rng(0))
    on_surface = torch.nn.functional.max_pool3d(batch["ftsdf"][:, 0].abs(), 4) > 0.99
    assert on_surface.sum() > 1000
    assert (batch["labels"][on_surface] > 0).float().mean() > 0.9


def test_edgenets_second_stage_trains_only_its_trunk(data, tmp_path, monkeypatch):
    monkeypatch.setattr("wholeroom.learning.edgenet.training._WIDE", 16)
    train_edgenet(data, tmp_path / "whole", model="edgenet-d", whole_steps=1, trunk_steps=0)
    train_edgenet(
        data,
        tmp_path / "trunk",
        model="edgenet-d",
        start_from=str(tmp_path / "whole"),
        whole_steps=0,
        trunk_steps=1,
    )
    before, after = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "trunk"))
    changed = {".".join(name.split(".")[:3]) for name in before if not before[name].equal(after[name])}
    assert {"voxels.encoder.2", "voxels.out.0"} <= changed
    assert all(name.startswith("voxels") for name in changed)
    assert not {"voxels.encoder.0", "voxels.encoder.1"} & changed


def test_sscnet_trains_its_stem_only_in_the_first_stage(data, tmp_path, monkeypatch):
    monkeypatch.setattr("wholeroom.learning.edgenet.training._WIDE", 16)
    start = initial_model(Recipe("sscnet-e", "default"))[0].voxels
    train_edgenet(data, tmp_path, model="sscnet-e", whole_steps=0, trunk_steps=1)
    after = read_model(tmp_path).voxels.state_dict()
    changed = {
        name.split(".")[0]
        for name, before in start.state_dict().items()
        if not before.half().equal(after[name].half())
    }
    assert changed == {"context", "out"}


def test_a_trained_model_as_the_recipes_model_is_one_to_start_from(tmp_path):
    assert Recipe(str(SHIPPED)) == Recipe(start_from=str(SHIPPED))
    with pytest.raises(InputError, match="weights of its own"):
        Recipe(str(SHIPPED), "default")
    with pytest.raises(InputError, match="There is no model"):
        Recipe(str(tmp_path))


def test_an_edgenet_starts_with_the_trunk_of_another(data, tmp_path):
    train_edgenet(data, tmp_path, model="edgenet-d", start_from="edgenet-mf", whole_steps=0, trunk_steps=0)
    stem = torch.rand(1, 16, 8, 8, 8)
    own, source = (read_model(model_folder(name)).voxels.eval() for name in (tmp_path, "edgenet-mf"))
    assert own.inputs == 1
    torch.testing.assert_close(own.trunk(stem), source.trunk(stem))
