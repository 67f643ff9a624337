"""Converted models, kept on disk for every process and in memory for this one."""

import contextlib
import hashlib
import json
import os
from dataclasses import astuple
from pathlib import Path

import numpy as np
from cachetools import LRUCache, cached
from platformdirs import user_cache_path

from wholeroom._runtime.atomic import staged
from wholeroom.capture.formats.arrays import read_npz
from wholeroom.errors import InputError
from wholeroom.synth.assets.entry import Entry
from wholeroom.synth.assets.importing import UNPAINTED, convert
from wholeroom.synth.assets.mesh import Asset, Material, Part, Support
from wholeroom.synth.kinds import KINDS

VERSION = 2  # raise it with any change to what `convert` returns
MEMORY_BYTES = 300 << 20


def _arrays(asset: Asset) -> dict[str, np.ndarray]:
    return {
        f"{name}{index}": array
        for index, part in enumerate(asset.parts)
        for name, array in (vars(part) | vars(part.material)).items()
        if isinstance(array, np.ndarray)
    }


@cached(LRUCache(MEMORY_BYTES, lambda asset: sum(array.nbytes for array in _arrays(asset).values())))
def load(entry: Entry) -> Asset:
    """The same asset whether or not it was cached. Its arrays are shared: do not write to them."""
    key = [VERSION, entry.member, entry.files.fingerprint(entry.member), entry.kind, entry.asset_from_file]
    key.append(entry.size or KINDS[entry.kind].size)
    folder = Path(os.environ.get("WHOLEROOM_CACHE") or user_cache_path("wholeroom")) / "assets"
    path = folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.npz"
    # A file that is missing, damaged or stale is made again.
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        return _read(path, entry)
    used: set[str] = set()
    asset = convert(entry, used)
    # A cache that cannot be written only costs time.
    with contextlib.suppress(OSError, InputError), staged(folder) as scratch:
        _write(scratch / path.name, asset, {name: entry.files.fingerprint(name) for name in sorted(used)})
    return asset


def _write(path: Path, asset: Asset, sources: dict[str, str]) -> None:
    materials = [
        None if part.material is UNPAINTED else vars(part.material) | {"texture": None}
        for part in asset.parts
    ]
    header = {"sources": sources, "materials": materials, "supports": list(map(astuple, asset.supports))}
    np.savez(path, header=json.dumps(header), **_arrays(asset))  # type: ignore[arg-type]


def _read(path: Path, entry: Entry) -> Asset:
    arrays = read_npz(path)
    header = json.loads(str(arrays["header"]))
    if any(entry.files.fingerprint(name) != known for name, known in header["sources"].items()):
        raise ValueError("a material or texture has changed")
    parts = []
    for index, fields in enumerate(header["materials"]):
        material = UNPAINTED
        if fields is not None:
            fields |= {"colour": tuple(fields["colour"]), "texture": arrays.get(f"texture{index}")}
            material = Material(**fields)
        vertices, faces, uv = (arrays[f"{name}{index}"] for name in ("vertices", "faces", "uv"))
        parts.append(Part(vertices, faces, uv, material, arrays.get(f"normals{index}")))
    supports = tuple(Support(tuple(centre), *rest) for centre, *rest in header["supports"])
    return Asset(entry.kind, KINDS[entry.kind].category, tuple(parts), supports)
