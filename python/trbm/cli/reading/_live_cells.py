"""The cells of one row at a time, read by the same rules as those of a whole table."""

import re
from functools import lru_cache
from typing import Any

import numpy as np

from trbm.data._labels import SWITCHES
from trbm.io.tables import require_pandas
from trbm.io.tables._spellings import MISSING, SHOWS_DECIMAL, numeric_markers, unguarded

_IS_PLAIN = {m: re.compile(rf"[-+]?\d*[{m}]?\d+(e[-+]?\d+)?").fullmatch for m in ".,"}


class LiveCells:
    """`reading` are the options of `read_table` that a model remembers from its own files."""

    def __init__(self, reading: dict[str, Any], separator: str) -> None:
        self._reading, self._separator = reading, separator
        self._decimal: str = reading.get("decimal") or "."
        # The separator suggests the other mark, so the rows may come from another program.
        self._is_in_doubt = (separator, self._decimal) in ((";", "."), (",", ","))
        self._markers = [str(marker).strip().lower() for marker in reading.get("missing", [])]
        self._numeric_markers = numeric_markers(self._markers)
        self._spelled_number = lru_cache(1024)(self._number_in_column)

    def numbers(self, cells: list[str]) -> list[float]:
        """A cell such as 1,234 has the decimal mark that the rows so far last showed."""
        shown = [mark for mark in ".," if SHOWS_DECIMAL[mark]("\n".join(cells))]
        if len(shown) == 1 and (shown[0] != self._decimal or self._is_in_doubt):
            self._decimal, self._is_in_doubt = shown[0], False
            self._spelled_number.cache_clear()
        return list(map(self._number, cells))

    def _number(self, cell: str) -> float:
        # The table reader needs pandas and is far slower than a step, so plain cells bypass it.
        text = SWITCHES.get(cell.lower(), cell.lower())
        if cell.lower() in MISSING or cell.lower() in self._markers:
            return np.nan
        if not _IS_PLAIN[self._decimal](text):
            return self._spelled_number(cell)
        value = float(text.replace(",", "."))
        return np.nan if value in self._numeric_markers else value

    def label(self, cell: str) -> str | None:
        return None if cell.lower() in ("", *self._markers) else unguarded(cell)

    def time(self, cells: dict[str, str]) -> Any:
        """The time in these columns, as an index of one row."""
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
        return time

    def _number_in_column(self, cell: str) -> float:
        if self._is_in_doubt and any(is_plain(cell) for is_plain in _IS_PLAIN.values()):
            raise ValueError(f"{cell!r} could hold decimals or thousands; spell it as in training")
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
