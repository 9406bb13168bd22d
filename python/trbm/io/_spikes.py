"""Spikes and trials, from a table, an NWB file, or a folder of Phy or Kilosort."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from trbm.io import _nwb, _phy
from trbm.io._files import PathLike, naming
from trbm.io._sorting import Sorting, Spikes, Times
from trbm.io.tables import require_pandas


def read_binned_spikes(
    path: PathLike,
    bin_width: float,
    *,
    unit_ids: ArrayLike | None = None,
    trials: ArrayLike | Literal[False] | None = None,
    start: float | None = None,
    counts: bool = False,
    **options: Any,
) -> Any:
    """Read a recording as frames, as the command line does.

    Parameters
    ----------
    path : str or path
        A table of spikes, an NWB file, or a folder of Phy or Kilosort.
    **options
        As for `read_spikes`, including `sample_rate`.
    bin_width : float
        The length of a frame, in seconds if the times are.
    unit_ids : array_like, optional
        The units to keep, in the order of the columns.
    counts : bool
        Keep the number of spikes in a bin, and not just whether there was one.
    trials : array_like or False, optional
        (start, stop) pairs. By default those of an NWB file, which False reads whole.
    start : float, optional
        Where bins begin. By default at 0, or with the first spike if that comes far later.

    Returns
    -------
    DataFrame or list of DataFrame
        Time x units, with NaN where a unit was not observed; one for each trial, if there are any.
    """
    sorting = read_sorting(path, **options)
    with naming(path):
        return sorting.binned(bin_width, unit_ids, trials, start, counts)


def read_spikes(path: PathLike, sample_rate: float | None = None, **options: Any) -> Spikes:
    """Read the unit and the time of every spike.

    Parameters
    ----------
    path : path
        A table with one spike per row, an NWB file, or a folder of Phy or Kilosort.
    sample_rate : float, optional
        Divides times that count samples. A folder's params.py may give it instead.
    **options
        `labels` are those of the units to read, or "all"; by default "good". `unit`, `time` and
        `trial` name a table's columns, and several as `unit` give names like "12/1".
        `decimal`, `encoding`, `sheet`, `header`, `skip` and `verbose` are as for `read_table`.

    Returns
    -------
    units : ndarray
        The unit of each spike.
    times : ndarray
        The time of each spike.
    """
    first, *others = read_spike_trials(path, sample_rate, **options)
    if others:
        raise ValueError(f"{path}: the times start again in each trial; use read_spike_trials")
    return first


def read_spike_trials(
    path: PathLike, sample_rate: float | None = None, **options: Any
) -> list[Spikes]:
    """Read a table of spikes whose times start again in each trial.

    Parameters
    ----------
    path : str or path
        A table with one spike per row, and a column that names its trial.
    sample_rate : float, optional
        Divides times that count samples.
    **options
        As for `read_spikes`.

    Returns
    -------
    list of (units, times)
        For each trial in sorted order. Spikes that all share one clock give a single entry.
    """
    sorting = read_sorting(path, sample_rate, **options)
    # With only two distinct edges, all units were observed over the same single interval.
    edges = np.unique(np.concatenate([[], *sorting.observed.values()], axis=None))
    if len(sorting.invalid) or len(edges) > 2:
        sorting.warn("times without observation look silent here; use read_binned_spikes")
    return sorting.spikes


def read_trials(path: PathLike, **form: Any) -> Times:
    """Read the start and the stop of each trial.

    Parameters
    ----------
    path : str or path
        An NWB file, or a table with one trial per row.
    **form
        Options of `read_table`, for a table.

    Returns
    -------
    ndarray
        Trials x 2.
    """
    with naming(path):
        trials = _nwb.trials(path) if _nwb.is_nwb(path) else _event_table(path, form).spans()
        if not len(trials):
            raise ValueError("the file has no trials")
    return np.asarray(trials)


def read_sorting(
    path: PathLike,
    sample_rate: float | None = None,
    labels: str | Collection[str] | None = None,
    **form: Any,
) -> Sorting:
    if sample_rate is not None and not 0 < sample_rate < np.inf:
        raise ValueError(f"sample_rate must be positive, not {sample_rate}")
    columns = [form.pop(name, None) for name in ("unit", "time", "trial")]
    with naming(path):
        if _nwb.is_nwb(path):
            if sample_rate is not None:
                raise ValueError("NWB times are in seconds, so they take no sample rate")
            return _nwb.read(path).labelled(labels)
        if folder := _phy.folder_of(path):
            return _phy.read(folder, sample_rate).labelled(labels)
        if Path(path).is_dir():
            raise ValueError(f"give the folder of one sorting, which holds {_phy.TIMES}")
        trials = _event_table(path, form).spikes(*columns)
        spikes = [(units, times / (sample_rate or 1)) for units, times in trials]
        ids = np.unique(np.concatenate([units for units, _ in spikes])).tolist()
        return Sorting(str(path), ids, spikes, lists_all_units=False).labelled(labels)


def _event_table(path: PathLike, form: dict[str, Any]) -> Any:
    require_pandas()
    from trbm.io._events import EventTable

    return EventTable(path, **form)
