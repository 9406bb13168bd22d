"""Spike times by unit, as binary frames."""

import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm.io._files import PathLike, naming
from trbm.io.tables import require_pandas

if TYPE_CHECKING:
    from trbm.io._events import EventTable

T = TypeVar("T")
Raster = NDArray[np.uint8]
Spikes = tuple[NDArray[Any], NDArray[np.float64]]  # units and times
Span = tuple[Any, float]  # a start, in the caller's precision, and a length in bins

_MOST_CELLS = 1 << 32


def _read_events(
    path: PathLike, decimal: str | None, encoding: str, extract: Callable[["EventTable"], T]
) -> T:
    require_pandas()
    from trbm.io._events import EventTable

    with naming(path):
        table = EventTable(path, decimal, encoding)
        events = extract(table)
    table.warn()
    return events


def read_spikes(
    path: PathLike, *, decimal: str | None = None, encoding: str = "utf-8-sig"
) -> Spikes:
    """The unit and the time of every spike, from a table with one spike per row.

    The columns are found by name. Of two columns with no such names, the units are those that are
    text, or else whole numbers, or else fewer.
    """
    first, *others = read_spike_trials(path, decimal=decimal, encoding=encoding)
    if others:
        raise ValueError(f"{path}: the times start again in each trial; use read_spike_trials")
    return first


def read_spike_trials(
    path: PathLike, *, decimal: str | None = None, encoding: str = "utf-8-sig"
) -> list[Spikes]:
    """As `read_spikes`, for each value of a trial column within which the times start again.

    Trials come in sorted order. A table whose spikes all share one clock gives a single entry.
    """
    return _read_events(path, decimal, encoding, lambda table: table.spikes())


def read_trials(
    path: PathLike, *, decimal: str | None = None, encoding: str = "utf-8-sig"
) -> NDArray[np.float64]:
    """(start, stop) pairs from a table with one trial per row, by name or from two columns."""
    return _read_events(path, decimal, encoding, lambda table: table.spans())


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
    _check_width(bin_width)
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


def covering(times: NDArray[Any], bin_width: float) -> tuple[float, float]:
    """The start and stop of whole bins that hold every spike, and time 0."""
    _check_width(bin_width)
    first, last = np.floor(_in_bins(np.array([times.min(), times.max()]), 0, bin_width))
    return min(first, 0) * bin_width, (last + 1) * bin_width


def _check_width(bin_width: float) -> None:
    if not 0 < bin_width < np.inf:
        raise ValueError(f"bin_width must be positive, not {bin_width}")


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
