"""Find many captures in a folder or by a pattern, and pair each depth image with its colour."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

from wholeroom._runtime.paths import PathLike, is_pattern, matching, name_as_text, user_path
from wholeroom.capture.camera.argument import CameraSource, find_camera
from wholeroom.capture.formats.times import MAX_DELAY, split_time
from wholeroom.capture.sources.entry import FileEntry
from wholeroom.errors import InputError

_DEPTH_TYPES = (".png", ".tif", ".tiff", ".exr", ".pfm", ".npy")
_COLOUR_TYPES = (".jpg", ".jpeg", ".png", ".npy")
_DEPTH, _COLOUR = "depth(?:s|maps?)?", "rgb|colou?r|images?|img"
_NEITHER = "labels?|masks?|instances?|normals?|conf(?:idence)?|seg(?:mentation)?|ir|infrared"


class _Key(NamedTuple):
    """A path without the words that tell depth from colour."""

    folder: tuple[str, ...]
    name: tuple[str, ...]
    seconds: float  # of a timestamp in the name, or 0


def is_many(source: PathLike) -> bool:
    path = user_path(source)
    return path.is_dir() or (not path.exists() and is_pattern(str(source)))


def list_captures(
    depth: PathLike,
    rgb: PathLike | None = None,
    *,
    camera: CameraSource = "",
    depth_unit: str | float | None = None,
    baseline: float | None = None,
) -> list[FileEntry]:
    """An entry for each depth image in a folder or pattern, in natural order, paired with its colour image.

    A folder's own colour images are used unless `rgb` names another folder or pattern. Where some frames have
    colour, one without it has a `fault`. The other arguments are those of `read_frame`.
    """
    depths = _files(depth, _DEPTH_TYPES)
    if user_path(depth).is_dir():
        depths = _depth_files(depths)
    if not depths:
        raise InputError(f"There is no depth image ({', '.join(_DEPTH_TYPES)}) in '{depth}'. Check the path.")
    colours, expected = {}, rgb is not None
    if expected or user_path(depth).is_dir():
        colours = {
            file: own for file, own in _files(rgb or depth, _COLOUR_TYPES).items() if file not in depths
        }
    if user_path(rgb or depth).is_dir():
        colours = {
            file: own
            for file, own in colours.items()
            if not _says(own, _NEITHER) and not _says(Path(own.name), _DEPTH)
        }
        if named := {file: own for file, own in colours.items() if _says(own, _COLOUR)}:
            colours, expected = named, True
    if rgb is not None and not colours:
        raise InputError(f"There is no colour image in '{rgb}'. Give `rgb` a folder or a quoted pattern.")
    matches = _matches(depths, colours)
    expected = expected or any(matches.values())
    entries, entry = [], partial(FileEntry, depth_unit=depth_unit, baseline=baseline)
    for (file, own), name in zip(matches.items(), _names(list(depths.values())), strict=True):
        fault = f"{len(own) or 'No'} colour images match its name. Give it one, or complete it on its own."
        paired, problem = (own[0], None) if len(own) == 1 else (None, fault if expected else None)
        entries.append(
            entry(name, file, depth=file, rgb=paired, camera=find_camera(camera, file), fault=problem)
        )
    return entries


def _files(source: PathLike, types: tuple[str, ...]) -> dict[Path, Path]:
    """Files in natural order, each with its path from the folder, or from the pattern's fixed part."""
    path = user_path(source)
    root, names = matching(path / "**/*" if path.is_dir() else path)
    names.sort(
        key=lambda name: [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", name)]
    )
    files = {(root / name).absolute(): Path(name) for name in names if Path(name).suffix.lower() in types}
    # Rooms that were written into the same folder are not captures.
    return {
        file: own
        for file, own in files.items()
        if file.is_file() and not (file.name == "preview.png" and file.with_name("room.npz").exists())
    }


def _says(path: Path, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", str(path).lower()))


def _depth_files(files: dict[Path, Path]) -> dict[Path, Path]:
    """Those with `depth` in their path, or else all but colour. One called just that is its folder's only."""
    settled = {file.parent for file in files if file.stem.lower() == "depth"}
    files = {
        file: own for file, own in files.items() if file.stem.lower() == "depth" or file.parent not in settled
    }
    named = {file: own for file, own in files.items() if _says(own, _DEPTH)}
    # The name outranks the folders: `depth_scans/1_rgb.png` is colour, and `images/1_depth.png` is depth.
    named = {
        file: own
        for file, own in named.items()
        if _says(Path(own.name), _DEPTH) or not _says(Path(own.name), f"{_COLOUR}|{_NEITHER}")
    }
    return named or {file: own for file, own in files.items() if not _says(own, f"{_COLOUR}|{_NEITHER}")}


def _words(text: str) -> tuple[str, ...]:
    words = re.findall(r"\d+|[^\W\d_]+", text.lower())
    return tuple(
        word.lstrip("0") or "0" for word in words if not re.fullmatch(f"{_DEPTH}|{_COLOUR}|frames?", word)
    )


def _key(path: Path) -> _Key:
    seconds, rest = split_time(name_as_text(path.stem))
    return _Key(_words(name_as_text(str(path.parent))), _words(rest), seconds or 0.0)


def _matches(depths: dict[Path, Path], colours: dict[Path, Path]) -> dict[Path, list[Path]]:
    """By name, or by nearest time; failing both, a folder's only depth takes its only colour."""
    keys = {file: _key(own) for file, own in (depths | colours).items()}
    by_name, by_folder = defaultdict(list), defaultdict(list)

    def time_of(file: Path) -> float:
        return keys[file].seconds

    for file in sorted(colours, key=time_of):
        by_name[keys[file][:2]].append(file)
        by_folder[keys[file].folder].append(file)
    crowd, matches = Counter(keys[file].folder for file in depths), {}
    for file in depths:
        key = keys[file]
        alike = by_name[key[:2]]
        start = bisect_left(alike, key.seconds - 2 * MAX_DELAY, key=time_of)
        near = alike[start : bisect_right(alike, key.seconds + 2 * MAX_DELAY, start, key=time_of)]
        delays = {other: abs(time_of(other) - key.seconds) for other in near}
        shortest = min([MAX_DELAY, *delays.values()])
        matches[file] = [other for other, delay in delays.items() if delay <= shortest]
        lone = by_folder[key.folder]
        if not matches[file] and crowd[key.folder] == len(lone) == 1:
            numbered = [any(word[0].isdigit() for word in k.name) or k.seconds for k in (key, keys[lone[0]])]
            matches[file] = [] if all(numbered) else lone  # two different numbers are two different frames
    return matches


def _names(paths: list[Path]) -> list[str]:
    """Each path without its suffix and its parts that say only `depth`; whole, where two would be alike."""
    short = [
        "/".join(part for part in path.with_suffix("").parts if not re.fullmatch(_DEPTH, part.lower()))
        or path.stem
        for path in paths
    ]
    counts = Counter(short)
    return [name if counts[name] == 1 else path.as_posix() for name, path in zip(short, paths, strict=True)]
