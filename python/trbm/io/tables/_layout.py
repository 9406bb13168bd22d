"""Infer a table's separator, header and range of data rows from its first and last rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import compress, islice, takewhile
from typing import NamedTuple

import numpy as np

from trbm.data import Array
from trbm.data._time_names import plain, time_role
from trbm.io.tables._spellings import (
    COUNTER_NAME,
    IS_CLOCK,
    IS_DATE,
    MISSING,
    NUMBER,
    is_value,
    value_length,
)

_HEAD_ROWS, _SAMPLE_ROWS = 500, 12
_FOOTER = (
    rb'(?i)(?:^|[,;\t|]) *"?((?:grand )?(?:totals?|sum|mean|average)):?"? *[-\d,;\t|]'
    rb'|^"?(?:sources?:|notes?:|# )'
)
_UNIT = re.compile(
    r".*[°%/²³µΩ^(\[].*|-{3,}|[kcmMnuh]?([gmsVAWJNlLKC]|Hz|Pa|Wh|bar)|pp[mb]|dB|[br]pm|mmHg|UTC"
    r"|(?i:deg|sec|min|hour|met[er]|volt|count|percent|rad).*"
)


def rows_of(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The number of each row's first line, counted from 1, and its cells."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    reader, number = csv.reader(lines, delimiter=separator), 1
    try:
        for cells in reader:
            yield number, list(map(str.strip, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {number}: {error}") from error


def is_footer(line: bytes, rows_above: Callable[[], bytes]) -> bool:
    """Whether a line is a note or a summary. A "total" that also occurs above is just a label."""
    footer = re.search(_FOOTER, line)
    return footer is not None and not (footer[1] and footer[1] in rows_above())


def without_end(data: bytes, notes: list[str]) -> bytes:
    """Without the empty rows, totals and notes below the data, and with one line end."""
    if (filled := re.match(rb"(?s).*[^\s,;|\x1a]", data)) is None:
        raise ValueError("the file is empty")
    start = data.rfind(b"\n", 0, end := filled.end()) + 1
    above = (
        data.count(b"\n", 0, end)
        if is_footer(data[start:], lambda: data[start // 2 : start])
        else 0
    )
    if above > 2:
        notes.insert(0, f"left out row {above + 1}, a summary or a note")
        return without_end(data[:start], notes)
    return data[: data.find(b"\n", end) + 1] or data.rstrip(b"\x1a") + b"\n"


def find_separator(data: bytes) -> str:
    """The separator under which most characters of the last rows parse as numbers or times."""
    tail = re.sub(r'"[^"]*"', lambda cell: " ".join(cell[0].splitlines()), tail_of(data).decode())
    lines = [line[:300] for line in tail.splitlines() if line.strip('" \t')]
    if all(NUMBER.fullmatch(line) or line.lower() in MISSING for line in lines):
        head = data[:2000].decode(errors="ignore").splitlines()
        above = "".join(takewhile(lambda line: not NUMBER.fullmatch(line), head))
        if above and not re.search(r"[,;\t|]" if "," in "".join(lines) else r"[ ,;\t|]", above):
            return "\t"  # one name, so any commas and spaces belong to the numbers

    def cells(separator: str) -> list[str]:
        if 2 * sum(separator in line for line in lines) <= len(lines):
            return []
        rows = [next(csv.reader([line], delimiter=separator)) for line in lines[:4]]
        return [cell.strip() for row in rows if len(row) > 1 for cell in row if cell.strip()]

    cuts, spaced = {separator: cells(separator) for separator in "\t;,|"}, cells(" ")
    best = max(cuts, key=lambda x: (sum(map(value_length, cuts[x])), bool(cuts[x])))
    if not cuts[best]:
        return " " if 2 * sum(map(is_value, spaced)) > len(spaced) else best
    only_numbers = spaced and all(map(NUMBER.fullmatch, spaced))  # as in 1,5 2,5
    return " " if only_numbers and not all(map(is_value, cuts[best])) else best


class _Row(NamedTuple):
    line: int
    cells: list[str]
    values: list[str]  # its numbers and times, in the columns that hold such at the table's end
    words: list[str]  # its other cells in those columns
    narrow: bool  # whether it has fewer filled cells than any row at the end


class Layout:
    """Finds the header and the first data row, by comparing the top rows with the last ones.

    `rows` yields (line number, cells), and `quotes(line)` counts a line's quotation marks. If
    `header` is None it is inferred, and `remembered_header` decides whether a first row of numbers
    is one.
    """

    def __init__(
        self,
        rows: Iterable[tuple[int, list[str]]],
        tail: Iterable[list[str]],
        quotes: Callable[[int], int],
        markers: Collection[str],
        header: bool | None,
        remembered_header: bool | None,
    ) -> None:
        tail = list(filter(any, tail)) or [[""]]
        self._width = Counter(map(len, tail)).most_common(1)[0][0]
        tail = [cells for cells in tail if len(cells) == self._width]
        self._quotes, self._markers, absent = quotes, markers, {*MISSING, *markers}
        self.sample = [[x for x in c if x.lower() not in absent] for c in zip(*tail, strict=True)]
        self._holds_values = [any(map(is_value, cells[:3])) for cells in self.sample]
        filled = min(sum(map(bool, cells)) for cells in tail)

        def parsed(line: int, cells: list[str]) -> _Row:
            row = _Row(line, cells, [], [], sum(map(bool, cells)) < filled)
            for cell in (x for x in compress(cells, self._holds_values) if x.lower() not in absent):
                (row.values if is_value(cell) else row.words).append(cell)
            return row

        head = (parsed(*row) for row in islice(rows, _HEAD_ROWS) if any(row[1]))
        top = []
        for row in head:
            top.append(row)
            if len(row.values) > row.narrow and not row.words and len(row.cells) == self._width:
                break
        below = list(islice(head, 1))
        untitled = [row for row in top + below if not _is_title(row, absent)]
        names = (
            None if header is False else self._header(top, untitled, header or remembered_header)
        )
        if not (frames := self._under(names, top + below) if names else untitled):
            raise ValueError("the table has no rows of data")
        self.first_line, self.has_header = frames[0].line, names is not None
        self.names = list(map(str, range(self._width)))
        if names:
            self.names = self._aligned(names.cells, quotes(self.first_line) > 0)

    def _under(self, names: _Row, rows: list[_Row]) -> list[_Row]:
        """The rows below the header, without any leading rows of units.

        Such a row has no values, and either spells a unit or lacks the time that data rows have.
        """
        rows = [row for row in rows if row.line > names.line]
        while rows and not rows[0].values and not self._is_bad_data(row := rows[0]):
            firsts = (cells[0] for cells in self.sample if cells)
            dated = any(IS_DATE(cell) or (":" in cell and is_value(cell)) for cell in firsts)
            dashes = {*row.cells} <= {"", *{"-", "--"}.difference(self._markers)}
            counted = dashes and any(
                time_role(x) or COUNTER_NAME.fullmatch(plain(x)) for x in names.cells[:5] if x
            )
            if dated or counted or any(map(_UNIT.fullmatch, row.words)):
                del rows[0]
            elif dashes and rows[1:] and rows[1].values:
                remedy = f"give {row.line} as skip, or {max(row.cells)!r} as missing"
                raise ValueError(f"row {row.line} could hold units or a missing frame; {remedy}")
            else:
                break
        return rows

    def _is_bad_data(self, row: _Row) -> bool:
        """Whether a row is faulty data, not a header: it has #DIV/0!, or a label seen below."""
        columns = zip(row.cells, self.sample, self._holds_values, strict=False)
        recurs = any(not holds and cell in below for cell, below, holds in columns)
        error = re.search(r"#[A-Z/0]+[!?]", " ".join(row.cells))
        return error is not None or (recurs and len(set(row.words)) < 2)

    def _could_name(self, row: _Row) -> bool:
        cells, values = row.cells, row.values
        fewest = min(
            2, self._width - (not cells[0] or (len(cells) == 1 and self._quotes(row.line) > 0))
        )
        if not row.words or sum(map(bool, cells)) < fewest or (values and is_value(cells[0])):
            return False
        rising = len(values) > 1 and (np.diff(_numbers(values)) > 0).all()  # as wavelengths are
        evident = not values or len(set(row.words)) > 1 or time_role(cells[0]) or rising
        return bool(evident) and not self._is_bad_data(row)

    def _header(self, top: list[_Row], untitled: list[_Row], given: bool | None) -> _Row | None:
        """Choose the header row. A title is narrower or set apart, and units come after names."""

        def merit(row: _Row) -> tuple[int, ...]:
            names = list(filter(None, row.cells[1:]))  # an index has none
            timed = any(time_role(cell) and not _UNIT.fullmatch(cell) for cell in row.cells[:2])
            units = all(" " not in word and _UNIT.fullmatch(word) for word in row.words)
            adjoins = not units and top[-1].line - row.line < len(top) - top.index(row)
            return not any(row.cells[self._width :]), len(names), len(set(names)), timed, adjoins

        if named := list(filter(self._could_name, top)):
            return max(named, key=merit)
        if given is None:
            numbered = (
                len(untitled) > 1 and any(self._holds_values) and self._numbered(*untitled[:2])
            )
            given = numbered or not any(self._holds_values)
        return next(iter(untitled), None) if given else None

    def _numbered(self, row: _Row, below: _Row) -> bool:
        """Whether a first row of numbers is a header. An ambiguous one is an error."""
        names, numbers = row.values, _numbers(row.values)
        if self._quotes(row.line) >= 2 * len(row.cells) and not self._quotes(below.line):
            return True
        if row.words or not names or len(set(names)) < len(names) or np.isnan(numbers).any():
            return False
        whole, steps = all(map(str.isdigit, names)), np.diff(numbers)
        cells = [
            x for c in list(compress(self.sample, self._holds_values))[-len(names) :] for x in c
        ]
        unlike = whole and all(re.search(r"\d[.,]\d", cell) for cell in cells)
        binary = whole and 2 * (numbers > 1).sum() > len(names) > 1 and {*cells} <= {"0", "1"}
        counting = (steps == 1).all() and numbers[0] in (0, 1) and len(names) > numbers[0]
        if not row.cells[0] and (IS_DATE(below.cells[0]) or (unlike and below.cells[0].isdigit())):
            return True  # pandas leaves its index without a name
        if binary or (counting and (unlike or (numbers[0] == 0 and len(row.cells) > 2))):
            return True
        even = len(steps) > 2 - counting and np.allclose(steps, steps[0])
        if (even and not np.allclose(np.diff(_numbers(below.values), 2), 0)) or (
            unlike and names[2:]
        ):
            raise ValueError(f"row {row.line} could hold names or data; give header to say which")
        return False

    def _aligned(self, names: list[str], is_quoted: bool) -> list[str]:
        """A name for each column. A header that is short for no known reason stays short."""
        firsts = [cells[0] if cells else "" for cells in self.sample]
        filled = len(firsts) - len(list(takewhile(lambda cell: not cell, reversed(firsts))))
        # If spaces separate the cells, they also separate a date from its time of day.
        halves = [
            n
            for n in range(1, filled)
            if IS_DATE(firsts[n - 1]) and IS_CLOCK(firsts[n]) and ":" in firsts[n]
        ]
        lacking = filled - len(names)
        if 0 < lacking in (len(halves), len(halves) + 1):
            # R gives its row names no heading. It quotes them, unlike a first column of times.
            labels, shift = self.sample[0], lacking - len(halves)
            counted = all(map(str.isdigit, labels)) and (
                not time_role(names[0]) or IS_DATE(firsts[1]) or is_quoted
            )
            distinct = len(set(labels)) == len(labels)
            if shift and not (
                distinct
                and (
                    counted
                    or not (
                        NUMBER.fullmatch(firsts[0]) or (time_role(names[0]) and IS_DATE(firsts[0]))
                    )
                )
            ):
                return names
            names = [""] * shift + names
            for place in halves:
                names.insert(place, "")
        if any(names[self._width :]) or len(names) < filled:
            return names
        return (names + [""] * self._width)[: self._width]


def tail_of(data: bytes) -> bytes:
    """The last dozen whole rows, or about the last third of a short table."""
    start = len(data) - 1
    for count in range(1, 3 * _SAMPLE_ROWS):
        start = max(data.rfind(b"\n", 0, start), 0)
        enough = count >= _SAMPLE_ROWS or len(data) - start > min(len(data) // 3, 50_000)
        if enough and data.count(b'"', start) % 2 == 0:
            break
    return data[start:]


def _is_title(row: _Row, absent: Collection[str]) -> bool:
    return row.narrow and not all(is_value(x) or x.lower() in absent for x in row.cells)


def _numbers(cells: list[str]) -> Array:
    return np.array([float(c) if re.fullmatch(r"-?\d+(\.\d+)?", c) else np.nan for c in cells])
