"""What a path on the command line stands for."""

from collections.abc import Iterable
from pathlib import Path

from trbm.io import _nwb, _phy

STDIO = Path("-")
MIDI, BVH, ARRAYS = (".mid", ".midi"), (".bvh",), (".npy", ".npz")
TABLES = (".csv", ".tsv", ".parquet", ".pq")

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


def suffix_of(path: Path | None) -> str:
    return path.suffix.lower() if path else ""


def is_sorted_spikes(path: Path) -> bool:
    return _nwb.is_nwb(path) or _phy.folder_of(path) is not None


def files_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the recordings in it and below it, unless it is one itself."""
    return [
        file
        for path in paths
        for file in (_found_in(path) if path.is_dir() and not _phy.folder_of(path) else [path])
    ]


def _found_in(folder: Path) -> list[Path]:
    visible = sorted(
        path
        for path in folder.rglob("*")
        if not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
    )
    sorters = [path.parent for path in visible if path.name == _phy.TIMES]
    # Music, motion and spikes often come with a table of titles or subjects, which is no recording.
    for found in (
        [path for path in visible if suffix_of(path) in MIDI],
        [path for path in visible if suffix_of(path) in BVH],
        sorters or [path for path in visible if _nwb.is_nwb(path)],
        [path for path in visible if suffix_of(path) in ARRAYS or _is_table(path)],
    ):
        if found:
            return found
    raise ValueError(f"{folder} holds no tables, arrays, MIDI, BVH or sorted spikes")


def _is_table(path: Path) -> bool:
    unpacked = path.with_suffix("") if suffix_of(path) in _COMPRESSED else path
    return suffix_of(unpacked) in TABLES
