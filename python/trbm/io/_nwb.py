"""The units and trials of a Neurodata Without Borders 2 file, which is HDF5."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from trbm._optional import require
from trbm.io._files import PathLike
from trbm.io._sorting import PHY_LABELS, Sorting, Times, merged_labels


def is_nwb(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".nwb"


def read(path: PathLike) -> Sorting:
    """The main table of units or, if there is none, all the others side by side."""
    with _opened(path) as file:
        names: list[str] = []
        file.visit_links(names.append)
        tables = [name.rpartition("/")[0] for name in names if name.endswith("/spike_times")]
        # Extensions rename the type, so the columns decide. Trials may list spike times too.
        tables = [t for t in tables if len(file.get(f"{t}/id", [])) and "start_time" not in file[t]]
        if not (chosen := ["units"] if "units" in tables else tables):
            raise ValueError("the file has no units with spike times")
        times, observed, labels = dict[Any, Times](), dict[Any, Times](), dict[Any, str]()
        for name in chosen:
            table, ids = file[name], file[name]["id"][:].tolist()
            if len(set(ids)) < len(ids):
                ids = list(range(len(ids)))  # each probe counted from 0, so rows tell units apart
            if len(chosen) > 1:
                ids = [f"{name}/{unit}" for unit in ids]
            times |= _by_unit(table, "spike_times", ids)
            observed |= _by_unit(table, "obs_intervals", ids)
            labels |= merged_labels(_texts(table, ids))
        units = np.repeat(list(times), list(map(len, times.values())))
        sorting = Sorting(
            str(path),
            sorted(times),
            [(units, np.concatenate(list(times.values())))],
            labels,
            trials=_intervals(file, "trials"),
            observed={unit: spans for unit, spans in observed.items() if len(spans)},
            invalid=_intervals(file, "invalid_times"),
        )
    if tables != chosen:
        sorting.warn(f"read the main table of units, and left out {sorted({*tables} - {*chosen})}")
    return sorting


def trials(path: PathLike) -> Times:
    with _opened(path) as file:
        return _intervals(file, "trials")


def _by_unit(table: Any, column: str, ids: list[Any]) -> dict[Any, Times]:
    """A ragged column is stored end to end, beside an index of where each row ends."""
    if column not in table:
        return {}
    ends = np.asarray(table.get(f"{column}_index", range(1, len(ids) + 1)), np.int64)
    return dict(zip(ids, np.split(np.asarray(table[column], np.float64), ends)[:-1], strict=True))


def _texts(table: Any, ids: list[Any]) -> Iterator[tuple[str, Any, str]]:
    """The text cells. `group` may also name a shank, so only Phy's labels are taken from it."""
    is_text = require("h5py", "nwb").check_string_dtype
    for name, column in table.items():
        if getattr(column, "shape", None) == (len(ids),) and is_text(column.dtype):
            for unit, text in zip(ids, column.asstr("utf-8")[:], strict=True):
                if name != "group" or text.lower() in PHY_LABELS:
                    yield name, unit, text


def _intervals(file: Any, name: str) -> Times:
    ends = (file.get(f"intervals/{name}/{end}_time", []) for end in ("start", "stop"))
    return np.column_stack([np.asarray(times, np.float64) for times in ends])


@contextmanager
def _opened(path: PathLike) -> Iterator[Any]:
    h5py = require("h5py", "nwb")
    Path(path).open("rb").close()  # for the usual error, if there is no such file
    try:
        with h5py.File(path) as file:
            yield file
    except (OSError, KeyError) as error:
        raise ValueError(f"not a readable NWB 2 file ({error})") from error
