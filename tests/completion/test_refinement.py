import numpy as np
from pytest import approx

from wholeroom.cameras import Pinhole
from wholeroom.completion.pixels.prediction import PixelPrediction
from wholeroom.completion.pixels.refinement import refined
from wholeroom.scene.parts import Voxels
from wholeroom.scene.parts.predictions import Surfaces
from wholeroom.volume.grid import Grid


def test_only_a_cell_in_a_measured_voxel_takes_the_geometric_mean_with_it():
    # The cells lie in the measured voxel, nowhere, in another voxel, and outside the grid.
    camera, depth = Pinhole(1, 1, 0, 0, 4, 1), np.float32([[0.5, 0, 0.6, 5]])
    pixels, voxel = np.zeros((2, 11), np.float32)
    pixels[:2], voxel[:2] = (0.8, 0.2), (0.1, 0.9)
    prediction = PixelPrediction(camera, depth, np.tile(pixels, (1, 4, 1)), 0, 0, 0, features=[None])
    zeros, surfaces = np.zeros((2, 1, 1)), Surfaces(np.zeros((1, 3), int), voxel[None], np.zeros(1, bool))
    voxels = Voxels(zeros, zeros, zeros, Grid((-0.5, -0.5, 0), (2, 1, 1), 1), surfaces=surfaces)
    rows = refined(prediction, voxels, np.eye(4)).rows
    assert rows[:, :2] == approx(np.array([[0.4, 0.6], *[[0.8, 0.2]] * 3]), abs=1e-3)
