"""Read generated rooms in worker processes, as soon as each is complete."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from wholeroom._runtime.workers import exit_with_parent
from wholeroom.cameras import Camera, Panorama, Pinhole, pixel_rays
from wholeroom.capture import Frame
from wholeroom.completion.pixels.crops import Crop, crops_of, pinhole_crop
from wholeroom.completion.pixels.prediction import PixelPrediction, coverage
from wholeroom.completion.pixels.upsampling import pixel_cells
from wholeroom.completion.preprocessing import densified
from wholeroom.learning.data.annotations import Annotations, read_annotations
from wholeroom.volume.surface import resample_depth

# A batch has one shape, so for lifting every view is resampled to these sizes: of its depth, and its cells.
FRAME_SIZES, PANORAMA_SIZES = ((320, 240), (128, 96)), ((640, 320), (256, 128))
_Room = TypeVar("_Room")


class Picture(NamedTuple):
    """A pinhole frame, for the 2D heads."""

    crop: Crop
    clean_depth: np.ndarray  # of its cells, as `categories` is
    categories: np.ndarray
    world_from_camera: np.ndarray


class View(NamedTuple):
    """A frame or a panorama, for the 3D network."""

    camera: Camera
    world_from_camera: np.ndarray
    depth: np.ndarray  # float16 (H, W)
    cell_of_pixel: np.ndarray  # int16 (H, W)
    crops: list[Crop]
    source: np.ndarray  # int32 (h, w): each cell's place among all the crops' cells
    stretch: np.ndarray  # float32 (h, w): the view's depth over that crop's


@dataclass(frozen=True, eq=False)
class Room:
    """In the world of its first view."""

    views: list[View]
    voxels: np.ndarray  # int16 (X, Y, Z): the class, plus 16 times the row of the boxes
    origin: np.ndarray
    annotations: Annotations


class Watcher(Generic[_Room]):
    """Applies `read` to the frame folders of each room that appears in `folders`."""

    def __init__(self, folders: Sequence[Path], read: Callable[[list[Path]], _Room], workers: int) -> None:
        self._folders, self._read = folders, read
        self.pool = ProcessPoolExecutor(workers, get_context("spawn"), exit_with_parent)
        self._found: set[Path] = set()
        self._reading: list[Future[list[_Room]]] = []

    def new_rooms(self) -> Iterator[_Room]:
        """Those that have been read since the last call. It never waits."""
        records = sorted(
            {path for folder in self._folders for path in folder.glob("room*.json")} - self._found,
            key=lambda path: path.name,
        )
        self._found.update(records)  # a room's record is written after its frames
        self._reading += [self.pool.submit(read_frames, self._read, record) for record in records]
        while self._reading and self._reading[0].done():
            yield from self._reading.pop(0).result()


def read_pictures(folders: list[Path]) -> list[Picture]:
    pictures = []
    for folder in folders:
        crop = pinhole_crop(_frame(folder))
        size = crop.depth.shape[::-1]
        clean = resample_depth(_depth(folder / "clean_depth.png"), *size)
        categories = cv2.resize(
            _image(folder / "categories.png"), size, interpolation=cv2.INTER_NEAREST_EXACT
        )
        pictures.append(Picture(crop, clean, categories, np.loadtxt(folder / "pose.txt")))
    return pictures


def read_room(folders: list[Path]) -> Room:
    with np.load(folders[0] / "voxels.npz") as stored:
        annotations, ids = read_annotations(folders[0], stored["room_instances"])
        voxels, origin = 16 * ids + stored["room_labels"], stored["room_origin"]
        world_from_room = stored["world_from_camera"] @ np.linalg.inv(np.loadtxt(folders[0] / "pose.txt"))
    views = [_view(_frame(folder), world_from_room @ np.loadtxt(folder / "pose.txt")) for folder in folders]
    return Room(views, voxels, origin, annotations)


def read_frames(read: Callable[[list[Path]], _Room], record: Path) -> list[_Room]:
    folders: list[Path] = []
    while (folder := record.with_name(f"{record.stem}_view{len(folders):03d}")).exists():
        folders.append(folder)
    return [read(folders)] if folders else []


def _view(frame: Frame, pose: np.ndarray) -> View:
    crops = crops_of(frame, pose[:3, :3])
    size, cells = PANORAMA_SIZES if isinstance(frame.camera, Panorama) else FRAME_SIZES
    depth, camera = resample_depth(frame.depth, *size), frame.camera.resized(*size)
    blank = np.zeros((*cells[::-1], 1), np.float32)
    prediction = PixelPrediction(camera.resized(*cells), resample_depth(depth, *cells), blank, 0, 0, 0)
    if isinstance(camera, Panorama):
        source, stretch = _nearest_crops(crops, prediction.camera)
    else:
        places = np.arange(crops[0].depth.size, dtype=np.int32).reshape(crops[0].depth.shape)
        source, stretch = cv2.resize(places, cells, interpolation=cv2.INTER_NEAREST_EXACT), 1 + blank[..., 0]
    cell_of_pixel = pixel_cells(prediction, depth).astype(np.int16)
    return View(camera, pose, depth.astype(np.float16), cell_of_pixel, crops, source, stretch)


def _nearest_crops(crops: Sequence[Crop], panorama: Camera) -> tuple[np.ndarray, np.ndarray]:
    """Each of a panorama's cells takes the crop whose middle it is nearest to."""
    shape, first = (panorama.height, panorama.width), 0
    source, (highest, stretch) = np.zeros(shape, np.int32), np.zeros((2, *shape), np.float32)
    for crop in crops:
        u, v, weight = coverage(crop, panorama)
        better = weight > highest
        own = (v[better].round() * crop.camera.width + u[better].round()).astype(int)
        own = own.clip(0, crop.depth.size - 1)
        source[better], highest = first + own, np.maximum(highest, weight)
        stretch[better] = np.linalg.norm(pixel_rays(crop.camera), axis=-1).ravel()[own]
        first += crop.depth.size
    return source, stretch


def _frame(folder: Path) -> Frame:
    """The generator's own files need none of the checks that a user's get, which would cost more."""
    depth, file = _depth(folder / "depth.png"), folder / "camera.txt"
    camera: Camera = Panorama(*depth.shape[::-1])
    if file.exists():
        (fx, _, cx), (_, fy, cy), _ = np.loadtxt(file).tolist()
        camera = Pinhole(fx, fy, cx, cy, *depth.shape[::-1])
    return Frame(densified(depth), cv2.cvtColor(_image(folder / "rgb.jpg"), cv2.COLOR_BGR2RGB), camera)


def _depth(path: Path) -> np.ndarray:
    return _image(path) * np.float32(0.001)


def _image(path: Path) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED))
