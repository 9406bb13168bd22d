"""Spike files, binned onto one list of units."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from trbm import io
from trbm._arguments import Auto
from trbm._optional import require
from trbm._progress import track
from trbm.cli.reading._paths import rereadable
from trbm.cli.reading._recording import Recording
from trbm.io import _nwb, _phy
from trbm.io._binning import covering
from trbm.io._spikes import Spikes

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

    def read(self, files: list[Path]) -> dict[Path, list[Recording]]:
        if not files:
            return {}
        if "bin_width" not in self._options:
            if not all(map(self._in_seconds, files)):
                raise ValueError("give --bin-width, in the unit of the spike times")
            self._options["bin_width"] = _SECONDS_PER_BIN
        spikes = {
            file: self._spikes(file) for file in track(files, "reading spikes", self._verbose)
        }
        fired = [np.unique(units) for trials in spikes.values() for units, _ in trials]
        present = np.unique(np.concatenate(fired)).tolist()
        ids = self._options.setdefault("unit_ids", present)
        if unknown := sorted(set(present) - set(ids)):
            self._say(f"note: left out units that the model does not know: {unknown}")
        self._say(f"units: {len(ids)}, in bins of {self._options['bin_width']:g}")
        return {
            file: [Recording(file, frames) for frames in self._binned(file, trials)]
            for file, trials in track(spikes.items(), "binning", self._verbose)
        }

    def _chosen(self, *keys: str) -> dict[str, Any]:
        return {key: self._options[key] for key in keys if key in self._options}

    def _in_seconds(self, file: Path) -> bool:
        return "sample_rate" in self._options or _nwb.is_nwb(file) or bool(_phy.folder_of(file))

    def _spikes(self, file: Path) -> list[Spikes]:
        options = self._chosen("sample_rate", "unit", "labels", *_LAYOUT)
        folder = _phy.folder_of(file)
        if _nwb.is_nwb(file) or (folder and _phy.stated_rate(folder)):
            options["sample_rate"] = self._args.sample_rate  # and not that of the model's files
        if "group" in self._options:
            options["trial"] = ",".join(self._options["group"])
        if time := self._options.get("time"):
            options["time"] = ",".join(time)
        return io.read_spike_trials(rereadable(file), verbose=self._verbose, **options)

    def _windows(self, file: Path, trials: list[Spikes]) -> Any:
        if self._args.trials:
            return io.read_trials(self._args.trials, **self._chosen("decimal", "encoding"))
        wants_trials = self._args.trials is None and self._args.spikes_from is None
        if wants_trials and _nwb.is_nwb(file) and (windows := _nwb.trials(file)) is not None:
            self._say(f"{file}: using its {len(windows):,} trials; --no-trials reads it whole")
            return windows
        times = np.concatenate([times for _, times in trials])
        start, stop = covering(times, self._options["bin_width"], self._args.spikes_from)
        if start > 0 and self._args.spikes_from is None:
            self._say(f"{file}: bins begin at {start:.10g}, with the first spike")
        return [(start, stop)]

    def _binned(self, file: Path, trials: list[Spikes]) -> Iterator[Any]:
        pandas = require("pandas", "tables")
        width, ids = self._options["bin_width"], self._options["unit_ids"]
        windows, counts = self._windows(file, trials), bool(self._options.get("counts"))
        observed = _nwb.observed(file) if _nwb.is_nwb(file) else {}
        for units, times in trials:
            rasters = io.bin_spikes(units, times, width, ids, trials=windows, counts=counts)
            for (start, _), raster in zip(windows, rasters, strict=True):
                clock = start + width * np.arange(len(raster))
                if observed:
                    seen = [_within(clock + width / 2, observed.get(unit)) for unit in ids]
                    raster = np.where(np.transpose(seen) | (raster > 0), raster, np.float32("nan"))
                yield pandas.DataFrame(
                    raster, pandas.Index(clock, name="time"), list(map(str, ids))
                )


def _within(times: Any, spans: Any) -> Any:
    """A unit is silent only while it is being recorded; at other times it is missing."""
    if spans is None:
        return np.ones(len(times), bool)
    begun, ended = (np.searchsorted(np.sort(edges), times, "right") for edges in spans.T)
    return begun > ended
