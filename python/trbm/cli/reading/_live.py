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


class LiveRows:
    """Each line is the next frame. A first line that has the model's names is a header.

    Without one, a line holds the model's columns and then its inputs, in their order. `reading`
    are the options with which the model's own files were read.
    """

    def __init__(
        self, source: IO[bytes], known: Columns, n_inputs: int, reading: dict[str, Any]
    ) -> None:
        self._known, self._n_inputs = known, n_inputs
        self._last_inputs = np.full(n_inputs, np.nan)
        encoding = reading.get("encoding") or "utf-8"
        text = io.TextIOWrapper(source, "utf-8-sig" if encoding == "utf-8" else encoding)
        first = text.readline()
        self._separator = next((mark for mark in "\t;" if mark in first), ",")
        self._cells = LiveCells(reading, self._separator)
        lines = itertools.chain([first], text) if first else text
        self._rows = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
        self._calendar = [name for name in known.input_names or [] if name in CALENDAR_NAMES]
        given = [name for name in known.input_names or [] if name not in self._calendar]
        self._header, self.time_names = [*(known.names or []), *given], list[str]()
        cells = next(csv.reader([first], delimiter=self._separator, skipinitialspace=True), [])
        if known.names and set(known.names) & set(cells):
            if absent := [name for name in self._header if name not in cells]:
                raise ValueError(f"the header lacks the columns {absent[:5]}")
            self._header = next(self._rows)
            self.time_names = [name for name in reading.get("time") or [] if name in cells]
        if self._calendar and not self.time_names:
            raise ValueError("the model reads the calendar, so a header must name the time")

    @property
    def line(self) -> int:
        return self._rows.line_num

    def __iter__(self) -> Iterator[tuple[list[str], Any, Array | None]]:
        """Yield each row's time cells, frame and inputs."""
        for row in self._rows:
            cells = [cell.strip() for cell in row or [""]]
            if self._known.names:
                yield self._by_name(cells)
            else:
                values = np.array([self._cells.number(cell) for cell in cells])
                width = len(values) - self._n_inputs
                yield [], values[:width], self._complete(values[width:])

    def _by_name(self, row: list[str]) -> tuple[list[str], Any, Array | None]:
        pd = require("pandas", "tables")
        if len(row) != len(self._header):
            raise ValueError(f"it has {len(row)} values, not {len(self._header)}")
        cells, labels = dict(zip(self._header, row, strict=True)), self._known.labels
        times = [cells[name] for name in self.time_names]
        frame = {
            name: (self._cells.label if name in labels else self._cells.number)(cells[name])
            for name in self._known.names or []
        }
        inputs = {}
        if self._calendar:
            time = self._cells.time(dict(zip(self.time_names, times, strict=True)))
            inputs = dict(
                zip(self._calendar, calendar_values(time, self._calendar)[0], strict=True)
            )
        names = self._known.input_names or []
        values = [inputs[x] if x in inputs else self._cells.number(cells[x]) for x in names]
        return times, pd.Series(frame), self._complete(np.array(values))

    def _complete(self, inputs: Array) -> Array:
        """A missing covariate keeps its last known value, as in a file."""
        if len(inputs) != self._n_inputs:
            raise ValueError(f"it has too few values for the model's {self._n_inputs} inputs")
        self._last_inputs = np.where(np.isnan(inputs), self._last_inputs, inputs)
        if unknown := np.flatnonzero(np.isnan(self._last_inputs)).tolist():
            name = (self._known.input_names or range(self._n_inputs))[unknown[0]]
            raise ValueError(f"the input {name!r} has had no value yet")
        return self._last_inputs
