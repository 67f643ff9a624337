"""Two real processes, started in each of three ways, against one that averages two batches' gradients."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from loopback import only_here
from painted_discs import write_discs
from safetensors.torch import load_file
from torch import nn

from wholeroom import InputError
from wholeroom.learning import training
from wholeroom.learning.engine import loop
from wholeroom.learning.engine.launching import launch
from wholeroom.learning.engine.process_group import try_each
from wholeroom.learning.engine.runs import Run
from wholeroom.learning.segmentation import training as training_2d
from wholeroom.models import fastest_dtype

only_here()
SEGNET = training_2d.SegmenterRecipe("segnet", size=32, steps=4, dropout=0.1, held_out=0.3)


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """Sums then run in one order, so the weights must be equal to the bit."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.set_num_threads(1)


def fit_alone(stage, run, seed):
    """Plain PyTorch. Batch norm's statistics follow the first of the two batches."""
    net, optimiser, history = stage.net.train(), stage.optimiser(stage.net, stage.rate), []
    mixed = stage.mixed_precision and fastest_dtype(torch.device("cpu")) == torch.bfloat16
    for step in range(stage.steps):
        optimiser.zero_grad()
        for key in ((seed, step), (seed, step, 1)):
            batch = stage.training(np.random.default_rng(key))
            torch.manual_seed(hash(key))
            before = [buffer.clone() for buffer in net.buffers()]
            with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
                loss = stage.loss(net, batch)[0]
            loss.backward()
        for buffer, first in zip(net.buffers(), before, strict=True):
            buffer.copy_(first)
        for weight in (weight for weight in net.parameters() if weight.grad is not None):
            weight.grad /= 2
        nn.utils.clip_grad_norm_([w for group in optimiser.param_groups for w in group["params"]], 2.0)
        for group in optimiser.param_groups:
            group["lr"] = stage.rate * stage.schedule(step, stage.steps)
        optimiser.step()
        history.append([weight.detach().clone() for weight in net.parameters()])
    last = history[round((1 - stage.averaged) * stage.steps) :] or history[-1:]
    for weight, values in zip(net.parameters(), zip(*last, strict=True), strict=True):
        weight.data.copy_(values[0].lerp(values[-1], 0.5))
    assert len(last) <= 2
    return float("nan")


def assert_same_model(first, second):
    torch.testing.assert_close(*(load_file(f / "model.safetensors") for f in (first, second)), atol=0, rtol=0)


def test_a_room_model_killed_under_devices_carries_on_under_torchrun(tmp_path, monkeypatch):
    from wholeroom.synth import Settings
    from wholeroom.synth.dataset import write_room

    data, shared, seen = tmp_path / "data", tmp_path / "shared", []
    write_room(data, Settings(views=3, size=(160, 120), room_types=("bedroom",), sensors=("clean",)), 0)
    for picture in data.glob("*/rgb.jpg"):
        picture.unlink()

    def kill_one(what, done, _):
        seen.append((what, done))
        if (what, done) == ("voxels", 1):
            multiprocessing.active_children()[0].kill()

    (temporary := tmp_path / "my temp #1").mkdir()  # the processes meet through a file in here
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    recipe = training.Recipe(start_from="default", pixel_steps=3, voxel_steps=3, crop=8)
    with pytest.raises(InputError, match="same command carries on"):
        training.train([data], shared, recipe, device="cpu", devices=2, progress=kill_one)
    assert seen[:6] == [("checking", 3), ("preparing", 3), *(("pixels", n) for n in (1, 2, 3)), ("voxels", 1)]
    assert not multiprocessing.active_children() and not (shared / "model.safetensors").exists()
    kept = {
        path: path.stat().st_mtime_ns for path in [*shared.glob("cache/*"), shared / "run/pixels.safetensors"]
    }

    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
    ]
    words = ["--start-from=default", "--pixel-steps=3", "--voxel-steps=3", "--crop=8", "--device=cpu"]
    said = subprocess.check_output(
        [*torchrun, "-m", "wholeroom", "train", data, "-o", shared, *words], text=True
    )
    assert said.count("The model is in") == 1 and len(list(shared.glob("run/curves/pixels/events.*"))) == 1
    assert len(kept) == 4 and all(path.stat().st_mtime_ns == time for path, time in kept.items())
    monkeypatch.setattr(training, "fit", fit_alone)
    training.train([data], tmp_path / "alone", recipe, device="cpu")
    assert_same_model(shared, tmp_path / "alone")


def choosy_stage():
    """Each batch uses one of two layers, and none uses the third."""
    torch.manual_seed(0)
    net = nn.ModuleList(nn.Linear(3, 1) for _ in range(3))

    def loss(net, batch):
        return net[int(batch["x"][0] > 0)](batch["x"]).square().sum(), None, None

    return loop.Stage(
        "choosy", net, loss, lambda rng: {"x": torch.tensor(rng.normal(size=3)).float()}, None, 8, 0.1
    )


def member(run):
    """What the test below runs in both of its processes. `own0` and `own1` stand for disks of their own."""

    def stop(what, done, _):
        if (what, done) == ("segnet", 3):
            raise InterruptedError

    loop._SAVE_EVERY = 0
    group = run.group
    loop.fit(choosy_stage(), run, seed=0)
    workers = group.map(lambda number: (number, group.rank), range(41))
    assert workers == [(number, number % 2) for number in range(41)]
    with pytest.raises(InputError, match=r"(?s)^bad 1\nbad 2$"):
        try_each(lambda n: 0 < n < 3 and fail(f"bad {n}"), range(4), "", stop, group)
    with pytest.raises(InputError, match="0 and 1 differ in their rank"):
        group.require_same(group.rank, "their rank")
    with pytest.raises(InputError, match="not shared with the machine of process 1"):
        group.require_shared(Path(f"own{group.rank}", "file"))
    with pytest.raises(InterruptedError):
        training_2d._train("discs", SEGNET, replace(Run.of("shared", None), group=group, progress=stop))


def fail(message):
    raise InputError(message)


def test_a_2d_model_stopped_under_slurm_carries_on_and_unused_weights_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_discs(Path("discs"), range(8))
    Path("own0").mkdir()
    Path("own0", "file").touch()
    slurm = {"STEP_NUM_TASKS": 2, "NTASKS": 2, "STEP_NUM_NODES": 2, "LOCALID": 0, "JOB_ID": 123456}
    slurm["STEP_NODELIST"] = "127.0.0.[1-2]"
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    members = [
        subprocess.Popen(
            [sys.executable, __file__],
            env=os.environ
            | {f"SLURM_{name}": str(value) for name, value in (slurm | {"PROCID": rank}).items()}
            | {"PYTHONPATH": path},
        )
        for rank in range(2)
    ]
    assert [process.wait() for process in members] == [0, 0]
    fit_alone(stage := choosy_stage(), None, seed=0)
    state = load_file("choosy/run/choosy.safetensors")
    torch.testing.assert_close({name: state[name] for name in stage.net.state_dict()}, stage.net.state_dict())
    monkeypatch.setattr(training_2d, "fit", fit_alone)
    training_2d.train_segmenter("discs", "alone", SEGNET, device="cpu")
    assert_same_model(Path("shared"), Path("alone"))


if __name__ == "__main__":
    launch(member, Run.of("choosy", None), "cpu", None, None)
    steps = []
    scores = training_2d.train_segmenter(
        "discs", "shared", SEGNET, device="cpu", progress=lambda what, done, _: steps.append((what, done))
    )
    assert [done for what, done in steps if what == "segnet"] == [3, 4] and scores
