"""The sizes on which the networks and the code that feeds them must agree."""

PATCH = 14  # pixels along the side of one of the backbone's patches
CELLS = 4  # of the 2D head's cells along the same side
VOXEL_FEATURES = 32  # the 3D network's input channels
STRIDE = 8  # the sides of its grid must be multiples of this
