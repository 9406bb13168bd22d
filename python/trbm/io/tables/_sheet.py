"""A file's table as named columns. Arrow does the parsing."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from trbm._arguments import Auto
from trbm._progress import Progress
from trbm.io._files import PathLike
from trbm.io.tables._column import Column, Conventions, date_order
from trbm.io.tables._formats import PARQUET, WORKBOOKS, Dialect, table_suffix
from trbm.io.tables._layout import Layout, find_separator, is_footer, rows_of, tail_of, without_end
from trbm.io.tables._source import read_bytes, to_utf8
from trbm.io.tables._spellings import (
    MISSING,
    NUMBER,
    SHOWS_DECIMAL,
    UNNAMED,
    as_text,
    folded,
    unguarded,
)
from trbm.io.tables._workbook import read_sheet


class Sheet:
    """The arguments are those of `read_table`. The columns `labels` are not parsed as numbers.

    `remembered` names arguments that come from other files; they apply only if they fit.
    """

    def __init__(
        self,
        path: PathLike,
        labels: Collection[str] = (),
        remembered: Collection[str] = (),
        *,
        missing: Any = None,
        sheet: str | None = None,
        header: bool | None = None,
        skip: Any = None,
        dayfirst: bool | None = None,
        decimal: str | None = None,
        encoding: str | None = None,
        verbose: bool | Auto = "auto",
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
        if not isinstance(header, bool | None):
            raise TypeError("header must be True or False; skip leaves out rows above it")
        self._skip = set(listed(skip))
        if not all(isinstance(row, Integral) and int(row) > 0 for row in self._skip):
            raise ValueError(f"skip must be row numbers, counted from 1, not {skip!r}")
        markers = [str(marker).strip().lower() for marker in listed(missing)]
        order = date_order(dayfirst)
        self.shared, self.dialect = Conventions(np.arange(0), markers, None, order), Dialect()
        self.notes: list[str] = []
        self.empty_rows: list[int] = []  # left out, from between rows of data
        self.index_names: list[Any] = []  # of the first columns, if pandas wrote them as an index
        self._mark = ""  # the decimal mark that Arrow parses with
        self._header = (None, header) if "header" in remembered else (header, None)
        kept, suffix = set(map(folded, labels)), table_suffix(path)
        # The suffixes of its format if that has typed cells, or () for text.
        self.suffixes = next((one for one in (PARQUET, WORKBOOKS) if suffix in one), ())
        with Progress(verbose) as self._progress:
            self.data = read_bytes(path)
            if suffix in PARQUET:
                self._read_parquet()
            elif suffix in WORKBOOKS:
                self._read_workbook(sheet, "sheet" not in remembered)
            else:
                decoded = to_utf8(self.data, encoding, "encoding" not in remembered)
                self.data, self.dialect.encoding, self.dialect.byte_order_mark = decoded
                self._take(self._read_text(decimal, kept))
            texts = (c for c in self.columns.values() if c.is_text and folded(c.name) not in kept)
            self.shared.decimal = self._shown_mark([c for c in texts if c.is_numeric]) or decimal
            if {self.shared.decimal, self._mark} == {".", ","}:  # the last rows misled the parser
                self._take(self._parse(()))

    def find(self, names: Any) -> list[Column]:
        """The columns of these names, which may differ in case and spaces."""
        spellings: dict[str, list[Column]] = defaultdict(list)
        found, names = [], list(map(str, listed(names)))
        for name, column in self.columns.items() if names else ():
            spellings[folded(name)].append(column)
        for name in names:
            alike = [self.columns[name]] if name in self.columns else spellings[folded(name)]
            if len(alike) != 1:
                raise ValueError(f"no column {name!r}; the table has {some(self.columns)}")
            found += alike
        return found

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every cell as the file has it. Of a text file this is a second parse."""
        if self.suffixes:
            return pd.DataFrame({name: _plain(cells) for name, cells in self._values.items()})
        text = {pa.string(): pd.StringDtype("pyarrow")}
        with self._progress:
            return pd.DataFrame(self._parse(()).to_pandas(types_mapper=text.get))

    def _shown_mark(self, texts: list[Column]) -> str | None:
        """The decimal mark of most cells, unless some column seems to use it for thousands."""
        leaning = sum(column.leaning for column in texts)
        mark = self.shared.decimal or (None if leaning == 0 else "." if leaning > 0 else ",")
        continental = mark == "," or self.shared.separator == ";"
        return None if mark and continental and any(c.doubts(mark) for c in texts) else mark

    def _take(self, table: Any) -> None:
        self.columns = {name: Column(name, table[name], self.shared) for name in self._names}

    def _take_typed(self, columns: Iterable[Any]) -> None:
        self._values = dict(zip(self._names, columns, strict=True))
        self.columns = {n: Column.of_values(n, x, self.shared) for n, x in self._values.items()}

    def _read_parquet(self) -> None:
        by_pandas = parquet.read_schema(io.BytesIO(self.data)).pandas_metadata
        types: dict[str, Any] = {} if by_pandas else {"dtype_backend": "pyarrow"}
        table = pd.read_parquet(io.BytesIO(self.data), **types)
        if table.empty:
            raise ValueError("the table has no rows of data")
        if table.index.names != [None] or not table.index.equals(pd.RangeIndex(len(table))):
            self.index_names = list(table.index.names)
            names = [str(name or "") for name in self.index_names]
            table = table.rename_axis(index=names).reset_index(allow_duplicates=True)
        self._names, self.shared.rows = _distinct(map(str, table)), np.arange(len(table)) + 1
        self._take_typed(column for _, column in table.items())

    def _read_workbook(self, title: str | None, strictly: bool) -> None:
        """Find the table from the first and last rows as text, then read its cells with types."""
        self.title, cells = read_sheet(self.data, title, strictly, self._progress)

        def shown(line: int) -> list[str]:
            return list(map(as_text, cells[line - 1]))

        def joined(start: int, stop: int | None) -> bytes:
            return "\n".join("\t".join(shown(line)) for line in lines[start:stop]).encode()

        def quotes(line: int) -> int:  # Layout treats a row of text cells as quoted
            return 2 * len(cells[0]) * all(isinstance(cell, str) for cell in cells[line - 1])

        rows = ((n, row) for n, row in enumerate(cells, 1) if row.count(None) < len(row))
        lines = [n for n, row in rows if n not in self._skip and any(map(as_text, row))]
        while len(lines) > 3 and is_footer(joined(-1, None), lambda: joined(len(lines) // 2, -1)):
            self.notes.insert(0, f"left out row {lines.pop()}, a summary or a note")
        tail = map(shown, lines[-min(len(lines) // 3 + 1, 12) :])
        first = self._lay_out(((n, shown(n)) for n in lines), tail, quotes).first_line
        block = np.setdiff1d(np.arange(first, lines[-1] + 1), list(self._skip))
        self.empty_rows = [] if "" in self.shared.markers else np.setdiff1d(block, lines).tolist()
        self.shared.rows = np.setdiff1d(block, self.empty_rows)
        self._take_typed(zip(*(cells[line - 1] for line in self.shared.rows), strict=True))

    def _lay_out(self, rows: Any, tail: Any, quotes: Any) -> Layout:
        layout = Layout(rows, tail, quotes, self.shared.markers, *self._header)
        self._names, self.dialect.header = _distinct(layout.names), layout.has_header
        return layout

    def _read_text(self, decimal: str | None, kept: set[str]) -> Any:
        data, shared = self.data, self.shared
        if data.count(b"\0", 0, 1000) > min(len(data), 1000) / 10:
            raise ValueError("not a table of text; if it is one, give its encoding")
        if self._skip or re.search(rb"\r(?!\n)", data[:50_000]):
            lines = enumerate(data.splitlines(), 1)
            data = b"\n".join(b"" if number in self._skip else line for number, line in lines)
        data = without_end(data, self.notes)
        separator = shared.separator = self.dialect.separator = find_separator(data)
        if separator == " ":
            data = b"\n".join(b" ".join(x.removeprefix(b"# ").split()) for x in data.split(b"\n"))
        elif f'{separator} "'.encode() in data[:10_000]:
            data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())

        def quotes(line: int) -> int:
            return next(islice(io.BytesIO(data), line - 1, None), b"").count(b'"')

        tail = (cells for _, cells in rows_of(tail_of(data), separator))
        layout = self._lay_out(rows_of(data, separator), tail, quotes)
        sample = dict(zip(self._names, map("\n".join, layout.sample), strict=False))
        proofs = {m: {name for name in sample if SHOWS_DECIMAL[m](sample[name])} for m in ".,"}
        shared.decimal = max(".,", key=lambda m: len(proofs[m])) if any(proofs.values()) else None
        mark = self._mark = shared.decimal or decimal or ("\x01" if separator == ";" else ".")
        is_plain = re.compile(rf"(?!.*\d-)[-+\deE\n{mark}]+").fullmatch
        plain = {name for name, cells in sample.items() if is_plain(cells)}
        plain -= {name for name in sample if kept and folded(name) in kept}

        table, self.data, self._skipped = None, data, layout.first_line - 1
        with suppress(pa.ArrowInvalid):
            table = self._parse(plain)
            shared.rows = self._skipped + np.arange(1, len(table) + 1)
        if table is None or not _has_a_frame_on_each_line(table, data, self._skipped):
            self.data, self._skipped = self._tidy(), 0
            table = self._parse(plain)
        # Arrow may have read a thousands separator as the decimal mark: 950 and 1,365 become 950
        # and 1.365. Read such columns again as text, where their spelling decides.
        doubted = plain - proofs.get(mark, plain) if mark == "," or separator == ";" else set()
        doubted = {name for name in doubted if table[name].type == pa.float64()}
        tops = (pc.max(pc.abs(table[name])).as_py() or 0 for name in doubted)
        in_doubt = any(100 <= top < 1000 and top % 1 == 0 for top in tops)
        return self._parse(plain - doubted) if in_doubt else table

    def _parse(self, plain: Collection[str]) -> Any:
        """The columns `plain` become numbers, unless they turn out to hold any other cell."""
        source, words = pa.BufferReader(self.data), (*MISSING, *self.shared.markers, "NaN")

        def report(block: Any) -> Any:
            self._progress("reading", source.tell(), len(self.data))
            return block

        return arrow_csv.read_csv(
            pa.TransformInputStream(source, report) if self._progress.shown else source,
            arrow_csv.ReadOptions(
                use_threads=False,
                block_size=1 << 24,
                skip_rows=self._skipped,
                column_names=self._names,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.shared.separator,
                newlines_in_values=b'"' in self.data,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                column_types={name: pa.string() for name in self._names if name not in plain},
                null_values=[s + w for x in words for w in (x, x.upper()) for s in ("", " ")],
                decimal_point=self._mark,
                check_utf8=False,
            ),
        )

    def _tidy(self) -> bytes:
        """The rows of data, all of one width."""
        width, separator, text = len(self._names), self.shared.separator, io.StringIO()
        named = 1 + max((i for i, name in enumerate(self._names) if UNNAMED not in name), default=0)
        write, rows, short = csv.writer(text, delimiter=separator).writerow, [], []
        last = self.data.count(b"\n")
        for line, cells in rows_of(self.data, separator):
            if line % 1000 == 0:
                self._progress("evening out rows", line, last)
            if line <= self._skipped or line in self._skip:
                continue
            if any(cells[width:]):
                raise ValueError(
                    f"row {line} has {len(cells)} cells, but there are {width} columns"
                )
            if cells and cells[-1].partition("\n")[2].count(separator) >= max(width - 1, 1):
                raise ValueError(f"row {line} opens a quotation mark that swallows later rows")
            could_be_frame = len(cells) > 1 or width == 1
            if line == last and not could_be_frame and not NUMBER.fullmatch("".join(cells)):
                self.notes.append(f"left out row {line}, which is a note or was cut off")
            elif any(cells) or (could_be_frame and "" in self.shared.markers):
                rows.append(line)
                short += [line] if any(cells) and len(cells) < named else []
                write(cells[:width] + [""] * (width - len(cells)))
            elif could_be_frame:
                self.empty_rows.append(line)
        if short:
            few = f"{len(short)} rows, from row {short[0]}, have too few cells"
            self.notes.append(f"{few}; the last count as missing")
        self.shared.rows = np.array(rows)
        return text.getvalue().encode()


def listed(value: Any) -> list[Any]:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def some(names: Collection[str], most: int = 20) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(repr, list(names)[:most])) + more


def _plain(cells: Any) -> Any:
    """A worksheet's cells as a Series, with whole floats as integers and errors as text."""
    if isinstance(cells, pd.Series):
        return cells
    whole = (int(x) if type(x) is float and x.is_integer() else x for x in cells)
    return pd.Series([getattr(cell, "value", cell) for cell in whole], dtype=object)


def _has_a_frame_on_each_line(table: Any, data: bytes, skipped: int) -> bool:
    first = table.column(0)
    gaps = pc.any(pc.equal(first, "")).as_py() if first.type == pa.string() else first.null_count
    blank = gaps and re.search(rb"\n[,;\t| ]*[\r\n]", data)
    return not blank and (b'"' not in data or data.count(b"\n") == skipped + len(table))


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
