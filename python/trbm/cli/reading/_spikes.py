"""Spike files, binned onto one list of units."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from trbm._arguments import Auto
from trbm._progress import track
from trbm.cli.reading._paths import is_sorted_spikes, rereadable
from trbm.cli.reading._recording import Recording
from trbm.io import _nwb, _phy, read_trials
from trbm.io._files import naming
from trbm.io._sorting import Sorting
from trbm.io._spikes import read_sorting

SPIKE_OPTIONS = ("bin_width", "sample_rate", "counts", "unit", "labels")

_LAYOUT = ("decimal", "encoding", "sheet", "header", "skip")
_SECONDS_PER_BIN = 0.02


class SpikeFiles:
    def __init__(
        self,
        options: dict[str, Any],
        args: Namespace,
        say: Callable[[str], None],
        verbose: bool | Auto,
    ) -> None:
        self._options, self._args, self._say, self._verbose = options, args, say, verbose
        self._sorted: set[Path] = set()  # sorter outputs read so far, validation included

    def read(self, files: list[Path]) -> dict[Path, list[Recording]]:
        if not files:
            return {}
        options, args = self._options, self._args
        self._sorted |= {file.resolve() for file in files if is_sorted_spikes(file)}
        if len(self._sorted) > 1 and not args.same_units:
            first, second, *_ = sorted(self._sorted)
            raise ValueError(
                f"{first} and {second} are separate sortings, in which the same id may be another "
                "cell; give one of them, or --same-units if their ids match"
            )
        if not (options.keys() & {"bin_width", "sample_rate"} or all(map(is_sorted_spikes, files))):
            raise ValueError("give --bin-width, in the unit of the spike times")
        width = options.setdefault("bin_width", _SECONDS_PER_BIN)
        sortings = {file: self._sorting(file) for file in track(files, "reading", self._verbose)}
        present = np.unique([unit for sorting in sortings.values() for unit in sorting.ids])
        ids = options.setdefault("unit_ids", present.tolist())
        self._say(f"units: {len(ids)}, in bins of {width:g}")
        trials = args.trials and read_trials(args.trials, **self._chosen("decimal", "encoding"))
        recordings = {}
        for file, sorting in track(sortings.items(), "binning", self._verbose):
            with naming(file):
                found = sorting.binned(width, ids, trials, args.spikes_from, "counts" in options)
            tables = found if isinstance(found, list) else [found]
            self._say(f"{file}: {len(tables):,} sequence(s), from time {tables[0].index[0]:.10g}")
            recordings[file] = [Recording(file, frames) for frames in tables]
        return recordings

    def _chosen(self, *keys: str) -> dict[str, Any]:
        return {key: self._options[key] for key in keys if key in self._options}

    def _sorting(self, file: Path) -> Sorting:
        form = self._chosen("sample_rate", "unit", "labels", *_LAYOUT)
        if _nwb.is_nwb(file) or ((folder := _phy.folder_of(file)) and _phy.stated_rate(folder)):
            form["sample_rate"] = self._args.sample_rate  # and not that of the model's files
        time, trial = self._options.get("time"), self._options.get("group")
        return read_sorting(rereadable(file), time=time, trial=trial, verbose=self._verbose, **form)
