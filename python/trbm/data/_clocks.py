"""Ways to count time, each chosen so that a table's regular step is a constant number of ticks."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Ticks = NDArray[np.float64]
Times = Any  # a pandas index, whose class depends on the clock

_DAY = np.timedelta64(1, "D")


class Clock(Protocol):
    def ticks(self, times: Times) -> Ticks:
        """Time since the first of the sorted `times`."""

    def advance(self, times: Times, ticks: Ticks) -> Times:
        """Each of `times`, that many ticks later."""


class _Numbers:
    def ticks(self, times: Times) -> Ticks:
        return np.asarray(times - times[0], dtype=np.float64)

    def advance(self, times: Times, ticks: Ticks) -> Times:
        return times + (ticks if times.dtype.kind == "f" else np.rint(ticks).astype(np.int64))


class _Periods:
    def ticks(self, times: Times) -> Ticks:
        return np.asarray(times.asi8 - times.asi8[0], dtype=np.float64)

    def advance(self, times: Times, ticks: Ticks) -> Times:
        return times.from_ordinals(times.asi8 + np.rint(ticks).astype(np.int64), freq=times.freq)


class _Elapsed(_Periods):
    def advance(self, times: Times, ticks: Ticks) -> Times:
        return times + np.rint(ticks).astype(np.int64).astype(f"m8[{times.unit}]")


class _Days:
    """Dates on the wall calendar, where a day across a change of the clocks is still one day."""

    def ticks(self, times: Times) -> Ticks:
        count = self._count(_dates(times))
        return np.asarray(count - count[0], dtype=np.float64)

    def advance(self, times: Times, ticks: Ticks) -> Times:
        dates = _dates(times)
        later = times.tz_localize(None) + (self._add(dates, np.rint(ticks).astype(int)) - dates)
        return later.tz_localize(
            times.tz, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward"
        )

    def _count(self, dates: Any) -> Any:
        return dates.astype(np.int64)

    def _add(self, dates: Any, count: Any) -> Any:
        return dates + count * _DAY


class _BusinessDays(_Days):
    def _count(self, dates: Any) -> Any:
        return np.busday_count(dates[0], dates)

    def _add(self, dates: Any, count: Any) -> Any:
        return np.busday_offset(dates, count)


class _Months(_Days):
    def __init__(self, day: np.timedelta64) -> None:
        self._day = day  # since the first of the month; a shorter month ends earlier

    def _count(self, dates: Any) -> Any:
        return dates.astype("M8[M]").astype(np.int64)

    def _add(self, dates: Any, count: Any) -> Any:
        months = dates.astype("M8[M]") + count
        return np.minimum(months + self._day, (months + 1) - _DAY)


def _dates(times: Times) -> Any:
    return times.tz_localize(None).to_numpy().astype("M8[D]")


def clock_for(times: Times) -> Clock:
    """The clock that suits a sorted index of at least two distinct times."""
    if times.dtype.kind in "iuf":
        return _Numbers()
    if times.dtype.kind == "m":
        return _Elapsed()
    if times.dtype.kind != "M":
        return _Periods()
    wall, dates = times.tz_localize(None).to_numpy(), _dates(times)
    if np.ptp(wall - dates) > np.timedelta64(2, "h") or (np.diff(dates) < _DAY).any():
        return _Elapsed()
    days = np.diff(dates) // _DAY
    if days.min() >= 28 and times.is_month_end.all():
        return _Months(30 * _DAY)
    day_of_month = dates - dates.astype("M8[M]")
    if days.min() >= 26 and np.ptp(day_of_month) <= 3 * _DAY and (days % 28).any():
        return _Months(np.sort(day_of_month)[len(dates) // 2])
    weekends = np.diff(times.day_of_week) < 0
    if days.min() == 1 and np.is_busday(dates).all() and weekends.sum() >= 2:
        return _BusinessDays()
    return _Days()
