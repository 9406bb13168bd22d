"""Turn columns of cells into numbers or labels, however the file spells them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trbm.data import Array
from trbm.io.tables._sheet import Column, Sheet
from trbm.io.tables._spellings import MISSING, MONTHS, SIGN, number, unguarded

Values = NDArray[np.float64]

_SWITCHES = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0"}
_RESPELLED = (("\u2212", "-"), (r"^\((.*)\)$", r"-\1"), (r"^(.*\d)-$", r"-\1"))


def matches(text: Column, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(text, pattern))


class _Text:
    """A column's distinct cells, and which of them are numbers under each decimal mark."""

    def __init__(self, column: Column, words: list[str]) -> None:
        encoded = column.dictionary_encode()
        self.codes, self.text = np.asarray(encoded.indices), pc.utf8_lower(encoded.dictionary)
        self.absent = np.asarray(pc.is_in(self.text, pa.array([*MISSING, *words])))
        self.form = "{}"  # around a number that is to look like the others
        if not matches(self.text, r"^[-+]?[\d.,]+$")[~self.absent].all():
            self._respell()
        self.fits = {mark: matches(self.text, f"^{number(mark)}$") & ~self.absent for mark in ".,"}
        counts = np.bincount(self.codes, minlength=len(self.text))
        # Positive if more cells need a decimal point than a decimal comma.
        self.leaning = int(counts[self.fits["."]].sum() - counts[self.fits[","]].sum())
        n_numbers = counts[self.fits["."] | self.fits[","]].sum()
        self.numeric = bool(2 * n_numbers >= counts[~self.absent].sum())

    def _respell(self) -> None:
        switches = pc.index_in(self.text, pa.array(list(_SWITCHES)))
        others = ~(np.asarray(switches.is_valid()) | self.absent)
        # Between yes and no may stand the probabilities that `impute` wrote.
        if not others.any() or (
            len(switches) - switches.null_count > 1
            and matches(self.text, r"^([01]([.,]\d+)?|[\d.,]+e-\d+)$")[others].all()
        ):
            self.text = pc.coalesce(pa.array(list(_SWITCHES.values())).take(switches), self.text)
            return
        self.text = pc.replace_substring_regex(self.text, "[\xa0\u202f\u2009]", " ")
        # Only a sign that every cell has: 5% beside 0.05, or $5 beside €5, is on another scale.
        sign = SIGN.search(example := self.text[int(others.argmax())].as_py())
        if sign and matches(self.text, pattern := f" ?[{sign[0].strip()}] ?")[others].all():
            self.form = "{}" + sign[0] if example.endswith(sign[0]) else sign[0] + "{}"
            self.text = pc.replace_substring_regex(self.text, pattern, "")
        for odd, usual in _RESPELLED:
            self.text = pc.replace_substring_regex(self.text, odd, usual)


class NumberReader:
    """Reads each column with its own decimal mark, or the table's where its cells allow both."""

    def __init__(self, sheet: Sheet, missing: Iterable[float | str], decimal: str | None) -> None:
        self._sheet, self._given_decimal = sheet, decimal
        self._words = [str(marker).strip().lower() for marker in missing]
        self._markers = []
        for word in self._words:
            with suppress(ValueError):
                self._markers.append(float(word.replace(",", ".")))
        self._texts: dict[str, _Text] = {}
        self._values: dict[str, Values] = {}

    @property
    def decimal(self) -> str | None:
        """The table's decimal mark, if the cells that were read, or the caller, tell it."""
        leaning = sum(text.leaning for text in self._texts.values() if text.numeric)
        own = None if leaning == 0 else "." if leaning > 0 else ","
        return self._sheet.decimal or own or self._given_decimal

    def is_numeric(self, name: str) -> bool:
        """Whether at least half of the column's entries are numbers."""
        if self._sheet.is_text(name):
            return self._text(name).numeric
        return not pa.types.is_temporal(self._sheet.columns[name].type)

    def values(self, name: str) -> Values:
        """The column with NaN where it is missing. Anything else but a number is an error."""
        if name not in self._values:
            column = self._sheet.columns[name]
            if self._sheet.is_text(name):
                values = self._parse(name)
            elif self.is_numeric(name):
                values = np.asarray(column.to_numpy(zero_copy_only=False), np.float64)
            else:
                raise ValueError(f"column {name!r} holds times, not numbers")
            if self._markers:
                stored = np.float32 if column.type == pa.float32() else np.float64
                values = np.where(np.isin(values, np.array(self._markers, stored)), np.nan, values)
            self._sheet.refuse(name, np.isinf(values), "is not finite")
            self._values[name] = values
        return self._values[name]

    def complete(self, name: str) -> Values:
        """The values of a column in which none may be missing."""
        values = self.values(name)
        if np.isnan(values).any():
            row = self._sheet.rows[np.isnan(values).argmax()]
            raise ValueError(f"row {row}, column {name!r} has no value")
        return values

    def spell(self, name: str, value: float) -> str:
        """As a cell of that column."""
        form = self._texts[name].form if name in self._texts else "{}"
        return form.format(str(value).replace(".", self.decimal or "."))

    def with_month_names(self, name: str) -> Values:
        if self.is_numeric(name):
            return self.values(name)
        words = pc.utf8_slice_codeunits(pc.utf8_lower(self._sheet.columns[name]), 0, 3)
        return np.asarray(pc.index_in(words, pa.array(MONTHS)), np.float64) + 1

    def labels(self, name: str) -> "pd.Categorical[Any]":
        """The column's own words. Only an empty cell, or a marker, is missing: "NA" may be one."""
        encoded = self._sheet.columns[name].dictionary_encode()
        labels = encoded.dictionary.to_pylist()
        if self._sheet.is_text(name):
            labels = [None if x.lower() in ("", *self._words) else unguarded(x) for x in labels]
            if all(x is None or re.fullmatch(r"0|-?[1-9]\d{0,17}", x) for x in labels):
                labels = [x and int(x) for x in labels]
        codes = np.asarray(encoded.indices.fill_null(len(labels)))
        return pd.Categorical([*labels, None]).take(codes)

    def _text(self, name: str) -> _Text:
        if name not in self._texts:
            self._texts[name] = _Text(self._sheet.columns[name], self._words)
        return self._texts[name]

    def _parse(self, name: str) -> Values:
        column = self._text(name)
        mark = self._mark(name)
        self._sheet.refuse(
            name,
            ~(column.fits[mark] | column.absent)[column.codes],
            "is not a number; correct it, give it as missing, skip its row or drop the column",
        )
        text = pc.replace_substring_regex(column.text, rf"[^-+\w{mark}]", "")
        text = pc.if_else(column.absent, "nan", pc.replace_substring(text, ",", "."))
        return np.asarray(np.asarray(text.cast(pa.float64()))[column.codes])

    def _mark(self, name: str) -> str:
        column = self._text(name)
        if column.leaning:
            return "." if column.leaning > 0 else ","
        points, doubtful = matches(column.text, r"\."), matches(column.text, ",")
        if self.decimal is None and (points | doubtful).any():
            for other in self._sheet.columns:
                self.is_numeric(other)  # which weighs its marks
        if decimal := self.decimal:
            return decimal
        # 1.234 is a fraction, except among whole numbers in a file with Continental separators.
        if self._sheet.separator == ";" and not (points | column.absent).all():
            doubtful = doubtful | points
        self._sheet.refuse(
            name,
            (doubtful & column.fits["."] & column.fits[","])[column.codes],
            "could hold decimals or thousands; give decimal as '.' or ','",
        )
        return "."


def likely_marker(values: Values) -> float | None:
    """A round extreme that stands far from the column's other values, such as -999."""
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    for extreme in (least, most) if most - least > 1 else ():
        nines = re.fullmatch(r"-?99+(\.9+)?", f"{extreme:.7g}")
        if not (nines or (extreme and extreme % 1 == 0 and (values == extreme).sum() > 1)):
            continue
        rest = values[values != extreme]
        if len(levels := np.unique(rest[:: len(rest) // 500 + 1])) > 3:
            low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
            apart = max(low - extreme, extreme - high)
            if apart > high - low or (extreme < 0 <= low and apart > 10 * np.diff(levels).min()):
                return float(extreme)
    return None
