"""Results written as files, atomically and never over an input."""

from __future__ import annotations

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from trbm import io
from trbm._optional import require
from trbm.cli._inputs import ARRAYS, MIDI, TABLES, Recording, files_in
from trbm.data import is_pandas
from trbm.io._files import check_writable, replacing
from trbm.io.tables import require_pandas

_INPUTS = ("model", "files", "config", "validation", "normal", "prefix", "clamp", "trials")
_PICTURES = (".png", ".pdf", ".svg")


def check_destination(args: Namespace, path: Path) -> None:
    """Fail before the work rather than after it."""
    check_writable(path)
    named = [vars(args).get(name) or [] for name in _INPUTS]
    inputs = files_in(one for some in named for one in (some if isinstance(some, list) else [some]))
    if path.exists() and any(one.exists() and path.samefile(one) for one in inputs):
        raise ValueError(f"{path} is an input; write to another file")


class Output:
    """Where a command's sequences go: one array file, a file each, or else CSV on stdout."""

    def __init__(
        self, args: Namespace, count: int, frames_per_beat: int, names: list[str] | None = None
    ) -> None:
        self._args, self._frames_per_beat, self.names = args, frames_per_beat, names
        path: Path | None = args.output
        if path is None:
            if count > 1 or args.json:
                raise ValueError("give -o: stdout takes one sequence, and no --json beside it")
            self.paths = []
        elif path.suffix.lower() not in (*MIDI, *ARRAYS, *TABLES, ".txt"):
            raise ValueError(f"{path} must end in one of {' '.join(TABLES + ARRAYS + MIDI)}")
        elif count == 1 or path.suffix.lower() in ARRAYS:
            self.paths = [path]
        else:
            numbers = (f"{n:0{len(str(count))}}" for n in range(1, count + 1))
            self.paths = [path.with_stem(f"{path.stem}-{number}") for number in numbers]
        for destination in self.paths:
            check_destination(args, destination)

    def write(
        self, sequences: Sequence[Any], originals: Sequence[Recording] = (), **result: Any
    ) -> dict[str, Any]:
        """A sequence that stands for one of `originals` keeps that file's form and other columns.

        Returns what to report: nothing, if stdout has been used.
        """
        sources = [original.table for original in originals] or [None] * len(sequences)
        if not self.paths:
            with tempfile.TemporaryDirectory() as folder:
                self._write_one(Path(folder, "table.csv"), sequences[0], sources[0])
                sys.stdout.write(Path(folder, "table.csv").read_text("utf-8"))
            return {}
        if (suffix := self.paths[0].suffix.lower()) == ".npz":
            io.write_npz(self.paths[0], sequences)
        elif suffix == ".npy":
            _write_npy(self.paths[0], sequences)
        else:
            for path, sequence, source in zip(self.paths, sequences, sources, strict=True):
                self._write_one(path, sequence, source)
        return {**result, "written": list(map(os.fspath, self.paths))}

    def _write_one(self, path: Path, sequence: Any, source: Any) -> None:
        if path.suffix.lower() in MIDI:
            io.write_midi(path, sequence, self._frames_per_beat, self._args.tempo)
        elif source is not None:
            source.rewrite(path, sequence)
        else:
            io.write_table(path, as_table(sequence, self.names))


def as_table(frames: Any, names: list[str] | None = None, start: int = 0) -> Any:
    """Frames with named columns and numbered rows, unless they have labels of their own."""
    require_pandas()
    import pandas as pd

    table = frames if is_pandas(frames) else pd.DataFrame(frames, columns=names)
    if isinstance(frames, np.ndarray):
        table.index += start
    nameless = table.index.name is None and table.index.dtype.kind == "i"
    return table.rename_axis("frame") if nameless else table


def _write_npy(path: Path, sequences: Sequence[Any]) -> None:
    if len(set(map(len, sequences))) > 1:
        raise ValueError("sequences of different lengths do not fit a .npy file; write .npz")
    with replacing(path) as scratch:
        np.save(scratch, np.asarray(sequences[0]) if len(sequences) == 1 else np.stack(sequences))


def check_picture(args: Namespace) -> None:
    if args.plot is None:
        return
    if args.plot.suffix.lower() not in _PICTURES:
        raise ValueError(f"{args.plot} must end in one of {' '.join(_PICTURES)}")
    require("matplotlib", "plot")
    check_destination(args, args.plot)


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
