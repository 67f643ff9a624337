"""Where the stored samples are. README.md says how each was made."""

from pathlib import Path

CAPTURES = Path(__file__).with_name("captures")
V0_1, V0_2 = (Path(__file__).with_name("stored") / version for version in ("0.1.0", "0.2.0"))
MODEL = V0_2 / "room_model"
