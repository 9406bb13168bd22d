"""Find the columns that tell the time or count the rows. A name suggests one; its values decide."""

import re
from contextlib import suppress
from itertools import takewhile

import numpy as np
import pandas as pd
import pyarrow as pa

from trbm.data import Array
from trbm.data._times import Index
from trbm.io.tables._dates import DateReader, calendar_dates, numeric_dates
from trbm.io.tables._numbers import NumberReader
from trbm.io.tables._sheet import Sheet
from trbm.io.tables._spellings import (
    DATE_NAME,
    IS_CLOCK,
    IS_DATE,
    MAYBE_TIME_NAME,
    PARTS,
    TIME_NAME,
    UNNAMED,
    plain,
)

_COUNTER_NAME = re.compile(r"|no|nr|n|id|idx|index|(row|record|line|obs|seq)( ?(id|no|number))?")
_BOOKKEEPING_NAME = re.compile(r"epoch|unix|step|sample|(open|close|start|end) time")
_FEWEST_COUNTED_ROWS = 10  # a shorter run of 1, 2, 3 may well be data


class TimeColumns:
    """`series` numbers the series of each row; the time runs within each."""

    def __init__(self, sheet: Sheet, numbers: NumberReader, dates: DateReader, series: Array):
        self._sheet, self._numbers, self._dates, self._series = sheet, numbers, dates, series
        self._plain = {name: plain(name) for name in sheet.columns}
        self._named = {name for name, words in self._plain.items() if TIME_NAME.fullmatch(words)}
        self._kinds = {name: self._kind(name) for name in sheet.columns}

    def find(self, names: list[str]) -> list[str]:
        """Of `names`, those that tell the time; none if the rows are simply consecutive."""
        names = sorted(names, key=lambda n: (n not in self._named, self._plain[n] == "frame"))
        dates, clocks = ([n for n in names if self._kinds[n] == k] for k in ("date", "clock"))
        calendar = self._date_parts(names)
        while len(calendar) > 1 and np.isnat(self._calendar(calendar)).mean() > 0.1:
            calendar.pop()
        if len(dates) > 1 and dates[0] not in self._named:
            dates.sort(key=lambda name: self._repeats([name]))
        if dates or (calendar and PARTS[self._plain[calendar[-1]]].startswith("day")):
            return self._refined(dates[:1] or calendar, clocks, names)
        tellers = [name for name in clocks + names if self._tells_time(name, names)]
        counters = [name for name in names if self._counts_rows(name) and not self._series.any()]
        # pandas numbers rows in a nameless column, which sorting shuffles on purpose.
        counters = [name for name in counters if self._plain[name] or self._runs_one_way(name)]
        return calendar if len(calendar) == 2 else (tellers or counters)[:1]

    def is_bookkeeping(self, name: str) -> bool:
        """Whether a numeric column counts rows or repeats the time, and so measures nothing."""
        named = name in self._named or _BOOKKEEPING_NAME.fullmatch(self._plain[name]) is not None
        return self._counts_rows(name) or (named and self._runs_one_way(name))

    def series_column(self, time: list[str], names: list[str]) -> str | None:
        """A column of few labels, each of which has every time at most once."""
        most = min(2 * np.bincount(self._key(time)).max(), len(self._series) // 2)
        others = (name for name in names if name not in time and self._plain[name] not in PARTS)
        few = (name for name in others if 1 < len(self._sheet.columns[name].unique()) <= most)
        return next((name for name in few if not self._repeats([*time, name])), None)

    def index(self, names: list[str]) -> Index:
        """Each row's time."""
        used = self._date_parts(names)
        if len(used) > 1:
            times = self._dates.checked(used[-1], pd.DatetimeIndex(self._calendar(used)), "date")
        elif used := [name for name in names if self._kinds[name] == "date"][:1]:
            times = self._dates.stamps(used[0], self._numbers)
        elif len(used := names) > 1:
            raise ValueError(f"the time columns {names} hold no date, nor a year and a month")
        elif self._numbers.is_numeric(names[0]):
            values = self._numbers.complete(names[0])
            whole = (values % 1 == 0).all() and np.abs(values).max() < 2**63
            return pd.Index(values.astype(np.int64) if whole else values, name=names[0])
        else:
            times = self._dates.durations(names[0])
        for name in (name for name in names if name not in used):
            if self._numbers.is_numeric(name):
                seconds = self._seconds(name)
                self._sheet.refuse(name, np.isnan(seconds), "is no hour, minute or time like 1330")
                times = times + np.rint(seconds * 1e6).astype("m8[us]")
            else:
                times = self._dates.at_clock(times, name, self._sheet.columns[name])
        with suppress(pd.errors.OutOfBoundsDatetime):  # the unit that this pandas reads dates in
            times = times.as_unit(pd.DatetimeIndex(["2000"]).unit) if times.unit == "us" else times
        return times.rename(names[0] if len(names) == 1 and UNNAMED not in names[0] else "time")

    def _kind(self, name: str) -> str | None:
        """Whether most cells are a "date", or a "clock" with no date."""
        column = self._sheet.columns[name]
        if pa.types.is_temporal(column.type):
            return "clock" if pa.types.is_duration(column.type) else "date"
        if self._sheet.is_text(name):
            cells = column.take(np.linspace(0, len(column) - 1, 12, dtype=int)).to_pylist()
            cells = [cell for cell in cells if cell] or [""]
            # 10.03.04 is a date or a time of day, while 10.03 is a number.
            dotted = [re.fullmatch(r"(\d\d?)\.(\d\d)\.\d\d", cell) for cell in cells]
            clock = self._plain[name] == "time" and all(dotted)
            clock |= not all(0 < int(x[1]) < 32 and 0 < int(x[2]) < 13 for x in dotted if x)
            if 2 * sum(map(bool, map(IS_DATE, cells))) >= len(cells):
                return "clock" if clock and any(dotted) else "date"
            if 2 * sum(map(bool, map(IS_CLOCK, cells))) >= len(cells):
                return None if self._numbers.is_numeric(name) else "clock"
        named = name in self._named or DATE_NAME.fullmatch(self._plain[name])
        if named and self._numbers.is_numeric(name):
            values = self._numbers.values(name)[:1000]
            dates = numeric_dates(values, name in self._named and "date" in self._plain[name])
            return "date" if np.isnat(dates).mean() < 0.1 else None
        return None

    def _parts(self, names: list[str], *wanted: str) -> list[str]:
        """The columns named as each of `wanted`, up to the first that the table lacks."""
        found = {PARTS.get(self._plain[name]): name for name in reversed(names)}
        return [found[part] for part in takewhile(found.__contains__, wanted)]

    def _date_parts(self, names: list[str]) -> list[str]:
        ways = (("month", "day"), ("day_of_year",), ("week",), ("quarter",))
        return max((self._parts(names, "year", *way) for way in ways), key=len)

    def _calendar(self, names: list[str]) -> Array:
        year, part, *day = map(self._numbers.with_month_names, names)
        kind, ones = PARTS[self._plain[names[1]]], np.ones(len(year))
        if kind in ("month", "quarter"):
            return calendar_dates(year, part if kind == "month" else 3 * part - 2, *day or [ones])
        first, days = calendar_dates(year, ones, ones), part - 1
        if kind == "week":  # ISO's first begins on the Monday nearest to 1 January
            days = 7 * days + 3 - (first.astype("M8[D]").astype(np.int64) + 6) % 7
        seconds = np.where((part >= 1) & (days < 366), np.rint(days * 86400), np.nan)
        return np.asarray(first + seconds.astype("m8[s]"))

    def _seconds(self, name: str) -> Array:
        """A column of hours, minutes, seconds or times like 1330; NaN where a cell is none."""
        values = self._numbers.values(name)
        unit = {"minute": 60, "second": 1}.get(PARTS.get(self._plain[name], ""), 3600)
        if unit == 3600 and self._plain[name] != "hr" and np.fmax.reduce(values) >= 100:
            values = np.where(values % 100 < 60, values // 100 + values % 100 / 60, np.nan)
        valid = (values >= 0) & (values <= (24 if unit == 3600 else 60))
        return np.where(valid, values * unit, np.nan)

    def _refined(self, chosen: list[str], clocks: list[str], names: list[str]) -> list[str]:
        """Hours, minutes and seconds join a date only while it leaves rows with the same time."""
        if clocks and self._repeats(chosen):
            return [*chosen, clocks[0]]
        hours = [name for name in names if self._plain[name] == "time" and name not in chosen]
        for name in self._parts(names, "hour", "minute", "second") or hours[:1]:
            numeric = self._repeats(chosen) > 0.2 and self._numbers.is_numeric(name)
            if not numeric or np.isnan(self._seconds(name)).mean() > 0.1:
                break
            chosen = [*chosen, name]
        return chosen

    def _key(self, names: list[str]) -> Array:
        """A number for each distinct combination of series and cells."""
        key = self._series
        for name in names:
            encoded = self._sheet.columns[name].dictionary_encode(null_encoding="encode")
            key = key * len(encoded.dictionary) + np.asarray(encoded.indices)
        return np.asarray(pd.factorize(key)[0])

    def _repeats(self, names: list[str]) -> float:
        """The share of rows whose cells an earlier row of their series has."""
        return float(1 - (self._key(names).max() + 1) / len(self._series))

    def _tells_time(self, name: str, names: list[str]) -> bool:
        if self._kinds[name] == "clock":  # a pace or an hour of waking does not move on
            return name in self._named or self._movement(self._dates.durations(name).asi8)[0] >= 0.9
        if not MAYBE_TIME_NAME.fullmatch(self._plain[name]) or not self._numbers.is_numeric(name):
            return False
        values, named = self._numbers.values(name), name in self._named
        repeats = self._repeats([name])
        onward, even, moving = self._movement(values)
        restarts = even > 0.75 and moving == 1 and self._plain[name] not in PARTS  # in each trial
        if named and (onward >= 0.9 or even > 0.6 or len(values) == 1):
            return True
        if restarts or (repeats < 0.5 and onward >= 0.9 and even > 0.5):
            return True
        shuffled = named and _movement(np.diff(np.unique(values)))[1] > 0.8
        return (shuffled or even > 0.6) and bool(
            self.series_column([name], names) if repeats else named
        )

    def _movement(self, values: Array) -> tuple[float, float, float]:
        order = np.argsort(self._series, kind="stable")
        return _movement(np.diff(values[order])[np.diff(self._series[order]) == 0])

    def _runs_one_way(self, name: str) -> bool:
        onward, even, moving = self._movement(self._numbers.values(name))
        return onward >= 0.9 and even > 0.5 and moving >= 0.9

    def _counts_rows(self, name: str) -> bool:
        named, columns = _COUNTER_NAME.fullmatch(self._plain[name]), self._sheet.columns
        first = name == next(iter(columns)) and len(self._series) >= _FEWEST_COUNTED_ROWS
        if not (named or first) or len(columns) == 1 or not self._numbers.is_numeric(name):
            return False
        values = self._numbers.values(name)
        if not named:
            return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        steps = np.diff(np.sort(values))
        return bool(
            ((steps >= 1) & (steps == steps.round())).all() and 2 * (steps == 1).sum() > len(steps)
        )


def _movement(steps: Array) -> tuple[float, float, float]:
    """The shares of moves that go the usual way and the usual distance, and of steps that move."""
    if not len(moves := steps[np.isfinite(steps) & (steps != 0)]):
        return 0, 0, 0
    ratios = moves / np.quantile(moves, 0.5, method="lower")
    return (ratios > 0).mean(), (np.abs(ratios - 1) < 0.4).mean(), (steps != 0).mean()
