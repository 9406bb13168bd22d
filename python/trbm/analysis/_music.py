"""Ask a model of piano rolls for an accompaniment."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def melody_clamp(melody: ArrayLike) -> NDArray[np.float32]:
    """A `clamp` for `sample` that keeps a piano roll's notes, with nothing above them.

    The keys below are free. In a rest, so are those below the melody's lowest note.
    """
    down = np.asarray(melody) > 0.5
    if down.ndim != 2 or not down.any():
        raise ValueError("melody must be a piano roll, frames x keys, with at least one note")
    keys = np.arange(down.shape[1])
    top = np.where(down, keys, -1).max(axis=1, keepdims=True)
    top[top < 0] = top[top >= 0].min()
    return np.where(down | (keys >= top), down, np.nan).astype(np.float32)
