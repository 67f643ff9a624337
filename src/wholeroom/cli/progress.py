"""A progress bar for work that comes in named parts."""

from collections.abc import Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from wholeroom._runtime.progress import Progress, silent


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:  # before 14.3, even a disabled bar of Rich's prints a line
        yield silent
        return
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    with rich.progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda what, done, total: bar.update(task, description=what, completed=done, total=total)
