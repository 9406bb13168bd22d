"""Each kind of file goes to its own reader, with options that the model remembers."""

from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from trbm import io
from trbm._arguments import Auto
from trbm._kinds import as_kind, periods_of
from trbm._progress import track
from trbm.cli._console import note
from trbm.cli.reading._known import KnownInputs
from trbm.cli.reading._paths import (
    ARRAYS,
    BVH,
    MIDI,
    files_in,
    is_sorted_spikes,
    rereadable,
    suffix_of,
)
from trbm.cli.reading._recording import Recording
from trbm.cli.reading._spikes import SPIKE_OPTIONS, SpikeFiles
from trbm.io._arrays import read_splits
from trbm.io.tables import require_pandas

_TABLE_OPTIONS = (
    *("missing", "drop", "text", "time", "time_format", "step", "group", "dayfirst", "yearfirst"),
    *("decimal", "encoding", "sheet", "header", "skip"),
)
_OPTIONS = (*_TABLE_OPTIONS, "columns", *SPIKE_OPTIONS, "frames_per_beat", "onsets", "fps", "up")
# Lags count frames. At a capture's 120 frames a second they would cover too little of a stride, and
# long samples would drift.
_FPS = 30


class Reader:
    """Reads every file in one way: as the arguments say, or else as the model's data was read."""

    def __init__(self, args: Namespace, model: Any = None, quiet: bool = False) -> None:
        self.options: dict[str, Any] = dict(model.metadata_.get("reading", {})) if model else {}
        if hasattr(model, "feature_names_in_"):
            self.options["columns"] = model.feature_names_in_.tolist()
        asked = {key: value for key in _OPTIONS if (value := vars(args).get(key)) is not None}
        self.options |= asked
        self.say = (lambda _: None) if quiet else note
        self.verbose: bool | Auto = not quiet and (
            "auto" if args.progress is None else args.progress
        )
        self._model, self._asked = model, asked.keys()
        if model and (text := [n for n, x in model.labels_.items() if str in map(type, x)]):
            self.options["text"] = text
        self.known = KnownInputs(args, model, self.say)
        self._spikes = SpikeFiles(self.options, args, self.say, self.verbose)
        self._split = args.split
        declared = vars(args).get("visible")
        declared = declared if isinstance(declared, dict) else {}
        periods = periods_of(declared, map(as_kind, declared.values()))
        self._periods = model._fitted.columns.periods if model else periods

    @property
    def frames_per_beat(self) -> int:
        return int(self.options.get("frames_per_beat", 4))

    @property
    def onsets(self) -> bool:
        return bool(self.options.get("onsets"))

    def remembered(self) -> dict[str, Any]:
        """The options to save. The model has the columns already, and `skip` differs by file."""
        return {key: value for key, value in self.options.items() if key not in ("columns", "skip")}

    def read(self, paths: Iterable[Path], split: str = "test") -> list[Recording]:
        """Read files and folders. `split` is the part of an .npz file, unless --split is given."""
        files = files_in(paths)
        others = [file for file in files if suffix_of(file) not in MIDI + BVH + ARRAYS]
        spikes = self._spikes.read([file for file in others if self._holds_spikes(file)])
        together = spikes | self._tables([file for file in others if file not in spikes])
        recordings = [
            one
            for file in track(files, "reading files", self.verbose)
            for one in together.get(file) or self._one(file, split)
        ]
        if not (n_frames := sum(len(recording.frames) for recording in recordings)):
            raise ValueError(f"{files[0]} has no frames")
        self.say(f"read {n_frames:,} frames in {len(recordings):,} sequence(s)")
        return recordings

    def read_one(self, path: Path) -> Recording:
        first, *others = self.read([path])
        if others:
            raise ValueError(f"{path} holds {len(others) + 1} sequences, and one is needed")
        return first

    def read_future(self, file: Path) -> list[Recording]:
        """A table of inputs alone, with or without its time."""
        if not (inputs := self.known.columns):
            raise ValueError("the model has no inputs that --future could give")
        return Recording.of_table(file, self._table(file, inputs), inputs, inputs)

    def validation_splits(self, paths: Iterable[Path]) -> list[Recording]:
        """The "valid" parts of files whose "train" parts are read."""
        arrays = [file for file in files_in(paths) if suffix_of(file) == ".npz"]
        splits = {file: read_splits(file) for file in arrays} if self._split is None else {}
        return [
            Recording(file, frames)
            for file, parts in splits.items()
            if "train" in parts
            for frames in parts.get("valid", [])
        ]

    def _holds_spikes(self, file: Path) -> bool:
        """Whether a file lists spikes. A model of spikes also reads its own binned output."""
        if self._asked & SPIKE_OPTIONS or is_sorted_spikes(file):
            return True
        if "bin_width" not in self.options:
            return False
        with suppress(ValueError):
            time = self._table(file, self.options.get("columns")).options["time"]
            return time not in (["time"], ["frame"])
        return True

    def _table(self, file: Path, columns: list[str] | None) -> Any:
        require_pandas()
        from trbm.io.tables._gridded_table import Table

        options = {key: self.options[key] for key in _TABLE_OPTIONS if key in self.options}
        options.setdefault("text", self._model is None)
        return Table(
            rereadable(file),
            columns=columns,
            only_labels=True,
            calendar=self._model and self._model._fitted.columns.calendar,
            periods=self._periods,
            remembered=options.keys() - self._asked,  # they may not fit this file
            verbose=self.verbose,
            **options,
        )

    def _tables(self, files: list[Path]) -> dict[Path, list[Recording]]:
        """Read tables with the same columns, and keep the first one's options for later files."""
        if not files:
            return {}
        options, inputs, chosen = self.options, self.known.columns, self.options.get("columns")
        tables = [
            self._table(x, chosen and chosen + inputs)
            for x in track(files, "reading tables", self.verbose)
        ]
        # A sensor that is silent throughout one file is still a column of that file.
        names = list(dict.fromkeys([name for one in tables for name in one.sources] + inputs))
        for file, table in zip(files, tables, strict=True):
            for message in table.notes:
                self.say(f"note: {file}: {message}")
            if options.get("time") and not table.time:
                raise ValueError(f"{file}: no column {options['time'][0]!r}, nor any other time")
            if list(table.sources) != names:
                table.select(names)
        columns, found = [name for name in names if name not in inputs], dict(tables[0].options)
        if not chosen:
            columns = self.known.without_clocks(columns, [table.frame for table in tables])
            if columns == ["0", "1"]:
                self.say("note: if these are units and spike times, give --bin-width")
        if not columns:
            raise ValueError("every column is a known input, so none is left to model")
        self.say(f"time: {', '.join(found['time']) or 'none; rows are consecutive frames'}")
        self.say(f"columns: {', '.join(columns)}")
        found["text"] = [name for name in columns if any(name in x.labelled for x in tables)]
        if any(table.options["time"] != found["time"] for table in tables):
            del found["time"]
        options |= {k: v for k, v in found.items() if v not in (None, [])} | options
        options["columns"] = columns
        options.pop("drop", None)  # `columns` makes this redundant, and later files may lack these
        return {
            x: Recording.of_table(x, one, columns, inputs)
            for x, one in zip(files, tables, strict=True)
        }

    def _one(self, file: Path, split: str) -> list[Recording]:
        if suffix_of(file) in MIDI:
            self.options["frames_per_beat"] = self.frames_per_beat
            return [Recording(file, io.read_midi(file, self.frames_per_beat, onsets=self.onsets))]
        if suffix_of(file) in BVH:
            if not self._model and "fps" not in self.options:
                self.options["fps"] = _FPS
                self.say(f"frames a second: {_FPS}, unless --fps is given")
            features = io.read_bvh(file, self.options.get("fps"), up=self.options.get("up"))
            return [Recording(file, features)]
        return [Recording(file, frames) for frames in self._arrays(file, split)]

    def _arrays(self, file: Path, split: str) -> list[Any]:
        parts = read_splits(file, self._split if suffix_of(file) == ".npz" else None)
        if len(parts) > 1 and parts.keys() & {"train", "valid", "test"}:
            if split not in parts:
                raise ValueError(f"{file} holds {', '.join(parts)}; choose one with --split")
            self.say(f"{file}: using {split!r}")
            parts = {split: parts[split]}
        sequences = [frames for part in parts.values() for frames in part]
        for marker in self.options.get("missing", []):
            with suppress(ValueError):  # an array has no text markers
                sequences = [np.where(x == float(marker), np.nan, x) for x in sequences]
        return sequences
