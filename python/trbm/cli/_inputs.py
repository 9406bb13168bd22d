"""Files named on the command line, read as sequences."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trbm import io
from trbm.cli._console import note
from trbm.io._arrays import read_splits
from trbm.io._binning import covering
from trbm.io._spikes import Spikes
from trbm.io.tables import require_pandas

if TYPE_CHECKING:
    from trbm.io.tables._gridded_table import Table

MIDI, ARRAYS = (".mid", ".midi"), (".npy", ".npz")
TABLES = (".csv", ".tsv", ".parquet", ".pq")

_TABLE_OPTIONS = ("missing", "time", "columns", "drop", "dayfirst", "decimal", "encoding")
_OPTIONS = (*_TABLE_OPTIONS, "frames_per_beat", "bin_width")


@dataclass(frozen=True)
class Recording:
    path: Path
    frames: Any  # an array or a DataFrame
    table: Table | None = None


def frames_of(recordings: Iterable[Recording]) -> list[Any]:
    return [recording.frames for recording in recordings]


def files_in(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the MIDI files, arrays or tables in it and below it."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        found = sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in MIDI + ARRAYS + TABLES
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
        )
        # A folder of music often holds a table of titles too.
        files += [file for file in found if file.suffix.lower() in MIDI] or found
        if not found:
            raise ValueError(f"{path} holds no MIDI files, arrays or tables")
    return files


class Reader:
    """Reads every file in one way: as the arguments say, or else as the model's data was read."""

    def __init__(self, args: Namespace, model: Any = None) -> None:
        self.options: dict[str, Any] = dict(model.metadata_.get("reading", {})) if model else {}
        if hasattr(model, "feature_names_in_"):
            self.options["columns"] = model.feature_names_in_.tolist()
        self.options |= {key: vars(args)[key] for key in _OPTIONS if vars(args)[key] is not None}
        self._split, self._trials = args.split, args.trials
        self.quiet = False

    @property
    def frames_per_beat(self) -> int:
        return int(self.options.get("frames_per_beat", 4))

    def read(self, paths: Iterable[Path], split: str = "test") -> list[Recording]:
        """Of an .npz file that has splits, `split` is read unless the arguments name another."""
        files = files_in(paths)
        texts = [file for file in files if file.suffix.lower() not in MIDI + ARRAYS]
        read_texts = self._spikes if "bin_width" in self.options else self._tables
        from_text = read_texts(texts) if texts else {}
        recordings = []
        for file in files:
            if file.suffix.lower() in MIDI:
                self.options["frames_per_beat"] = self.frames_per_beat
                recordings.append(Recording(file, io.read_midi(file, self.frames_per_beat)))
            elif file.suffix.lower() in ARRAYS:
                recordings += [Recording(file, frames) for frames in self._arrays(file, split)]
            else:
                recordings += from_text[file]
        if not (n_frames := sum(len(recording.frames) for recording in recordings)):
            raise ValueError(f"{files[0]} has no frames")
        self._say(f"read {n_frames:,} frames in {len(recordings):,} sequence(s)")
        return recordings

    def validation_splits(self, paths: Iterable[Path]) -> list[Recording]:
        """The "valid" parts of files whose "train" parts are read."""
        arrays = [file for file in files_in(paths) if file.suffix.lower() == ".npz"]
        splits = {file: read_splits(file) for file in arrays} if self._split is None else {}
        return [
            Recording(file, frames)
            for file, parts in splits.items()
            if "train" in parts
            for frames in parts.get("valid", [])
        ]

    def _say(self, message: str) -> None:
        if not self.quiet:
            note(message)

    def _arrays(self, file: Path, split: str) -> list[Any]:
        parts = read_splits(file, self._split if file.suffix.lower() == ".npz" else None)
        if len(parts) > 1 and parts.keys() & {"train", "valid", "test"}:
            if split not in parts:
                raise ValueError(f"{file} holds {', '.join(parts)}; choose one with --split")
            self._say(f"{file}: using {split!r}")
            parts = {split: parts[split]}
        sequences = [frames for part in parts.values() for frames in part]
        if markers := [float(m) for m in self.options.get("missing", []) if _is_number(m)]:
            return [np.where(sum(x == m for m in markers), np.nan, x) for x in sequences]
        return sequences

    def _tables(self, files: list[Path]) -> dict[Path, list[Recording]]:
        require_pandas()
        from trbm.io.tables._gridded_table import Table

        options = {key: self.options[key] for key in _TABLE_OPTIONS if key in self.options}
        tables = {file: Table(file, **options) for file in files}
        # A sensor that is silent throughout one file is still a column of that file.
        columns = list(dict.fromkeys(name for t in tables.values() for name in t.frame.columns))
        for file, table in tables.items():
            for message in table.notes:
                self._say(f"note: {file}: {message}")
            if list(table.frame.columns) != columns:
                tables[file] = Table(file, **{**options, "columns": columns})
        first = tables[files[0]]
        if columns == ["0", "1"] and "columns" not in options:
            self._say("note: if these are units and spike times, give --bin-width")
        self._say(
            f"time: {', '.join(first.options['time']) or 'none; rows are consecutive frames'}"
        )
        self._say(f"columns: {', '.join(columns)}")
        found = {key: value for key, value in first.options.items() if value not in (None, [])}
        if any(table.options["time"] != first.options["time"] for table in tables.values()):
            found.pop("time", None)
        self.options |= found
        self.options.pop("drop", None)  # `columns` says it all, and later files may lack these
        return {file: [Recording(file, table.frame, table)] for file, table in tables.items()}

    def _spikes(self, files: list[Path]) -> dict[Path, list[Recording]]:
        options = {key: self.options[key] for key in ("decimal", "encoding") if key in self.options}
        spikes = {file: io.read_spike_trials(file, **options) for file in files}
        fired = [units for trials in spikes.values() for units, _ in trials]
        present = np.unique(np.concatenate(fired)).tolist()
        ids = self.options.setdefault("unit_ids", present)
        if unknown := sorted(set(present) - set(ids)):
            self._say(f"note: left out units that the model does not know: {unknown}")
        self._say(f"units: {len(ids)}")
        windows = io.read_trials(self._trials, **options) if self._trials else None
        return {
            file: [Recording(file, frames) for frames in self._bin(spikes[file], windows)]
            for file in files
        }

    def _bin(self, trials: list[Spikes], windows: Any) -> Iterator[Any]:
        import pandas as pd

        width, ids = self.options["bin_width"], self.options["unit_ids"]
        if windows is None:
            windows = [covering(np.concatenate([times for _, times in trials]), width, None)]
        for units, times in trials:
            rasters = io.bin_spikes(units, times, width, ids, trials=windows)
            for (start, _), raster in zip(windows, rasters, strict=True):
                clock = pd.Index(start + width * np.arange(len(raster)), name="time")
                yield pd.DataFrame(raster, clock, list(map(str, ids)))


def _is_number(marker: Any) -> bool:
    try:
        float(marker)
    except ValueError:
        return False
    return True
