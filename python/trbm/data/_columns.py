"""The column names, labels and calendar of a model, and conversions between tables and numbers."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from trbm.data._arrays import Array, as_numbers
from trbm.data._labels import Label, new_labels, to_codes

Names = list[str] | None

PANEL_HINT = "if the table holds several series, index it by (series, time) or pass a list"
_DATA_HINT = f"convert it, drop it, or make it the index if it is the time; {PANEL_HINT}"
_INPUTS_HINT = "give each label a column of 0 and 1, or make it the index if it is the time"


@dataclass(frozen=True)
class Columns:
    """How a model reads DataFrames. A field is None until a table has supplied it."""

    names: Names = None
    input_names: Names = None
    calendar: dict[str, Any] | None = None  # a `Calendar.record()`, which loads without pandas
    labels: dict[str, list[Label]] = field(default_factory=dict)  # in the order of their codes
    declared: list[str] = field(default_factory=list)  # columns that refuse other labels
    # positions of the training table's unused columns
    left_out: list[int] = field(default_factory=list)
    open: list[str] = field(default_factory=list)  # columns that give new labels new codes
    periods: dict[str, float] = field(default_factory=dict)  # of the angles; the core saves them

    @classmethod
    def from_description(cls, description: dict[str, Any]) -> "Columns":
        return cls(
            description.get("columns"),
            description.get("input_columns"),
            description.get("calendar"),
            dict(description.get("labels", {})),
            list(description.get("declared", [])),
            list(description.get("left_out", [])),
            list(description.get("open", [])),
        )

    def describe(self) -> dict[str, Any]:
        """The entries of a model file's description."""
        of_text = {"labels": self.labels, "declared": self.declared, "left_out": self.left_out}
        of_text["open"] = self.open
        return {
            "columns": self.names,
            "input_columns": self.input_names,
            "calendar": self.calendar,
            **{key: value for key, value in of_text.items() if value},
        }

    def with_labels_of(self, table: Any, places: Array) -> "Columns":
        """A copy in which each open column's new labels in `table` follow the known ones."""
        labels = dict(self.labels)
        for name in self.open:
            column = table.iloc[:, places[(self.names or []).index(name)]]
            labels[name] = labels[name] + new_labels(column, labels[name])
        return replace(self, labels=labels)

    def labels_by_place(self) -> dict[int, list[Label]]:
        return {
            i: self.labels[name] for i, name in enumerate(self.names or []) if name in self.labels
        }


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


def to_numbers(table: Any, places: Array, known: Columns, what: str) -> Array:
    """The columns at `places` of a pandas DataFrame, as the core reads them."""
    if not np.array_equal(places, np.arange(table.shape[1])):
        table = table.iloc[:, places]
    dtypes = set(table.dtypes)
    if not known.labels and all(
        isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes
    ):
        return as_numbers(table.to_numpy(np.result_type(bool, *dtypes)), what)
    values = np.empty(table.shape)
    for place, (name, column) in enumerate(table.items()):
        if (labels := known.labels.get(str(name))) is not None:
            title = f"column {name!r} of {what}" if str(name) in known.declared else None
            values[:, place] = to_codes(column, labels, title)
            continue
        try:
            if column.dtype.kind in "mMc":
                raise TypeError(f"it holds {column.dtype}")
            values[:, place] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            hint = _INPUTS_HINT if what.endswith("inputs") else _DATA_HINT
            message = f"column {name!r} of {what} is not numeric ({error}); {hint}"
            raise ValueError(message) from error
    return values


def to_table(values: Array, index: Any, names: Any) -> Any:
    """The inverse of `to_numbers`: the core's values as a pandas DataFrame."""
    import pandas as pd

    return pd.DataFrame(values, index, names, copy=False)
