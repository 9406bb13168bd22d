"""Parse dates and times of day, however the file spells them. Each distinct cell is parsed once."""

import re
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trbm.data import Array
from trbm.data._times import Index, with_offsets
from trbm.io.tables._column import Cells, Column, distinct, respelled
from trbm.io.tables._spellings import CLOCK

_SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100
# As fractions of a day, no other clock has these steps.
_USUAL_MINUTES = (1, 5, 10, 15, 30, 60, 120, 180, 240, 480)
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<y>\d{4}|\d\d)$"
_DATE_AND_CLOCK = (
    r"^(?P<date>.*?[\d日]),?(?:[T_ ]| at | - ) *(?P<clock>\d\d?[:.]\d\d.*?)(?P<year> \d{4})?$"
)
_RESPELLED = {r"^(Q\d)[- ](\d+)$|^(\d+) (Q\d)$": r"\2\1\3\4", r"[M年月](\d)": r"-\1", "[月日]$": ""}
_REMEDY = "correct it, skip its row, or give another column as the time"
_NO_DATE = np.datetime64("NaT", "us")


def stamps(column: Column) -> Index:
    """Dates with or without a time of day."""
    if column.is_numeric:
        return checked(column, numeric_dates(column.values, True))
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


def at_clock(dates: Index, column: Column, clocks: Cells) -> Index:
    """Dates plus times of day, in the zone that these give."""
    if not column.is_text:
        return dates + durations(column)
    elapsed, offsets = _clocks(column, clocks)
    if (zoneless := np.isnat(offsets)).all():
        return dates + elapsed
    column.refuse(zoneless, "lacks the others' time zone")
    return with_offsets(dates + elapsed, offsets)


def durations(column: Column) -> Index:
    """Times with no date. A recording that runs through midnight keeps counting."""
    if not column.is_text or any("day" in cell for cell in column.sample):
        return checked(column, pd.to_timedelta(column.cells.to_pandas(), errors="coerce"), "time")
    elapsed, day = _clocks(column, column.cells)[0], np.timedelta64(1, "D")
    midnights = -np.rint(np.diff(elapsed, prepend=elapsed[:1]) / day).astype(int).cumsum()
    onward = pd.TimedeltaIndex(elapsed + (midnights - midnights.min()) * day)
    in_order = onward.is_monotonic_increasing or onward.is_monotonic_decreasing
    return onward if in_order and elapsed.max() <= day else pd.TimedeltaIndex(elapsed)


def checked(column: Column, times: Index, kind: str = "date") -> Index:
    column.refuse(np.asarray(pd.isna(times)), f"is not a {kind}; {_REMEDY}")
    return pd.Index(times)


def calendar_dates(year: Array, month: Array, day: Array) -> Array:
    """NaT where there is no such date. Two-digit years run from 1969 to 2068."""
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    valid = (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months, rows = np.unique(np.where(valid, (year - 1970) * 12 + month, 0), return_inverse=True)
    start, stop = ((months.astype(int) - n).astype("M8[M]").astype("M8[us]")[rows] for n in (1, 0))
    dates = start + np.where(valid, day - 1, 0).astype(int) * np.timedelta64(86_400_000_000, "us")
    whole = (months % 1 == 0)[rows] & (np.rint(day) == day)
    return np.where(valid & whole & (dates < stop), dates, _NO_DATE)


def numeric_dates(values: Array, named_date: bool) -> Array:
    """Numbers such as 20240131, or a spreadsheet's days since 1900, as dates; otherwise NaT."""
    digits = f"{np.median(np.nan_to_num(values[:: len(values) // 20 + 1])):.0f}"
    if len(digits) in (6, 8, 10, 12, 14) and digits[:2] in ("19", "20"):
        full = (values * 100 + 1) * 1e6 if len(digits) == 6 else values * 10.0 ** (14 - len(digits))
        month, day, hour, minute, second = (full // 100**n % 100 for n in (4, 3, 2, 1, 0))
        valid = (hour <= 24) & (minute < 60) & (second < 60) & (values % 1 == 0)
        clock = np.where(valid, 3600 * hour + 60 * minute + second, 0).astype("m8[s]")
        return np.where(valid, calendar_dates(full // 1e10, month, day) + clock, _NO_DATE)
    valid = (values >= _SERIAL_DAYS[0]) & (values <= _SERIAL_DAYS[1])
    if valid.sum() > 1 and not named_date:
        minutes = np.median(np.diff(np.unique(values[valid]), append=np.inf)) * 1440
        named_date = bool(np.isclose(minutes, _USUAL_MINUTES, rtol=0.02).any())
    seconds = np.rint(np.where(valid, values, 0) * 86400).astype("m8[s]")
    return np.where(valid & named_date, np.datetime64("1899-12-30", "us") + seconds, _NO_DATE)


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


def _dates(column: Column, dates: Cells) -> Array:
    first, marks, second, year = pc.extract_regex(dates, _DAY_AND_MONTH).flatten()
    if 2 * first.null_count > len(dates):
        texts = respelled(dates, _RESPELLED).to_pylist()
        months = {text[:3] for text in texts[:3] if re.fullmatch(r"\w{3}-\d\d", text)}
        spelling = "%b-%y" if len(months) == 3 else "mixed"  # Excel shows a month as Jan-24
        with warnings.catch_warnings(action="ignore"):  # it warns of each odd spelling
            parsed = pd.to_datetime(texts, format=spelling, errors="coerce").tz_localize(None)
        return np.where(parsed.year > 1, parsed.to_numpy("M8[us]"), _NO_DATE)  # 12 Mar has no year
    (a, b, y), shared = map(_floats, (first, second, year)), column.shared
    readings = {True: calendar_dates(y, b, a), False: calendar_dates(y, a, b)}
    invalid = {dayfirst: np.isnat(days).sum() for dayfirst, days in readings.items()}
    if invalid[True] != invalid[False]:
        shared.dayfirst = bool(invalid[True] < invalid[False])
    elif invalid[True] or (a == b).all():
        return readings[True]
    elif shared.dayfirst is None:
        shared.dayfirst = marks[0].as_py() == "." or _likelier_order(column, readings)
    return readings[shared.dayfirst]


def _likelier_order(column: Column, readings: dict[bool, Array]) -> bool:
    """The order that leaves no month-long holes in the recording."""
    holes, repeats = {}, len(readings[True]) < len(column.cells)
    for dayfirst, dates in readings.items():
        days = np.diff(np.unique(dates)) / np.timedelta64(1, "D")
        holes[dayfirst] = days.max(initial=1) / (1 if repeats else days.min(initial=366))
    close = max(holes.values()) < 4 * min(holes.values())
    column.refuse(np.array([close]), "could have its day or its month first; give dayfirst")
    return bool(holes[True] < holes[False])


def _clocks(column: Column, clocks: Cells) -> tuple[Array, Array]:
    """Time since midnight, where 24:00 ends the day, and the distance from UTC or NaT."""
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
