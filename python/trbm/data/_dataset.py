"""The forms that data comes in: one sequence, concatenated ones, a 3-D array or a list."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from trbm import _core
from trbm.data._arrays import Array, Frames, as_frames, as_numbers, cut, is_sparse
from trbm.data._frames import Layer, Names, Sequence, is_pandas, names_of

Form = Literal["single", "joined", "stacked", "list"]


def _is_list_of_sequences(value: Any) -> bool:
    """As opposed to one sequence written as a list of frames."""
    of_objects = isinstance(value, np.ndarray) and value.dtype.kind == "O" and value.ndim == 1
    if not (of_objects or isinstance(value, list | tuple)):
        return False
    for item in value:
        if not isinstance(item, list | tuple):
            if np.shape(item) != (0,):
                return bool(np.ndim(item) >= 2)
        elif len(item):
            return isinstance(item[0], list | tuple) or np.ndim(item[0]) >= 1
    return True


def _split(value: Any, lengths: Any, what: str) -> tuple[Form, list[Any]]:
    form: Form = "list"
    if not _is_list_of_sequences(value):
        if not (is_pandas(value) or is_sparse(value)):
            value = as_numbers(value, what)
        form = "stacked" if value.ndim == 3 and not is_sparse(value) else "single"
    if lengths is None:
        return form, [value] if form == "single" else list(value)
    if form != "single":
        raise ValueError(f"lengths cut up one 2-D sequence, but {what} is several already")
    return "joined", cut(value if is_pandas(value) else as_frames(value, what), lengths, what)


def _shared_names(items: list[Any], what: str) -> Names:
    """The columns of the first table. Training must not lose any that only later ones have."""
    tables = [(i, item) for i, item in enumerate(items) if is_pandas(item) and item.shape[1]]
    if not tables:
        return None
    names = names_of(tables[0][1].columns, what)
    for number, table in tables:
        if table.shape[1] > len(names):
            extra = sorted(set(names_of(table.columns, what)) - set(names))
            raise ValueError(
                f"sequence {number} of {what} has columns that the first lacks: {extra[:5]}"
            )
    return names


def _read_all(items: list[Any], names: Names, what: str, timed: bool = True) -> list[Sequence]:
    label = "sequence {} of " if len(items) > 1 else ""
    return [
        Sequence.read(item, names, label.format(number) + what, timed)
        for number, item in enumerate(items)
    ]


@dataclass(frozen=True)
class Columns:
    """The names by which DataFrames are matched; None where the model was fitted to arrays."""

    names: Names = None
    input_names: Names = None


@dataclass(frozen=True)
class Dataset:
    form: Form = "list"
    sequences: list[Sequence] = field(default_factory=list)
    inputs: list[Frames] = field(default_factory=list)
    columns: Columns = Columns()

    @classmethod
    def read(
        cls,
        X: Any,
        lengths: Any,
        inputs: Any,
        columns: Columns | None,
        what: str = "X",
        ahead: int = 0,
    ) -> "Dataset":
        """The data gives the names that `columns` lacks. Inputs run `ahead` frames past it."""
        columns = columns or Columns()
        form, items = _split(X, lengths, what)
        names = columns.names or _shared_names(items, what)
        sequences = _read_all(items, names, what)
        if inputs is None:
            return cls(form, sequences, [], Columns(names))

        what = "inputs" if what != "validation" else "validation_inputs"
        _, items = _split(inputs, None if lengths is None else np.add(lengths, ahead), what)
        if len(items) != len(sequences):
            raise ValueError(f"{what} hold {len(items)} sequences, and the data {len(sequences)}")
        input_names = columns.input_names or _shared_names(items, what)
        known = _read_all(items, input_names, what, timed=False)
        aligned = [s.align(x, what, ahead) for s, x in zip(sequences, known, strict=True)]
        return cls(form, sequences, aligned, Columns(names, input_names))

    @property
    def lengths(self) -> list[int]:
        return [len(sequence.frames) for sequence in self.sequences]

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of visibles that come back: float32, unless that could not hold what went in."""
        dtypes = {sequence.frames.dtype for sequence in self.sequences if len(sequence.frames)}
        return np.result_type(np.float32, *dtypes)

    def view(self) -> _core.Data:
        frames = tuple(sequence.frames for sequence in self.sequences)
        return _core.Data(frames, tuple(self.inputs), self.columns.names or [])

    def with_frames(self, values: Array) -> "Dataset":
        """Sequences of the same lengths, such as the next layer of a stack reads."""
        return Dataset("list", [Sequence(rows) for rows in cut(values, self.lengths, "X")])

    def restore(self, values: Array, layer: Layer) -> Any:
        """The core's rows, which lie end to end, in the form that the data came in."""
        if self.form == "stacked":
            return values.reshape(len(self.sequences), -1, *values.shape[1:])
        if self.form != "list" and all(sequence.table is None for sequence in self.sequences):
            return values
        pieces = zip(self.sequences, cut(values, self.lengths, "X"), strict=True)
        results = [sequence.restore(rows, layer) for sequence, rows in pieces]
        if self.form == "joined":
            import pandas as pd

            return pd.concat([result for result in results if len(result)])
        return results if self.form == "list" else results[0]


def view_of(frames: Frames | None) -> _core.Data:
    """One sequence that may be absent, such as a prefix."""
    return _core.Data(() if frames is None else (frames,), (), [])


def check_unused_target(X: Any, y: Any) -> None:
    """scikit-learn passes a `y` to be ignored, where hmmlearn's users would pass lengths."""
    if y is None or _is_list_of_sequences(X):
        return
    y_shape, x_shape = (v.shape if hasattr(v, "shape") else np.asarray(v).shape for v in (y, X))
    if y_shape[:1] != x_shape[:1]:
        raise TypeError("the second argument, y, is ignored; pass lengths= and others by keyword")
