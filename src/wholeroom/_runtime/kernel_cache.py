"""A place for Numba's compiled kernels where neither the install nor the home folder can be written."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path


def ensure_place() -> None:
    """Call before a kernel is defined: `njit(cache=True)` raises at once if it finds no place."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")  # noqa: PTH111
    usual = [Path(__file__).parents[1] / "volume" / "__pycache__", home, os.environ.get("NUMBA_CACHE_DIR")]
    if sys.platform == "win32" or any(_can_make(Path(place)) for place in usual if place):
        return
    import tempfile

    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"wholeroom-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        # Numba runs what it finds there, so nobody else may have been able to write it.
        if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
            folder = Path(tempfile.mkdtemp(prefix="wholeroom-kernels-"))
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        if config := sys.modules.get("numba.core.config"):
            config.reload_config()


def _can_make(folder: Path) -> bool:
    existing = (path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    nearest = next(existing, folder)
    return nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)
