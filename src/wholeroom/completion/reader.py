"""Run the 2D head on a capture, as often as finding its pose takes."""

import numpy as np
import torch

from wholeroom.cameras import Panorama
from wholeroom.capture import Frame
from wholeroom.completion.pixels import Reading, read_pixels
from wholeroom.completion.views import features_of_pictures, views_of
from wholeroom.models import Backbone, Model
from wholeroom.volume.torch_transfer import upload


class Reader:
    """Runs the 2D head on one capture, under any rotation or unit. A pinhole's colour is encoded once."""

    def __init__(self, model: Model, backbone: Backbone | None, *, by_depth_too: bool = False) -> None:
        self._model, self._backbone, self._by_depth_too = model, backbone, by_depth_too
        self._features: list[torch.Tensor | None] = []

    def __call__(self, frame: Frame, world_from_frame: np.ndarray) -> Reading:
        views, net = views_of(frame, world_from_frame), self._model.pixels
        if len(self._features) != len(views) or isinstance(frame.camera, Panorama):
            pictures = [view.rgb if self._backbone else None for view in views]
            self._features = features_of_pictures(upload(pictures, net.stem.weight.device), self._backbone)
        return read_pixels(
            net, frame, views, self._features, world_from_frame, by_depth_too=self._by_depth_too
        )
