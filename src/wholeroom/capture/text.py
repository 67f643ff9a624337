"""Small text files of numbers, as people and programs write them."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from wholeroom.errors import InputError

MAX_TEXT_BYTES = 4 << 20

_NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_SEPARATORS = re.compile(r"""[\s,;|:=()\[\]{}"']+""")
_COMMENT = re.compile(r"(?:^[ \t]*(?:[#%;]|//|```)|[ \t](?:#|% |//)(?![^\n]*\")|(?<=\d)#).*", re.MULTILINE)


def read_text(path: Path, most_bytes: int = MAX_TEXT_BYTES) -> str:
    """The file without its comments. Errors are clauses, which the caller puts in a sentence."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"it is larger than {most_bytes >> 20} MB")
        # Only comments hold anything but ASCII. The Azure Kinect SDK ends its file with a NUL.
        text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\0\x1a \n")
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None
    if "\0" in text:
        raise InputError("it is not a UTF-8 text file")
    return _COMMENT.sub("", unicodedata.normalize("NFKC", text).replace("−", "-")).strip()


def split_lines(text: str) -> list[list[float | str]]:
    """The numbers and words of each line that has any."""
    cells = re.split(r"""[\s;"|]+""", text)
    numeric = [cell for cell in cells if re.match(r"[-+]?\d", cell)]
    # With other separators, and never a point or two commas in a number, a comma is a decimal mark.
    if len(numeric) >= 4 and all(re.fullmatch(r"[-+]?\d+(,\d+)?([eE][-+]?\d+)?", cell) for cell in numeric):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    lines = [[word for word in _SEPARATORS.split(line) if word] for line in text.splitlines()]
    return [[float(word) if _NUMBER.fullmatch(word) else word for word in line] for line in lines if line]


def labelled_numbers(text: str) -> dict[str, list[float]]:
    """Each run of numbers under the words before it, as in `fx = 525` or a ROS INI file.

    A row of names above one row of numbers is a table. Of a repeated name, the first is kept.
    """
    lines = split_lines(text)
    if len(lines) >= 2 and len(lines[-2]) == len(lines[-1]) >= 4:
        pairs = [
            (n, v) for n, v in zip(*lines[-2:], strict=True) if isinstance(n, str) and isinstance(v, float)
        ]
        if len(pairs) >= 4 and "fx" in [name.lower() for name, _ in pairs]:
            return {name: [value] for name, value in pairs}
    runs: dict[str, list[float]] = {}
    run: list[float] = []
    for line in lines:
        words: list[str] = []
        for cell in [*line, None]:
            if isinstance(cell, str):
                words.append(cell)
                continue
            if words:
                run = []
                runs.setdefault(" ".join(words), run)
                words = []
            if cell is not None:
                run.append(cell)
    return runs


def bare_numbers(text: str) -> np.ndarray:
    """The numbers of a file that holds one matrix, with or without a title or a name."""
    lines = split_lines(re.sub(r"\A[^\d\n]*[=(\[]", "", text))
    is_numeric = [all(isinstance(cell, float) for cell in line) for line in lines]
    if not any(is_numeric):
        return np.array(max(labelled_numbers(text).values(), key=len, default=[]))
    # Skipping a damaged row could leave a count of numbers that means something else.
    for line in lines:
        words = [cell for cell in line if isinstance(cell, str)]
        if words and len(words) <= len(line) / 3:
            raise InputError(f"{words[0][:30]!r} is not a number")
    return np.array(
        [cell for line, numeric in zip(lines, is_numeric, strict=True) if numeric for cell in line]
    )
