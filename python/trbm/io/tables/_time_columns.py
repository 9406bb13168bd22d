"""Find the columns that tell the time or count the rows, and make an index of them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from trbm.io.tables._dates import Cells, DateReader, at_clock, durations, numeric_dates, refuse_gaps
from trbm.io.tables._numbers import NumberReader
from trbm.io.tables._sheet import TEXT, UNNAMED, Sheet
from trbm.io.tables._spellings import CLOCK, DATE

_PARTS = {
    "year": "year|yr|yyyy|yy",
    "month": "month|mo|mon|mm",
    "day": "day|dy|dd",
    "hour": "hour|hr|hh",
    "minute": "minute|min|mn",
    "second": "second|sec|ss",
}
_TIME_NAME = re.compile(r"time|time ?stamp|date|date ?time|frame")
# These name measurements too, such as a temperature T, so their values have to run one way.
_MAYBE_TIME_NAME = re.compile(
    r"(.* )?(time|timestamp|date)( .*)?|t( m?s)?|ts|epoch|unix|elapsed.*|(milli)?sec(ond)?s?|ms"
    r"|(time)?step|tick|sample|frame .*|minute|hour|day|week|month|year|zeit"
)
_COUNTER_NAME = re.compile(r"|no|nr|n|id|idx|index|(row|record|line|obs|seq)( ?(id|no|number))?")
_DOTTED_DATE = r"(0?[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])\."
_FEWEST_COUNTED_ROWS = 10  # a shorter run of 1, 2, 3 may well be data


class TimeColumns:
    def __init__(self, sheet: Sheet, numbers: NumberReader, dates: DateReader) -> None:
        self._cells, self._numbers, self._dates = sheet.cells, numbers, dates

    def find(self, candidates: list[str]) -> list[str]:
        """The columns that tell the time; none if the rows are simply consecutive."""
        parts = self._parts(candidates)
        dates = sorted(filter(self._holds_dates, candidates), key=lambda n: not _named_time(n))
        clocks = [name for name in candidates if name not in dates and self._holds_clocks(name)]
        calendar = _leading(parts, "year", "month", "day")
        date = dates[:1] or (calendar if len(calendar) > 1 else [])
        if date:
            if len(date) == 2 or (dates and self._cells[dates[0]].is_unique):
                return date
            hours = _leading(parts, "hour", "minute", "second")
            numeric = [name for name in candidates if _plain(name) == "time" and name not in date]
            return date + (clocks[:1] or hours or numeric[:1])
        tellers = sorted(filter(self._tells_time, candidates), key=lambda n: not _named_time(n))
        counters = [name for name in candidates if self._counts_rows(name)]
        # pandas numbers rows in a nameless column, which sorting shuffles on purpose.
        counters = [name for name in counters if _plain(name) or self._runs_one_way(name)]
        tellers.sort(key=lambda name: _plain(name) == "frame")
        return (clocks or tellers or counters)[:1]

    def is_bookkeeping(self, name: str) -> bool:
        """Whether a numeric column counts rows or repeats the time, and so measures nothing."""
        return self._counts_rows(name) or (
            (_named_time(name) or _plain(name) in ("epoch", "unix", "step", "sample"))
            and self._runs_one_way(name)
        )

    def index(self, names: list[str]) -> "pd.Index[Any]":
        """Each row's time."""
        times = self._one_column(names[0]) if len(names) == 1 else self._several_columns(names)
        return pd.Index(times, name=names[0] if len(names) == 1 else "time")

    def respell(self, names: list[str], index: "pd.Index[Any]") -> dict[str, Any]:
        """Cells for the time columns, for an index with times that the file does not hold."""
        if len(names) == 1:
            return {names[0]: index}
        stamps = pd.DatetimeIndex(index).tz_localize(None)
        parts = {name: part for part, name in self._parts(names).items()}
        clock = stamps.strftime("%H:%M:%S.%f" if np.any(stamps.microsecond) else "%H:%M:%S")
        return {
            name: getattr(stamps, parts[name])
            if name in parts
            else stamps.strftime("%Y-%m-%d")
            if self._holds_dates(name)
            else clock
            for name in names
        }

    def _one_column(self, name: str) -> Cells:
        if self._holds_dates(name):
            return self._stamps(name)
        if not self._numbers.is_numeric(name):
            return durations(self._cells[name])
        values = self._numbers.complete(name)
        whole = (values % 1 == 0).all() and np.abs(values).max() < 2**63
        return values.astype(np.int64) if whole else values

    def _several_columns(self, names: list[str]) -> Cells:
        parts = self._parts(names)
        calendar = _leading(parts, "year", "month", "day")
        if len(calendar) > 1:
            stamps, used = self._calendar(calendar), calendar
        elif used := list(filter(self._holds_dates, names))[:1]:
            stamps = self._stamps(used[0])
        else:
            raise ValueError(f"the time columns {names} hold no date, nor a year and a month")
        units = {parts[part]: part for part in ("hour", "minute", "second") if part in parts}
        for name in (name for name in names if name not in used):
            if self._cells[name].dtype.kind == "m":
                stamps = stamps + durations(self._cells[name])
            elif not self._numbers.is_numeric(name):
                stamps = at_clock(stamps, self._cells[name])
            else:
                stamps = stamps + self._since_midnight(name, units.get(name, "hour"))
        return stamps

    def _since_midnight(self, name: str, unit: str) -> Any:
        values = self._numbers.complete(name)
        if unit == "hour" and values.max() > 24:
            if values.max() > 2400 or (values % 100 >= 60).any():
                raise ValueError(f"column {name!r} holds neither hours nor times such as 1330")
            values, unit = values // 100 * 60 + values % 100, "minute"
        seconds = values * {"hour": 3600, "minute": 60, "second": 1}[unit]
        return np.rint(seconds * 1e6).astype("m8[us]")

    def _calendar(self, names: list[str]) -> Cells:
        cells = self._cells[names].astype(TEXT)
        fields = [cells[name].str.replace(r"\.0*$", "", regex=True) for name in names]
        text = fields[0] + "-" + fields[1] + "-" + (fields[2] if len(fields) > 2 else "1")
        year = "%y" if fields[0].str.len().max() <= 2 else "%Y"
        readings = (
            pd.to_datetime(text, format=f"{year}-{month}-%d", errors="coerce")
            for month in ("%m", "%b", "%B")
        )
        return refuse_gaps(max(readings, key=pd.Series.count), text.rename(names[0]), "date")

    def _stamps(self, name: str) -> Cells:
        if not self._numbers.is_numeric(name):
            return self._dates.stamps(self._cells[name])
        return refuse_gaps(self._numeric_dates(name), self._cells[name], "date")

    def _numeric_dates(self, name: str) -> Cells:
        return numeric_dates(self._cells[name], self._numbers.values(name), "date" in _plain(name))

    def _parts(self, names: list[str]) -> dict[str, str]:
        """The column of each of year, month, day and so on that the table has."""
        return {
            part: name
            for part, spellings in _PARTS.items()
            for name in reversed(names)
            if re.fullmatch(spellings, _plain(name))
        }

    def _holds_dates(self, name: str) -> bool:
        if self._numbers.is_numeric(name):
            named = _named_time(name) or _plain(name) in ("day", "month")
            return named and bool(self._numeric_dates(name).notna().mean() > 0.9)
        if self._mostly(name, r"\d\d?\.\d\d\.\d\d$"):  # 10.03.04 is a date or a time of day
            return _plain(name) != "time" and self._mostly(name, _DOTTED_DATE)
        return self._cells[name].dtype.kind == "M" or self._mostly(name, DATE)

    def _holds_clocks(self, name: str) -> bool:
        if self._numbers.is_numeric(name):
            return False
        return self._cells[name].dtype.kind == "m" or self._mostly(name, CLOCK + r"$|\d+ days? ")

    def _mostly(self, name: str, pattern: str) -> bool:
        cells = self._cells[name]
        if cells.dtype != TEXT:
            return False
        return bool(cells[cells != ""].head(200).str.match(pattern).mean() >= 0.5)

    def _tells_time(self, name: str) -> bool:
        if _TIME_NAME.fullmatch(_plain(name)):
            return bool((self._cells[name] != "").any())
        if not _MAYBE_TIME_NAME.fullmatch(_plain(name)) or not self._runs_one_way(name):
            return False
        return self._cells[name].nunique() > len(self._cells) / 2  # the hour of the day recurs

    def _steps(self, name: str) -> Any:
        if not self._numbers.is_numeric(name) or len(self._cells) < 2:
            return np.array([np.nan])
        return np.diff(self._numbers.values(name))

    def _runs_one_way(self, name: str) -> bool:
        """Whether nearly every row is one even step on from the last."""
        steps = self._steps(name)
        steps = steps[~np.isnan(steps)]
        if not len(steps) or not (usual := np.median(steps)):
            return False
        return bool(
            (steps / usual > 0).mean() >= 0.9 and (abs(steps / usual - 1) < 0.4).mean() > 0.5
        )

    def _counts_rows(self, name: str) -> bool:
        named = _COUNTER_NAME.fullmatch(_plain(name))
        first = name == self._cells.columns[0] and len(self._cells) >= _FEWEST_COUNTED_ROWS
        if not (named or first) or self._cells.shape[1] == 1 or not self._numbers.is_numeric(name):
            return False
        values = np.sort(self._numbers.values(name))
        steps = np.diff(values)
        if not named:
            return values[0] in (0, 1) and bool((self._steps(name) == 1).all())
        return len(steps) > 0 and bool(
            ((steps >= 1) & (steps % 1 == 0)).all() and np.median(steps) == 1
        )


def _plain(name: str) -> str:
    """A name in lower-case words, without its unit: "Time_Stamp (ms)" is "time stamp"."""
    if name.startswith(UNNAMED):
        return ""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", name).casefold()))


def _named_time(name: str) -> bool:
    return _TIME_NAME.fullmatch(_plain(name)) is not None


def _leading(parts: dict[str, str], *wanted: str) -> list[str]:
    """The columns of `wanted`, up to the first that the table lacks."""
    present = [part in parts for part in wanted] + [False]
    return [parts[part] for part in wanted[: present.index(False)]]
