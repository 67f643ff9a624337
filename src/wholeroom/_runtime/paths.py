"""Paths as users type them, and as files name them."""

import glob
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]
_ROOT = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?=\S)""")
# Names may hold spaces, so a path is taken to end at punctuation, at a suffix, or where another begins.
_FOLDER_NAMES = re.compile(r"""(?:(?:(?![.:,;]\s|\.\w+\s|\s[/\\]|\s[A-Z]:|['"][\s,.)])[^/\\\n])+[/\\]+)*""")


def user_path(path: PathLike) -> Path:
    """With `~` expanded. `Path.expanduser` raises for a file called `~depth.png`, and without a home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def as_paths(data: Paths) -> list[Path]:
    return [user_path(path) for path in ([data] if isinstance(data, str | os.PathLike) else data)]


def is_pattern(text: str) -> bool:
    return any(sign in text for sign in "*?[")


def matching(pattern: Path) -> tuple[Path, list[str]]:
    """The pattern's fixed part, and the paths from there that match, less hidden ones.

    A folder that exists is taken as it is written, so `scan [2]/*.png` works.
    """
    root = Path()
    for part in pattern.parts[:-1]:
        if is_pattern(part) and not os.path.isdir(root / part):  # noqa: PTH112
            break
        root /= part
    return root, glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207


def name_on_disk(text: str) -> str:
    """The name that the system knows a file by, from its name in UTF-8 text. They differ in a C locale."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def name_as_text(name: str, errors: str = "replace") -> str:
    """The inverse of `name_on_disk`. `errors` says what becomes of bytes that are not UTF-8."""
    return os.fsencode(name).decode(errors=errors)


def without_folders(message: str) -> str:
    """A message with each absolute path cut down to its last name, for a file that may be sent on."""
    position = 0
    while root := _ROOT.search(message, position):
        before, rest = message[: root.start()], message[root.start() :]
        # A folder that exists is known whatever its name holds.
        ends = [slash.end() for slash in re.finditer(r"[/\\]", rest) if os.path.isdir(rest[: slash.end()])]  # noqa: PTH112
        names = _FOLDER_NAMES.match(rest, max([len(root[0]), *ends]))
        assert names is not None  # it matches nothing at the least
        message, position = before + rest[names.end() :], root.start() + 1
    return message


def with_paths_hashed(settings: Any) -> Any:
    """JSON with each absolute path as its last name and a hash, so that equal settings still compare so."""
    if isinstance(settings, dict):
        return {name: with_paths_hashed(value) for name, value in settings.items()}
    if isinstance(settings, list | tuple):
        return [with_paths_hashed(value) for value in settings]
    if isinstance(settings, str | Path) and Path(settings).is_absolute():
        return f"{Path(settings).name} #{hashlib.sha256(os.fsencode(settings)).hexdigest()[:8]}"
    return settings
