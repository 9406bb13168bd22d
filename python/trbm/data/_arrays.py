"""One sequence as memory that the core can read in place."""

import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# The dtypes that the core cannot read, by kind and size, and the dtype that each is converted to.
_WIDER = {"f2": np.float32, "u4": np.int64, "u8": np.float64, "f12": np.float64, "f16": np.float64}


@dataclass(frozen=True)
class Csr:
    """Compressed sparse rows, which can be cut into sequences without a copy."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    values: Array
    n_columns: int

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice) -> "Csr":
        starts = self.starts[rows.start : rows.stop + 1]
        return Csr(starts, self.columns, self.values, self.n_columns)


Frames = Array | Csr


class _ComplexData(TypeError, ValueError):
    """Complex input: a TypeError, and also the ValueError that scikit-learn expects."""


def is_sparse(value: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def as_numbers(value: Any, what: str) -> Array:
    """`value` in a dtype and layout that the core reads; a view wherever one will do."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"the rows of {what} differ in length") from error
    if array.dtype.kind == "O" and array.ndim > 0:
        try:
            array = array.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{what} must hold numbers: {error}") from error
    if array.dtype.kind == "c":
        raise _ComplexData(f"Complex data not supported: {what} holds {array.dtype}")
    if array.dtype.kind not in "biuf":
        held = type(value).__name__ if array.ndim == 0 else array.dtype
        raise TypeError(f"{what} must be an array of real numbers, not {held}")
    # The first test avoids the slow import of numpy.ma for plain arrays.
    if value is not array and isinstance(value, np.ma.MaskedArray) and value.mask.any():
        array = np.where(value.mask, np.nan, array)
    if array.dtype.kind == "b":
        return array.view(np.uint8)
    dtype = _WIDER.get(array.dtype.str[1:], array.dtype.newbyteorder("="))
    return array.astype(dtype, copy=not array.flags.aligned)


def as_frames(value: Any, what: str) -> Frames:
    """A dense or sparse sequence, frames by features."""
    if isinstance(value, Csr):
        return value
    array = value if is_sparse(value) else as_numbers(value, what)
    if array.shape == (0,):
        return np.empty((0, 0), np.float32)
    if array.ndim != 2:
        hint = (
            ". Reshape your data: reshape(-1, 1) makes one feature, and (1, -1) one frame"
            if array.ndim == 1
            else ""
        )
        raise ValueError(
            f"{what} must be 2-D, frames by features, but has shape {array.shape}{hint}"
        )
    if not is_sparse(value):
        return array
    if value.shape[1] > np.iinfo(np.int32).max:
        raise ValueError(f"{what} has {value.shape[1]:,} columns, which is too many")
    csr = value.tocsr()
    return Csr(
        np.ascontiguousarray(csr.indptr, np.int64),
        np.ascontiguousarray(csr.indices, np.int32),
        np.ascontiguousarray(as_numbers(csr.data, what)),
        csr.shape[1],
    )


def cut(whole: Any, lengths: Any, what: str) -> list[Any]:
    """Consecutive slices of `whole`, as hmmlearn's `lengths` describes them."""
    counts = np.asarray(lengths)
    if counts.ndim != 1 or (counts.size and counts.dtype.kind not in "iu"):
        raise TypeError("lengths must be a list of integers, one per sequence")
    if (counts < 0).any():
        raise ValueError(f"lengths cannot be negative, but one is {counts.min()}")
    bounds = [0, *np.cumsum(counts.astype(object))]
    if bounds[-1] != len(whole):
        raise ValueError(f"lengths sum to {bounds[-1]}, but {what} has {len(whole)} rows")
    rows = getattr(whole, "iloc", whole)
    return [rows[start:stop] for start, stop in pairwise(bounds)]
