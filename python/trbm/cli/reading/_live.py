"""Delimited text, read line by line so that each row is processed as soon as it arrives."""

import csv
import io
import itertools
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np

from trbm._optional import require
from trbm.data import Array, Columns
from trbm.data._calendar_inputs import CALENDAR_NAMES, calendar_values
from trbm.data._labels import SWITCHES
from trbm.io.tables._spellings import MISSING


class LiveRows:
    """Each line is the next frame. A first line that has the model's names is a header.

    Without one, a line holds the model's columns and then its inputs, in their order. `reading`
    are the options with which the model's own files were read.
    """

    def __init__(
        self, source: IO[bytes], known: Columns, n_inputs: int, reading: dict[str, Any]
    ) -> None:
        self._known, self._n_inputs, self._reading = known, n_inputs, reading
        self._markers = [str(marker).lower() for marker in reading.get("missing", [])]
        encoding = reading.get("encoding") or "utf-8"
        text = io.TextIOWrapper(source, "utf-8-sig" if encoding == "utf-8" else encoding)
        first = text.readline()
        self._separator = next((mark for mark in "\t;" if mark in first), ",")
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
                values = np.array([self._number(cell) for cell in cells])
                width = len(values) - self._n_inputs
                yield [], values[:width], values[width:]

    def _by_name(self, row: list[str]) -> tuple[list[str], Any, Array | None]:
        pd = require("pandas", "tables")
        if len(row) != len(self._header):
            raise ValueError(f"it has {len(row)} values, not {len(self._header)}")
        cells, labels = dict(zip(self._header, row, strict=True)), self._known.labels
        times = [cells[name] for name in self.time_names]
        frame = {
            name: self._label(cells[name]) if name in labels else self._number(cells[name])
            for name in self._known.names or []
        }
        inputs = {}
        if self._calendar:
            time = pd.to_datetime([" ".join(times)], dayfirst=bool(self._reading.get("dayfirst")))
            inputs = dict(
                zip(self._calendar, calendar_values(time, self._calendar)[0], strict=True)
            )
        names = self._known.input_names or []
        values = [inputs[name] if name in inputs else self._number(cells[name]) for name in names]
        return times, pd.Series(frame), np.array(values)

    def _label(self, cell: str) -> str | None:
        return None if cell.lower() in ("", *self._markers) else cell

    def _number(self, cell: str) -> float:
        text = cell.lower()
        if text in MISSING or text in self._markers:
            return np.nan
        if self._reading.get("decimal") == "," and self._separator != ",":
            text = text.replace(".", "").replace(",", ".") if "," in text else text
        try:
            value = float(SWITCHES.get(text, text))
        except ValueError:
            raise ValueError(f"{cell!r} is not a number") from None
        for marker in self._markers:
            with suppress(ValueError):
                value = np.nan if value == float(marker.replace(",", ".")) else value
        return value
