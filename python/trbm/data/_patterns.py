"""Learn a calendar from the times of some sequences."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from trbm.data._arrays import Array
from trbm.data._calendars import (
    DAY,
    NEAR_DAYS,
    SECOND,
    THURSDAY,
    UNITS,
    WEEKDAYS,
    Calendar,
    Even,
    Frequency,
    Monthly,
    Weekly,
    intervals,
    slots_of,
)
from trbm.data._times import Index, wall_clock, zone_name

JITTER = 0.4  # how far an interval may be from a whole number of steps
# At least this fraction of the intervals must be one step, so that a stray row cannot set a finer
# grid.
SINGLE_STEPS = 0.1
# The share of rows that may repeat a time, lie between steps or fall in closed slots, as when a
# logger restarts or a shop opens one Sunday.
STRAYS = 0.1
_RARE = 20  # a slot with a row in at most 1 of this many cycles counts as closed
_SLOTS_PER_ROW = 500  # times that are sparser than this show no weekly pattern


def learn(sequences: list[Index]) -> Calendar | None:
    """The calendar of sorted times of one kind; None if no sequence has an interval."""
    distinct = (times if times.is_unique else times.unique() for times in sequences)
    sequences = [times for times in map(_extended, distinct) if len(times) > 1]
    if not sequences:
        return None
    first, elapsed = sequences[0], np.concatenate([intervals(times) for times in sequences])
    step = _usual_step(elapsed)
    calendar: Calendar = Even(step=step, clock="elapsed" if first.dtype.kind in "mM" else "number")
    if first.dtype.kind == "M" and step >= 1:
        walls = [wall_clock(times) for times in sequences]
        calendar = (
            _monthly(walls)
            or _weekly(sequences, walls, elapsed, _nominal(step))
            or _even(walls, elapsed, step)
        )
    if _needs_frequency(calendar, first) and all(one.freq == first.freq for one in sequences):
        calendar = Frequency.of(first.freq)
    name = None if first.name is None else str(first.name)
    return replace(calendar, name=name, zone=zone_name(first))


def suited_to(calendar: Calendar, times: Index) -> Calendar:
    """Adapt a monthly calendar to times that label each month by another day, such as its last."""
    if not isinstance(calendar, Monthly):
        return calendar
    days = slots_of(wall_clock(times), DAY)[0]
    misses = np.count_nonzero(calendar.distances(days))
    own = _day_of_month(days) if misses else None
    if own is None or own.offset.startswith("SM") != calendar.offset.startswith("SM"):
        return calendar
    if misses - np.count_nonzero(own.distances(days)) < min(2, len(days)):
        return calendar  # a single shifted date, as on a holiday, is no new rule
    return replace(calendar, offset=own.offset, shift=own.shift)


def misfits(steps: Array) -> Array:
    """Mark the intervals (in steps) that are off the grid, unless few enough to be strays."""
    whole = np.rint(steps)
    wrong = (whole <= 0) | ((whole <= 2) & (np.abs(steps - whole) > JITTER))
    return np.asarray(wrong & (wrong.sum() > STRAYS * len(steps)))


def _needs_frequency(calendar: Calendar, times: Index) -> bool:
    """Whether the times have a `freq` that the calendar does not follow exactly."""
    frequency, rows = getattr(times, "freq", None), np.arange(len(times) - 1)
    if frequency is None or isinstance(frequency, pd.offsets.Tick | pd.offsets.Day):
        return False
    if getattr(frequency, "holidays", ()) and not isinstance(calendar, Weekly):
        return True
    follows = (calendar.after(times, rows, np.ones_like(rows)) == times[1:]).all()
    return not (follows and (np.rint(calendar.steps(times)) == 1).all())


def _extended(times: Index) -> Index:
    """Extend a short index by its `freq`, which shows more of the pattern than a few rows do."""
    frequency = getattr(times, "freq", None)
    if frequency is None or not len(times) or frequency.n < 0:
        return times
    if isinstance(frequency, pd.offsets.Tick | pd.offsets.Day):
        return times if len(times) > 1 else times.insert(1, times[0] + frequency)
    end = max(times[-1], times[0] + 24 * frequency, times[0] + pd.Timedelta(weeks=8))
    return pd.date_range(times[0], end, freq=frequency, name=times.name)


def _usual_step(gaps: Array) -> float:
    """Estimate the time step from the intervals between rows.

    It tries the median, then lower quantiles, and takes the first of which the intervals are
    multiples. If none fits, it returns the estimate from the median.
    """
    attempts = []
    for share in (0.5, 0.25, SINGLE_STEPS / 2):
        guess = np.quantile(gaps, share, method="lower")
        near = gaps[np.abs(gaps - guess) <= guess * JITTER]
        # The mean, unlike the median, is right for 30 Hz written in whole milliseconds.
        step = float(guess if (near == guess).mean() >= 0.9 else near.mean())
        if not misfits(gaps / step).any() and (np.rint(gaps / step) == 1).mean() >= SINGLE_STEPS:
            return step
        attempts.append(step)
    return attempts[0]


def _nominal(seconds: float) -> int:
    """Round a measured step to whole days, hours or minutes if within 2%, else to seconds."""
    rounded = (round(seconds / unit) * unit for unit in UNITS.values())
    return next((step for step in rounded if abs(step - seconds) < 0.02 * seconds), round(seconds))


def _even(walls: list[Array], elapsed: Array, step: float) -> Even:
    """A constant step. Across daylight saving, days follow the wall clock and hours do not."""
    nominal = _nominal(step)
    if nominal > UNITS["hour"]:
        on_wall = sum(int((np.diff(wall) % (nominal * SECOND) == 0).sum()) for wall in walls)
        if on_wall + (nominal % UNITS["day"] == 0) > (elapsed % nominal == 0).sum():
            return Even(step=nominal, clock="wall")
    return Even(step=step, clock="elapsed")


def _monthly(walls: list[Array]) -> Monthly | None:
    if min(np.diff(wall).min() for wall in walls) < 10 * DAY:
        return None
    sequences = [slots_of(wall, DAY)[0] for wall in walls]
    days, gaps = np.concatenate(sequences), np.concatenate([np.diff(days) for days in sequences])
    calendar = _day_of_month(days)
    if calendar is None or (not (gaps % gaps.min()).any() and calendar.distances(days).any()):
        return None  # every 14, 28 or 30 days only looks like months for a while
    counts = np.concatenate([np.diff(calendar.nearest(days)[1]) for days in sequences])
    return replace(calendar, step=int(np.gcd.reduce(counts))) if counts.all() else None


def _day_of_month(days: Array) -> Monthly | None:
    """The monthly rule that matches most of these days exactly, and all within NEAR_DAYS."""
    dates = pd.DatetimeIndex(days.astype("M8[D]"))
    day, weekday = int(np.median(dates.day)), WEEKDAYS[int(np.median(dates.day_of_week))].upper()
    rules = [(offset, 0) for offset in ("ME", "MS", "BME", "BMS")] + [("MS", day - 1)]
    rules += [(f"WOM-{min((day + 6) // 7, 4)}{weekday}", 0)]
    misses = {}
    for offset, shift in [*rules, ("SMS", 0), ("SME", 0)]:
        calendar = Monthly(step=1, offset=offset, shift=shift)
        if not (distances := calendar.distances(days)).any():
            return calendar
        if distances.max() <= NEAR_DAYS:
            misses[calendar] = np.count_nonzero(distances)
    return min(misses, key=misses.__getitem__, default=None)


def _weekly(sequences: list[Index], walls: list[Array], elapsed: Array, step: int) -> Weekly | None:
    if step > 5 * UNITS["day"]:
        return None
    week, length = None, step * SECOND
    if (np.rint(elapsed / step) * step != elapsed).any():
        # Perhaps fixed times at uneven intervals, as on Mon, Wed and Fri
        finest = int(np.gcd.reduce(np.concatenate([[DAY], *map(np.diff, walls)])))
        if finest < length and finest % (60 * SECOND) == 0:
            week = _open_slots(walls, finest, well_used=True)
    if week is None and DAY % length == 0 and elapsed.max() > 1.5 * step:
        week = _open_slots(walls, length, well_used=False)
    if week is None:
        return None
    edges = np.flatnonzero(np.diff(week, prepend=False, append=False))
    holidays: Any = getattr(sequences[0].freq, "holidays", ())
    calendar = Weekly(
        step=7 * UNITS["day"] // len(week),
        open=edges.reshape(-1, 2).tolist(),
        holidays=np.unique(np.array(holidays, "M8[D]").astype(np.int64)).tolist(),
    )
    return None if any(calendar.closed(times).mean() > STRAYS for times in sequences) else calendar


def _open_slots(walls: list[Array], length: int, well_used: bool) -> Array | None:
    """Which slots of the week are in use; None if the times show no closed slot."""
    per_day = DAY // length
    sequences = [slots_of(wall, length)[0] + THURSDAY * per_day for wall in walls]
    slots = np.concatenate(sequences)
    start = slots.min() // (7 * per_day) * 7 * per_day
    n_weeks = (slots.max() - start) // (7 * per_day) + 1
    if n_weeks * 7 * per_day > _SLOTS_PER_ROW * len(slots):
        return None
    seen, due = np.zeros((2, n_weeks, 7, per_day), bool)
    seen.reshape(-1)[slots - start] = True
    for own in sequences:
        due.reshape(-1)[own[0] - start : own[-1] - start + 1] = True
    weekdays = _closed(seen.any(2), due.any(2), 2)
    hours = _closed(seen.reshape(-1, per_day), due.reshape(-1, per_day), 2)
    closed = weekdays[:, None] | hours
    due &= ~closed & seen.any(2, keepdims=True)
    closed = closed.reshape(-1) | _closed(seen.reshape(n_weeks, -1), due.reshape(n_weeks, -1), 3)
    if well_used:
        hits, chances = seen.sum(0).reshape(-1), due.sum(0).reshape(-1)
        if hits[closed].any() or (2 * hits <= chances).reshape(-1)[~closed].any():
            return None
    return ~closed if closed.any() and not closed.all() else None


def _closed(seen: Array, due: Array, fewest_chances: int) -> Array:
    """In a table of cycles x slots, the slots that are empty more often than chance explains."""
    due = due & seen.any(1, keepdims=True)
    hits, chances = (seen & due).sum(0), due.sum(0)
    tried, allowed = chances >= fewest_chances, chances // _RARE
    empty = tried & (hits <= allowed)
    missed = ((chances - hits)[~empty].sum() + 1) / (chances[~empty].sum() + 2)
    log_odds = allowed * np.log(np.maximum(chances, 1)) + (chances - allowed) * np.log(missed)
    by_chance = np.exp(np.minimum(log_odds[tried], 0)).sum()
    return np.asarray(empty & (by_chance < 0.05 * empty.sum()))
