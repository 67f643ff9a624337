"""The empty room: its plan, walls, openings and structure."""
