"""The public face of the table modules, which are imported once pandas is known to be there."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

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
    dayfirst: bool | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """The numeric columns of a CSV, TSV or Parquet file, one row per time step, in order.

    Skipped steps become rows of NaN. A warning names the columns that were left out and any value
    that looks like a missing marker.

    Args:
        missing: Markers that mean "missing", beside empty cells, NA and the like.
        time: The column or columns that tell the time. Found by default; `[]` for none.
        columns: The columns to read, in this order. By default, all that hold measurements.
        drop: Columns to ignore.
        dayfirst: How to read 01/02/2024 where the file does not show it.
        decimal: "." or ",": how to read 1,234 where the file does not show it.
        encoding: Of a text file.
    """
    require_pandas()
    from trbm.io.tables._gridded_table import Table

    table = Table(path, missing, time, columns, drop, dayfirst, decimal, encoding)
    for note in table.notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return table.frame


def write_table(path: PathLike, frame: pd.DataFrame) -> None:
    """Write a DataFrame and its time as CSV, TSV or Parquet, by the suffix, in one atomic step.

    Names and text that a spreadsheet would run as a formula get a leading apostrophe.
    """
    require_pandas()
    import pandas as pd

    from trbm.io.tables._table_writer import write_cells

    if frame.index.name is not None or not isinstance(frame.index, pd.RangeIndex):
        name = frame.index.name or ("frame" if frame.index.dtype.kind == "i" else "time")
        frame = frame.rename_axis(str(name)).reset_index(allow_duplicates=True)
    write_cells(path, frame)
