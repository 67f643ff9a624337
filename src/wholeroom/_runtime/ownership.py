"""Telling our files from the user's: each of ours carries a mark in its first bytes."""

from collections.abc import Iterable
from pathlib import Path

from wholeroom._runtime.atomic import nearest_folder, recover, staged
from wholeroom.errors import InputError

MARK = "made_by_wholeroom"
MARK_WITHIN = 512  # bytes


def check_replaceable(folder: Path, names: Iterable[str]) -> None:
    """Refuse if writing these files would destroy something that wholeroom did not write."""
    nearest_folder(folder)
    recover(folder)
    for path in (folder / name for name in names):
        if (path.exists() or path.is_symlink()) and not is_ours(path):
            raise not_ours(path)


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} exists and was not written by wholeroom, so it is left alone. "
        "Move it, or choose another place for the output."
    )


def write_files(
    folder: Path,
    files: dict[str, bytes],
    outdated: Iterable[str] = (),
    unmarked: dict[str, bytes] | None = None,
) -> list[Path]:
    """Write all of the files or none. Those of `outdated` that are ours go in the same step.

    So do the `unmarked` files arrive, whose names the caller vouches for.
    """
    check_replaceable(folder, files)
    with staged(folder, [name for name in outdated if is_ours(folder / name)]) as scratch:
        for name, content in (files | (unmarked or {})).items():
            (scratch / name).write_bytes(content)
    return [folder / name for name in files]


def is_ours(path: Path, mark: str = MARK) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark.encode() in file.read(MARK_WITHIN)
