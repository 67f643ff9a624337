"""The frames of a video that is saved as image files, in order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wholeroom._runtime.paths import PathLike, name_on_disk, user_path
from wholeroom.capture.camera.argument import CameraSource, camera_files, find_camera, read_calibration
from wholeroom.capture.formats.text import MAX_LIST_BYTES, read_plain, without_comments
from wholeroom.capture.formats.times import MAX_DELAY, in_seconds, split_time
from wholeroom.capture.formats.videos import refuse_video
from wholeroom.capture.reading import settle_calibration
from wholeroom.capture.sources.entry import Entry, FileEntry
from wholeroom.capture.sources.listing import list_captures
from wholeroom.capture.sources.roles import report_unused
from wholeroom.capture.units import unit_name
from wholeroom.errors import InputError

_LAYOUTS = "TUM's depth.txt and rgb.txt, 7-Scenes' frame-N.depth.png, or color/ beside depth/"
_ENTRY = re.compile(r"""["']?(\d{1,20}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?)["']?[\s,;|]++["']?(.+)""")
_MORE_COLUMNS = re.compile(
    r"""(\.(?:png|jpe?g|tiff?|bmp|webp|exr|p[fgp]m|npy))["']?[\s,;|].*""", re.IGNORECASE
)
_SAMPLES = 8  # frames that settle what the camera file leaves open
_AROUND = " \t\xa0,;|\"'"


_Files = tuple[float, Path, Path | None]  # a frame's time, depth and colour


@dataclass(frozen=True)
class FrameSequence:
    """The frames of one camera, in order."""

    path: Path
    entries: Sequence[Entry]
    timed: bool  # whether their times are seconds; otherwise they are the numbers in their names, or indices
    camera: CameraSource = ""
    other_files: tuple[Path, ...] = ()  # the lists and the camera file that it was read by
    notes: tuple[str, ...] = ()  # a sentence for each thing that is missing or was assumed

    def report_unused(self, pose_files: Iterable[Path] = ()) -> None:
        """Log the files in the folder that are no part of it, nor hold its poses."""
        used = [*self.other_files, *(file for entry in self.entries for file in entry.files())]
        report_unused([self.path], [*used, *pose_files])


def list_sequence(
    folder: PathLike, camera: CameraSource | None = None, depth_unit: str | float | None = None
) -> FrameSequence:
    """List a video's frames. A timed frame has its colour image's time, as in TUM RGB-D.

    `camera` and `depth_unit` are those of `read_frame`. The first frame's camera file serves for all.
    """
    folder = user_path(folder)
    if not folder.exists():
        raise InputError(f"There is no {folder}. Check the path.")
    refuse_video(folder)
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder, nor a recording with depth in it. Name one, or the folder of a "
            f"video's frames: {_LAYOUTS}."
        )
    if (folder / "depth.txt").is_file():
        colours = _read_index(folder / "rgb.txt") if (folder / "rgb.txt").is_file() else []
        files, timed = _paired(_read_index(folder / "depth.txt"), colours), True
    else:
        files, timed = _by_names(folder)
    unit = None if depth_unit is None else unit_name(depth_unit)
    others = [folder / "depth.txt", folder / "rgb.txt"]
    if camera is not None:
        others += camera_files(camera := find_camera(camera, files[0][1]))
        pairs = [(depth, rgb) for _, depth, rgb in files]
        samples = [pair for pair in pairs if pair[1]] or pairs
        camera = settle_calibration(read_calibration(camera), samples[:: len(samples) // _SAMPLES + 1], unit)
    camera = "" if camera is None else camera
    entries = [
        FileEntry(str(index), depth, time=time, depth=depth, rgb=rgb, camera=camera, depth_unit=unit)
        for index, (time, depth, rgb) in enumerate(files)
    ]
    return FrameSequence(folder, entries, timed, camera, tuple(others))


def _by_names(folder: Path) -> tuple[list[_Files], bool]:
    """The frames of a folder without index files, and whether their names hold times."""
    listed = list_captures(folder)
    relative = [entry.path.relative_to(folder.absolute()) for entry in listed]
    if len(set(map(_pattern, relative))) > 1:
        raise InputError(
            f"The depth images in {folder} are not named as one video's. Name a folder with one: {_LAYOUTS}."
        )
    by_numbers: dict[tuple[str, ...], Path] = {}
    for depth in relative:
        digits = tuple(re.findall(r"\d+", str(depth)))
        if digits and (other := by_numbers.setdefault(digits, depth)) != depth:
            raise InputError(f"{other} and {depth} in {folder} are named as one frame. Move one kind away.")
    depths = _with_times(entry.path for entry in listed)
    timed, unpaired = len(dict(depths)) == len(listed), sum(bool(entry.fault) for entry in listed)
    # Depth may outrun colour. But colour that pairs only with the first frames is numbered on its own.
    last_paired = max((index for index, entry in enumerate(listed) if entry.rgb), default=-1)
    if unpaired == len(listed) or (not timed and 2 * unpaired > len(listed) > 2 * (last_paired + 1)):
        raise InputError(
            f"{unpaired} of {len(listed)} depth images in {folder} have no colour image of the same name "
            "or time. Name them alike, or list them in depth.txt and rgb.txt as TUM does."
        )
    if timed:
        return _paired(depths, _with_times({entry.rgb for entry in listed if entry.rgb})), True
    numbers = [frame_number(depth) for depth in relative]
    if not (np.diff(numbers) > 0).all() or not 0 <= numbers[-1] < 2**53:
        numbers = list(range(len(listed)))
    return [(float(n), entry.path, entry.rgb) for n, entry in zip(numbers, listed, strict=True)], False


def frame_number(path: Path) -> int:
    """The last number in a relative path, or -1."""
    return int([-1, *re.findall(r"\d+", str(path))][-1])


def _pattern(relative: Path) -> tuple[str, ...]:
    """What all frames of one video share: their folders, unless each frame has its own."""
    own_folder = not re.search(r"\d", relative.name)
    return relative.parts[: -2 if own_folder else -1]


def _with_times(files: Iterable[Path]) -> list[tuple[float, Path]]:
    """Those that have a time in their name, in its order."""
    return sorted((time, file) for file in files if (time := split_time(file.stem)[0]) is not None)


def _read_index(file: Path) -> list[tuple[float, Path]]:
    """Lines of a time and a file's name, in order of time."""
    entries: dict[float, str] = {}
    try:
        for line in without_comments(read_plain(file, MAX_LIST_BYTES)).split("\n"):
            line = line.strip(_AROUND)
            found = _ENTRY.fullmatch(line)
            if found and _is_name(name := _MORE_COLUMNS.sub(r"\1", found[2]).replace("\\", "/")):
                if entries.setdefault(in_seconds(float(found[1].replace(",", "."))), name) != name:
                    raise InputError(f"two files have the time {found[1][:30]}, which may have been rounded")
            elif line and (entries or re.match(r"[-+.]?\d", line) or re.search(r"\d\.\w", line)):
                raise InputError(f"{line[:60]!r} is not a time and a file's name")  # nor a heading
        if not entries:
            raise InputError("it lists no frame")
    except InputError as error:
        raise InputError(f"Cannot use {file}: {error}. Write lines such as: 12.033 depth/1.png") from None
    return [(time, file.parent / name_on_disk(name)) for time, name in sorted(entries.items())]


def _is_name(text: str) -> bool:
    parts = text.encode(errors="surrogateescape").split(b"/")
    return parts[-1].strip(b".") != b"" and max(map(len, parts)) <= 250 and len(text) < 1000


def _paired(depths: list[tuple[float, Path]], colours: list[tuple[float, Path]]) -> list[_Files]:
    """Depth and colour that are each other's nearest in time. Depth with no such partner goes alone."""
    frames: list[_Files] = [(time, path, None) for time, path in depths]
    if not colours:
        return frames
    depth_times, colour_times = (np.array([time for time, _ in side]) for side in (depths, colours))
    partners, back = nearest_times(depth_times, colour_times), nearest_times(colour_times, depth_times)
    for index, partner in enumerate(partners):
        time, rgb = colours[partner]
        if back[partner] == index and abs(time - depth_times[index]) <= MAX_DELAY:
            frames[index] = time, depths[index][1], rgb
    if not any(rgb for _, _, rgb in frames):
        raise InputError(
            f"None of the {len(depths)} depth images is within {MAX_DELAY} s of one of the {len(colours)} "
            "colour images. Put both on one clock, in seconds."
        )
    return frames


def nearest_times(times: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each time, the index of the nearest of rising times `among`."""
    return np.searchsorted((among[1:] + among[:-1]) / 2, times)
