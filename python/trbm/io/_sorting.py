"""The sorted spikes of one recording, whatever file they came from."""

import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm._optional import require
from trbm.io._binning import check_times, rasterize, span_of_recording, spans_of_trials

Times = NDArray[np.float64]
Spikes = tuple[NDArray[Any], Times]  # units and times

PHY_LABELS = {"good", "mua", "noise"}
UNSORTED = "unsorted"  # Phy's word for a unit with no label
# The columns in which sorters and curators label units. A later one overrules an earlier one.
_LABELS = ("ks2_label", "kslabel", "label", "unit_quality", "cluster_quality", "quality", "group")


def merged_labels(cells: Iterable[tuple[str, Any, str]]) -> dict[Any, str]:
    """Each unit's label, from (column, unit, text) cells. A later column of _LABELS wins."""
    found = [(name.lower(), unit, text.strip().lower()) for name, unit, text in cells]
    ranked = (cell for wanted in _LABELS for cell in found if cell[0] == wanted)
    return {unit: label for _, unit, label in ranked if label not in ("", "nan", UNSORTED)}


@dataclass(frozen=True)
class Sorting:
    source: str
    ids: list[Any]  # of all units, silent ones included
    spikes: list[Spikes]  # one entry, or one for each trial that has a clock of its own
    labels: dict[Any, str] = field(default_factory=dict)
    # A sorter lists all its units, whereas a table of spikes cannot show a silent one.
    lists_all_units: bool = True
    observed: dict[Any, Times] = field(default_factory=dict)  # (start, stop) pairs, as below
    trials: Times = field(default_factory=lambda: np.empty((0, 2)))
    invalid: Times = field(default_factory=lambda: np.empty((0, 2)))

    def labelled(self, labels: str | Collection[str] | None) -> "Sorting":
        """The units with one of these labels; by default "good", if the file has Phy's labels."""
        label_of = {unit: self.labels.get(unit, UNSORTED) for unit in self.ids}
        present = set(label_of.values())
        if labels is None:
            labels = "good" if present & PHY_LABELS else "all"
        wanted = {label.lower() for label in ([labels] if isinstance(labels, str) else labels)}
        if "all" in wanted:
            return self
        if present == {UNSORTED} and "good" in wanted:
            self.warn("no unit has a label, so all are read")
            return self
        kept = [unit for unit in self.ids if label_of[unit] in wanted]
        if not kept:
            raise ValueError(
                f"no cluster is labelled {' or '.join(sorted(wanted))}; "
                f"give labels from {sorted({*present, 'all'})}"
            )
        if others := [label for label in label_of.values() if label not in wanted]:
            counts = ", ".join(f"{others.count(label)} {label}" for label in sorted(set(others)))
            self.warn(f"left out {len(others)} of {len(self.ids)} units ({counts}); labels chooses")
        spikes = []
        for units, times in self.spikes:
            rows = np.isin(units, kept)
            spikes.append((units[rows], times[rows]))
        return replace(self, ids=kept, spikes=spikes)

    def binned(
        self, width: float, unit_ids: ArrayLike | None, trials: Any, start: Any, counts: bool
    ) -> Any:
        """A DataFrame, or one for each trial. The arguments are those of `read_binned_spikes`."""
        pandas = require("pandas", "tables")
        id_of = {str(unit): unit for unit in self.ids}
        names = list(id_of if unit_ids is None else map(str, np.asarray(unit_ids).tolist()))
        ids = [id_of.get(name, name) for name in names]
        absent = set(names) - id_of.keys() if self.lists_all_units else set()
        if not id_of.keys() & set(names):
            raise ValueError(f"has none of the units {names[:5]}; its own include {self.ids[:5]}")
        if (extra := id_of.keys() - set(names)) or absent:
            mismatch = f"left out {len(extra)} units, and lacks {len(absent)} that are expected"
            self.warn(f"{mismatch}; the same id in another sorting is another cell")
        times = np.concatenate([times for _, times in self.spikes])
        check_times(times, width)
        if trials is None and start is None and len(self.trials):
            trials = self.trials
        if whole := trials is None or trials is False:
            stated = np.concatenate([[], *self.observed.values()], axis=None)
            spans = [span_of_recording(times, width, start, stated[np.isfinite(stated)])]
        else:
            spans = spans_of_trials(trials, width, start)

        tables = []
        for units, times in self.spikes:
            rasters = rasterize(units, times, width, ids, spans, counts)
            edges = [first + width * np.append(np.arange(n), n) for first, n in spans]
            if absent or self.observed or len(self.invalid):
                frames = np.concatenate(rasters, dtype=np.float32)
                frames[self._unobserved(ids, edges, width)] = np.nan
                rasters = np.split(frames, np.cumsum(list(map(len, rasters)))[:-1])
            for raster, edge in zip(rasters, edges, strict=True):
                tables.append(pandas.DataFrame(raster, pandas.Index(edge[:-1], name="time"), names))
        return tables[0] if whole and len(tables) == 1 else tables

    def gaps(self, unit: Any) -> Times:
        """The (start, stop) pairs in which the unit was not observed, or the data are invalid."""
        if unit not in self.observed:
            return self.invalid if unit in self.ids else np.array([[-np.inf, np.inf]])
        starts, stops = np.sort(self.observed[unit], axis=0).T
        between = np.column_stack([[-np.inf, *stops], [*starts, np.inf]])
        return np.concatenate([between[between[:, 0] < between[:, 1]], self.invalid])

    def _unobserved(self, ids: list[Any], edges: list[Times], width: float) -> NDArray[np.bool_]:
        """Bins x units, true where a bin overlaps a gap by more than the rounding of times."""
        left = np.concatenate([edge[:-1] for edge in edges]) + width / 1000
        right = np.concatenate([edge[1:] for edge in edges]) - width / 1000
        gaps = (np.sort(self.gaps(unit), axis=0).T for unit in ids)
        return np.transpose([a.searchsorted(right) > b.searchsorted(left) for a, b in gaps])

    def warn(self, message: str) -> None:
        warnings.warn(f"{self.source}: {message}", stacklevel=4)
