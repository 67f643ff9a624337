"""The files of a library, in an archive or a folder: bounded reads that stay inside it."""

import hashlib
import posixpath
import zipfile
from pathlib import Path
from typing import Protocol

from wholeroom.errors import InputError

MOST_BYTES = 64 << 20  # of one file, once expanded


class Files(Protocol):
    path: Path

    def read(self, name: str) -> bytes: ...

    def fingerprint(self, name: str) -> str:
        """Changes with the file's content; empty for one that cannot be read."""


def _check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(f"{name} is {size >> 20} MB, and the limit is {MOST_BYTES >> 20} MB")


class Archive:
    def __init__(self, path: Path) -> None:
        self.path = path
        with zipfile.ZipFile(path) as archive:
            self._members = {member.filename: member for member in archive.infolist()}

    def read(self, name: str) -> bytes:
        member = self._members.get(posixpath.normpath(name))
        if member is None:
            raise InputError(f"{name} is missing")
        _check_size(name, member.file_size)
        # Opened anew, because forked workers would share one handle's position.
        with zipfile.ZipFile(self.path) as archive, archive.open(member.filename) as stream:
            return stream.read(member.file_size)

    def fingerprint(self, name: str) -> str:
        member = self._members.get(posixpath.normpath(name))
        return "" if member is None else f"{member.CRC:08x}-{member.file_size}"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, name: str) -> bytes:
        name = posixpath.normpath(name)
        if name.startswith(("/", "../")) or not (self.path / name).is_file():
            raise InputError(f"{name} is not in {self.path}")
        _check_size(name, (self.path / name).stat().st_size)
        return (self.path / name).read_bytes()

    def fingerprint(self, name: str) -> str:
        try:
            return hashlib.sha256(self.read(name)).hexdigest()
        except (InputError, OSError):
            return ""
