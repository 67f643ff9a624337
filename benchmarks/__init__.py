"""The commands behind the manual's figures. `python -m benchmarks` lists them."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))  # for its rooms of boxes and its oversized files
