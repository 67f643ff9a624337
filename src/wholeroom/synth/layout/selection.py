"""What furniture a room gets: its type's essentials, then counts drawn from the statistics."""

from collections import Counter

import shapely

from wholeroom.synth.building.plans import walls_of
from wholeroom.synth.layout.arrangement import Relation, Unit
from wholeroom.synth.layout.groups import Groups, single
from wholeroom.synth.room_types import PUBLIC, TYPES
from wholeroom.synth.scene import Scene
from wholeroom.synth.statistics import sample_counts

_ESSENTIAL = {
    "living_room": "sofa", "bedroom": "bed", "office": "desk", "kitchen": "kitchen_run", "bathroom": "toilet",
    "dining_room": "table", "classroom": "table", "shop": "shelving", "library": "bookshelf",
    "lobby": "sofa",
}  # fmt: skip
_SINGLES = (
    "toilet", "vanity", "bathtub", "wardrobe", "dresser", "bookshelf", "shelving", "cabinet", "fridge",
    "washing_machine", "island", "filing_cabinet", "armchair", "coffee_table", "side_table", "ottoman",
    "equipment", "chair", "office_chair", "stool", "radiator", "floor_lamp", "plant", "bin", "partition",
)  # fmt: skip
_MAX_COVER = 0.55  # of the floor; past it annealing only shuffles things that cannot fit
_MAX_UNITS = 28


def choose_units(scene: Scene, groups: Groups) -> list[Unit]:
    """The room's furniture, the most wanted first."""
    sampler, room_type = groups.sampler, scene.room_type
    area = shapely.Polygon(scene.outline).area
    first, second = TYPES[room_type].counts_from or (room_type, room_type)
    counts = Counter(sample_counts(first, area, sampler.rng))
    counts |= Counter(sample_counts(second, area, sampler.rng))  # people label only some of what a view holds
    if room_type in ("office", "library", "lobby"):  # the statistics' data set has no class for them
        counts["partition"] = sampler.rng.poisson(area / 45)
    essential = _ESSENTIAL.get(room_type)
    for kind in {"bathroom": ("toilet", "vanity")}.get(room_type, (essential,) if essential else ()):
        counts[kind] = max(counts[kind], 1)
    if room_type in ("office", "dining_room") and sampler.chance(0.2):
        counts["tv_stand"] = 1
    if room_type in ("shop", "library"):
        counts[_ESSENTIAL[room_type]] += int(area / 4)
    units = [
        *_kitchen(scene, counts, groups),
        *_bedrooms(counts, groups),
        *_lounges(room_type, counts, groups),
        *_work_and_dining(room_type, area, counts, groups),
    ]
    for kind in _SINGLES:
        asset = None
        for _ in range(min(counts[kind], 14 if kind == essential else 3)):
            asset = asset if asset and sampler.chance(0.5) else sampler.draw(kind)
            units.append(single(asset))
            if kind == essential and room_type in PUBLIC and sampler.chance(0.5):
                units[-1].to_wall = 0.0  # aisles
    units += [groups.television() for _ in range(min(counts["tv_stand"], 1))]
    units = [unit for unit in units if max(m.asset.size[2] for m in unit.members) < scene.height - 0.02]
    if main := next((unit for unit in units if unit.members[0].asset.kind == essential), None):
        main.essential = True
    units.sort(key=lambda unit: not unit.essential)
    chosen, cover = [], 0.0
    for unit in units:
        footprint = sum(m.asset.size[0] * m.asset.size[1] for m in unit.members if m.mount == "floor")
        if unit.essential or cover + footprint < _MAX_COVER * area:
            chosen.append(unit)
            cover += footprint
    return chosen[:_MAX_UNITS]


def _take(counts: Counter[str], kind: str, limit: int) -> int:
    taken = min(counts[kind], limit)
    counts[kind] -= taken
    return taken


def _kitchen(scene: Scene, counts: Counter[str], groups: Groups) -> list[Unit]:
    rng = groups.sampler.rng
    if scene.room_type != "kitchen":
        kitchenette = counts["kitchen_run"] and scene.room_type != "bathroom"
        return [groups.kitchen_run(rng.uniform(1.0, 2.2), scene.height, [])] if kitchenette else []
    lengths = sorted((wall.length for wall in walls_of(scene.outline)), reverse=True)
    counts["fridge"] = 0
    main_length = min(max(lengths[0] * rng.uniform(0.55, 0.95), 1.0), 4.5)
    main = groups.kitchen_run(main_length, scene.height, ["stove"])
    main.essential = True
    second_length = min(max(lengths[2] * rng.uniform(0.45, 0.75), 1.0), 3.5)
    second = groups.kitchen_run(second_length, scene.height, ["fridge"])
    third = groups.kitchen_run(rng.uniform(0.8, 1.6), scene.height, [])
    if not any(member.asset.kind == "fridge" for member in second.members):
        counts["fridge"] = 1
    return [main, second, third] if groups.sampler.chance(0.5) else [main, second]


def _bedrooms(counts: Counter[str], groups: Groups) -> list[Unit]:
    units = []
    for _ in range(_take(counts, "bed", 2)):
        units += groups.bed(max(_take(counts, "night_stand", 2), int(groups.sampler.chance(0.6))))
    if units and groups.sampler.chance(0.35):
        _take(counts, "tv_stand", 1)
        units.append(groups.television(Relation(units[0], (0.0, -2.3), 0.8, in_sight=True)))
    return units


def _lounges(room_type: str, counts: Counter[str], groups: Groups) -> list[Unit]:
    at_home, units = room_type == "living_room", []
    for index in range(_take(counts, "sofa", 3)):
        main = at_home and index == 0
        units += groups.lounge(
            coffee_table=bool(_take(counts, "coffee_table", 1)) or (main and groups.sampler.chance(0.5)),
            side_tables=_take(counts, "side_table", 2),
            armchairs=_take(counts, "armchair", 2),
            compact=room_type != "living_room" or groups.sampler.chance(0.2),
            television=bool(_take(counts, "tv_stand", 1)) or (main and groups.sampler.chance(0.7)),
        )
    return units


def _work_and_dining(room_type: str, area: float, counts: Counter[str], groups: Groups) -> list[Unit]:
    sampler, units = groups.sampler, []
    tables = min(counts["table"], 1 + int(area / 14))
    if room_type == "classroom":
        tables = max(counts["table"], int(area / 7))
    if tables:
        table = sampler.draw("table")
        chair = sampler.draw("office_chair" if room_type == "office" and sampler.chance(0.5) else "chair")
        rows = room_type == "classroom" and sampler.chance(0.6)
        for _ in range(tables):
            units += groups.table(table, chair, one_side=rows)
        _take(counts, "chair", 4 * tables)
    for _ in range(min(counts["desk"], 1 + int(area / 7))):
        kind = "office_chair" if sampler.chance(0.75 if room_type == "office" else 0.4) else "chair"
        _take(counts, kind, 1)
        units += groups.desk(kind)
    return units
