"""Spike times by unit, as frames."""

import math
import warnings
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

Raster = NDArray[Any]
Span = tuple[Any, float]  # a start, in the caller's precision, and a length in bins

_MOST_CELLS = 1 << 32


@overload
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    trials: None = None,
    *,
    counts: bool = False,
    start: float | None = None,
) -> Raster: ...
@overload
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    *,
    trials: ArrayLike,
    counts: bool = False,
) -> list[Raster]: ...
def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    *,
    counts: bool = False,
    start: float | None = None,
) -> Raster | list[Raster]:
    """Frames x units, 1 where a unit fired; one such array for each (start, stop) of `trials`.

    Bins begin at `start` (default: 0), or at a trial's start, and a spike on an edge lands in the
    later bin. Columns follow `unit_ids` (default: sorted), and other units are left out. `counts`
    keeps the number of spikes in a bin; without it, a warning gives the share that were merged.
    """
    units, times = np.asarray(units), np.asarray(times)
    if units.ndim != 1 or units.shape != times.shape:
        raise ValueError(f"units {units.shape} and times {times.shape} must be equally long lists")
    _check_width(bin_width)
    if not np.isfinite(times).all():
        raise ValueError(f"spike {np.isfinite(times).argmin()} has no finite time")
    if start is not None and (trials is not None or not np.isfinite(start)):
        raise ValueError("start must be a finite time, and trials have their own")
    columns, n_units = _columns(units, unit_ids)
    order = np.flatnonzero(columns >= 0)
    order = order[np.argsort(times[order], kind="stable")]
    columns, times = columns[order], times[order]

    spans = _recording(times, bin_width, start) if trials is None else _trials(trials, bin_width)
    if (n_frames := sum(math.ceil(length) for _, length in spans)) * max(n_units, 1) > _MOST_CELLS:
        raise ValueError(
            f"{n_frames:,} bins of {n_units} units are more than the limit of {_MOST_CELLS:,} "
            "cells; check that times and bin_width are in the same unit, or give trials"
        )
    rasters, n_spikes = [], 0
    for first, length in spans:
        near = slice(*times.searchsorted(first + np.array([-1.0, length + 1]) * bin_width))
        bins = _in_bins(times[near], first, bin_width)
        inside = (bins >= 0) & (bins < length)
        cells = bins[inside].astype(np.int64), columns[near][inside]
        rasters.append(np.zeros((math.ceil(length), n_units), np.int32 if counts else np.uint8))
        if counts:
            np.add.at(rasters[-1], cells, 1)
        else:
            rasters[-1][cells] = 1
        n_spikes += int(inside.sum())
    if not counts and (merged := n_spikes - sum(map(np.count_nonzero, rasters))):
        warnings.warn(
            f"merged {merged / n_spikes:.1%} of the spikes ({merged:,} of {n_spikes:,}) with "
            "another of their unit in the same bin; counts or a smaller bin width keep more",
            stacklevel=2,
        )
    return rasters[0] if trials is None else rasters


def covering(times: NDArray[Any], bin_width: float, start: float | None) -> tuple[float, float]:
    """The start and stop of whole bins up to the last spike.

    By default they include time 0, unless the clock ran long before the recording.
    """
    _check_width(bin_width)
    if not len(times) or (start is not None and start > times.max()):
        raise ValueError("there are no spikes" + ("" if start is None else f" after {start:g}"))
    first, last = np.floor(_in_bins(np.array([times.min(), times.max()]), start or 0, bin_width))
    if start is not None:
        return start, start + (last + 1) * bin_width
    late = _starts_late(np.sort(times), bin_width)
    return (first if late else min(first, 0)) * bin_width, (last + 1) * bin_width


def _starts_late(times: NDArray[Any], bin_width: float) -> bool:
    """Whether the silence before the first spike is long, and unlike any between spikes."""
    return len(times) >= 10 and bool(times[0] > max(200 * bin_width, 10 * np.diff(times).max()))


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


def _recording(times: NDArray[Any], bin_width: float, start: float | None) -> list[Span]:
    if not len(times):
        raise ValueError("there are no spikes; give trials to bin a silent recording")
    first, last = _in_bins(times[[0, -1]], start or 0, bin_width)
    if start is None and first < 0:
        raise ValueError(f"bins start at 0, but a spike is at {times[0]}; give trials or start")
    if start is None and _starts_late(times, bin_width):
        raise ValueError(
            f"the first spike is at {times[0]}, after {int(first):,} empty bins; give start as "
            "the time when the recording began, or start=0 to keep them"
        )
    if last < 0:
        raise ValueError(f"start is {start}, but the last spike is at {times[-1]}")
    return [(start or 0, int(last) + 1)]


def _trials(trials: ArrayLike, bin_width: float) -> list[Span]:
    pairs = np.asarray(trials)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"trials must be (start, stop) pairs, not of shape {pairs.shape}")
    if not (valid := np.isfinite(pairs).all(axis=1) & (pairs[:, 0] < pairs[:, 1])).all():
        raise ValueError(f"trial {valid.argmin()} must start before it stops")
    return [(pair[0], _in_bins(pair[1:], pair[0], bin_width)[0]) for pair in pairs]
