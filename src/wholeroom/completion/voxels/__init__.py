"""Lift pixels into a grid, and classify its voxels."""
