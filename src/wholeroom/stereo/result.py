"""Stereo depth, and its folder."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from wholeroom._runtime.ownership import SEAL, check_replaceable, is_ours, write_files
from wholeroom._runtime.paths import PathLike, user_path
from wholeroom.cameras import Camera, Pinhole
from wholeroom.errors import InputError


@dataclass(frozen=True)
class StereoDepth:
    """What the first camera saw, free of lens distortion."""

    depth: np.ndarray  # float32 (H, W), metres; 0 is missing
    rgb: np.ndarray  # uint8 (H, W, 3)
    camera: Camera
    sources: tuple[Path, ...] = ()  # the files that it was made from

    def save(self, folder: PathLike) -> list[str]:
        """Write depth.npy, rgb.png and a pinhole's camera.txt; return `complete`'s arguments for them.

        Only an earlier result is replaced, and not even that if it was an input.
        """
        folder = user_path(folder)
        depth, rgb, camera = (folder / name for name in ("depth.npy", "rgb.png", "camera.txt"))
        marked = [rgb, camera] if isinstance(self.camera, Pinhole) else [rgb]
        for path in (depth, *marked):
            if path.exists() and any(source.exists() and path.samefile(source) for source in self.sources):
                raise InputError(f"the output would replace the input '{path}': choose another output folder")
        check_replaceable(folder, [path.name for path in marked])
        # NPY has no place for a mark, so the picture beside it vouches for it with a checksum.
        if not (depth.is_file() and is_ours(rgb, _checksum(depth.read_bytes()))):
            check_replaceable(folder, [depth.name])

        array, picture, matrix, notes = io.BytesIO(), io.BytesIO(), io.BytesIO(), PngInfo()
        np.save(array, self.depth)
        notes.add_text("Software", f"{SEAL}, with the {depth.name} of {_checksum(array.getvalue())}")
        Image.fromarray(self.rgb).save(picture, "PNG", compress_level=1, pnginfo=notes)
        files = {rgb.name: picture.getvalue()}
        if isinstance(self.camera, Pinhole):
            np.savetxt(matrix, self.camera.matrix, "%.6f", header=SEAL)
            files[camera.name] = matrix.getvalue()
        # An earlier pinhole's camera would be taken for this panorama's.
        write_files(folder, files, [camera.name], {depth.name: array.getvalue()})
        return [str(depth), "--rgb", str(rgb), "--camera", str(camera) if camera in marked else "panorama"]


def _checksum(content: bytes) -> str:
    return f"SHA-256 {hashlib.sha256(content).hexdigest()}"
