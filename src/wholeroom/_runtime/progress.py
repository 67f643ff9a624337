"""How long work reports itself."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]  # what is being done, how much is done, and of how much


def silent(what: str, done: int, total: int) -> None:
    """The `progress` that shows nothing."""
