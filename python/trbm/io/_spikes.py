"""Spike times by unit, as binary frames."""

import math
import re
import warnings
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm.io._files import PathLike, naming
from trbm.io._tables import read_table, require_pandas

Raster = NDArray[np.uint8]
Span = tuple[Any, float]  # a start, in the caller's precision, and a length in bins

_MOST_CELLS = 1 << 32
_UNIT_NAME = re.compile(r"unit|cluster|neuron|cell|channel|^id$", re.IGNORECASE)
_TIME_NAME = re.compile(r"time|^t\b|^t_|^sec", re.IGNORECASE)


def read_spikes(
    path: PathLike, *, decimal: str | None = None, encoding: str = "utf-8-sig"
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The unit and the time of every spike, from a table with one spike per row.

    The columns are found by name. In a table of two columns that have no such names, the one with
    fewer distinct values holds the units.
    """
    require_pandas()
    from trbm.io._numbers import NumberReader
    from trbm.io._sheet import read_sheet

    with naming(path):
        sheet = read_sheet(path, encoding)
        cells = sheet.cells.loc[:, (sheet.cells != "").any()]
        time = [name for name in cells.columns if _TIME_NAME.search(name)]
        unit = [name for name in cells.columns if _UNIT_NAME.search(name) and name not in time]
        if len(unit) != 1 or len(time) != 1:
            if cells.shape[1] != 2:
                raise ValueError(f"expected the columns unit and time, not {list(cells.columns)}")
            unit, time = ([name] for name in cells.nunique().sort_values(kind="stable").index)
        numbers = NumberReader(sheet, [], decimal)
        times = numbers.complete(time[0])
        if not numbers.is_numeric(unit[0]):
            if (blank := cells[unit[0]] == "").any():
                raise ValueError(f"row {blank.idxmax()} has no unit")
            return cells[unit[0]].to_numpy(str), times
        units = numbers.complete(unit[0])
        return units.astype(np.int64) if (units % 1 == 0).all() else units, times


def read_trials(path: PathLike) -> NDArray[np.float64]:
    """(start, stop) pairs from a table with one trial per row, by name or from two columns."""
    table = read_table(path, time=[])
    named = [table.filter(regex=f"(?i){name}") for name in ("start|onset|begin", "stop|end|offset")]
    if all(part.shape[1] == 1 for part in named):
        return np.column_stack(named)
    if table.shape[1] != 2:
        raise ValueError(f"{path}: expected the columns start and stop, not {list(table.columns)}")
    return table.to_numpy()


@overload
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    trials: None = None,
) -> Raster: ...
@overload
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    *,
    trials: ArrayLike,
) -> list[Raster]: ...
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    trials: ArrayLike | None = None,
) -> Raster | list[Raster]:
    """Frames x units, 1 where a unit fired; one such array for each (start, stop) of `trials`.

    Bins start at time 0, or at a trial's start, and a spike on an edge lands in the later bin.
    Columns follow `unit_ids` (default: sorted), and other units are left out. A warning gives the
    share of spikes that were merged with another in their bin.
    """
    units, times = np.asarray(units), np.asarray(times)
    if units.ndim != 1 or units.shape != times.shape:
        raise ValueError(f"units {units.shape} and times {times.shape} must be equally long lists")
    if not 0 < bin_width < np.inf:
        raise ValueError(f"bin_width must be positive, not {bin_width}")
    if not np.isfinite(times).all():
        raise ValueError(f"spike {np.isfinite(times).argmin()} has no finite time")
    columns, n_units = _columns(units, unit_ids)
    order = np.flatnonzero(columns >= 0)
    order = order[np.argsort(times[order], kind="stable")]
    columns, times = columns[order], times[order]

    spans = _whole_recording(times, bin_width) if trials is None else _trials(trials, bin_width)
    if (n_frames := sum(math.ceil(length) for _, length in spans)) * max(n_units, 1) > _MOST_CELLS:
        raise ValueError(
            f"{n_frames:,} bins of {n_units} units are more than the limit of {_MOST_CELLS:,} "
            "cells; check that times and bin_width are in the same unit, or give trials"
        )
    rasters, n_spikes = [], 0
    for start, length in spans:
        near = slice(*times.searchsorted(start + np.array([-1.0, length + 1]) * bin_width))
        bins = _in_bins(times[near], start, bin_width)
        inside = (bins >= 0) & (bins < length)
        rasters.append(np.zeros((math.ceil(length), n_units), np.uint8))
        rasters[-1][bins[inside].astype(np.int64), columns[near][inside]] = 1
        n_spikes += int(inside.sum())
    if merged := n_spikes - sum(map(np.count_nonzero, rasters)):
        warnings.warn(
            f"merged {merged / n_spikes:.1%} of the spikes ({merged:,} of {n_spikes:,}) with "
            "another of their unit in the same bin; a smaller bin_width keeps more",
            stacklevel=2,
        )
    return rasters[0] if trials is None else rasters


def _columns(units: NDArray[Any], unit_ids: ArrayLike | None) -> tuple[NDArray[np.int64], int]:
    """Each spike's column, or -1, and the number of columns."""
    if (units != units).any():
        raise ValueError(f"spike {(units != units).argmax()} has no unit")
    present, which = np.unique(units, return_inverse=True)
    wanted = (present if unit_ids is None else np.asarray(unit_ids)).tolist()
    column_of = {unit: column for column, unit in enumerate(wanted)}
    if len(column_of) != len(wanted):
        raise ValueError("unit_ids lists a unit twice")
    columns = np.array([column_of.get(unit, -1) for unit in present.tolist()], np.int64)
    if len(present) and (columns < 0).all():
        raise ValueError(f"none of unit_ids fired; the units include {present[:3].tolist()}")
    return columns[which], len(wanted)


def _in_bins(times: NDArray[Any], start: Any, bin_width: float) -> NDArray[np.float64]:
    """Bins since `start`, made whole where only the rounding of the arguments says otherwise."""
    width = float(bin_width)
    bins = (times.astype(np.float64) - float(start)) / width
    stored = _rounding(times) + _rounding(start) + np.abs(bins) * _rounding(bin_width)
    computed = 4 * np.spacing(np.abs(times.astype(np.float64))) + 1e-9 * width
    on_edge = np.abs(bins - np.rint(bins)) * width <= stored + computed
    return np.where(on_edge, np.rint(bins), bins)


def _rounding(value: Any) -> Any:
    value = np.asarray(value)
    return np.spacing(np.abs(value)) / 2 if value.dtype.kind == "f" else 0.0


def _whole_recording(times: NDArray[Any], bin_width: float) -> list[Span]:
    if not len(times):
        raise ValueError("there are no spikes; give trials to bin a silent recording")
    first, last = _in_bins(times[[0, -1]], 0, bin_width)
    if first < 0:
        raise ValueError(f"bins start at 0, but a spike is at {times[0]}; give trials")
    return [(0, int(last) + 1)]


def _trials(trials: ArrayLike, bin_width: float) -> list[Span]:
    pairs = np.asarray(trials)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"trials must be (start, stop) pairs, not of shape {pairs.shape}")
    if not (valid := np.isfinite(pairs).all(axis=1) & (pairs[:, 0] < pairs[:, 1])).all():
        raise ValueError(f"trial {valid.argmin()} must start before it stops")
    return [(pair[0], _in_bins(pair[1:], pair[0], bin_width)[0]) for pair in pairs]
