"""A data set's card and contact sheet."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from wholeroom.atomic import staged
from wholeroom.classes import CLASSES, COLOURS
from wholeroom.ownership import is_ours
from wholeroom.synth.settings import Settings

_SHEET_FRAMES, _SHEET_COLUMNS, _TILE_WIDTH = 24, 6, 288
_COUNTED_FRAMES = 200


def write_card(folder: Path, settings: Settings, unlisted: dict[str, str]) -> dict[str, str]:
    """Write README.md and contact_sheet.jpg. Returns the assets that were skipped, `unlisted` among them."""
    rooms = [json.loads(path.read_text()) for path in sorted(folder.glob("room*.json"))]
    frames = sorted(folder.glob("room*_view*"))
    counted = _spread(frames, _COUNTED_FRAMES)
    pixels = np.sum(
        [np.bincount(np.array(Image.open(f / "labels.png")).ravel(), minlength=12) for f in counted], 0
    )
    skipped = unlisted | {name: reason for room in rooms for name, reason in room["skipped"].items()}
    credits = sorted({credit for room in rooms for credit in room["credits"]})
    types = Counter(room["room_type"] for room in rooms)
    lines = [
        "# Generated rooms\n",
        f"{len(frames)} frames of {len(rooms)} rooms, made by `wholeroom synth` with seed {settings.seed}.",
        "`dataset.json` holds every setting. All labels come from the generator's own geometry.\n",
        "![Colour and classes](contact_sheet.jpg)\n",
        "| Room type | Rooms |\n| --- | --- |",
        *(f"| {name} | {count} |" for name, count in types.most_common()),
        f"\n| Class | Share of pixels in {len(counted)} frames |\n| --- | --- |",
        *(
            f"| {name} | {100 * count / pixels.sum():.1f}% |"
            for name, count in zip(CLASSES, pixels, strict=True)
        ),
        "\n## Credits\n",
        "Object counts and sizes are fitted to SUN RGB-D (Song et al. 2015).",
        *(["These models appear, under their own licences:\n"] if credits else []),
        *(f"- {_as_text(credit)}" for credit in credits),
        *(["\n## Skipped assets\n"] if skipped else []),
        *(f"- {_as_text(name)}: {_as_text(reason)}" for name, reason in sorted(skipped.items())),
    ]
    with staged(folder) as scratch:
        if not (folder / "README.md").exists() or is_ours(folder / "README.md", "made by `wholeroom synth`"):
            (scratch / "README.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
        contact_sheet(_spread(frames, _SHEET_FRAMES)).save(scratch / "contact_sheet.jpg", quality=88)
    return skipped


def contact_sheet(frames: Sequence[Path], *, labels: bool = True) -> Image.Image:
    """Frame folders' colour images in rows, each with its classes in a corner."""
    width, height = Image.open(frames[0] / "rgb.jpg").size
    tile = (_TILE_WIDTH, max(_TILE_WIDTH * height // width, 3))
    columns = min(len(frames), _SHEET_COLUMNS)
    sheet = Image.new("RGB", (columns * tile[0], -(-len(frames) // columns) * tile[1]), "white")
    for index, frame in enumerate(frames):
        corner = (index % columns * tile[0], index // columns * tile[1])
        sheet.paste(Image.open(frame / "rgb.jpg").resize(tile, Image.Resampling.LANCZOS), corner)
        if labels:
            classes = np.array(COLOURS, np.uint8)[np.array(Image.open(frame / "labels.png"))]
            sheet.paste(Image.fromarray(classes).resize((tile[0] // 3, tile[1] // 3)), corner)
    return sheet


def _spread(frames: list[Path], most: int) -> list[Path]:
    return frames[:: max(len(frames) // most, 1)][:most]


def _as_text(words: str) -> str:
    """Other people's words, with nothing in them that Markdown would act on."""
    return re.sub(r"([\\`*_\[\]<>&#!|])", r"\\\1", " ".join(words.split()))
