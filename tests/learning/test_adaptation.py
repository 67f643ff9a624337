import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from furnished_box import CAMERA, depth_from, pose
from painted_discs import command, write_discs
from PIL import Image
from safetensors.torch import load_file

import wholeroom
from wholeroom import InputError
from wholeroom.cameras import Panorama, back_project, transform
from wholeroom.capture.sources import list_labelled_captures
from wholeroom.classes import BED, FLOOR, WALL
from wholeroom.inference import load_networks
from wholeroom.learning.adaptation import adapting, guard, methods, replay, resuming
from wholeroom.learning.adaptation.adapting import Adaptation, adapt
from wholeroom.learning.adaptation.guard import drift
from wholeroom.learning.adaptation.room_frames import mirrored, pinhole_examples
from wholeroom.learning.adaptation.rooms import RoomTask
from wholeroom.learning.engine import loop
from wholeroom.learning.engine.runs import Run, record_of
from wholeroom.learning.segmentation.scoring import evaluate_segmenter
from wholeroom.learning.segmentation.training import SegmenterRecipe, train_segmenter
from wholeroom.models import SHIPPED, read_model, save_model
from wholeroom.weights.folder import WEIGHTS

WARM = (95, 0, -75)  # a light in which the ground looks as the discs did


def weights(folder):
    return load_file(folder / "model.safetensors")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    recipe = SegmenterRecipe("patch", size=40, steps=60, held_out=0)
    train_segmenter(write_discs(folder / "data", range(6)), folder / "model", recipe, device="cpu")
    return folder / "model"


@pytest.mark.parametrize("method", methods.METHODS)
def test_a_few_labels_mend_a_model_in_a_new_light(method, source, tmp_path):
    target = write_discs(tmp_path / "target", range(10, 22), labelled=range(10, 19), tint=WARM)
    test = write_discs(tmp_path / "test", (30, 31), tint=WARM)
    outcome = adapt(target, tmp_path / "out", Adaptation(str(source), method, steps=40, rate=0.004))
    assert outcome.adapted and "2 labelled images held out" in outcome.reason
    before, after = (evaluate_segmenter(test, model)["f1"] for model in (source, tmp_path / "out"))
    # Pseudo-labels alone go on teaching the source's mistake, in half of each batch.
    assert before < 60 and after > (before + 10 if method == "pseudo-labels" else 80)


def test_fine_tuning_moves_the_head_alone_and_then_everything(tmp_path):
    data = write_discs(tmp_path / "data", range(2))
    train_segmenter(data, tmp_path / "source", SegmenterRecipe("segnet", size=32, steps=1, held_out=0))
    adapt(data, tmp_path / "out", Adaptation(str(tmp_path / "source"), "fine-tune", steps=2))
    old = weights(tmp_path / "source")
    head, everything = (
        {
            name
            for name, own in load_file(tmp_path / "out" / "run" / f"{stage}.safetensors").items()
            if name in old and not torch.equal(own, old[name])
        }
        for stage in ("head", "everything")
    )
    assert head == {"out.weight", "out.bias"} and everything == set(old)


def test_labels_beyond_the_fraction_are_never_opened_and_a_killed_run_resumes(source, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    monkeypatch.setattr(guard, "gain", lambda *_: guard.Verdict(True, "so that the teacher is saved"))
    target = write_discs(tmp_path / "target", range(10, 14), tint=(15, 0, -10))
    for mask in (target / "masks").iterdir():
        mask.write_bytes(b"secret")
    settings = Adaptation(str(source), "pseudo-labels", label_share=0, steps=6, rate=2e-4)

    def killed(what, done, _):
        if (what, done) == ("pseudo-labels 2", 2):
            raise RuntimeError("killed")

    outcome = adapt(target, tmp_path / "whole", settings, device="cpu")
    assert (outcome.adapted, outcome.labelled, outcome.unlabelled) == (True, 0, 4)
    with pytest.raises(RuntimeError, match="killed"):
        adapt(target, tmp_path / "cut", settings, device="cpu", progress=killed)
    adapt(target, tmp_path / "cut", settings, device="cpu")
    torch.testing.assert_close(weights(tmp_path / "cut"), weights(tmp_path / "whole"), atol=0, rtol=0)
    # Two half-steps leave the teacher a quarter the source, a quarter the first student and half the second.
    first, second = (load_file(tmp_path / "cut" / "run" / f"pseudo-labels {n}.safetensors") for n in (1, 2))
    mean = (weights(source)["out.weight"] + first["out.weight"]) / 4 + second["out.weight"] / 2
    torch.testing.assert_close(weights(tmp_path / "cut")["out.weight"], mean, atol=1e-6, rtol=0)
    with pytest.raises(InputError, match=r"^[^\n]*damaged[^\n]*\n[^\n]*damaged[^\n]*$"):
        adapt(target, tmp_path / "half", replace(settings, label_share=0.5))
    with pytest.raises(InputError, match="needs labels"):
        adapt(target, tmp_path / "half", replace(settings, method="fine-tune"))


def test_a_collapse_keeps_the_source_and_says_why(source, tmp_path, monkeypatch, capsys):
    # The thesis's failure: a teacher that finds the subject everywhere.
    monkeypatch.setattr(
        methods,
        "confident_labels",
        lambda probabilities, _: [np.ones(b.shape[1:], np.uint8) for b in probabilities],
    )
    target = write_discs(tmp_path / "target", range(10, 13), labelled=())
    words = "adapt", target, "--model", source, "--method", "pseudo-labels", "--steps", 40, "--rate", 0.01
    status, text = command(capsys, *words, "-o", tmp_path / "out")
    assert status == 0 and "Not adapted: it collapsed: class" in text and "source model is kept" in text
    assert not json.loads((tmp_path / "out" / "adaptation.json").read_text())["adapted"]
    torch.testing.assert_close(weights(tmp_path / "out"), weights(source), atol=0, rtol=0)


@pytest.mark.parametrize(("tint", "helps"), [((50, 0, -40), True), ((0, -70, 60), False)])
def test_self_training_is_accepted_where_it_helps_and_refused_where_it_harms(tint, helps, source, tmp_path):
    target = write_discs(tmp_path / "target", range(10, 16), tint=tint)
    settings = Adaptation(source, "pseudo-labels", label_share=0, steps=20)
    outcome = adapt(target, tmp_path / "out", settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(adapting, "judge", lambda *_: guard.Verdict(True, "unchecked"))
        adapt(target, tmp_path / "out", settings)
    before, after = (evaluate_segmenter(target, model)["f1"] for model in (source, tmp_path / "out"))
    assert (after > before) == outcome.adapted == helps and "zoomed" in outcome.reason


def test_a_model_that_is_worse_on_held_out_labels_is_not_handed_back(source, tmp_path):
    target = write_discs(tmp_path / "target", range(10, 18))
    outcome = adapt(target, tmp_path / "out", Adaptation(source, steps=3, rate=0.9))
    assert not outcome.adapted
    torch.testing.assert_close(weights(tmp_path / "out"), weights(source), atol=0, rtol=0)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ((0, 300), (0, 320), None),
        ((0, 14), (0, 1000), "collapsed"),
        ((0, 14), (0, 40), "skin went from 1.4% to 4.0%"),
        ((0, 14), (0, 0), "skin went from 1.4% to 0.0%"),
        ((0, 300), (300, 600), "overturns 71%"),
        ((0, 30), (30, 60), "overturns"),
        ((0, 0), (0, 0), "sees only ground"),
    ],
)
def test_drift_is_judged_without_labels(before, after, reason):
    def probabilities(start, stop):
        skin = np.full((1, 1000), 0.02)
        skin[:, start:stop] = 0.98
        return [np.stack([1 - skin, skin])]

    verdict = drift(probabilities(*before), probabilities(*after), ("ground", "skin"))
    assert verdict.accepted == (reason is None) and (reason or "no class collapsed") in verdict.reason


@pytest.mark.parametrize(
    ("first", "second", "accepted", "reason"),
    [
        ((1, 2, 1, 2), (0, 1, -1, 0), True, "first went from 50.00% to 51.50%"),
        ((1, 2, 1, 2), (-1, -1, -2, -1), False, "looks worse: second"),
        ((9, -1, -1, 1), (0, 0, 0, 0), False, "nothing shows a gain"),
        ((0.03, 0.03, 0.03, 0.03), (0, 0, 0, 0), False, "nothing shows a gain"),
        ((1, 2, 1), (1, 2, 1), False, "fewer than 4"),
    ],
)
def test_a_gain_must_be_more_than_chance(first, second, accepted, reason):
    new = [{"first": 50 + one, "second": 50 + other} for one, other in zip(first, second, strict=True)]
    verdict = guard.gain([{"first": 50, "second": 50}] * len(new), new)
    assert verdict.accepted == accepted and reason in verdict.reason


def test_a_class_that_is_never_sure_keeps_its_surer_half():
    skin = np.array([[0.01, 0.02, 0.03, 0.05, 0.3, 0.55, 0.6, 0.65, 0.7]])
    (labels,) = methods.confident_labels([np.stack([1 - skin, skin])], 0.5)
    assert labels.tolist() == [[0, 0, 0, 0, 255, 255, 255, 1, 1]]


def write_capture(depth_file, labels_file, camera, own, turns=0):
    """Depth alone, with the floor and the far wall labelled."""
    depth = depth_from(own, camera)
    _, y, z = np.moveaxis(transform(own, back_project(depth, camera)), 2, 0)
    images = (1000 * depth).astype(np.uint16), np.select([z < 0.01, y > 3.99], [FLOOR, WALL]).astype(np.uint8)
    for path, image in zip((depth_file, labels_file), images, strict=True):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.rot90(image, turns)).save(path)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder, camera = tmp_path_factory.mktemp("recording"), CAMERA.resized(160, 120)
    for index, yaw in enumerate((0, 25)):
        labels = folder / "labels" / f"{index}.png" if index else None
        write_capture(folder / "depth" / f"{index}.png", labels, camera, pose(yaw=yaw, pitch=20))
    return folder


def test_the_room_model_adapts_to_partly_labelled_frames_and_still_completes(
    recording, tmp_path, monkeypatch
):
    monkeypatch.setattr(replay, "_ROOMS", 1)
    data = shutil.copytree(recording, tmp_path / "data")
    Image.fromarray(np.full((120, 160), 60000, np.uint16)).save(data / "depth" / "2.png")
    settings = Adaptation(method="pseudo-labels", camera="fov:70", steps=2, rate=2e-5)
    outcome = adapt(data, data / "model", settings)
    assert (outcome.labelled, outcome.unlabelled) == (1, 1) and "2.png" in outcome.skipped[0]
    assert outcome.adapted, outcome.reason
    assert (
        len(list_labelled_captures(data, None, "fov:70", None, None)) == 3
    )  # its cache is not taken for frames
    old, new = weights(SHIPPED), weights(data / "model")
    assert {name.split(".")[0] for name in old if not torch.equal(old[name], new[name])} == {"pixels"}
    room = wholeroom.complete(data / "depth" / "0.png", camera="fov:70", model=data / "model")
    assert room.camera_height == pytest.approx(1.4, abs=0.04) and room.labels[room.visibility == 2].any()
    with pytest.raises(InputError, match="Give `camera`"):
        adapt(data, tmp_path / "out")
    Image.new("L", (160, 120), 40).save(data / "labels" / "1.png")
    with pytest.raises(InputError, match=r"1.png holds the class id 40"):
        adapt(data, tmp_path / "out", settings)
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def floors(tmp_path_factory):
    """A place that is mostly floor, as frame folders with their labels."""
    folder, camera = tmp_path_factory.mktemp("floors"), CAMERA.resized(160, 120)
    for index, yaw in enumerate((-15, -5, 5, 15, 25)):
        own = folder / str(index)
        write_capture(own / "depth.png", own / "labels.png", camera, pose(yaw=yaw, pitch=35))
        (own / "camera.txt").write_text(f"{camera.fx} 0 {camera.cx}\n0 {camera.fy} {camera.cy}\n0 0 1\n")
    return folder


def with_floor_bias(bias, folder):
    model = read_model(SHIPPED).requires_grad_(False)
    model.pixels.out_cells.bias[FLOOR - 1] += bias
    save_model(model, folder)
    return folder


def test_rebalancing_that_harms_a_place_that_truly_has_much_floor_is_refused(floors, tmp_path):
    task = RoomTask(SHIPPED, list_labelled_captures(floors), Run.of(tmp_path, None), None, None, "none")
    samples = [views[0] for views in task.prepare().values()]
    task.save(net := task.balanced(samples), tmp_path / "balanced")
    old, new = weights(SHIPPED), weights(tmp_path / "balanced")
    assert all(name.endswith("bias") for name in old if not torch.equal(old[name], new[name]))
    shift = (new["pixels.out_cells.bias"] - old["pixels.out_cells.bias"]).float()
    assert shift[BED - 1] > 0 > shift[FLOOR - 1] and not shift[11:].any()  # the last two judge the height
    before, after = (
        sum(np.sum(task.probabilities(own, sample).argmax(0) == sample.labels) for sample in samples)
        for own in (task.source, net)
    )
    assert after < before

    outcome = adapt(floors, tmp_path / "out", Adaptation(label_share=0))
    assert (outcome.adapted, outcome.labelled, outcome.unlabelled) == (False, 0, 5)
    assert "nothing shows a gain" in outcome.reason and not list(tmp_path.rglob(".replay*"))
    torch.testing.assert_close(weights(tmp_path / "out"), old, atol=0, rtol=0)


def test_rebalancing_that_mends_a_head_is_accepted_unless_replay_frames_lose(floors, tmp_path):
    source = with_floor_bias(8, tmp_path / "source")
    settings, cache = Adaptation(source, label_share=0, replay=str(floors)), tmp_path / "cache"
    outcome = adapt(floors, tmp_path / "out", settings, cache=cache)
    assert outcome.adapted and "geometry" in outcome.reason and "5 labelled replay" in outcome.reason
    # Replay frames whose every pixel is called floor, so that finding less of it is a loss.
    for file in shutil.copytree(floors, tmp_path / "replay").glob("*/labels.png"):
        Image.new("L", (160, 120), FLOOR).save(file)
    outcome = adapt(
        floors, tmp_path / "refused", replace(settings, replay=str(tmp_path / "replay")), cache=cache
    )
    assert not outcome.adapted and "but mIoU went from" in outcome.reason


def test_unused_files_are_named(source, recording, tmp_path, caplog):
    data = shutil.copytree(recording, tmp_path / "frames")
    shutil.copy(data / "labels" / "1.png", data / "labels" / "7.png")
    for _ in range(2):  # the second time, the run's own files lie among the data
        caplog.clear()
        adapt(data, data / "out", Adaptation(camera="fov:70", label_share=0, most_unlabelled=1))
        assert [message.split(": ")[-1] for message in caplog.messages] == [
            str(Path("labels/7.png")), "1 of 2 unlabelled images",
        ]  # fmt: skip
    caplog.clear()
    pictures = write_discs(tmp_path / "pictures", range(2))
    (pictures / "images" / "1.png").unlink()
    adapt(pictures, tmp_path / "out", Adaptation(source, steps=1))
    assert [message.split(": ")[-1] for message in caplog.messages] == [str(Path("masks/1.png"))]


@pytest.mark.parametrize("begun_by", ["this version", "0.2.0"])
def test_a_run_of_the_shipped_model_survives_a_reinstall(begun_by, recording, tmp_path, monkeypatch, caplog):
    def install(name):
        shutil.copytree(SHIPPED, tmp_path / name, copy_function=shutil.copy)
        monkeypatch.setattr(adapting, "model_folder", lambda _: tmp_path / name)
        monkeypatch.setattr(resuming, "SHIPPED", tmp_path / name)

    def stop(what, done, _):
        if (what, done) == ("everything", 1):
            raise RuntimeError("killed")

    monkeypatch.setattr("wholeroom.learning.adaptation.rooms._BATCH", 2)
    install("old")
    settings = Adaptation(method="fine-tune", camera="fov:70", steps=1, rate=2e-5, replay="none")
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="killed"):
        if begun_by == "0.2.0":
            patch.setattr(
                adapting,
                "record_to_claim",
                lambda own, entries, model, _: record_of(own, entries, model / WEIGHTS),
            )
        adapt(recording, tmp_path / "out", settings, progress=stop)
    install("new")
    with pytest.raises(InputError, match="other settings"):
        adapt(recording, tmp_path / "out", replace(settings, steps=2))
    stages = set()
    adapt(recording, tmp_path / "out", settings, progress=lambda what, *_: stages.add(what))
    assert "everything" in stages and ("head" in stages) == (begun_by == "0.2.0")
    assert ("begins again" in caplog.text) == (begun_by == "0.2.0")
    assert len(list(tmp_path.glob("out/**/head.safetensors"))) == 1 + (begun_by == "0.2.0")
    with_floor_bias(1, tmp_path / "new")
    with pytest.raises(InputError, match="other settings"):
        adapt(recording, tmp_path / "out", settings)


def test_a_model_that_forgot_how_to_complete_is_noticed(recording, tmp_path):
    captures = list_labelled_captures(recording, None, "fov:70", None, None)[:1]
    task = RoomTask(SHIPPED, captures, Run.of(tmp_path, None), None, None, "none")
    task.prepare()
    model = read_model(SHIPPED)
    model.voxels.requires_grad_(False).out_own.bias[0] += 50
    save_model(model, tmp_path / "hollow")
    assert task.forgetting(SHIPPED) is None and "completes differently" in task.forgetting(
        tmp_path / "hollow"
    )


@pytest.mark.parametrize("kind", ["sideways", "panorama"])
def test_labels_stay_on_their_surfaces_in_every_view(kind, tmp_path):
    camera, turns = (Panorama(256, 128), 0) if kind == "panorama" else (CAMERA, 1)
    own = pose((2.4, 1.2, 1.4), pitch=0) if kind == "panorama" else pose(pitch=20)
    write_capture(tmp_path / "a_depth.png", tmp_path / "a_labels.png", camera, own, turns)
    named = "panorama" if kind == "panorama" else f"{CAMERA.fx},{CAMERA.fy},{CAMERA.cy},{CAMERA.cx}"
    (capture,) = list_labelled_captures(tmp_path, None, named, None, None)
    views = pinhole_examples(capture.read(), np.array(Image.open(capture.labels)), load_networks())
    assert len(views) == (11 if kind == "panorama" else 1)
    for example in (views[0], mirrored(views[0])):
        points = transform(example.world_from_camera, back_project(example.frame.depth, example.frame.camera))
        floor = example.pixel_labels == FLOOR
        assert floor.mean() > 0.05 and np.mean(np.abs(points[floor][:, 2]) < 0.06) > 0.95
