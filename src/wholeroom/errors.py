"""The errors that a user can mend."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or set-up. Commands print the message and exit with status 2.

    The message names the cause and the fix. It names a Python argument in backticks, as `depth_unit` or
    `depth_unit="tum"`, which the command line shows as --depth-unit tum.
    """


class WriteError(OSError, InputError):
    """The disk is full, or the place is read-only. What was there before is kept."""


@contextmanager
def requires_extra(extra: str) -> Iterator[None]:
    """Turn a missing optional package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed; run: {install_command(extra)}") from error


def install_command(extra: str) -> str:
    """This Python's pip finds wholeroom installed, however it came, and fetches only what the extra adds."""
    return f'{shlex.quote(sys.executable)} -m pip install "wholeroom[{extra}]"'
