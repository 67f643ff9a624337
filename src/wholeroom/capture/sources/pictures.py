"""Find pictures and pair them with their masks, in `images/` and `masks/` or in frame folders."""

import os
import re
from collections import defaultdict
from pathlib import Path

from wholeroom._runtime.ownership import is_ours
from wholeroom._runtime.paths import Paths, as_paths
from wholeroom.capture.sources.datasets import example_at
from wholeroom.capture.sources.entry import FileEntry, refuse
from wholeroom.errors import InputError

# Some of these cannot be read. They are listed so that they are refused by name, and not left out unnoticed.
_TYPES = r"\.(jpe?g|jfif|png|bmp|tiff?|webp|p[bgp]m|gif|hei[cf]|avif)"
_MASK_WORD = r"[-_. ](masks?|labels?|gt|seg|segmentation)$|^(mask|label|gt|seg)[-_. ]"
_FRAME_FILES = ("depth.png", "rgb.jpg", "rgb.png", "labels.png", "camera.txt", "pose.txt")
_LAYOUTS = "a folder with images/ and masks/, or frame folders with depth.png, camera.txt and labels.png"


def list_pictures(data: Paths) -> list[FileEntry]:
    """Every picture or frame folder in one or more files or folders, with its mask as `labels`.

    Names are distinct within each path of `data`. A plain picture has no `depth`.
    """
    return [entry for path in as_paths(data) for entry in _entries_in(path)]


def picture_at(path: Path, mask: Path | None = None, name: str | None = None) -> FileEntry:
    """The entry of one picture, named by its stem unless `name` is given."""
    return FileEntry(name or path.stem, path, rgb=path, labels=mask)


def _entries_in(path: Path) -> list[FileEntry]:
    if path.is_file():
        return [picture_at(path)]
    if not path.is_dir():
        raise InputError(f"{path} does not exist. Check the path.")
    images, masks = (_subfolder(path, name) for name in ("images", "masks"))
    files = _pictures(images or path)
    if not images and (frames := _frame_folders(files)):
        return [example_at(frame, path) for frame in frames]
    # What we wrote into a folder of pictures is not one of them.
    named = _by_name(images or path, [file for file in files if not is_ours(file)])
    if masks and not images:
        named = {name: own for name, own in named.items() if masks not in own[0].parents}
    if not named:
        raise InputError(f"{images or path} holds no images. Give {_LAYOUTS}.")
    drawn = _by_name(masks, _pictures(masks)) if masks else {}
    for name in drawn.keys() - named.keys():
        folder, slash, stem = name.rpartition("/")
        drawn[folder + slash + re.sub(_MASK_WORD, "", stem)] += drawn.pop(name)
    refuse(
        f"{' and '.join(map(str, own))} have the same name but for its ending. Rename or remove one."
        for name in named
        for own in (named[name], drawn.get(name, []))
        if len(own) > 1
    )
    return [
        picture_at(
            file, drawn.get(name, [None])[0], file.relative_to(images or path).with_suffix("").as_posix()
        )
        for name, (file,) in named.items()
    ]


def _frame_folders(files: list[Path]) -> list[Path]:
    """It takes two of a frame's files, as a photograph may be called depth.png."""
    folders = sorted({file.parent for file in files if file.name in _FRAME_FILES})
    return [folder for folder in folders if sum((folder / name).exists() for name in _FRAME_FILES) > 1]


def _subfolder(folder: Path, name: str) -> Path | None:
    return next((sub for sub in sorted(folder.iterdir()) if sub.name.lower() == name and sub.is_dir()), None)


def _pictures(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        found += [Path(parent, name) for name in names if re.fullmatch(rf"[^.].*{_TYPES}", name.lower())]
    return sorted(found)


def _by_name(folder: Path, files: list[Path]) -> dict[str, list[Path]]:
    """Case is ignored, as some file systems do. So is an inner suffix, as in `photo.jpg.png`."""
    named = defaultdict(list)
    for file in files:
        named[re.sub(f"({_TYPES})+$", "", file.relative_to(folder).as_posix().casefold())].append(file)
    return named
