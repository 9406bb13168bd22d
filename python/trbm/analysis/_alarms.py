"""One column's evidence of a fault, row by row, from all of its signals."""

from typing import NamedTuple

import numpy as np

from trbm.analysis._evidence import Gauge, NormalScores, places_in
from trbm.analysis._signals import Rows, Signal
from trbm.data import Array

_FEWEST_VALUES = 20  # of a signal in the held-out data, or it is not watched
_HOLD = 2  # once an alarm is raised, evidence that the level is off counts this many times
_HOLD_DELAY = 4  # rows that a level may take to show it
_SHORTEST_UNRANKED = 16  # rows; the mean of fewer raw values may have heavy tails
_RUN_CAUTION = 1.5


class Evidence(NamedTuple):
    """For each row, in standard deviations."""

    strength: Array
    blame: Array  # like `strength`, but it does not saturate


def column_evidence(
    signals: list[Signal], both: tuple[Rows, Rows], column: int, windows: list[int], limit: float
) -> list[Evidence]:
    """For the normal rows and for the watched ones. `limit` is what raises an alarm."""
    # For each row: the strength and blame of what raises alarms, and of what holds them.
    raising, holding = ([np.zeros((2, len(rows.values))) for rows in both] for _ in range(2))
    is_quantity = both[0].kinds[column] not in ("binary", "categorical")
    for signal in signals:
        series = [values[:, column] for values in (signal.normal, signal.watched)]
        seen = [np.flatnonzero(~np.isnan(values)) for values in series]
        series = [values[kept] for values, kept in zip(series, seen, strict=True)]
        if len(seen[0]) < _FEWEST_VALUES or np.ptp(series[0]) == 0:
            continue
        places = [places_in(rows.sequence[kept]) for rows, kept in zip(both, seen, strict=True)]
        if ranked := is_quantity and not signal.is_level:
            series = list(map(NormalScores(series[0]).cautious, series))
        drift = 0 if signal.drift is None else signal.drift[column]
        gauge = Gauge(series[0], places[0], windows, drift)
        for side, kept in enumerate(seen):
            for window, found in gauge.evidence(series[side], places[side], limit).items():
                if ranked or window >= _SHORTEST_UNRANKED:
                    raising[side][:, kept] = np.maximum(raising[side][:, kept], found)
                if signal.is_level and window > 1:
                    holding[side][:, kept] = np.maximum(holding[side][:, kept], _HOLD * found)
    repeats = [_repeats(rows, column) for rows in both]
    results = []
    for raised, off, rows, own_repeats in zip(raising, holding, both, repeats, strict=True):
        held = _held(raised[0] > limit, off[0] > limit, rows, column)
        frozen = _frozen(own_repeats, repeats[0]) if max(windows) > 1 else 0
        results.append(Evidence(*np.maximum(np.maximum(raised, held * off), frozen)))
    return results


def _since(marked: Array) -> Array:
    """Rows since the latest marked one."""
    rows = np.arange(len(marked))
    return np.asarray(
        rows - np.maximum.accumulate(np.where(marked, rows, -len(marked) - _HOLD_DELAY))
    )


def _held(raised: Array, off: Array, rows: Rows, column: int) -> Array:
    """Rows whose level has been off ever since an alarm."""
    since_raised, missing = _since(raised), np.isnan(rows.values[:, column])
    unbroken = since_raised < _since(~off & ~missing) + _HOLD_DELAY
    return np.asarray(off & unbroken & (since_raised <= places_in(rows.sequence)))


def _repeats(rows: Rows, column: int) -> Array:
    """How many times in a row each value has been read before; NaN where there is none."""
    repeats = np.full(len(rows.values), np.nan)
    seen = ~np.isnan(rows.values[:, column])
    changed = np.diff(rows.values[seen, column], prepend=np.nan) != 0
    repeats[seen] = _since(changed | (places_in(rows.sequence[seen]) == 0))
    return repeats


def _frozen(repeats: Array, normal: Array) -> Array:
    """Runs of equal values are taken to have an exponential tail, of uncertain scale."""
    n_runs, normal = np.count_nonzero(normal == 0), normal[~np.isnan(normal)]
    if n_runs < 2:
        return np.zeros(len(repeats))
    scale = _RUN_CAUTION * max((normal.max() + 1) / np.log(n_runs), normal.mean())
    surprise = len(normal) / scale * np.log1p(np.nan_to_num(repeats) / len(normal))
    return np.asarray(np.sqrt(2 * surprise))
