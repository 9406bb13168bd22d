"""Data in any form as the core's sequences, and the core's results in that form."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from trbm import _core
from trbm.data._arrays import Array, Csr, Frames, cut
from trbm.data._columns import PANEL_HINT, Columns, Names, names_of
from trbm.data._foreign import is_foreign, is_pandas
from trbm.data._frames import Layer, Sequence
from trbm.data._parts import Form, Parts, is_list_of_sequences

Result = TypeVar("Result")


def _shared_names(items: list[Any], what: str) -> Names:
    """The first table's column names. A later table with more columns is an error."""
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


def tables_in(X: Any, lengths: Any) -> tuple[Names, list[Any]]:
    """The column names that `fit` would use, and the DataFrames in `X` with their names as text."""
    several = is_list_of_sequences(X)
    if not any(is_pandas(item) or is_foreign(item) for item in (X if several else [X])):
        return None, []
    items = Parts.of(X, lengths, Columns(), "X").items
    tables = [item for item in items if is_pandas(item) and item.shape[1]]
    return _shared_names(items, "X"), [
        one.set_axis(names_of(one.columns, "X"), axis=1) for one in tables
    ]


def _on_calendar(
    sequences: list[Sequence], parts: Parts, columns: Columns, what: str
) -> tuple[list[Sequence], dict[str, Any] | None]:
    """Place the tables' rows on the calendar of `columns`, or else on one learned from them."""
    record = columns.calendar
    tables = {number: one for number, one in enumerate(sequences) if one.table is not None}
    if not tables:
        return sequences, record
    from trbm.data._calendars import Calendar
    from trbm.data._timeline import RepeatedTimeError, TimeError, about_strays, on_frames, place

    try:
        timelines, calendar = place(
            [one.table.index for one in tables.values()],
            Calendar.from_record(record) if record else None,
            [one.frames for one in tables.values()],
        )
    except TimeError as error:
        repeated = isinstance(error, RepeatedTimeError)
        hint = f"; drop or average repeated rows, or, {PANEL_HINT}" if repeated else ""
        title = parts.title(list(tables)[error.sequence], what)
        raise ValueError(f"{title}: {error}{hint}") from error
    for (number, one), line in zip(tables.items(), timelines, strict=True):
        if line.strays:
            warnings.warn(f"{parts.title(number, what)}: {about_strays(line.strays)}", stacklevel=2)
        if line.positions is not None:
            periods = [columns.periods.get(name, np.nan) for name in columns.names or []]
            frames = on_frames(one.rows, line.positions, len(line), one.labels, periods)
            one = replace(one, frames=frames)
        sequences[number] = replace(one, timeline=line)
    return sequences, calendar.record() if calendar else None


@dataclass(frozen=True)
class Dataset:
    sequences: list[Sequence] = field(default_factory=list)
    inputs: list[Frames] = field(default_factory=list)
    columns: Columns = field(default_factory=Columns)
    parts: Parts = field(default_factory=Parts)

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
        """Read data, and fill in what `columns` lacks from it. Inputs cover `ahead` more frames."""
        columns = columns or Columns()
        parts = Parts.of(X, lengths, columns, what)
        names = _shared_names(parts.items, what) if columns.names is None else columns.names
        columns = replace(columns, names=names)
        sequences, calendar = _on_calendar(parts.read(columns, what), parts, columns, what)
        columns = replace(columns, calendar=calendar)
        if inputs is None:
            return cls(sequences, [], replace(columns, input_names=None), parts)

        what = "inputs" if what != "validation" else "validation_inputs"
        lengths = None if lengths is None else np.add(lengths, ahead)
        given = Parts.of(inputs, lengths, columns, what).serving(parts, what)
        if len(given.items) != len(sequences):
            raise ValueError(
                f"{what} hold {len(given.items)} sequences, and the data {len(sequences)}"
            )
        input_names = columns.input_names or _shared_names(given.items, what)
        known = given.read(Columns(input_names), what)
        aligned = [s.align(x, what, ahead) for s, x in zip(sequences, known, strict=True)]
        return cls(sequences, aligned, replace(columns, input_names=input_names), parts)

    @property
    def form(self) -> Form:
        return self.parts.form

    @property
    def lengths(self) -> list[int]:
        return [len(sequence.frames) for sequence in self.sequences]

    @property
    def width(self) -> int:
        """The number of columns of the first sequence that has frames."""
        frames = next((one.frames for one in self.sequences if len(one.frames)), np.empty((0, 0)))
        return frames.n_columns if isinstance(frames, Csr) else int(frames.shape[1])

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of predicted or filled values: float32, unless the input needs float64."""
        dtypes = {sequence.frames.dtype for sequence in self.sequences if len(sequence.frames)}
        return np.result_type(np.float32, *dtypes)

    def name_cell(self, sequence: int, frame: int, column: int) -> str:
        """Name a cell for a message, by its time in a table, since rows need not match frames."""
        names, timeline = self.columns.names, self.sequences[sequence].timeline
        text = f"frame {frame} of column {repr(names[column]) if names else column}"
        if len(self.sequences) > 1:
            text += f" in {self.parts.title(sequence, 'X')}"
        if timeline is not None and timeline.calendar is not None:
            text += f" (at {timeline.times_of(frame, frame + 1)[0]})"
        return text

    def view(self) -> _core.Data:
        frames = tuple(sequence.frames for sequence in self.sequences)
        return _core.Data(frames, tuple(self.inputs), self.columns.names or [])

    def views_of(self, sequence: int) -> tuple[_core.Data, _core.Data]:
        """One sequence's frames, and its inputs."""
        inputs = self.inputs[sequence] if self.inputs else None
        return view_of(self.sequences[sequence].frames, self.columns.names), view_of(inputs)

    def with_frames(self, values: Array) -> "Dataset":
        """Sequences of the same lengths, such as the next layer of a stack reads."""
        return Dataset([Sequence(rows) for rows in cut(values, self.lengths, "X")])

    def restore(self, values: Array, layer: Layer, names: Any = None) -> Any:
        """The core's rows, which lie end to end, in the form that the data came in."""
        if self.form == "stacked":
            return values.reshape(len(self.sequences), -1, *values.shape[1:])
        if self.form != "list" and all(sequence.table is None for sequence in self.sequences):
            return values
        pieces = zip(self.sequences, cut(values, self.lengths, "X"), strict=True)
        results = [sequence.restore(rows, layer, names) for sequence, rows in pieces]
        if self.form == "list":
            return [self.in_own_type(one, number, layer) for number, one in enumerate(results)]
        whole = results[0] if self.form == "single" else _joined(results)
        if self.form == "panel":
            whole = whole.iloc[np.argsort(np.concatenate(list(self.parts.series.values())))]
        return self.in_own_type(whole, 0, layer)

    def restore_futures(
        self,
        futures: list[tuple[Array, Array]],
        result: Callable[[Any, Array, list[Any]], Result],
        kinds: list[Any],
    ) -> Result | list[Result]:
        """`result(mean, paths, kinds)` for each sequence, all in its own order of columns.

        One sequence or a panel has one result, whose series lie end to end. Others have a list.
        """
        means, paths = [], []
        for past, (mean, drawn) in zip(self.sequences, futures, strict=True):
            means.append(past.continue_with(mean))
            paths.append(past.in_own_order(drawn).reshape(-1, *mean.shape))
        places = np.arange(len(kinds))
        own = [[kinds[place] for place in past.in_own_order(places)] for past in self.sequences]
        if self.form == "panel":
            return result(_joined(means), np.concatenate(paths, axis=1), own[0])
        results = [result(self.in_own_type(x, n), paths[n], own[n]) for n, x in enumerate(means)]
        return results[0] if self.form == "single" else results

    def in_own_type(self, result: Any, sequence: int = 0, layer: Layer = "visible") -> Any:
        """Convert a pandas result to the type of DataFrame that the sequence came in."""
        foreign = self.parts.foreign[sequence] if self.parts.foreign else None
        if foreign is None or isinstance(result, np.ndarray):
            return result
        if layer == "features":  # a pipeline's next step would take the time for a feature
            foreign = replace(foreign, time=None)
        return foreign.fill(result) if layer == "filled" else foreign.restore(result)


def _joined(results: list[Any]) -> Any:
    import pandas as pd

    return pd.concat([result for result in results if len(result)])


def view_of(frames: Frames | None, names: Names = None) -> _core.Data:
    """One sequence that may be absent, such as a prefix."""
    return _core.Data(() if frames is None else (frames,), (), names or [])


def check_unused_target(X: Any, y: Any) -> None:
    """Refuse a `y` that looks like hmmlearn's `lengths`. scikit-learn's `y` is ignored."""
    if y is None or is_list_of_sequences(X):
        return
    y_shape, x_shape = (v.shape if hasattr(v, "shape") else np.asarray(v).shape for v in (y, X))
    if y_shape[:1] != x_shape[:1]:
        raise TypeError("the second argument, y, is ignored; pass lengths= and others by keyword")
