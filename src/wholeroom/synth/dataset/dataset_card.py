"""The dataset card, README.md, and the contact sheet."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from wholeroom._runtime.atomic import staged
from wholeroom._runtime.ownership import SEAL, is_ours, sealed, unedited
from wholeroom._runtime.paths import without_folders
from wholeroom.classes import CLASSES, COLOURS
from wholeroom.synth.dataset.settings import Settings

SUMMARY, _FRAME = re.compile(r"room\d+\.json"), re.compile(r"room\d+_view\d+")
_SHEET_FRAMES, _SHEET_COLUMNS, _TILE_WIDTH = 24, 6, 288
_COUNTED_FRAMES = 200
_CARD, _SHEET = "README.md", "contact_sheet.jpg"


def write_dataset_card(folder: Path, settings: Settings, unlisted: dict[str, str]) -> dict[str, str]:
    """Write README.md and contact_sheet.jpg. Returns the assets that were skipped, `unlisted` among them."""
    # There may be millions, so only names are kept.
    frames, rooms, skipped, credits, types = [], [], dict(unlisted), set(), Counter[str]()
    for name in names_in(folder):
        if _FRAME.fullmatch(name):
            frames.append(name)
        elif SUMMARY.fullmatch(name):
            rooms.append(name)
    for name in sorted(rooms):
        room = json.loads((folder / name).read_bytes())
        skipped.update(room["skipped"])
        credits.update(room["credits"])
        types[room["room_type"]] += 1
    frames.sort()
    counted = _evenly_spaced(folder, frames, _COUNTED_FRAMES)
    labels = (np.array(Image.open(frame / "labels.png")).ravel() for frame in counted)
    pixels = np.sum([np.bincount(image, minlength=len(CLASSES)) for image in labels], 0)
    percentages = dict(zip(CLASSES, 100 * pixels / pixels.sum(), strict=True))
    lines = [
        f"<!-- {SEAL} -->\n# Generated rooms\n",
        f"{len(frames)} frames of {len(rooms)} rooms, made by `wholeroom synth` with seed {settings.seed}.",
        "`dataset.json` holds every setting. All labels come from the generator's own geometry.\n",
        "![Colour and classes](contact_sheet.jpg)\n",
        "| Room type | Rooms |\n| --- | --- |",
        *(f"| {name} | {count} |" for name, count in types.most_common()),
        f"\n| Class | Share of pixels in {len(counted)} frames |\n| --- | --- |",
        *(f"| {name} | {percentage:.1f}% |" for name, percentage in percentages.items()),
        "\n## Credits\n",
        "Object counts and sizes are fitted to SUN RGB-D (Song et al. 2015).",
        *(["These models appear, under their own licences:\n"] if credits else []),
        *(f"- {_escaped(credit)}" for credit in sorted(credits)),
        *(["\n## Skipped assets\n"] if skipped else []),
        *(
            f"- {_escaped(name)}: {_escaped(without_folders(reason))}"
            for name, reason in sorted(skipped.items())
        ),
    ]
    with staged(folder) as scratch:
        if not (folder / _CARD).exists() or _is_unedited_card(folder):
            (scratch / _CARD).write_bytes(sealed("\n".join([*lines, ""]).encode()))
        contact_sheet(_evenly_spaced(folder, frames, _SHEET_FRAMES)).save(scratch / _SHEET, quality=88)
        if os.path.lexists(folder / _SHEET) and not _is_sheet(folder / _SHEET, like=scratch / _SHEET):
            (scratch / _SHEET).unlink()
    return skipped


def _is_unedited_card(folder: Path) -> bool:
    """Up to 0.2.0 a card had no checksum, and was known by its words."""
    if is_ours(folder / _CARD):
        return bool(unedited(folder, [_CARD]))
    return is_ours(folder / _CARD, "made by `wholeroom synth`")


def _is_sheet(path: Path, like: Path) -> bool:
    """A sheet has no mark. It is known by its whole tiles and by how it was compressed."""
    try:
        with Image.open(path) as old, Image.open(like) as new:
            same = all(getattr(old, name, None) == getattr(new, name) for name in ("info", "quantization"))
            return same and old.width in range(_TILE_WIDTH, _SHEET_COLUMNS * _TILE_WIDTH + 1, _TILE_WIDTH)
    except (OSError, Image.DecompressionBombError):
        return False


def contact_sheet(frames: Sequence[Path]) -> Image.Image:
    """Frame folders' colour images in rows, each with its classes in a corner."""
    width, height = Image.open(frames[0] / "rgb.jpg").size
    tile = (_TILE_WIDTH, max(_TILE_WIDTH * height // width, 3))
    columns = min(len(frames), _SHEET_COLUMNS)
    sheet = Image.new("RGB", (columns * tile[0], -(-len(frames) // columns) * tile[1]), "white")
    for index, frame in enumerate(frames):
        corner = (index % columns * tile[0], index // columns * tile[1])
        sheet.paste(Image.open(frame / "rgb.jpg").resize(tile, Image.Resampling.LANCZOS), corner)
        classes = np.array(COLOURS, np.uint8)[np.array(Image.open(frame / "labels.png"))]
        sheet.paste(Image.fromarray(classes).resize((tile[0] // 3, tile[1] // 3)), corner)
    return sheet


def names_in(folder: Path) -> Iterator[str]:
    """One at a time. `Path.glob` and `iterdir` would hold the whole listing."""
    with os.scandir(folder) as entries:
        yield from (entry.name for entry in entries)


def _evenly_spaced(folder: Path, frames: list[str], count: int) -> list[Path]:
    return [folder / name for name in frames[:: max(len(frames) // count, 1)][:count]]


def _escaped(words: str) -> str:
    """Other people's words, with nothing in them that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>&#!|])", r"\\\1", " ".join(words.split()))
