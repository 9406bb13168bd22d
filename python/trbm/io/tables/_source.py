"""The text of a table, from a file that may be compressed or a workbook, or from stdin."""

import csv
import io
import os
import sys
import warnings
import zipfile
from importlib import import_module
from pathlib import Path

from trbm._optional import require
from trbm._progress import Progress
from trbm.io._files import PathLike
from trbm.io.tables._formats import COMPRESSED, table_suffix


def read_bytes(path: PathLike) -> bytes:
    if table_suffix(path) in (".xls", ".xlsb", ".ods"):
        raise ValueError("this format is not read; save the table as .xlsx or CSV")
    data = sys.stdin.buffer.read() if os.fspath(path) == "-" else Path(path).read_bytes()
    if (method := COMPRESSED.get(Path(path).suffix.lower())) is None:
        return data
    try:
        if method != "zip":
            return bytes(import_module(method).decompress(data))
        archive = zipfile.ZipFile(io.BytesIO(data))
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files instead of one")
        return archive.read(names[0])
    except Exception as error:  # each library has its own
        raise ValueError(f"cannot unpack it: {error}") from error


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """And the encoding that it had: `encoding`, or else UTF-8, UTF-16 or Windows-1252."""
    if encoding is None and data.isascii():
        return data, "utf-8"  # which saves two copies
    if encoding is None:
        text = require("bs4", "tables").UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
        return (text.unicode_markup or "").encode(), text.original_encoding or "utf-8"
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode(), encoding
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"cannot read it as {encoding} text: {error}") from error


def workbook_text(data: bytes, sheet: str | None, progress: Progress) -> str:
    """The worksheet `sheet`, or else the only one with rows of numbers, as tab-separated text."""
    openpyxl = require("openpyxl", "excel")
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            pages: dict[str, list[tuple[object, ...]]] = {}
            for page in book.worksheets:
                if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                    n_rows, rows = page.max_row or 0, pages.setdefault(page.title, [])
                    page.reset_dimensions()  # some programs record them wrongly
                    for row in page.values:
                        rows.append(row)
                        progress("reading", len(rows), n_rows)
    except Exception as error:  # from zipfile, the XML parser or openpyxl
        raise ValueError(f"not a readable workbook: {error}") from error
    pages = {name: rows for name, rows in pages.items() if _holds_table(rows)} or pages
    if len(pages) != 1:
        raise ValueError(f"give sheet as one of {list(pages) or book.sheetnames}")
    [rows], text = pages.values(), io.StringIO()
    width = max(map(len, rows), default=0)
    for row in rows:  # quotes tell a header of "1" and "2" from numbers
        words = bool(row) and all(isinstance(cell, str) for cell in row)
        writer = csv.writer(text, "excel-tab", quoting=csv.QUOTE_ALL if words else 0)
        writer.writerow([*row, *[None] * (width - len(row))])
    return text.getvalue()


def _holds_table(rows: list[tuple[object, ...]]) -> bool:
    return sum(any(str(cell).lstrip("-")[:1].isdigit() for cell in row) for row in rows) > 2
