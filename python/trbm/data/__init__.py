"""Internal: turn the caller's arrays and tables into frames, and results back into their form.

The modules for time import pandas, so they are loaded only once a DataFrame has been met.
"""

from trbm.data._arrays import Array, Csr, Frames, as_numbers, is_sparse
from trbm.data._calendar_inputs import CALENDAR_NAMES, calendar_inputs
from trbm.data._columns import Columns, Names, find_columns, to_numbers
from trbm.data._continuation import Continuation
from trbm.data._dataset import Dataset, check_unused_target, tables_in
from trbm.data._foreign import as_pandas, is_pandas, with_values
from trbm.data._labels import as_codes, labels_in
from trbm.data._parts import is_on_times

__all__ = [
    "CALENDAR_NAMES",
    "Array",
    "Columns",
    "Continuation",
    "Csr",
    "Dataset",
    "Frames",
    "Names",
    "as_codes",
    "as_numbers",
    "as_pandas",
    "calendar_inputs",
    "check_unused_target",
    "find_columns",
    "is_on_times",
    "is_pandas",
    "is_sparse",
    "labels_in",
    "tables_in",
    "to_numbers",
    "with_values",
]
