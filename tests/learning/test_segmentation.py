import json
import shutil

import numpy as np
import pytest
import torch
from furnished_box import CAMERA, depth_from, pose
from painted_discs import command, disc, write_discs
from PIL import Image
from safetensors.torch import load_file
from torchmetrics.functional import classification as peer

from wholeroom import InputError
from wholeroom.capture import Frame
from wholeroom.capture.sources import list_pictures
from wholeroom.learning.data import cache
from wholeroom.learning.engine import loop
from wholeroom.learning.engine.losses import dice_loss
from wholeroom.learning.metrics import confusion
from wholeroom.learning.segmentation import inputs
from wholeroom.learning.segmentation.batches import Batches
from wholeroom.learning.segmentation.dha import dha
from wholeroom.learning.segmentation.prediction import Labeller, segment
from wholeroom.learning.segmentation.samples import Sample
from wholeroom.learning.segmentation.scoring import evaluate_segmenter, scores_of
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import SHIPPED, SegmenterConfig, read_segmenter
from wholeroom.sample import FOLDER


@pytest.fixture(autouse=True)
def backbone(monkeypatch):
    """Each patch's mean colour stands in for its features, so that nothing is downloaded."""

    def features(rgb, tail):
        return torch.nn.functional.avg_pool2d(rgb.permute(0, 3, 1, 2) / 64 - 2, 14).repeat(1, 256, 1, 1)

    for module in (inputs, cache):
        monkeypatch.setattr(module, "load_backbone", lambda *_: features)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_discs(write_discs(tmp_path_factory.mktemp("discs"), range(6)), (6, 7), shape=(70, 50))


@pytest.fixture(scope="module")
def model(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    train_segmenter(data, folder, SegmenterRecipe("patch", size=56, steps=60, held_out=0), device="cpu")
    return folder


@pytest.mark.parametrize(
    "recipe",
    [
        SegmenterRecipe("unet", size=64, steps=25, rate=0.01, loss="dice"),
        SegmenterRecipe("segnet", size=32, steps=30, rate=0.01, dropout=0.1, loss="cross-entropy"),
        SegmenterRecipe("dino", size=84, steps=25),
    ],
    ids=lambda recipe: recipe.model,
)
def test_each_model_learns_to_label_other_pictures(recipe, data, tmp_path):
    train_segmenter(data, tmp_path / "model", recipe)
    assert evaluate_segmenter(write_discs(tmp_path / "other", (20, 21)), tmp_path / "model")["f1"] > 80


def test_a_killed_run_ends_as_a_whole_one_does_dropout_and_all(data, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    recipe = SegmenterRecipe("segnet", size=32, steps=4, dropout=0.3, held_out=0)

    def killed(what, done, _):
        if (what, done) == ("segnet", 3):
            raise RuntimeError("killed")

    train_segmenter(data, tmp_path / "whole", recipe, device="cpu")
    with pytest.raises(RuntimeError, match="killed"):
        train_segmenter(data, tmp_path / "cut", recipe, device="cpu", progress=killed)
    train_segmenter(data, tmp_path / "cut", recipe, device="cpu")
    whole, cut = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "cut"))
    torch.testing.assert_close(cut, whole, atol=0, rtol=0)
    with pytest.raises(InputError, match="other settings"):
        train_segmenter(data, tmp_path / "cut", SegmenterRecipe("patch"))
    with pytest.raises(InputError, match="other files"):
        train_segmenter(data, data, recipe)


def test_a_new_task_starts_from_the_old_features_with_a_new_output_layer(data, model, tmp_path):
    three = shutil.copytree(data, tmp_path / "three")
    for mask in (three / "masks").iterdir():
        ids = np.array(Image.open(mask)) // 255
        ids[-8:] = 7
        Image.fromarray(ids).save(mask)
    train_segmenter(three, tmp_path / "new", SegmenterRecipe(start_from=str(model), steps=1, rate=1e-6))
    old, new = read_segmenter(model), read_segmenter(tmp_path / "new")
    assert new.config.ids == (0, 1, 7) and new.config.size == old.config.size
    torch.testing.assert_close(new.net.first.weight, old.net.first.weight, atol=1e-4, rtol=0)
    with pytest.raises(InputError, match=r"0.png holds the class id 7"):
        evaluate_segmenter(three, model)


@pytest.mark.parametrize("name", ["patch", "dino"])
def test_augmentation_moves_and_recolours_but_keeps_labels_on_their_pixels(name, data, tmp_path):
    config = SegmenterConfig(name, 56 if name == "patch" else 196)
    encoder = inputs.Encoder(config, torch.device("cpu"), cache=tmp_path)
    sample = Sample(encoder.prepare(list_pictures(data)[0]), disc(0)[1].astype(np.uint8))
    batch = Batches(config, [sample], size=32).draw(np.random.default_rng(0))
    inside, known = batch["labels"] == 1, batch["labels"] != 255
    assert (inside == (batch["pictures"][:, 0] > batch["pictures"][:, 2]))[known].float().mean() > 0.98
    centres = torch.stack([own.nonzero().float().mean(0) for own in inside])
    assert centres[:, 0].std() > 1 and 8 < (centres[:, 1] > 28).sum() < 24
    assert (
        torch.stack([p[1][own].mean() for p, own in zip(batch["pictures"], inside, strict=True)]).std() > 0.1
    )
    if name == "dino":
        red = (batch["features"][:, 0::3].mean(1) > 0.3).repeat_interleave(4, 1).repeat_interleave(4, 2)
        assert inside[red].float().mean() > 0.8


def test_pictures_of_every_kind_get_masks_at_their_own_upright_size(model, tmp_path):
    picture, inside = disc(30, (120, 90))
    image, exif, folder = Image.fromarray(picture), Image.Exif(), tmp_path / "photos"
    exif[274] = 6
    (folder / "more").mkdir(parents=True)
    Image.fromarray(np.rot90(picture)).save(folder / "turned.JPG", exif=exif)
    image.convert("CMYK").save(folder / "print.v2.jpg")
    image.convert("RGBA").save(folder / "more" / "clear.webp")
    image.resize((900, 1200)).save(folder / "large.jpeg")
    Image.fromarray(picture[..., 0] * np.uint16(257)).save(folder / "grey.tif")
    for _ in range(2):  # the second time, its own masks lie among the pictures
        written = segment(folder, model, folder, overlays=True)
    masks = {path.relative_to(folder).as_posix(): np.array(Image.open(path)) for path in written}
    assert masks.pop("grey.png").shape == (120, 90) and masks["large.png"].shape == (1200, 900)
    masks["large.png"] = masks["large.png"][5::10, 5::10]
    assert set(masks) == {"turned.png", "print.v2.png", "more/clear.png", "large.png"}
    assert all(np.mean(mask == inside) > 0.95 for mask in [*masks.values(), Labeller(model)(picture)])
    drawn = np.array(Image.open(folder / "overlays" / "turned.png")).astype(int)
    changed = np.abs(drawn - picture).max(2) > 45
    assert np.mean(changed == inside) > 0.93


def test_segment_spares_the_users_files_and_goes_on_past_a_bad_one(model, tmp_path):
    images = write_discs(tmp_path / "data", range(3)) / "images"
    before = (images / "1.png").read_bytes()
    with pytest.raises(InputError, match="not written by wholeroom"):
        segment(images / "1.png", model, images)
    assert (images / "1.png").read_bytes() == before
    (images / "0.png").write_bytes(before[:100])
    with pytest.raises(InputError, match=r"0.png.*damaged"):
        segment(images, model, tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["1.png", "2.png"]


@pytest.mark.parametrize("option", ["--start-from", "--model"])
def test_the_commands(data, model, option, tmp_path, capsys):
    status, text = command(
        capsys, "train", data, option, model, "--steps", 1, "--held-out", 0.4, "-o", tmp_path / "m"
    )
    assert status == 0 and "F1" in text and any((tmp_path / "m" / "overlays").iterdir())
    assert (
        command(capsys, "segment", data / "images" / "6.png", "--model", model, "-o", tmp_path / "s")[0] == 0
    )
    assert Image.open(tmp_path / "s" / "6.png").size == (50, 70)
    assert command(capsys, "evaluate", data, "--model", model, "-o", tmp_path / "e")[0] == 0
    assert json.loads((tmp_path / "e" / "scores.json").read_text())["f1"] > 90
    (tmp_path / "empty" / "images").mkdir(parents=True)
    for words, message in (
        (("train", data), "Add --model dino"),
        (("train", data, "--model", "unit"), "unet"),
        (("train", data, "--model", model, "--start-from", model), "Leave out --start-from"),
        (("export-model", "--model", "sscnet"), "No weights are shipped for 'sscnet'"),
        (("train", data, "--model", "unet", "--crop", 16), "--crop is only for room models"),
        (("train", data, "--model", "unet", "--dropout", 0.2), "for segnet"),
        (("train", data, "--model", "segnet", "--input", "dha"), "needs frame folders"),
        (("train", tmp_path / "empty", "--model", "unet"), "empty/images holds no images"),
        (("segment", data, "--model", SHIPPED), "room model"),
        (("evaluate", data, "--model", model, "--depth-only"), "2D model"),
        (("adapt", data), "for a 2D model"),
        (
            ("complete", FOLDER / "depth.png", "--camera", FOLDER / "camera.txt", "--model", model),
            "`wholeroom segment`",
        ),
    ):
        status, text = command(capsys, *words, "-o", tmp_path / "never")
        assert status == 2 and message in text and not (tmp_path / "never").exists()


def test_dha_has_its_closed_form_on_a_floor_and_a_wall():
    depth = depth_from(own := pose(pitch=20)).astype(np.float32)
    depth[:4, :4] = 0
    image = dha(Frame(depth, None, CAMERA), own, 320, 240).astype(float)
    metres, height, degrees = np.moveaxis((image - 1) / 254 * (8, 3.2, 180) - (0, 0.2, 0), 2, 0)
    assert not image[:4, :4].any() and np.abs(metres - depth)[depth > 0].max() < 0.02
    assert (height[230, 300], degrees[230, 300]) == pytest.approx((0, 0), abs=0.02)
    # The far wall is 3.6 m ahead of a camera that is 1.4 m high.
    rise = np.tan(np.arctan((CAMERA.cy - 20) / CAMERA.fy) - np.radians(20))
    assert height[20, 160] == pytest.approx(1.4 + 3.6 * rise, abs=0.02)
    assert degrees[20, 160] == pytest.approx(90, abs=1)


def test_frame_folders_train_on_dha_with_a_pose_or_without(tmp_path):
    for name, yaw in (("a", 0), ("b", 25), ("c", -20)):
        (folder := tmp_path / "frames" / name).mkdir(parents=True)
        camera, own = CAMERA.resized(160, 120), pose(yaw=yaw, pitch=20)
        depth = depth_from(own, camera)
        floor = np.abs(dha(Frame(depth.astype(np.float32), None, camera), own, 160, 120)[..., 1] - 17.0) < 2
        Image.fromarray((1000 * depth).astype(np.uint16)).save(folder / "depth.png")
        Image.fromarray(np.where(floor, 2, 3).astype(np.uint8)).save(folder / "labels.png")
        np.savetxt(folder / "camera.txt", camera.matrix)
        np.savetxt(folder / ("pose.txt" if name != "c" else "unused.txt"), own)
    recipe = SegmenterRecipe("patch", size=64, input="dha", steps=60, held_out=0)
    train_segmenter([tmp_path / "frames" / name for name in "ab"], tmp_path / "model", recipe)
    (written,) = segment(folder, tmp_path / "model", tmp_path / "out")
    assert written.name == "c.png" and 0.1 < floor.mean() < 0.7
    assert np.mean(np.array(Image.open(written)) == np.where(floor, 2, 3)) > 0.9
    assert evaluate_segmenter(tmp_path / "frames" / "a", tmp_path / "model")["classes"]["floor"]["f1"] > 90


@pytest.mark.parametrize("classes", [2, 5])
def test_scores_equal_those_of_torchmetrics(classes):
    truth, guess = torch.from_numpy(np.random.default_rng(0).integers(classes, size=(2, 500)))
    counts = confusion(truth.numpy(), guess.numpy(), classes)
    ours = scores_of(counts, SegmenterConfig("patch", 32, ids=tuple(range(classes))))
    task = (
        {"task": "binary"}
        if classes == 2
        else {"task": "multiclass", "num_classes": classes, "average": "macro"}
    )
    measures = {
        "iou": peer.jaccard_index,
        "precision": peer.precision,
        "recall": peer.recall,
        "f1": peer.f1_score,
    }
    for name, measure in measures.items():
        assert ours[name] == pytest.approx(100 * float(measure(guess, truth, **task)), abs=0.01)
    assert ours["accuracy"] == pytest.approx(100 * float((truth == guess).float().mean()), abs=0.01)


def test_soft_dice_is_the_thesis_equation_and_passes_over_unlabelled_pixels():
    shares, truth = torch.tensor([0.9, 0.6, 0.2, 0.99]), torch.tensor([[1, 1, 0, 0]])
    logits = torch.stack([1 - shares, shares]).log()[None]
    wanted = 1 - (1e-5 + 2 * 1.5) / (1e-5 + 1.7 + 2)
    assert dice_loss(logits, truth, torch.tensor([[1.0, 1, 1, 0]])) == pytest.approx(wanted, abs=1e-6)
