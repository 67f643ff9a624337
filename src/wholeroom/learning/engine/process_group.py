"""The processes that train one model together. A team of one does everything itself, and opens no socket."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import distributed

from wholeroom._runtime.progress import Progress, silent
from wholeroom._runtime.workers import Item, Result, arrives
from wholeroom.errors import InputError
from wholeroom.learning.faults import refuse

_ROUND = 16  # sources a process, between two meetings


@dataclass(frozen=True)
class Team:
    """Every member must make the same calls in the same order. An InputError is raised in all of them."""

    device: torch.device  # this member's
    rank: int = 0
    size: int = 1
    group: Any = None  # for everything but gradients

    @property
    def leads(self) -> bool:
        """Only the leader writes in the run's folder."""
        return self.rank == 0

    def led(self, work: Callable[[], Result]) -> Result:
        """The leader does `work` while the others wait, and all get its result."""
        return self._each(work if self.leads else lambda: None)[0]

    def map(
        self,
        work: Callable[[Item], Result],
        sources: Sequence[Item],
        what: str = "",
        progress: Progress = silent,
        file_of: Callable[[Result], Path | None] = lambda _: None,
    ) -> list[Result]:
        """Each source is worked on by one member, and all get every result.

        `file_of` names the file that a result stands for, which all must be able to see.
        """
        results: list[Result] = []
        step = 1 if self.size == 1 else _ROUND * self.size
        for start in range(0, len(sources), step):
            part = sources[start : start + step]
            shares = self._each(lambda: [work(one) for one in part[self.rank :: self.size]])  # noqa: B023
            results += [shares[index % self.size][index // self.size] for index in range(len(part))]
            if files := [file for share in shares if share and (file := file_of(share[-1]))]:
                self.check_shared(*files)
            progress(what, len(results), len(sources))
        return results

    def try_each(
        self, work: Callable[[Item], Result], sources: Sequence[Item], what: str, progress: Progress
    ) -> list[Result]:
        """As `map`, but all sources are tried, and all that are refused are named. Paths must be shared."""

        def tried(source: Item) -> Any:
            try:
                return work(source)
            except InputError as error:
                return InputError(str(error))  # without its traceback, which holds the pictures

        results = self.map(tried, sources, what, progress, lambda own: own if isinstance(own, Path) else None)
        refuse([str(result) for result in results if isinstance(result, InputError)])
        return results

    def agree(self, value: object, what: str) -> None:
        values = self._each(lambda: value)
        if odd := [rank for rank, own in enumerate(values) if own != values[0]]:
            raise InputError(
                f"The processes 0 and {odd[0]} differ in {what}. Run one command, with one install, "
                "on like machines that mount the same storage at the same path."
            )

    def check_shared(self, *files: Path) -> None:
        def check() -> None:
            if hidden := next((file for file in files if not arrives(file)), None):
                raise InputError(
                    f"{hidden.absolute().parent} is not shared with the machine of process {self.rank}. "
                    "Keep the data, the output and --cache on storage that all mount at the same path."
                )

        if self.size > 1:
            self._each(check)

    def _each(self, work: Callable[[], Any]) -> list[Any]:
        """Every member's result, by rank."""
        if self.size == 1:
            return [work()]
        try:
            own: Any = work(), None
        except (InputError, OSError) as error:
            own = None, error
        outcomes: list[Any] = [None] * self.size
        distributed.all_gather_object(outcomes, own, self.group)
        if fault := next((fault for _, fault in outcomes if fault), None):
            raise fault
        return [result for result, _ in outcomes]
