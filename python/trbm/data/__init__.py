"""Internal: turn the caller's arrays and tables into frames, and results back into their form."""

from trbm.data._arrays import Array, Csr, Frames, as_numbers, is_sparse
from trbm.data._dataset import Columns, Dataset, check_unused_target, view_of
from trbm.data._frames import Names, Sequence, find_columns, is_pandas

__all__ = [
    "Array",
    "Columns",
    "Csr",
    "Dataset",
    "Frames",
    "Names",
    "Sequence",
    "as_numbers",
    "check_unused_target",
    "find_columns",
    "is_pandas",
    "is_sparse",
    "view_of",
]
