"""Tables with one event per row: a spike, or a trial."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trbm.io._files import PathLike
from trbm.io.tables import Names
from trbm.io.tables._sheet import Sheet

Values = NDArray[np.float64]

# Earlier spellings win: a sorted unit is named beside the channel that it was recorded on.
_NO_TRAIT = "^(?!.*(type|class|quality|group|depth|area|region)).*"
_SITE = _NO_TRAIT + "(channel|electrode|tetrode|shank|probe)"
_UNIT = (_NO_TRAIT + "(unit|cluster|neuron|cell)", _NO_TRAIT + "(channel|electrode|node)|^id$")
_TIME = ("spike.*time", r"time|^t\b|^t_|^sec")
_TRIAL = tuple(
    rf"^({name})s?[\W_]*(id|no|nr|num|number|idx|index)?\W*$"
    for name in ("trial|sweep|rep|repeat|repetition", "session|segment|block")
)
_START = ("(?<![a-z])(start|begin)", "onset")
_STOP = ("(?<![a-z])(stop|end)", "offset")
_FEW_SPIKES = 20  # which may well come from as many units


class EventTable:
    def __init__(self, path: PathLike, **form: Any) -> None:
        self._path, self._sheet = path, Sheet(path, **form)
        self._columns = self._sheet.columns
        self._names = [name for name in self._columns if not self._is_empty(name)]

    def warn(self) -> None:
        for note in self._sheet.notes:
            warnings.warn(f"{self._path}: {note}", stacklevel=4)

    def spikes(
        self, unit: Names, time: str | None, trial: str | None
    ) -> list[tuple[NDArray[Any], Values]]:
        """Units and times, for each trial that is asked for or has a clock of its own."""
        given = [column.name for column in self._sheet.find(unit)]
        time, asked = self._called(time), self._called(trial)
        if time in given:
            raise ValueError(f"the column {time!r} cannot hold both units and times")
        time = time or self._named(_TIME, besides=(*given, asked))
        unit = given[-1] if given else self._named(_UNIT, besides=(time, asked))
        trial = asked or self._named(_TRIAL, besides=(unit, time))
        if unit is None or time is None:
            rest = [name for name in self._names if name not in (trial, unit, time, *given)]
            complete = len(rest) == [unit, time].count(None)
            rest = sorted(rest, key=self._unlike_units) if complete else []
            if not rest or (unit is None and self._is_measurement(rest[0])):
                raise self._lacks("unit and time", "; name them with the options unit and time")
            unit, time = unit or rest[0], time or rest[-1]
        units, times = self._labels(unit), self._times(time)
        for outer in reversed(given[:-1]):
            units = np.char.add(
                np.char.add(self._labels(outer).astype(str), "/"), units.astype(str)
            )
        if not given:
            self._check_units(unit, units)
        if trial is not None:
            trials = pd.Series(times).groupby(self._labels(trial))
            spans = trials.agg(["min", "max"]).sort_values("min").to_numpy()
            if asked or (spans[1:, 0] < spans[:-1, 1]).any():
                return [(units[part.index], times[part.index]) for _, part in trials]
        return [(units, times)]

    def spans(self) -> Values:
        """Each row's start and stop."""
        names = [name for name in (self._named(_START), self._named(_STOP)) if name]
        if len(set(names)) < 2:
            names = [name for name in self._names if name != self._named(_TRIAL)]
            if len(names) != 2 or any(re.search("(?i)dur|len", name) for name in names):
                raise self._lacks("start and stop")
        return np.column_stack([self._times(name) for name in names])

    def _check_units(self, unit: str, units: NDArray[Any]) -> None:
        """Of a column that the caller has not named."""
        n_units = len(pd.unique(units))
        if n_units == len(units) > _FEW_SPIKES:
            raise self._lacks("unit and time", f"; {unit!r} is different for every spike")
        for site in (name for name in self._names if name != unit and re.search(_SITE, name, re.I)):
            pairs = pd.DataFrame({"unit": units, "site": self._columns[site].labels()})
            if len(pairs.drop_duplicates()) > n_units:
                self._sheet.notes.append(
                    f"the same {unit!r} occurs on more than one {site!r}; if each numbers its "
                    "own units, give both columns as unit"
                )

    def _called(self, name: str | int | None) -> str | None:
        """The column that the caller names, whatever its case."""
        return None if name is None else self._sheet.find(name)[0].name

    def _named(self, spellings: tuple[str, ...], besides: tuple[Any, ...] = ()) -> str | None:
        for spelling in spellings:
            names = [n for n in self._names if re.search(spelling, n, re.I)]
            if names := [name for name in names if name not in besides]:
                return names[0] if len(names) == 1 else None
        return None

    def _times(self, name: str) -> Values:
        return self._columns[name].complete().astype(np.float64)

    def _labels(self, name: str) -> NDArray[Any]:
        if (column := self._columns[name]).is_numeric:
            return column.complete()
        labels = column.labels()
        column.refuse(labels.codes < 0, "is no name")
        names = [" ".join(str(label).split()) for label in labels.categories]
        return np.take(names, labels.codes)

    def _is_empty(self, name: str) -> bool:
        column = self._columns[name].cells
        return len(column.unique()) == 1 and column[0].as_py() in (None, "")

    def _is_measurement(self, name: str) -> bool:
        """Fractions under another name than that of units, such as amplitudes."""
        return self._sheet.has_header and self._labels(name).dtype.kind == "f"

    def _unlike_units(self, name: str) -> tuple[int, int]:
        labels = self._labels(name)
        return "Uif".index(labels.dtype.kind), len(np.unique(labels))

    def _lacks(self, wanted: str, advice: str = "") -> ValueError:
        return ValueError(f"expected the columns {wanted}, not {self._names}{advice}")
