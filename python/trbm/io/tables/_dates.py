"""Parse dates and times of day, however the file spells them. Each distinct cell is parsed once."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trbm.data import Array
from trbm.data._times import Index, with_offsets
from trbm.io.tables._column import Cells, Column, Conventions, distinct, respelled
from trbm.io.tables._spellings import CLOCK, THREE_NUMBERS, special_format

_SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100
# Unnamed numbers count as a spreadsheet's serial dates only if their step is one of these, in
# minutes. Other clocks are unlikely to step by such fractions of 1.
_USUAL_MINUTES = (1, 5, 10, 15, 30, 60, 120, 180, 240, 480)
# The first weekday, where Monday is 0, and the day of a week that decides its year: ISO 8601, the
# epidemiological (MMWR) week, and strftime's %U and %W.
_WEEK_RULES = ((0, 3), (6, 3), (6, 0), (0, 0))
_WEEK = r"(?i)^(?P<year>\d{4})[- ]?W(?P<week>\d\d?)-?(?P<day>[1-7])?$"
_DATE_AND_CLOCK = (
    r"^(?P<date>.*?[\d日]),?(?:[T_ ]| at | - ) *(?P<clock>\d\d?[:.]\d\d.*?)(?P<year> \d{4})?$"
)
_RESPELLED = {r"^(Q\d)[- ](\d+)$|^(\d+) (Q\d)$": r"\2\1\3\4", r"[M年月](\d)": r"-\1", "[月日]$": ""}
_REMEDY = "correct it, skip its row, or give time or time_format"
_NO_DATE, _DAY = np.datetime64("NaT", "us"), np.timedelta64(86_400_000_000, "us")


def stamps(column: Column) -> Index:
    """Dates with or without a time of day."""
    if column.is_numeric:
        return checked(column, numeric_dates(column.values, True, column.shared))
    if not column.is_text:
        return checked(column, column.cells.to_pandas(date_as_object=False))
    for unit in ("us", "ns"):
        with suppress(pa.ArrowInvalid):
            column.cells[:1].cast(pa.timestamp(unit))  # a failure is slow, so try one cell first
            return pd.DatetimeIndex(np.asarray(column.cells.cast(pa.timestamp(unit))))
    dates, clocks = _split(column.cells)
    codes, dates = distinct(dates)
    days = checked(column, _dates(column, dates)[codes])
    return days if clocks is None else at_clock(days, column, clocks)


def in_format(cells: Any, form: str) -> Index:
    """By a `strptime` format; NaT where a cell does not fit. Without a date, they are durations."""
    if re.search("%[UWV]", form) and not re.search("%[aAuw]", form):  # a week is its first day
        cells, form = [f"{cell} {int('%U' not in form)}" for cell in cells], f"{form} %w"
    times = pd.DatetimeIndex(pd.to_datetime(cells, format=form, errors="coerce", utc="%z" in form))
    if "%y" in form and not times.hasnans:
        times = _in_likely_century(times.tz_localize(None)).tz_localize(times.tz)
    return times if re.search("%[yYGdjm]", form) else times - times.normalize()


def at_clock(dates: Index, column: Column, clocks: Cells) -> Index:
    """Dates plus times of day, in the zone that these give."""
    elapsed, offsets = _clocks(column, clocks)
    if (zoneless := np.isnat(offsets)).all():
        return dates + elapsed
    column.refuse(zoneless, "lacks the others' time zone")
    return with_offsets(dates + elapsed, offsets)


def durations(column: Column) -> Index:
    """Times with no date. A recording that runs through midnight keeps counting."""
    elapsed = _clocks(column, column.cells)[0]
    midnights = -np.rint(np.diff(elapsed, prepend=elapsed[:1]) / _DAY).astype(int).cumsum()
    onward = pd.TimedeltaIndex(elapsed + (midnights - midnights.min()) * _DAY)
    in_order = onward.is_monotonic_increasing or onward.is_monotonic_decreasing
    return onward if in_order and elapsed.max() <= _DAY else pd.TimedeltaIndex(elapsed)


def checked(column: Column, times: Index, kind: str = "date") -> Index:
    column.refuse(np.asarray(pd.isna(times)), f"is not a {kind}; {_REMEDY}")
    return pd.Index(times)


def calendar_dates(year: Array, month: Any, day: Any) -> Array:
    """NaT where there is no such date."""
    year = _full_years(year)
    valid = (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months, rows = np.unique(np.where(valid, (year - 1970) * 12 + month, 0), return_inverse=True)
    start, stop = ((months.astype(int) - n).astype("M8[M]").astype("M8[us]")[rows] for n in (1, 0))
    dates = start + np.where(valid, day - 1, 0).astype(int) * _DAY
    whole = (months % 1 == 0)[rows] & (np.rint(day) == day)
    return np.where(valid & whole & (dates < stop), dates, _NO_DATE)


def ordinal_dates(year: Array, day: Array) -> Array:
    seconds = np.where((day >= 1) & (day < 367), np.rint((day - 1) * 86400), np.nan)
    dates = (first := calendar_dates(year, 1, 1)) + seconds.astype("m8[s]")
    return np.where(dates.astype("M8[Y]") == first.astype("M8[Y]"), dates, _NO_DATE)


def week_dates(year: Array, week: Array, shared: Conventions) -> Array:
    """Each week's first day, by the rule that leaves the fewest weeks skipped or repeated."""
    first = np.where((week >= 0) & (week <= 53), calendar_dates(year, 1, 1), _NO_DATE)
    weekday, readings = (first.astype("M8[D]").astype(int) + 3) % 7, {}
    for start, deciding in _WEEK_RULES:
        days = (start + deciding - weekday) % 7 - deciding + 7 * (np.nan_to_num(week) - 1)
        readings[start, deciding] = first + days.astype(int) * _DAY
    rows = np.unique(year * 54 + week, return_index=True)[1]
    rule = min(readings, key=lambda x: np.count_nonzero(np.diff(readings[x][rows]) != 7 * _DAY))
    shared.deciding_day = rule[1]
    return np.asarray(readings[rule])


def numeric_dates(values: Array, named_date: bool, shared: Conventions) -> Array:
    """Numbers such as 20240131, or a spreadsheet's days since 1900, as dates; otherwise NaT."""
    digits = f"{np.median(np.nan_to_num(values[:: len(values) // 20 + 1])):.0f}"
    if len(digits) in (6, 7, 8, 10, 12, 14) and digits[:2] in ("19", "20"):
        values = np.where(values % 1 == 0, values, np.nan)
        if len(digits) == 7:
            return ordinal_dates(values // 1000, values % 1000)
        if len(digits) == 6 and np.fmax.reduce(values % 100) in (52, 53) and (values % 100).all():
            return week_dates(values // 100, values % 100, shared)
        full = (values * 100 + 1) * 1e6 if len(digits) == 6 else values * 10.0 ** (14 - len(digits))
        month, day, hour, minute, second = (full // 100**n % 100 for n in (4, 3, 2, 1, 0))
        valid = (hour <= 24) & (minute < 60) & (second < 60)
        clock = np.where(valid, 3600 * hour + 60 * minute + second, 0).astype("m8[s]")
        return np.where(valid, calendar_dates(full // 1e10, month, day) + clock, _NO_DATE)
    valid = (values >= _SERIAL_DAYS[0]) & (values <= _SERIAL_DAYS[1])
    if valid.sum() > 1 and not named_date:
        minutes = np.median(np.diff(np.unique(values[valid]), append=np.inf)) * 1440
        named_date = bool(np.isclose(minutes, _USUAL_MINUTES, rtol=0.02).any())
    seconds = np.rint(np.where(valid, values, 0) * 86400).astype("m8[s]")
    return np.where(valid & named_date, np.datetime64("1899-12-30", "us") + seconds, _NO_DATE)


def _full_years(year: Array) -> Array:
    """Two-digit years take the shortest span that holds them, centred between 1945 and 2044."""
    if not len(seen := np.unique(year[year < 100])):
        return year
    gaps = np.diff(seen, prepend=seen[-1] - 100)
    first, half = seen[gaps.argmax()], (100 - gaps.max()) // 2
    start = 1945 + (first + half - 1945) % 100 - half
    return np.where(year < 100, start + (year - first) % 100, year)


def _in_likely_century(times: Index) -> Index:
    days = calendar_dates(
        *(np.asarray(x, float) for x in (times.year % 100, times.month, times.day))
    )
    return pd.DatetimeIndex(days + (times - times.normalize()))


def _split(cells: Cells) -> tuple[Cells, Cells | None]:
    """Each cell's date, and its time of day if any has one."""
    if pc.max(pc.binary_length(cells)).as_py() <= len("31/12/2024"):
        return cells, None
    if simple := re.fullmatch(r"[-/.\d]+([ T])\d\d?:\d\d.*", cells[0].as_py()):
        halves = pc.split_pattern(cells, simple[1], max_splits=1)
        if pc.min(pc.list_value_length(halves)).as_py() == 2:
            return pc.list_element(halves, 0), pc.list_element(halves, 1)
    date, clock, year = pc.extract_regex(cells, _DATE_AND_CLOCK).flatten()
    return pc.coalesce(pc.binary_join_element_wise(date, year, ""), cells), clock.fill_null("0:00")


def _dates(column: Column, cells: Cells) -> Array:
    """Parse dates. Numeric ones share one order of day, month and year; pandas does the rest."""
    if re.match(_WEEK, cells[0].as_py()):
        year, week, day = map(_floats, pc.extract_regex(cells, _WEEK).flatten())
        days = np.fmax(day - 1, 0).astype(int) * _DAY
        return np.asarray(week_dates(year, week, column.shared) + days)
    fields = pc.extract_regex(cells, rf"^(?:[A-Za-z]+,? )?{THREE_NUMBERS}$")
    dates, numbered = np.full(len(cells), _NO_DATE), np.asarray(fields.is_valid())
    if numbered.any():
        dates[numbered] = _in_likeliest_order(column, fields.drop_null().flatten())
    if not numbered.all():
        texts = respelled(cells.filter(fields.is_null()), _RESPELLED).to_pylist()
        form = special_format(texts[0]) or "mixed"
        with warnings.catch_warnings(action="ignore"):  # it warns of each odd spelling
            times = pd.to_datetime(texts, format=form, errors="coerce").tz_localize(None)
        if form == "%Y-%j":  # pandas lets day 366 run over into the next year
            times = times.where(times.strftime(form) == texts)
        times = times.where(times.year > 1)  # 12 Mar has no year
        dates[~numbered] = times if re.search(r"\d{4}", texts[0]) else _in_likely_century(times)
    return dates


def _in_likeliest_order(column: Column, fields: Iterable[Cells]) -> Array:
    """Choose the order of day, month and year: most valid dates, then the shortest jumps."""
    first, marks, second, third = fields
    a, b, c, shared = _floats(first), _floats(second), _floats(third), column.shared
    readings = {"dmy": calendar_dates(c, b, a), "mdy": calendar_dates(c, a, b)}
    if 2 * (c < 32).sum() > len(c):
        readings["ymd"] = calendar_dates(a, b, c)
    invalid = {order: np.isnat(dates).sum() for order, dates in readings.items()}
    readings = {x: dates for x, dates in readings.items() if invalid[x] == min(invalid.values())}
    if shared.order in readings or min(invalid.values()):
        return readings.get(shared.order, next(iter(readings.values())))
    if "dmy" in readings and (marks[0].as_py() == "." or (a == b).all()):
        readings.pop("mdy", None)
    # Two-digit years seldom come first. Unless that reading spans fewer years, accept it only if
    # its longest jump is at most a quarter of every other reading's.
    unusual = "ymd" in readings and np.ptp(_full_years(a)) >= np.ptp(_full_years(c))
    repeated, choice = len(a) < len(column.cells), len(readings) > 1
    holes = {order: _longest_hole(x, repeated) if choice else 1 for order, x in readings.items()}
    if unusual and any(4 * holes["ymd"] > holes[order] for order in holes.keys() - {"ymd"}):
        del holes["ymd"]
    best, *others = sorted(holes, key=holes.__getitem__)
    if others and holes[others[0]] < 4 * holes[best]:
        by_year = "ymd" in (best, others[0])
        doubt = "year first; give time_format" if by_year else "month first; give dayfirst"
        column.refuse(np.array([True]), f"could have its day or its {doubt}")
    shared.order = best if (a != b).any() or best == "ymd" else ""
    return readings[best]


def _longest_hole(dates: Array, repeated: bool) -> float:
    """The longest jump from row to row, in steps. Dates that are `repeated` have a daily step."""
    step = 1 if repeated else (np.diff(np.unique(dates)) / _DAY).min(initial=366)
    return float((np.abs(np.diff(dates)) / _DAY).max(initial=1) / step)


def _clocks(column: Column, clocks: Cells) -> tuple[Array, Array]:
    """Time since midnight, where 24:00 ends the day, and the distance from UTC or NaT."""
    if not column.is_text or re.match(r"\d+ day", clocks[-1].as_py()):
        elapsed = checked(column, pd.to_timedelta(clocks.to_pandas(), errors="coerce"), "time")
        return np.asarray(elapsed), np.array(["NaT"], "m8[s]")
    codes, clocks = distinct(clocks)
    *fields, half, zone, sign, hours, minutes = pc.extract_regex(clocks, CLOCK).flatten()
    hour, minute, second = map(_floats, fields)
    column.refuse(~((minute < 60) & (second < 61))[codes], f"is not a time of day; {_REMEDY}")
    half = np.asarray(pc.utf8_lower(half))
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    elapsed = np.rint((3600 * hour + 60 * minute + second) * 1e6).astype("m8[us]")
    ahead = (3600 * _floats(hours) + 60 * _floats(minutes)).astype("m8[s]")
    ahead[np.asarray(pc.equal(sign, "-"))] *= -1
    ahead[np.asarray(pc.equal(zone, ""))] = "NaT"
    return elapsed[codes], ahead[codes]


def _floats(field: Cells) -> Array:
    """0 where it is empty, and NaN where its cell did not match."""
    digits = pc.utf8_lpad(pc.replace_substring(field, ",", "."), 1, "0")
    return np.asarray(digits.cast(pa.float64()).to_numpy(zero_copy_only=False))
