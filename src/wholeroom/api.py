"""Complete a room from a photograph, a frame, a panorama, a recording or a scan."""

from collections.abc import Mapping, Sequence, Sized
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from wholeroom._runtime.paths import PathLike
from wholeroom._runtime.progress import Progress, silent
from wholeroom.capture import CameraSource, ImageSource, read_frame
from wholeroom.capture.photo import read_capture
from wholeroom.capture.scans import ScanSource, is_scan, read_scan
from wholeroom.capture.sources.recordings import recording_in
from wholeroom.capture.units import metres_per_unit
from wholeroom.completion.pipeline import Method, reconstruct
from wholeroom.completion.pose.priors import Priors, read_priors
from wholeroom.errors import InputError
from wholeroom.inference import Device, Networks, load_networks
from wholeroom.room import Room

if TYPE_CHECKING:
    from wholeroom.scanning.rooms import Building


def complete(
    depth: ImageSource | ScanSource | None = None,
    rgb: ImageSource | None = None,
    *,
    camera: CameraSource | None = None,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    gravity: ArrayLike | None = None,
    camera_height: float | None = None,
    ceiling_height: float | None = None,
    known_length: Sequence[Any] | None = None,
    world_from_camera: PathLike | ArrayLike | None = None,
    origin: ArrayLike | None = None,
    check: bool = True,
    model: PathLike | None = None,
    device: Device = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
    storey: int | None = None,
    progress: Progress = silent,
) -> Room:
    """The labelled room round one capture, including what the camera could not see.

    Args:
        depth: A path or an array (H, W). It is z for a pinhole and range for a panorama. None for
            a photograph, which may also be given alone in this place. Or a recording, named as for
            `open_recording`: it is fused if its camera moves, and otherwise its best frame is completed.
            Or a scan: the file of a point cloud or a mesh, an array (N, 3) or (N, 6), or one of trimesh's.
        rgb: A path or an array (h, w, 3) in RGB order. Without it nothing is downloaded.
        camera: A calibration file, a preset's name, "fx,fy,cx,cy", "fov:DEGREES" or "panorama". Depth
            needs one. A recording has its own, and a photograph's comes from its tags or from the picture.
        depth_unit: "mm", "m", "tum", "sun", "stanford", "matterport", "surrey", or metres per stored step.
            For a scan, "m", "cm", "mm", "ft", "in" or metres per unit. By default it is found.
        baseline: Metres between the two cameras, for "surrey".
        gravity: The downward direction (3,) in the camera's or the scan's axes, if you know it.
        camera_height: Metres above the floor, if you know it. It fixes a photograph's scale.
        ceiling_height: For a photograph, metres from the floor to the ceiling. It fixes the scale too.
        known_length: For a photograph, `((u1, v1), (u2, v2), metres)`: two pixels of the picture as a viewer
            shows it, and how far apart the things in them are. Give only one of these three lengths.
        world_from_camera: The whole pose (4, 4), with z up and the floor at z = 0. It is used as it is.
        origin: Fixes the grid to the benchmark's 60 x 60 x 36 voxels, with their corner (3,) here.
        check: False takes the input as it is: nothing is corrected or refused for what is seen in it.
        model: "default", "fast", "edgenet-mf", "edgenet-d", or a folder from `wholeroom train`.
        device: "cpu" or "cuda". By default, CUDA where there is a GPU and the `torch` extra.
        backbone: A folder with DINOv2-small, in place of the download.
        method: For a panorama, "one-pass" or the thesis's "eight-views".
        storey: For a scan or a walk of several storeys, which to complete, from 1 for the lowest.
        progress: Called with (what, done, total) while a recording is fused or a scan is labelled.

    Raises:
        InputError: For input that cannot give a right room. The message names the cause and the fix.

    Example:
        >>> room = wholeroom.complete("depth.png", "rgb.jpg", camera="realsense")
        >>> [box.name for box in room.objects]
        >>> room = wholeroom.complete(None, "photo.jpg", camera_height=1.5)
    """
    priors = read_priors(
        gravity, camera_height, world_from_camera, origin, check, ceiling_height, known_length
    )
    if is_scan(depth):
        unused = {
            "rgb": rgb, "camera": camera, "baseline": baseline, "camera_height": camera_height,
            "ceiling_height": ceiling_height, "known_length": known_length, "origin": origin,
            "world_from_camera": world_from_camera, "method": None if method == "one-pass" else method,
        }  # fmt: skip
        refuse_for_scan(unused)
        networks = load_networks(model, device, backbone)
        building = _building(depth, networks, depth_unit, priors)
        return building.room(building.index_of(storey), networks, check, progress)
    if recording := recording_in(depth, camera, depth_unit):
        from wholeroom.mapping.recorded import complete_recording  # slow to import

        others = {"rgb": rgb, "baseline": baseline, "method": None if method == "one-pass" else method}
        return complete_recording(recording, priors, others, storey, model, device, backbone, progress)
    if storey is not None:
        raise InputError("`storey` is for a scan or a walk, and this is neither. Leave it out.")
    capture = read_capture(depth, rgb, camera=camera, depth_unit=depth_unit, baseline=baseline, check=check)
    priors = priors.for_capture(capture)
    return Room.of(reconstruct(capture, priors, load_networks(model, device, backbone), method))


def complete_storeys(
    scan: ScanSource,
    *,
    depth_unit: str | float | None = None,
    gravity: ArrayLike | None = None,
    check: bool = True,
    model: PathLike | None = None,
    device: Device = None,
    backbone: PathLike | None = None,
    progress: Progress = silent,
) -> list[Room]:
    """A room for each storey of a scan, from the lowest up. The arguments are those of `complete`.

    Each room's own floor is at z = 0, and its `world_from_scan` says where that is in the scan.

    Example:
        >>> heights = [room.size.height for room in wholeroom.complete_storeys("scan.ply")]
    """
    networks = load_networks(model, device, backbone)
    building = _building(scan, networks, depth_unit, read_priors(gravity, check=check))
    return [building.room(index, networks, check, progress) for index in range(len(building.floors))]


def refuse_for_scan(options: Mapping[str, object]) -> None:
    if name := next((name for name, value in options.items() if value is not None), None):
        raise InputError(f"`{name}` is not for a scan, and this is one. Leave it out.")


def _building(source: ScanSource, networks: Networks, unit: str | float | None, priors: Priors) -> "Building":
    from wholeroom.scanning.rooms import Building  # slow to import

    metres = None if unit is None else metres_per_unit(unit)
    return Building.of(read_scan(source), networks, metres, priors.up, not priors.trusted)


def complete_batch(
    depths: Sequence[ImageSource],
    rgbs: Sequence[ImageSource | None] | None = None,
    *,
    camera: CameraSource,
    world_from_camera: Sequence[PathLike | ArrayLike],
    origin: Sequence[ArrayLike | None] | None = None,
    check: bool = True,
    depth_unit: str | float | None = None,
    baseline: float | None = None,
    model: PathLike | None = None,
    device: Device = None,
    backbone: PathLike | None = None,
    method: Method = "one-pass",
) -> list[Room]:
    """`complete` for each of several posed frames of one camera. Other arguments are those of `complete`.

    Args:
        depths: One for each frame, in a list or along an array's first axis.
        rgbs: Likewise. An entry may be None.
        world_from_camera: Likewise, poses (N, 4, 4) with z up and the floor at z = 0.
        origin: Likewise. An entry may be None.

    Raises:
        InputError: For the first frame that cannot give a right room, with its index.

    Example:
        >>> rooms = wholeroom.complete_batch(depths, camera="realsense", world_from_camera=poses)
    """
    given = {"depths": depths, "rgbs": rgbs, "world_from_camera": world_from_camera, "origin": origin}
    for name, entries in given.items():
        if entries is None and name in ("rgbs", "origin"):
            continue
        if isinstance(entries, str) or not isinstance(entries, Sized):
            raise InputError(f"`{name}` must be a list with one entry a frame. For one frame, call complete.")
        if len(entries) != len(depths):
            raise InputError(
                f"There are {len(depths)} depths but {len(entries)} of `{name}`. Give one entry a frame."
            )
    networks, rooms = load_networks(model, device, backbone), []
    for index, (depth, pose) in enumerate(zip(depths, world_from_camera, strict=True)):
        rgb, corner = None if rgbs is None else rgbs[index], None if origin is None else origin[index]
        try:
            if pose is None:
                raise InputError("It has no pose. Give one, or call complete, which finds it.")
            priors = read_priors(world_from_camera=pose, origin=corner, check=check)
            frame = read_frame(depth, rgb, camera=camera, depth_unit=depth_unit, baseline=baseline)
            rooms.append(Room.of(reconstruct(frame, priors, networks, method)))
        except InputError as error:
            raise InputError(f"Frame {index}: {error}") from error
    return rooms
