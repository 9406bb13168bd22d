"""The time of day, the weekday, the day of the month and the season, as covariates."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trbm._arguments import whole_number
from trbm.data._arrays import Array
from trbm.data._columns import Columns
from trbm.data._dataset import Dataset
from trbm.data._foreign import is_pandas

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DAY_WAVES, _YEAR_WAVES = 6, 2


def _day(times: Any) -> Any:
    return (times.hour + times.minute / 60 + times.second / 3600) / 24


def _year(times: Any) -> Any:
    return (times.day_of_year - 1) / 365.25


def _waves(cycle: str, phase: Callable[[Any], Any], count: int) -> dict[str, Any]:
    return {
        f"{cycle} {wave.__name__} {n}": lambda t, n=n, wave=wave: wave(2 * np.pi * n * phase(t))
        for n in range(1, count + 1)
        for wave in (np.sin, np.cos)
    }


_OF_DAY = _waves("day", _day, _DAY_WAVES)
_OF_WEEK = {f"is {name}": lambda t, n=n: t.day_of_week == n for n, name in enumerate(_WEEKDAYS)}
_OF_YEAR = _waves("year", _year, _YEAR_WAVES)
_OF_MONTHS = {f"is month {n}": lambda t, n=n: t.month == n for n in range(1, 13)}
_OF_DATES = {f"is day {n} of month": lambda t, n=n: t.day == n for n in range(1, 32)}
_MONTH_END = {"is last day of month": lambda t: t.day == t.days_in_month}
_FEATURES: dict[str, Any] = _OF_DAY | _OF_WEEK | _OF_YEAR | _OF_MONTHS | _OF_DATES | _MONTH_END
CALENDAR_NAMES = _FEATURES.keys()


def calendar_inputs(X: Any, horizon: int = 0, model: Any = None) -> Any:
    """Known inputs that tell the time, for every frame of `X` and for `horizon` more.

    Parameters
    ----------
    X : DatetimeIndex, DataFrame or list of DataFrames
        The times, or tables that are indexed by time or by (series, time).
    horizon : int
        Frames to add after the last.
    model : fitted estimator, optional
        Gives the columns that it was fitted with, on its calendar.

    Returns
    -------
    DataFrame or list of DataFrames
        In the form of `X`, with columns for each cycle that `X` repeats: waves over the day and the
        year, and indicators of the weekday, the day of the month and, in monthly data, the month.
    """
    import pandas as pd

    horizon = whole_number("horizon", horizon, 0)
    known = model._fitted.columns if model is not None else Columns()
    if is_pandas(X, "Index"):
        X = pd.DataFrame({"frame": 0}, X)
    # With no names to match, no column is read: only the times matter.
    data = Dataset.read(X, None, None, Columns([], calendar=known.calendar))
    frames, labels = [], []
    for timeline in (sequence.timeline for sequence in data.sequences):
        if timeline is None or timeline.times is None or timeline.times.dtype.kind != "M":
            raise ValueError("calendar inputs need a table with dates for its time")
        frames.append(timeline.times_of(0, len(timeline) + horizon))
        labels.append(timeline.labels(0, len(timeline) + horizon))
    if model is None:
        names = _cycles([times[: len(times) - horizon] for times in frames])
    elif not (names := [name for name in known.input_names or [] if name in _FEATURES]):
        raise ValueError("the model was fitted without calendar inputs")
    tables = [
        pd.DataFrame(calendar_values(times, names), index, names)
        for times, index in zip(frames, labels, strict=True)
    ]
    if data.form == "panel":
        return pd.concat(tables)
    tables = [data.in_own_type(table, number) for number, table in enumerate(tables)]
    return tables if data.form == "list" else tables[0]


def calendar_values(times: Any, names: list[str]) -> Array:
    local = times.tz_localize(None)
    return np.column_stack([np.asarray(_FEATURES[name](local), float) for name in names]).round(12)


def _cycles(sequences: list[Any]) -> list[str]:
    """The cycles to encode: those that vary in the data and repeat, unlike a trend."""
    local = [times.tz_localize(None) for times in sequences]
    times = local[0].append(local[1:])
    gaps = np.concatenate([np.diff(one.to_numpy()) / np.timedelta64(1, "D") for one in local])
    step = np.median(gaps) if len(gaps) else np.inf
    days = (times.max() - times.min()).days + 2 * step + 1
    names: list[str] = []
    if step < 0.9 and days >= 3:
        names += list(_OF_DAY)[: 2 * min(_DAY_WAVES, round(1 / step) // 2)]
    if step < 6 and days >= 14:
        names += _OF_WEEK
    if step < 300 and days >= 730:
        names += _OF_YEAR if step < 27 else _OF_MONTHS
    if step < 6 and days >= 89:  # 32 indicators need at least three months of data
        names += [*_OF_DATES, *_MONTH_END]
    spread = np.ptp(calendar_values(times, names), axis=0) if names else []
    if not (names := [name for name, size in zip(names, spread, strict=True) if size > 0.1]):
        raise ValueError("the times cover no day, week or year twice, so no calendar input helps")
    return names
