import json
import shutil
from concurrent.futures import Future
from itertools import count, islice
from pathlib import Path

import pytest
from loopback import run_tests

from wholeroom import InputError
from wholeroom._runtime.workers import in_order
from wholeroom.learning.engine.launching import launch
from wholeroom.learning.engine.runs import Run
from wholeroom.synth import Settings, generate
from wholeroom.synth.dataset import write_room


def test_on_ray(tmp_path):
    run_tests(Path(__file__).with_name("on_ray.py"), tmp_path)


def test_in_process_groups(tmp_path):
    run_tests(Path(__file__).with_name("in_process_groups.py"), tmp_path)


def test_endless_items_are_submitted_a_few_at_a_time_and_a_slow_one_stops_no_others():
    futures = []

    def submit(item):
        futures.append(Future())
        assert sum(not future.done() for future in futures) <= 3
        if item > 1:
            futures[item - 1].set_result(item - 1)
        if item == 20:
            futures[0].set_result(0)
        return futures[-1]

    results = [(item, future.result()) for item, future in islice(in_order(submit, count(), lambda: 3), 30)]
    assert results == [(item, item) for item in range(30)] and len(futures) < 35


def test_rooms_past_five_digits_and_a_second_attempt_at_one(tmp_path):
    settings = Settings(views=1, size=(32, 24), room_types=("bedroom",))
    write_room(first := tmp_path / "first", settings, 1_249_999)
    second = shutil.copytree(first, tmp_path / "second")
    frame = (second / "room1249999_view000").stat().st_ino
    write_room(second, settings, 1_249_999)
    assert (second / "room1249999_view000").stat().st_ino == frame  # it was never away
    (second / "dataset.json").write_text(json.dumps({"format_version": 1, "settings": vars(settings)}))
    shutil.copy(first / "room1249999.json", second / "room00000.json")
    shutil.copytree(first / "room1249999_view000", second / "room00000_view000")
    (second / "rooms to look at.json").write_text("[]")
    (second / ".partial-room1249999" / "of a lost node").mkdir(parents=True)
    generate(second, 1, settings)
    assert "2 frames of 2 rooms" in (second / "README.md").read_text()
    assert not list(second.glob(".*"))


@pytest.mark.parametrize(
    ("variables", "devices", "nodes", "cause"),
    [
        ({}, 0, None, "at least 1"),
        ({}, None, 2, "NODE_RANK"),
        ({"NODE_RANK": "2", "MASTER_ADDR": "127.0.0.1"}, None, 2, "NODE_RANK=2"),
        ({"RANK": "0", "WORLD_SIZE": "4", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "4"}, 2, None, "`devices`"),
        ({"RANK": "0", "WORLD_SIZE": "4", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "4"}, 4, 2, "`nodes`"),
    ],
)
def test_a_process_group_that_could_never_meet_is_refused(monkeypatch, variables, devices, nodes, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=cause):
        launch(None, Run.of("out", None), "cpu", devices, nodes)


def test_a_batch_script_without_srun_trains_alone(monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "8")
    assert launch(lambda run: run.group.size, Run.of("out", None), "cpu", None, None) == 1
