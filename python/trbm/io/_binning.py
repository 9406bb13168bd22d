"""Bin spike times into frames, with a column for each unit."""

import math
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Span = tuple[Any, float]  # a start, in the caller's precision, and a length in bins

_MOST_CELLS = 1 << 32


def bin_spikes(
    units: ArrayLike,
    times: ArrayLike,
    bin_width: float,
    unit_ids: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    *,
    counts: bool = False,
    start: float | None = None,
) -> Any:
    """Bin spikes into frames. A spike on an edge lands in the later bin.

    Parameters
    ----------
    units, times : array_like
        The unit and the time of each spike.
    bin_width : float
        In the unit of `times`.
    unit_ids : array_like, optional
        The units to keep, in the order of the columns. By default all, sorted.
    trials : array_like, optional
        (start, stop) pairs, each of which is binned on its own.
    counts : bool
        Keep the number of spikes in a bin. Otherwise a warning gives the share that were merged.
    start : float, optional
        Where bins begin if there are no trials. By default at 0.

    Returns
    -------
    ndarray or list of ndarray
        Frames x units, 1 where a unit fired; with `trials`, one array for each.
    """
    units, times = np.asarray(units), np.asarray(times)
    if units.ndim != 1 or units.shape != times.shape:
        raise ValueError(f"units {units.shape} and times {times.shape} must be equally long lists")
    check_times(times, bin_width)
    if (units != units).any():
        raise ValueError(f"spike {(units != units).argmax()} has no unit")
    present = np.unique(units).tolist()
    ids = present if unit_ids is None else np.asarray(unit_ids).tolist()
    if present and not set(present) & set(ids):
        raise ValueError(f"none of unit_ids fired; the units include {present[:3]}")
    kept = np.isin(units, ids)
    units, times = units[kept], times[kept]
    if trials is not None:
        spans = spans_of_trials(trials, bin_width, start)
        return rasterize(units, times, bin_width, ids, spans, counts)
    span = span_of_recording(times, bin_width, start)
    if start is None and span[0] != 0:
        raise ValueError(
            f"bins start at 0, but the first spike is at {times.min()}; give trials, or give "
            "start as the time when the recording began"
        )
    return rasterize(units, times, bin_width, ids, [span], counts)[0]


def rasterize(
    units: NDArray[Any], times: NDArray[Any], width: float, ids: Any, spans: Any, counts: bool
) -> list[NDArray[Any]]:
    """Frames x `ids` for each of the `spans`."""
    column_of = {unit: column for column, unit in enumerate(ids)}
    if len(column_of) != len(ids):
        raise ValueError("unit_ids lists a unit twice")
    if (n_frames := sum(math.ceil(length) for _, length in spans)) * max(len(ids), 1) > _MOST_CELLS:
        raise ValueError(
            f"{n_frames:,} bins of {len(ids)} units are more than the limit of {_MOST_CELLS:,} "
            "cells; check that times and bin_width are in the same unit, or give trials"
        )
    order = np.argsort(times, kind="stable")
    present, which = np.unique(units[order], return_inverse=True)
    columns = np.array([column_of.get(unit, -1) for unit in present.tolist()], np.int64)[which]
    times = times[order]
    rasters, n_spikes = [], 0
    for first, length in spans:
        near = slice(*times.searchsorted(first + np.array([-1.0, length + 1]) * width))
        bins = _in_bins(times[near], first, width)
        inside = (bins >= 0) & (bins < length) & (columns[near] >= 0)
        cells = bins[inside].astype(np.int64), columns[near][inside]
        rasters.append(np.zeros((math.ceil(length), len(ids)), np.int32 if counts else np.uint8))
        (np.add if counts else np.maximum).at(rasters[-1], cells, rasters[-1].dtype.type(1))
        n_spikes += int(inside.sum())
    if not counts and (merged := n_spikes - sum(map(np.count_nonzero, rasters))):
        warnings.warn(
            f"merged {merged / n_spikes:.1%} of the spikes ({merged:,} of {n_spikes:,}) with "
            "another of their unit in the same bin; counts or a smaller bin width keep more",
            stacklevel=3,
        )
    return rasters


def check_times(times: NDArray[Any], bin_width: float) -> None:
    if not 0 < bin_width < np.inf:
        raise ValueError(f"bin_width must be positive, not {bin_width}")
    if not np.isfinite(times).all():
        raise ValueError(f"spike {np.isfinite(times).argmin()} has no finite time")


def span_of_recording(
    times: NDArray[Any], width: float, start: float | None, stated: ArrayLike = ()
) -> Span:
    """Whole bins that hold every spike, and the times `stated` to be part of the recording.

    By default they include time 0, unless the clock ran long before the recording.
    """
    if not len(times):
        raise ValueError("there are no spikes; give trials to bin a silent recording")
    if start is not None and not -np.inf < start <= times.max():
        raise ValueError(f"start is {start}, but the last spike is at {times.max()}")
    times = np.sort(times)
    first, last = np.floor(_in_bins(times[[0, -1]], start or 0, width))
    edges = _in_bins(np.asarray(stated), start or 0, width)
    first, stop = math.floor(edges.min(initial=first)), math.ceil(edges.max(initial=last + 1))
    # The clock ran before the recording if the first spike comes after 200 bins, and after 10 times
    # the longest silence between spikes.
    late = len(times) >= 10 and times[0] > max(200 * width, 10 * np.diff(times).max())
    if start is None and (late or first < 0):
        return first * width, stop - first
    return start or 0, stop


def spans_of_trials(trials: ArrayLike, width: float, start: float | None) -> list[Span]:
    pairs = np.asarray(trials)
    if start is not None:
        raise ValueError("give start or trials, but not both")
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise ValueError(f"trials must be (start, stop) pairs, not of shape {pairs.shape}")
    if not (valid := np.isfinite(pairs).all(axis=1) & (pairs[:, 0] < pairs[:, 1])).all():
        raise ValueError(f"trial {valid.argmin()} must start before it stops")
    return [(pair[0], _in_bins(pair[1:], pair[0], width)[0]) for pair in pairs]


def _in_bins(times: NDArray[Any], start: Any, bin_width: float) -> NDArray[np.float64]:
    """Times in bins since `start`, snapped to an edge if within floating-point error of it."""
    width = float(bin_width)
    bins = (times.astype(np.float64) - float(start)) / width
    stored = _rounding(times) + _rounding(start) + np.abs(bins) * _rounding(bin_width)
    computed = 4 * np.spacing(np.abs(times.astype(np.float64))) + 1e-9 * width
    on_edge = np.abs(bins - np.rint(bins)) * width <= stored + computed
    return np.where(on_edge, np.rint(bins), bins)


def _rounding(value: Any) -> Any:
    value = np.asarray(value)
    return np.spacing(np.abs(value)) / 2 if value.dtype.kind == "f" else 0.0
