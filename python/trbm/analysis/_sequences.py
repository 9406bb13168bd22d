"""Data in any form, as plain arrays."""

from typing import Any

import numpy as np

from trbm.data import Array, Csr, Dataset, Frames
from trbm.estimators import Estimator


def read(X: Any, model: Estimator | None = None, what: str = "X") -> tuple[Dataset, list[Array]]:
    """Each sequence as consecutive dense frames, in the model's column order."""
    data = Dataset.read(X, None, None, model._fitted.columns if model else None, what)
    if not any(data.lengths):
        raise ValueError(f"{what} has no frames")
    return data, [_dense(sequence.frames) for sequence in data.sequences if len(sequence.frames)]


def _dense(frames: Frames) -> Array:
    if not isinstance(frames, Csr):
        return frames
    dense = np.zeros((len(frames), frames.n_columns), frames.dtype)
    rows = np.repeat(np.arange(len(frames)), np.diff(frames.starts))
    np.add.at(dense, (rows, frames.columns), frames.values)
    return dense
