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
from trbm.io.tables._numbers import NumberReader
from trbm.io.tables._sheet import Column, Sheet
from trbm.io.tables._spellings import CLOCK, IS_DATE

_SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100
# As fractions of a day, no other clock has these steps.
_USUAL_MINUTES = (1, 5, 10, 15, 30, 60, 120, 180, 240, 480)
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<y>\d{4}|\d\d)$"
_DATE_AND_CLOCK = (
    r"^(?P<date>.*?[\d日]),?(?:[T_ ]| at | - ) *(?P<clock>\d\d?[:.]\d\d.*?)(?P<year> \d{4})?$"
)
_OFFSET = r"^[A-Za-z]*(?P<sign>[+-]?)(?P<hours>\d{0,2}):?(?P<minutes>\d*)"
_RESPELLED = (
    *((r"^(Q\d)[- ](\d+)$", r"\2\1"), (r" (Q\d)$", r"\1")),
    *((r"[M年月](\d)", r"-\1"), ("[月日]$", "")),
)
_REMEDY = "correct it, skip its row, or give another column as the time"
_NO_DATE = np.datetime64("NaT", "us")


class DateReader:
    """Remembers whether days came first, for the next file that does not show it."""

    def __init__(self, sheet: Sheet, dayfirst: bool | None) -> None:
        self._sheet, self.dayfirst = sheet, dayfirst

    def stamps(self, name: str, numbers: NumberReader) -> Index:
        """Dates with or without a time of day."""
        text = self._sheet.columns[name]
        if pa.types.is_temporal(text.type):
            return self.checked(name, pd.Index(text.to_pandas(date_as_object=False)), "date")
        spelled = self._sheet.is_text(name) and IS_DATE(text[0].as_py())
        if not spelled and numbers.is_numeric(name):
            dates = numeric_dates(numbers.values(name), True)
            return self.checked(name, pd.DatetimeIndex(dates), "date")
        for unit in ("us", "ns"):
            with suppress(pa.ArrowInvalid):
                text[:1].cast(pa.timestamp(unit))  # a failure is slow, so try one cell first
                return pd.DatetimeIndex(np.asarray(text.cast(pa.timestamp(unit))))
        dates, clocks = _split(text)
        days, dates = _distinct(dates)
        stamps = self.checked(name, pd.DatetimeIndex(self._dates(name, dates)[days]), "date")
        return stamps if clocks is None else self.at_clock(stamps, name, clocks)

    def at_clock(self, dates: Index, name: str, clocks: Column) -> Index:
        """Dates plus times of day, in the zone that these give."""
        if pa.types.is_duration(clocks.type):
            return dates + self.durations(name)
        elapsed, offsets = self._clocks(name, clocks)
        if (zoneless := np.isnat(offsets)).all():
            return dates + elapsed
        self._sheet.refuse(name, zoneless, "lacks the others' time zone")
        return with_offsets(dates + elapsed, offsets)

    def durations(self, name: str) -> Index:
        """Times with no date. A recording that runs through midnight keeps counting."""
        text = self._sheet.columns[name]
        if not self._sheet.is_text(name) or pc.any(pc.match_substring(text, "day")).as_py():
            spans = pd.to_timedelta(pd.Index(text.to_pandas()), errors="coerce")
            return self.checked(name, spans, "time")
        elapsed, day = self._clocks(name, text)[0], np.timedelta64(1, "D")
        midnights = -np.rint(np.diff(elapsed, prepend=elapsed[:1]) / day).astype(int).cumsum()
        onward = pd.TimedeltaIndex(elapsed + (midnights - midnights.min()) * day)
        in_order = onward.is_monotonic_increasing or onward.is_monotonic_decreasing
        return onward if in_order and elapsed.max() <= day else pd.TimedeltaIndex(elapsed)

    def checked(self, name: str, times: Index, kind: str) -> Index:
        self._sheet.refuse(name, np.asarray(times.isna()), f"is not a {kind}; {_REMEDY}")
        return times

    def _dates(self, name: str, dates: Column) -> Array:
        first, marks, second, year = pc.extract_regex(dates, _DAY_AND_MONTH).flatten()
        if 2 * first.null_count > len(dates):
            for odd, usual in _RESPELLED:
                dates = pc.replace_substring_regex(dates, odd, usual)
            with warnings.catch_warnings(action="ignore"):  # it warns of each odd spelling
                texts = dates.to_pylist()  # Excel shows a month as Jan-24
                months = {text[:3] for text in texts[:3] if re.fullmatch(r"\w{3}-\d\d", text)}
                spelling = "%b-%y" if len(months) == 3 else "mixed"
                parsed = pd.to_datetime(texts, format=spelling, errors="coerce")
            # "12 Mar" has no year.
            return np.where(parsed.year > 1, parsed.tz_localize(None).to_numpy("M8[us]"), _NO_DATE)
        a, b, y = map(_floats, (first, second, year))
        readings = {True: calendar_dates(y, b, a), False: calendar_dates(y, a, b)}
        invalid = {dayfirst: np.isnat(days).sum() for dayfirst, days in readings.items()}
        if invalid[True] != invalid[False]:
            self.dayfirst = bool(invalid[True] < invalid[False])
        elif invalid[True] or (a == b).all():
            return readings[True]
        elif self.dayfirst is None:
            self.dayfirst = marks[0].as_py() == "." or self._likelier_order(name, readings)
        return readings[self.dayfirst]

    def _likelier_order(self, name: str, readings: dict[bool, Array]) -> bool:
        """The order that leaves no month-long holes in the recording."""
        cells = self._sheet.columns[name]
        doubt = f"{cells[0].as_py()!r} in column {name!r} could have its day or its month first"
        if len(np.unique(readings[True])) == 1:
            self._sheet.notes.append(f"{doubt}; took the day, unless dayfirst is given")
            return True
        holes, repeats = {}, len(readings[True]) < len(cells)
        for dayfirst, dates in readings.items():
            days = np.diff(np.unique(dates)) / np.timedelta64(1, "D")
            holes[dayfirst] = days.max() / (1 if repeats else days.min())
        if max(holes.values()) < 4 * min(holes.values()):
            raise ValueError(f"{doubt}; give dayfirst")
        return bool(holes[True] < holes[False])

    def _clocks(self, name: str, clocks: Column) -> tuple[Array, Array]:
        """Time since midnight, where 24:00 ends the day, and the distance from UTC or NaT."""
        codes, clocks = _distinct(clocks)
        *fields, half, zone = pc.extract_regex(clocks, CLOCK.replace("i)", "i)^") + "$").flatten()
        hour, minute, second = map(_floats, fields)
        half = np.asarray(pc.utf8_lower(half).fill_null(""))
        hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
        second = np.nan_to_num(second)
        valid = (minute < 60) & (second < 61)
        self._sheet.refuse(name, ~valid[codes], f"is not a time of day; {_REMEDY}")
        elapsed = np.rint((3600 * hour + 60 * minute + second) * 1e6).astype("m8[us]")
        sign, hours, minutes = pc.extract_regex(zone, _OFFSET).flatten()
        ahead = 3600 * np.nan_to_num(_floats(hours)) + 60 * np.nan_to_num(_floats(minutes))
        offsets = np.where(np.asarray(pc.equal(sign, "-")), -ahead, ahead).astype("m8[s]")
        offsets[np.asarray(pc.equal(zone, ""))] = "NaT"
        return elapsed[codes], offsets[codes]


def calendar_dates(year: Array, month: Array, day: Array) -> Array:
    """NaT where there is no such date. Two-digit years run from 1969 to 2068."""
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    valid = (year < 3000) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0)
    first, days = int(months.min()), np.where(valid, day - 1, 0)
    starts = np.arange(first, int(months.max()) + 2).astype("M8[M]").astype("M8[us]")
    rows, whole_days = months.astype(np.int64) - first, days.astype(np.int64)
    dates = starts[rows] + whole_days * np.timedelta64(86_400_000_000, "us")
    valid &= (rows + first == months) & (whole_days == days) & (dates < starts[rows + 1])
    return np.where(valid, dates, _NO_DATE)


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


def _split(cells: Column) -> tuple[Column, Column | None]:
    """Each cell's date, and its time of day if any has one."""
    if simple := re.fullmatch(r"[-/.\d]+([ T])\d\d?:\d\d.*", cells[0].as_py()):
        halves = pc.split_pattern(cells, simple[1], max_splits=1)
        if pc.min(pc.list_value_length(halves)).as_py() == 2:
            return pc.list_element(halves, 0), pc.list_element(halves, 1)
    date, clock, year = pc.extract_regex(cells, _DATE_AND_CLOCK).flatten()
    if date.null_count == len(cells):
        return cells, None
    return pc.coalesce(pc.binary_join_element_wise(date, year, ""), cells), clock.fill_null("0:00")


def _distinct(cells: Column) -> tuple[Array, Column]:
    encoded = cells.dictionary_encode()
    return np.asarray(encoded.indices), encoded.dictionary


def _floats(field: Column) -> Array:
    text = pc.if_else(pc.equal(field, ""), "nan", pc.replace_substring(field, ",", "."))
    return np.asarray(text.cast(pa.float64()).fill_null(np.nan))
