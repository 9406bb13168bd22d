"""Parse dates and times of day, however the file spells them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trbm.io.tables._spellings import CLOCK

Cells = Any  # a Series, named after its column and indexed by row number

_COMPACT_DATES = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100
_USUAL_MINUTES = (1, 5, 10, 15, 30, 60)  # as fractions of a day, no other clock has these steps
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)$"
_ZONE = r"\d\d:?\d\d.*(?:Z|[+-]\d\d(?::?\d\d)?)$"
_DATE_AND_CLOCK = (
    r"^(?P<date>.*?\d),?(?:[T_ ]| at | - ) *(?P<clock>\d\d?[:.]\d\d.*?)(?P<year> \d{4})?$"
)


class DateReader:
    """Remembers whether days came first, for the next file that does not show it."""

    def __init__(self, dayfirst: bool | None, notes: list[str]) -> None:
        self.dayfirst, self._notes = dayfirst, notes

    def stamps(self, cells: Cells) -> Cells:
        """Dates with or without a time of day."""
        if cells.dtype.kind == "M":
            return refuse_gaps(cells, cells, "date")
        if cells.str.match(r"\d{4}-\d\d-\d\d").all():
            zoned = cells.str[10:].str.contains(_ZONE)
            _refuse_some_zones(cells, zoned)
            several = bool(zoned.all()) and cells.str.extract(r"([-+Z][\d:]*)$")[0].nunique() > 1
            stamps: Cells = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=several)
            if stamps.notna().all():
                return stamps
        parts = cells.str.extract(_DATE_AND_CLOCK)
        dates = self._dates((parts["date"] + parts["year"].fillna("")).fillna(cells), cells)
        return at_clock(dates, parts["clock"].fillna("0:00").rename(cells.name))

    def _dates(self, dates: Cells, cells: Cells) -> Cells:
        distinct = dates.drop_duplicates()
        fields = distinct.str.extract(_DAY_AND_MONTH)
        if fields[0].notna().mean() >= 0.5:
            parsed = self._in_either_order(fields, cells, repeats=len(distinct) < len(dates))
        else:
            with warnings.catch_warnings(action="ignore"):  # it warns of each odd spelling
                parsed = pd.to_datetime(distinct, format="mixed", errors="coerce")
            parsed = parsed.where(parsed.dt.year > 1)  # "12 Mar" has no year
        parsed = refuse_gaps(parsed, cells, "date")
        return pd.Series(parsed.to_numpy()[pd.factorize(dates)[0]], dates.index)

    def _in_either_order(self, fields: Cells, cells: Cells, repeats: bool) -> Cells:
        first, second, year = (pd.to_numeric(fields[i]).astype(float) for i in (0, 2, 3))
        year = year.where(year >= 100, year + np.where(year < 69, 2000, 1900))
        readings = {
            dayfirst: pd.to_datetime(
                pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce"
            )
            for dayfirst, day, month in ((True, first, second), (False, second, first))
        }
        valid = {dayfirst: dates.count() for dayfirst, dates in readings.items()}
        if valid[True] != valid[False]:
            self.dayfirst = bool(valid[True] > valid[False])
        elif valid[True] < len(fields) or readings[True].equals(readings[False]):
            return readings[True]
        elif self.dayfirst is None:
            dotted = bool((fields[1] == ".").all())
            self.dayfirst = dotted or self._likelier_order(readings, cells, repeats)
        return readings[self.dayfirst]

    def _likelier_order(self, readings: dict[bool, Cells], cells: Cells, repeats: bool) -> bool:
        """The order that leaves no month-long holes in the recording."""
        doubt = f"{cells.iloc[0]!r} in column {cells.name!r} could have its day or its month first"
        if len(readings[True]) == 1:
            self._notes.append(f"{doubt}; took the day, unless dayfirst is given")
            return True
        holes = {}
        for dayfirst, dates in readings.items():
            days = dates.sort_values().diff().dt.days
            holes[dayfirst] = days.max() / (1 if repeats else days.min())
        if max(holes.values()) < 4 * min(holes.values()):
            raise ValueError(f"{doubt}; give dayfirst")
        return bool(holes[True] < holes[False])


def at_clock(dates: Cells, clocks: Cells) -> Cells:
    """Dates plus times of day; in UTC if those give their zone."""
    elapsed, zones = _clock_fields(clocks)
    _refuse_some_zones(clocks, zones != "")
    if (zones == "").all():
        return dates + elapsed
    offset = zones.str.extract(r"([+-])(\d\d):?(\d\d)?")
    minutes = offset[1].astype(float).fillna(0) * 60 + offset[2].astype(float).fillna(0)
    ahead = pd.to_timedelta(minutes.mask(offset[0].isin(["-"]), -minutes), unit="min")
    return (dates + elapsed - ahead).dt.tz_localize("UTC")


def durations(cells: Cells) -> Cells:
    """Times with no date. A recording that runs through midnight keeps counting."""
    if cells.dtype.kind == "m":
        return refuse_gaps(cells, cells, "time")
    if cells.str.contains("day").any():
        return refuse_gaps(pd.to_timedelta(cells, errors="coerce"), cells, "time")
    elapsed = _clock_fields(cells)[0]
    day = pd.Timedelta(days=1)
    midnights = -(elapsed.diff() / day).fillna(0).round().cumsum()
    onward = elapsed + (midnights - midnights.min()) * day
    in_order = onward.is_monotonic_increasing or onward.is_monotonic_decreasing
    return onward if in_order and elapsed.max() <= day else elapsed


def numeric_dates(cells: Cells, values: NDArray[np.float64], named_date: bool) -> Cells:
    """Numbers such as 20240131, or a spreadsheet's days since 1900, as dates; otherwise NaT."""
    text = cells.astype(str)
    if spelling := _COMPACT_DATES.get(int(text.str.len().median())):
        dated = text.where(text.str.fullmatch(r"(19|20)\d+"))
        if (dates := pd.to_datetime(dated, format=spelling, errors="coerce")).notna().any():
            return dates
    days = pd.Series(values, cells.index)
    days = days.where(days.between(*_SERIAL_DAYS))
    minutes = days.sort_values().diff().median() * 1440
    if not (named_date or np.isclose(minutes, _USUAL_MINUTES, rtol=0.02).any()):
        days[:] = np.nan
    return pd.Timestamp("1899-12-30") + pd.to_timedelta((days * 86400).round(), unit="s")


def refuse_gaps(parsed: Cells, cells: Cells, kind: str) -> Cells:
    """`parsed`, unless one of `cells` did not parse."""
    if parsed.isna().any():
        row = parsed.isna().idxmax()
        raise ValueError(f"row {row}, column {cells.name!r}: {str(cells[row])!r} is not a {kind}")
    return parsed


def _clock_fields(clocks: Cells) -> tuple[Cells, Cells]:
    """Time since midnight, where 24:00 ends the day, and the zone's text."""
    fields = clocks.str.extract(CLOCK.replace("(?i)", "(?i)^") + "$")
    hour, minute = fields["hour"].astype(float), fields["minute"].astype(float)
    second = fields["second"].str.replace(",", ".").astype(float).fillna(0)
    half = fields["half"].fillna("").str.lower()
    hour = hour.where(half == "", hour % 12 + 12 * (half == "p").astype(int))
    seconds = (3600 * hour + 60 * minute + second).where((minute < 60) & (second < 61))
    elapsed = pd.to_timedelta((seconds * 1e6).round(), unit="us")
    return refuse_gaps(elapsed, clocks, "time of day"), fields["zone"].fillna("")


def _refuse_some_zones(cells: Cells, zoned: Cells) -> None:
    if zoned.any() and not zoned.all():
        raise ValueError(f"row {zoned.idxmin()}, column {cells.name!r} lacks the others' time zone")
