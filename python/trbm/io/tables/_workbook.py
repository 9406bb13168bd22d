"""A worksheet's cells, with their types. calamine reads them, and openpyxl writes them."""

import io
import re
import warnings
import zipfile
import zlib
from copy import copy
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from trbm._optional import require
from trbm._progress import Progress
from trbm.data import Array
from trbm.io.tables._source import check_size
from trbm.io.tables._spellings import as_text

Rows = list[list[Any]]

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
_FILLED_CELL = re.compile(rb"""c (?:[^>]*? )??r=["']([A-Z]+)(\d+)[^>]*(?<!/)><(?!/)""")
_BYTES_PER_CELL = 40  # calamine and Python keep every cell up to the last, even an empty one


def read_sheet(
    data: bytes, name: str | None, strictly: bool, progress: Progress
) -> tuple[str, Rows]:
    """The title and rows of the worksheet `name`, or else of the only one that holds a table."""
    calamine, pages = require("python_calamine", "excel"), dict[str, Rows]()
    try:
        _check_extent(zipfile.ZipFile(io.BytesIO(data)))
        book = calamine.load_workbook(io.BytesIO(data))
        titles = [x.name for x in book.sheets_metadata if x.visible == x.visible.Visible]
        if name in book.sheet_names or (name is not None and strictly):
            titles = [title for title in book.sheet_names if title == name]
        for title in titles:
            progress("reading", len(pages), len(titles))
            page = book.get_sheet_by_name(title, load_merged_cells=False)
            pages[title] = page.to_python(False, preserve_errors=True, empty_as_none=True)
    except (zipfile.BadZipFile, calamine.CalamineError, EOFError, zlib.error) as error:
        raise ValueError(f"not a readable workbook: {error}") from error
    pages = {title: rows for title, rows in pages.items() if _holds_table(rows)} or pages
    if len(pages) != 1:
        raise ValueError(f"give sheet as one of {list(pages) or book.sheet_names}")
    return pages.popitem()


def _check_extent(archive: zipfile.ZipFile) -> None:
    check_size(sum(part.file_size for part in archive.infolist()), "save the table as CSV")
    for part in archive.namelist():
        if cells := _FILLED_CELL.findall(archive.read(part)) if "worksheets/" in part else ():
            column, row = max({x for x, _ in cells}, key=lambda x: (len(x), x)), int(cells[-1][1])
            width = sum((letter - 64) * 26**n for n, letter in enumerate(column[::-1]))
            remedy = f"delete the cells far from the table, out to {column.decode()}{row}"
            check_size(width * row * _BYTES_PER_CELL, remedy)


def _holds_table(rows: Rows) -> bool:
    filled = (row for row in rows if row.count(None) < len(row))
    numeric = (row for row in filled if any(as_text(x).lstrip("-")[:1].isdigit() for x in row))
    return any(islice(numeric, 2, None))


def write_sheet(path: Path, cells: pd.DataFrame) -> None:
    if len(cells) >= _SHEET_ROWS or cells.shape[1] > _SHEET_COLUMNS:
        raise ValueError(f"a table of shape {cells.shape} does not fit a worksheet; write CSV")
    openpyxl = require("openpyxl", "excel")
    page = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    rows = cells.astype(object).itertuples(index=False, name=None)
    for row in [list(map(str, cells.columns)), *rows]:
        values = ["NaN"] * len(row) if all(map(pd.isna, row)) else row
        page.append([_put(openpyxl.cell.WriteOnlyCell(page), value) for value in values])
    book.save(path)


def edit_sheet(path: Path, data: bytes, title: str, lines: Array, edits: Any, saved: Any) -> None:
    """Write the workbook `data` again, with all that is not edited as it was.

    `lines` holds the present number of each row of the result, or 0 for a new row. `edits` and
    `saved` hold values by column and by row of the result. openpyxl drops the results of formulas,
    so `saved` replaces those without which the table could not be read again.
    """
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of missing styles
        book = require("openpyxl", "excel").load_workbook(io.BytesIO(data), rich_text=True)
    page, places = book[title], sorted(lines[lines > 0].tolist())
    if not lines.all():
        places += range(places[-1] + 1, places[-1] + 1 + len(lines) - len(places))
        _move_rows(page, lines.tolist(), places)
    for column, values in saved.items():
        for row, value in enumerate(values):
            if (cell := page.cell(places[row], column)).data_type == "f":
                _put(cell, value)
    for column, values in edits.items():
        for row, value in values.items():
            _put(page.cell(places[row], column), value)
    if not lines.all() and any(x.data_type == "f" for one in book for x in one._cells.values()):
        warnings.warn(f"rows were added to {title!r}; check formulas that read it", stacklevel=2)
    book.save(path)


def _move_rows(page: Any, lines: list[int], places: list[int]) -> None:
    """Formulas move as in a spreadsheet's sort. A new row is formatted like the one above it."""
    translator = require("openpyxl.formula.translate", "excel").Translator
    moves, last, n_new = dict(zip(lines, places, strict=True)), max(lines), lines.count(0)

    def moved(row: int) -> int:
        return min(moves.get(row, row + n_new * (row > last)), _SHEET_ROWS)

    # openpyxl's own methods would create every empty cell out to the last formatted one.
    cells, page._cells = list(page._cells.values()), {}
    for cell in cells:
        row = moved(cell.row)
        if cell.row in moves and cell.data_type == "f" and isinstance(cell.value, str):
            formula = translator(cell.value, cell.coordinate)
            cell.value = formula.translate_formula(row_delta=row - cell.row)
        cell.row = row
        page._cells[cell.row, cell.column] = cell
        if cell.hyperlink:
            cell.hyperlink.ref = cell.coordinate
    dimensions = list(page.row_dimensions.values())  # heights, and whether rows are hidden
    page.row_dimensions.clear()
    for one in dimensions:
        one.index = moved(one.index)
        page.row_dimensions[one.index] = one
    for merged in page.merged_cells.ranges:
        merged.shift(0, n_new * (merged.min_row > last))
    columns = {cell.column for cell in cells if cell.row == places[0]}
    for above, row, line in zip(places, places[1:], lines[1:], strict=False):
        for column in () if line else columns:
            page.cell(row, column)._style = copy(page.cell(above, column)._style)


def _put(cell: Any, value: Any) -> Any:
    if getattr(value, "tzinfo", None) or isinstance(value, pd.Period | pd.Timedelta):
        value = str(value)  # a worksheet has no zones, and rounds durations
    if isinstance(value, str):
        cell.value = re.sub(r"[\0-\x08\x0b\x0c\x0e-\x1f]", "", value)
        cell.data_type = "s"  # never a formula
    else:
        cell.value = None if pd.isna(value) else value
    return cell
