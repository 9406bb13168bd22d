"""Spikes and trials, from a table, an NWB file, or a folder of Phy or Kilosort."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from trbm.io import _nwb, _phy
from trbm.io._files import PathLike, naming
from trbm.io.tables import Names, require_pandas

if TYPE_CHECKING:
    from trbm.io._events import EventTable

T = TypeVar("T")
Spikes = tuple[NDArray[Any], NDArray[np.float64]]  # units and times


def _read_events(path: PathLike, form: dict[str, Any], extract: Callable[["EventTable"], T]) -> T:
    require_pandas()
    from trbm.io._events import EventTable

    table = EventTable(path, **form)
    events = extract(table)
    table.warn()
    return events


def read_spikes(path: PathLike, sample_rate: float | None = None, **options: Any) -> Spikes:
    """The unit and the time of every spike. The options are those of `read_spike_trials`.

    `path` is a table with one spike per row, an NWB file, or a folder of Phy or Kilosort. Times
    that count samples are divided by `sample_rate`, which a folder's params.py may give instead.
    """
    first, *others = read_spike_trials(path, sample_rate, **options)
    if others:
        raise ValueError(f"{path}: the times start again in each trial; use read_spike_trials")
    return first


def read_spike_trials(
    path: PathLike,
    sample_rate: float | None = None,
    *,
    unit: Names = None,
    time: str | None = None,
    trial: str | None = None,
    labels: str | Collection[str] = "good",
    **form: Any,
) -> list[Spikes]:
    """As `read_spikes`, for each value of a trial column within which the times start again.

    Trials come in sorted order, and spikes that all share one clock give a single entry.
    `unit`, `time` and `trial` name a table's columns. By default they are found by name; of two
    with no such names, the units are those that are text, or else whole numbers, or else fewer.
    Several columns as `unit`, such as a channel and a unit on it, give names like "12/1".
    `form` is the `decimal`, `encoding`, `sheet`, `header`, `skip` and `verbose` of `read_table`.
    Of a folder's clusters, those with one of `labels` are read, or "all".
    """
    if sample_rate is not None and not 0 < sample_rate < np.inf:
        raise ValueError(f"sample_rate must be positive, not {sample_rate}")
    with naming(path):
        if _nwb.is_nwb(path):
            if sample_rate is not None:
                raise ValueError("NWB times are in seconds, so they take no sample rate")
            return [_nwb.spikes(path)]
        if folder := _phy.folder_of(path):
            return [_phy.spikes(folder, sample_rate, labels)]
        if Path(path).is_dir():
            raise ValueError(f"a folder of sorted spikes needs {_phy.TIMES}")
        trials = _read_events(path, form, lambda table: table.spikes(unit, time, trial))
    return [(units, times / (sample_rate or 1)) for units, times in trials]


def read_trials(path: PathLike, **form: Any) -> NDArray[np.float64]:
    """(start, stop) pairs from an NWB file, or from a table with one trial per row."""
    with naming(path):
        if not _nwb.is_nwb(path):
            return _read_events(path, form, lambda table: table.spans())
        if (trials := _nwb.trials(path)) is None:
            raise ValueError("the file has no trials")
        return trials
