"""Writes that never leave half a result."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wholeroom.errors import InputError


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose entries move into `folder` only if the block succeeds.

    After a failure `folder` is as it was, and does not exist if it did not before.
    """
    home = nearest_folder(folder)
    try:
        workspace = tempfile.TemporaryDirectory(prefix=".partial-", dir=home)
    except OSError as error:
        raise InputError(f"Cannot write in {home}: {error.strerror}. Choose another folder.") from error
    with workspace:
        new, old = Path(workspace.name, "new"), Path(workspace.name, "old")
        new.mkdir()
        old.mkdir()
        yield new
        if folder.exists():
            _move_all(new, folder, old)
        else:
            folder.parent.mkdir(parents=True, exist_ok=True)
            new.rename(folder)


def nearest_folder(folder: Path) -> Path:
    """`folder` if it exists, else the ancestor in which it would be made."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, so nothing can be written in it. Name a folder.")
    return existing


def _move_all(source: Path, folder: Path, backup: Path) -> None:
    """Move every entry of `source` into `folder`, or none."""
    moves = []
    try:
        for entry in sorted(source.iterdir()):
            target = folder / entry.name
            if target.is_file():
                moves.append((target, target.replace(backup / entry.name)))
            moves.append((entry, entry.replace(target)))
    except BaseException:
        for before, after in reversed(moves):
            after.replace(before)
        raise
