import threading
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from wholeroom import InputError
from wholeroom.cameras import Panorama, Pinhole
from wholeroom.capture import Frame, read_frame
from wholeroom.capture.sources import Entry, list_examples, list_labelled_captures, list_pictures, read_ahead


def folder_of(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def names_of(root, paths):
    return [path and path.relative_to(root).as_posix() for path in paths]


@dataclass(frozen=True)
class Recorded(Entry):
    """A frame with no file of its own."""

    def files(self):
        return [self.path]

    def read(self, *, colour=True):
        if self.time == 1:
            raise InputError("It was dropped.")
        return Frame(np.full((8, 8), self.time, np.float32), None, Pinhole.from_fov(70, 8, 8))


def test_an_endless_stream_is_read_in_order_and_one_frame_ahead():
    started, fourth = [], threading.Event()

    def read(entry):
        started.append(entry.time)
        if entry.time == 3:
            fourth.set()
        return entry.read()

    stream = read_ahead((Recorded(str(n), Path("a.bag"), time=n) for n in count()), read)
    (_, first), (_, second), (_, third) = islice(stream, 3)
    assert fourth.wait(30)  # nobody has asked for it yet
    stream.close()
    assert started == [0, 1, 2, 3]
    assert (first.result().depth[0, 0], third.result().depth[0, 0]) == (0, 2)
    assert isinstance(second.exception(), InputError)
    assert list(read_ahead([], read)) == []


def test_examples_keep_the_order_that_stored_runs_depend_on(tmp_path):
    folder_of(tmp_path, "a/depth.png a/sscnet.bin a/c/voxels.npz a-b/labels.png 9/depth.png 10/depth.png")
    folder_of(tmp_path, ".cache/x/depth.png nyu/N1.bin nyu/N1.png nyu/N1_color.jpg nyu/._N1.bin")
    entries = list_examples(tmp_path)
    assert names_of(tmp_path, (entry.path for entry in entries)) == [
        "10",
        "9",
        "a",
        "a/c",
        "a-b",
        "nyu/N1.bin",
    ]
    last = entries[-1]
    assert [path.name for path in (last.depth, last.rgb, last.voxels)] == ["N1.png", "N1_color.jpg", "N1.bin"]


def test_files_keep_the_order_that_stored_digests_depend_on(tmp_path):
    folder_of(tmp_path, "a/depth.png a/rgb.jpg a/camera.txt a/pose.txt a/labels.png")
    (folder,), (capture,) = list_pictures(tmp_path), list_labelled_captures(tmp_path)
    assert [file.name for file in folder.files()] == ["rgb.jpg", "depth.png", "camera.txt", "pose.txt"]
    assert [file.name for file in capture.files()] == ["depth.png", "rgb.jpg", "camera.txt"]
    assert folder.labels == capture.labels == tmp_path / "a/labels.png"


def test_labels_and_masks_are_paired_by_name(tmp_path):
    folder_of(tmp_path, "v/depth/1.png v/depth/2.png v/labels/2.png p/images/A.jpg p/masks/a_mask.png")
    captures = list_labelled_captures(tmp_path / "v", camera="nyu")
    assert names_of(tmp_path, (entry.labels for entry in captures)) == [None, "v/labels/2.png"]
    (picture,) = list_pictures(tmp_path / "p")
    assert (picture.name, picture.labels.name, picture.depth) == ("A", "a_mask.png", None)
    with pytest.raises(InputError, match="no depth"):
        picture.read()


def test_a_generated_panorama_needs_no_camera_file(tmp_path):
    folder_of(tmp_path, "a/boxes.json")
    Image.fromarray(np.full((16, 32), 2000, np.uint16)).save(tmp_path / "a/depth.png")
    for (entry,) in (list_examples(tmp_path), list_labelled_captures(tmp_path)):
        assert entry.read().camera == Panorama(32, 16)


@pytest.mark.parametrize(
    ("camera", "files", "focal"),
    [
        ("k.txt", {"k.txt": 50}, 50),
        ("k.txt", {"v/k.txt": 60}, 60),
        ("k.txt", {"v/k.txt": 60, "v/depth/k.txt": 70}, 70),
        ("k.txt", {"k.txt": 60, "v/k.txt": 60}, 60),
        ("./k.txt", {"k.txt": 50, "v/k.txt": 60}, 50),
        ("c/k.txt", {"c/k.txt": 50, "v/c/k.txt": 60}, 50),
        ("k.txt", {"k.txt": 50, "v/k.txt": 60}, "they differ"),
        ("./k.txt", {"v/k.txt": 60}, "no such file"),
        ("../k.txt", {"v/k.txt": 60}, "no such file"),
        ("c/k.txt", {"v/c/k.txt": 60}, "no such file"),
    ],
)
def test_which_camera_file_a_name_means(camera, files, focal, tmp_path, monkeypatch):
    monkeypatch.chdir(folder_of(tmp_path / "work", " ".join(["v/depth/0.npy", *files])))
    np.save("v/depth/0.npy", np.full((48, 64), 2, np.float32))
    for name, own in files.items():
        Path(name).write_text(f"{own} {own} 31.5 23.5")
    if isinstance(focal, str):
        with pytest.raises(InputError, match=focal):
            read_frame("v/depth/0.npy", camera=camera)
    else:
        assert read_frame("v/depth/0.npy", camera=camera).camera.fx == focal
