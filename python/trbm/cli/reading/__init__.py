"""Files named on the command line, read as sequences."""

from trbm.cli.reading._known import KnownInputs, following
from trbm.cli.reading._paths import ARRAYS, BVH, MIDI, STDIO, TABLES, files_in, suffix_of
from trbm.cli.reading._reader import Reader
from trbm.cli.reading._recording import Recording, frames_of

__all__ = [
    "ARRAYS",
    "BVH",
    "MIDI",
    "STDIO",
    "TABLES",
    "KnownInputs",
    "Reader",
    "Recording",
    "files_in",
    "following",
    "frames_of",
    "suffix_of",
]
