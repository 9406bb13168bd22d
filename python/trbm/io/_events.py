"""Tables with one event per row: a spike, or a trial."""

import re
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trbm.data._time_names import ROLES, plain
from trbm.io._files import PathLike
from trbm.io.tables import Names
from trbm.io.tables._sheet import Sheet

Values = NDArray[np.float64]

# In order of priority, since a table may name both a sorted unit and its channel.
_NO_TRAIT = "^(?!.*(type|class|quality|group|depth|area|region)).*"
_SITE = _NO_TRAIT + "(channel|electrode|tetrode|shank|probe)"
_UNIT = (_NO_TRAIT + "(unit|cluster|neuron|cell)", _NO_TRAIT + "(channel|electrode|node)|^id$")
_TIME = ("spike.*time", "time", *(f"^({ROLES[role]})$" for role in ("clock", "count")))
_TRIAL = tuple(
    rf"^({name})s?[\W_]*(id|no|nr|num|number|idx|index)?\W*$"
    for name in ("trial|sweep|rep|repeat|repetition", "session|segment|block")
)
_START = ("(?<![a-z])(start|begin)", "onset")
_STOP = ("(?<![a-z])(stop|end)", "offset")
_FEW_SPIKES = 20  # in a table this short, every spike may have its own unit


class EventTable:
    def __init__(self, path: PathLike, **form: Any) -> None:
        self._path, self._sheet = path, Sheet(path, **form)
        self._columns = self._sheet.columns
        self._names = [name for name in self._columns if not self._is_empty(name)]
        for note in self._sheet.notes:
            warnings.warn(f"{path}: {note}", stacklevel=5)

    def spikes(self, unit: Names, time: Names, trial: Names) -> list[tuple[NDArray[Any], Values]]:
        """Units and times, for each trial that is asked for or has a clock of its own."""
        unit, time, asked = ([c.name for c in self._sheet.find(n)] for n in (unit, time, trial))
        if set(time) & set(unit) or len(time) > 1:
            raise ValueError(f"times need one column, which holds no units, and not {time}")
        time = time or self._named(_TIME, besides=unit + asked)
        found = unit or self._named(_UNIT, besides=time + asked)
        trial = asked or self._named(_TRIAL, besides=found + time)
        if not (found and time):
            rest = [name for name in self._names if name not in trial + found + time]
            complete = len(rest) == (1 if found or time else 2)
            rest = sorted(rest, key=self._unlike_units) if complete else []
            # A named column of fractions is no list of units: it holds amplitudes or the like.
            has_other_name = self._sheet.dialect.header and not found
            if not rest or (has_other_name and self._labels(rest[0]).dtype.kind == "f"):
                raise self._lacks("unit and time", "; name them with the options unit and time")
            found, time = found or rest[:1], time or rest[-1:]
        units, times = self._labels(*(unit or self._with_sites(found[0]))), self._times(time[0])
        if trial:
            trials = pd.Series(times).groupby(self._labels(*trial))
            spans = trials.agg(["min", "max"]).sort_values("min").to_numpy()
            if asked or (spans[1:, 0] < spans[:-1, 1]).any():
                return [(units[part.index], times[part.index]) for _, part in trials]
        return [(units, times)]

    def spans(self) -> Values:
        """Each row's start and stop."""
        names = self._named(_START) + self._named(_STOP)
        if len(set(names)) < 2:
            names = [name for name in self._names if name not in self._named(_TRIAL)]
            if len(names) != 2 or any(re.search("(?i)dur|len", name) for name in names):
                raise self._lacks("start and stop")
        return np.column_stack([self._times(name) for name in names])

    def _with_sites(self, unit: str) -> list[str]:
        """The columns that identify a unit: each probe or channel may number its own."""
        units = pd.Series(self._labels(unit))
        if units.is_unique and len(units) > _FEW_SPIKES:
            raise self._lacks("unit and time", f"; {unit!r} is different for every spike")
        sites = [name for name in self._names if name != unit and re.search(_SITE, name, re.I)]
        codes = {site: pd.Series(self._columns[site].labels().codes) for site in sites}
        if sites := [site for site in sites if codes[site].groupby(units).nunique().max() > 1]:
            warnings.warn(
                f"{self._path}: the same {unit!r} occurs on more than one {sites[0]!r}, so each "
                f"has its own units; to merge them, give {unit!r} as unit",
                stacklevel=6,
            )
        return [*sites, unit]

    def _named(self, spellings: tuple[str, ...], besides: Collection[str] = ()) -> list[str]:
        """The column that matches the first pattern with any match; none if several match it."""
        for spelling in spellings:
            names = [
                name for name in self._names if re.search(spelling, plain(name) or name.lower())
            ]
            if names := [name for name in names if name not in besides]:
                return names if len(names) == 1 else []
        return []

    def _times(self, name: str) -> Values:
        return self._columns[name].complete().astype(np.float64)

    def _labels(self, name: str, *inner: str) -> NDArray[Any]:
        """Several columns give labels like "12/1"."""
        if inner:
            outer = np.char.add(self._labels(name).astype(str), "/")
            return np.char.add(outer, self._labels(*inner).astype(str))
        if (column := self._columns[name]).is_numeric:
            return column.complete()
        labels = column.labels()
        column.refuse(labels.codes < 0, "is no name")
        return np.take([" ".join(str(label).split()) for label in labels.categories], labels.codes)

    def _is_empty(self, name: str) -> bool:
        column = self._columns[name].cells
        return len(column.unique()) == 1 and column[0].as_py() in (None, "")

    def _unlike_units(self, name: str) -> tuple[int, int]:
        labels = self._labels(name)
        return "Uif".index(labels.dtype.kind), len(np.unique(labels))

    def _lacks(self, wanted: str, advice: str = "") -> ValueError:
        return ValueError(f"expected the columns {wanted}, not {self._names}{advice}")
