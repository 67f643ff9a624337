"""Files and pictures of a Room."""

from wholeroom.export.archive import load
from wholeroom.export.folder import FILES, check_folder, save
from wholeroom.export.report import summary

__all__ = ["FILES", "check_folder", "load", "save", "summary"]
