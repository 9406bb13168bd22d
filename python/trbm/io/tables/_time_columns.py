"""Find the columns that tell the time or count the rows. A name suggests one; its values decide."""

import re
from contextlib import suppress
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trbm.data import Array
from trbm.data._time_names import PARTS, SURE_NAMES, time_role
from trbm.data._times import Index
from trbm.io.tables import _dates, _spellings
from trbm.io.tables._column import Column, distinct
from trbm.io.tables._spellings import IS_CLOCK, IS_DATE, UNNAMED

_BOOKKEEPING = {
    "epoch",
    "unix",
    "step",
    "sample",
    "open time",
    "close time",
    "start time",
    "end time",
}
_FEWEST_COUNTED_ROWS = 10  # a shorter run of 1, 2, 3 may well be data


def find_time(columns: list[Column], series: Array) -> list[Column]:
    """The time columns, which order the rows within each of the `series`. There may be none."""
    columns = sorted(columns, key=lambda c: (c.words not in SURE_NAMES, c.words == "frame"))
    kinds = {column: _kind(column) for column in columns}
    dates, clocks = ([c for c in columns if kinds[c] == kind] for kind in ("date", "clock"))
    if len(dates) > 1 and dates[0].words not in SURE_NAMES:
        dates.sort(key=lambda column: _repeats([column], series))
    chosen = dates[:1] or _date_parts(columns)
    while len(chosen) > 1 and np.isnat(_calendar(chosen, slice(1000))).mean() > 0.1:
        chosen.pop()
    if dates or (chosen and PARTS[chosen[-1].words].startswith("day")):
        # Hours, minutes and seconds join a date only while it leaves rows with the same time.
        if clocks and _repeats(chosen, series):
            return [*chosen, clocks[0]]
        hours = [column for column in columns if column.words == "time" and column not in chosen]
        for part in _parts(columns, "hour", "minute", "second") or hours[:1]:
            needed = part.is_numeric and _repeats(chosen, series) > 0.2
            if not needed or np.isnan(_seconds(part)).mean() > 0.1:
                break
            chosen.append(part)
    if dates or len(chosen) > 1:
        return chosen
    tellers = [c for c in clocks + columns if _tells_time(c, c in clocks, columns, series)]
    counters = [c for c in columns if len(columns) > 1 and not series.any() and is_row_counter(c)]
    # pandas writes row numbers in a nameless column. If they are out of order, the user sorted the
    # rows on purpose, so they are not the time.
    return (tellers or [c for c in counters if c.words or _runs_one_way(c, series)])[:1]


def time_index(columns: list[Column], form: str | None = None, cells: Any = None) -> Index:
    """Each row's time. A `strptime` format reads the columns' `cells`, joined by spaces."""
    if form:
        used, times = columns, _dates.in_format(_joined(columns, cells), form)
        columns[0].refuse(np.asarray(times.isna()), f"does not fit the time_format {form!r}")
    elif len(used := _date_parts(columns)) > 1:
        times = _dates.checked(used[-1], _calendar(used, slice(None)))
    elif used := [column for column in columns if _kind(column) == "date"][:1]:
        times = _dates.stamps(used[0])
    elif len(used := columns) > 1:
        raise ValueError("the time columns hold no date, nor a year and a month")
    elif columns[0].is_numeric:
        numbers = columns[0].complete()
        times = pd.Index(_dates.numeric_dates(numbers, False, columns[0].shared))
        if times.hasnans or numbers.min() < 190_001:  # only digits such as 202401 need no name
            return pd.Index(numbers, name=columns[0].name)
    else:
        times = _dates.durations(columns[0])
    for column in (column for column in columns if column not in used):
        if column.is_numeric:
            column.refuse(np.isnan(_seconds(column)), "is no hour, minute or time like 1330")
            times = times + np.rint(_seconds(column) * 1e6).astype("m8[us]")
        else:
            times = _dates.at_clock(times, column, column.cells)
    with suppress(pd.errors.OutOfBoundsDatetime):  # the unit that this pandas reads dates in
        times = times.as_unit(pd.DatetimeIndex(["2000"]).unit) if times.unit == "us" else times
    return times.rename("time" if columns[1:] or UNNAMED in columns[0].name else columns[0].name)


def fitting(form: str, choices: list[list[Column]], cells: Any) -> list[Column]:
    """The first choice of columns whose first row is in the format `form`, or none."""
    fits = (x for x in choices if x and not _dates.in_format(_joined(x, cells[:1]), form).hasnans)
    return next(fits, [])


def _joined(columns: list[Column], cells: Any) -> Any:
    first, *others = (cells[column.name].astype("string").str.strip() for column in columns)
    return first.str.cat(others, " ") if others else first


def is_row_counter(column: Column, direction: int = 1) -> bool:
    """Whether it is a row counter: it rises by one, or has a counter's name and any order."""
    if not column.is_numeric:
        return False
    values, named = column.values[::direction], _spellings.COUNTER_NAME.fullmatch(column.words)
    if not named and not _FEWEST_COUNTED_ROWS <= len(values) <= values[-1] - values[0] + 1:
        return False
    steps = np.diff(np.sort(values) if named else values)
    whole = ((steps >= 1) & (steps == steps.round())).all()
    return bool(whole and (steps == 1).sum() > len(steps) * (0.5 if named else 0.9))


def repeats_time(column: Column, series: Array) -> bool:
    return column.words in SURE_NAMES | _BOOKKEEPING and _runs_one_way(column, series)


def series_column(time: list[Column], columns: list[Column], series: Array) -> Column | None:
    """Find a column that tells series apart: it has few labels, and no time repeats in one."""
    most = min(2 * np.bincount(_key(time, series)).max(), len(series) // 2)
    others = (column for column in columns if column not in time and column.words not in PARTS)
    few = (column for column in others if 1 < len(column.cells.unique()) <= most)
    return next((column for column in few if not _repeats([*time, column], series)), None)


def _kind(column: Column) -> str | None:
    """Whether most cells are a "date", or a "clock" with no date."""
    cells, named = column.sample, column.words in SURE_NAMES
    if column.is_numeric:
        if not (named or time_role(column.words) == "date"):
            return None
        dates = _dates.numeric_dates(
            column.values[:1000], named and "date" in column.words, column.shared
        )
        return "date" if np.isnat(dates).mean() < 0.1 else None
    if not column.is_text:
        return "clock" if pa.types.is_duration(column.cells.type) else "date"
    # 10.03.04 is a date or a time of day.
    dotted = [x for cell in cells if (x := re.fullmatch(r"(\d\d?)\.(\d\d)\.\d\d", cell))]
    dated = all(
        column.words != "time" and 0 < int(x[1]) < 32 and 0 < int(x[2]) < 13 for x in dotted
    )
    if dated and 2 * sum(map(bool, map(IS_DATE, cells))) >= len(cells):
        return "date"
    return "clock" if 2 * sum(map(bool, map(IS_CLOCK, cells))) >= len(cells) else None


def _parts(columns: list[Column], *wanted: str) -> list[Column]:
    """The columns named as each of `wanted`, up to the first that the table lacks."""
    found = {PARTS.get(column.words): column for column in reversed(columns)}
    return [found[part] for part in takewhile(found.__contains__, wanted)]


def _date_parts(columns: list[Column]) -> list[Column]:
    ways = (("month", "day"), ("day_of_year",), ("week",), ("quarter",))
    return max((_parts(columns, "year", *way) for way in ways), key=len)


def _calendar(columns: list[Column], rows: slice) -> Array:
    year, part, *day = (_with_month_names(column)[rows] for column in columns)
    kind = PARTS[columns[1].words]
    if kind in ("month", "quarter"):
        return _dates.calendar_dates(
            year, part if kind == "month" else 3 * part - 2, day[0] if day else 1
        )
    if kind == "week":
        return _dates.week_dates(year, part, columns[0].shared)
    return _dates.ordinal_dates(year, part)


def _with_month_names(column: Column) -> Array:
    if column.is_numeric:
        return column.values
    words = pc.utf8_slice_codeunits(pc.utf8_lower(column.cells.cast(pa.string())), 0, 3)
    names = ("q1", "q2", "q3", "q4") if PARTS[column.words] == "quarter" else _spellings.MONTHS
    return np.asarray(pc.index_in(words, pa.array(names)), np.float64) + 1


def _seconds(column: Column) -> Array:
    """A column of hours, minutes, seconds or times like 1330; NaN where a cell is none."""
    values, unit = column.values, {"minute": 60, "second": 1}.get(PARTS.get(column.words, ""), 3600)
    if unit == 3600 and column.words != "hr" and np.fmax.reduce(values) >= 100:
        values = np.where(values % 100 < 60, values // 100 + values % 100 / 60, np.nan)
    return np.where((values >= 0) & (values <= (24 if unit == 3600 else 60)), values * unit, np.nan)


def _key(columns: list[Column], series: Array) -> Array:
    """A number for each distinct combination of series and cells."""
    for codes, cells in (distinct(column.cells) for column in columns):
        series = series * len(cells) + codes
    return np.asarray(pd.factorize(series)[0])


def _repeats(columns: list[Column], series: Array) -> float:
    """The share of rows whose cells an earlier row of their series has."""
    return float(1 - (_key(columns, series).max() + 1) / len(series))


def _tells_time(column: Column, is_clock: bool, columns: list[Column], series: Array) -> bool:
    named = column.words in SURE_NAMES
    if is_clock:  # measured times, such as a running pace, do not advance steadily
        return named or _movement(_dates.durations(column).asi8, series)[0] >= 0.9
    if not time_role(column.words) or not column.is_numeric:
        return False
    values, repeats = column.values, _repeats([column], series)
    onward, even, moving = _movement(values, series)
    restarts = even > 0.75 and moving == 1 and column.words not in PARTS  # in each trial
    if named and (onward >= 0.9 or even > 0.6 or len(values) == 1):
        return True
    if restarts or (repeats < 0.5 and onward >= 0.9 and even > 0.5):
        return True
    shuffled = named and _movement(grid := np.unique(values), np.zeros(len(grid)))[1] > 0.8
    if not shuffled and even <= 0.6:
        return False
    return series_column([column], columns, series) is not None if repeats else named


def _runs_one_way(column: Column, series: Array) -> bool:
    onward, even, moving = _movement(column.values, series)
    return onward >= 0.9 and even > 0.5 and moving >= 0.9


def _movement(values: Array, series: Array) -> tuple[float, float, float]:
    """Three fractions that show how much the values behave like a clock.

    Of the non-zero steps: those with the median's sign, and those within 40% of the median. Of all
    steps: the non-zero ones.
    """
    order = np.argsort(series, kind="stable")
    steps = np.diff(values[order])[np.diff(series[order]) == 0]
    if not len(moves := steps[np.isfinite(steps) & (steps != 0)]):
        return 0, 0, 0
    ratios = moves / np.quantile(moves, 0.5, method="lower")
    return (ratios > 0).mean(), (np.abs(ratios - 1) < 0.4).mean(), (steps != 0).mean()
