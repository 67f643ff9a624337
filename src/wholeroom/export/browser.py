"""Showing a saved room."""

import os
import sys
import tempfile
import webbrowser
from pathlib import Path

from wholeroom._runtime.ownership import sealed
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.export.page import room_html
from wholeroom.export.privacy import shareable
from wholeroom.scene.storage.archive import read_reconstruction


def viewer_page(saved: PathLike) -> Path:
    """An output folder's room.html. For a lone .npz, or a folder without one, a new temporary page.

    Example:
        >>> webbrowser.open(wholeroom.export.viewer_page("out").as_uri())
    """
    saved = user_path(saved).resolve()
    room = read_reconstruction(saved)
    if saved.is_dir() and (saved / "room.html").is_file():
        return saved / "room.html"
    # Not deleted, because the browser reads it after this process has ended.
    with tempfile.NamedTemporaryFile(prefix="wholeroom-", suffix=".html", delete=False) as file:
        title = saved.parent.name if saved.name == "room.npz" else saved.stem
        file.write(sealed(room_html(shareable(room), title)))
    return Path(file.name)


def open_in_browser(page: Path) -> bool:
    """False where there is no display: a server's text browser would take over the terminal."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return False
    return webbrowser.open(page.resolve().as_uri())
