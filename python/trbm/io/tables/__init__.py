"""The public face of the table modules, which are imported once pandas is known to be there."""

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
    sheet: str | None = None,
    header: bool | None = None,
    skip: int | Iterable[int] | None = None,
    dayfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    verbose: bool | Auto = "auto",
) -> pd.DataFrame:
    """The numeric columns of a table, one row per time step, in order.

    `path` is delimited text, perhaps compressed, or .xlsx or Parquet; "-" reads text from stdin.
    Skipped steps become rows of NaN. A warning names the columns that were left out and any value
    that looks like a missing marker.

    Args:
        missing: Markers that mean "missing", beside empty cells, NA and the like.
        time: The column or columns that tell the time. Found by default; `[]` for none.
        columns: The columns to read, in this order. By default, all that hold measurements.
        drop: Columns to ignore.
        group: The column or columns that tell several series apart. The index is then
            (series, time), which estimators take as separate sequences.
        text: Columns to keep as labels, in pandas categoricals; True for all that hold words.
        sheet: The worksheet, where several hold tables.
        header: Whether the table begins with names, where they are numbers too.
        skip: Rows to ignore, by their numbers in the file, counted from 1.
        dayfirst: How to read 01/02/2024 where the file does not show it.
        decimal: "." or ",": how to read 1,234 where the file does not show it.
        encoding: Of text that is not UTF-8, UTF-16 or Windows-1252.
        verbose: Whether a slow read shows its progress; by default in terminals and notebooks.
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

    That is CSV or TSV, perhaps compressed, .xlsx or Parquet; "-" writes UTF-8 CSV to stdout. Names
    and text that a spreadsheet would run as a formula get a leading apostrophe.
    """
    require_pandas()
    from trbm.io.tables._table_writer import write_frame

    write_frame(path, frame)
