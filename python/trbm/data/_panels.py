"""Several series in one table, under an index of (series, time)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from trbm.data._arrays import Array
from trbm.data._labels import are_dates
from trbm.data._time_names import PARTS, plain, time_role
from trbm.data._times import Index, as_times


def time_level(index: Index) -> int | None:
    """The index level that holds the time, if the other levels identify the series."""
    if not isinstance(index, pd.MultiIndex):
        return None
    times = [as_times(level[:1].rename("level")) if len(level) else None for level in index.levels]
    kinds = {level: held.dtype.kind for level, held in enumerate(times) if held is not None}
    # A level of dates in a format other than ISO is also the time, but its rows are read as
    # consecutive frames.
    kinds |= {level: "M" for level, held in enumerate(index.levels) if are_dates(held[:1])}
    if not (levels := sorted(kinds)):
        return None
    dated = [level for level in levels if kinds[level] in "mM"]
    roles, parts = list(map(time_role, index.names)), [plain(x) in PARTS for x in index.names]
    named = [level for level in levels if roles[level] in ("date", "moment")]
    clocks = [level for level in levels if roles[level] == "clock"]
    # If another level is a time of day, the dates identify the series.
    level = (clocks or dated or named or levels)[-1]
    if any(parts[n] or roles[n] == "clock" for n in range(index.nlevels) if n != level):
        if all(parts):
            return None  # (year, month) labels consecutive rows
        if dated and index.get_level_values(level).has_duplicates:
            raise ValueError(f"the levels {index.names} each hold a part of the time; join them")
    return level


def series_rows(index: Index) -> dict[Any, Array] | None:
    """The rows of each series, in order of first appearance; None if the index is no panel's."""
    level = time_level(index)
    if level is None:
        return None
    codes, series = index.droplevel(level).factorize(use_na_sentinel=False)
    order = np.argsort(codes, kind="stable")
    return dict(zip(series, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=False))


def split_index(index: Index) -> tuple[Index, Callable[[Index], Index]]:
    """One series' times, and a function that adds its other index levels to new times."""
    level = time_level(index)
    if level is None:
        return index, lambda times: times
    others = [other for other in range(index.nlevels) if other != level]
    if any(len(np.unique(index.codes[other])) > 1 for other in others):
        raise ValueError("its index holds several series, where one sequence is expected")

    def with_series(times: Index) -> Index:
        first = index[np.zeros(len(times), np.intp)]
        arrays = [times if n == level else first.get_level_values(n) for n in range(index.nlevels)]
        return pd.MultiIndex.from_arrays(arrays, names=index.names)

    return index.get_level_values(level), with_series
