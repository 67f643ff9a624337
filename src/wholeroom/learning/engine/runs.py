"""A run's folder: it belongs to one set of settings and data, so that only the same run resumes in it."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from wholeroom._runtime.atomic import nearest_folder, staged
from wholeroom.errors import InputError
from wholeroom.learning.engine.process_group import Team

_RECORD = "recipe.json"


def digest(files: Iterable[Path | None], *settings: object) -> str:
    """A name that changes with the settings, or with any file's place, size or time."""
    return name_of((states_of(files), settings))


def states_of(files: Iterable[Path | None]) -> list[object]:
    return [
        file and (str(file.resolve()), (status := file.stat()).st_size, status.st_mtime_ns) for file in files
    ]


def name_of(value: object) -> str:
    """Caches and runs on users' disks go by these names, so what goes in must keep its `repr`."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def holds_run(output: Path, record: Mapping[str, Any]) -> bool:
    return (output / _RECORD).is_file() and (output / _RECORD).read_bytes() == _as_bytes(record)


def check_run_folder(output: Path, record: Mapping[str, Any]) -> None:
    """Refuse a folder that holds anything but the run that `record` describes."""
    nearest_folder(output)
    if not (output / _RECORD).is_file():
        if any(output.glob("[!.]*")):
            raise InputError(f"{output} holds other files. Choose a new or empty folder.")
    elif not holds_run(output, record):
        raise InputError(
            f"{output} holds a run with other settings or data (see its {_RECORD}). "
            "Repeat them, or choose another folder."
        )


@contextmanager
def claim_run_folder(output: Path, record: Mapping[str, Any], team: Team | None = None) -> Iterator[None]:
    """Hold the folder while data are prepared. If they are refused, a corrected command may have it."""
    team = team or Team(torch.device("cpu"))

    def claim() -> bool:
        is_new = not (output / _RECORD).exists()
        with staged(output) as scratch:
            (scratch / _RECORD).write_bytes(_as_bytes(record))
        return is_new

    def release() -> None:
        shutil.rmtree(output / "cache", ignore_errors=True)
        (output / _RECORD).unlink()

    team.agree(record, "their settings or data")
    is_new = team.led(claim)
    try:
        team.check_shared(output / _RECORD)
        yield
    except InputError:
        if is_new:  # so the folder was empty, and the cache in it is this run's
            team.led(release)
        raise


def _as_bytes(record: Mapping[str, Any]) -> bytes:
    return (json.dumps(record, indent=1, default=str) + "\n").encode()
