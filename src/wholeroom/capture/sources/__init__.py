"""Sources of frames. A source is a sequence of `Entry`, listed without decoding its frames."""

from wholeroom.capture.sources.datasets import example_at, list_examples, list_labelled_captures
from wholeroom.capture.sources.entry import Entry, FileEntry, read_ahead, refuse
from wholeroom.capture.sources.listing import list_captures
from wholeroom.capture.sources.pictures import list_pictures, picture_at
from wholeroom.capture.sources.roles import report_unused
from wholeroom.capture.sources.sequence import FrameSequence, list_sequence

__all__ = [
    "Entry", "FileEntry", "FrameSequence", "example_at", "list_captures", "list_examples",
    "list_labelled_captures", "list_pictures", "list_sequence", "picture_at", "read_ahead", "refuse",
    "report_unused",
]  # fmt: skip
