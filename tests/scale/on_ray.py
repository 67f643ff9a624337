"""A real Ray cluster of two nodes, with a worker each. The tests share it, and the last one loses a node."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from furnished_box import CAMERA, depth_from, pose
from loopback import listens, only_here, until
from painted_discs import command
from PIL import Image

import wholeroom
from wholeroom import InputError
from wholeroom._runtime import cluster
from wholeroom.synth import Settings, generate

only_here()
ADDRESS = "127.0.0.1:6379"


@pytest.fixture(scope="module")
def unshared(tmp_path_factory):
    """A folder that the second node sees another disk in."""
    return tmp_path_factory.mktemp("unshared")


@pytest.fixture(scope="module")
def second_node(unshared):
    """Only it has a GPU, in name, by which tests send tasks there."""
    env = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # on Linux too, this binds to loopback
    env |= {"RAY_enable_worker_prestart": "0", "RAY_health_check_period_ms": "1000"}
    start = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats"]
    start += ["--num-cpus=1", "--memory=4000000000"]
    start += ["--object-store-memory=80000000"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short, as sockets go in it
        head = ["--head", "--port=6379", "--include-dashboard=false", f"--temp-dir={folder}", "--num-gpus=0"]
        head.append("--node-ip-address=127.0.0.1")
        nodes = [subprocess.Popen([*start, *head], env=env, start_new_session=True)]
        until(lambda: nodes[0].poll() or list(Path(folder).glob("session_*/sockets/raylet")))
        assert listens(6379)
        own_disk = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', unshared]
        second = [
            f"--address={ADDRESS}",
            "--num-gpus=1",
            "--min-worker-port=20000",
            "--max-worker-port=20999",
        ]
        second.append("--node-ip-address=127.0.0.2")
        env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "1"  # or it would refuse to be a second node
        nodes.append(subprocess.Popen([*own_disk, *start, *second], env=env, start_new_session=True))
        with cluster.connect(ADDRESS) as joined:
            until(lambda: joined.has_gpus or nodes[1].poll())
            assert joined.has_gpus
        yield nodes[1]
        for node in nodes:
            with suppress(ProcessLookupError):
                os.killpg(node.pid, signal.SIGKILL)


@pytest.fixture
def run(second_node, tmp_path):
    with cluster.connect("auto") as nodes:
        usual = {"output": tmp_path, "inputs": [], "memory": 10**8, "lost": lambda *both: both, "gpu": True}
        yield lambda work, items, **options: list(nodes.map(work, items, **usual | options))


def contents(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def writer_in(folder):
    """The process that has a workspace's lock open there."""
    for link in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            if any(file.readlink().is_relative_to(folder) for file in link.glob("*")):
                return int(link.parent.name)


def test_a_wrong_address_is_refused_before_anything_is_written(tmp_path, capsys):
    for address, cause in (("127.0.0.1:9", "refused"), ("local", "HOST:PORT"), ("ray://a:1", "HOST:PORT")):
        status, said = command(capsys, "synth", "-o", tmp_path / "out", "--cluster", address)
        assert (status, said.count("\n")) == (2, 1) and cause in said
    with (
        socket.create_server(("127.0.0.1", 8265)),
        pytest.raises(InputError, match=r"Cannot join.*\(timed out\)"),
    ):
        generate(tmp_path / "out", 1, cluster="127.0.0.1:8265")  # something listens, but it is not Ray
    assert not any(tmp_path.iterdir())


def test_rooms_are_a_local_runs_although_a_worker_is_killed(second_node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plan.txt").write_text("0 0\n4 0\n4 3.5\n0 3.5\n")
    settings = Settings(views=2, size=(128, 96), room_types=("bedroom",), plan="plan.txt")
    with ThreadPoolExecutor(1) as killer:
        desk = tmp_path / "there" / ".partial-room00001"
        killed = killer.submit(
            lambda: os.kill(until(lambda: desk.exists() and writer_in(desk)), signal.SIGKILL)
        )
        generate("there", 3, settings, cluster=ADDRESS)
        killed.result(timeout=0)
    generate("here", 3, settings, workers=1)
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_a_task_has_one_thread_and_its_gpu_and_keeps_its_process(run):
    threads, gpu, run_name = run(os.getenv, ["OPENBLAS_NUM_THREADS", "CUDA_VISIBLE_DEVICES", "WHOLEROOM_RUN"])
    assert (threads, gpu) == ("1", "0") and run_name
    assert len(set(run(os.readlink, ["/proc/self"] * 4))) == 1


def test_a_node_with_other_storage_or_code_is_named(run, unshared, monkeypatch):
    with pytest.raises(InputError, match=r"node 127.0.0.2: .*unshared0 is not shared"):
        run(abs, [1], output=unshared / "out")
    (unshared / "plan.txt").touch()
    with pytest.raises(InputError, match=r"plan\.txt is missing there"):
        run(abs, [1], inputs=[unshared / "plan.txt"])
    assert [path.name for path in unshared.iterdir()] == ["plan.txt"]
    monkeypatch.setattr(cluster, "code_digest", lambda: "another")
    with pytest.raises(InputError, match="does not run the same wholeroom"):
        run(abs, [1])


def test_an_item_that_kills_every_worker_is_given_up(run, monkeypatch):
    monkeypatch.setattr(cluster, "_RETRIES", 1)
    signals = [signal.SIGKILL, signal.SIGCONT]
    assert run(signal.raise_signal, signals) == [(signal.SIGKILL, "its worker died 2 times"), None]


def test_an_interrupt_ends_a_task_that_has_begun(run, tmp_path):
    def items():
        yield f"file = open({str(tmp_path / 'begun')!r}, 'w'); import time; time.sleep(60)"
        until((tmp_path / "begun").exists)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(exec, items())
    until(lambda: not writer_in(tmp_path), seconds=30)
    assert run(abs, [-1]) == [1]  # on the one core that the sleeper had


def test_captures_fare_as_in_a_local_run_although_a_node_is_lost(second_node, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    camera = CAMERA.resized(160, 120)
    np.savetxt("lens.txt", camera.matrix)
    for index in range(5):
        depth = depth_from(pose(), camera) * (1000 + index)
        Image.fromarray(depth.astype(np.uint16)).save(f"frames/{index}.png")
    Path("frames/1.png").write_bytes(Path("frames/0.png").read_bytes()[:300])

    def outcomes(**options):
        for each in wholeroom.complete_many(
            "frames", output="out", camera="lens.txt", device="cpu", **options
        ):
            yield each
            if options and each.depth.stem == "0":
                with suppress(ProcessLookupError):
                    os.killpg(second_node.pid, signal.SIGKILL)

    there = list(outcomes(cluster=ADDRESS))
    assert {each.status for each in outcomes()} == {"skipped", "failed"}  # a local run takes them for its own
    Path("out").rename("there")
    here = list(outcomes())
    assert [each.status for each in here] == ["written", "failed", "written", "written", "written"]
    # The lost node may have written a room, and died before it could say so.
    assert [(each.folder, each.reason) for each in there] == [(each.folder, each.reason) for each in here]
    assert [contents(Path("there", name)) for name in "0234"] == [
        contents(Path("out", name)) for name in "0234"
    ]
