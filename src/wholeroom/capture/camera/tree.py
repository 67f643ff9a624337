"""Calibration files as trees. Every syntax becomes one tree of names and values, to be searched by name."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import cv2
import numpy as np
import yaml

from wholeroom.capture.formats.text import labelled_numbers, split_lines
from wholeroom.capture.lens import Size
from wholeroom.capture.pose import rigid_matrix
from wholeroom.errors import InputError

Tree = dict[str, Any]  # names in lower case, with underscores between their words

_MAX_YAML = 1 << 20  # characters; its parser is some fifty times slower than the others
_MAX_VALUES = 300_000  # with YAML's aliases written out
_LEVELS, _LONGEST_LIST = 8, 32  # what lies deeper or later is no part of a camera


def parse(text: str, plain: bool = False) -> Tree:
    """The syntax is told from the text, unless it is known to be `plain` names and numbers."""
    try:
        if plain:
            tree: Any = labelled_numbers(text)
        elif text.startswith("<"):
            if "<!ENTITY" in text:
                raise InputError("it defines XML entities, which can expand without limit")
            tree = _from_xml(ElementTree.fromstring(text))
        elif re.match(r"(\[\s*)?\{", text):
            tree = json.loads(text)
        elif re.search(r"^[\w.]+[ \t]*:(\s|$)", text, re.MULTILINE):
            tree = _from_yaml(text)
        else:
            tree = _from_sections(text)
        _check_count(tree)
        tree = _tidy(tree)
    except (ElementTree.ParseError, json.JSONDecodeError, yaml.YAMLError) as error:
        raise InputError(f"it is damaged or cut short ({' '.join(str(error).split())[:200]})") from None
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    return tree if isinstance(tree, dict) else {"cameras": tree}


def _from_yaml(text: str) -> Any:
    # Hand-typed lines are seldom valid YAML: `fx: 525, fy: 525`, or a title above rows of numbers.
    if re.search(r"^[\w.]+[ \t]*:[ \t]*[-\d][^{\n]*:|^(-?\d|\[)", text, re.MULTILINE):
        return labelled_numbers(text)
    if len(text) > _MAX_YAML:
        raise InputError(f"it is larger than the limit for YAML, {_MAX_YAML >> 20} MB")
    indents = re.findall(r"^ +(?=\S)", text, re.MULTILINE)  # YAML forbids tabs; each is one level
    text = text.expandtabs(min(min(map(len, indents), default=2), 8))
    text = re.sub(r"(?m)^( *[\w.]+:)(?=\S)", r"\1 ", text)  # OpenCV needs no space after the colon
    # The base loader builds only strings, lists and dicts, and ignores OpenCV's tags.
    return next(yaml.load_all(text, Loader=yaml.BaseLoader), None)


def _from_sections(text: str) -> Tree:
    """Plain text is one flat list of names, unless its [sections] repeat them."""
    head, *parts = re.split(r"""(?m)^[ \t"]*+\[([A-Za-z][^\]\n]{0,80})\][ \t",;]*$""", text)
    sections = {name: labelled_numbers(body) for name, body in zip(parts[::2], parts[1::2], strict=True)}
    counts = Counter(name for section in sections.values() for name in section)
    shared = labelled_numbers(head)
    own = {name: part for name, part in sections.items() if any(counts[key] > 1 for key in part)}
    for name in (name for name in sections if name not in own):
        shared |= sections[name]
    return shared | sections if own else labelled_numbers(text)


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} if len(element) else element.text


def _check_count(tree: Any) -> None:
    """Of what `_tidy` keeps. A long text counts as many values."""
    count, level = 0, [tree]
    for _ in range(_LEVELS):
        below: list[Any] = []
        for node in level:
            if isinstance(node, dict | list):
                items = node[:_LONGEST_LIST] if isinstance(node, list) else [*node.values()]
                texts = [
                    item for item in (*items, *(node if isinstance(node, dict) else ())) if type(item) is str
                ]
                count += len(items) + sum(map(len, texts)) // 16
                below += items
                if count > _MAX_VALUES:
                    raise InputError(f"it expands to more than the limit of {_MAX_VALUES:,} values")
        level = below


def _tidy(node: Any, levels: int = _LEVELS) -> Any:
    """Respell names, so that `Camera.fx`, `distCoeffs` and `camera matrix` are found."""
    if isinstance(node, dict) and levels:
        return {tidy_name(key): _tidy(value, levels - 1) for key, value in node.items()}
    if isinstance(node, list) and levels:
        return [_tidy(item, levels - 1) for item in node[:_LONGEST_LIST]]
    return None if isinstance(node, dict | list) else node


def tidy_name(key: str) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(key)).lower())
    return re.sub(r"^m_|^camera1?_(?!matrix|k_)", "", "_".join(words))


def numbers_in(node: Any) -> list[float]:
    if isinstance(node, dict):
        return numbers_in(node.get("data"))
    if isinstance(node, list):
        items = [numbers_in(item) for item in node]
        # A gap must not move the later numbers into other places.
        return [number for item in items for number in item or [np.nan]] if any(items) else []
    cells = [cell for line in split_lines(str(node)) for cell in line]
    numbers = [cell for cell in cells if isinstance(cell, float)]
    return numbers if len(numbers) == len(cells) else []


def numbers_under(tree: Tree, *names: str) -> list[float]:
    """The numbers under the first of these names that has any."""
    return next(filter(None, (numbers_in(tree[name]) for name in names if name in tree)), [])


def branch_of(tree: Tree, name: str) -> Tree:
    return tree[name] if isinstance(tree.get(name), dict) else {}


def branches(tree: Tree) -> Iterator[Tree]:
    """The tree, then the trees in it."""
    yield tree
    for value in tree.values():
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict):
                yield from branches(child)


def image_size(tree: Tree) -> Size | None:
    size = numbers_under(tree, "image_width", "width", "img_width", "w", "cols")[:1]
    size += numbers_under(tree, "image_height", "height", "img_height", "h", "rows")[:1]
    if len(size) != 2:
        size = numbers_under(tree, "resolution", "image_size", "size")
    return (int(size[0]), int(size[1])) if len(size) == 2 and np.isfinite(size).all() else None


def extrinsics(tree: Tree, by_columns: bool = False) -> np.ndarray | None:
    rotation = np.array(numbers_under(tree, "r", "rotation", "rotation_matrix"))
    translation = numbers_under(tree, "t", "translation", "translation_vector")
    if not rotation.size and not translation:
        return None
    if rotation.size not in (3, 9) or len(translation) != 3:
        raise InputError("its extrinsics are not a rotation of 9 or 3 numbers and a translation of 3")
    if not (np.abs(rotation) < 1e3).all():
        raise InputError("its rotation holds a number that is not finite, or is no angle")
    matrix = cv2.Rodrigues(rotation)[0] if rotation.size == 3 else rotation.reshape(3, 3)
    if by_columns and rotation.size == 9:
        matrix = matrix.T
    return rigid_matrix(np.column_stack([matrix, translation]))
