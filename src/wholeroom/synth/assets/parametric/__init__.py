"""Built-in assets: a recipe for every kind, which draws a new design at each call."""

# Importing a module registers its recipes.
from wholeroom.synth.assets.parametric import (  # noqa: F401
    bathroom,
    beds,
    chairs,
    clutter,
    electronics,
    kitchen,
    lamps,
    openings,
    plants,
    sofas,
    storage,
    tables,
    walls,
)  # fmt: skip
from wholeroom.synth.assets.parametric.kit import build

__all__ = ["build"]
