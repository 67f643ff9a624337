"""room.npz, and the migration of its earlier formats."""
