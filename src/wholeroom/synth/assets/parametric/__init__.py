"""Built-in assets: a recipe for every kind, which draws a new design at each call.

To add a kind, list it in `kinds.KINDS` and write a `@recipe` of its name in any module of this package.
"""

import pkgutil
from importlib import import_module

from wholeroom.synth.assets.parametric.kit import build

__all__ = ["build"]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):  # importing a module registers its recipes
    import_module(_module.name)
