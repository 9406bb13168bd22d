"""Write a table that was read again, with new values and in the file's own spelling."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trbm.data import Array
from trbm.io._files import PathLike
from trbm.io.tables._dates import DateReader
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._numbers import NumberReader
from trbm.io.tables._sheet import Sheet
from trbm.io.tables._spellings import PARTS, UNNAMED, plain
from trbm.io.tables._table_writer import write_cells
from trbm.io.tables._time_columns import TimeColumns

if TYPE_CHECKING:
    from trbm.io.tables._gridded_table import Table

_FIELD = r"(?<=:\d\d)[+-]\d\d:?\d\d$|\d+|[A-Za-z]+|."
_DIRECTIVES = "%Y %d %m %H %I %M %S %y %f %b %B %a %A %p %z %Y%m%d %H%M %Y%m%d%H %H%M%S %Y%m%d%H%M"


def rewrite(table: Table, path: PathLike, values: pd.DataFrame) -> None:
    sheet, frame, decimal = table.sheet, table.frame, table.numbers.decimal or "."
    if values.shape != frame.shape:
        raise ValueError(f"expected values of shape {frame.shape}, not {values.shape}")
    typed = table_suffix(path) in PARQUET + WORKBOOKS
    cells = sheet.cells.set_axis(table.positions)
    if len(cells) < len(frame):  # skipped steps get rows, so all go into time order
        cells = cells.reindex(range(len(frame)))
    columns = {n: c for n, c in cells.items() if UNNAMED not in str(n) or (c.dropna() != "").any()}
    frames = cells.index.to_numpy()
    if len(cells) > len(table.positions):
        for level, name in enumerate(table.group):
            columns[name] = pd.Series(frame.index.get_level_values(level)).astype(cells[name].dtype)
        columns |= _time_cells(table, cells)
    elif typed and len(table.time) == 1 and _is_text(cells[table.time[0]]):
        columns[table.time[0]] = pd.Series(frame.index.get_level_values(-1)[frames], frames)
    for place, name in enumerate(table.sources.values()):
        new, old = (pd.Series(x.iloc[frames, place].to_numpy(), frames) for x in (values, frame))
        changed = (new != old) & new.notna()
        if _is_text(cells[name]) and not typed:
            numeric = old.dtype.kind == "f"
            spelled = new[changed].map(partial(table.numbers.spell, name) if numeric else str)
            columns[name] = cells[name].astype(object).mask(changed, spelled)
        elif changed.any() or _is_text(cells[name]):
            columns[name] = new
    result = pd.DataFrame(columns, frames)
    result.columns = pd.Index(["" if UNNAMED in name else name for name in result.columns])
    write_cells(path, result, sheet.separator, decimal, sheet.has_header, sheet.encoding)


def _is_text(cells: pd.Series[Any]) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def _time_cells(table: Table, cells: pd.DataFrame) -> dict[Any, Any]:
    """The time columns, with new rows spelled like the old ones if that reads back rightly."""
    times, added = table.frame.index.get_level_values(-1), cells[table.time[0]].isna().to_numpy()
    if all(_is_text(cells[name]) for name in table.time):
        with suppress(ValueError):
            columns = {name: _completed(cells[name], times, added, table) for name in table.time}
            text = {name: pa.array(column, pa.string()) for name, column in columns.items()}
            sheet = Sheet(text, np.arange(len(times)), lambda: pd.DataFrame(columns))
            numbers = NumberReader(sheet, [], table.numbers.decimal)
            dates = DateReader(sheet, table.options["dayfirst"])
            read = TimeColumns(sheet, numbers, dates, np.zeros(len(times), int)).index(table.time)
            if read.equals(times):
                return columns
    if len(table.time) == 1:
        return {table.time[0]: pd.Series(times)}
    return {name: _part(times, name, table) for name in table.time}


def _part(times: Any, name: str, table: Table) -> Any:
    """One of several time columns, in a standard spelling."""
    local, column = times.tz_localize(None), table.sheet.columns[name]
    if pa.types.is_duration(column.type):
        return pd.Series(local - local.normalize())
    if part := PARTS.get(plain(name)):
        by_week = any(PARTS.get(plain(other)) == "week" for other in table.time)
        return pd.Series(np.asarray(getattr(local.isocalendar() if by_week else local, part)))
    clock = "%H:%M:%S.%f" if np.any(local.microsecond) else "%H:%M:%S"
    return pd.Series(times.strftime(clock + "%z" if table.time.index(name) else "%Y-%m-%d"))


def _completed(cells: pd.Series[Any], times: Any, added: Array, table: Table) -> Array:
    column = cells.to_numpy(object, copy=True)
    if times.dtype.kind in "if":
        mark = table.numbers.decimal or "."
        column[added] = [f"{time:.15g}".replace(".", mark) for time in times[added]]
        return column
    stamps = times + pd.Timestamp(0) if times.dtype.kind == "m" else times
    rows = np.random.default_rng(0).permutation(np.flatnonzero(~added))[:40]
    fields = [re.findall(_FIELD, cell) for cell in column[rows]]
    spelled, directives = pd.Series([""] * added.sum(), dtype=object), _DIRECTIVES.split()
    for examples in zip(*fields, strict=True):
        spelled += _like(list(examples), stamps[rows], stamps[added], directives)
    column[added] = spelled.to_numpy()
    return column


def _like(examples: list[str], stamps: Any, new: Any, directives: list[str]) -> Any:
    """The field of `new` that `examples` are of `stamps`. Its directive is then used up."""
    edits = (
        lambda field: field,
        lambda field: field.lstrip("0") or "0",
        lambda field: field[:3],  # milliseconds
        lambda field: f"{field[:-2]}:{field[-2:]}",  # an offset
    )
    for directive in directives if any(c.isalnum() for c in examples[0]) else ():
        fields = stamps.strftime(directive)
        for edit in edits:
            if list(map(edit, fields)) == examples:
                directives.remove(directive)
                return list(map(edit, new.strftime(directive)))
    return examples[0]
