"""`wholeroom view`."""

from pathlib import Path
from typing import Annotated

import typer


def view(
    room: Annotated[Path, typer.Argument(help="An output folder, or its room.npz.")],
    browser: Annotated[bool, typer.Option(help="Open the page, as well as printing its path.")] = True,
) -> None:
    """Open a saved room in the browser. No server or network is used."""
    from wholeroom.export import open_in_browser, viewer_page

    page = viewer_page(room)
    typer.echo(page)
    if browser and not open_in_browser(page):
        typer.echo("No browser could be opened here. That one file works on any computer or phone.", err=True)
