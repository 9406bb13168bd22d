"""Calendars: the times at which a series has frames. Each is a few JSON values in a model file."""

import json
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from trbm.data._arrays import Array
from trbm.data._times import Index, from_wall_clock, wall_clock, zone_name

SECOND = 1_000_000  # wall clocks count microseconds
DAY = 86_400 * SECOND
UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
THURSDAY = 3  # the weekday of 1 January 1970, where Monday is 0
NEAR_DAYS = 4  # a monthly row may be this far from its date, as over Easter


@dataclass(frozen=True, kw_only=True)
class Calendar(ABC):
    step: float
    name: str | None = None  # of the index
    zone: str | None = None

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Calendar":
        kinds: dict[str, Any] = {kind.__name__: kind for kind in (Even, Weekly, Monthly, Frequency)}
        try:
            fields = dict(record)
            calendar: Calendar = kinds[fields.pop("kind")](**fields)
            if not calendar.step > 0:
                raise ValueError("its step is not positive")
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the model's calendar is damaged: {error}") from error
        return calendar

    def record(self) -> dict[str, Any]:
        return {"kind": type(self).__name__, **asdict(self)}

    def counts(self, times: Index) -> bool:
        """Whether the step is in the units of these times."""
        return bool(times.dtype.kind == "M")

    def local(self, times: Index) -> Index:
        """Convert times in UTC or at a fixed offset to the calendar's time zone."""
        placeless = getattr(times, "tz", None) is not None and zone_name(times) is None
        return times.tz_convert(self.zone) if self.zone and placeless else times

    def closed(self, times: Index) -> Array:
        """Which of the times fall where the calendar has no frame."""
        return np.zeros(len(times), bool)

    @abstractmethod
    def steps(self, times: Index) -> Array:
        """The intervals between sorted times, in steps."""

    @abstractmethod
    def after(self, times: Index, rows: Array, steps: Array) -> Index:
        """The time that is so many steps after each of `times[rows]`."""


@dataclass(frozen=True, kw_only=True)
class Even(Calendar):
    """A constant step: of plain numbers, of elapsed seconds, or of seconds on the wall clock."""

    clock: str

    def __str__(self) -> str:
        return f"{self.step:.6g}" if self.clock == "number" else _duration(self.step)

    def counts(self, times: Index) -> bool:
        if self.clock == "number":  # plain numbers have no unit, so compare the index names
            return times.dtype.kind in "if" and str(times.name) == str(self.name)
        return times.dtype.kind in ("M" if self.clock == "wall" else "mM")

    def steps(self, times: Index) -> Array:
        if self.clock == "wall":
            return np.diff(wall_clock(times)) / (self.step * SECOND)
        return intervals(times) / self.step

    def after(self, times: Index, rows: Array, steps: Array) -> Index:
        start, span = times[rows], steps * self.step
        if self.clock == "number":
            whole = times.dtype.kind == "i" and self.step >= 1
            return start + (np.rint(span).astype(np.int64) if whole else span)
        if self.clock == "wall":
            return from_wall_clock(wall_clock(start) + np.rint(span * SECOND).astype(int), times)
        ticks = np.rint(span * _ticks_per_second(times))
        return start + ticks.astype(np.int64).astype(f"m8[{times.unit}]")


@dataclass(frozen=True, kw_only=True)
class Weekly(Calendar):
    """The week cut into slots of `step` seconds, of which only some are frames."""

    open: list[list[int]]  # runs of slots, [start, stop), from Monday's midnight
    holidays: list[int] = field(default_factory=list)  # days since 1970

    def __str__(self) -> str:
        week = self._week().reshape(7, -1)
        days = ", ".join(np.array(WEEKDAYS)[week.any(1)]) if not week.any(1).all() else "every day"
        if week.any(0).all():
            return f"{_duration(self.step)} ({days})"
        start, stop = (np.flatnonzero(week.any(0))[[0, -1]] + [0, 1]) * int(self.step) // 60
        hours = " to ".join(f"{minute // 60:02}:{minute % 60:02}" for minute in (start, stop))
        return f"{_duration(self.step)} ({days}, {hours})"

    def closed(self, times: Index) -> Array:
        return ~self._is_open(self._slots(times)[0])

    def steps(self, times: Index) -> Array:
        slots, offsets = self._slots(times)
        week = self._week()
        weeks, within = np.divmod(slots + THURSDAY * len(week) // 7, len(week))
        before = weeks * week.sum() + (np.cumsum(week) - week)[within]
        if self.holidays:
            days = np.array(self.holidays)[:, None] * (len(week) // 7) + np.arange(len(week) // 7)
            before -= np.searchsorted(days[self._in_week(days)], slots)
        # A row in a closed slot is a frame of its own.
        steps = np.diff(before) + ~self._is_open(slots[:-1]) + np.diff(offsets) / self._length
        return np.where(np.diff(slots) > 0, steps, intervals(times) / self.step)

    def after(self, times: Index, rows: Array, steps: Array) -> Index:
        slots, offsets = self._slots(times)
        week, starts = self._week(), slots[rows]
        weeks = steps.max() // week.sum() + 2
        while True:  # widen the span until it has enough open slots, despite holidays
            span = np.arange(starts.min(), starts.max() + weeks * len(week))
            frames = span[self._is_open(span)]
            places = np.searchsorted(frames, starts, "right") + steps - 1
            if places.max() < len(frames):
                phase = int(np.median(offsets))
                return from_wall_clock(frames[places] * self._length + phase, times)
            weeks *= 2

    @property
    def _length(self) -> int:
        return round(self.step * SECOND)

    def _slots(self, times: Index) -> tuple[Array, Array]:
        return slots_of(wall_clock(times), self._length)

    def _week(self) -> Array:
        week = np.zeros(7 * DAY // self._length, bool)
        for start, stop in self.open:
            week[start:stop] = True
        return week

    def _in_week(self, slots: Array) -> Array:
        week = self._week()
        return np.asarray(week[(slots + THURSDAY * len(week) // 7) % len(week)])

    def _is_open(self, slots: Array) -> Array:
        return self._in_week(slots) & ~np.isin(slots // (DAY // self._length), self.holidays)


@dataclass(frozen=True, kw_only=True)
class Monthly(Calendar):
    """Every `step`-th date of a pandas offset, such as month ends, or `shift` days after it."""

    offset: str
    shift: int = 0

    def __str__(self) -> str:
        unit = "half month" if self.offset.startswith("SM") else "month"
        return _counted(self.step, unit)

    def distances(self, days: Array) -> Array:
        """From each day to the nearest of the offset's dates."""
        dates, nearest = self.nearest(days)
        return np.asarray(np.abs(dates[nearest] - days))

    def nearest(self, days: Array, years_ahead: int = 0) -> tuple[Array, Array]:
        first, last = np.array([days.min(), days.max()], "M8[D]").astype("M8[Y]").astype(int) + 1970
        dates = _dates(self.offset, self.shift, first - 1, last + 1 + years_ahead)
        return dates, np.searchsorted((dates[1:] + dates[:-1]) / 2, days)

    def steps(self, times: Index) -> Array:
        days = slots_of(wall_clock(times), DAY)[0]
        far = self.distances(days) > NEAR_DAYS
        steps = np.diff(self.nearest(days)[1]) / self.step
        return np.where(far[1:] | far[:-1] | (steps % 1 != 0), 0, steps)

    def after(self, times: Index, rows: Array, steps: Array) -> Index:
        days, offsets = slots_of(wall_clock(times), DAY)
        ahead = steps * int(self.step)
        dates, nearest = self.nearest(days[rows], int(ahead.max()) // 12)
        return from_wall_clock(dates[nearest + ahead] * DAY + int(np.median(offsets)), times)


@dataclass(frozen=True, kw_only=True)
class Frequency(Calendar):
    """The `freq` of an index: `step` times a pandas offset, given by its class and arguments."""

    offset: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, offset: Any) -> "Frequency":
        arguments = {key: x for key, x in offset.kwds.items() if key not in ("calendar", "offset")}
        # pandas reads holidays, and opening hours without their seconds, back from text.
        arguments = json.loads(json.dumps(arguments, default=lambda x: str(x).removesuffix(":00")))
        return cls(step=offset.n, offset=type(offset).__name__, arguments=arguments)

    def __str__(self) -> str:
        return str(self._offset().freqstr)

    def steps(self, times: Index) -> Array:
        return np.diff(self._places(times, 1)[0])

    def after(self, times: Index, rows: Array, steps: Array) -> Index:
        places, grid = self._places(times, int(steps.max()) + 1)
        return from_wall_clock(grid[np.rint(places[rows]).astype(int) + steps], times)

    def _offset(self) -> Any:
        return getattr(pd.offsets, self.offset)(int(self.step), **self.arguments)

    def _places(self, times: Index, ahead: int) -> tuple[Array, Array]:
        """The times' positions among the offset's dates, and those dates with `ahead` more."""
        offset, local = self._offset(), times.tz_localize(None)
        past = pd.date_range(offset.rollback(local[0]), local[-1], freq=offset)
        grid = wall_clock(past[:-1].append(pd.date_range(past[-1], periods=ahead + 1, freq=offset)))
        return np.interp(wall_clock(local), grid, np.arange(len(grid))), grid


def intervals(times: Index) -> Array:
    """The intervals between neighbouring times, in seconds or in the numbers' own unit."""
    if times.dtype.kind in "if":
        return np.asarray(np.diff(times.to_numpy()), np.float64)
    return np.asarray(np.diff(times.asi8) / _ticks_per_second(times))


def slots_of(wall: Array, length: int) -> tuple[Array, Array]:
    """The slot of that length that each time falls in, and how long after its start.

    Times that scatter around the start of a slot, as 23:59 and 00:01 do, all belong to it.
    """
    early = length // 2 if np.ptp(wall % length) > length // 2 else 0
    slots = (wall + early) // length
    return slots, wall - slots * length


def _ticks_per_second(times: Index) -> float:
    return float(np.timedelta64(1, "s") / np.timedelta64(1, times.unit))


@lru_cache(maxsize=64)
def _dates(offset: str, shift: int, first_year: int, last_year: int) -> Array:
    start, end = pd.Timestamp(f"{first_year:04}-01-01"), pd.Timestamp(f"{last_year:04}-12-31")
    dates = pd.date_range(start, end, freq=offset, unit="s").to_numpy().astype("M8[D]")
    next_months = (dates.astype("M8[M]") + np.timedelta64(1, "M")).astype("M8[D]").astype(np.int64)
    return np.asarray(np.minimum(dates.astype(np.int64) + shift, next_months - 1))


def _duration(seconds: float) -> str:
    unit = next((unit for unit, length in UNITS.items() if seconds % length == 0), "second")
    return _counted(seconds / UNITS[unit], unit)


def _counted(count: float, unit: str) -> str:
    return f"{count:.6g} {unit}{'' if count == 1 else 's'}"
