"""A file's table as frames on a regular time grid."""

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from trbm._arguments import Auto
from trbm._progress import Progress
from trbm.data import Array
from trbm.data._labels import are_labels
from trbm.data._timeline import RepeatedTimeError, TimeError, on_grid
from trbm.io._files import PathLike, naming
from trbm.io.tables._dates import DateReader
from trbm.io.tables._numbers import NumberReader, likely_marker
from trbm.io.tables._sheet import read_sheet
from trbm.io.tables._spellings import UNNAMED, folded
from trbm.io.tables._time_columns import TimeColumns


class Table:
    """What `read_table` reads, with what is needed to write the file again.

    The arguments are those of `read_table`. `calendar` is a model's (`Columns.calendar`), on which
    the rows are then placed instead of on their own.

    Attributes:
        frame: The values. With `group`, its index is (series, time), one series after another.
        notes: What the user should know about them.
        options: The arguments that read another file in the same way.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        missing: Any = None,
        time: Any = None,
        columns: Any = None,
        drop: Any = None,
        group: Any = None,
        text: Any = None,
        only_labels: bool = False,  # with text=True, leaves out identifiers and free text
        skip: Any = None,
        dayfirst: bool | None = None,
        calendar: dict[str, Any] | None = None,
        verbose: bool | Auto = "auto",
        **form: Any,
    ) -> None:
        if not isinstance(form.get("header"), bool | None):
            raise TypeError("header must be True or False; skip leaves out rows above it")
        if not all(isinstance(row, Integral) and int(row) > 0 for row in _listed(skip)):
            raise ValueError(f"skip must be row numbers, counted from 1, not {skip!r}")
        markers, named_text = _listed(missing), [] if isinstance(text, bool) else _listed(text)
        form["markers"] = [str(marker).strip().lower() for marker in markers]
        form["skip"], form["as_text"] = set(_listed(skip)), _listed(group) + named_text
        with naming(path), Progress(verbose) as progress:
            self.sheet = read_sheet(path, progress, **form)
            self.notes, self._spellings = self.sheet.notes, dict[str, list[str]]()
            self.numbers = NumberReader(self.sheet, markers, form.get("decimal"))
            self.group, self._text = self._columns(group), set(self._columns(named_text))
            self.series = self._number_series()
            dates = DateReader(self.sheet, dayfirst)
            self._times = TimeColumns(self.sheet, self.numbers, dates, self.series)
            dropped = set(self._columns(drop))
            wanted = dict(zip(map(str, _listed(columns)), self._columns(columns), strict=True))
            taken = {*dropped, *wanted.values(), *self.group, *self._text}
            free = [name for name in self.sheet.columns if name not in taken]
            self.time = self._times.find(free) if time is None else self._columns(time)
            if columns is None:
                unused = {*dropped, *self.group, *self.time}
                is_wanted = self._holds_labels if only_labels else self._holds_words
                is_wanted = is_wanted if text is True else lambda name: False
                wanted = {name: name for name in self._measurements(unused, is_wanted)}
            self.sources = {name: own for name, own in wanted.items() if own not in dropped}
            if not self.sources:
                raise ValueError("the table has no columns of numbers")
            if text is True:
                self._text |= {n for n in self.sources.values() if self._holds_words(n)}
            self.positions, index = self._place(calendar)
            self.frame = self._values(index)
        self.options: dict[str, Any] = {
            "missing": markers,
            "time": self.time,
            "columns": list(self.sources),
            "dayfirst": dates.dayfirst,
            "decimal": self.numbers.decimal,
            "group": self.group,
            "text": [name for name, own in self.sources.items() if own in self._text],
        }

    def rewrite(self, path: PathLike, values: Any) -> None:
        """Write the file again with `values`, shaped like `frame`, in its place; "-" is stdout.

        Cells whose value is unchanged, and the other columns, stay as they were typed.
        """
        from trbm.io.tables._rewrite import rewrite

        rewrite(self, path, pd.DataFrame(values))

    def _columns(self, names: Any) -> list[str]:
        """The table's own spelling of names, which may differ in case and spaces."""
        found = []
        for name in map(str, _listed(names)):
            if name not in self.sheet.columns and not self._spellings:
                for own in self.sheet.columns:
                    self._spellings.setdefault(folded(own), []).append(own)
            matches = (
                [name] if name in self.sheet.columns else self._spellings.get(folded(name), [])
            )
            if len(matches) != 1:
                raise ValueError(f"no column {name!r}; the table has {_some(self.sheet.columns)}")
            found += matches
        return found

    def _number_series(self) -> Array:
        series = np.zeros(len(self.sheet.rows), np.int64)
        for name in self.group:
            labels = self.numbers.labels(name)
            self.sheet.refuse(name, labels.codes < 0, "names no series")
            series = pd.factorize(series * len(labels.categories) + labels.codes)[0]
        return series

    def _holds_words(self, name: str) -> bool:
        return self.sheet.is_text(name) and not self.numbers.is_numeric(name)

    def _holds_labels(self, name: str) -> bool:
        return self._holds_words(name) and are_labels(pd.Series(self.numbers.labels(name)))

    def _measurements(self, unused: set[str], is_wanted: Callable[[str], bool]) -> list[str]:
        """The columns of numbers, and of text if it is wanted. The others are named in a note."""
        kept, left_out = [], []
        for name in (name for name in self.sheet.columns if name not in unused):
            if name in self._text or is_wanted(name):
                kept.append(name)
            elif not self.numbers.is_numeric(name):
                left_out.append(f"{name!r} ({'text' if self.sheet.is_text(name) else 'times'})")
            elif np.isnan((values := self.numbers.values(name))[0]) and np.isnan(values).all():
                left_out += [] if UNNAMED in name else [f"{name!r} (empty)"]
            elif self._times.is_bookkeeping(name):
                left_out.append(f"{name!r} (counts rows)")
            else:
                kept.append(name)
        if left_out:
            self.notes.append(f"left out {', '.join(left_out)}")
        return kept

    def _place(self, calendar: dict[str, Any] | None) -> tuple[Array, Any]:
        """Each row's frame, and the index of all frames."""
        if not self.time and (empty := self.sheet.empty_rows):
            self.notes.append(
                f"skipped {len(empty)} empty rows, from row {empty[0]}; "
                "if they are missing frames, give '' as a missing marker"
            )
        times = self._times.index(self.time) if self.time else None
        try:
            positions, index = on_grid(times, self.series, calendar)
        except TimeError as error:
            raise ValueError(f"{error.for_rows(self.sheet.rows)}; {self._advice(error)}") from error
        if not self.group:
            return positions, index
        rows = pd.Series(np.arange(len(positions)), positions).reindex(range(len(index))).ffill()
        levels = [np.asarray(self.numbers.labels(name))[rows.astype(int)] for name in self.group]
        names = [*self.group, index.name or "frame"]
        return positions, pd.MultiIndex.from_arrays([*levels, index], names=names)

    def _advice(self, error: TimeError) -> str:
        source = f"the time was taken from {_some(self.time)}, which the option time changes"
        if not isinstance(error, RepeatedTimeError):
            return source
        others = [name for name in self.sheet.columns if name not in self.group]
        if (column := self._times.series_column(self.time, others)) is None:
            return f"drop or average repeated rows, or give group for several series; {source}"
        return (
            f"to read one sequence for each value of {column!r}, give it as group; "
            "if its values name measurements, pivot them into columns"
        )

    def _values(self, index: Any) -> pd.DataFrame:
        names = [name for name, own in self.sources.items() if own not in self._text]
        in_order = np.array_equal(self.positions, np.arange(len(index)))
        values = np.full((len(names), len(index)), np.nan)
        suspects: dict[float, list[str]] = {}
        for column, name in zip(values, names, strict=True):
            column[... if in_order else self.positions] = self.numbers.values(self.sources[name])
            if (marker := likely_marker(column)) is not None:
                suspects.setdefault(marker, []).append(name)
        self.notes += [
            f"{marker:g} in {_some(found)} looks like a missing marker; if so, give it as missing"
            for marker, found in suspects.items()
        ]
        frame = pd.DataFrame(values.T, index, names, copy=False)
        for place, (name, own) in enumerate(self.sources.items()):
            if own in self._text:
                labels = pd.Series(self.numbers.labels(own), self.positions)
                frame.insert(place, name, labels.reindex(range(len(index))).array)
        return frame


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _some(names: Iterable[str], most: int = 20) -> str:
    listed = list(map(repr, names))
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
