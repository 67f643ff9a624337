"""Every kind of thing that rooms are furnished with: its class in the benchmark and its usual size."""

from typing import NamedTuple

from wholeroom.classes import BED, CHAIR, FLOOR, FURNITURE, OBJECTS, SOFA, TABLE, TV, WINDOW

Size = tuple[float, float, float]  # width (x), depth (y), height (z), metres


class Kind(NamedTuple):
    label: int
    size: Size


KINDS = {
    # Standing on the floor.
    "bed": Kind(BED, (1.5, 2.05, 1.0)),
    "sofa": Kind(SOFA, (2.0, 0.92, 0.85)),
    "armchair": Kind(CHAIR, (0.8, 0.8, 0.88)),
    "chair": Kind(CHAIR, (0.47, 0.52, 0.88)),
    "office_chair": Kind(CHAIR, (0.62, 0.62, 1.0)),
    "stool": Kind(OBJECTS, (0.38, 0.38, 0.65)),
    "table": Kind(TABLE, (1.5, 0.88, 0.75)),
    "desk": Kind(TABLE, (1.4, 0.7, 0.75)),
    "side_table": Kind(TABLE, (0.52, 0.52, 0.58)),
    "coffee_table": Kind(FURNITURE, (1.05, 0.6, 0.44)),
    "ottoman": Kind(FURNITURE, (0.7, 0.55, 0.42)),
    "night_stand": Kind(FURNITURE, (0.5, 0.42, 0.6)),
    "dresser": Kind(FURNITURE, (1.15, 0.48, 0.95)),
    "wardrobe": Kind(FURNITURE, (1.2, 0.6, 2.0)),
    "cabinet": Kind(FURNITURE, (0.95, 0.45, 1.0)),
    "filing_cabinet": Kind(FURNITURE, (0.45, 0.6, 1.0)),
    "bookshelf": Kind(FURNITURE, (0.95, 0.32, 1.8)),
    "shelving": Kind(FURNITURE, (1.3, 0.45, 1.8)),
    "partition": Kind(FURNITURE, (1.4, 0.3, 1.55)),
    "tv_stand": Kind(FURNITURE, (1.3, 0.45, 0.55)),
    "kitchen_run": Kind(FURNITURE, (2.0, 0.62, 0.91)),
    "island": Kind(FURNITURE, (1.5, 0.85, 0.91)),
    "fridge": Kind(OBJECTS, (0.72, 0.7, 1.72)),
    "stove": Kind(OBJECTS, (0.68, 0.63, 0.92)),
    "washing_machine": Kind(OBJECTS, (0.6, 0.6, 0.86)),
    "toilet": Kind(FURNITURE, (0.42, 0.7, 0.78)),
    "bathtub": Kind(FURNITURE, (1.6, 0.75, 0.55)),
    "vanity": Kind(FURNITURE, (0.85, 0.52, 0.86)),
    "floor_lamp": Kind(OBJECTS, (0.4, 0.4, 1.6)),
    "plant": Kind(OBJECTS, (0.55, 0.55, 1.1)),
    "bin": Kind(OBJECTS, (0.34, 0.32, 0.48)),
    "radiator": Kind(OBJECTS, (0.95, 0.12, 0.65)),
    "equipment": Kind(OBJECTS, (0.6, 0.55, 1.0)),  # copiers, coolers, fans, speakers, suitcases
    "rug": Kind(FLOOR, (2.0, 1.4, 0.008)),
    # Fixed to a wall, which is behind them at +y, or to the ceiling.
    "wall_cabinet": Kind(FURNITURE, (1.6, 0.33, 0.75)),
    "wall_shelf": Kind(FURNITURE, (1.0, 0.25, 0.5)),
    "hood": Kind(OBJECTS, (0.68, 0.48, 0.5)),
    "picture": Kind(OBJECTS, (0.55, 0.03, 0.5)),
    "mirror": Kind(OBJECTS, (0.65, 0.03, 0.85)),
    "whiteboard": Kind(OBJECTS, (1.7, 0.04, 1.1)),
    "noticeboard": Kind(OBJECTS, (1.0, 0.03, 0.75)),
    "posters": Kind(OBJECTS, (0.7, 0.008, 0.6)),
    "banner": Kind(OBJECTS, (1.5, 0.06, 1.5)),  # projection screens, maps and hangings
    "wall_box": Kind(OBJECTS, (0.36, 0.15, 0.38)),  # dispensers, fuse boxes, extinguishers, air conditioners
    "clock": Kind(OBJECTS, (0.3, 0.04, 0.3)),
    "switch": Kind(OBJECTS, (0.08, 0.012, 0.12)),
    "towel": Kind(OBJECTS, (0.45, 0.08, 0.65)),
    "hanging_clothes": Kind(OBJECTS, (0.6, 0.2, 0.95)),
    "wall_tv": Kind(TV, (1.1, 0.07, 0.65)),
    "window": Kind(WINDOW, (1.2, 0.1, 1.3)),
    "curtain": Kind(WINDOW, (1.7, 0.12, 2.1)),
    "blind": Kind(WINDOW, (1.2, 0.05, 1.3)),
    "door": Kind(OBJECTS, (0.85, 0.05, 2.03)),
    "ceiling_lamp": Kind(OBJECTS, (0.5, 0.5, 0.2)),
    # Put or dropped on furniture and floors.
    "tv": Kind(TV, (0.95, 0.22, 0.65)),
    "monitor": Kind(OBJECTS, (0.52, 0.2, 0.44)),
    "laptop": Kind(OBJECTS, (0.34, 0.28, 0.23)),
    "keyboard": Kind(OBJECTS, (0.44, 0.15, 0.03)),
    "printer": Kind(OBJECTS, (0.44, 0.38, 0.26)),
    "microwave": Kind(OBJECTS, (0.5, 0.37, 0.29)),
    "appliance": Kind(OBJECTS, (0.22, 0.22, 0.3)),  # kettles, toasters, coffee makers
    "table_lamp": Kind(OBJECTS, (0.3, 0.3, 0.52)),
    "pot_plant": Kind(OBJECTS, (0.25, 0.25, 0.38)),
    "photo": Kind(OBJECTS, (0.17, 0.07, 0.2)),
    "books": Kind(OBJECTS, (0.2, 0.26, 0.09)),
    "papers": Kind(OBJECTS, (0.24, 0.31, 0.02)),
    "bottle": Kind(OBJECTS, (0.08, 0.08, 0.25)),
    "cup": Kind(OBJECTS, (0.1, 0.085, 0.1)),
    "bowl": Kind(OBJECTS, (0.23, 0.23, 0.09)),
    "vase": Kind(OBJECTS, (0.16, 0.16, 0.3)),
    "packet": Kind(OBJECTS, (0.17, 0.09, 0.2)),
    "box": Kind(OBJECTS, (0.42, 0.33, 0.3)),
    "bag": Kind(OBJECTS, (0.36, 0.24, 0.4)),
    "pillow": Kind(OBJECTS, (0.45, 0.45, 0.15)),
    "clothes": Kind(OBJECTS, (0.45, 0.36, 0.12)),
    "shoes": Kind(OBJECTS, (0.22, 0.28, 0.11)),
    "toy": Kind(OBJECTS, (0.22, 0.18, 0.24)),
}
