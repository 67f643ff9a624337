"""Timestamps in names, lists and trajectories, all by one rule."""

import re
from contextlib import suppress
from datetime import UTC, datetime

MAX_DELAY = 0.03  # seconds between a depth image and its colour

_UNIX = r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d+)?"  # in seconds, or their thousandths, millionths or billionths
_DATE = r"(?P<date>20\d{12})(?P<fraction>\d{3}|\d{6})?"
_STAMP = re.compile(rf"^\d+\.\d+$|(?<!\d)(?:0*{_UNIX}|\d{{9,}}\.\d+|{_DATE})(?!\d)", re.ASCII)


def in_seconds(stamp: float) -> float:
    """A Unix time's size tells its unit. Any other number is taken to be seconds already."""
    return next((stamp / unit for unit in (1e3, 1e6, 1e9) if 1e9 <= stamp / unit < 3e9), stamp)


def split_time(stem: str) -> tuple[float | None, str]:
    """The seconds in a file's name, or None, and the rest of the name."""
    if found := _STAMP.search(stem):
        rest = f"{stem[: found.start()]} {stem[found.end() :]}"
        if not found["date"]:
            return in_seconds(float(found[0])), rest
        with suppress(ValueError):
            date = datetime.strptime(found["date"], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
            return date.timestamp() + float(f"0.{found['fraction'] or 0}"), rest
    return None, stem
