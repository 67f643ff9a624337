"""From one frame, panorama or photograph to a reconstruction."""

from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np

from wholeroom._runtime.blas import one_blas_thread
from wholeroom.cameras import Panorama
from wholeroom.capture import Frame
from wholeroom.capture.photo import Photo
from wholeroom.completion.photo.estimation import place_photo
from wholeroom.completion.photo.filling import Fill, find_fill
from wholeroom.completion.pixels.categories import categorised_points, predict_categories
from wholeroom.completion.pixels.refinement import refined
from wholeroom.completion.pixels.upsampling import pixel_cells
from wholeroom.completion.plausibility import check_room
from wholeroom.completion.pose.placement import Placement, place_camera
from wholeroom.completion.pose.priors import Priors
from wholeroom.completion.preprocessing import is_sparse
from wholeroom.completion.repair import repair_frame
from wholeroom.completion.second_look import with_second_look
from wholeroom.completion.views import labelled_view, with_depth
from wholeroom.completion.voxels.categories import with_categories
from wholeroom.completion.voxels.eight_views import eight_views
from wholeroom.completion.voxels.extent import fit_grid
from wholeroom.completion.voxels.features import LabelledDepth, lift
from wholeroom.completion.voxels.prediction import predict_voxels
from wholeroom.errors import InputError
from wholeroom.inference import Networks
from wholeroom.scene.extraction.spaces import without_outside
from wholeroom.scene.extraction.things import find_things
from wholeroom.scene.parts import Voxels
from wholeroom.scene.reconstruction import Reconstruction
from wholeroom.volume.edges import find_edges
from wholeroom.volume.grid import HIDDEN, Grid
from wholeroom.volume.sight import observe

Method = Literal["one-pass", "eight-views"]


@one_blas_thread()
def reconstruct(
    capture: Frame | Photo, priors: Priors, networks: Networks, method: Method = "one-pass"
) -> Reconstruction:
    """Place the camera, label the pixels, lift them into a grid, and predict the voxels.

    A frame is repaired first, and a photograph is given depth.
    """
    check_method(method)
    is_photo = isinstance(capture, Photo)
    camera = (capture.frame if isinstance(capture, Photo) else capture).camera
    if method != "one-pass" and not isinstance(camera, Panorama):
        raise InputError(
            f"The method '{method}' is for panoramas. Leave it out, or add `camera=\"panorama\"`."
        )
    if isinstance(capture, Photo):
        (placed, scale), fill = with_second_look(partial(place_photo, capture, priors), networks), None
    else:
        frame = capture if priors.trusted else repair_frame(capture)
        placed, scale = with_second_look(partial(place_camera, frame, priors), networks), None
        fill = find_fill(placed)
    pose = placed.world_from_frame
    voxels, cells = _voxels(placed, fill, is_photo, priors.grid, networks, method)

    prediction = refined(placed.prediction, voxels, pose)
    table = predict_categories(networks, prediction, pose)
    points, point_categories = categorised_points(prediction, table, pose)
    voxels = with_categories(voxels, points, point_categories, placed.frame.rgb is not None)
    voxels, structure = without_outside(voxels, points, pose[:2, 3], placed.floor_seen)
    voxels, instances = find_things(voxels, structure)
    view = with_depth(
        labelled_view(placed, prediction, table, instances, voxels.grid, cells), placed, fill, is_photo
    )
    room = Reconstruction(
        voxels,
        (view,),
        placed.floor_seen,
        corrections=placed.frame.corrections,
        stored_structure=structure,
        stored_instances=instances,
        scale=scale,
    )
    if not priors.trusted:
        check_room(room)
    return _as_measured(room, placed) if is_photo or is_sparse(placed.captured.depth) else room


def _as_measured(room: Reconstruction, placed: Placement) -> Reconstruction:
    """Walls and objects were found from a photograph, or from sparse depth with its gaps closed.

    Only what a sensor measured counts as seen.
    """
    measured: np.ndarray | np.uint8 = np.uint8(HIDDEN)
    if room.scale is None:
        captured = placed.captured
        measured = observe(captured.depth, captured.camera, placed.world_from_frame, room.grid).visibility
    voxels = replace(room.voxels, visibility=np.maximum(room.voxels.visibility, measured))
    return replace(room, voxels=voxels, stored_structure=room.structure, stored_instances=room.instances)


def check_method(method: str) -> None:
    if method not in get_args(Method):
        raise InputError(f"There is no method '{method}'. Choose from {', '.join(get_args(Method))}.")


def _voxels(
    placed: Placement,
    fill: Fill | None,
    is_photo: bool,
    grid: Grid | None,
    networks: Networks,
    method: Method,
) -> tuple[Voxels, np.ndarray | None]:
    """They come with the `pixel_cells`, if it was the captured depth itself that was lifted."""
    frame, prediction, pose = placed.frame, placed.prediction, placed.world_from_frame
    depth, measured = frame.depth, np.zeros_like(frame.depth) if is_photo else None
    # The papers' networks take the sensor's depth alone.
    if fill and fill.in_large_holes is not None and networks.uses_pixel_classes:
        depth, measured = fill.into(depth, only_large_holes=True), depth
        prediction = replace(prediction, depth=fill.into(prediction.depth, only_large_holes=True))
    edges = find_edges(frame.rgb, frame.camera) if networks.uses_ftsdf and frame.rgb is not None else None
    cells = pixel_cells(prediction, depth)
    labelled = LabelledDepth(depth, frame.camera, pose, prediction.rows, cells, edges, measured)
    run = None if method == "one-pass" else partial(eight_views, centre=pose[:3, 3])
    voxels = predict_voxels(networks, partial(lift, labelled), grid or fit_grid(prediction, pose), run)
    return voxels, cells if depth is placed.captured.depth else None
