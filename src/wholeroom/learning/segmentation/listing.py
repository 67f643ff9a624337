"""Find pictures and pair them with their masks, in `images/` and `masks/` or in frame folders."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from wholeroom._runtime.ownership import is_ours
from wholeroom._runtime.paths import Paths, as_paths
from wholeroom.errors import InputError
from wholeroom.learning.faults import refuse

# Some of these cannot be read. They are listed so that they are refused by name, and not left out unnoticed.
_TYPES = r"\.(jpe?g|jfif|png|bmp|tiff?|webp|p[bgp]m|gif|hei[cf]|avif)"
_MASK_WORD = r"[-_. ](masks?|labels?|gt|seg|segmentation)$|^(mask|label|gt|seg)[-_. ]"
_FRAME_FILES = ("depth.png", "rgb.jpg", "rgb.png", "labels.png", "camera.txt", "pose.txt")
_LAYOUTS = "a folder with images/ and masks/, or frame folders with depth.png, camera.txt and labels.png"


@dataclass(frozen=True)
class Item:
    name: str  # a relative path without its suffix
    source: Path  # a picture, or a frame's folder
    mask: Path | None

    @property
    def is_frame(self) -> bool:
        return self.source.is_dir()

    @property
    def picture(self) -> Path | None:
        if not self.is_frame:
            return self.source
        return next((path for name in ("rgb.jpg", "rgb.png") if (path := self.source / name).exists()), None)

    def files(self) -> list[Path]:
        """Those that the network's input is made from."""
        beside = (self.source / name for name in ("depth.png", "camera.txt", "pose.txt"))
        return [path for path in (self.picture, *beside) if path and path.exists()]


def find_items(data: Paths) -> list[Item]:
    """Every picture or frame, with its mask where it has one. Names are distinct within each of `data`."""
    return [item for path in as_paths(data) for item in _items_in(path)]


def missing_mask(item: Item) -> InputError:
    wanted = "labels.png" if item.is_frame else f"masks/{item.name}.png beside images/"
    return InputError(f"{item.source} has no mask. Add {wanted}, or move it away.")


def _items_in(path: Path) -> list[Item]:
    if path.is_file():
        return [Item(path.stem, path, None)]
    if not path.is_dir():
        raise InputError(f"{path} does not exist. Check the path.")
    images, masks = (_subfolder(path, name) for name in ("images", "masks"))
    files = _pictures(images or path)
    if not images and (frames := _frame_folders(files)):
        return [_frame(path, frame) for frame in frames]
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
        [
            f"{' and '.join(map(str, own))} have the same name but for its ending. Rename or remove one."
            for name in named
            for own in (named[name], drawn.get(name, []))
            if len(own) > 1
        ]
    )
    return [
        Item(file.relative_to(images or path).with_suffix("").as_posix(), file, drawn.get(name, [None])[0])
        for name, (file,) in named.items()
    ]


def _frame(top: Path, folder: Path) -> Item:
    name = folder.relative_to(top).as_posix() if folder != top else top.absolute().name
    return Item(name, folder, folder / "labels.png" if (folder / "labels.png").exists() else None)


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
