"""Data sets of generated frames, with their ground truth."""

from wholeroom.synth.dataset.generation import generate, write_room

__all__ = ["generate", "write_room"]
