"""Results written as files, atomically and never over an input."""

import os
from argparse import Namespace
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from trbm import io
from trbm._optional import require
from trbm._progress import track
from trbm.cli.reading import (
    ARRAYS,
    BVH,
    MIDI,
    STDIO,
    TABLES,
    Reader,
    Recording,
    files_in,
    suffix_of,
)
from trbm.data import Columns, as_codes, is_pandas
from trbm.io._files import check_writable, replacing
from trbm.io.tables import require_pandas
from trbm.io.tables._formats import table_suffix

_LISTS = ("files", "validation", "normal")
_SINGLES = ("model", "config", "prefix", "until", "clamp", "trials", "future", "like")
_FORMATS = TABLES + ARRAYS + MIDI + BVH
_PICTURES = (".png", ".pdf", ".svg")


def check_destinations(args: Namespace, *paths: Path) -> None:
    """Refuse an output that is not writable or is also an input, before any work is done."""
    named = [path for name in _LISTS for path in vars(args).get(name) or []]
    inputs = files_in(named + [path for name in _SINGLES if (path := vars(args).get(name))])
    inputs += [file for folder in inputs if folder.is_dir() for file in folder.glob("*")]
    taken = {_identity(path) for path in inputs if path.exists()}
    for path in paths:
        check_writable(path)
        if path.exists() and _identity(path) in taken:
            raise ValueError(f"{path} is an input; write to another file")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


class Output:
    """Where a command's sequences go: one array file, a file each, or else CSV on stdout.

    Each sequence comes from one of `sources`, or from None. The series of one table stay together.
    """

    def __init__(
        self,
        args: Namespace,
        reader: Reader,
        sources: Sequence[Recording | None],
        model: Any = None,
    ) -> None:
        self._args, self._reader, self._sources = args, reader, sources
        columns = model._fitted.columns if model else Columns()
        self.names, self._labels = columns.names, columns.labels
        path: Path | None = None if args.output == STDIO else args.output
        self.suffix = suffix_of(path)
        firsts = [n for n, source in enumerate(sources) if not (source and source.place_in_table)]
        self._files = [range(*pair) for pair in pairwise([*firsts, len(sources)])]
        if path is None:
            if len(self._files) > 1 or args.json:
                raise ValueError("give -o: stdout takes one sequence, and no --json beside it")
            self.paths = []
        elif self.suffix not in _FORMATS and table_suffix(path) not in (*TABLES, ".txt"):
            raise ValueError(f"{path} must end in one of {' '.join(_FORMATS)}")
        elif (count := len(self._files)) == 1 or self.suffix in ARRAYS:
            self.paths = [path]
        else:
            numbers = (f"{n:0{len(str(count))}}" for n in range(1, count + 1))
            cut = path.name.lower().rindex(table_suffix(path))  # before ".csv.gz"
            self.paths = [
                path.with_name(f"{path.name[:cut]}-{n}{path.name[cut:]}") for n in numbers
            ]
        if self.suffix in BVH and not all(map(self.like, sources)):
            raise ValueError("a .bvh file needs a skeleton: give a .bvh file as --prefix or --like")
        check_destinations(args, *self.paths)

    def like(self, source: Recording | None, kind: tuple[str, ...] = BVH) -> Path | None:
        """The file that gives a skeleton, or a tempo."""
        offered = (self._args.like, source and source.path)
        return next((path for path in offered if path and suffix_of(path) in kind), None)

    def write(
        self, sequences: Sequence[Any], rewrite: bool = False, **result: Any
    ) -> dict[str, Any]:
        """With `rewrite`, a table keeps its source's form and other columns.

        Returns what to report: nothing, if stdout has been used.
        """
        if not self.paths:
            self._write_one(STDIO, sequences, self._sources[0], rewrite)
            return {}
        if self.suffix in ARRAYS:
            sequences = [as_codes(frames, self._labels) for frames in sequences]
        if self.suffix == ".npz":
            io.write_npz(self.paths[0], sequences)
        elif self.suffix == ".npy":
            _write_npy(self.paths[0], sequences)
        else:
            paths = track(self.paths, "writing", self._reader.verbose)
            for path, rows in zip(paths, self._files, strict=True):
                self._write_one(path, [sequences[n] for n in rows], self._sources[rows[0]], rewrite)
        return {**result, "written": list(map(os.fspath, self.paths))}

    def _write_one(
        self, path: Path, series: Sequence[Any], source: Recording | None, rewrite: bool
    ) -> None:
        frames = series[0] if len(series) == 1 else require("pandas", "tables").concat(series)
        args, reader = self._args, self._reader
        if self.suffix in MIDI:
            io.write_midi(
                path,
                frames,
                reader.frames_per_beat,
                args.tempo,
                onsets=reader.onsets,
                like=self.like(source, MIDI),
                like_frames=len(source.frames) if source and not args.like else None,
            )
        elif self.suffix in BVH and (like := self.like(source)):
            frames = as_table(frames, self.names) if self.names else frames
            io.write_bvh(path, frames, like, reader.options.get("fps"), up=reader.options.get("up"))
        elif rewrite and source and source.table:
            source.table.rewrite(path, source.table.frame.assign(**dict(frames.items())))
        else:
            io.write_table(path, as_table(frames, self.names))


def as_table(frames: Any, names: list[str] | None = None, start: int = 0) -> Any:
    """Frames as a DataFrame. An array gets the columns `names` and rows numbered from `start`."""
    require_pandas()
    import pandas as pd

    table = frames if is_pandas(frames) else pd.DataFrame(frames, columns=names)
    if isinstance(frames, np.ndarray):
        table.index += start
    nameless = table.index.names == [None] and table.index.dtype.kind == "i"
    return table.rename_axis("frame") if nameless else table


def _write_npy(path: Path, sequences: Sequence[Any]) -> None:
    if len(set(map(len, sequences))) > 1:
        raise ValueError("sequences of different lengths do not fit a .npy file; write .npz")
    with replacing(path) as scratch:
        np.save(scratch, np.asarray(sequences[0]) if len(sequences) == 1 else np.stack(sequences))


def check_picture(args: Namespace) -> None:
    if args.plot is None:
        return
    if suffix_of(args.plot) not in _PICTURES:
        raise ValueError(f"{args.plot} must end in one of {' '.join(_PICTURES)}")
    require("matplotlib", "plot")
    check_destinations(args, args.plot)


def save_picture(args: Namespace, draw: Callable[..., Any], rows: Sequence[Any] = ()) -> None:
    """Call `draw(ax=...)` if --plot was given; with `rows`, `draw(row, ax=...)` for each."""
    if args.plot is None:
        return
    size = (10, 2.2 * len(rows) + 0.6) if rows else (10, 4.6)
    figure = require("matplotlib.figure", "plot").Figure(size, layout="constrained")
    axes = figure.subplots(len(rows) or 1, squeeze=False)[:, 0]
    for number, ax in enumerate(axes):
        draw(*rows[number : number + 1], ax=ax)
    with replacing(args.plot) as scratch:
        figure.savefig(scratch)
