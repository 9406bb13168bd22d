"""Find a table's separator, its names and where its data start, from its first and last rows."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from trbm.data import Array
from trbm.io.tables._spellings import MAYBE_TIME_NAME, MISSING, UNNAMED, is_value, plain

_HEAD_ROWS, _SAMPLE_ROWS, _SAMPLE_BYTES = 500, 24, 8192
_UNIT = re.compile(r"[^#]*[°%/²³µΩ^(\[].*|-{3,}|[kmMnuh]?([gmsVAWJNlLK]|Hz|Pa|Wh)|ppm|deg.*|UTC")


@dataclass(frozen=True)
class Row:
    line: int  # its first, counted from 1
    offset: int  # in bytes
    cells: list[str]
    quoted: bool


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    has_header: bool
    first: Row
    sample: list[list[str]]  # the last few cells of each column


def rows_of(data: bytes, separator: str) -> Iterator[Row]:
    """The rows that hold anything, parsed lazily."""
    offsets = [0]

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""):
            offsets.append(offsets[-1] + len(line.encode()))
            yield line

    reader, start = csv.reader(lines(), delimiter=separator), 0
    try:
        for raw in reader:
            if any(cells := [cell.strip() for cell in raw]):
                quoted = data.count(b'"', offsets[start], offsets[-1]) >= 2 * len(cells)
                yield Row(start + 1, offsets[start], cells, quoted)
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(f"row {start + 1}: {error}") from error


def tail_of(data: bytes) -> bytes:
    """The last few whole rows, or all of a short table."""
    end = b"\n" if b"\n" in data[-_SAMPLE_BYTES:] or b"\r" not in data[-_SAMPLE_BYTES:] else b"\r"
    start = max(len(data) - _SAMPLE_BYTES, 0)
    for tries in range(20):
        start = max(data.rfind(end, 0, start), 0)
        if tries > 1 and data.count(b'"', start) % 2 == 0:
            break
    return data[start:]


def find_separator(data: bytes) -> str:
    """The separator that cuts the lines into the largest share of numbers and times."""
    lines = [line for line in tail_of(data).decode().splitlines() if re.search(r"\w", line)]
    if not lines:
        raise ValueError("the file is empty")
    if re.match(rb"[^-\d,;\t|][^,;\t|\r\n]*[\r\n]", data) and all(
        re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]
    ):
        return ";"  # one named column, perhaps with decimal commas
    sample = [line[:400] for line in lines[len(lines) // 2 :][-12:]]

    def merit(separator: str) -> float:
        rows = [next(csv.reader([line], delimiter=separator)) for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0
        cells = [cell.strip() for row in rows for cell in row if cell.strip()]
        return 1 + sum(map(is_value, cells)) / max(len(cells), 1)

    merits = {separator: merit(separator) for separator in "\t;,|"}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best] else " " if merit(" ") > 1.5 else "\t"


def find_layout(
    data: bytes, separator: str, header: bool | None, markers: Collection[str]
) -> Layout:
    rows = [row.cells for row in rows_of(tail_of(data), separator)]
    judge = _Judge(rows[len(rows) // 2 :][-_SAMPLE_ROWS:], markers)
    head, top = islice(rows_of(data, separator), _HEAD_ROWS), []
    for row in head:
        top.append(row)
        if judge.is_clean(row):
            break
    below = next(head, None)
    names = judge.header(top, below, header)
    top += [below] if below else []
    if names is None:
        first = next((row for row in top if not judge.is_title(row)), None)
    else:
        first = next((r for r in top if r.line > names.line and not judge.is_units(r)), None)
    if first is None:
        raise ValueError("the table has no rows of data")
    cells = judge.with_row_names(names.cells) if names else map(str, range(judge.width))
    return Layout(separator, distinct_names(cells), names is not None, first, judge.columns)


class _Judge:
    """Tells a row of data from a title, names or units, by the rows at the table's end."""

    def __init__(self, sample: list[list[str]], markers: Collection[str]) -> None:
        self.width = Counter(map(len, sample)).most_common(1)[0][0]
        sample = [row for row in sample if len(row) == self.width]
        self._missing = {*MISSING, *markers}
        self._filled = min(sum(map(bool, row)) for row in sample)
        self.columns = [self._present(column) for column in zip(*sample, strict=True)]
        self._holds_values = [
            bool(cells) and 2 * sum(map(is_value, cells[:5])) >= len(cells[:5])
            for cells in self.columns
        ]
        self._counts: dict[int, tuple[list[str], list[str]]] = {}

    def _present(self, cells: Iterable[str]) -> list[str]:
        return [cell for cell in cells if cell.lower() not in self._missing]

    def _split(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's values and its words, in the columns that hold values further down."""
        if row.line not in self._counts:
            values, words = self._counts[row.line] = list[str](), list[str]()
            pairs = zip(row.cells, self._holds_values, strict=False)
            for cell in self._present(cell for cell, holds in pairs if holds):
                (values if is_value(cell) else words).append(cell)
        return self._counts[row.line]

    def _is_narrow(self, row: Row) -> bool:
        return sum(map(bool, row.cells)) < self._filled

    def _recurs(self, row: Row) -> bool:
        """Whether a cell is a spreadsheet's error, or a label that its column holds again."""
        columns = zip(row.cells, self.columns, self._holds_values, strict=False)
        return any(
            re.fullmatch(r"#[A-Z/0]+[!?]", cell) or (not holds and below.count(cell) > 1)
            for cell, below, holds in columns
        )

    def is_clean(self, row: Row) -> bool:
        values, words = self._split(row)
        return bool(values) and not words and (len(values) > 1 or not self._is_narrow(row))

    def is_title(self, row: Row) -> bool:
        present = self._present(row.cells)
        return self._is_narrow(row) and not all(map(is_value, present))

    def is_units(self, row: Row) -> bool:
        values, words = self._split(row)
        if values or self._recurs(row):
            return False
        return len(set(words)) > 1 or any(map(_UNIT.fullmatch, words)) or self._lacks_date(row)

    def _lacks_date(self, row: Row) -> bool:
        dated = self._holds_values[0] and re.search(r"\d[-/:]\d", self.columns[0][0])
        return bool(dated) and not row.cells[0]

    def header(self, top: list[Row], below: Row | None, given: bool | None) -> Row | None:
        """The row of names. `top` ends with the first row that could well be data."""
        if given is False:
            return None
        named = [row for row in top if self._could_name(row)] if any(self._holds_values) else []

        def merit(row: Row) -> tuple[bool, int, int]:
            names = [name for name in row.cells[1:] if name]  # an index has no name
            return not any(row.cells[self.width :]), len(names), len(set(names))

        if named:
            return max(named, key=merit)
        first = next((row for row in top if not self.is_title(row)), top[0])
        evident = given or not any(self._holds_values) or self._names_by_numbers(first, below)
        return first if evident else None

    def _could_name(self, row: Row) -> bool:
        (values, words), cells = self._split(row), row.cells
        if sum(map(bool, cells)) < min(2, self.width - (not cells[0] or len(cells) < self.width)):
            return False
        if not words or self._recurs(row) or (values and is_value(cells[0])):
            return False
        if not values or len(set(words)) > 1 or MAYBE_TIME_NAME.fullmatch(plain(cells[0])):
            return True
        return len(values) > 1 and _rises(_numbers(values))  # as wavelengths do

    def _names_by_numbers(self, row: Row, below: Row | None) -> bool:
        """Whether a first row of numbers holds names. If it might, that is an error."""
        if below is None or self._split(row)[1]:
            return False
        if row.quoted and not below.quoted:
            return True
        columns = zip(row.cells, self.columns, self._holds_values, strict=False)
        pairs = [(cell, cells) for cell, cells, holds in columns if holds and cell]
        numbers = _numbers([cell for cell, _ in pairs])
        if not len(numbers) or np.isnan(numbers).any() or len(set(numbers)) < len(numbers):
            return False
        whole = all(cell.isdigit() for cell, _ in pairs)
        fractions = all(re.search(r"\d[.,]\d", cell) for _, cells in pairs for cell in cells[:5])
        counting = whole and numbers[0] < 2 and bool((np.diff(numbers) == 1).all())
        binary = all(len(cells) > 4 and {*cells} <= {"0", "1"} for _, cells in pairs)
        if counting and (fractions or (numbers[0] == 0 and len(row.cells) > 2)):
            return bool(numbers[0] == 0 or len(pairs) > 1)
        if whole and binary and numbers.max() > 1:
            return True
        even = len(numbers) > 3 and _is_even(numbers) and not _is_even(_numbers(below.cells[1:]))
        if even or (whole and fractions and len(numbers) > 2 and _rises(numbers)):
            raise ValueError(
                f"row {row.line} could hold names or data; give header as true or false"
            )
        return False

    def with_row_names(self, names: list[str]) -> list[str]:
        """R gives its row names no cell in the header."""
        if not any(self.columns[len(names) :]):  # separators at the end of a row
            named = max(place for place, name in enumerate(names) if name) + 1
            return names[:named] + [""] * (self.width - named)
        if len(names) != self.width - 1:
            return names
        labels = self.columns[0]
        counted = all(map(str.isdigit, labels)) or not self._holds_values[0]
        if MAYBE_TIME_NAME.fullmatch(plain(names[0])):
            return [*names, ""]
        return ["", *names] if counted and len(set(labels)) == len(labels) else names


def _numbers(cells: list[str]) -> Array:
    return np.array([float(c) if re.fullmatch(r"-?\d+(\.\d+)?", c) else np.nan for c in cells])


def _rises(numbers: Array) -> bool:
    return bool((np.diff(numbers) > 0).all())


def _is_even(numbers: Array) -> bool:
    return len(numbers) > 2 and bool(np.allclose(np.diff(numbers, 2), 0))


def distinct_names(header: Iterable[str]) -> list[str]:
    """Without a comment sign, or the apostrophe that keeps a formula text."""
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for i, cell in enumerate(header):
        name = unicodedata.normalize("NFC", unguarded(cell.strip()))
        name = stem = (name if i else name.removeprefix("# ")) or f"{UNNAMED}{i}"
        while name in names:
            copies[stem] += 1
            name = f"{stem}.{copies[stem]}"
        names[name] = None
    return list(names)


def unguarded(cell: str) -> str:
    return cell[1:] if cell[:2] in ("'=", "'+", "'-", "'@") else cell
