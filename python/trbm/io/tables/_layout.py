"""Find a table's separator, its names and where its data start, from its first and last rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import compress, islice, tee
from typing import NamedTuple

import numpy as np

from trbm._progress import Progress
from trbm.data import Array
from trbm.io.tables._spellings import IS_DATE, MAYBE_TIME_NAME, MISSING, is_value, plain

_HEAD_ROWS, _SAMPLE_ROWS = 500, 12
_UNIT = re.compile(
    r".*[°%/²³µΩ^(\[].*|-{3,}|[kcmMnuh]?([gmsVAWJNlLKC]|Hz|Pa|Wh|bar)|pp[mb]|dB|[br]pm|mmHg|UTC"
    r"|(?i:deg|sec|min|hour|met[er]|volt|count|percent|rad).*"
)


class Row(NamedTuple):
    line: int  # its first, counted from 1
    text: str
    cells: list[str]


def rows_of(data: bytes, separator: str, progress: Progress | None = None) -> Iterator[Row]:
    lines, copies = tee(io.TextIOWrapper(source := io.BytesIO(data), "utf-8", newline=""))
    reader, number = csv.reader(lines, delimiter=separator), 1
    try:
        for cells in reader:
            if progress and number % 1000 == 0:
                progress("evening out rows", source.tell(), len(data))
            text = "".join(islice(copies, reader.line_num + 1 - number))
            yield Row(number, text, list(map(str.strip, cells)))
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {number}: {error}") from error


def tail_of(data: bytes) -> bytes:
    """The last rows, from the start of one, and from the second half of a short table."""
    line_end, start = b"\n" if data.find(b"\n", 0, -1) >= 0 else b"\r", len(data) - 1
    for count in range(1, 3 * _SAMPLE_ROWS):
        start = max(data.rfind(line_end, 0, start), 0)
        enough = count >= _SAMPLE_ROWS or len(data) - start > min(len(data) // 3, 50_000)
        if enough and data.count(b'"', start) % 2 == 0:
            break
    return data[start:]


def find_separator(data: bytes) -> str:
    """The separator that cuts the lines into the largest share of numbers and times."""
    lines = [line[:300] for line in tail_of(data).decode().splitlines() if line.strip()]
    one_name = re.match(rb"[^-\d,;\t|][^,;\t|\r\n]*[\r\n]", data)
    if one_name and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines):
        return ";"  # one column, perhaps with decimal commas

    def merit(separator: str) -> float:
        if 2 * sum(separator in line for line in lines) <= len(lines):
            return 0
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines[:4]]
        cells = [cell.strip() for row in rows if len(row) > 1 for cell in row if cell.strip()]
        return 1 + sum(map(is_value, cells)) / len(cells) if cells else 0

    best = max("\t;,|", key=merit)
    return best if best != "\t" or merit(best) or merit(" ") <= 1.5 else " "


class Layout:
    """Rows near the top are told from data by what the columns hold at the table's end."""

    def __init__(
        self, data: bytes, separator: str, header: bool | None, markers: Collection[str]
    ) -> None:
        sample = [row.cells for row in rows_of(tail_of(data), separator) if any(row.cells)]
        sample = sample or [[""]]
        self._width = Counter(map(len, sample)).most_common(1)[0][0]
        sample = [row for row in sample if len(row) == self._width]
        self._missing = {*MISSING, *markers}
        self._filled = min(sum(map(bool, row)) for row in sample)
        self.sample = [self._present(column) for column in zip(*sample, strict=True)]
        self._holds_values = [any(map(is_value, cells[:3])) for cells in self.sample]

        head = (row for row in islice(rows_of(data, separator), _HEAD_ROWS) if any(row.cells))
        top = []
        for row in head:
            top.append(row)
            values, words = self._split(row)
            filled = len(values) > 1 or not self._is_narrow(row)
            if values and not words and filled and len(row.cells) == self._width:
                break
        below = list(islice(head, 1))
        names = None if header is False else self._header(top, below, bool(header))
        rows = (
            (row for row in top + below if row.line > names.line and not self._is_units(row, names))
            if names
            else (row for row in top + below if not self._is_title(row))
        )
        if (first := next(rows, None)) is None:
            raise ValueError("the table has no rows of data")
        self.first_line, self.has_header = first.line, names is not None
        self.names = self._aligned(names.cells) if names else list(map(str, range(self._width)))

    def _present(self, cells: Collection[str]) -> list[str]:
        return [cell for cell in cells if cell.lower() not in self._missing]

    def _split(self, row: Row) -> tuple[list[str], list[str]]:
        """The row's values and its words, in the columns that hold values further down."""
        parts: tuple[list[str], list[str]] = [], []
        for cell in self._present(list(compress(row.cells, self._holds_values))):
            parts[not is_value(cell)].append(cell)
        return parts

    def _is_narrow(self, row: Row) -> bool:
        return sum(map(bool, row.cells)) < self._filled

    def _is_title(self, row: Row) -> bool:
        return self._is_narrow(row) and not all(map(is_value, self._present(row.cells)))

    def _is_bad_data(self, row: Row) -> bool:
        """Whether it has a spreadsheet's error, or one word beside a label that comes again."""
        columns = zip(row.cells, self.sample, self._holds_values, strict=False)
        recurs = any(not holds and cell in below for cell, below, holds in columns)
        recurs = recurs and len(set(self._split(row)[1])) < 2
        return recurs or re.search(r"#[A-Z/0]+[!?]", row.text) is not None

    def _is_units(self, row: Row, names: Row) -> bool:
        """A row with no values, that spells a unit or lacks the time that every frame has."""
        values, words = self._split(row)
        dated = any(IS_DATE(cells[0]) or ":" in cells[0] for cells in self.sample[:2] if cells)
        timed = any(MAYBE_TIME_NAME.fullmatch(plain(name)) for name in names.cells[:5])
        evident = dated or (timed and {*row.cells} <= {"", "-"}) or any(map(_UNIT.fullmatch, words))
        return evident and not values and not self._is_bad_data(row)

    def _could_name(self, row: Row) -> bool:
        (values, words), cells = self._split(row), row.cells
        fewest = min(2, self._width - (not cells[0] or (len(cells) == 1 and '"' in row.text)))
        if not words or sum(map(bool, cells)) < fewest or (values and is_value(cells[0])):
            return False
        rising = len(values) > 1 and (np.diff(_numbers(values)) > 0).all()  # as wavelengths are
        timed = MAYBE_TIME_NAME.fullmatch(plain(cells[0]))
        evident = not values or len(set(words)) > 1 or timed or rising
        return bool(evident) and not self._is_bad_data(row)

    def _header(self, top: list[Row], below: list[Row], given: bool) -> Row | None:
        """Titles have fewer cells than the names, and a row of units comes after them."""

        def merit(row: Row) -> tuple[bool, int, int, bool]:
            names = list(filter(None, row.cells[1:]))  # an index has none
            timed = bool(
                MAYBE_TIME_NAME.fullmatch(plain(row.cells[0])) and not _UNIT.fullmatch(row.cells[0])
            )
            return not any(row.cells[self._width :]), len(names), len(set(names)), timed

        if named := list(filter(self._could_name, top)):
            return max(named, key=merit)
        first = next((row for row in top if not self._is_title(row)), None)
        if first is None or given or not any(self._holds_values):
            return first
        return first if below and self._names_by_numbers(first, below[0]) else None

    def _names_by_numbers(self, row: Row, below: Row) -> bool:
        """Whether a first row of numbers holds names. If it only might, that is an error."""
        if row.text.count('"') >= 2 * len(row.cells) and '"' not in below.text:
            return True
        (names, words), columns = self._split(row), list(compress(self.sample, self._holds_values))
        numbers = _numbers(names)
        if words or not names or len(set(names)) < len(names) or np.isnan(numbers).any():
            return False
        whole, steps = all(map(str.isdigit, names)), np.diff(numbers)
        cells = [cell for column in columns[-len(names) :] for cell in column]
        unlike = whole and all(re.search(r"\d[.,]\d", cell) for cell in cells)
        binary = whole and 2 * (numbers > 1).sum() > len(names) > 1 and {*cells} <= {"0", "1"}
        counting = (steps == 1).all() and numbers[0] in (0, 1) and len(names) > numbers[0]
        if not row.cells[0] and (IS_DATE(below.cells[0]) or (unlike and below.cells[0].isdigit())):
            return True  # pandas leaves its index without a name
        if binary or (counting and (unlike or (numbers[0] == 0 and len(row.cells) > 2))):
            return True
        even = len(steps) > 2 - counting and np.allclose(steps, steps[0])
        even = even and not np.allclose(np.diff(_numbers(self._split(below)[0]), 2), 0)
        if even or (unlike and len(names) > 2):
            raise ValueError(f"row {row.line} could hold names or data; give header to say which")
        return False

    def _aligned(self, names: list[str]) -> list[str]:
        """A name for each column, if the header is short only by R's row names or empty cells."""
        if len(names) == self._width - 1 and self.sample[-1]:
            if MAYBE_TIME_NAME.fullmatch(plain(names[0])):
                return [*names, ""]
            labels = self.sample[0]
            counted = all(map(str.isdigit, labels)) or not self._holds_values[0]
            return ["", *names] if counted and len(set(labels)) == len(labels) else names
        while len(names) > self._width and not names[-1]:
            names.pop()
        return (
            names if any(self.sample[len(names) :]) else names + [""] * (self._width - len(names))
        )


def _numbers(cells: list[str]) -> Array:
    return np.array([float(c) if re.fullmatch(r"-?\d+(\.\d+)?", c) else np.nan for c in cells])
