"""One sequence from an array or a DataFrame, and the conversion of results to that form."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from trbm.data._arrays import Array, Csr, Frames, as_frames
from trbm.data._columns import Columns, find_columns, to_numbers, to_table
from trbm.data._foreign import is_pandas
from trbm.data._labels import Label, fill, from_codes

if TYPE_CHECKING:
    from trbm.data._timeline import Timeline

Layer = Literal["visible", "hidden", "features", "filled", "denoised", "spread", "scores"]


@dataclass(frozen=True)
class Sequence:
    frames: Frames  # consecutive, in the model's column order
    table: Any = None  # the pandas DataFrame that they came from
    columns: Array | None = None  # the place in `table` of each column
    timeline: Timeline | None = None
    labels: dict[int, list[Label]] = field(default_factory=dict)  # of the model's columns
    rows: Any = None  # the values in the table's own rows

    @classmethod
    def read(cls, value: Any, known: Columns, what: str) -> Sequence:
        """Read the rows as consecutive frames, whatever the index says."""
        if not is_pandas(value):
            return cls(as_frames(value, what))
        if value.shape == (0, 0):
            return cls(as_frames([], what))
        columns = find_columns(value.columns, known.names, what)
        known = known.with_labels_of(value, columns)
        rows = to_numbers(value, columns, known, what)
        return cls(rows, value, columns, None, known.labels_by_place(), rows)

    def restore(self, values: Array, layer: Layer, names: Any = None) -> Any:
        """A result with one row per frame, in this sequence's form and under any `names`."""
        if self.table is None:
            return values
        import pandas as pd

        index, values = self.table.index, self._by_row(values)
        if layer == "scores":
            return pd.Series(values, index, name=names or "log_likelihood", copy=False)
        if layer in ("hidden", "features"):
            names = names or [f"h{unit}" for unit in range(values.shape[1])]
            return pd.DataFrame(values, index, names, copy=False)
        if layer == "spread":
            return self._table_of(values, index)
        if layer == "filled":
            return self._fill(values)
        return self._label(values, index, keep_given=layer == "denoised")

    def continue_with(self, values: Array) -> Any:
        """Frames that follow this sequence, in its form."""
        if self.timeline is None:
            return values
        end = len(self.timeline)
        return self._label(values, self.timeline.labels(end, end + len(values)))

    def in_own_order(self, values: Array) -> Array:
        """The last axis of `values`, from the model's column order to the caller's."""
        if self.columns is None or (np.diff(self.columns) > 0).all():
            return values
        return values[..., np.argsort(self.columns)]

    def align(self, inputs: Sequence, what: str, ahead: int = 0) -> Frames:
        """Inputs for each frame and `ahead` more, matched by time if both have one, else by row.

        A step that both the data and the inputs skip keeps the inputs of the frame before.
        """
        if self.timeline is None:
            return inputs.frames
        rows, positions, n_rows = None, self.timeline.positions, len(self.table)
        if inputs.table is not None and not inputs.table.index.equals(self.table.index):
            rows = self.timeline.find(inputs.table.index, ahead, what)
        if rows is None and positions is not None and len(inputs.frames) == n_rows + ahead:
            rows = self.timeline.rows(ahead)
        if rows is None:
            return inputs.frames
        if isinstance(inputs.frames, Csr):
            raise ValueError(f"sparse {what} need a row for each step, in order of time")
        known = np.maximum.accumulate(np.where(rows >= 0, np.arange(len(rows)), 0))
        return inputs.frames[rows[known]]

    def _by_row(self, values: Array) -> Array:
        """Map results from frames to rows. A row without a frame gets NaN, None or False."""
        if self.timeline is None or (positions := self.timeline.positions) is None:
            return values
        rows: Array = values[positions]
        if (positions < 0).any():
            rows[positions < 0] = {"f": np.nan, "O": None}.get(rows.dtype.kind, 0)
        return rows

    def _label(self, values: Array, index: Any, keep_given: bool = False) -> Any:
        """With `keep_given`, the table's labels stay, even those that the model does not know."""
        assert self.columns is not None
        result = self._table_of(values, index)
        for column, labels in self.labels.items():
            place = self.columns[column]
            given = self.table.iloc[:, place]
            found = from_codes(values[:, column], labels, given)
            found = fill(given, found) if keep_given else found
            result.isetitem(int((self.columns < place).sum()), found)
        return result

    def _table_of(self, values: Array, index: Any) -> Any:
        assert self.columns is not None
        return to_table(self.in_own_order(values), index, self.table.columns[np.sort(self.columns)])

    def _fill(self, values: Array) -> Any:
        """Fill the table's gaps. Complete columns, and those the model lacks, stay as they are."""
        assert self.columns is not None
        absent = np.isnan(self.rows)
        values = np.where(absent, values, self.rows)  # rows that share a frame keep their own
        filled, new = self.table.copy(), self._label(values, self.table.index, keep_given=True)
        gaps = self.in_own_order(absent.any(axis=0))
        for column, place in zip(np.flatnonzero(gaps), np.sort(self.columns)[gaps], strict=True):
            filled.isetitem(place, new.iloc[:, column].array)
        return filled
