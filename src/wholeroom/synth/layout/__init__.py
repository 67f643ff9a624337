"""Furnishing a room: what goes in it, where it stands, and its lights."""
