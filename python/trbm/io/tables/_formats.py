"""The file suffixes of table formats, and the dialect of delimited text (any other suffix)."""

from dataclasses import dataclass
from pathlib import Path

from trbm.io._files import PathLike

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm")
COMPRESSED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zip": "zip"}


@dataclass
class Dialect:
    separator: str = ","
    decimal: str = "."
    header: bool = True
    encoding: str = "utf-8"
    byte_order_mark: bool = False


def table_suffix(path: PathLike) -> str:
    """The suffix that tells the format, in lower case: ".csv" for "a.CSV.gz"."""
    name = Path(Path(path).name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix
