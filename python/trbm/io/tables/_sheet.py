"""A file's table as named columns of cells. Arrow does the parsing."""

import csv
import io
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from trbm.data import Array
from trbm.io._files import PathLike
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._layout import Layout, distinct_names, find_layout, find_separator, rows_of
from trbm.io.tables._source import decode, read_bytes, workbook_text
from trbm.io.tables._spellings import MISSING, UNNAMED, folded

Column = Any  # an Arrow array: trimmed text with no nulls, or numbers or times with nulls
Columns = dict[str, Column]

_SUMMARY = re.compile(r"(?i)(?:grand )?(?:totals?|sum|mean|average):?")
_BLOCK_BYTES = 1 << 24  # no row may be longer


@dataclass
class Sheet:
    columns: Columns
    rows: Array  # their numbers in the file
    as_typed: Callable[[], pd.DataFrame]
    separator: str = ","
    has_header: bool = True
    encoding: str = "utf-8"
    decimal: str | None = None  # as the columns that were parsed as numbers show it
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
            at = int(wrong.argmax())
            cell = str(self.cells[name].iloc[at])[:60]
            raise ValueError(f"row {self.rows[at]}, column {name!r}: {cell!r} {reason}")


def read_sheet(
    path: PathLike,
    encoding: str | None = None,
    *,
    sheet: str | None = None,
    header: bool | None = None,
    skip: Collection[int] = (),
    markers: Collection[str] = (),
    as_text: Collection[str] = (),
) -> Sheet:
    """`markers` are words for a missing value; the columns `as_text` are not parsed as numbers."""
    suffix = table_suffix(path)
    if suffix in (".xls", ".xlsb", ".ods"):
        raise ValueError(f"{suffix} files are not read; save the table as .xlsx or CSV")
    data = read_bytes(path)
    if suffix in PARQUET:
        return _read_parquet(data)
    if suffix in WORKBOOKS:
        text, encoding = workbook_text(data, sheet), "utf-8"
    else:
        text, encoding = decode(data, encoding) if data else ("", "utf-8")
    if text[:1000].count("\0") > 100:
        raise ValueError("not a table of text; if it is one, give its encoding")
    data = text.encode()
    if skip:
        data = b"\n".join(b"" if n in skip else x for n, x in enumerate(data.splitlines(), 1))
    data = _without_blank_end(data)
    separator = "\t" if suffix in WORKBOOKS and data else find_separator(data)
    if separator == " ":
        data = b"\n".join(b" ".join(x.removeprefix(b"# ").split()) for x in data.splitlines())
    elif f'{separator} "'.encode() in data[:10_000]:
        data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    data, notes = _without_summaries(data, separator)
    layout = find_layout(data, separator, header, markers)
    found = _Parser(data[layout.first.offset :], layout, markers).sheet(set(map(folded, as_text)))
    found.empty_rows = [row for row in found.empty_rows if row not in skip]
    found.encoding, found.notes = encoding, notes + found.notes
    return found


def _read_parquet(data: bytes) -> Sheet:
    table = pd.read_parquet(io.BytesIO(data))
    if table.empty:
        raise ValueError("the table has no rows of data")
    if table.index.names != [None] or not table.index.equals(pd.RangeIndex(len(table))):
        names = [str(name or "") for name in table.index.names]
        table = table.rename_axis(index=names).reset_index(allow_duplicates=True)
    columns = {}
    for name, (_, cells) in zip(distinct_names(map(str, table)), table.items(), strict=True):
        typed = cells.dtype.kind in "biufmM"
        column = pa.table({name: cells if typed else cells.astype("string")})[0].combine_chunks()
        if not typed:
            column = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
        columns[name] = column
    return Sheet(columns, np.arange(1, len(table) + 1), lambda: table)


def _without_blank_end(data: bytes) -> bytes:
    end = len(data.rstrip(b" \t\r\n,;|\x1a"))
    line_end = re.compile(rb"[\r\n\x1a]").search(data, end)
    return data[: line_end.start()] if line_end and end else data if end else b""


def _without_summaries(data: bytes, separator: str) -> tuple[bytes, list[str]]:
    start = max(data.rfind(b"\n"), data.rfind(b"\r", data.rfind(b"\n") + 1)) + 1
    last = next(rows_of(data[start:], separator), None) if start else None
    label = next(filter(_SUMMARY.fullmatch, last.cells), None) if last else None
    lines = data.splitlines() if label else []
    if not label or len(lines) < 4 or any(label.encode() in x for x in lines[len(lines) // 2 : -1]):
        return data, []
    data, notes = _without_summaries(_without_blank_end(data[:start]), separator)
    return data, [*notes, f"left out row {len(lines)}, a summary of the others"]


class _Parser:
    """Columns that look like plain numbers are parsed as such, unless any cell then fails."""

    def __init__(self, body: bytes, layout: Layout, markers: Collection[str]) -> None:
        self._body, self._layout, self._markers = body + b"\n", layout, markers
        self._short: list[int] = []

    def sheet(self, as_text: set[str]) -> Sheet:
        decimal, types = self._types(as_text)
        columns = None
        with suppress(pa.ArrowInvalid):
            columns = self._parse(types, decimal or ".")
        if columns is None or _blank(columns).any():  # as numbers, NA and nothing look alike
            columns, decimal = self._parse({}, "."), None
        layout, blank = self._layout, _blank(columns)
        rows, kept, empty = layout.first.line + np.arange(len(blank)), ~blank, []
        if blank.any():
            lines = self._body.splitlines()  # a bare line end is no row of several columns
            bare = len(lines) == len(rows) and len(columns) > 1
            empty = [i for i in np.flatnonzero(blank) if not bare or lines[i].strip(b" ")]
            if "" in self._markers:
                kept[empty], empty = True, []
            columns = {name: column.filter(kept) for name, column in columns.items()}

        def as_typed() -> pd.DataFrame:
            table = pa.table(self._parse({}, ".")).filter(kept)
            return pd.DataFrame(table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")))

        sheet = Sheet(columns, rows[kept], as_typed, layout.separator, layout.has_header)
        sheet.decimal, sheet.empty_rows = decimal, rows[empty].tolist()
        if short := self._short:
            few = f"{len(short)} rows, from row {short[0]}, have too few cells"
            sheet.notes.append(f"{few}; the last count as missing")
        return sheet

    def _types(self, as_text: set[str]) -> tuple[str | None, dict[str, Any]]:
        """The decimal mark that the sample proves, and the columns of plain numbers."""
        sample = [" ".join(cells) + " " for cells in self._layout.sample]
        proofs = {
            mark: re.compile(
                rf"(?<!\S)[-+]?\d*[{mark}](\d\d?|\d{{4,}})([eE]\S+)? |(?<!\S)-?0[{mark}]\d+ "
            )
            for mark in ".,"
        }
        counts = {m: sum(bool(proofs[m].search(cells)) for cells in sample) for m in ".,"}
        decimal = max(counts, key=counts.__getitem__) if any(counts.values()) else None
        is_plain = re.compile(rf"(?:[-+\deE{decimal or ''}]* )*").fullmatch
        kind = pa.float64() if decimal else pa.int64()
        return decimal, {
            name: kind
            for name, cells in zip(self._layout.names, sample, strict=False)
            if is_plain(cells) and not re.search(r"\d-", cells) and folded(name) not in as_text
        }

    def _parse(self, types: dict[str, Any], decimal: str) -> Columns:
        ragged: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        words = {*MISSING, *self._markers, "NaN"}
        nulls = {
            f"{space}{w}" for word in words for w in (word, word.upper()) for space in ("", " ")
        }
        names, separator = self._layout.names, self._layout.separator
        quoted = b'"' in self._body
        options = (
            arrow_csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()) | types,
                null_values=list(nulls),
                decimal_point=decimal,
            ),
        )
        table = arrow_csv.read_csv(pa.BufferReader(self._body), *options)
        if ragged:
            mended = arrow_csv.read_csv(pa.BufferReader(self._mend(ragged)), *options)
            places = np.delete(np.arange(len(table) + len(ragged)), list(ragged))
            table = pa.concat_tables([table, mended]).take(np.argsort([*places, *ragged]))
        columns = {}
        for name, chunks in zip(names, table.columns, strict=True):
            column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
            if name not in types:
                if quoted and (swallows := self._swallows(column)).any():
                    raise self._unclosed(int(swallows.argmax()))
                column = pc.utf8_trim_whitespace(column)
            columns[name] = column
        return columns

    def _mend(self, ragged: dict[int, str]) -> bytes:
        """The rows with too few cells, or with empty ones to spare, at the table's width."""
        names, separator = self._layout.names, self._layout.separator
        named = 1 + max((i for i, name in enumerate(names) if UNNAMED not in name), default=0)
        self._short, text = [], io.StringIO()
        writer = csv.writer(text, delimiter=separator)
        for place, line in ragged.items():
            if line.count('"') % 2 and "\n" in line:
                raise self._unclosed(place)
            row = self._layout.first.line + place
            cells = next(rows_of(line.encode(), separator), None)
            found = cells.cells if cells else []
            if any(found[len(names) :]):
                raise ValueError(
                    f"row {row} has {len(found)} cells, but there are {len(names)} columns"
                )
            self._short += [row] if 0 < len(found) < named else []
            writer.writerow((found + [""] * len(names))[: len(names)])
        return text.getvalue().encode()

    def _swallows(self, column: Column) -> Array:
        """Cells that hold a line end and then as many separators as a row does."""
        more = min(max(len(self._layout.names) - 1, 1), 100)
        row = rf"\n([^\n]*[{self._layout.separator}]){{{more}}}"
        return np.asarray(pc.match_substring_regex(column, row))

    def _unclosed(self, place: int) -> ValueError:
        row = self._layout.first.line + place
        return ValueError(f"row {row} opens a quotation mark that swallows later rows")


def _blank(columns: Columns) -> Array:
    blank = np.ones(len(next(iter(columns.values()))), bool)
    for column in columns.values():
        blank &= np.asarray(
            pc.equal(column, "") if column.type == pa.string() else column.is_null()
        )
        if not blank.any():
            break
    return blank
