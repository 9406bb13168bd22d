"""The units and trials of a Neurodata Without Borders file."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trbm._optional import require
from trbm.io._files import PathLike

Times = NDArray[np.float64]


def is_nwb(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".nwb"


def spikes(path: PathLike) -> tuple[NDArray[Any], Times]:
    with _opened(path) as file:
        by_unit = _by_unit(file, "spike_times")
    if not by_unit:
        raise ValueError("the file has no units with spike times")
    units = np.repeat(list(by_unit), [len(times) for times in by_unit.values()])
    return units, np.concatenate(list(by_unit.values()))


def trials(path: PathLike) -> Times | None:
    with _opened(path) as file:
        if file.trials is None or not len(file.trials):
            return None
        return np.column_stack([file.trials[f"{end}_time"].data[:] for end in ("start", "stop")])


def observed(path: PathLike) -> dict[int, Times]:
    """The (start, stop) pairs in which each unit was recorded, for the units that give any."""
    with _opened(path) as file:
        return {
            unit: spans for unit, spans in _by_unit(file, "obs_intervals").items() if len(spans)
        }


def _by_unit(file: Any, column: str) -> dict[int, Times]:
    if file.units is None or column not in file.units.colnames:
        return {}
    ids, ends = file.units.id.data[:], np.asarray(file.units[column].data[:], np.int64)
    if len(np.unique(ids)) < len(ids):
        ids = np.arange(len(ids))  # each probe counted from 0, so only the row tells units apart
    values = np.asarray(file.units[column].target.data[:], np.float64)
    return dict(zip(np.asarray(ids).tolist(), np.split(values, ends)[:-1], strict=True))


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    pynwb = require("pynwb", "nwb")
    construct_error = require("hdmf.build", "nwb").ConstructError
    Path(path).open("rb").close()  # for the usual error, if there is no such file
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")  # about schema versions, and parts that are not read
        try:
            file = stack.enter_context(pynwb.NWBHDF5IO(str(path), "r")).read()
        except (OSError, TypeError, KeyError, construct_error) as error:
            raise ValueError(f"not a readable NWB 2 file ({str(error)[-200:]})") from error
        yield file
