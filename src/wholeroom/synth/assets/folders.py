"""Folders of meshes, one a class, as ModelNet and ShapeNet come. They have no scale."""

from pathlib import Path

from wholeroom._runtime.paths import name_as_text
from wholeroom.synth.assets.entry import Y_UP, Z_UP, Entry, Rotation
from wholeroom.synth.assets.files import Folder
from wholeroom.synth.assets.keywords import kind_named

SUFFIXES = (".obj", ".off", ".gltf", ".glb")
_UNKNOWN_KIND = "the folder's name is not a kind of indoor object"
SYNSETS = {
    "02747177": "bin", "02773838": "bag", "02801938": "bin", "02808440": "bathtub", "02818832": "bed",
    "02828884": "ottoman", "02871439": "bookshelf", "02876657": "bottle", "02880940": "bowl",
    "02933112": "cabinet", "02946921": "cup", "03001627": "chair", "03046257": "clock",
    "03085013": "keyboard", "03207941": "washing_machine", "03211117": "monitor",
    "03337140": "filing_cabinet", "03593526": "vase", "03636649": "table_lamp", "03642806": "laptop",
    "03691459": "appliance", "03761084": "microwave", "03797390": "cup", "03938244": "pillow",
    "03991062": "pot_plant", "04004475": "printer", "04256520": "sofa", "04330267": "stove",
    "04379243": "table", "04554684": "washing_machine",
}  # fmt: skip
SHAPENET_V1: Rotation = ((0, 0, -1), (-1, 0, 0), (0, 1, 0))  # y up, front +x
SHAPENET_V2: Rotation = ((-1, 0, 0), (0, 0, 1), (0, 1, 0))  # y up, front -z


def _rotation(path: Path, class_name: str) -> Rotation:
    if class_name in SYNSETS and path.suffix == ".obj":
        return SHAPENET_V1 if path.name == "model.obj" else SHAPENET_V2
    return Z_UP if path.suffix.lower() == ".off" else Y_UP


def list_entries(root: Path, skipped: dict[str, str]) -> list[Entry]:
    """Every mesh below a class folder of `root`. Folders of no known class are added to `skipped`."""
    files, entries = Folder(root), []
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        kind = SYNSETS.get(folder.name) or kind_named(folder.name)
        meshes = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
        if kind is None:
            if any(meshes):
                skipped[name_as_text(f"{root.name}/{folder.name}")] = _UNKNOWN_KIND
            continue
        for path in sorted(meshes):
            relative = path.relative_to(root).as_posix()
            member = name_as_text(relative, errors="surrogateescape")
            credit = name_as_text(f"{relative}, from {root.name}, under that collection's licence")
            entries.append(Entry(files, member, kind, _rotation(path, folder.name), None, credit))
    return entries
