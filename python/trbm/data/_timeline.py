"""Place the rows of a pandas index on a regular grid of time steps.

A model's lags count frames, so a skipped step has to become a missing frame. Callers hold a pandas
index already; pandas is imported inside the functions only so that `import trbm` does not need it.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from trbm.data._clocks import Clock, Times, clock_for

if TYPE_CHECKING:
    import pandas as pd

Integers = NDArray[np.int64]

_JITTER = 0.4  # of a step, between neighbouring rows
_RESTARTS = 0.05  # share of intervals that may be off the grid, as when a logger restarts
_SINGLE_STEPS = 0.1  # least share of intervals that are one step: a stray row sets no finer grid
_FRAMES_PER_ROW, _SPARE_FRAMES = 20, 10_000  # more frames than this means a mistyped time


class TimeError(ValueError):
    """Two rows whose times fit no regular grid."""

    def __str__(self) -> str:
        return self.for_rows(range(max(self.args[:2]) + 1))

    def for_rows(self, numbers: Any) -> str:
        """The message, with the rows numbered as in the file that they came from."""
        first, second, complaint = self.args
        return f"rows {numbers[first]} and {numbers[second]} {complaint}"


@dataclass(frozen=True)
class _Grid:
    times: pd.Index[Any]  # sorted
    order: Integers  # the row that each of `times` came from
    positions: Integers  # of `times`
    clock: Clock
    step: float  # in the clock's ticks

    def labels(self, frames: Integers) -> Times:
        """Count each frame's time on from the last row at or before it."""
        anchors = np.searchsorted(self.positions, frames, side="right") - 1
        ticks = (frames - self.positions[anchors]) * self.step
        own = self.times[anchors]
        later = self.clock.advance(own, ticks)
        return own.where(ticks == 0, later).rename(self.times.name)


def frame_positions(index: pd.Index[Any]) -> Integers | None:
    """Each row's frame number, or None if the rows are consecutive frames as they stand."""
    grid = _grid(index)
    if grid is None:
        return None
    positions = np.empty_like(grid.positions)
    positions[grid.order] = grid.positions
    return None if np.array_equal(positions, np.arange(len(index))) else positions


def grid_index(index: pd.Index[Any]) -> Times:
    """A label for every frame: the rows' own, in order, and new ones for the skipped steps."""
    grid = _grid(index)
    return index if grid is None else grid.labels(np.arange(grid.positions[-1] + 1))


def future_index(index: pd.Index[Any], horizon: int) -> Times:
    """Labels of the `horizon` frames after the last; frame numbers if the index tells no time."""
    import pandas as pd

    ahead = np.arange(1, horizon + 1)
    if len(index) and (frequency := getattr(index, "freq", None)) and _follows_frequency(index):
        return pd.Index([index[-1] + int(n) * frequency for n in ahead], name=index.name)
    if len(index) and isinstance(index, pd.RangeIndex):
        return pd.Index(index[-1] + ahead * index.step, name=index.name)
    grid = _grid(index)
    if grid is None:
        return pd.RangeIndex(len(index), len(index) + horizon)
    return grid.labels(grid.positions[-1] + ahead)


def _follows_frequency(index: pd.Index[Any]) -> bool:
    """Whether pandas vouches for the spacing. A period's `freq` is only its length."""
    import pandas as pd

    if isinstance(index, pd.PeriodIndex):
        return len(index) == 1
    return getattr(index, "freq", None) is not None and index.is_monotonic_increasing


def _as_times(index: pd.Index[Any]) -> pd.Index[Any] | None:
    """The index as dates, durations, periods or numbers; None if it only labels the rows."""
    import pandas as pd

    if isinstance(index, pd.MultiIndex):
        if any(level.dtype.kind in "mM" for level in index.levels):
            raise ValueError(
                "the index has several levels; pass a list of DataFrames, one per sequence, "
                "each indexed by its time alone"
            )
        return None
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return None
    if index.dtype.kind in "iu" and index.name is None:
        # Row numbers: gaps are rows that were dropped, while any other order is one that the
        # caller chose, with sort_values or concat.
        return index if index.is_monotonic_increasing and index.is_unique else None
    if index.dtype.kind in "iufmM" or isinstance(index, pd.PeriodIndex):
        return index
    if index.inferred_type in ("date", "datetime"):
        return pd.DatetimeIndex(index)
    if index.inferred_type == "string" and index.str.match(r"\d{4}-\d\d-\d\d").all():
        return pd.DatetimeIndex(pd.to_datetime(index, format="ISO8601", utc=True))
    return None


def _grid(index: pd.Index[Any]) -> _Grid | None:
    if len(index) < 2 or _follows_frequency(index) or (times := _as_times(index)) is None:
        return None
    absent = np.asarray(
        ~np.isfinite(times.to_numpy(float)) if times.dtype.kind == "f" else times.isna()
    )
    if absent.any():
        raise ValueError(f"row {absent.argmax()} has no time")
    order = times.argsort(kind="stable").astype(np.int64)
    times = times[order]

    def error(interval: np.intp, complaint: str) -> TimeError:
        pair = slice(int(interval), int(interval) + 2)
        return TimeError(*order[pair], f"({' and '.join(map(str, times[pair]))}) {complaint}")

    if (repeated := np.asarray(times[1:] == times[:-1])).any():
        raise error(
            repeated.argmax(),
            "have the same time; drop or average repeated rows, split the table into sequences, "
            "or give local times their UTC offset",
        )
    clock = clock_for(times)
    intervals = np.diff(clock.ticks(times))
    step, misfits = _find_step(intervals)
    if misfits.any():
        raise error(
            misfits.argmax(),
            "are not a whole number of time steps apart; resample the table to a regular step",
        )
    steps = np.rint(intervals / step)
    if steps.sum() > _FRAMES_PER_ROW * len(times) + _SPARE_FRAMES:
        raise error(
            steps.argmax(),
            f"are {steps.max():,.0f} time steps apart, in a table of {len(times):,} rows; "
            "correct the time, or split the table into sequences",
        )
    positions = np.concatenate([[0], np.cumsum(steps)]).astype(np.int64)
    return _Grid(times, order, positions, clock, step)


def _find_step(intervals: NDArray[np.float64]) -> tuple[float, NDArray[np.bool_]]:
    """The longest common interval that divides the others, and the intervals that it does not."""
    attempts = []
    for share in (0.5, 0.25, _SINGLE_STEPS / 2):
        guess = np.quantile(intervals, share, method="lower")
        # The mean, unlike the median, is right for 30 Hz written in whole milliseconds.
        step = float(intervals[np.abs(intervals - guess) <= guess * _JITTER].mean())
        steps = np.rint(intervals / step) if step > 0 else np.zeros_like(intervals)
        misfits = steps == 0
        off_grid = (steps <= 2) & (np.abs(intervals - steps * step) > _JITTER * step)
        if off_grid.mean() > _RESTARTS:
            misfits |= off_grid
        if not misfits.any() and (steps == 1).mean() >= _SINGLE_STEPS:
            return step, misfits
        attempts.append((step, misfits if misfits.any() else steps != 1))
    return attempts[0]
