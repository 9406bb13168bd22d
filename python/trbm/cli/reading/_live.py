"""Delimited text, read line by line so that each row is processed as soon as it arrives."""

import csv
import io
import itertools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from trbm._optional import require
from trbm.cli.reading._live_cells import LiveCells
from trbm.data import Array, Columns
from trbm.data._calendar_inputs import CALENDAR_NAMES, calendar_values
from trbm.io.tables._spellings import folded


class LiveRows:
    """Each line is the next frame. A first line that has the model's names is a header.

    Without one, a line holds the model's columns and then its inputs, in their order. `reading`
    are the options with which the model's own files were read.
    """

    def __init__(
        self, source: IO[bytes], known: Columns, n_inputs: int, reading: dict[str, Any]
    ) -> None:
        self._known, self._n_inputs, self._step = known, n_inputs, reading.get("step")
        self._last_inputs = np.full(n_inputs, np.nan)
        self._last_time: Any = None
        self._series: dict[str, str] = {}
        encoding = reading.get("encoding") or "utf-8"
        text = io.TextIOWrapper(source, "utf-8-sig" if encoding == "utf-8" else encoding)
        first = text.readline()
        separator = next((mark for mark in "\t;" if mark in first), ",")
        self._cells = LiveCells(reading, separator)
        lines = itertools.chain([first], text) if first else text
        self._rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        self._calendar = [name for name in known.input_names or [] if name in CALENDAR_NAMES]
        given = [name for name in known.input_names or [] if name not in self._calendar]
        self._header = [*(known.names or []), *given]
        # Columns of text labels keep their cells, and all others are read as numbers.
        text_labels = {name for name, own in known.labels.items() if str in map(type, own)}
        self._numeric = [name for name in self._header if name not in text_labels]
        times, groups = reading.get("time") or [], reading.get("group") or []
        spelled = {folded(name): name for name in [*times, *groups, *self._header]}
        cells = next(csv.reader([first], delimiter=separator, skipinitialspace=True), [])
        names = [x if x in self._header else spelled.get(folded(x), x) for x in cells]
        if known.names and set(known.names) & set(names):
            if absent := [name for name in self._header if name not in names]:
                raise ValueError(f"the header lacks the columns {absent[:5]}")
            next(self._rows)
            self._header = names
        self.time_names, self._groups = (
            [x for x in y if x in self._header] for y in (times, groups)
        )
        if self._calendar and not self.time_names:
            raise ValueError("the model reads the calendar, so a header must name the time")

    @property
    def line(self) -> int:
        return self._rows.line_num

    def __iter__(self) -> Iterator[tuple[list[str], Any, Array | None]]:
        """Yield each row's time cells, frame and inputs."""
        for row in self._rows:
            cells = [cell.strip() for cell in row or [""]]
            if not self._known.names:
                values = np.array(self._cells.numbers(cells))
                width = len(values) - self._n_inputs
                yield [], values[:width], self._complete(values[width:])
            elif row or len(self._header) == 1:  # as in a file, a blank line is no frame
                yield self._by_name(cells)

    def _by_name(self, row: list[str]) -> tuple[list[str], Any, Array | None]:
        pd = require("pandas", "tables")
        if len(row) != len(self._header):
            raise ValueError(f"it has {len(row)} values, not {len(self._header)}")
        cells = dict(zip(self._header, row, strict=True))
        for name in self._groups:
            if self._series.setdefault(name, cells[name]) != cells[name]:
                raise ValueError(f"{name!r} changes to {cells[name]!r}; monitor each series apart")
        numbers = self._cells.numbers([cells[name] for name in self._numeric])
        values: dict[str, Any] = dict(zip(self._numeric, numbers, strict=True))
        times = {name: cells[name] for name in self.time_names}
        if times and (self._calendar or self._step):
            values |= self._read_time(times)
        frame = {
            name: values[name] if name in values else self._cells.label(cells[name])
            for name in self._known.names or []
        }
        inputs = np.array([values[name] for name in self._known.input_names or []])
        return list(times.values()), pd.Series(frame), self._complete(inputs)

    def _read_time(self, cells: dict[str, str]) -> dict[str, float]:
        """Check that a row starts a new step, and return its calendar inputs."""
        from trbm.data._calendars import Calendar
        from trbm.io.tables._resampling import resampled

        time = self._cells.time(cells)
        if time.dtype.kind == "M" and self._known.calendar:
            time = Calendar.from_record(self._known.calendar).local(time)
        last, self._last_time = self._last_time, time
        if self._step and last is not None and len(resampled(last.append(time), self._step)[1]) < 2:
            raise ValueError(f"the model reads means over steps of {self._step}; send one row each")
        if not self._calendar:
            return {}
        if time.dtype.kind != "M":
            raise ValueError(f"{' '.join(cells.values())!r} is not a date")
        return dict(zip(self._calendar, calendar_values(time, self._calendar)[0], strict=True))

    def _complete(self, inputs: Array) -> Array:
        """A missing covariate keeps its last known value, as in a file."""
        if len(inputs) != self._n_inputs:
            raise ValueError(f"it has too few values for the model's {self._n_inputs} inputs")
        self._last_inputs = np.where(np.isnan(inputs), self._last_inputs, inputs)
        if unknown := np.flatnonzero(np.isnan(self._last_inputs)).tolist():
            name = (self._known.input_names or range(self._n_inputs))[unknown[0]]
            raise ValueError(f"the input {name!r} has had no value yet")
        return self._last_inputs
