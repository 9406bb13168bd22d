"""One sequence, from an array or a DataFrame, and the way back from the core's rows to theirs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from trbm.data._arrays import Array, Csr, Frames, as_frames
from trbm.data._columns import Columns, find_columns, to_numbers, to_table
from trbm.data._foreign import is_pandas
from trbm.data._labels import Label, fill, from_codes

if TYPE_CHECKING:
    from trbm.data._timeline import Timeline

Layer = Literal["visible", "hidden", "filled", "spread", "scores"]


@dataclass(frozen=True)
class Sequence:
    frames: Frames  # consecutive, in the model's column order
    table: Any = None  # the pandas DataFrame that they came from
    columns: Array | None = None  # the place in `table` of each column
    timeline: Timeline | None = None
    labels: dict[int, list[Label]] = field(default_factory=dict)  # of the model's columns

    @classmethod
    def read(cls, value: Any, known: Columns, what: str) -> Sequence:
        """The rows as they stand."""
        if not is_pandas(value):
            return cls(as_frames(value, what))
        if value.shape == (0, 0):
            return cls(as_frames([], what))
        columns = find_columns(value.columns, known.names, what)
        return cls(
            to_numbers(value, columns, known, what), value, columns, None, known.labels_by_place()
        )

    def on(self, timeline: Timeline) -> Sequence:
        """With the rows in time order, and missing frames for the skipped steps."""
        rows = frames = self.frames
        if (positions := timeline.positions) is not None:
            assert not isinstance(rows, Csr)
            dtype = np.result_type(rows.dtype, np.float32)
            frames = np.full((len(timeline), rows.shape[1]), np.nan, dtype)
            frames[positions[positions >= 0]] = rows[positions >= 0]
        return replace(self, frames=frames, timeline=timeline)

    def restore(self, values: Array, layer: Layer, names: Any = None) -> Any:
        """A result with one row per frame, in this sequence's form. `names` replace h0, h1..."""
        if self.table is None:
            return values
        import pandas as pd

        index, values = self.table.index, self._by_row(values)
        if layer == "scores":
            return pd.Series(values, index, name="log_likelihood", copy=False)
        if layer == "hidden":
            names = names or [f"h{unit}" for unit in range(values.shape[1])]
            return pd.DataFrame(values, index, names, copy=False)
        if layer == "spread":
            return self._table_of(values, index)
        return self._fill(values) if layer == "filled" else self._label(values, index)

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
        """Inputs for each frame and for `ahead` more: by time if both tell it, else by row."""
        if self.timeline is None:
            return inputs.frames
        rows, positions, n_rows = None, self.timeline.positions, len(self.table)
        if inputs.table is not None and not inputs.table.index.equals(self.table.index):
            rows = self.timeline.find(inputs.table.index, ahead, what)
        if rows is None and positions is not None and len(inputs.frames) == n_rows + ahead:
            if len(self.frames) > (positions >= 0).sum():
                raise ValueError(
                    f"the data skips time steps, and {what} cannot be missing: "
                    "give them a row for every step"
                )
            in_order = np.argsort(positions)[n_rows - len(self.frames) :]
            rows = np.concatenate([in_order, n_rows + np.arange(ahead)])
        if rows is None:
            return inputs.frames
        if isinstance(inputs.frames, Csr):
            raise ValueError(f"sparse {what} need data whose rows are in order; sort both")
        return inputs.frames[rows]

    def _by_row(self, values: Array) -> Array:
        """A row that is no frame gets NaN, or False."""
        if self.timeline is None or (positions := self.timeline.positions) is None:
            return values
        rows: Array = values[positions]
        if (positions < 0).any():
            rows[positions < 0] = np.nan if rows.dtype.kind == "f" else 0
        return rows

    def _label(self, values: Array, index: Any) -> Any:
        assert self.columns is not None
        result = self._table_of(values, index)
        for column, labels in self.labels.items():
            place = self.columns[column]
            found = from_codes(values[:, column], labels, self.table.iloc[:, place])
            result.isetitem(int((self.columns < place).sum()), found)
        return result

    def _table_of(self, values: Array, index: Any) -> Any:
        assert self.columns is not None
        return to_table(self.in_own_order(values), index, self.table.columns[np.sort(self.columns)])

    def _fill(self, values: Array) -> Any:
        """Columns that are complete, or that the model does not know, stay as they are."""
        assert self.columns is not None
        assert not isinstance(self.frames, Csr)
        filled, new = self.table.copy(), self._label(values, self.table.index)
        gaps = self.in_own_order(np.asarray(np.isnan(self._by_row(self.frames)).any(axis=0)))
        for column, place in zip(np.flatnonzero(gaps), np.sort(self.columns)[gaps], strict=True):
            whole = new.iloc[:, column].array
            has_labels = place in self.columns[list(self.labels)]
            filled.isetitem(place, fill(self.table.iloc[:, place], whole) if has_labels else whole)
        return filled
