"""The things that rooms are furnished with."""

from wholeroom.synth.assets.catalogue import Catalogue
from wholeroom.synth.assets.mesh import Asset, Material, Part, Support
from wholeroom.synth.kinds import KINDS, Size

__all__ = ["KINDS", "Asset", "Catalogue", "Material", "Part", "Size", "Support"]
