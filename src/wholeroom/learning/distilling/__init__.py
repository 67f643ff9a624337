"""The recipe of the `fast` model's 3D network, which is half as wide as the default's and learns from it."""

from wholeroom.errors import requires_extra

with requires_extra("train"):
    import torch  # noqa: F401
