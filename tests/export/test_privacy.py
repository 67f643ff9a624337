"""What people send on holds neither their photograph nor their paths."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from built_rooms import changed
from released.samples import V0_2

from wholeroom import InputError, load
from wholeroom._runtime.paths import without_folders
from wholeroom.export import describe, viewer_page, write
from wholeroom.scene.parts import Skipped


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_only_on_request_does_any_file_depend_on_the_photograph(panorama, tmp_path):
    frame = panorama.views[0].frame
    rooms = panorama, changed(panorama, frame=replace(frame, rgb=255 - frame.rgb))

    def differing(**options):
        for index, room in enumerate(rooms):
            write(room, room.save(tmp_path / str(index) / "room", **options) / "page.html", **options)
        first, second = (contents(tmp_path / index / "room") for index in "01")
        return {name for name in first if first[name] != second[name]}

    assert differing(photo=True) == {"room.npz", "room.html", "preview.png", "page.html"}
    assert np.array_equal(load(tmp_path / "0" / "room").views[0].frame.rgb, frame.rgb)
    pages = [viewer_page(tmp_path / index / "room" / "room.npz") for index in "01"]
    assert pages[0].read_bytes() == pages[1].read_bytes()
    assert differing() == set()
    with pytest.raises(InputError, match="no photograph"):
        write(load(tmp_path / "0" / "room"), tmp_path / "page.html", photo=True)


def test_a_loaded_room_keeps_the_only_copy_of_its_photograph(tmp_path):
    folder = shutil.copytree(V0_2 / "rooms/frame", tmp_path / "old", copy_function=shutil.copyfile)
    photograph = np.load(folder / "room.npz")["frame_rgb"]
    assert "frame_rgb" not in np.load(load(folder).save(tmp_path / "to send") / "room.npz")
    assert np.array_equal(np.load(load(folder).save(folder) / "room.npz")["frame_rgb"], photograph)
    assert "frame_rgb" not in np.load(load(folder).save(folder, photo=False) / "room.npz")


def test_a_rooms_text_holds_no_folder(tmp_path):
    room, file = load(V0_2 / "rooms/fused"), Path("/home/ada/flat 2/depth/3.png")
    path = replace(room.trajectory, skipped=(Skipped(3, file, f"Cannot read {file}: it is cut short."),))
    room = replace(room, trajectory=path, corrections=(f"The depth in {file} was mirrored.",))
    saved = load(room.save(tmp_path))
    assert saved.trajectory.skipped[0].reason == "Cannot read 3.png: it is cut short."
    assert saved.corrections == ("The depth in 3.png was mirrored.",)
    assert not any(b"/home/ada" in content for content in contents(tmp_path).values())
    assert describe(room) == json.loads((tmp_path / "room.json").read_text())


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("/a/b c/3.png is at 1/5000 m, and /a/rgb/3.jpg is not.", "3.png is at 1/5000 m, and 3.jpg is not."),
        ("[Errno 2] No such file: '/home/o'neil/x.png'", "[Errno 2] No such file: 'x.png'"),
        (r"Cannot read C:\Users\Ada L\3.png (\\server\share\4.png).", "Cannot read 3.png (4.png)."),
        (
            "Use color/ and depth/, or scan/a.png, at 3 m / s.",
            "Use color/ and depth/, or scan/a.png, at 3 m / s.",
        ),
    ],
)
def test_paths_in_messages(message, expected):
    assert without_folders(message) == expected


def test_a_folder_that_exists_may_have_any_name(tmp_path):
    (folder := tmp_path / "Dr. Lovelace, flat 2").mkdir()
    assert without_folders(f"{folder / '3.png'} is empty.") == "3.png is empty."
