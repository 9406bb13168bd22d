"""Reduce every kind of time index to one of three: dates, durations and numbers."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from trbm.data._arrays import Array

Index = Any  # a pandas index, whose class depends on what it holds

# One zone for each widespread rule of summer time.
_USUAL_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Anchorage"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland"),
)


def counts_rows(index: Index) -> bool:
    return index.dtype.kind in "iu" and index.name is None


def as_times(index: Index) -> Index | None:
    """The index as dates, durations or 64-bit numbers; None if it only labels the rows."""
    if isinstance(index, pd.MultiIndex):
        return None
    # Gaps in increasing row numbers mean that rows were dropped, so they count as skipped steps.
    # Row numbers in any other order come from sort_values or concat, and the rows are read as they
    # stand.
    if counts_rows(index) and (
        isinstance(index, pd.RangeIndex) or not (index.is_monotonic_increasing and index.is_unique)
    ):
        return None
    times = _with_numpy_dtype(index)
    if times is None:
        return None
    times = times.rename(index.name)
    absent = ~np.isfinite(times.to_numpy()) if times.dtype.kind == "f" else times.isna()
    if absent.any():
        raise ValueError(f"row {absent.argmax()} has no time")
    if times.dtype.kind == "M" and times.tz is None and not times.is_unique:
        return _through_autumn_changes(times)
    return times


def in_form_of(index: Index, times: Index) -> Index:
    """The inverse of `as_times`, for times that `index` does not hold."""
    times = times.rename(index.name)
    if isinstance(index, pd.PeriodIndex):
        return times.to_period(index.freq)
    if times.dtype.kind == "M" and times.tz is not None:
        return times.tz_convert(own.tz) if (own := _zoned(index)) is not None else _naive(times)
    return times


def wall_clock(times: Index) -> Array:
    """Microseconds since 1970 on the local clock."""
    return np.asarray(_naive(times).to_numpy().astype("M8[us]").view(np.int64))


def from_wall_clock(microseconds: Array, like: Index) -> Index:
    times = pd.DatetimeIndex(microseconds.astype("M8[us]")).as_unit(like.unit)
    summer = np.ones(len(times), bool)
    return times.tz_localize(like.tz, ambiguous=summer, nonexistent="shift_forward")


def zone_name(times: Index) -> str | None:
    """The name of the times' zone. UTC and fixed offsets have none."""
    zone = getattr(times, "tz", None)
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name if name and "/" in name else None


def with_offsets(wall: Index, offsets: Array) -> Index:
    """Combine local times and their UTC offsets into times with a zone.

    If none of _USUAL_ZONES has exactly those offsets, the largest offset is used as a fixed zone,
    because that keeps each midnight on its own date.
    """
    instants = (wall - offsets).tz_localize("UTC")
    for zone in _USUAL_ZONES if (offsets != offsets[0]).any() else ():
        local = instants.tz_convert(zone)
        if local[0].utcoffset() == offsets[0] and _naive(local).equals(wall):
            return local
    return instants.tz_convert(int(offsets.max() / np.timedelta64(1, "s")) or "UTC")


def _naive(times: Index) -> Index:
    return times if times.tz is None else times.tz_localize(None)


def _zoned(index: Index) -> Index | None:
    times = _with_numpy_dtype(index)
    return times if getattr(times, "tz", None) is not None else None


def _with_numpy_dtype(index: Index) -> Index | None:
    if isinstance(index.dtype, pd.CategoricalDtype):
        index = pd.Index(index.to_numpy())
    if isinstance(index, pd.PeriodIndex):
        return pd.DatetimeIndex(index.asfreq("us", "START").asi8.view("M8[us]"))
    if index.dtype.kind in "iuf":
        whole = index.dtype.kind != "f" and not index.hasnans
        return pd.Index(index.to_numpy(np.int64) if whole else index.to_numpy(float, False, np.nan))
    if isinstance(index.dtype, pd.ArrowDtype) and index.dtype.kind in "mM":
        return pd.Index(index.array.__arrow_array__().to_pandas(date_as_object=False))
    if index.dtype.kind in "mM":
        return index
    if index.inferred_type in ("date", "datetime") or (
        index.inferred_type == "string" and index.str.match(r"\d{4}-\d\d-\d\d").all()
    ):
        stamps = [pd.Timestamp(label) for label in index]
        if any(stamp.tzinfo is None for stamp in stamps):
            return pd.DatetimeIndex(stamps)
        wall = pd.DatetimeIndex([stamp.tz_localize(None) for stamp in stamps])
        return with_offsets(wall, np.array([stamp.utcoffset() for stamp in stamps], "m8[s]"))
    return None


def _through_autumn_changes(times: Index) -> Index:
    """Localise times to a zone whose end of summer time explains all repeats, if one does."""
    summer = ~times.duplicated("first" if times[0] <= times[-1] else "last")
    for zone in _USUAL_ZONES:
        with suppress(ValueError):
            zoned = times.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
            if not zoned.hasnans and zoned.is_unique:
                return zoned
    return times
