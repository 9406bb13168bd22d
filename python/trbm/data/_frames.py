"""One sequence as the caller gave it, and the way back from the core's rows to theirs."""

import sys
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from trbm.data._arrays import Array, Csr, Frames, as_frames
from trbm.data._timeline import frame_positions, future_index, grid_index

Names = list[str] | None
Layer = Literal["visible", "hidden", "filled", "scores"]


def is_pandas(value: Any, kind: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def names_of(labels: Any, what: str) -> list[str]:
    names = [str(label) for label in labels]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{what} has several columns named {repeated[0]!r}")
    return names


def find_columns(labels: Any, names: Names, what: str) -> Array:
    """Where each of the model's columns is among `labels`. A model without names takes them all."""
    if names is None:
        return np.arange(len(labels))
    places = {name: place for place, name in enumerate(names_of(labels, what))}
    if missing := [name for name in names if name not in places]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise ValueError(f"{what} lacks the columns {missing[:5]}{more}")
    return np.array([places[name] for name in names], np.intp)


def table_values(table: Any, columns: Array, what: str) -> Frames:
    if not np.array_equal(columns, np.arange(table.shape[1])):
        table = table.iloc[:, columns]
    dtypes = table.dtypes
    if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in set(dtypes)):
        return as_frames(table.to_numpy(np.result_type(bool, *set(dtypes))), what)
    values = np.empty(table.shape)
    for place, (name, column) in enumerate(table.items()):
        try:
            if column.dtype.kind in "mMc":
                raise TypeError(f"it holds {column.dtype}")
            values[:, place] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"column {name!r} of {what} is not numeric ({error}); "
                "drop it, or make it the index if it is the time"
            ) from error
    return values


@dataclass(frozen=True)
class Sequence:
    frames: Frames  # consecutive, in the model's column order
    table: Any = None  # the DataFrame that they came from
    columns: Array | None = None  # the place in `table` of each column
    positions: Array | None = None  # the frame of each row of `table`, if not the same

    @classmethod
    def read(cls, value: Any, names: Names, what: str, timed: bool = True) -> "Sequence":
        if not is_pandas(value):
            return cls(as_frames(value, what))
        if value.shape == (0, 0):
            return cls(as_frames([], what))
        columns = find_columns(value.columns, names, what)
        frames = table_values(value, columns, what)
        try:
            positions = frame_positions(value.index) if timed else None
        except ValueError as error:
            raise ValueError(f"{what}: {error}") from error
        if positions is not None:
            assert not isinstance(frames, Csr)
            dtype = np.result_type(frames.dtype, np.float32)
            rows, frames = frames, np.full((positions.max() + 1, len(columns)), np.nan, dtype)
            frames[positions] = rows
        return cls(frames, value, columns, positions)

    def restore(self, values: Array, layer: Layer) -> Any:
        """A result with one row per frame, in the form of this sequence."""
        if self.table is None:
            return values
        import pandas as pd

        index = self.table.index
        values = values if self.positions is None else values[self.positions]
        if layer == "scores":
            return pd.Series(values, index, name="log_likelihood", copy=False)
        if layer == "hidden":
            names = [f"h{unit}" for unit in range(values.shape[1])]
            return pd.DataFrame(values, index, names, copy=False)
        return self._fill(values) if layer == "filled" else self._label(values, index)

    def continue_with(self, values: Array) -> Any:
        """Frames that follow this sequence, in its form."""
        if self.table is None:
            return values
        return self._label(values, future_index(self.table.index, len(values)))

    def in_own_order(self, values: Array) -> Array:
        """The last axis of `values`, from the model's column order to the caller's."""
        if self.columns is None or (np.diff(self.columns) > 0).all():
            return values
        return values[..., np.argsort(self.columns)]

    def _label(self, values: Array, index: Any) -> Any:
        import pandas as pd

        assert self.columns is not None
        names = self.table.columns[np.sort(self.columns)]
        return pd.DataFrame(self.in_own_order(values), index, names, copy=False)

    def _fill(self, values: Array) -> Any:
        """Columns that are complete, or that the model does not know, stay as they are."""
        assert self.columns is not None
        filled = self.table.copy()
        for column in np.flatnonzero(self.table.isna().any().to_numpy()[self.columns]):
            filled.isetitem(self.columns[column], values[:, column])
        return filled

    def align(self, inputs: "Sequence", what: str, ahead: int = 0) -> Frames:
        """Inputs for each frame and for `ahead` more: by time if both tell it, else by row."""
        if self.table is None:
            return inputs.frames
        index, n_rows = self.table.index, len(self.table)
        rows = None
        if inputs.table is not None and not inputs.table.index.equals(index):
            rows = self._rows_by_label(inputs.table.index, what, ahead)
        if rows is None and self.positions is not None and len(inputs.frames) == n_rows + ahead:
            if len(self.frames) > n_rows:
                raise ValueError(
                    f"the data skips time steps, and {what} cannot be missing: "
                    "give them a row for every step"
                )
            rows = np.concatenate([np.argsort(self.positions), n_rows + np.arange(ahead)])
        if rows is None:
            return inputs.frames
        if isinstance(inputs.frames, Csr):
            raise ValueError(f"sparse {what} need data whose rows are in order; sort both")
        return inputs.frames[rows]

    def _rows_by_label(self, labels: Any, what: str, ahead: int) -> Array | None:
        index = self.table.index
        wanted = index if self.positions is None else grid_index(index)
        if ahead:
            wanted = wanted.append(future_index(index, ahead))
        rows: Array = labels.get_indexer(wanted) if labels.is_unique else np.array([-1])
        if (rows >= 0).all():
            return rows
        if any(one.dtype.kind in "iu" and one.name is None for one in (labels, index)):
            return None  # mere row numbers
        if ahead and len(labels) == len(index) + ahead and labels[:-ahead].equals(index):
            return None  # the caller's own labels for the future
        cause = f"no row for {wanted[int(rows.argmin())]}" if labels.is_unique else "repeated times"
        raise ValueError(f"{what} have {cause}")
