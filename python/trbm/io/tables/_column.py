"""A column of cells as numbers or labels, however the file spells them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from trbm.data import Array
from trbm.data._labels import SWITCHES
from trbm.data._time_names import plain
from trbm.io.tables._spellings import (
    IS_DATE,
    MISSING,
    NUMBERS,
    SIGN,
    UNNAMED,
    as_text,
    numeric_markers,
    unguarded,
)

Cells = Any  # an Arrow array: trimmed text with no nulls, or numbers or times with nulls

_NUMBERS = {float, int, bool, Decimal}
_RESPELLED = {"[\xa0\u202f\u2009]": " ", "\u2212": "-", r"^\((.*)\)$|^(.*\d)-$": r"-\1\2"}


@dataclass
class Conventions:
    """What the columns of one table share. The first unambiguous date column sets `order`."""

    rows: Array  # their numbers in the file
    markers: list[str]  # of a missing value, in lower case
    decimal: str | None = None
    order: str = ""  # "dmy", "mdy" or "ymd"
    separator: str = ","
    deciding_day: int = 3  # a numbered week belongs to the year of this day of it, from 0


def date_order(dayfirst: bool | None, yearfirst: bool | None = None) -> str:
    """The `Conventions.order` that these options of `read_table` ask for."""
    return "ymd" if yearfirst else "" if dayfirst is None else "dmy" if dayfirst else "mdy"


class Column:
    def __init__(self, name: str, cells: Any, shared: Conventions) -> None:
        self.name, self.words, self.shared = name, "" if UNNAMED in name else plain(name), shared
        self._typed: Array | None = None  # the numbers among cells of text, and NaN elsewhere
        self.cells: Cells = cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()
        self.is_text = cells.type in (pa.string(), pa.large_string())
        self.sample: list[str] = []
        if self.is_text:
            self.cells = pc.utf8_trim_whitespace(self.cells.cast(pa.string()).fill_null(""))
            spread = self.cells.take(np.linspace(0, len(cells) - 1, 12, dtype=int)).to_pylist()
            self.sample = list(filter(None, spread)) or [""]

    @classmethod
    def of_values(cls, name: str, values: Any, shared: Conventions) -> "Column":
        """From typed cells: a Series, or Python's values with None for an empty cell."""
        if isinstance(values, pd.Series):
            if values.dtype.kind in "biufmM" or isinstance(values.dtype, pd.StringDtype):
                return cls(name, pa.table({"": values})[0], shared)
            values = values.astype(object).where(values.notna(), None).tolist()
        kinds = set(map(type, values)) - {type(None)}
        if kinds == {bool}:
            cells = pa.array(values)
        elif kinds <= _NUMBERS:
            cells = pa.array(np.array(values, float), from_pandas=True)
            with suppress(pa.ArrowInvalid):
                cells = cells.cast(pa.int64())
        elif kinds <= {date, datetime, pd.Timestamp, pd.Period}:
            cells = pa.array(pd.to_datetime([getattr(x, "start_time", x) for x in values]))
        elif kinds <= {time, timedelta}:
            spans = [
                datetime.combine(date.min, x) - datetime.min if type(x) is time else x
                for x in values
            ]
            cells = pa.array(spans)
        else:
            cells = pa.array(list(map(as_text, values)))
        column = cls(name, pa.chunked_array([cells]), shared)
        if column.is_text and kinds & _NUMBERS:
            column._typed = np.array([x if type(x) in _NUMBERS else None for x in values], float)
        return column

    def refuse(self, wrong: Array, reason: str) -> None:
        if wrong.any():
            cell = self.cells[int(wrong.argmax())].as_py()
            row, shown = self.shared.rows[wrong.argmax()], "" if cell is None else str(cell)[:60]
            raise ValueError(f"row {row}, column {self.name!r}: {shown!r} {reason}")

    @cached_property
    def is_numeric(self) -> bool:
        """Whether at least half of its entries are numbers."""
        if not self.is_text or all(IS_DATE(cell) or ":" in cell for cell in self.sample):
            return not (self.is_text or pa.types.is_temporal(self.cells.type))
        point, comma = self._readings
        return bool(2 * (np.isinf(point) & np.isinf(comma)).sum() <= (~np.isnan(point)).sum())

    @cached_property
    def leaning(self) -> int:
        """A vote on the decimal mark: positive if more cells need a point than a comma."""
        return int(np.isinf(self._readings[1]).sum() - np.isinf(self._readings[0]).sum())

    def mark(self) -> str | None:
        """The decimal mark that its cells show, or else the table's."""
        own = self.leaning if self.is_text else 0
        return self.shared.decimal if own == 0 else "." if own > 0 else ","

    def doubts(self, mark: str) -> bool:
        """Whether `mark` seems to stand between thousands, as in a column of 950 and 1,365."""
        fractions, others = self._readings[:: 1 if mark == "." else -1]
        hundreds = (fractions == others) & (abs(others) >= 100) & (abs(others) < 1000)
        return bool(not self.leaning and hundreds.any() and (abs(fractions) < abs(others)).any())

    @cached_property
    def values(self) -> Array:
        """The numbers, with NaN for missing cells. Any other text is an error."""
        if pa.types.is_temporal(self.cells.type):
            raise ValueError(f"column {self.name!r} holds times, not numbers")
        values = self._parsed() if self.is_text else self.cells.to_numpy(zero_copy_only=False)
        values = self._unmarked(values if values.dtype.kind == "f" else values.astype(np.float64))
        remedy = "correct it, give it as missing, skip its row or drop the column"
        self.refuse(np.isinf(values), f"is not a number; {remedy}")
        return np.asarray(values, np.float64)

    def complete(self) -> Array:
        """The values, of which none may be missing; as integers if all are whole."""
        self.refuse(np.isnan(values := self.values), "has no value; give one or skip its row")
        if self.cells.type == pa.int64():  # nanoseconds since 1970 have more digits than a float
            return np.asarray(self.cells)
        whole = (values % 1 == 0).all() and np.abs(values).max() < 2**63
        return values.astype(np.int64) if whole else values

    def labels(self) -> "pd.Categorical[Any]":
        """The cells as labels. Only an empty cell or a marker is missing: "NA" may be a label."""
        codes, cells = distinct(self.cells)
        labels, absent = cells.to_pylist(), ("", *self.shared.markers)
        if self.is_text:
            labels = [None if x.lower() in absent else unguarded(x) for x in labels]
            if all(x is None or re.fullmatch(r"0|-?[1-9]\d{0,17}", x) for x in labels):
                labels = [x and int(x) for x in labels]
        return pd.Categorical(labels).take(codes)

    @cached_property
    def _readings(self) -> list[Array]:
        """The values read with a decimal point and with a comma: NaN if missing, inf if invalid."""
        codes, text = distinct(self.cells)
        text = pc.utf8_lower(text)
        absent = np.asarray(pc.is_in(text, pa.array([*MISSING, *self.shared.markers])))
        if absent.all():
            return [np.full(len(codes), np.nan)] * 2
        if not matches(text, r"^[-+]?[\d.,]+$")[~absent].all():
            text = _in_digits(text, absent)
        readings = []
        for mark, number in NUMBERS.items():
            digits = respelled(text, {rf"[^-+\w{mark}]": "", ",": "."})
            values = pc.if_else(matches(text, f"^{number}$"), digits, "inf").cast(pa.float64())
            values = np.where(absent, np.nan, values)[codes]
            if self._typed is not None:
                values = np.where(np.isnan(self._typed), values, self._typed)
            readings.append(self._unmarked(values))
        return readings

    def _unmarked(self, values: Array) -> Array:
        for marker in numeric_markers(self.shared.markers):
            values = np.where(values == marker, np.nan, values)
        return values

    def _parsed(self) -> Array:
        point, comma = self._readings
        if self.mark() is None:
            # 1.234 is a fraction, except among whole numbers in a file with semicolons.
            among_whole = self.shared.separator == ";" and (point == comma).any()
            self.refuse(
                np.isfinite(point) & ((abs(comma) < abs(point)) | (among_whole & (point != comma))),
                "could hold decimals or thousands; give decimal as '.' or ','",
            )
        return comma if self.mark() == "," else point


def distinct(cells: Cells) -> tuple[Array, Cells]:
    """Factorise the cells: each one's code, and the distinct values."""
    encoded = cells.dictionary_encode(null_encoding="encode")
    return np.asarray(encoded.indices), encoded.dictionary


def matches(text: Cells, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, pattern))


def respelled(text: Cells, spellings: dict[str, str]) -> Cells:
    for odd, usual in spellings.items():
        text = pc.replace_substring_regex(text, odd, usual)
    return text


def _in_digits(text: Cells, absent: Array) -> Cells:
    switches = pa.array(list(SWITCHES.values())).take(pc.index_in(text, pa.array(list(SWITCHES))))
    others = np.asarray(switches.is_null()) & ~absent
    # A yes/no column may also hold the probabilities that `impute` wrote.
    chances = matches(text, r"^([01]([.,]\d+)?|[\d.,]+e-\d+)$")[others].all()
    if not others.any() or (chances and len(switches) - switches.null_count > 1):
        return pc.coalesce(switches, text)
    # Strip a currency or percent sign only if every cell has the same one: 5% beside 0.05, or $5
    # beside €5, is on another scale.
    sign = SIGN.search(text[int(others.argmax())].as_py())
    if sign and matches(text, pattern := f"[ \xa0\u202f]?[{sign[1]}][ \xa0\u202f]?")[others].all():
        text = respelled(text, {pattern: ""})
    return respelled(text, _RESPELLED)
