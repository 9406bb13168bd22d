"""Find the columns that tell the time or count the rows. A name suggests one; its values decide."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trbm.data import Array
from trbm.data._times import Index
from trbm.io.tables._dates import DateReader, calendar_dates, numeric_dates
from trbm.io.tables._numbers import NumberReader
from trbm.io.tables._sheet import Sheet
from trbm.io.tables._spellings import IS_CLOCK, IS_DATE, MAYBE_TIME_NAME, TIME_NAME, plain

PARTS = {
    spelling: spellings.split()[0]
    for spellings in (
        *("year yr yyyy yy", "quarter", "month mo mon mm", "week", "day dy dd"),
        *("hour hr hh", "minute min mn", "second sec ss"),
    )
    for spelling in spellings.split()
}
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_COUNTER_NAME = re.compile(r"|no|nr|n|id|idx|index|(row|record|line|obs|seq)( ?(id|no|number))?")
_DOTTED_DATE = r"(0?[1-9]|[12]\d|3[01])\.(0[1-9]|1[0-2])\."
_FEWEST_COUNTED_ROWS = 10  # a shorter run of 1, 2, 3 may well be data


class TimeColumns:
    """`series` numbers the series of each row; the time runs within each."""

    def __init__(
        self, sheet: Sheet, numbers: NumberReader, dates: DateReader, series: Array
    ) -> None:
        self._sheet, self._numbers, self._dates, self._series = sheet, numbers, dates, series
        self._plain = {name: plain(name) for name in sheet.columns}

    def find(self, candidates: list[str]) -> list[str]:
        """The columns that tell the time; none if the rows are simply consecutive."""
        candidates = sorted(candidates, key=lambda name: not self._named_time(name))
        dates = list(filter(self._holds_dates, candidates))
        clocks = [name for name in candidates if name not in dates and self._holds_clocks(name)]
        if len(dates) > 1 and not self._named_time(dates[0]):
            dates.sort(key=lambda name: self._repeats([name]))
        if chosen := dates[:1] or self._calendar(candidates):
            return chosen if len(chosen) == 2 else self._refined(chosen, clocks, candidates)
        clocks = [name for name in clocks if self._named_time(name) or self._clock_runs(name)]
        tellers = [name for name in candidates if self._tells_time(name, candidates)]
        tellers.sort(key=lambda name: self._plain[name] == "frame")
        # pandas numbers rows in a nameless column, which sorting shuffles on purpose.
        counters = [
            name
            for name in candidates
            if self._counts_rows(name) and (self._plain[name] or self._runs_one_way(name))
        ]
        return (clocks or tellers or ([] if self._series.any() else counters))[:1]

    def is_bookkeeping(self, name: str) -> bool:
        """Whether a numeric column counts rows or repeats the time, and so measures nothing."""
        named = self._named_time(name) or self._plain[name] in ("epoch", "unix", "step", "sample")
        return self._counts_rows(name) or (named and self._runs_one_way(name))

    def series_column(self, time: list[str], candidates: list[str]) -> str | None:
        """A column of few labels, each of which has every time at most once."""
        most = np.bincount(self._key(time)).max()
        for name in candidates:
            few = name not in time and 1 < len(self._sheet.columns[name].unique()) <= 2 * most
            if few and self._plain[name] not in PARTS and not self._repeats([*time, name]):
                return name
        return None

    def index(self, names: list[str]) -> Index:
        """Each row's time."""
        times = self._one_column(names[0]) if len(names) == 1 else self._several_columns(names)
        if times.dtype.kind in "mM" and times.unit == "us":
            usual = pd.to_datetime(["2000-01-01 00:00"]).unit  # that of this version of pandas
            fits = times.dtype.kind == "m" or 1678 < times.min().year <= times.max().year < 2262
            times = times.as_unit(usual) if fits else times
        return times.rename(names[0] if len(names) == 1 else "time")

    def _one_column(self, name: str) -> Index:
        if self._holds_dates(name):
            return self._stamps(name)
        if not self._numbers.is_numeric(name):
            return self._dates.durations(name)
        values = self._numbers.complete(name)
        whole = (values % 1 == 0).all() and np.abs(values).max() < 2**63
        return pd.Index(values.astype(np.int64) if whole else values)

    def _several_columns(self, names: list[str]) -> Index:
        if used := self._parts(names, "year", "month", "day"):
            used = used if len(used) > 1 else []
        if used:
            dates = pd.DatetimeIndex(self._calendar_dates(used))
            stamps = self._dates.checked(used[-1], dates, "date")
        elif used := list(filter(self._holds_dates, names))[:1]:
            stamps = self._stamps(used[0])
        else:
            raise ValueError(f"the time columns {names} hold no date, nor a year and a month")
        for name in (name for name in names if name not in used):
            if self._numbers.is_numeric(name):
                seconds = self._seconds(name)
                self._sheet.refuse(name, np.isnan(seconds), "is no hour, minute or time like 1330")
                stamps = stamps + np.rint(seconds * 1e6).astype("m8[us]")
            elif self._sheet.is_text(name):
                stamps = self._dates.at_clock(stamps, name, self._sheet.columns[name])
            else:
                stamps = stamps + self._dates.durations(name)
        return stamps

    def _stamps(self, name: str) -> Index:
        if not self._mostly(name, IS_DATE) and self._numbers.is_numeric(name):
            return self._dates.checked(name, pd.DatetimeIndex(self._numeric(name)), "date")
        return self._dates.stamps(name)

    def _numeric(self, name: str) -> Array:
        return numeric_dates(self._numbers.values(name), "date" in self._plain[name])

    def _seconds(self, name: str) -> Array:
        """A column of hours, minutes, seconds or times like 1330; NaN where a cell is none."""
        values, part = self._numbers.values(name), PARTS.get(self._plain[name], "hour")
        if part == "hour" and self._plain[name] != "hr" and np.fmax.reduce(values) >= 100:
            valid = (values <= 2400) & (values % 100 < 60)
            return np.where(valid, values // 100 * 3600 + values % 100 * 60, np.nan)
        valid = (values >= 0) & (values <= (24 if part == "hour" else 60))
        return np.where(valid, values * _SECONDS.get(part, np.nan), np.nan)

    def _parts(self, names: list[str], *wanted: str) -> list[str]:
        """The columns named as each of `wanted`, up to the first that the table lacks."""
        found = {PARTS.get(self._plain[name]): name for name in reversed(names)}
        present = [part in found for part in wanted] + [False]
        return [found[part] for part in wanted[: present.index(False)]]

    def _calendar_dates(self, names: list[str]) -> Array:
        def field(name: str) -> Array:
            if self._numbers.is_numeric(name):
                return self._numbers.values(name)
            labels = self._numbers.labels(name)
            months = {month: number for number, month in enumerate(_MONTHS, 1)}
            numbers = [months.get(str(label)[:3].lower(), np.nan) for label in labels.categories]
            return np.asarray(np.array([*numbers, np.nan])[labels.codes])

        year, month, *day = map(field, names)
        return calendar_dates(year, month, day[0] if day else np.ones(len(year)))

    def _calendar(self, candidates: list[str]) -> list[str]:
        """The columns of year, month and perhaps day, if nearly every row is then a date."""
        names = self._parts(candidates, "year", "month", "day")
        while len(names) > 1 and np.isnat(self._calendar_dates(names)).mean() > 0.1:
            names.pop()
        return names if len(names) > 1 else []

    def _refined(self, chosen: list[str], clocks: list[str], candidates: list[str]) -> list[str]:
        """Hours, minutes and seconds join a date only while they tell its rows apart."""
        repeats = self._repeats(chosen)
        if clocks and repeats:
            return [*chosen, clocks[0]]
        parts = self._parts(candidates, "hour", "minute", "second")
        for name in parts or [
            n for n in candidates if self._plain[n] == "time" and n not in chosen
        ]:
            if repeats < 0.2 or not self._numbers.is_numeric(name):
                break
            if np.isnan(self._seconds(name)).mean() > 0.1:
                break
            chosen = [*chosen, name]
            repeats = self._repeats(chosen)
        return chosen

    def _key(self, names: list[str]) -> Array:
        """A number for each distinct combination of series and cells."""
        key = self._series
        for name in names:
            encoded = self._sheet.columns[name].dictionary_encode(null_encoding="encode")
            key = pd.factorize(key * len(encoded.dictionary) + np.asarray(encoded.indices))[0]
        return key

    def _repeats(self, names: list[str]) -> float:
        """The share of rows whose cells an earlier row of their series has."""
        return float(1 - (self._key(names).max() + 1) / len(self._series))

    def _named_time(self, name: str) -> bool:
        return TIME_NAME.fullmatch(self._plain[name]) is not None

    def _holds_dates(self, name: str) -> bool:
        if self._mostly(name, re.compile(r"\d\d?\.\d\d\.\d\d$").match):  # a date or a time of day
            return self._plain[name] != "time" and self._mostly(
                name, re.compile(_DOTTED_DATE).match
            )
        kind = self._sheet.columns[name].type
        if self._mostly(name, IS_DATE) or pa.types.is_timestamp(kind) or pa.types.is_date(kind):
            return True
        named = self._named_time(name) or self._plain[name] in ("day", "month")
        return (
            named and self._numbers.is_numeric(name) and np.isnat(self._numeric(name)).mean() < 0.1
        )

    def _holds_clocks(self, name: str) -> bool:
        if pa.types.is_duration(self._sheet.columns[name].type):
            return True
        return self._mostly(
            name, lambda cell: IS_CLOCK(cell) and not re.fullmatch(r"\d+\.\d+", cell)
        )

    def _mostly(self, name: str, match: Callable[[str], Any]) -> bool:
        if not self._sheet.is_text(name):
            return False
        column = self._sheet.columns[name]
        cells = column.take(np.linspace(0, len(column) - 1, 20).astype(int)).to_pylist()
        return 2 * sum(bool(match(cell)) for cell in cells) >= max(sum(map(bool, cells)), 1)

    def _clock_runs(self, name: str) -> bool:
        """A time of day moves on from row to row, unlike a pace or an hour of waking."""
        try:
            return _movement(self._steps(self._dates.durations(name).asi8))[0] >= 0.9
        except ValueError:
            return bool(MAYBE_TIME_NAME.fullmatch(self._plain[name]))

    def _tells_time(self, name: str, candidates: list[str]) -> bool:
        if not MAYBE_TIME_NAME.fullmatch(self._plain[name]) or not self._numbers.is_numeric(name):
            return False
        values, named = self._numbers.values(name), self._named_time(name)
        steps, repeats = self._steps(values), self._repeats([name])
        onward, even = _movement(steps)
        if named and (onward >= 0.9 or even > 0.6 or (len(values) == 1 and values[0] == values[0])):
            return True
        if repeats < 0.5 and onward >= 0.9 and even > 0.5:
            return True
        if even > 0.75 and steps.all() and self._plain[name] not in PARTS:
            return True  # it starts again, as in each trial
        shuffled = named and _movement(np.diff(np.unique(values)))[1] > 0.8
        if not repeats:
            return shuffled
        return (shuffled or even > 0.6) and self.series_column([name], candidates) is not None

    def _steps(self, values: Array) -> Array:
        order = np.argsort(self._series, kind="stable")
        return np.asarray(np.diff(values[order])[np.diff(self._series[order]) == 0])

    def _runs_one_way(self, name: str) -> bool:
        """Whether nearly every row is one even step on from the last."""
        if not self._numbers.is_numeric(name):
            return False
        steps = self._steps(self._numbers.values(name))
        onward, even = _movement(steps)
        return onward >= 0.9 and even > 0.5 and (steps != 0).mean() >= 0.9

    def _counts_rows(self, name: str) -> bool:
        named, columns = _COUNTER_NAME.fullmatch(self._plain[name]), self._sheet.columns
        first = name == next(iter(columns)) and len(self._series) >= _FEWEST_COUNTED_ROWS
        if not (named or first) or len(columns) == 1 or not self._numbers.is_numeric(name):
            return False
        values = self._numbers.values(name)
        if not named:
            return values[0] in (0, 1) and bool((np.diff(values) == 1).all())
        steps = np.diff(np.sort(values))
        return len(steps) > 0 and bool(
            ((steps >= 1) & (steps % 1 == 0)).all() and np.median(steps) == 1
        )


def _movement(steps: Array) -> tuple[float, float]:
    """Of the steps that move: the share that go the usual way, and the usual distance too."""
    moves = steps[np.isfinite(steps) & (steps != 0)]
    if not len(moves):
        return 0, 0
    ratios = moves / np.quantile(moves, 0.5, method="lower")
    return float((ratios > 0).mean()), float((np.abs(ratios - 1) < 0.4).mean())
