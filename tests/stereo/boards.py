"""Pictures of a chessboard, through a known lens."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

MATRIX = np.array([[420, 0, 243.0], [0, 423, 177], [0, 0, 1]])
DISTORTION = np.array([-0.15, 0.03, 0, 0, 0])
SQUARE = 0.03
PIXELS = (np.mgrid[:960, :720].T.reshape(-1, 1, 2) + 0.5) / 2 - 0.5
RAYS = np.c_[cv2.undistortPoints(PIXELS, MATRIX, DISTORTION).reshape(-1, 2), np.ones(len(PIXELS))]


def board_picture(rotation, centre):
    """Ten by seven squares on white, seen through the lens."""
    homography = np.linalg.inv(np.c_[rotation[:, :2], centre])
    x, y, w = homography @ RAYS.T
    x, y = x / w / SQUARE + 5, y / w / SQUARE + 3.5
    black = (x > 0) & (x < 10) & (y > 0) & (y < 7) & ((np.floor(x) + np.floor(y)) % 2 == 0)
    fine = cv2.GaussianBlur(np.where(black, 30, 225).astype(np.uint8).reshape(720, 960), (0, 0), 1.5)
    return cv2.resize(fine, (480, 360), interpolation=cv2.INTER_AREA)


def board_pairs(count):
    """The left pictures, and the right ones from 6 cm away."""
    random = np.random.default_rng(0)
    turns = Rotation.from_rotvec(random.uniform(-0.5, 0.5, (count, 3))).as_matrix()
    poses = list(zip(turns, random.uniform([-0.04, -0.05, 0.55], [0.1, 0.05, 0.7], (count, 3)), strict=True))
    return [[board_picture(turn, centre - [x, 0, 0]) for turn, centre in poses] for x in (0, 0.06)]
