"""Options that several commands take, in the order in which each lists them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

_CAMERAS = "a calibration file, a preset such as realsense, fx,fy,cx,cy or fov:DEGREES"
_UNITS = "mm, m, tum, sun, stanford, matterport"
_UNSTATED = "Default: as the camera file or the layout says, else mm for integers and m for floats."

SavedRoom = Annotated[Path, Argument(help="An output folder, or its room.npz.")]
Video = Annotated[Path, Argument(help="A recording, such as a .bag, .mkv or .r3d; or a folder of frames.")]

RunFolder = Annotated[Path, Option("-o", "--output", help="Folder for the model. A run in it resumes.")]
Camera = Annotated[str | None, Option(help=f"panorama, {_CAMERAS}. Depth needs it; a photograph does not.")]
DepthUnit = Annotated[
    str | None, Option(help=f"{_UNITS}, surrey, or metres a step; for a scan, also cm, ft or in. {_UNSTATED}")
]
# A video has no panoramas, and so no Surrey disparity.
VideoCamera = Annotated[str | None, Option(help=f"For plain frames: {_CAMERAS}.")]
VideoUnit = Annotated[str | None, Option(help=f"{_UNITS}, or metres a step. {_UNSTATED}")]
Gravity = Annotated[
    str | None, Option(metavar="X,Y,Z", help="Down, in the (first) frame's axes: 0,1,0 if it is level.")
]
CameraHeight = Annotated[float | None, Option(help="Metres above the floor, at the (first) frame.")]
TrainedModel = Annotated[
    Path | None, Option(help="default, fast, edgenet-mf, edgenet-d, or a folder from `train` or `adapt`.")
]
Method = Annotated[str, Option(help="For a panorama: one-pass or eight-views.")]
Check = Annotated[bool, Option(help="Correct or refuse input that what is seen contradicts.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Cache = Annotated[
    Path | None, Option(help="Where prepared frames go, about 1 MB each. Default: OUTPUT/cache.")
]
Backbone = Annotated[Path | None, Option(help="A folder with DINOv2-small, instead of a download.")]
Device = Annotated[str | None, Option(help="cpu or cuda. Default: cuda with a GPU and the torch extra.")]
BatchWorkers = Annotated[int, Option(min=0, help="Processes that make batches. Use several with a GPU.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Ray cluster: auto, or its head's HOST:PORT.")
]


def parse_vector(text: str | None) -> list[str] | None:
    return None if text is None else text.strip("()[] ").replace(",", " ").split()
