"""Write a table that was read again, with new values and in the file's own spelling."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from trbm.data import Array
from trbm.io._files import PathLike
from trbm.io.tables._column import Column
from trbm.io.tables._formats import PARQUET, WORKBOOKS, table_suffix
from trbm.io.tables._spellings import PARTS, SIGN, UNNAMED
from trbm.io.tables._table_writer import write_cells
from trbm.io.tables._time_columns import time_index

if TYPE_CHECKING:
    from trbm.io.tables._gridded_table import Table

_FIELD = r"(?<=:\d\d)[+-]\d\d:?\d\d$|\d+|[A-Za-z]+|."
_DIRECTIVES = "%Y %d %m %H %I %M %S %y %f %b %B %a %A %p %z %Y%m%d %H%M %Y%m%d%H %H%M%S %Y%m%d%H%M"


def rewrite(table: Table, path: PathLike, values: pd.DataFrame) -> None:
    sheet, frame, decimal = table.sheet, table.frame, table.sheet.shared.decimal or "."
    if values.shape != frame.shape:
        raise ValueError(f"expected values of shape {frame.shape}, not {values.shape}")
    typed = table_suffix(path) in PARQUET + WORKBOOKS
    cells = sheet.cells.set_axis(table.positions)
    if len(cells) < len(frame):  # skipped steps get rows, so all go into time order
        cells = cells.reindex(range(len(frame)))
    columns = {n: c for n, c in cells.items() if UNNAMED not in str(n) or (c.dropna() != "").any()}
    frames = cells.index.to_numpy()
    if len(cells) > len(table.positions):
        for level, name in enumerate(table.options["group"]):
            columns[name] = pd.Series(frame.index.get_level_values(level)).astype(cells[name].dtype)
        columns |= _time_cells(table, cells)
    elif typed and len(table.time) == 1 and table.time[0].is_text:
        columns[table.time[0].name] = pd.Series(frame.index.get_level_values(-1)[frames], frames)
    for place, source in enumerate(table.sources.values()):
        name = source.name
        new, old = (pd.Series(x.iloc[frames, place].to_numpy(), frames) for x in (values, frame))
        changed = (new != old) & new.notna()
        if _is_text(cells[name]) and not typed:
            spelled = new[changed].map(_speller(source) if old.dtype.kind == "f" else str)
            columns[name] = cells[name].astype(object).mask(changed, spelled)
        elif changed.any() or _is_text(cells[name]):
            columns[name] = new
    result = pd.DataFrame(columns, frames)
    result.columns = pd.Index(["" if UNNAMED in name else name for name in result.columns])
    write_cells(path, result, sheet.shared.separator, decimal, sheet.has_header, sheet.encoding)


def _speller(column: Column) -> Callable[[float], str]:
    """With the column's decimal mark, and its sign of money or per cent."""
    form, mark = "{}", column.mark() or "."
    example = column.cells[int(np.isnan(column.values).argmin())].as_py() if column.is_text else ""
    if sign := SIGN.search(example):
        form = "{}" + sign[0] if example.endswith(sign[0]) else sign[0] + "{}"
    return lambda value: form.format(str(value).replace(".", mark))


def _is_text(cells: pd.Series[Any]) -> bool:
    return isinstance(cells.dtype, pd.StringDtype)


def _time_cells(table: Table, cells: pd.DataFrame) -> dict[Any, Any]:
    """The time columns, with new rows spelled like the old ones if that reads back rightly."""
    times, names = table.frame.index.get_level_values(-1), table.options["time"]
    added = cells[names[0]].isna().to_numpy()
    if all(_is_text(cells[name]) for name in names):
        with suppress(ValueError):
            columns = {name: _completed(cells[name], times, added, table) for name in names}
            shared = replace(table.sheet.shared, rows=np.arange(len(times)))
            text = {name: pa.chunked_array([columns[name]], pa.string()) for name in names}
            if time_index([Column(name, text[name], shared) for name in names]).equals(times):
                return columns
    if len(table.time) == 1:
        return {names[0]: pd.Series(times)}
    return {column.name: _part(times, column, table) for column in table.time}


def _part(times: Any, column: Column, table: Table) -> Any:
    """One of several time columns, in a standard spelling."""
    local = times.tz_localize(None)
    if pa.types.is_duration(column.cells.type):
        return pd.Series(local - local.normalize())
    if part := PARTS.get(column.words):
        by_week = any(PARTS.get(other.words) == "week" for other in table.time)
        return pd.Series(np.asarray(getattr(local.isocalendar() if by_week else local, part)))
    clock = "%H:%M:%S.%f" if np.any(local.microsecond) else "%H:%M:%S"
    return pd.Series(times.strftime(clock + "%z" if table.time.index(column) else "%Y-%m-%d"))


def _completed(cells: pd.Series[Any], times: Any, added: Array, table: Table) -> Array:
    column = cells.to_numpy(object, copy=True)
    if times.dtype.kind in "if":
        mark = table.sheet.shared.decimal or "."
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
