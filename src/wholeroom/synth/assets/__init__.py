"""The things that rooms are furnished with."""

from typing import TYPE_CHECKING

from wholeroom.synth.assets.kinds import KINDS
from wholeroom.synth.assets.mesh import Asset, Material, Part, Size, Support

if TYPE_CHECKING:
    from wholeroom.synth.assets.catalogue import Catalogue

__all__ = ["KINDS", "Asset", "Catalogue", "Material", "Part", "Size", "Support"]


def __getattr__(name: str) -> "type[Catalogue]":
    # Late, because the catalogue needs the statistics, which need this package's kinds.
    if name != "Catalogue":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from wholeroom.synth.assets.catalogue import Catalogue

    return Catalogue
