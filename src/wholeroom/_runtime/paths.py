"""Paths as users type them, and as files name them."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]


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
