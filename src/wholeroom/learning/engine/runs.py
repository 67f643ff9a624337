"""What `train`, `train_segmenter` and `adapt` share: a folder in which only the same run may resume."""

import hashlib
import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from wholeroom._runtime.atomic import nearest_folder, staged
from wholeroom._runtime.paths import PathLike, user_path, with_paths_hashed
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture.sources import Entry
from wholeroom.errors import InputError
from wholeroom.learning.engine.process_group import SINGLE_PROCESS, ProcessGroup
from wholeroom.weights.folder import CONFIG, NAMED_MODELS

Record = Mapping[str, Any]  # a run's settings and the digest of its data, which recipe.json stores
_CPU = torch.device("cpu")


@dataclass(frozen=True)
class Run:
    """Where a run writes, and what it computes on. `launch` gives each process its device and its group."""

    output: Path
    cache: Path
    backbone: PathLike | None = None
    workers: int = 0
    progress: Progress = silent
    device: torch.device = _CPU
    group: ProcessGroup = SINGLE_PROCESS
    tail_from: Path | None = None  # the model whose last backbone blocks give the features, if it has its own

    @classmethod
    def of(cls, output: PathLike, cache: PathLike | None, *others: Any) -> "Run":
        """From the paths as users give them."""
        return cls(user_path(output), user_path(cache or Path(output, "cache")), *others)

    @property
    def checkpoints(self) -> Path:
        return self.output / "run"

    @property
    def _record_file(self) -> Path:
        return self.output / "recipe.json"

    def resumes(self, record: Record) -> bool:
        forms = _as_json(with_paths_hashed(record)), _as_json(record)  # up to 0.2.0, paths were stored whole
        return self._record_file.is_file() and self._record_file.read_bytes() in forms

    def check(self, record: Record) -> bool:
        """Whether the run is new. A folder that holds anything but this run is refused."""
        nearest_folder(self.output)
        if self.resumes(record):
            return False
        if self._record_file.is_file():
            raise InputError(
                f"{self.output} holds a run with other settings or data (see its recipe.json). "
                "Repeat them, or choose another folder."
            )
        if any(self.output.glob("[!.]*")):
            raise InputError(f"{self.output} holds other files. Choose a new or empty folder.")
        return True

    @contextmanager
    def claim(self, record: Record) -> Iterator[None]:
        """Hold the folder while data are prepared. If they are refused, a corrected command may have it."""

        def take() -> bool:
            is_new = self.check(record)
            with staged(self.output) as scratch:
                (scratch / self._record_file.name).write_bytes(_as_json(with_paths_hashed(record)))
            return is_new

        self.group.require_same(record, "their settings or data")
        is_new = self.group.on_leader(take)
        try:
            self.group.require_shared(self._record_file)
            yield
        except InputError:
            if is_new:  # so the folder was empty, and the cache in it is this run's
                self.group.on_leader(self._release)
            raise

    def _release(self) -> None:
        shutil.rmtree(self.output / "cache", ignore_errors=True)
        self._record_file.unlink()


def check_settings(rate: float | None, seed: int, held_out: float = 0) -> None:
    """Those that every kind of run has."""
    if rate is not None and not 0 < rate < 1:
        raise InputError("`rate` must lie between 0 and 1, such as 0.002.")
    if seed < 0 or not 0 <= held_out < 1:
        raise InputError(
            "`seed` must be at least 0." if seed < 0 else "`held_out` must be from 0 to under 1."
        )


def record_of(settings: Any, entries: Sequence[Entry], *first: Path) -> Record:
    """The record of a 2D model's run or an adaptation's. `first` are other files that it depends on."""
    files = [*first, *(file for entry in entries for file in (*entry.files(), entry.labels))]
    return {**asdict(settings), "images": len(entries), "data": digest(f"({file_states(files)}, ())")}


def file_states(files: Iterable[Path | None]) -> str:
    """Text that changes with any file's place, size or time."""
    return repr([f and (str(f.resolve()), (status := f.stat()).st_size, status.st_mtime_ns) for f in files])


def digest(text: str) -> str:
    """Stored runs and caches go by these names. So each caller spells its text out, and never rewords it."""
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _as_json(record: Record) -> bytes:
    return (json.dumps(record, indent=1, default=str) + "\n").encode()


def model_and_start(
    model: str | None, start_from: str | None, networks: Collection[str]
) -> tuple[str | None, str | None]:
    """A recipe's `model` names one of the `networks`. A trained model in its place is one to start from."""
    if not model or model in networks:
        return model, start_from
    if model not in NAMED_MODELS and not (user_path(model) / CONFIG).exists():
        raise InputError(f"There is no model '{model}'. Give a folder, or one of {', '.join(networks)}.")
    if start_from:
        raise InputError(f"{model} has weights of its own. Leave out `start_from`.")
    return None, str(model)
