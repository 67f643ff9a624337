"""The stored reconstruction: its voxels, views, surface, instances and structure."""
