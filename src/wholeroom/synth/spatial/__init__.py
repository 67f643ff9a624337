"""Geometric queries of a scene: upright boxes, ray casting and solid voxels."""
