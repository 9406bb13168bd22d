"""A file's table as named columns. Arrow does the parsing."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from trbm._arguments import Auto
from trbm._progress import Progress
from trbm.io._files import PathLike
from trbm.io.tables._column import Column, Conventions
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._layout import Layout, find_separator, rows_of, without_end
from trbm.io.tables._source import read_bytes, to_utf8, workbook_text
from trbm.io.tables._spellings import MISSING, NUMBER, UNNAMED, folded, unguarded

# Numbers in which the mark cannot stand between thousands.
_FRACTION = r"(?im)^[-+]?(\d*[{0}](\d\d?|\d{{4,}})(e.+)?|(0|\d{{4,}})[{0}]\d+)$"


class Sheet:
    """The arguments are those of `read_table`. The columns `as_text` are not parsed as numbers."""

    def __init__(
        self,
        path: PathLike,
        as_text: Collection[str] = (),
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
        self.shared = Conventions(np.arange(0), markers, None, dayfirst)
        self.notes: list[str] = []
        self.empty_rows: list[int] = []  # left out, from between rows of data
        self._mark = ""  # the decimal mark that Arrow parses with
        self.has_header, self.encoding, kept = True, "utf-8", set(map(folded, as_text))
        with Progress(verbose) as self._progress:
            data, suffix = read_bytes(path), table_suffix(path)
            if suffix in PARQUET:
                table = self._read_parquet(data)
            elif suffix in WORKBOOKS:
                data = workbook_text(data, sheet, self._progress).encode()
                table = self._read_text(data, "\t", header, decimal, kept)
            else:
                data, self.encoding = to_utf8(data, encoding)
                table = self._read_text(data, "", header, decimal, kept)
            self.columns = {n: Column(n, table[n], self.shared) for n in self._names}
            texts = (c for c in self.columns.values() if c.is_text and folded(c.name) not in kept)
            self.shared.decimal = self._shown_mark([c for c in texts if c.is_numeric]) or decimal
            if {self.shared.decimal, self._mark} == {".", ","}:  # the last rows misled the parser
                table = self._parse(())
                self.columns = {n: Column(n, table[n], self.shared) for n in self._names}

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
        text = {pa.string(): pd.StringDtype("pyarrow")}
        with self._progress:
            return pd.DataFrame(self._parse(()).to_pandas(types_mapper=text.get))

    def _shown_mark(self, texts: list[Column]) -> str | None:
        """The decimal mark of most cells, unless some column seems to use it for thousands."""
        leaning = sum(column.leaning for column in texts)
        mark = self.shared.decimal or (None if leaning == 0 else "." if leaning > 0 else ",")
        continental = mark == "," or self.shared.separator == ";"
        return None if mark and continental and any(c.doubts(mark) for c in texts) else mark

    def _read_parquet(self, data: bytes) -> Any:
        table = pd.read_parquet(io.BytesIO(data))
        if table.empty:
            raise ValueError("the table has no rows of data")
        if table.index.names != [None] or not table.index.equals(pd.RangeIndex(len(table))):
            names = [str(name or "") for name in table.index.names]
            table = table.rename_axis(index=names).reset_index(allow_duplicates=True)
        self._names, self.shared.rows = _distinct(map(str, table)), np.arange(len(table)) + 1
        self.cells = table = table.set_axis(self._names, axis="columns")
        cells = {n: c if c.dtype.kind in "biufmM" else c.astype("string") for n, c in table.items()}
        return pa.table(cells)

    def _read_text(
        self, data: bytes, separator: str, header: bool | None, decimal: str | None, kept: set[str]
    ) -> Any:
        shared = self.shared
        if data.count(b"\0", 0, 1000) > 100:
            raise ValueError("not a table of text; if it is one, give its encoding")
        if self._skip or re.search(rb"\r(?!\n)", data[:50_000]):
            lines = enumerate(data.splitlines(), 1)
            data = b"\n".join(b"" if number in self._skip else line for number, line in lines)
        data = without_end(data, self.notes)
        separator = shared.separator = separator or find_separator(data)
        if separator == " ":
            data = b"\n".join(b" ".join(x.removeprefix(b"# ").split()) for x in data.split(b"\n"))
        elif f'{separator} "'.encode() in data[:10_000]:
            data = data.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
        layout = Layout(data, separator, header, shared.markers)
        self._names, self.has_header = _distinct(layout.names), layout.has_header
        sample = dict(zip(self._names, map("\n".join, layout.sample), strict=False))
        shows = {m: re.compile(_FRACTION.format(m)).search for m in ".,"}
        proofs = {m: {name for name in sample if shows[m](sample[name])} for m in ".,"}
        shared.decimal = max(".,", key=lambda m: len(proofs[m])) if any(proofs.values()) else None
        mark = self._mark = shared.decimal or decimal or ("\x01" if separator == ";" else ".")
        is_plain = re.compile(rf"(?!.*\d-)[-+\deE\n{mark}]+").fullmatch
        plain = {name for name, cells in sample.items() if is_plain(cells)}
        plain -= {name for name in sample if kept and folded(name) in kept}

        table, self._data, self._skipped = None, data, layout.first_line - 1
        with suppress(pa.ArrowInvalid):
            table = self._parse(plain)
            shared.rows = self._skipped + np.arange(1, len(table) + 1)
        if table is None or not _has_a_frame_on_each_line(table, data, self._skipped):
            self._data, self._skipped = self._tidy(), 0
            table = self._parse(plain)
        # If 950 is the largest beside 1,365, only the cells' spelling can tell what that is.
        doubted = plain - proofs.get(mark, plain) if mark == "," or separator == ";" else set()
        doubted = {name for name in doubted if table[name].type == pa.float64()}
        tops = (pc.max(pc.abs(table[name])).as_py() or 0 for name in doubted)
        in_doubt = any(100 <= top < 1000 and top % 1 == 0 for top in tops)
        return self._parse(plain - doubted) if in_doubt else table

    def _parse(self, plain: Collection[str]) -> Any:
        """The columns `plain` become numbers, unless they turn out to hold any other cell."""
        source, words = pa.BufferReader(self._data), (*MISSING, *self.shared.markers, "NaN")

        def report(block: Any) -> Any:
            self._progress("reading", source.tell(), len(self._data))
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
                newlines_in_values=b'"' in self._data,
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
        last = self._data.count(b"\n")
        for line, cells in rows_of(self._data, separator):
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
