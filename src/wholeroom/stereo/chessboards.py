"""Calibrate one camera or a pair from pictures of a chessboard."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from wholeroom._runtime.ownership import SEAL, write_files
from wholeroom._runtime.paths import matching, user_path
from wholeroom.capture import Calibration, ImageSource, Lens, read_colour
from wholeroom.errors import InputError

Pictures = str | os.PathLike[str] | Sequence[ImageSource]  # a folder, a pattern, or the pictures

MIN_BOARDS = 4
_MIN_TILT = np.radians(8)  # between two boards; parallel boards leave the focal length open
_MAX_ERROR = 0.005  # of the longer side
_MAX_SEARCH_SIDE = 1280
_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_STOP = cv2.TERM_CRITERIA_COUNT + cv2.TERM_CRITERIA_EPS, 100, 1e-6


@dataclass(frozen=True)
class ChessboardFit:
    """The result of `calibrate`."""

    calibration: Calibration  # can be given as `camera`
    error_px: float  # RMS distance between the corners found and the corners that the model predicts
    used: int  # pictures, or pairs of them
    skipped: tuple[str, ...]  # the pictures in which the whole board was not found

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write OpenCV YAML, to `path` if it ends in .yml or .yaml and else to camera.yml in that folder."""
        path = user_path(path)
        path = path if path.suffix.lower() in (".yml", ".yaml") else path / "camera.yml"
        first, second = self.calibration.first, self.calibration.second
        pose = self.calibration.second_from_first
        assert first is not None
        entries = {"camera_matrix": first.matrix, "distortion_coefficients": np.array([first.distortion])}
        if second is not None and pose is not None:
            entries = {
                "M1": first.matrix, "D1": np.array([first.distortion]),
                "M2": second.matrix, "D2": np.array([second.distortion]),
                "R": pose[:3, :3].copy(), "T": pose[:3, 3:].copy(),
            }  # fmt: skip
        storage = cv2.FileStorage(".yml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.writeComment(SEAL)
        storage.write("image_width", first.likely_size[0])
        storage.write("image_height", first.likely_size[1])
        for name, matrix in entries.items():
            storage.write(name, matrix)
        storage.write("avg_reprojection_error", self.error_px)
        write_files(path.parent, {path.name: storage.releaseAndGetString().encode()})
        return path


def calibrate(
    pictures: Pictures,
    second: Pictures | None = None,
    *,
    board: tuple[int, int] = (9, 6),
    square: float | None = None,
) -> ChessboardFit:
    """Fit a camera, or a stereo pair, to pictures of a chessboard.

    Args:
        pictures: One camera's, as a folder, a pattern, or a list of paths or uint8 RGB arrays (H, W, 3).
        second: For a pair, the other camera's pictures, in the same order.
        board: The count of inner corners, across and down.
        square: The side of one square in metres. A pair needs it.

    Example:
        ```python
        stereo.calibrate("left", "right", board=(9, 6), square=0.025).save("rig.yml")
        ```
    """
    if not all(3 <= count <= 100 for count in board):
        raise InputError(
            f"a board of {board[0]} x {board[1]} is unlikely: give 3 to 100 inner corners each way"
        )
    if square is None and second is not None:
        raise InputError("a pair's baseline needs a scale: give `square`, the side of one square in metres")
    if square is not None and not 0.001 <= square <= 0.5:
        raise InputError(f"a square of {square:g} m is unlikely: give `square` in metres, so 25 mm is 0.025")
    cameras = [_list_pictures(source) for source in (pictures, second) if source is not None]
    if len(cameras[0]) != len(cameras[-1]):
        raise InputError(
            f"there are {len(cameras[0])} pictures from one camera and {len(cameras[1])} from the other. "
            "Give one of each for every pose of the board, and quote a pattern for `second`: 'right*.jpg'"
        )
    frames, skipped, size = _find_boards(cameras, board)
    if len(frames) < MIN_BOARDS:
        raise InputError(
            f"too few chessboards: the whole {board[0]} x {board[1]} board was found in {len(frames)} of "
            f"{len(cameras[0])} {'pictures' if second is None else 'pairs'}, and at least {MIN_BOARDS} "
            "are needed. Take about 15, and check that `board` counts inner corners, not squares"
        )
    grid = np.zeros((board[0] * board[1], 3), np.float32)
    grid[:, :2] = np.mgrid[: board[0], : board[1]].T.reshape(-1, 2) * (square or 1)
    grids, corners = [grid] * len(frames), [frame[0] for frame in frames]
    error, matrix, distortion = _fit_lens(grids, corners, size)
    calibration = Calibration(_lens(matrix, distortion, size))
    if second is not None:
        others = [_in_order_of(*frame, board=board) for frame in frames]
        if np.allclose(corners, others, atol=0.2):
            raise InputError("both cameras' pictures are the same: give the other camera's as `second`")
        error, m1, d1, m2, d2, rotation, translation, *_ = cv2.stereoCalibrate(
            grids, corners, others, matrix, distortion, *_fit_lens(grids, others, size)[1:], size,
            flags=cv2.CALIB_USE_INTRINSIC_GUESS, criteria=_STOP,
        )  # fmt: skip
        second_from_first = np.vstack([np.hstack([rotation, translation.reshape(3, 1)]), [0, 0, 0, 1]])
        calibration = Calibration(_lens(m1, d1, size), _lens(m2, d2, size), second_from_first)
    if not error < _MAX_ERROR * max(size):
        raise InputError(
            f"no camera explains these boards: the best is {error:.1f} pixels off. Use a flat board and one "
            "zoom setting, and for a pair, pictures taken at the same moments and named in the same order"
        )
    return ChessboardFit(calibration, float(error), len(frames), tuple(skipped))


def _list_pictures(source: Pictures) -> list[ImageSource]:
    if not isinstance(source, str | os.PathLike):
        return list(source)
    path = user_path(source)
    if path.is_file():
        return [path]
    root, names = matching(path / "*" if path.is_dir() else path)
    pictures = [root / name for name in names if Path(name).suffix.lower() in _SUFFIXES]
    if not pictures:
        raise InputError(
            f"no pictures are in '{source}': give a folder, files, or a pattern like 'left*.jpg'"
        )
    return [*sorted(pictures, key=lambda one: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(one)))]


def _find_boards(
    cameras: list[list[ImageSource]], board: tuple[int, int]
) -> tuple[list[list[np.ndarray]], list[str], tuple[int, int]]:
    """Each frame's corners in every camera, the names of the pictures without a board, and their size."""
    frames, skipped, size = [], [], (0, 0)
    for index, frame in enumerate(zip(*cameras, strict=True)):
        found = []
        for picture in frame:
            name = f"picture {index + 1}" if isinstance(picture, np.ndarray) else str(picture)
            grey = cv2.cvtColor(read_colour(picture), cv2.COLOR_RGB2GRAY)
            if any(size) and grey.shape[::-1] != size:
                raise InputError(
                    f"the pictures have different sizes: '{name}' is {grey.shape[1]} x {grey.shape[0]}, "
                    f"not {size[0]} x {size[1]}. Take them all in one mode, with the camera the same way up"
                )
            size = grey.shape[1], grey.shape[0]
            if (corners := _find_corners(grey, board)) is None:
                skipped.append(name)
            else:
                found.append(corners)
        if len(found) == len(frame):
            frames.append(found)
    return frames, skipped, size


def _find_corners(grey: np.ndarray, board: tuple[int, int]) -> np.ndarray | None:
    shrink = min(1, _MAX_SEARCH_SIDE / max(grey.shape))
    small = cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    flags = cv2.CALIB_CB_ADAPTIVE_THRESH | cv2.CALIB_CB_NORMALIZE_IMAGE | cv2.CALIB_CB_FAST_CHECK
    found, corners = cv2.findChessboardCorners(small, board, flags=flags)
    if not found:
        found, corners = cv2.findChessboardCornersSB(small, board)  # slower, but copes with blur
    if not found:
        return None
    lattice = (corners.reshape(board[1], board[0], 2) + 0.5) / shrink - 0.5
    # The window must stay clear of the neighbouring corners, however small the board appears.
    spacing = min(np.linalg.norm(np.diff(lattice, axis=axis), axis=2).min() for axis in (0, 1))
    reach = max(2, int(spacing / 3))
    return cv2.cornerSubPix(grey, lattice.reshape(-1, 1, 2), (reach, reach), (-1, -1), _STOP).reshape(-1, 2)


def _in_order_of(first: np.ndarray, second: np.ndarray, *, board: tuple[int, int]) -> np.ndarray:
    """A board looks the same when turned, so the detector may start at another corner in each camera."""
    lattice = second.reshape(board[1], board[0], 2)
    orders = [np.rot90(lattice, k).reshape(-1, 2) for k in range(0, 4, 1 if board[0] == board[1] else 2)]
    return np.ascontiguousarray(min(orders, key=lambda order: float((order - first).var(0).sum())))


def _fit_lens(
    grids: list[np.ndarray], corners: list[np.ndarray], size: tuple[int, int]
) -> tuple[float, np.ndarray, np.ndarray]:
    error, matrix, distortion, rvecs, _ = cv2.calibrateCamera(grids, corners, size, np.eye(3), np.zeros(5))
    normals = Rotation.from_rotvec(np.reshape(rvecs, (-1, 3))).as_matrix()[:, :, 2]
    if np.abs(normals @ normals.T).min() > np.cos(_MIN_TILT):
        raise InputError(
            "the board faces the same way in every picture, which leaves the focal length open. "
            "Tilt it by about 30° in different directions"
        )
    return error, matrix, distortion


def _lens(matrix: np.ndarray, distortion: np.ndarray, size: tuple[int, int]) -> Lens:
    fx, fy, cx, cy = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    return Lens(fx, fy, cx, cy, size, tuple(distortion.ravel().tolist()))
