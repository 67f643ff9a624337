"""A metric, labelled 3D room from one capture, including what the camera could not see."""

import importlib
from typing import Any

from wholeroom.classes import CLASSES
from wholeroom.errors import InputError

__all__ = ["CLASSES", "InputError"]
