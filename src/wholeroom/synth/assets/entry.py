"""A model in a library, as listed before its mesh is read."""

from dataclasses import dataclass

from wholeroom._runtime.paths import name_as_text, name_on_disk
from wholeroom.synth.assets.files import Files
from wholeroom.synth.kinds import Size

Rotation = tuple[tuple[float, ...], ...]  # 3 x 3, by rows

Z_UP: Rotation = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
Y_UP: Rotation = ((1, 0, 0), (0, 0, -1), (0, 1, 0))  # the file's front is +z


@dataclass(frozen=True, eq=False)
class Entry:
    files: Files
    member: str  # the mesh's name among the files
    kind: str
    asset_from_file: Rotation
    size: Size | None  # None where the library has no scale
    credit: str

    @property
    def name(self) -> str:
        return name_as_text(f"{self.files.path.name}/{name_on_disk(self.member)}")
