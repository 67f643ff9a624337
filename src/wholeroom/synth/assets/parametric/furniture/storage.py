"""Cupboards, chests of drawers and shelves with what is on them."""

from dataclasses import replace

import numpy as np

from wholeroom.synth.assets.finishes import BLACK, STEEL, WHITE, Finishes, Fronts
from wholeroom.synth.assets.mesh import Asset, Material
from wholeroom.synth.assets.parametric.joinery import carcass, doors, drawers
from wholeroom.synth.assets.parametric.kit import Kit, Span, around, divide, ends, inset, middle, recipe
from wholeroom.synth.assets.shapes import WHOLE, Patch, merged
from wholeroom.synth.assets.textures.prints import SPINE_COLUMNS, SPINE_ROWS
from wholeroom.synth.kinds import KINDS

OFFICE_STEEL = (0xCFC8B4, 0xB5B3AC, 0x8A8B8C, 0x28282A, 0xDDDBD4, 0xA89F8A)


def spine(k: Kit) -> Patch:
    column, row = divmod(int(k.rng.integers(SPINE_COLUMNS * SPINE_ROWS)), SPINE_ROWS)
    left, right = column / SPINE_COLUMNS, (column + 0.97) / SPINE_COLUMNS
    return left, (row + 0.01) / SPINE_ROWS, right, (row + 0.99) / SPINE_ROWS


def _books(k: Kit, x: Span, y: Span, z: float, headroom: float) -> None:
    """Runs of upright books or binders, and now and then a lying stack."""
    at, covers = x[0], k.finishes.printed("spines", 0.15)
    while at < x[1] - 0.06:
        tall, front = min(k.uniform(0.19, 0.31), headroom), y[0] + k.uniform(0.01, 0.25) * (y[1] - y[0])
        style, patch = k.pick("mixed", "mixed", "mixed", "mixed", "set", "binders", "stack", "gap"), spine(k)
        end = min(x[1], at + k.uniform(0.12, 0.4))
        if style == "stack" and at + tall < x[1]:
            with k.placed((at, 0, z), roll=90):
                for level in divide((-headroom * k.uniform(0.2, 0.8), 0), 0.03):
                    deep = (front + k.uniform(0, 0.02), y[1])
                    k.box(level, deep, (k.uniform(0, 0.03), tall), covers, spine(k))
            at += tall + 0.01
        elif style == "gap":
            at += k.uniform(0.02, 0.15)
        else:
            binder = k.finishes.plastic(0.4) if style == "binders" else None
            while at + (thick := 0.055 if binder else k.uniform(0.016, 0.045)) < end:
                book, mixed = (at, at + thick - 0.002), style not in ("set", "binders")
                height = tall * (k.uniform(0.78, 1) if mixed else 1)
                near = front + k.uniform(0, 0.025) * mixed
                k.box(book, (near, y[1]), (z, z + height), binder or covers, spine(k) if mixed else patch)
                if binder:
                    k.face(inset(book, 0.012), near - 0.001, (z + 0.4 * height, z + 0.85 * height), WHITE)
                at += thick
            at += 0.002


def _goods(k: Kit, x: Span, y: Span, z: float, headroom: float) -> None:
    """Rows of packets and boxes, as in a shop or store room."""
    at = x[0]
    with k.placed(piece="packet"):
        while at < x[1] - 0.1:
            width, height = k.uniform(0.08, 0.3), headroom * k.uniform(0.45, 0.95)
            wrapper = k.finishes.printed("carton" if width > 0.25 else "packaging", 0.15)
            for _ in range(k.pick(1, 2, 3, 4)):
                if at + width < x[1]:
                    deep = (y[0] + k.uniform(0.005, 0.04), y[1])
                    k.box((at, at + width), deep, (z, z + height), wrapper, WHOLE)
                at += width + 0.008
            at += k.pick(0, 0, 0.08)


def _ornaments(k: Kit, x: Span, y: Span, z: float, headroom: float) -> None:
    for slot in divide(x, 0.3):
        kind = k.pick("photo", "photo", "vase", "bowl", "box", "books", "packet", "bottle", "cup", "papers")
        w, d, h = KINDS[kind].size
        scale = min(1.1, 0.9 * (slot[1] - slot[0]) / w, 0.9 * (y[1] - y[0]) / d, headroom / h)
        k.include(kind, around(middle(slot), scale * w), around(middle(y), scale * d), (z, z + scale * h))


def _fill_shelf(k: Kit, x: Span, y: Span, z: float, headroom: float, theme: str) -> None:
    """Fill one shelf, or leave it as a support."""
    contents = theme if k.chance(0.75) else k.pick("books", "ornaments", "empty", "goods")
    if contents == "ornaments" and sum(len(part.faces) for part in k.parts) > 6000:  # books cost less
        contents = "books"
    if contents == "empty" or headroom < 0.08:
        k.support(x, y, z, headroom)
    elif contents == "loose books" or (contents == "books" and theme != "books"):
        with k.placed(piece="books"):  # only where they fill the shelves are they part of the furniture
            _books(k, x, y, z, headroom - 0.015)
    else:
        {"books": _books, "goods": _goods, "ornaments": _ornaments}[contents](k, x, y, z, headroom - 0.015)


def _case(
    k: Kit, w: float, d: float, z: Span, material: Material, theme: str, bay: float, pitch: float
) -> None:
    """Open shelves between uprights."""
    board = k.pick(0.018, 0.022, 0.035)
    if k.chance(0.85):
        k.box((board, w - board), (d - 0.008, d), z, material)
    k.box((0, w), (0, d), (z[1] - board, z[1]), material)
    k.box((0, board), (0, d), (z[0], z[1] - board), material)
    for left, right in divide((board, w), bay):
        k.box((right - board, right), (0, d), (z[0], z[1] - board), material)
        for low, high in divide((z[0], z[1] - board), pitch):
            k.box((left, right - board), (0.004, d - 0.008), (low, low + board), material)
            shelf = (left + 0.003, right - board)
            _fill_shelf(k, shelf, (0.01, d - 0.015), low + board, high - low - board, theme)
    k.support(inset((0, w), 0.01), inset((0, d), 0.01), z[1])


@recipe
def bookshelf(k: Kit, w: float, d: float, h: float) -> None:
    material, base = k.finishes.casework(), 0.38 * h if h > 1.5 and k.chance(0.18) else 0.06
    k.box((0, w), (0.022, d), (0, base), material)
    if base > 0.1:
        doors(k, (0, w), 0.002, (0.05, base), k.finishes.fronts(material))
    theme = k.pick("books", "books", "books", "books", "ornaments")
    _case(k, w, d, (base, h), material, theme, k.pick(0.38, 0.75, 0.8, 0.95), k.uniform(0.29, 0.38))


@recipe
def shelving(k: Kit, w: float, d: float, h: float) -> None:
    material = k.pick(k.finishes.tinted(None, OFFICE_STEEL, 0.3), k.finishes.casework())
    theme, pitch = k.pick("goods", "goods", "ornaments", "empty"), k.uniform(0.32, 0.45)
    if k.chance(0.4):
        _case(k, w, d, (0, h), material, theme, 0.95, pitch)
        return
    for x in divide((0, w), 1.0):
        for across in ends(x, 0.025):
            for along in ends((0, d), 0.03):
                k.box(across, along, (0, h), material)
        for low, high in divide((0.1, h), pitch):
            k.box(inset(x, 0.002), (0.002, d - 0.002), (low - 0.03, low), material)
            _fill_shelf(k, inset(x, 0.03), (0.01, d - 0.02), low, high - low - 0.03, theme)
    k.box((0.002, w - 0.002), (0.002, d - 0.002), (h - 0.03, h), material)
    k.support(inset((0, w), 0.03), inset((0, d), 0.03), h)


@recipe
def wall_shelf(k: Kit, w: float, d: float, h: float) -> None:
    material, theme = k.finishes.casework(), k.pick("loose books", "ornaments", "goods")
    if h > 0.25 and k.chance(0.4):
        _case(k, w, d, (0, h), material, theme, 0.7, 0.33)
        return
    for x in ends(inset((0, w), 0.12 * w), 0.02):
        k.box(x, (d - 0.012, d), (0, h), material)
    for low, high in divide((0, h), 0.34):
        k.box((0, w), (0, d), (low, low + 0.025), material)
        _fill_shelf(k, (0.02, w - 0.02), (0.01, d - 0.015), low + 0.025, high - low - 0.025, theme)


@recipe
def dresser(k: Kit, w: float, d: float, h: float) -> None:
    fronts = k.finishes.fronts(k.finishes.casework())
    x, y, z = carcass(k, w, d, h, fronts.material)
    pitch = k.uniform(0.17, 0.26)
    for column in divide(x, k.uniform(0.55, 1.0)):
        drawers(k, column, y, z, fronts, pitch)


@recipe
def hutch_desk(k: Kit, w: float, d: float, h: float) -> None:
    material, top = k.finishes.casework(), 0.47 * h
    k.box((0, w), (0, d), (top - 0.03, top), material)
    for side in ends((0, w), 0.022):
        k.box(side, (0.02, d), (0, top - 0.03), material)
        k.box(side, (0.55 * d, d), (top, 0.76 * h), material)
    k.box((0.02, w - 0.02), (d - 0.012, d), (0.3 * h, 0.76 * h), material)
    pedestal = k.pick(*ends((0.022, w - 0.022), 0.3 * w))
    k.box(pedestal, (0.05, d - 0.02), (0.03, top - 0.03), material)
    drawers(k, pedestal, 0.03, (0.05, top - 0.04), k.finishes.fronts(material))
    k.support((0.04, w - 0.04), (0.02, d - 0.03), top, 0.29 * h)
    shelves = len(k.supports)
    with k.placed((0, 0.55 * d, 0)):
        _case(k, w, 0.45 * d, (0.76 * h, h), material, k.pick("loose books", "ornaments"), 0.6, 0.33)
    del k.supports[shelves:]  # they did not move with the case


@recipe
def night_stand(k: Kit, w: float, d: float, h: float) -> None:
    if k.chance(0.6):
        dresser(k, w, d, h)
        return
    fronts = k.finishes.fronts(k.finishes.casework())
    k.box((0, w), (0.02, d), (0.7 * h, h), fronts.material)
    drawers(k, (0.015, w - 0.015), 0, (0.72 * h, h - 0.02), fronts)
    _case(k, w, d, (0, 0.7 * h), fronts.material, k.pick("empty", "books"), w, h)
    k.supports.pop()  # the case's top is under the drawer
    k.support(inset((0, w), 0.02), (0.03, d - 0.01), h)


@recipe
def wardrobe(k: Kit, w: float, d: float, h: float) -> None:
    fronts = k.finishes.fronts(k.finishes.casework())
    x, y, z = carcass(k, w, d, h, fronts.material)
    if k.chance(0.25):  # sliding doors
        for index, leaf in enumerate(divide(x, min(0.8, w / 2))):
            at = y - 0.02 * (index % 2)
            k.frame(leaf, (at, at + 0.018), z, 0.025, fronts.metal)
            k.face(leaf, at + 0.008, z, fronts.material)
        return
    split = z[0] + k.pick(0, 0, 0.12, 0.25) * h
    if split > z[0]:
        drawers(k, x, y, (z[0], split), fronts)
    doors(k, x, y, (split, z[1]), fronts, 0.42, 0.52)


def _hutch(k: Kit, w: float, d: float, h: float) -> None:
    """Cupboards below and framed display shelves above."""
    fronts, split = k.finishes.fronts(k.finishes.wood()), 0.44 * h
    k.box((0, w), (0.045, d), (0, split), fronts.material)
    doors(k, (0.02, w - 0.02), 0.025, (0.07, split - 0.02), fronts)
    _case(k, w, d, (split, h), fronts.material, "ornaments", w, 0.32)
    for leaf in divide((0, w), 0.45):
        k.frame(inset(leaf, 0.002), (-0.018, 0), (split, h), 0.045, fronts.material)


@recipe
def cabinet(k: Kit, w: float, d: float, h: float) -> None:
    if h > 1.4 and k.chance(0.4):
        _hutch(k, w, d, h)
        return
    material = k.finishes.tinted(None, OFFICE_STEEL, 0.25) if k.chance(0.15) else k.finishes.casework()
    fronts = k.finishes.fronts(material)
    x, y, z = carcass(k, w, d, h, material)
    split = z[1]
    if h > 1.4 and k.chance(0.6):
        split = 0.45 * h
        doors(k, x, y, (split, z[1]), fronts, 0.2)
    elif h > 0.6 and k.chance(0.55):
        split -= 0.16
        for column in divide(x, 0.43):
            drawers(k, column, y, (split, z[1]), fronts)
    doors(k, x, y, (z[0], split), fronts, 0.7)


@recipe
def filing_cabinet(k: Kit, w: float, d: float, h: float) -> None:
    paint = k.finishes.tinted(None, OFFICE_STEEL, 0.3) if k.chance(0.8) else k.finishes.casework()
    k.box((0, w), (0.045, d), (0, h), paint)
    for column in divide((0.01, w - 0.01), k.pick(0.42, 0.85)):
        for row in divide((0.04, h - 0.015), 0.32):
            drawers(k, column, 0.025, row, Fronts(paint, "flat", "bar", STEEL), 1)
            k.face(around(middle(column), 0.08), 0.023, around(middle(row) + 0.06, 0.04), WHITE)
    k.support((0.01, w - 0.01), (0.05, d - 0.01), h)


@recipe
def tv_stand(k: Kit, w: float, d: float, h: float) -> None:
    if k.chance(0.25):
        cabinet(k, w, d, h)
        return
    fronts = k.finishes.fronts(k.pick(k.finishes.casework(), k.finishes.casework(), BLACK))
    side = k.pick(0.02, 0.28, 0.28) * w
    k.box((0, w), (0.01, d), (h - 0.03, h), fronts.material)
    k.box((0, w), (0.03, d), (0, 0.06), fronts.material)
    k.box((side, w - side), (d - 0.01, d), (0.06, h - 0.03), fronts.material)
    for x in ends((0, w), side):
        k.box(x, (0.045, d), (0.06, h - 0.03), fronts.material)
        if side > 0.15:
            doors(k, x, 0.025, (0.06, h - 0.03), fronts, 0.6)
    for low, high in divide((0.06, h - 0.03), 0.22):
        k.box((side, w - side), (0.04, d - 0.01), (low, low + 0.018), fronts.material)
        if k.chance(0.65):
            with k.placed(piece="appliance"):
                x = around(w / 2, min(0.43, 0.4 * w))
                k.box(x, (0.06, d - 0.04), (low + 0.018, low + 0.08), k.pick(BLACK, BLACK, STEEL))
                k.face(inset(x, 0.12), 0.058, (low + 0.04, low + 0.06), STEEL)
        else:
            _fill_shelf(k, (side, w - side), (0.05, d - 0.02), low + 0.018, high - low - 0.018, "books")
    k.support((0.01, w - 0.01), (0.02, d - 0.01), h)


@recipe
def partition(k: Kit, w: float, d: float, h: float) -> None:
    """A free-standing office screen."""
    cloth, frame = k.pick(k.finishes.upholstery(), k.finishes.casework()), k.finishes.metal()
    y = around(d / 2, 0.05)
    for x in divide((0, w), k.uniform(0.8, 1.8)):
        k.frame(x, y, (0.04, h), 0.025, frame)
        k.box(inset(x, 0.02), inset(y, 0.004), (0.06, h - 0.02), cloth)
    for x in ends(inset((0, w), 0.1), 0.04):
        k.box(x, (0, d), (0, 0.04), frame)


def stocked(bookcase: Asset, rng: np.random.Generator, finishes: Finishes) -> Asset:
    """A library's empty bookcase, with books on most of its shelves."""
    k, free = Kit(rng, finishes), []
    for shelf in bookcase.supports:
        x, y, z = shelf.centre
        if 0.18 < shelf.headroom < 0.6 and k.chance(0.8):
            _books(k, around(x, shelf.width), around(y, min(shelf.depth, 0.24)), z, shelf.headroom - 0.03)
        else:
            free.append(shelf)
    return replace(bookcase, parts=(*bookcase.parts, *merged(k.parts)), supports=tuple(free))
