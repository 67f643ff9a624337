"""Run each page's examples in order, in one process and in a folder that holds only its stand-in files."""

import re
import runpy
import shlex
import sys

import pytest
from manual.pages import COMMANDS, PAGES, ROOT, examples, shell_lines
from manual.stand_ins import STAND_INS
from painted_discs import command

from wholeroom.synth.dataset import generation

# Shell lines that are not run. Any `wholeroom` command in them is still parsed.
NOT_RUN = {
    r"^(pip install|make |\.venv/|apt-get )": "it installs or tests; see tests/test_packaging.py",
    r"^ray |^torchrun |^srun |--devices ": "it needs a cluster or GPUs; tests/scale/ covers these",
    r"train_streaming|tune_for_scans|--textures TEXTURES": "it needs furniture; other tests cover training",
    r"UNSEEN|joined": "it follows that training; tests/learning/ covers joining",
    r"^wholeroom ros ": "it needs ROS 2; tests/ros/ covers all but its binding",
    r"--method video": "it takes minutes; tests/learning/ covers it",
    r"scripts/distil": "it takes an hour; tests/learning/ covers it",
    r"NYUtest": "we do not hold the NYU benchmark",
}
# How long examples are made short, and local.
SCALED_DOWN = {
    "sh": {
        r"--rooms \d+": "--rooms 1",
        r"--views \d+": "--views 1",
        r"--cluster auto": "",
        r"/data/": "",
        r"(--\w+-steps) [1-9]\d*": r"\1 1",
        r"(train .*--model (dino|unet|patch|segnet).*)": r"\1 --steps 1 --size 56",
        r"(train (?!.*--steps 1).*)": r"\1 --voxel-steps 1 --crop 16",
        r"(adapt (?!.*--model).*)": r"\1 --replay none",
        r"(adapt .*)": r"\1 --steps 1",
    },
    "python": {
        r"_steps=\d+": "_steps=1",
        r"\bRecipe\(": "Recipe(crop=16, ",
        r"Adaptation\(": 'Adaptation(steps=1, replay="none", ',
        r"from_fov\(70, 640, 480\)": "from_fov(70, 96, 72)",
        r"samples=\d+": "samples=1",
    },
}
ALL_LINES = [
    line for page in PAGES for kind, text in examples(page) if kind == "sh" for line in shell_lines(text)
]


def scaled_down(language, text):
    for pattern, replacement in SCALED_DOWN[language].items():
        text = re.sub(pattern, replacement, text)
    return text


@pytest.fixture
def empty_folder(tmp_path, monkeypatch, dinov2):
    def in_this_process(folder, settings, rooms, workers):
        return (generation.write_room(folder, settings, index) for index in rooms)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHOLEROOM_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setenv("WHOLEROOM_SIGLIP", str(tmp_path / "siglip"))
    monkeypatch.setitem(sys.modules, "ray", None)  # so that no example can reach a cluster
    monkeypatch.setattr(generation, "_run_locally", in_this_process)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_a_pages_examples_run(page, empty_folder, capsys):
    variables = {"__name__": "__main__"} | (STAND_INS.get(page.stem, dict)() or {})
    for language, text in examples(page):
        if language == "python":
            exec(compile(scaled_down(language, text), f"an example in {page.name}", "exec"), variables)
            continue
        assert language == "sh"
        for line in shell_lines(text):
            if not any(re.search(pattern, line) for pattern in NOT_RUN):
                program, *words = shlex.split(scaled_down(language, line))
                assert program == "wholeroom", f"add it to NOT_RUN, with the reason: {line}"
                status, printed = command(capsys, *words)
                assert status == 0, f"{line}\n{printed}"


def test_every_command_parses_as_it_is_written():
    commands = [found[1] for line in ALL_LINES if (found := re.search(r"(?:^| )wholeroom (.*)", line))]
    assert len(commands) > 30
    for name, *words in map(shlex.split, commands):
        COMMANDS[name].make_context(name, words)


def test_each_of_the_papers_methods_has_a_whole_command():
    text = (ROOT / "docs" / "reference" / "model.md").read_text(encoding="utf-8").partition("## Dourado")[2]
    rows = [line for line in text.splitlines() if line.startswith("|") and not re.search("Command|---", line)]
    commands = [re.search(r"\| `((?:wholeroom|python) .*?)` \|", row)[1].split() for row in rows]
    assert len(commands) > 20
    for name, *words in (own[1:] for own in commands if own[0] == "wholeroom"):
        COMMANDS[name].make_context(name, words)


def test_every_excuse_is_still_needed():
    assert [pattern for pattern in NOT_RUN if not any(re.search(pattern, line) for line in ALL_LINES)] == []


def test_the_live_loop_runs(empty_folder, capsys):
    runpy.run_path(str(ROOT / "examples" / "live_loop.py"), run_name="__main__")
    assert capsys.readouterr().out.count("m² to drive on") == 3
