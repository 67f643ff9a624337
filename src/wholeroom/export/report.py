"""A room in words."""

from wholeroom.volume.room import Room


def summary(room: Room) -> str:
    """A few lines for the terminal."""
    return f"Camera   {room.camera_height:.2f} m above the floor"
