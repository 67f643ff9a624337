"""Complete captures on a card, with as few transfers as their poses and grids allow."""

from collections.abc import Sequence
from itertools import chain

import torch

from wholeroom.completion.alignment import Alignment
from wholeroom.completion.job import Job, place_all
from wholeroom.completion.pixels import Judgement, cells_of, judge, reading_of, shots_of
from wholeroom.completion.torch_voxels import Labels, label
from wholeroom.completion.views import features_of_pictures, views_of
from wholeroom.completion.voxels import Voxels
from wholeroom.volume.grid import Grid
from wholeroom.volume.room import Room
from wholeroom.volume.torch_transfer import download, upload

Places = list[tuple[Alignment, Grid]]


def on_card(jobs: Sequence[Job], device: torch.device, *, eight_views: bool) -> list[Room]:
    """The jobs share their networks, which are on `device`."""
    if not jobs:
        return []
    posed = all(job.hints.world_from_camera is not None for job in jobs)
    places, results = (_posed if posed else _unposed)(jobs, device, eight_views)
    return [
        job.room(*place, Voxels(found.labels, found.confidence, found.visibility), found.pixel_labels)
        for job, place, found in zip(jobs, places, results, strict=True)
    ]


def _unposed(jobs: Sequence[Job], device: torch.device, eight_views: bool) -> tuple[Places, list[Labels]]:
    """The host finds each pose from the head's readings, and the full depth goes up after that."""
    places = place_all(jobs)
    captures = [
        job.capture(found.world_from_frame, found.reading.depth, found.reading.probabilities)
        for job, (found, _) in zip(jobs, places, strict=True)
    ]
    grids = [grid for _, grid in places]
    return places, download(label(jobs[0].networks, upload(captures, device), grids, eight_views=eight_views))


def _posed(jobs: Sequence[Job], device: torch.device, eight_views: bool) -> tuple[Places, list[Labels]]:
    """One upload. One download too if the grids are given; else the readings, which they fit, come first."""
    networks, encoder = jobs[0].networks, jobs[0].encoder
    cells, inputs = [], []
    for job in jobs:
        pose = job.given_pose()
        views = views_of(job.frame, pose[:3, :3])
        cells.append(cells_of(job.frame, views))
        pictures = [view.rgb for view in views]
        inputs.append((job.capture(pose, cells[-1][1], None), shots_of(views, pose[:3, :3]), pictures))
    uploaded, shots, colour = zip(*upload(inputs, device), strict=True)

    features = features_of_pictures(list(chain(*colour)), encoder)
    judgements = judge(networks.pixels, shots, features, by_depth_too=any(job.by_depth_too for job in jobs))
    captures = [c._replace(probabilities=j.probabilities) for c, j in zip(uploaded, judgements, strict=True)]

    def placed(on_host: list[Judgement]) -> Places:
        return place_all(jobs, [reading_of(*own, found) for own, found in zip(cells, on_host, strict=True)])

    grids = [grid for job in jobs if (grid := job.given_grid())]
    if len(grids) == len(jobs):
        judgements, results = download(
            (judgements, label(networks, captures, grids, eight_views=eight_views))
        )
        return placed(judgements), results
    places = placed(download(judgements))
    return places, download(label(networks, captures, [grid for _, grid in places], eight_views=eight_views))
