"""Place the camera in the world, and check that the result can be a room."""
