"""The networks on ONNX Runtime, which runs them on any CPU."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from wholeroom._runtime.paths import PathLike
from wholeroom.cameras import Pinhole
from wholeroom.dimensions import CELLS, TAPS, WIDTH
from wholeroom.errors import InputError
from wholeroom.inference.graphs.parts import Parts
from wholeroom.inference.interface import (
    ColumnOutputs,
    PhotoOutputs,
    PixelHead,
    PixelOutputs,
    VoteOutputs,
    VoxelOutputs,
)
from wholeroom.inference.sessions import FAULTS, Session
from wholeroom.inference.things import possible_things
from wholeroom.weights.dinov2 import backbone_folder
from wholeroom.weights.folder import SHIPPED, WEIGHTS, model_folder, not_its_weights, written_at
from wholeroom.weights.int8 import levels_here

_LEVELS = "own", "neighbours", "half", "quarter"
_VOTES_AT_ONCE = 2048  # which stay in the cache
_REMEMBERED_PICTURES, _REMEMBERED_VIEWS = 8, 12  # of 2.4 MB and 0.8 MB each


class OnnxNetworks:
    """Implements `Networks`."""

    def __init__(self, model: PathLike | None, backbone: PathLike | None, scans: bool = False) -> None:
        self._name, self._backbone = model, backbone_folder(backbone)
        folder = model_folder(model)
        load = partial(_load, folder, written_at(folder), self._backbone)
        self._model, self._shared = load(scans), load(False)  # the weights for scans share the backbone
        # A walk's first frames are checked before they are fused. This lasts for one call, or one `Mapper`.
        self._encode = lru_cache(_REMEMBERED_PICTURES)(partial(_encode, self._shared))
        self._geometry = lru_cache(_REMEMBERED_VIEWS)(partial(_geometry, self._shared))  # two heads take it
        self._config = config = self._model.parts.config
        self.uses_ftsdf, self.uses_pixel_classes = config.ftsdf, config.uses_pixel_classes
        self.has_heads, self.detail = config.has_heads, config.detail
        self.calibration: Sequence[float] = config.calibration
        self.pixel_head: PixelHead = self._pixel_head

    def for_scans(self) -> "OnnxNetworks":
        return OnnxNetworks(self._name, self._backbone, True)

    def load_backbone(self) -> None:
        self._shared.session("backbone")

    def image_features(self, pictures: np.ndarray) -> np.ndarray:
        # One at a time, because int8 takes its steps from all that it is given.
        return np.concatenate([self._encode(own.tobytes(), own.shape) for own in pictures])

    def photo(self, features: np.ndarray, intrinsics: np.ndarray) -> PhotoOutputs | None:
        if not self._config.photo_width:
            return None
        return PhotoOutputs(*self._model.run("photo", features=features, intrinsics=intrinsics))

    def subject_logits(self, mean_features: np.ndarray) -> np.ndarray | None:
        if not self._config.subject_head:
            return None
        return self._model.run("subjects", mean_features=mean_features)[0]

    def category_logits(
        self, depth: np.ndarray, camera: Pinhole, rotations: np.ndarray, features: np.ndarray | None
    ) -> np.ndarray | None:
        if not self._config.category_width:
            return None
        geometry, features = self._head_inputs(depth, camera, rotations, features)
        return self._model.run("categories", geometry=geometry, features=features)[0]

    def voxel_outputs(self, features: np.ndarray, ftsdf: np.ndarray | None) -> VoxelOutputs:
        inputs = {"features": features[None]} if self.uses_pixel_classes else {}
        outputs = self._model.run("voxels", **inputs, **({} if ftsdf is None else {"ftsdf": ftsdf[None]}))
        logits = outputs[0][0]
        if not self.has_heads:
            return VoxelOutputs(logits)
        voxels, levels = possible_things(logits, features), dict(zip(_LEVELS, outputs[-4:], strict=True))
        asked = voxels if len(voxels) else np.zeros((1, 3), np.int64)  # int8 takes its steps from them
        batches = np.array_split(asked, -(-len(asked) // _VOTES_AT_ONCE))
        parts = zip(*(self._model.run("things", **levels, voxels=batch) for batch in batches), strict=True)
        votes = VoteOutputs(voxels, *(np.concatenate(part)[: len(voxels)] for part in parts))
        return VoxelOutputs(logits, (votes, ColumnOutputs(*(own[0] for own in outputs[1:-4]))))

    def _pixel_head(
        self,
        depth: np.ndarray,
        camera: Pinhole,
        rotations: np.ndarray,
        features: np.ndarray | None,
        mirror: bool,
    ) -> PixelOutputs:
        geometry, features = self._head_inputs(depth, camera, rotations, features)
        out = PixelOutputs(*self._model.run("pixels", geometry=geometry, features=features))
        if mirror:  # no geometric feature tells left from right, so they can be flipped as they are
            geometry, features = geometry[..., ::-1], features[:, :, ::-1]
            flipped, *_ = self._model.run("pixels", geometry=geometry, features=features)
            out = out._replace(logits=(out.logits + flipped[..., ::-1]) / 2)
        return out

    def _head_inputs(
        self, depth: np.ndarray, camera: Pinhole, rotations: np.ndarray, features: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        count, rows, columns = depth.shape
        views = zip(depth.astype(np.float32), rotations.astype(np.float32), strict=True)
        geometry = np.stack([self._geometry(own.tobytes(), camera, turn.tobytes()) for own, turn in views])
        if features is None:
            features = np.zeros((count, rows // CELLS, columns // CELLS, len(TAPS) * WIDTH), np.float32)
        return geometry, features


class _Loaded:
    """A model's sessions, each opened on first use."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self._lock = parts, threading.Lock()
        self._sessions: dict[str, Session] = {}

    def session(self, part: str) -> Session:
        with self._lock, self._blaming_the_weights():
            if part not in self._sessions:
                self._sessions[part] = Session(*self.parts.graph(part, int8=True, levels=levels_here()))
                self.parts.release(part)
            return self._sessions[part]

    def run(self, part: str, **inputs: np.ndarray) -> list[np.ndarray]:
        with self._blaming_the_weights():
            return self.session(part).run(**inputs)

    @contextmanager
    def _blaming_the_weights(self) -> Iterator[None]:
        """A graph takes weights of any width, so some that do not fit together show only when it runs."""
        try:
            yield
        except InputError:
            raise
        except (*FAULTS, LookupError, ValueError) as error:
            if re.search("bad.alloc|Failed to allocate", str(error)):
                raise MemoryError from error
            if self.parts.folder.parent == SHIPPED.parent:
                raise
            raise not_its_weights(self.parts.folder / WEIGHTS) from error


def _encode(model: _Loaded, picture: bytes, shape: tuple[int, ...]) -> np.ndarray:
    return model.run("backbone", pictures=np.frombuffer(picture, np.uint8).reshape(1, *shape))[0]


def _geometry(model: _Loaded, depth: bytes, camera: Pinhole, rotation: bytes) -> np.ndarray:
    return model.run(
        "geometry",
        depth=np.frombuffer(depth, np.float32).reshape(1, camera.height, camera.width),
        camera=camera.matrix[None],
        rotations=np.frombuffer(rotation, np.float32).reshape(1, 3, 3),
    )[0][0]


@lru_cache(maxsize=4)
def _load(folder: Path, written: tuple[int, ...], backbone: Path | None, for_scans: bool) -> _Loaded:
    return _Loaded(Parts(folder, backbone, for_scans))
