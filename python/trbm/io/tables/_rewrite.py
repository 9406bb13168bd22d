"""Write a table back with new values, and keep its other cells and its format."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from trbm.data._time_names import PARTS
from trbm.io._files import PathLike, replacing
from trbm.io.tables._column import Column
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._spellings import SIGN, THREE_NUMBERS, UNNAMED, special_format
from trbm.io.tables._table_writer import write_cells
from trbm.io.tables._time_columns import time_index
from trbm.io.tables._workbook import edit_sheet

if TYPE_CHECKING:
    from trbm.io.tables._gridded_table import Table

Series = Any
Edits = dict[str, Series]  # new cells, by their column and by their row in the result


def rewrite(table: Table, path: PathLike, values: pd.DataFrame) -> None:
    sheet, suffix = table.sheet, table_suffix(path)
    frames: Series = pd.Series(table.positions)  # by the file's row; a skipped step has -1
    if len(skipped := np.setdiff1d(np.arange(len(values)), frames)):
        frames = pd.concat([frames, pd.Series(skipped, [-1] * len(skipped))])
        frames = frames.sort_values(kind="stable")
    rows, times = frames.index.to_numpy(), table.frame.index.get_level_values(-1)[frames]
    # An empty row would turn a NumPy column of integers into floats, which rounds large ones.
    cells = sheet.cells.copy(deep=False)
    for label, dtype in cells.dtypes.items() if len(skipped) else ():
        if isinstance(dtype, np.dtype) and dtype.kind in "iub":
            cells[label] = cells[label].convert_dtypes()
    cells = cells.reindex(rows).reset_index(drop=True)
    edits = _new_rows(table, cells, times, rows < 0) if len(skipped) else {}
    typed_anew = suffix in PARQUET + WORKBOOKS and suffix not in sheet.suffixes
    for name, column in table.sources.items():
        own: Series = column.labels() if name in table.labelled else column.values
        own = pd.Series(np.asarray(own)).reindex(rows).reset_index(drop=True)
        new, old = (pd.Series(x[name].to_numpy()[frames]) for x in (values, table.frame))
        edit = new[new.notna() & (own.isna() | (new != old))]
        if typed_anew:
            cells[column.name] = own
        elif not sheet.suffixes or (column.is_text and sheet.suffixes == PARQUET):
            edit = edit.map(str if name in table.labelled else _speller(column))
        edits[column.name] = edit
    if suffix == ".xlsx" and not typed_anew:
        places = {name: place for place, name in enumerate(sheet.columns, 1)}
        read = [*table.time, *table.group, *table.sources.values()]
        saved = {places[column.name]: cells[column.name] for column in read}
        edited = {places[name]: edit for name, edit in edits.items()}
        lines = np.where(rows < 0, 0, sheet.shared.rows[rows])
        with replacing(path) as scratch:
            return edit_sheet(scratch, sheet.data, sheet.title, lines, edited, saved)
    for name, edit in edits.items():
        cells[name] = _edited(cells[name], edit, None if typed_anew else sheet.cells[name].dtype)
    if typed_anew and len(table.time) == 1:
        cells[table.time[0].name] = times
    cells = cells[[n for n in cells if UNNAMED not in str(n) or (cells[n].dropna() != "").any()]]
    if suffix in PARQUET and (index := sheet.index_names):
        cells = cells.set_index(list(cells)[: len(index)]).rename_axis(index)
    cells = cells.rename(columns=lambda name: "" if UNNAMED in name else name)
    return write_cells(path, cells, replace(sheet.dialect, decimal=sheet.shared.decimal or "."))


def _edited(cells: Series, edit: Series, dtype: Any) -> Series:
    """A column with its new values, in the type `dtype` if that can hold them."""
    result = cells.astype(object)
    result[edit.index] = edit.astype(object)
    with suppress(ValueError, TypeError, AttributeError):
        is_typed = dtype != np.dtype(object)  # a column of objects would take a mix of types
        if dtype.kind == "f" or (is_typed and edit.astype(dtype).tolist() == edit.tolist()):
            return result.astype(dtype)
    result = result.where(result.notna(), None)
    return result.astype(float) if len(edit) and edit.dtype.kind == "f" else result.infer_objects()


def _speller(column: Column) -> Any:
    """Writes a number with the column's decimal mark, and its sign of money or per cent."""
    form, mark = "{}", column.mark() or "."
    example = column.cells[int(np.isnan(column.values).argmin())].as_py() if column.is_text else ""
    if sign := SIGN.search(example):
        form = "{}" + sign[0] if example.endswith(sign[0]) else sign[0] + "{}"
    return lambda value: form.format(str(value).replace(".", mark))


def _new_rows(table: Table, cells: pd.DataFrame, times: Any, new: Any) -> Edits:
    """The series and time cells of rows that are added for skipped steps.

    They copy the file's format. If that would not parse back, all times get a standard format.
    """
    edits = {column.name: cells[column.name].ffill()[new] for column in table.group}
    with suppress(ValueError):
        own = {c.name: _like(cells[c.name], c, times, table)[new] for c in table.time}
        texts = pd.DataFrame({name: _edited(cells[name], own[name], None) for name in own})
        shared = replace(table.sheet.shared, rows=np.arange(len(times)))
        columns = [Column.of_values(name, texts[name], shared) for name in own]
        read = time_index(columns, table.time_format, texts)
        if read.dtype.kind == times.dtype.kind == "f" or (read == times)[new].all():
            return edits | own
    return edits | {column.name: _standard(column, times, table) for column in table.time}


def _like(cells: Series, column: Column, times: Any, table: Table) -> Series:
    """The times in the type and the spelling of these `cells`."""
    standard, known = _standard(column, times, table), cells.dropna().iloc[:50].tolist()
    example = max(map(str, known), key=lambda cell: ("AM" in cell, len(cell)))
    stamps = times + pd.Timestamp(0) if times.dtype.kind == "m" else times
    if table.time_format:
        parts = stamps.strftime(table.time_format).str.split(" ", n=len(table.time) - 1)
        return pd.Series(parts.str[table.time.index(column)])
    if standard.dtype.kind in "iuf":
        width = min(len(str(cell)) for cell in known) if len(table.time) > 1 else 0
        digits = f"{{:0{width}{'.15g' if standard.dtype.kind == 'f' else 'd'}}}"
        spelled = standard.map(digits.format).str.replace(".", column.mark() or ".")
        return spelled if isinstance(known[0], str) else standard
    if isinstance(known[0], pd.Period):
        return pd.Series(times.to_period(known[0].freq))
    if not (column.is_text or column.is_numeric):
        if type(known[0]) is date:
            standard = pd.Series(times.date) if times.is_normalized else standard
        return standard if column is table.time[0] else pd.Series(times.time)
    if column is not table.time[0] or times.dtype.kind == "m":
        mark = ":" if ":" in example else "."
        form = mark.join(["%H", "%M", "%S"][: example.count(mark) + 1])
    else:
        form = _format_of(example, column.shared.order)
    spelled = pd.Series(stamps.strftime(form))
    return spelled if isinstance(known[0], str) else pd.to_numeric(spelled)


def _format_of(cell: str, order: str) -> str:
    """The date format that pandas guesses from a date whose day and month are unambiguous."""
    own = "%Y-%m-%d"
    if numbers := re.match(THREE_NUMBERS, cell):
        own = numbers["mark"].join(f"%{field}" for field in order or "dmy")
        own = own.replace("y", "Y") if len(numbers["c"]) == 4 else own
        cell = "2000-01-13" + cell[numbers.end() :]
    if not (form := special_format(cell) or guess_datetime_format(cell)):
        raise ValueError(f"pandas finds no format for {cell!r}")
    return form.replace("%Y-%m-%d", own).replace("%z", "Z" if cell.endswith("Z") else "%z")


def _standard(column: Column, times: Any, table: Table) -> Series:
    """The whole time if there is one time column, or else this column's part of it."""
    if len(table.time) == 1:
        return pd.Series(times)
    if part := PARTS.get(column.words):
        if any(PARTS.get(other.words) == "week" for other in table.time):
            times = times + pd.Timedelta(days=column.shared.deciding_day)
        return pd.Series((times.day_of_year + 6) // 7 if part == "week" else getattr(times, part))
    if column is table.time[0]:
        return pd.Series(times.date)
    return pd.Series(times.strftime("%H:%M:%S.%f%z" if np.any(times.microsecond) else "%H:%M:%S%z"))
