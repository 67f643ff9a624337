"""The files of a library, in an archive or a folder: bounded reads that stay inside it."""

import hashlib
import posixpath
import zipfile
from pathlib import Path

from wholeroom._runtime.paths import name_on_disk
from wholeroom.capture.formats.arrays import list_zip
from wholeroom.errors import InputError

MAX_BYTES = 64 << 20  # of one file, once expanded


def _check_size(name: str, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(f"{name} is {size / 2**20:.1f} MB, and the limit is {max_bytes >> 20} MB")


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._members = list_zip(path)

    def may_name(self, mesh: str, name: str) -> bool:
        """Whether a mesh may have this file for its material, texture or buffer."""
        return True  # an archive holds nothing but its members

    def read(self, name: str, max_bytes: int | None = None) -> bytes:
        member = self._members.get(posixpath.normpath(name))
        if member is None:
            raise InputError(f"{name} is missing")
        _check_size(name, member.file_size, max_bytes or MAX_BYTES)
        # Opened anew, because forked workers would share one handle's position.
        with zipfile.ZipFile(self.path) as archive, archive.open(member.filename) as stream:
            return stream.read(member.file_size)

    def fingerprint(self, name: str) -> str:
        """Changes with the file's content; empty for a file that cannot be read."""
        member = self._members.get(posixpath.normpath(name))
        return "" if member is None else f"{member.CRC:08x}-{member.file_size}"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def may_name(self, mesh: str, name: str) -> bool:
        """Links may lead to a class folder or a mesh elsewhere, but not from a model to another place."""
        mesh_file, file = (self.path / name_on_disk(posixpath.normpath(one)) for one in (mesh, name))
        homes = self.path, self.path / name_on_disk(mesh.partition("/")[0]), mesh_file.resolve().parent
        return any(file.resolve().is_relative_to(home.resolve()) for home in homes)

    def read(self, name: str) -> bytes:
        name = posixpath.normpath(name)
        file = self.path / name_on_disk(name)
        if name.startswith(("/", "../")) or not file.is_file():
            raise InputError(f"{name} is not in {self.path}")
        _check_size(name, file.stat().st_size, MAX_BYTES)
        return file.read_bytes()

    def fingerprint(self, name: str) -> str:
        try:
            return hashlib.sha256(self.read(name)).hexdigest()
        except (InputError, OSError):
            return ""


Files = Archive | Folder
