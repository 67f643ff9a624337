"""The 2D models that `wholeroom segment` runs."""
