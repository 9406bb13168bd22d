"""A file's table as named columns of cells. Arrow does the parsing."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from trbm._progress import Progress
from trbm.data import Array
from trbm.io._files import PathLike
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._layout import Layout, Row, find_separator, rows_of
from trbm.io.tables._source import read_bytes, to_utf8, workbook_text
from trbm.io.tables._spellings import MISSING, UNNAMED, folded, unguarded

Column = Any  # an Arrow array: trimmed text with no nulls, or numbers or times with nulls

_SUMMARY = rb'(?i)(?:^|[,;\t|]) *"?((?:grand )?(?:totals?|sum|mean|average)):?"? *[-\d,;\t|]'
# Numbers in which the mark cannot stand between thousands.
_FRACTIONS = {
    mark: re.compile(rf"(?im)^[-+]?(\d*[{mark}](\d\d?|\d{{4,}})(e.+)?|0[{mark}]\d+)$")
    for mark in ".,"
}


@dataclass
class Sheet:
    columns: dict[str, Column] = field(default_factory=dict)
    rows: Array = field(default_factory=lambda: np.arange(0))  # their numbers in the file
    as_typed: Callable[[], pd.DataFrame] = pd.DataFrame
    separator: str = ","
    has_header: bool = True
    encoding: str = "utf-8"
    decimal: str | None = None  # as the last rows show it
    notes: list[str] = field(default_factory=list)
    empty_rows: list[int] = field(default_factory=list)  # left out, from between rows of data

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell as the file has it, by row number. Of a text file this is a second parse."""
        return self.as_typed().set_axis(list(self.columns), axis="columns").set_axis(self.rows)

    def is_text(self, name: str) -> bool:
        return bool(self.columns[name].type == pa.string())

    def refuse(self, name: str, wrong: Array, reason: str) -> None:
        if wrong.any():
            cell = str(self.cells[name].iloc[int(wrong.argmax())])[:60]
            raise ValueError(f"row {self.rows[wrong.argmax()]}, column {name!r}: {cell!r} {reason}")


def read_sheet(
    path: PathLike,
    progress: Progress,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    skip: Collection[int] = (),
    markers: Collection[str] = (),
    as_text: Collection[str] = (),
) -> Sheet:
    """`markers` are words for a missing value; the columns `as_text` are not parsed as numbers."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    data, found, suffix = read_bytes(path), Sheet(), table_suffix(path)
    if suffix in PARQUET:
        return _read_parquet(data)
    if suffix in WORKBOOKS:
        data = workbook_text(data, sheet, progress).encode()
    else:
        data, found.encoding = to_utf8(data, encoding)
    if skip:
        data = b"\n".join(b"" if n in skip else x for n, x in enumerate(data.splitlines(), 1))
    data = _without_end(data, found.notes)
    separator = found.separator = "\t" if suffix in WORKBOOKS else find_separator(data)
    if separator == " ":
        data = b"\n".join(b" ".join(x.removeprefix(b"# ").split()) for x in data.splitlines())
    elif f'{separator} "'.encode() in data[:10_000]:
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    layout = Layout(data, separator, header, markers)
    names, found.has_header = _distinct(layout.names), layout.has_header

    sample = dict(zip(names, map("\n".join, layout.sample), strict=False))
    proofs = {m: sum(map(bool, map(_FRACTIONS[m].search, sample.values()))) for m in ".,"}
    found.decimal = max(".,", key=proofs.__getitem__) if any(proofs.values()) else None
    mark = found.decimal or decimal or ("\x01" if separator == ";" else ".")
    is_plain, kept = re.compile(rf"(?!.*\d-)[-+\deE\n{mark}]+").fullmatch, set(map(folded, as_text))
    plain = {name for name, cells in sample.items() if is_plain(cells) and folded(name) not in kept}
    parse = partial(
        _parse, separator=separator, names=names, decimal=mark, markers=markers, quoted=b'"' in data
    )

    table, skipped = None, layout.first_line - 1
    line_ends = np.frombuffer(data, np.uint8) == ord("\n" if b"\n" in data else "\r")
    found.rows = np.arange(skipped, np.count_nonzero(line_ends)) + 1
    with suppress(pa.ArrowInvalid):
        table = parse(_stream(data, progress), skipped, plain)
    if table is None or len(table) != len(found.rows) or _has_blank_row(table, data):
        rows = (row for row in rows_of(data, separator, progress) if row.line >= layout.first_line)
        data, skipped = _tidy(rows, names, "" in markers, found), 0
        found.empty_rows = [row for row in found.empty_rows if row not in skip]
        table = parse(_stream(data, progress), skipped, plain)
    found.columns = {
        name: column.chunk(0) for name, column in zip(names, table.columns, strict=True)
    }
    text = {pa.string(): pd.StringDtype("pyarrow")}.get
    found.as_typed = lambda: parse(pa.BufferReader(data), skipped, ()).to_pandas(types_mapper=text)
    return found


def _stream(data: bytes, progress: Progress) -> Any:
    """Arrow reads a block at a time, a little ahead of its parser."""
    source = pa.BufferReader(data)

    def report(block: Any) -> Any:
        progress("reading", source.tell(), len(data))
        return block

    return pa.TransformInputStream(source, report) if progress.shown else source


def _parse(
    stream: Any, skipped: int, plain: Collection[str], names: list[str], **spelling: Any
) -> Any:
    """The columns `plain` become numbers, unless they turn out to hold any other cell."""
    words = (*MISSING, *spelling["markers"], "NaN")
    table = arrow_csv.read_csv(
        stream,
        arrow_csv.ReadOptions(
            use_threads=False, block_size=1 << 24, skip_rows=skipped, column_names=names
        ),
        arrow_csv.ParseOptions(
            delimiter=spelling["separator"], newlines_in_values=spelling["quoted"]
        ),
        arrow_csv.ConvertOptions(
            column_types={name: pa.string() for name in names if name not in plain},
            null_values=[s + w for word in words for w in (word, word.upper()) for s in ("", " ")],
            decimal_point=spelling["decimal"],
            check_utf8=False,
        ),
    )
    return pa.table(list(map(_trimmed, table.columns)), names)


def _has_blank_row(table: Any, data: bytes) -> bool:
    first = table.column(0)
    gaps = pc.any(pc.equal(first, "")).as_py() if first.type == pa.string() else first.null_count
    return bool(gaps and re.search(rb"[\r\n][,;\t| ]+[\r\n]", data))


def _read_parquet(data: bytes) -> Sheet:
    table = pd.read_parquet(io.BytesIO(data))
    if table.empty:
        raise ValueError("the table has no rows of data")
    if table.index.names != [None] or not table.index.equals(pd.RangeIndex(len(table))):
        names = [str(name or "") for name in table.index.names]
        table = table.rename_axis(index=names).reset_index(allow_duplicates=True)
    cells = (c if c.dtype.kind in "biufmM" else c.astype("string") for _, c in table.items())
    columns = (_trimmed(pa.table({"": column})[0]) for column in cells)
    named = dict(zip(_distinct(map(str, table)), columns, strict=True))
    return Sheet(named, np.arange(len(table)) + 1, lambda: table)


def _trimmed(chunks: Any) -> Column:
    column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    if column.type not in (pa.string(), pa.large_string()):
        return column
    return pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))


def _distinct(header: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for i, cell in enumerate(map(unguarded, header)):
        name = stem = (cell if i else cell.removeprefix("# ")) or f"{UNNAMED}{i}"
        while name in names:
            copies[stem] += 1
            name = f"{stem}.{copies[stem]}"
        names[name] = None
    return list(names)


def _without_end(data: bytes, notes: list[str]) -> bytes:
    """Without the empty rows and the totals below the data, and with one line end."""
    if not (end := len(data.rstrip(b" \t\r\n,;|\x1a"))):
        raise ValueError("the file is empty")
    start = max(data.rfind(b"\n", 0, end), data.rfind(b"\r", max(end - 10_000, 0), end)) + 1
    total = re.search(_SUMMARY, data[start:])
    if total and total[1] not in data[start // 2 : start] and len(data[:start].splitlines()) > 2:
        notes.insert(
            0, f"left out row {len(data[:start].splitlines()) + 1}, a summary of the others"
        )
        return _without_end(data[:start], notes)
    line_end = re.compile(rb"\r\n?|\n").search(data, end)
    return data[: line_end.end()] if line_end else data.rstrip(b"\x1a") + b"\n"


def _tidy(found: Iterable[Row], names: list[str], keep_empty: bool, sheet: Sheet) -> bytes:
    """The rows, all of one width. `sheet` learns their numbers."""
    width, text, rows, short = len(names), io.StringIO(), [], []
    named = 1 + max((i for i, name in enumerate(names) if UNNAMED not in name), default=0)
    write = csv.writer(text, delimiter=sheet.separator).writerow
    for line, _, cells in found:
        if any(cells[width:]):
            raise ValueError(f"row {line} has {len(cells)} cells, but there are {width} columns")
        if cells and cells[-1].partition("\n")[2].count(sheet.separator) >= max(width - 1, 1):
            raise ValueError(f"row {line} opens a quotation mark that swallows later rows")
        could_be_frame = len(cells) > 1 or width == 1
        if any(cells) or (could_be_frame and keep_empty):
            rows.append(line)
            short += [line] if any(cells) and len(cells) < named else []
            write(cells[:width] + [""] * (width - len(cells)))
        elif could_be_frame:
            sheet.empty_rows.append(line)
    if short:
        few = f"{len(short)} rows, from row {short[0]}, have too few cells"
        sheet.notes.append(f"{few}; the last count as missing")
    sheet.rows = np.array(rows)
    return text.getvalue().encode()
