"""Options and a table that `train`, `adapt` and `evaluate` share."""

from dataclasses import fields
from typing import Annotated, Any

from rich.table import Table
from typer import Context, Option

FOR_2D, FOR_ROOMS = "For a 2D model", "For a room model"  # panels of the help
ClassMap = Annotated[
    str | None,
    Option(help="Masks hold NYU's classes: nyu11, nyu13, nyu13-to-11, nyu40-to-11 or nyu40-to-13."),
]
Ignore = Annotated[int | None, Option(help="The id in the masks that means unlabelled.")]
Rate = Annotated[float | None, Option(help="Learning rate. The default suits the model.")]
_HEADINGS = {"iou": "IoU", "precision": "precision", "recall": "recall", "f1": "F1"}


def given_fields(context: Context, settings: Any) -> dict[str, Any]:
    """The options that were given and are fields of the dataclass `settings`, which has the defaults."""
    values = {field.name: context.params[field.name] for field in fields(settings)}
    return {name: value for name, value in values.items() if value is not None}


def score_table(scores: dict[str, Any]) -> Table:
    table = Table(f"{scores['images']} images", *_HEADINGS.values(), box=None)
    rows = scores["classes"] | ({"mean": scores} if len(scores["counts"]) > 2 else {})
    for name, own in rows.items():
        table.add_row(name, *(f"{own[measure]:.1f}" for measure in _HEADINGS))
    table.add_row("pixel accuracy", f"{scores['accuracy']:.1f}")
    return table
