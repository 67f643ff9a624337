"""`wholeroom view`."""

from typing import Annotated

import typer
from typer import Option

from wholeroom.cli.options import SavedRoom


def view(
    room: SavedRoom,
    browser: Annotated[bool, Option(help="Open the page, as well as printing its path.")] = True,
) -> None:
    """Open a saved room in the browser. No server or network is used."""
    from wholeroom.export import open_in_browser, viewer_page

    page = viewer_page(room)
    typer.echo(page)
    if browser and not open_in_browser(page):
        typer.echo("No browser could be opened here. That one file works on any computer or phone.", err=True)
