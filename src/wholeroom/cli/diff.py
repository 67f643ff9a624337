"""`wholeroom diff`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def diff(
    before: Annotated[Path, Argument(help="The earlier room's folder; or a scan or a recording.")],
    after: Annotated[Path, Argument(help="The later one.")],
    output: Annotated[
        Path | None, Option("-o", "--output", help="Folder for changes.html and changes.json.")
    ] = None,
    after_from_before: Annotated[
        Path | None,
        Option(help="A file with the 4 x 4 pose between the rooms' worlds. Default: it is found."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of a table.")] = False,
) -> None:
    """List what was added, removed and moved between two captures of one room."""
    from wholeroom import comparison
    from wholeroom._runtime.ownership import check_replaceable
    from wholeroom.export.changes import CHANGE_FILES, changes_json, coverage

    if output:
        check_replaceable(output, CHANGE_FILES)
    found = comparison.diff(before, after, after_from_before=after_from_before)
    files = found.save(output) if output else []
    if as_json:
        typer.echo(changes_json(found.changes, found.after_from_before, found.compared))
        return
    for change in found.changes:
        box = change.box
        name, way = f"{box.caption} {box.id or '(not listed)'}", f", by {change.distance:.2f} m"
        place = "at x {:.2f}, y {:.2f}, z {:.2f} m".format(*box.centre)
        typer.echo(f"{change.kind:<8} {name:<26} {place}{way * (change.kind == 'moved')}")
    typer.echo("No change was seen. " * (not found.changes) + coverage(found.compared))
    if files:
        typer.echo(f"Open {files[0]}")
