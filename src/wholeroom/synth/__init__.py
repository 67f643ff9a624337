"""Generated rooms, their pictures and their truth."""

from wholeroom.errors import requires_extra

with requires_extra("synth"):
    from wholeroom.synth.annealing import TERMS
    from wholeroom.synth.assets import Catalogue
    from wholeroom.synth.dataset import generate
    from wholeroom.synth.furnish import generate_room
    from wholeroom.synth.plans import ROOM_TYPES
    from wholeroom.synth.renderer import Renderer
    from wholeroom.synth.scene import Scene
    from wholeroom.synth.settings import Settings
    from wholeroom.synth.trajectory import random_trajectory
    from wholeroom.synth.viewpoints import random_viewpoint

__all__ = [
    "ROOM_TYPES", "TERMS", "Catalogue", "Renderer", "Scene", "Settings",
    "generate", "generate_room", "random_trajectory", "random_viewpoint",
]  # fmt: skip
