"""Find many captures in a folder or by a pattern, and pair each depth image with its colour."""

import glob
import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from wholeroom.errors import InputError

_DEPTH_TYPES = (".png", ".tif", ".tiff", ".exr", ".pfm", ".npy")
_COLOUR_TYPES = (".jpg", ".jpeg", ".png", ".npy")
_COLOUR_WORDS = "rgb|colou?r|images?|img"
_MOST_DELAY = 0.03  # seconds between a depth image and its colour, where names are timestamps


@dataclass(frozen=True)
class Listed:
    name: str  # unique, and a relative path
    depth: Path
    rgb: Path | None
    fault: str | None = None  # why it has no colour although others have


def is_many(source: str | os.PathLike[str]) -> bool:
    path = Path(source).expanduser()
    return path.is_dir() or (not path.exists() and any(sign in str(source) for sign in "*?["))


def list_captures(depth: str | os.PathLike[str], rgb: str | os.PathLike[str] | None = None) -> list[Listed]:
    """Each is a folder or a pattern. A folder's own colour images are used unless `rgb` names others."""
    depths, colours = _files(depth, _DEPTH_TYPES), [] if rgb is None else _files(rgb, _COLOUR_TYPES)
    if (folder := Path(depth).expanduser()).is_dir():
        depths = _depth_files(folder, depths)
        if rgb is None:
            colours = _named(folder, _files(folder, _COLOUR_TYPES), _COLOUR_WORDS)
    if rgb is not None and Path(rgb).expanduser().is_dir():
        colours = _named(Path(rgb).expanduser(), colours, _COLOUR_WORDS) or colours
    colours = sorted(set(colours) - set(depths))
    if not depths:
        raise InputError(f"There is no depth image ({', '.join(_DEPTH_TYPES)}) in '{depth}'. Check the path.")
    if rgb is not None and not colours:
        raise InputError(
            f"There is no colour image in '{rgb}'. Give --rgb a folder or a quoted pattern, or leave it out."
        )
    root = Path(os.path.commonpath([path.parent for path in depths]))
    by_key = defaultdict(list)
    colour_root = Path(os.path.commonpath([path.parent for path in colours] or [root]))
    # Colour beside the depth is keyed from the same folder, whichever frames happen to have it.
    colour_root = root if colour_root.is_relative_to(root) else colour_root
    for path in colours:
        by_key[_key(path.relative_to(colour_root))].append(path)
    listed = []
    for path, name in zip(depths, _names([path.relative_to(root) for path in depths]), strict=True):
        key = _key(path.relative_to(root))
        matches = by_key.get(key) or by_key.get(_nearest_in_time(key, by_key), [])
        fault = None
        if colours and len(matches) != 1:
            fault = f"{len(matches) or 'No'} colour images match its name. Give it one, or complete it on its own."
        listed.append(Listed(name, path, matches[0] if len(matches) == 1 else None, fault))
    return listed


def _files(source: str | os.PathLike[str], types: tuple[str, ...]) -> list[Path]:
    path = Path(source).expanduser().absolute()
    pattern = (
        str(Path(glob.escape(str(path)), "**", "*"))
        if path.is_dir()
        else os.fspath(Path(source).expanduser())
    )
    found = (Path(name).absolute() for name in glob.glob(pattern, recursive=True))  # noqa: PTH207
    files = [file for file in found if file.suffix.lower() in types and file.is_file()]
    # Rooms that were written into the same folder are not captures.
    files = [
        file for file in files if not (file.name == "preview.png" and file.with_name("room.npz").exists())
    ]
    return sorted(
        files,
        key=lambda file: [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(file))
        ],
    )


def _named(folder: Path, files: list[Path], words: str) -> list[Path]:
    return [
        file
        for file in files
        if re.search(rf"(?<![a-z])({words})(?![a-z])", str(file.relative_to(folder.absolute())).lower())
    ]


def _depth_files(folder: Path, files: list[Path]) -> list[Path]:
    """Those called just `depth`, else those with the word in their path, else all that are not called colour."""
    exact = [file for file in files if file.stem.lower() == "depth"]
    colours = set(_named(folder, files, _COLOUR_WORDS))
    return exact or _named(folder, files, "depths?") or [file for file in files if file not in colours]


def _key(relative: Path) -> str:
    """A name without the words that tell depth from colour."""
    words = re.findall(r"\d{9,}\.\d+|\d+|[^\W\d_]+", str(relative.with_suffix("")).lower())
    return " ".join(word for word in words if not re.fullmatch(f"depths?|{_COLOUR_WORDS}", word))


def _nearest_in_time(key: str, keys: dict[str, list[Path]]) -> str:
    def seconds(text: str) -> float:
        return float(text) if re.fullmatch(r"\d{9,}\.\d+", text) else float("inf")

    if (own := seconds(key)) == float("inf"):
        return key
    nearest = min(keys, key=lambda other: abs(seconds(other) - own), default=key)
    return nearest if abs(seconds(nearest) - own) <= _MOST_DELAY else key


def _names(paths: list[Path]) -> list[str]:
    """The shortest of: the folder, the path without its suffix, the whole path, that tells all of them apart."""
    choices = [path.parent for path in paths], [path.with_suffix("") for path in paths]
    distinct = (names for names in choices if Path() not in names and len(set(names)) == len(names))
    return [name.as_posix() for name in next(distinct, paths)]
