"""Write cells as delimited text, Parquet or a workbook, in a form that reads back the same."""

import csv
import io
import os
import sys
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from trbm._optional import require
from trbm.data import as_pandas
from trbm.io._files import PathLike, replacing
from trbm.io.tables._formats import COMPRESSED, PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._spellings import MISSING, NUMBER, SIGN, is_value

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384


def write_frame(path: PathLike, frame: Any) -> None:
    """Write the columns after the index, unless that only numbers the rows."""
    frame = as_pandas(frame)
    index = frame.index
    if index.name is not None or not isinstance(index, pd.RangeIndex):
        last = "frame" if index.get_level_values(-1).dtype.kind == "i" else "time"
        defaults = ["series"] * (index.nlevels - 1) + [last]
        names = [str(name or default) for name, default in zip(index.names, defaults, strict=True)]
        frame = frame.rename_axis(index=names).reset_index(allow_duplicates=True)
    write_cells(path, frame)


def write_cells(
    path: PathLike,
    cells: pd.DataFrame,
    separator: str = ",",
    decimal: str = ".",
    header: bool = True,
    encoding: str = "utf-8",
) -> None:
    """Write the columns, without the index. The suffix overrules a separator that it rules out."""
    suffix, method = table_suffix(path), COMPRESSED.get(Path(path).suffix.lower())
    if suffix in (".xls", ".xlsb", ".xlsm", ".ods") or (method and suffix in PARQUET + WORKBOOKS):
        raise ValueError(f"{os.fspath(path)}: tables are not written in this format")
    if suffix in PARQUET + WORKBOOKS:
        with replacing(path) as scratch:
            (_write_parquet if suffix in PARQUET else _write_workbook)(scratch, cells)
        return
    if suffix == ".tsv":
        separator = "\t"
    elif suffix == ".csv" and separator not in ",;":
        separator = "," if decimal == "." else ";"
    options: dict[str, Any] = {
        "sep": separator,
        "decimal": decimal,
        "index": False,
        "lineterminator": "\n",
        "na_rep": "NaN" if separator == " " or cells.isna().all(axis="columns").any() else "",
    }
    text, names = io.StringIO(), [_as_text(str(name)) for name in cells.columns]
    if header:  # quotes tell names such as 1 and 2 from data
        quoting: Any = csv.QUOTE_ALL if any(map(is_value, names)) else csv.QUOTE_MINIMAL
        csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerow(names)
    cells = cells.set_axis(range(cells.shape[1]), axis="columns")
    guarded = {n: c.map(_as_text) for n, c in cells.items() if c.dtype.kind not in "biufmM"}
    pd.DataFrame({**dict(cells.items()), **guarded}).to_csv(text, header=False, **options)
    if os.fspath(path) == "-":
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(text.getvalue().encode())
        else:
            sys.stdout.write(text.getvalue())
        return
    marked = "utf-16" if encoding.lower().startswith("utf-16") else encoding
    data = text.getvalue().replace("\n", os.linesep).encode(marked)
    with replacing(path) as scratch:
        _write_bytes(scratch, data, method, Path(path).stem)


def _write_bytes(path: Path, data: bytes, method: str | None, name: str) -> None:
    if method == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, data)
    else:
        path.write_bytes(import_module(method).compress(data) if method else data)


def _write_parquet(path: Path, cells: pd.DataFrame) -> None:
    cells.rename(columns=str).to_parquet(path, index=False)


def _write_workbook(path: Path, cells: pd.DataFrame) -> None:
    if len(cells) >= _SHEET_ROWS or cells.shape[1] > _SHEET_COLUMNS:
        raise ValueError(f"a table of shape {cells.shape} does not fit a worksheet; write CSV")
    openpyxl = require("openpyxl", "excel")
    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet()

    def cell(value: Any) -> Any:
        if getattr(value, "tzinfo", None) or isinstance(value, pd.Period | pd.Timedelta):
            value = str(value)  # a worksheet has no zones, and rounds durations
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = openpyxl.cell.WriteOnlyCell(
            page, openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub("", value)
        )
        text.data_type = "s"  # never a formula
        return text

    page.append([cell(str(name)) for name in cells.columns])
    for row in cells.astype(object).itertuples(index=False, name=None):
        page.append(["NaN"] * len(row) if all(map(pd.isna, row)) else list(map(cell, row)))
    book.save(path)


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text that starts like a formula."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    harmless = not risky or NUMBER.fullmatch(SIGN.sub("", cell)) or cell.lower() in MISSING
    return cell if harmless else f"'{cell}"
