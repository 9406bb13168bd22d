"""Write cells as CSV, TSV or Parquet."""

from pathlib import Path
from typing import Any

import pandas as pd

from trbm.io._files import PathLike, replacing
from trbm.io.tables._sheet import PARQUET
from trbm.io.tables._spellings import NUMBER


def write_cells(
    path: PathLike,
    cells: pd.DataFrame,
    separator: str = ",",
    decimal: str = ".",
    header: bool = True,
) -> None:
    """Write the columns, without the index. The suffix overrules a separator that it rules out."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as scratch:
        if suffix in PARQUET:
            cells.to_parquet(scratch, index=False)
            return
        if suffix == ".tsv":
            separator = "\t"
        elif suffix == ".csv" and separator not in ",;":
            separator = "," if decimal == "." else ";"
        cells = cells.set_axis([_as_text(str(name)) for name in cells.columns], axis="columns")
        cells.apply(_guarded).to_csv(
            scratch,
            sep=separator,
            decimal=decimal,
            header=header,
            index=False,
            na_rep="NaN" if separator == " " or cells.isna().all(axis="columns").any() else "",
        )


def _guarded(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column if column.dtype.kind in "biufmM" else column.map(_as_text)


def _as_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text that starts like a formula."""
    risky = isinstance(cell, str) and len(cell) > 1 and cell[0] in "=+-@\t\r"
    return f"'{cell}" if risky and not NUMBER.fullmatch(cell) else cell
