"""Place rows on a calendar's frames. Lags count frames, so a skipped step is a missing frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from trbm import _core
from trbm._circles import Circles
from trbm.data._arrays import Array
from trbm.data._calendars import Calendar, intervals
from trbm.data._panels import split_index
from trbm.data._patterns import JITTER, SINGLE_STEPS, STRAYS, learn, misfits, suited_to
from trbm.data._times import Index, as_times, counts_rows, in_form_of

_FRAMES_PER_ROW, _SPARE_FRAMES = 20, 10_000  # more frames than this means a mistyped time


class TimeError(ValueError):
    """Rows of one sequence whose times fit no grid."""

    def __init__(self, sequence: int, rows: Sequence[int], complaint: str) -> None:
        super().__init__(sequence, rows, complaint)
        self.sequence, self.rows, self.complaint = sequence, rows, complaint

    def __str__(self) -> str:
        return self.for_rows(range(max(self.rows, default=0) + 1))

    def for_rows(self, numbers: Any) -> str:
        """The message, with the rows numbered as in the file that they came from."""
        rows = " and ".join(str(numbers[row]) for row in self.rows)
        return f"rows {rows} {self.complaint}" if rows else self.complaint


class RepeatedTimeError(TimeError):
    pass


@dataclass(frozen=True)
class Timeline:
    """Where the rows of one sequence lie among its frames."""

    index: Index
    times: Index | None = None  # sorted; None if the rows are simply consecutive
    frames: Array | None = None  # of `times`
    calendar: Calendar | None = None
    positions: Array | None = None  # each row's frame, if not its own number; -1 for none
    strays: list[int] = field(
        default_factory=list
    )  # rows that repeat a time or lie between two steps

    def __len__(self) -> int:
        return len(self.index) if self.frames is None else int(self.frames[-1]) + 1

    def labels(self, start: int, stop: int) -> Index:
        """The labels of frames, typed as the index. Those from `len(self)` on are future ones."""
        own, with_series = split_index(self.index)
        if self.calendar is not None:
            return with_series(in_form_of(own, self.times_of(start, stop)))
        if stop <= len(own):
            return self.index[start:stop]
        first, step = (own.start, own.step) if isinstance(own, pd.RangeIndex) else (0, 1)
        return with_series(pd.RangeIndex(first + start * step, first + stop * step, step))

    def times_of(self, start: int, stop: int) -> Index:
        """The times of frames. One without a row is extrapolated from the last row before it."""
        assert self.times is not None
        assert self.frames is not None
        frames = np.arange(start, stop)
        rows = np.searchsorted(self.frames, frames, side="right") - 1
        steps = frames - self.frames[rows]
        if not steps.any():
            return self.times[rows]
        assert self.calendar is not None
        new = self.calendar.after(self.times, rows[steps > 0], steps[steps > 0])
        places = np.where(steps > 0, len(self.times) + np.cumsum(steps > 0) - 1, rows)
        return self.times.append(new)[places]

    def on_grid(self) -> tuple[Array, Index]:
        """Each row's frame, and a label for every frame."""
        if self.positions is None:
            return np.arange(len(self)), self.index
        return self.positions, self.labels(0, len(self))

    def first_from(self, time: Any) -> int:
        """The frame of the first row at or after `time`, or else the end."""
        own = split_index(self.index)[0]
        times = None if isinstance(own, pd.PeriodIndex) else as_times(own)
        if times is not None and times.dtype.kind == "M":
            own, time = times, pd.Timestamp(time)
            if time.tz is None:
                time = time.tz_localize(times.tz, ambiguous=True, nonexistent="shift_forward")
        later = np.asarray(own >= time)
        frames = np.arange(len(later)) if self.positions is None else self.positions
        return int(frames[later & (frames >= 0)].min(initial=len(self)))

    def rows(self, ahead: int) -> Array:
        """The row of each frame, or -1 for a skipped step. `ahead` more follow the last row."""
        positions = np.arange(len(self.index)) if self.positions is None else self.positions
        rows = np.r_[np.full(len(self), -1), len(positions) + np.arange(ahead)]
        rows[positions[positions >= 0]] = np.flatnonzero(positions >= 0)
        return np.asarray(rows)

    def find(self, labels: Index, ahead: int, what: str) -> Array | None:
        """The row of `labels` for each frame and `ahead` more; None if they cannot match by time.

        A skipped step that has no row gets -1. Any other frame without a row is an error.
        """
        needed = self.rows(ahead) >= 0
        own, theirs = split_index(self.index)[0], split_index(labels)[0]
        times = as_times(theirs)
        if self.calendar is None or times is None or counts_rows(own) or counts_rows(theirs):
            wanted = split_index(self.labels(0, len(self) + ahead))[0]
            rows: Array = theirs.get_indexer(wanted) if theirs.is_unique else np.array([-1])
            if not (absent := needed & (rows < 0)).any():
                return rows
            by_row = len(theirs) == len(own) + ahead and theirs[: len(own)].equals(own)
            if by_row or counts_rows(own) or counts_rows(theirs):
                return None
            raise ValueError(f"{what} have no single row for {wanted[int(absent.argmax())]}")
        if times.duplicated().mean() > STRAYS:
            raise ValueError(f"{what} have repeated times, such as {times[times.duplicated()][0]}")
        wanted = self.times_of(0, len(self) + ahead)
        naive = all(isinstance(one, pd.DatetimeIndex) and one.tz is None for one in (own, theirs))
        if naive and wanted.tz != times.tz:
            wanted, times = in_form_of(own, wanted), theirs  # only one may have been given a zone
        return _rows_at(wanted, needed, times, what)


def _rows_at(wanted: Index, needed: Array, times: Index, what: str) -> Array:
    """Match times to rows with a tolerance, since rounding and jitter differ between tables."""
    kinds = {one.dtype.kind.replace("i", "f") for one in (wanted, times)}
    zoned = {getattr(one, "tz", None) is not None for one in (wanted, times)}
    if len(kinds) > 1 or len(zoned) > 1 or not len(times):
        raise ValueError(f"{what} have no row for {wanted[0]}; their index holds {times.dtype}")
    order = np.flatnonzero(~times.duplicated())
    order = order[times[order].argsort()]
    nearest = order[times[order].get_indexer(wanted, method="nearest")]
    gaps = (wanted[1:] - wanted[:-1]).to_numpy()
    gaps = gaps[gaps > np.zeros_like(gaps)]
    errors = np.abs((times[nearest] - wanted).to_numpy())
    wrong = errors > (gaps.min() * JITTER / 2 if len(gaps) else np.zeros_like(errors))
    if (wrong & needed).any():
        absent = wanted[int((wrong & needed).argmax())]
        later = times[times > absent]
        found = f"their next is {later.min()}" if len(later) else f"they end at {times.max()}"
        raise ValueError(f"{what} have no row for {absent}; {found}")
    return np.where(wrong, -1, nearest)


def place(
    indexes: Sequence[Index], calendar: Calendar | None = None, values: Sequence[Any] = ()
) -> tuple[list[Timeline], Calendar | None]:
    """Each sequence's timeline, and the calendar that they share: `calendar`, or else their own.

    If `values` are given, an empty row at a time when the calendar is closed is dropped.
    """
    sequences = [_sorted(number, index) for number, index in enumerate(indexes)]
    whose = "the model's" if calendar else "the other sequences'"
    dated = [one[0] for one in sequences if one is not None and not counts_rows(one[0])]
    if calendar is None and dated:
        calendar = learn([times for times in dated if _alike(times, dated[0])])
    timelines = []
    for number, (index, sequence) in enumerate(zip(indexes, sequences, strict=True)):
        if sequence is None:
            timelines.append(Timeline(index))
            continue
        times, order = sequence
        shared = calendar is not None and calendar.counts(times) and not counts_rows(times)
        own = calendar if shared else learn([times]) or _of_one_period(index)
        if own is None:
            timelines.append(Timeline(index))
            continue
        times = own.local(times)
        own, closed = suited_to(own, times), own.closed(times)
        if values and closed.any():
            kept = ~(closed & _are_empty(values[number][order], closed))
            times, order = (times[kept], order[kept]) if kept.any() else (times, order)
        kept, frames = _frames(number, times, order, own, whose)
        positions, strays = np.full(len(index), -1), np.delete(order, kept).tolist()
        if strays:  # assign each to its nearest frame
            elapsed = np.r_[0, np.cumsum(intervals(times))]
            positions[order], times = (
                np.rint(np.interp(elapsed, elapsed[kept], frames)),
                times[kept],
            )
        positions[order[kept]] = frames
        moved = None if np.array_equal(positions, np.arange(len(index))) else positions
        timelines.append(Timeline(index, times, frames, own, moved, strays))
    return timelines, calendar


def on_frames(
    rows: Array,
    positions: Array,
    n_frames: int,
    labelled: Any,
    periods: list[float],
    rounded: bool = True,
) -> Array:
    """The values of each frame: NaN if it has no row, and the mean if it has several.

    Columns that are `labelled` take the last code, and angles the circular mean. `periods` has
    those of the known angles, and NaN for other columns. With `rounded`, a column of whole numbers
    stays one, so that a repeated row does not change its kind.
    """
    frames = np.full((n_frames + 1, rows.shape[1]), np.nan, np.result_type(rows.dtype, np.float32))
    frames[positions] = rows  # the spare frame takes the rows at -1
    if (shared := (np.bincount(positions + 1)[positions + 1] > 1) & (positions >= 0)).any():

        def by_frame(values: Array) -> Any:
            return pd.DataFrame(values, dtype=float).groupby(positions[shared])

        groups, whole = by_frame(rows[shared]), rounded & ~(rows % 1 > 0).any(axis=0)
        means, circles = (
            groups.mean(),
            _circles_in(rows[np.argsort(positions, kind="stable")], periods),
        )
        if circles.is_angle.any():
            around = circles.mean(rows[shared], lambda x: by_frame(x).mean().to_numpy())
            means.loc[:, circles.is_angle] = around[:, circles.is_angle]
        frames[means.index] = np.where(whole, means.round(), means)
        frames[np.ix_(np.array(means.index), list(labelled))] = groups.last()[list(labelled)]
    return frames[:-1]


def _circles_in(rows: Array, periods: list[float]) -> Circles:
    """The known angles, and the columns that training would take for angles."""
    found = Circles.of(_core.find_angles(_core.Data((rows.astype(float, copy=False),), (), [])))
    period = np.where(np.isnan(periods), found.period, periods) if periods else found.period
    return Circles(np.where((rows < -period / 1000).any(axis=0), -period / 2, 0), period)


def about_strays(rows: Sequence[int]) -> str:
    return (
        f"merged {len(rows):,} rows, from row {min(rows)}, that repeat a time or lie between two "
        "steps, into the nearest frame"
    )


def _are_empty(rows: Array, closed: Array) -> Any:
    """Which rows hold no values. Without values, a few rows in closed slots count as data."""
    return pd.isna(rows).all(axis=1) if rows.shape[1] else _exceed_strays(closed)


def _exceed_strays(closed: Array) -> bool:
    return bool(closed.sum() > max(1, STRAYS * len(closed)))


def _alike(times: Index, other: Index) -> bool:
    if times.dtype.kind in "if":
        return other.dtype.kind in "if" and times.name == other.name
    return bool(times.dtype.kind == other.dtype.kind)


def _of_one_period(index: Index) -> Calendar | None:
    if not isinstance(index, pd.PeriodIndex):
        return None
    return learn([as_times(pd.period_range(index[0], periods=3))])


def _sorted(number: int, index: Index) -> tuple[Index, Array] | None:
    """The times in order, and the row that each came from."""
    try:
        times = as_times(split_index(index)[0]) if len(index) else None
    except ValueError as error:
        raise TimeError(number, [], str(error)) from error
    if times is None:
        return None
    order = np.arange(len(times))
    if not times.is_monotonic_increasing:
        order = times.argsort(kind="stable")
        times = times[order]
    if (repeated := intervals(times) == 0).sum() > STRAYS * len(repeated):
        at = int(repeated.argmax())
        raise RepeatedTimeError(
            number, order[at : at + 2].tolist(), f"have the same time, {times[at]}"
        )
    return times, order


def _frames(
    number: int, times: Index, order: Array, calendar: Calendar, whose: str
) -> tuple[Array, Array]:
    """Which of the sorted times are on the grid, and their frames, counted from the first."""

    def refuse(interval: Any, complaint: str) -> TimeError:
        pair = slice(int(interval), int(interval) + 2)
        shown = " and ".join(map(str, times[pair]))
        return TimeError(number, order[pair].tolist(), f"({shown}) {complaint}")

    kept, exact = np.arange(len(times)), calendar.steps(times)
    wrong = misfits(exact)
    while not wrong.any() and len(short := np.flatnonzero(np.rint(exact) <= 0)):
        # Of two rows that are too close, the off-grid one is that which fits its other neighbour
        # worse.
        errors = np.r_[JITTER / 2, np.abs(exact - np.maximum(np.rint(exact), 1)), JITTER / 2]
        rest = np.delete(np.arange(len(kept)), short + (errors[short + 2] >= errors[short]))
        kept, times, order = kept[rest], times[rest], order[rest]
        exact = calendar.steps(times)
    steps = np.rint(exact)
    singles = exact[steps == 1]
    strays = calendar.closed(times)
    another_step = _exceed_strays(strays)
    if len(steps) > 2:
        another_step |= len(singles) < SINGLE_STEPS * len(steps)
    if len(singles) > 2:
        noise = 0.02 + JITTER / len(singles) + 3 * singles.std() / np.sqrt(len(singles))
        another_step |= abs(singles.mean() - 1) > noise
    if wrong.any() or another_step:
        own = learn([times])
        if own is not None and str(own) != str(calendar) and not misfits(own.steps(times)).any():
            message = f"its time step is {own}, but {whose} is {calendar}; resample it"
            raise TimeError(number, [], message)
        raise refuse(
            (wrong if wrong.any() else strays[1:] if strays.any() else steps != 1).argmax(),
            f"are not a whole number of time steps apart, on a step of {calendar}; "
            "resample it, as the option step does for a file",
        )
    if steps.sum() > _FRAMES_PER_ROW * len(times) + _SPARE_FRAMES:
        raise refuse(
            steps.argmax(),
            f"are {steps.max():,.0f} time steps apart, in a table of {len(times):,} rows; "
            "correct the time, or split the table into sequences",
        )
    return kept, np.concatenate([[0], np.cumsum(steps)]).astype(np.int64)
