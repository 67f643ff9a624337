"""Depth from two pictures: calibrate, rectify, match and enhance."""

from wholeroom.stereo.chessboards import ChessboardFit, calibrate
from wholeroom.stereo.enhancement import enhance
from wholeroom.stereo.pairs import depth_from_pair
from wholeroom.stereo.result import StereoDepth
from wholeroom.stereo.rows import match_rows

__all__ = ["ChessboardFit", "StereoDepth", "calibrate", "depth_from_pair", "enhance", "match_rows"]
