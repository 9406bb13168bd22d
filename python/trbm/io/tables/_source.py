"""The text of a table, from a file that may be compressed or a workbook, or from stdin."""

import csv
import io
import os
import sys
import warnings
import zipfile
from datetime import timedelta
from importlib import import_module
from pathlib import Path
from typing import Any

from trbm._optional import require
from trbm.io._files import PathLike
from trbm.io.tables._formats import COMPRESSED


def read_bytes(path: PathLike) -> bytes:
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


def decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text and its encoding: `encoding`, or that of a byte-order mark, UTF-8 or Windows'."""
    try:
        if encoding is not None:
            return data.decode(encoding).removeprefix("\ufeff"), encoding
    except LookupError as error:
        raise ValueError(f"there is no encoding named {encoding!r}") from error
    except UnicodeError as error:
        raise ValueError(f"not {encoding} text ({error}); give its encoding") from error
    found = require("bs4", "tables").UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def workbook_text(data: bytes, sheet: str | None) -> str:
    """The worksheet `sheet`, or else the only one with rows of numbers, as tab-separated text."""
    openpyxl = require("openpyxl", "excel")
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles, which do not matter here
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            pages = {}
            for page in book.worksheets:
                if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                    page.reset_dimensions()  # some programs record them wrongly
                    pages[page.title] = [list(map(_spelled, row)) for row in page.values]
    except Exception as error:  # from zipfile, the XML parser or openpyxl
        raise ValueError(f"not a readable workbook: {error}") from error
    if len(pages) > 1:
        pages = {name: rows for name, rows in pages.items() if _holds_table(rows)} or pages
    if len(pages) != 1:
        raise ValueError(f"give sheet as one of {list(pages) or book.sheetnames}")
    [rows], text = pages.values(), io.StringIO()
    width = max(map(len, rows), default=0)
    csv.writer(text, "excel-tab").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _spelled(cell: Any) -> str:
    if isinstance(cell, timedelta):
        return str(cell).replace(",", "")
    return "" if cell is None else str(cell)


def _holds_table(rows: list[list[str]]) -> bool:
    return sum(any(cell.lstrip("-")[:1].isdigit() for cell in row) for row in rows) > 2
