"""Sweet Home 3D furniture libraries: a zip of OBJ models and a catalogue, in centimetres with y up."""

import re
import zipfile
import zlib
from collections import defaultdict
from pathlib import Path

import javaproperties
import numpy as np

from wholeroom._runtime.paths import name_as_text
from wholeroom.errors import InputError
from wholeroom.synth.assets.entry import Y_UP, Entry
from wholeroom.synth.assets.files import Archive
from wholeroom.synth.assets.keywords import classify

CATALOGUE = "PluginFurnitureCatalog.properties"
MAX_CATALOGUE_BYTES = 4 << 20
UNUSED_CATEGORIES = {"Exterior", "Vehicles", "Staircases"}


def list_entries(path: Path, skipped: dict[str, str]) -> list[Entry]:
    """The library's indoor models. Those whose description is broken are added to `skipped`."""
    try:
        archive = Archive(path)
        properties = javaproperties.loads(archive.read(CATALOGUE, MAX_CATALOGUE_BYTES))
    except (ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a Sweet Home 3D furniture library ({error!s:.200}). "
            "Download it again, or leave it out."
        ) from error
    models: dict[int, dict[str, str]] = defaultdict(dict)
    for key, value in properties.items():
        if numbered := re.fullmatch(r"(\w+)#(\d{1,9})", key):
            models[int(numbered[2])][numbered[1]] = _plain(value)
    entries = []
    for number, model in sorted(models.items()):
        try:
            if entry := _entry(archive, model, _plain(properties.get("license", "licence not stated"))):
                entries.append(entry)
        except (KeyError, ValueError) as error:
            name = f"{name_as_text(path.name)}/{model.get('name', '')}#{number}"
            skipped[name] = f"bad catalogue entry: {error!s:.200}"
    return entries


def _plain(value: str) -> str:
    """Short enough to search and to credit, and without the half characters that an escape can spell."""
    return value.strip()[:4096].encode(errors="replace").decode()


def _entry(archive: Archive, model: dict[str, str], licence: str) -> Entry | None:
    if model.get("category") in UNUSED_CATEGORIES:
        return None
    width, depth, height = (float(model[side]) / 100 for side in ("width", "depth", "height"))
    if not all(1e-9 < side < 1e6 for side in (width, depth, height)):
        raise ValueError("its size is not positive, or is no furniture's")
    size = (width, depth, height)
    kind = classify(model["name"], size, raised=float(model.get("elevation", 0)) > 0)
    if kind is None:
        return None
    if kind in ("chair", "armchair") and model.get("category") == "Office" and min(width, depth) > 0.55:
        kind = "office_chair"
    upright_from_file = np.array(model.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
    if not (np.abs(upright_from_file) < 1e3).all():
        raise ValueError("its rotation is not finite")
    rotation = tuple(map(tuple, (Y_UP @ upright_from_file).tolist()))
    licence = " ".join(model.get("license", licence).split())
    credit = f"{model['name']}, by {model.get('creator', 'an unnamed author')}, {licence}"
    return Entry(archive, model["model"].lstrip("/"), kind, rotation, size, credit)
