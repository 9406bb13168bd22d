"""Turn columns of cells into numbers, however the file spells them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from trbm.io.tables._sheet import TEXT, Sheet
from trbm.io.tables._spellings import MISSING, number

Values = NDArray[np.float64]

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_SWITCHES = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0"}


class _Column:
    """A column's text, and which cells are numbers under each decimal mark."""

    def __init__(self, cells: "pd.Series[str]", markers: list[str]) -> None:
        self.absent = cells.str.lower().isin([*MISSING, *markers]).to_numpy(bool)
        self.plain = bool((cells.str.fullmatch(_PLAIN).to_numpy(bool) | self.absent).all())
        self.text = cells if self.plain else self._respell(cells)
        self.fits = {
            mark: self.text.str.fullmatch(number(mark)).to_numpy(bool) & ~self.absent
            for mark in ".,"
        }
        # Positive if more cells need a decimal point than a decimal comma.
        self.leaning = int(self.fits["."].sum()) - int(self.fits[","].sum())
        n_numbers = (self.fits["."] | self.fits[","]).sum()
        self.numeric = bool(2 * n_numbers >= (~self.absent).sum())

    def _respell(self, cells: "pd.Series[str]") -> "pd.Series[str]":
        if (lower := cells.str.lower())[~self.absent].isin(_SWITCHES).all():
            return lower.replace(_SWITCHES)
        for odd, usual in (("\u2212", "-"), ("[\xa0\u202f\u2009]", " "), (r"^\((.*)\)$", r"-\1")):
            cells = cells.str.replace(odd, usual, regex=True)
        return cells.str.replace(r"^(.*\d)-$", r"-\1", regex=True)


class NumberReader:
    """Reads each column with its own decimal mark, or the table's where its cells allow both."""

    def __init__(self, sheet: Sheet, missing: Iterable[float | str], decimal: str | None) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        self._sheet, self._given_decimal = sheet, decimal
        words = [str(marker).strip().lower() for marker in missing]
        self._markers = []
        for word in words:
            with suppress(ValueError):
                self._markers.append(float(word.replace(",", ".")))
        self._columns = {
            name: _Column(sheet.cells[name], words)
            for name in sheet.cells.columns
            if sheet.cells[name].dtype == TEXT
        }

    @cached_property
    def decimal(self) -> str | None:
        """The table's decimal mark, if any cell or the caller tells."""
        leaning = sum(column.leaning for column in self._columns.values() if column.numeric)
        return self._given_decimal if leaning == 0 else "." if leaning > 0 else ","

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of the column's entries are numbers."""
        column = self._columns.get(name)
        return column.numeric if column else self._sheet.cells[name].dtype.kind in "biuf"

    def values(self, name: str) -> Values:
        """The column with NaN where it is missing. Anything else but a number is an error."""
        cells = self._sheet.cells[name]
        if name in self._columns:
            values = self._parse(name)
        elif self.is_numeric(name):
            values = cells.to_numpy(np.float64, na_value=np.nan, copy=True)
        else:
            raise ValueError(f"column {name!r} holds times, not numbers")
        stored = np.float32 if cells.dtype == np.float32 else np.float64
        values[np.isin(values, np.array(self._markers, stored))] = np.nan
        self._refuse(name, np.isinf(values), "is not finite")
        return values

    def complete(self, name: str) -> Values:
        """The values of a column in which none may be missing."""
        values = self.values(name)
        if np.isnan(values).any():
            row = self._sheet.cells.index[int(np.isnan(values).argmax())]
            raise ValueError(f"row {row}, column {name!r} has no value")
        return values

    def _parse(self, name: str) -> Values:
        column = self._columns[name]
        mark = self._mark(name)
        self._refuse(
            name,
            ~(column.fits[mark] | column.absent),
            "is not a number; correct it, name it as a missing marker, or drop the column",
        )
        text = column.text.mask(column.absent, "nan")
        if not column.plain or mark != ".":
            text = text.str.replace(rf"[^-+\w{mark}]", "", regex=True).str.replace(",", ".")
        return np.array(text.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan))

    def _mark(self, name: str) -> str:
        column = self._columns[name]
        if column.leaning:
            return "." if column.leaning > 0 else ","
        if self.decimal:
            return self.decimal
        # 1.234 is a fraction, except among whole numbers in a file with Continental separators.
        points = column.text.str.contains(".", regex=False).to_numpy(bool)
        doubtful = column.text.str.contains(",", regex=False).to_numpy(bool)
        if self._sheet.separator == ";" and not (points | column.absent).all():
            doubtful = doubtful | points
        self._refuse(
            name,
            doubtful & column.fits["."] & column.fits[","],
            "could hold decimals or thousands; give decimal as '.' or ','",
        )
        return "."

    def _refuse(self, name: str, wrong: NDArray[np.bool_], reason: str) -> None:
        if wrong.any():
            cells, at = self._sheet.cells[name], int(wrong.argmax())
            cell = str(cells.iloc[at])[:60]
            raise ValueError(f"row {cells.index[at]}, column {name!r}: {cell!r} {reason}")


def likely_marker(values: Values) -> float | None:
    """A round extreme that stands far from the column's other values, such as -999."""
    levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(levels) < 4:
        return None
    for end, rest in ((0, levels[1:]), (-1, levels[:-1])):
        extreme = float(levels[end])
        nines = re.fullmatch(r"-?99+(\.9+)?", f"{extreme:.7g}")
        if not (nines or (counts[end] > 1 and extreme != 0 and extreme % 1 == 0)):
            continue
        gap = abs(extreme - rest[end])
        only_negative = extreme < 0 <= rest[0] and gap > 10 * np.median(np.diff(rest))
        if only_negative or gap > np.ptp(rest):
            return extreme
    return None
