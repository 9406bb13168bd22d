"""The cells of one row at a time, read by the same rules as those of a whole table."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from trbm.data._labels import SWITCHES
from trbm.io.tables import require_pandas
from trbm.io.tables._spellings import MISSING, numeric_markers, unguarded


class LiveCells:
    """`reading` are the options of `read_table` that a model remembers from its own files."""

    def __init__(self, reading: dict[str, Any], separator: str) -> None:
        self._reading, self._separator = reading, separator
        self._decimal = "." if separator == "," else reading.get("decimal") or "."
        self._markers = [str(marker).strip().lower() for marker in reading.get("missing", [])]
        self._numeric_markers = numeric_markers(self._markers)
        self._is_plain = re.compile(rf"[-+]?\d*[{self._decimal}]?\d+(e[-+]?\d+)?").fullmatch
        self._spelled_number = lru_cache(1024)(self._number_in_column)

    def number(self, cell: str) -> float:
        # The table reader needs pandas and is far slower than a step, so plain cells bypass it.
        text = SWITCHES.get(cell.lower(), cell.lower())
        if cell.lower() in MISSING or cell.lower() in self._markers:
            return np.nan
        if not self._is_plain(text):
            return self._spelled_number(cell)
        value = float(text.replace(",", "."))
        return np.nan if value in self._numeric_markers else value

    def label(self, cell: str) -> str | None:
        return None if cell.lower() in ("", *self._markers) else unguarded(cell)

    def time(self, cells: dict[str, str]) -> Any:
        """The date and time in these columns, as an index of one row."""
        columns = self._columns(cells)
        import pandas as pd

        from trbm.io.tables._time_columns import fitting, time_index

        row, form = pd.DataFrame([cells]), self._reading.get("time_format")
        try:
            time = time_index(
                columns, form if form and fitting(form, [columns], row) else None, row
            )
        except ValueError as error:
            raise ValueError(str(error).removeprefix("row 1, ")) from None
        if time.dtype.kind != "M":
            raise ValueError(f"{' '.join(cells.values())!r} is not a date")
        return time

    def _number_in_column(self, cell: str) -> float:
        [column] = self._columns({"": cell})
        try:
            return float(column.values[0])
        except ValueError:
            raise ValueError(f"{cell!r} is not a number") from None

    def _columns(self, cells: dict[str, str]) -> list[Any]:
        require_pandas()
        from trbm.io.tables._column import Column, Conventions, date_order

        order = date_order(self._reading.get("dayfirst"), self._reading.get("yearfirst"))
        shared = Conventions(np.ones(1, int), self._markers, self._decimal, order, self._separator)
        return [Column.of_values(name, [cell], shared) for name, cell in cells.items()]
