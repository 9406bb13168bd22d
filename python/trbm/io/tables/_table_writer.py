"""Write cells as delimited text, Parquet or a workbook, in a form that reads back the same."""

import csv
import io
import os
import sys
import zipfile
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from trbm.data import as_pandas
from trbm.io._files import PathLike, replacing
from trbm.io.tables._formats import COMPRESSED, PARQUET, WORKBOOKS, Dialect, table_suffix
from trbm.io.tables._spellings import MISSING, NUMBER, SIGN, is_value
from trbm.io.tables._workbook import write_sheet


def write_frame(path: PathLike, frame: Any) -> None:
    """Write the columns after the index, unless that only numbers the rows."""
    frame = as_pandas(frame)
    index = frame.index
    if index.name is not None or not isinstance(index, pd.RangeIndex):
        last = "frame" if index.get_level_values(-1).dtype.kind == "i" else "time"
        defaults = ["series"] * (index.nlevels - 1) + [last]
        names = [str(name or default) for name, default in zip(index.names, defaults, strict=True)]
        frame = frame.rename_axis(index=names).reset_index(allow_duplicates=True)
    write_cells(path, frame.reset_index(drop=True), Dialect())


def write_cells(path: PathLike, cells: pd.DataFrame, dialect: Dialect) -> None:
    """Write a table's cells. Only Parquet stores the index; the suffix may force a separator."""
    suffix, method = table_suffix(path), COMPRESSED.get(Path(path).suffix.lower())
    if suffix in (".xls", ".xlsb", ".xlsm", ".ods") or (method and suffix in PARQUET + WORKBOOKS):
        raise ValueError(f"{os.fspath(path)}: tables are not written in this format")
    if suffix == ".tsv":
        dialect = replace(dialect, separator="\t")
    elif suffix == ".csv" and dialect.separator not in ",;":
        dialect = replace(dialect, separator="," if dialect.decimal == "." else ";")
    if os.fspath(path) == "-":
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(_delimited(cells, dialect).encode())
        else:
            sys.stdout.write(_delimited(cells, dialect))
        return
    with replacing(path) as scratch:
        if suffix in PARQUET + WORKBOOKS:
            (_write_parquet if suffix in PARQUET else write_sheet)(scratch, cells)
            return
        text = "\ufeff" * dialect.byte_order_mark + _delimited(cells, dialect)
        data = text.replace("\n", os.linesep).encode(dialect.encoding)
        if method == "zip":
            with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(Path(path).stem, data)
        else:
            scratch.write_bytes(import_module(method).compress(data) if method else data)


def _delimited(cells: pd.DataFrame, dialect: Dialect) -> str:
    text, names = io.StringIO(), [_guarded(str(name)) for name in cells.columns]
    form: dict[str, Any] = {"sep": dialect.separator, "index": False, "lineterminator": "\n"}
    if dialect.header:  # quotes tell names such as 1 and 2 from data
        quoting: Any = csv.QUOTE_ALL if any(map(is_value, names)) else csv.QUOTE_MINIMAL
        pd.DataFrame(columns=names).to_csv(text, quoting=quoting, **form)
    spell = partial(_guarded, decimal=dialect.decimal)
    columns = (
        c if c.dtype.kind in "biufmM" else c.astype(object).map(spell) for _, c in cells.items()
    )
    absent = "NaN" if dialect.separator == " " or cells.isna().all(axis="columns").any() else ""
    guarded = pd.DataFrame(dict(enumerate(columns)))
    guarded.to_csv(text, header=False, decimal=dialect.decimal, na_rep=absent, **form)
    return text.getvalue()


def _write_parquet(path: Path, cells: pd.DataFrame) -> None:
    mixed = [
        n for n, c in cells.items() if c.dtype == object and c.dropna().map(type).nunique() > 1
    ]
    table = pa.Table.from_pandas(cells.astype(dict.fromkeys(mixed, "string")).rename(columns=str))
    if cells.index.names == [None] and any(isinstance(x, pd.ArrowDtype) for x in cells.dtypes):
        table = table.replace_schema_metadata()  # pandas did not write the file that they are from
    parquet.write_table(table, path)


def _guarded(cell: Any, decimal: str = ".") -> Any:
    """An apostrophe keeps a spreadsheet from running text that starts like a formula."""
    if isinstance(cell, float) and not pd.isna(cell):  # to_csv's `decimal` skips object columns
        return str(cell).replace(".", decimal)
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    harmless = not risky or NUMBER.fullmatch(SIGN.sub("", cell)) or cell.lower() in MISSING
    return cell if harmless else f"'{cell}"
