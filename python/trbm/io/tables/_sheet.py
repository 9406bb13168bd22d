"""Find the table in a file: its separator, its header and its rows of cells."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from trbm.io._files import PathLike
from trbm.io.tables._spellings import MISSING, is_value

TEXT = pd.StringDtype("pyarrow")
PARQUET = (".parquet", ".pq")
UNNAMED = "Unnamed: "

Row = tuple[int, list[str]]  # a line number and its cells

_HEAD_LINES = 500  # the layout is judged on these
_BATCH_ROWS = 20_000  # Python strings are large, so rows are packed as they are read
_SUMMARY = r"(?i)(?:grand )?(?:totals?|sum|mean|average):?"


@dataclass
class Sheet:
    cells: pd.DataFrame  # indexed by row number in the file; text, unless the format has types
    separator: str = ","
    has_header: bool = True
    empty_rows: list[int] = field(default_factory=list)  # between rows of data
    notes: list[str] = field(default_factory=list)
    typed: pd.DataFrame | None = None  # a Parquet file's columns, to write back as they were


def read_sheet(path: PathLike, encoding: str) -> Sheet:
    suffix = Path(path).suffix.lower()
    if suffix in (".xlsx", ".xls", ".ods", ".gz", ".zip"):
        raise ValueError(f"{suffix} files are not read; save the table as CSV, TSV or Parquet")
    try:
        sheet = _read_parquet(path) if suffix in PARQUET else _read_text(path, encoding)
    except UnicodeError as error:
        raise ValueError(f"not {encoding} text; save it as UTF-8, or give its encoding") from error
    if sheet.cells.empty:
        raise ValueError("the table has no rows of data")
    return sheet


def _read_parquet(path: PathLike) -> Sheet:
    with Path(path).open("rb") as file:
        cells = pd.read_parquet(file)
    if cells.index.names != [None] or cells.index.dtype.kind != "i":
        cells = cells.reset_index()
    cells.columns = pd.Index(_names(map(str, cells.columns)))
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    typed = cells.copy()
    for name in cells.columns:
        if cells[name].dtype.kind not in "biufmM":
            cells[name] = cells[name].astype(TEXT).fillna("").str.strip()
    return Sheet(cells, typed=typed)


def _read_text(path: PathLike, encoding: str) -> Sheet:
    with Path(path).open(encoding=encoding, newline="") as file:
        head = list(islice(file, _HEAD_LINES))
        separator = _find_separator(head)
        rows = _rows(chain(head, file), separator)
        top = list(islice(rows, _HEAD_LINES))
        header, width, first = _find_header(top)
        names = _names(header or map(str, range(width)))
        sheet = _collect(chain(top[first:], rows), names)
    sheet.separator, sheet.has_header = separator, bool(header)
    if len(sheet.cells) > 2:
        labels = [sheet.cells[name].str.fullmatch(_SUMMARY) for name in names]
        if any(label.iloc[-1] and label.sum() == 1 for label in labels):
            sheet.notes.append(f"left out row {sheet.cells.index[-1]}, a summary of the others")
            sheet.cells = sheet.cells.iloc[:-1]
    return sheet


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if reader.line_num > start and cells[-1].count(separator) > reader.line_num - start - 1:
                raise ValueError(f"row {start} opens a quotation mark that swallows later rows")
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {start}: {error}") from error


def _find_separator(head: list[str]) -> str:
    """The separator that cuts the lines into the largest share of numbers and times."""
    lines = [line.strip("\r\n")[:10_000] for line in head if re.search(r"\w", line)]
    if not lines:
        raise ValueError("the file is empty")
    if re.fullmatch(r"[^\d,;\t|][^,;\t|]*", lines[0]) and all(
        re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]
    ):
        return ";"  # one named column, perhaps with decimal commas
    sample = lines[len(lines) // 2 :][-30:]

    def merit(separator: str) -> float:
        rows = [next(csv.reader([line], delimiter=separator)) for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0
        cells = [cell.strip() for row in rows for cell in row if cell.strip()]
        return 1 + sum(map(is_value, cells)) / len(cells)

    best = max("\t;,|", key=merit)
    return " " if not merit(best) and merit(" ") > 1.5 else best


def _find_header(top: list[Row]) -> tuple[list[str], int, int]:
    """The header's cells if there is one, the usual row's width, and where the data start."""
    rows = [[cell.strip() for cell in cells] for _, cells in top]
    filled = [row for row in rows if any(row)]
    sample = filled[len(filled) // 2 :][-30:]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    votes: Counter[int] = Counter()
    for row in sample:
        votes.update({i: 1 if is_value(cell) else -1 for i, cell in _entries(row)})

    def count(row: list[str], values: bool) -> int:
        """Values, or else words, in the columns that hold data further down."""
        return sum(votes[i] >= 0 and is_value(c) == values for i, c in _entries(row) if i in votes)

    clean = (i for i, row in enumerate(rows) if count(row, True) and not count(row, False))
    first = next(clean, None)
    if first is None:
        first = next((i for i, row in enumerate(rows) if i and count(row, True)), None)
    if first is None:
        raise ValueError("the table has no rows of numbers")
    if _numbers_the_columns(rows[first], sample[-1]):
        return rows[first], width, first + 1

    def merit(i: int) -> tuple[bool, int, int]:
        names = [name for name in rows[i] if name]
        return not any(rows[i][width:]), len(names), len(set(names))

    # Titles have fewer cells than the header; a row of units comes after it.
    candidates = [
        i
        for i, row in enumerate(rows[:first])
        if sum(map(bool, row)) >= min(2, width - (not row or not row[0])) and any(row)
        if not count(row, True) or not is_value(row[0])
    ]
    header = max(candidates, key=merit, default=-1)
    first = next(i for i in range(header + 1, first + 1) if _is_data(rows[i], count(rows[i], True)))
    return rows[header] if header >= 0 else [], width, first


def _numbers_the_columns(row: list[str], later: list[str]) -> bool:
    """Whether a row is 0, 1, 2, ... as pandas names columns, and unlikely to be data."""
    names = row if row[0] else row[1:]
    fractions = all(re.search(r"\d[.,]\d", cell) for cell in later[-len(names) :])
    return names == [str(i) for i in range(len(names))] and (len(row) > 2 or fractions)


def _is_data(row: list[str], n_values: int) -> bool:
    """A row of nothing but NA is a missing frame, while a row of dashes gives no units."""
    return n_values > 0 or (any(row) and all(cell.lower() in ("", "na", "nan") for cell in row))


def _entries(row: list[str]) -> Iterator[tuple[int, str]]:
    return ((i, cell) for i, cell in enumerate(row) if cell.lower() not in MISSING)


def _names(header: Iterable[str]) -> list[str]:
    """Distinct names, without a comment sign or the apostrophe that keeps a formula text."""
    names: dict[str, None] = {}
    for i, cell in enumerate(header):
        name = unicodedata.normalize("NFC", re.sub(r"^'(?=[-=+@])", "", cell.strip()))
        name = stem = (name if i else name.removeprefix("# ")) or f"{UNNAMED}{i}"
        copies = 0
        while name in names:
            copies += 1
            name = f"{stem}.{copies}"
        names[name] = None
    return list(names)


def _collect(rows: Iterator[Row], names: list[str]) -> Sheet:
    width, batches, empty, short = len(names), [], [], []
    named = 1 + max((i for i, name in enumerate(names) if UNNAMED not in name), default=0)
    while batch := list(islice(rows, _BATCH_ROWS)):
        kept = {}
        for number, cells in batch:
            if not "".join(cells).strip():
                if len(cells) > 1 or width == 1:
                    empty.append(number)
                continue
            if "".join(cells[width:]).strip():
                raise ValueError(
                    f"row {number} has {len(cells)} cells, but there are {width} columns"
                )
            if len(cells) < named:
                short.append(number)
            kept[number] = cells[:width] + [""] * (width - len(cells))
        batches.append(pd.DataFrame(list(kept.values()), list(kept), names, dtype=TEXT))
    table = pd.concat(batches) if batches else pd.DataFrame()
    sheet = Sheet(table.apply(lambda column: column.str.strip()))
    sheet.empty_rows = [number for number in empty if len(table) and number < table.index[-1]]
    if short:
        sheet.notes.append(
            f"{len(short)} rows, from row {short[0]}, have too few cells; the last count as missing"
        )
    return sheet
