"""Fit the generator's object statistics to the boxes of SUN RGB-D (Song, Lichtenberg and Xiao, 2015).

    python scripts/fit_statistics.py sun_rgbd_objects.txt

Each line of the file is one view: `room,object,(width, depth, height),object,(...),...`.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from wholeroom.synth.kinds import KINDS
from wholeroom.synth.statistics import FIGURES

ROOMS = {
    "living_room": "living_room",
    "bedroom": "bedroom hotel_room",
    "office": "office home_office study",
    "kitchen": "kitchen office_kitchen",
    "bathroom": "bathroom",
    "dining_room": "dining_room dinette",
    "classroom": "classroom",
    "corridor": "corridor",
    "shop": "furniture_store bookstore",
    "library": "library bookstore",
}
# Beside the kind's own name. The first table is counted; both give sizes.
STANDING = {
    "bed": "bunk_bed", "sofa": "futon", "armchair": "sofa_chair", "chair": "", "stool": "",
    "table": "dining_table", "desk": "", "side_table": "endtable end_table", "coffee_table": "",
    "ottoman": "bench", "night_stand": "nightstand", "dresser": "drawer dresser_mirror",
    "wardrobe": "armoire closet", "cabinet": "cupboard", "filing_cabinet": "file_cabinet",
    "bookshelf": "", "shelving": "shelf rack cubby", "tv_stand": "", "kitchen_run": "kitchen_counter counter",
    "island": "", "fridge": "frige", "stove": "oven", "washing_machine": "dishwasher", "toilet": "",
    "bathtub": "", "vanity": "bathroomvanity bathroom_vanity", "floor_lamp": "", "plant": "plants",
    "bin": "garbage_bin recycle_bin hamper", "radiator": "heater",
    "equipment": "cart podium machine suits_case electric_fan water_dispenser cpu",
}  # fmt: skip
OTHER = {
    "picture": "painting poster portrait", "mirror": "", "whiteboard": "blackboard", "towel": "", "tv": "",
    "noticeboard": "bulletin_board", "monitor": "", "laptop": "", "keyboard": "", "printer": "",
    "microwave": "microwave_oven", "appliance": "coffee_maker kettle blender toaster", "table_lamp": "",
    "pot_plant": "flowers", "books": "book", "bottle": "water_bottle plastic_bottle", "cup": "mug",
    "bowl": "", "vase": "flower_vase", "packet": "tissue_box", "box": "", "bag": "back_pack paper_bag",
    "clothes": "", "toy": "stuffed_toy",
}  # fmt: skip
KIND_OF = {name: kind for kind, names in (STANDING | OTHER).items() for name in [kind, *names.split()]}
BOX = re.compile(r",([^,()]+),\(([\d.]+), *([\d.]+), *([\d.]+)\)")
MIN_BOXES = 30
MIN_FREQUENCY = 0.01  # fraction of a room type's views


def kind_of(name: str, height: float, room: str) -> str | None:
    kind = KIND_OF.get(name)
    if name == "lamp":
        return "floor_lamp" if height > 1.1 else "table_lamp"
    if kind == "plant" and height < 0.6:
        return "pot_plant"
    if room == "bathroom" and (name == "sink" or kind == "kitchen_run"):
        return "vanity"
    return kind


def fit_size(kind: str, boxes: np.ndarray) -> dict | None:
    """Median, spread and correlation of log sizes, without the boxes that are far from plausible."""
    usual = np.log(KINDS[kind].size)
    logs = np.log(np.maximum(boxes, 1e-3))
    if abs(usual[0] - usual[1]) > 0.2:  # oblong, so a swap of width and depth shows
        swapped = (logs[:, 0] > logs[:, 1]) != (usual[0] > usual[1])
        logs[swapped] = logs[swapped][:, [1, 0, 2]]
    logs = logs[(np.abs(logs - usual) < np.log(2.2)).all(1)]
    if len(logs) < MIN_BOXES:
        return None
    low, median, high = np.percentile(logs, [15.87, 50, 84.13], axis=0)
    return {
        "boxes": len(logs),
        "median": np.exp(median).round(3).tolist(),
        "log_spread": ((high - low) / 2).round(3).tolist(),
        "correlation": np.corrcoef(logs.T).round(2).tolist(),
    }


def fit_counts(views: list[Counter]) -> dict:
    """Each kind's distribution of counts in a view, and the correlation of each pair's presence."""
    kinds = [kind for kind in STANDING if np.mean([view[kind] > 0 for view in views]) >= MIN_FREQUENCY]
    counts = np.array([[view[kind] for kind in kinds] for view in views])
    counts = counts[counts.any(1)]
    present, absent = (counts > 0).astype(float), (counts == 0).astype(float)
    odds = (present.T @ present + 0.5) * (absent.T @ absent + 0.5)
    odds /= (present.T @ absent + 0.5) * (absent.T @ present + 0.5)
    correlation = np.cos(np.pi / (1 + np.sqrt(odds)))  # the cosine estimate of tetrachoric correlation
    np.fill_diagonal(correlation, 1)
    return {
        "views": len(counts),
        "more_than": {
            kind: [round(float(np.mean(column > n)), 3) for n in range(int(np.percentile(column, 99.5)) or 1)]
            for kind, column in zip(kinds, counts.T, strict=True)
        },
        "correlation": correlation.round(2).tolist(),
    }


def fit(text: str) -> dict:
    views, boxes = defaultdict(list), defaultdict(list)
    for line in text.splitlines():
        room, view = line.split(",")[0], Counter()
        for name, *size in BOX.findall(line):
            if kind := kind_of(name, float(size[2]), room):
                view[kind] += 1
                boxes[kind].append(size)
        views[room].append(view)
    sizes = {kind: fit_size(kind, np.array(found, float)) for kind, found in sorted(boxes.items())}
    rooms = {room: [view for name in names.split() for view in views[name]] for room, names in ROOMS.items()}
    return {
        "source": "Aggregates of the annotations of SUN RGB-D (Song, Lichtenberg and Xiao, CVPR 2015)",
        "sizes": {kind: figures for kind, figures in sizes.items() if figures},
        "rooms": {room: fit_counts(found) for room, found in rooms.items() if found},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=FIGURES)
    arguments = parser.parse_args()
    figures = fit(arguments.path.read_text(encoding="utf-8", errors="replace"))
    if missing := ROOMS.keys() - figures["rooms"].keys():
        parser.error(f"{arguments.path} has no views of: {', '.join(sorted(missing))}")
    # One innermost list a line.
    text = re.sub(r"\[[^\[\]]*\]", lambda row: json.dumps(json.loads(row[0])), json.dumps(figures, indent=1))
    arguments.output.write_text(text + "\n")
