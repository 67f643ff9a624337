"""Find walls and objects in labelled voxels."""
