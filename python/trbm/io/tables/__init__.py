"""The public functions for tables. They import the other modules here only once pandas is found."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from trbm._arguments import Auto
from trbm._optional import require
from trbm.io._files import PathLike

if TYPE_CHECKING:
    import pandas as pd

Names = str | Iterable[str] | None


def require_pandas() -> None:
    require("pandas", "tables")
    require("pyarrow", "tables")


def read_table(
    path: PathLike,
    missing: float | str | Iterable[float | str] | None = None,
    time: Names = None,
    columns: Names = None,
    drop: Names = None,
    *,
    group: Names = None,
    text: Names | bool = None,
    step: Any = None,
    time_format: str | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    skip: int | Iterable[int] | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    verbose: bool | Auto = "auto",
) -> pd.DataFrame:
    """The numeric columns of a table, one row per time step, in order.

    Skipped steps become rows of NaN. A warning tells of whatever is left out or merged.

    Parameters
    ----------
    path : path
        Delimited text, perhaps compressed, or .xlsx or Parquet; "-" reads text from stdin.
    missing : float, str or list
        Markers that mean "missing", beside empty cells, NA and the like.
    time : str or list
        The columns that tell the time. Found by default; `[]` for none.
    columns : str or list
        The columns to read, in this order. By default all measurements are read.
    drop : str or list
        The columns to ignore.
    group : str or list
        The columns that tell several series apart, which estimators take as separate sequences.
    text : str, list or True
        Columns to keep as labels, in pandas categoricals; True for all that hold words.
    step : str, timedelta or float
        Average the rows onto this time step: "15min" for dates, or a number for numeric times.
    time_format : str
        The `strptime` format of the time columns, joined by spaces.
    sheet : str
        The worksheet, where several hold tables.
    header : bool
        Whether the table begins with names, where they are numbers too.
    skip : int or list
        Rows to ignore, by their numbers in the file, counted from 1.
    dayfirst : bool
        How to read 01/02/2024 where the file does not show it.
    decimal : {".", ","}
        How to read 1,234 where the file does not show it.
    encoding : str
        Of text that is not UTF-8, UTF-16 or Windows-1252.
    verbose : bool or "auto"
        Whether a slow read shows its progress; by default in terminals and notebooks.

    Returns
    -------
    DataFrame
        Indexed by time or, with `group`, by (series, time).
    """
    arguments = dict(locals())
    require_pandas()
    from trbm.io.tables._gridded_table import Table

    table = Table(**arguments)
    for note in table.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table.frame


def write_table(path: PathLike, frame: Any) -> None:
    """Write a DataFrame and its index in one atomic step, in the format of the suffix.

    Parameters
    ----------
    path : path
        CSV or TSV, perhaps compressed, .xlsx or Parquet; "-" writes UTF-8 CSV to stdout.
    frame : DataFrame
        In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    require_pandas()
    from trbm.io.tables._table_writer import write_frame

    write_frame(path, frame)
