"""Axes to draw on, and the labels of data."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from trbm._optional import require
from trbm.data import Array, as_codes, as_pandas, is_pandas, is_sparse, labels_in

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DATA, MODEL, ALARM = "0.15", "tab:blue", "tab:red"
MOST_NAMES = 30  # on an axis; more would overlap


def panels(
    ax: Axes | None, rows: int = 1, columns: int = 1, size: tuple[float, float] = (9, 3.4)
) -> list[Axes]:
    """Equal panels in the place of `ax`, which becomes the first."""
    if ax is None:
        ax = require("matplotlib.pyplot", "plot").subplots(figsize=size, layout="constrained")[1]
    if rows * columns == 1:
        return [ax]
    if (place := ax.get_subplotspec()) is None:
        raise ValueError("this plot has several panels, so ax must be a subplot")
    grid = place.subgridspec(rows, columns)
    ax.set_subplotspec(grid[0])
    return [ax, *(ax.figure.add_subplot(grid[i]) for i in range(1, rows * columns))]


def literal(text: Any) -> str:
    """Escape dollar signs, so that matplotlib does not read a user's label as mathtext."""
    return str(text).replace("$", r"\$")


def quantity(column: int | str) -> str:
    return literal(column) if isinstance(column, str) else f"column {column}"


def matrix(X: Any, what: str) -> Array:
    values = np.asarray(X.toarray() if is_sparse(X) else as_codes(as_pandas(X)), dtype=np.float64)
    if values.ndim != 2 or not values.size:
        raise ValueError(f"{what} must be one sequence, frames x features, not {values.shape}")
    return values


def _table(X: Any) -> Any:
    return X.to_frame() if is_pandas(X, "Series") else as_pandas(X)


def labels_of(X: Any, column: int | str) -> list[Any]:
    """The labels of a DataFrame's categorical or text column, and otherwise an empty list."""
    named = is_pandas(X := _table(X)) and column in X.columns
    return (labels_in(X[column]) if named else None) or []


def column_of(X: Any, column: int | str, what: str, labels: list[Any] | None = None) -> Array:
    """One column as numbers, found by name or else position. Labels become indices in `labels`."""
    if is_pandas(X := _table(X)) and column in X.columns:
        return np.asarray(as_codes(X[[column]], {str(column): labels or []}), np.float64)[:, 0]
    if isinstance(column, str):
        raise ValueError(f"{what} has no column {column!r}")
    return matrix(X, what)[:, column]


def column_name(X: Any, column: int | str) -> int | str:
    """A DataFrame's name for a column position, so that other tables can be matched by name."""
    X = _table(X)
    return X.columns[column] if is_pandas(X) and isinstance(column, int) else column


def times_of(X: Any, start: int = 0) -> Any:
    """The x values of the rows: a DataFrame's times, or else row numbers from `start`."""
    rows = start + np.arange(X.shape[0] if hasattr(X := _table(X), "shape") else len(X))
    if not is_pandas(X):
        return rows
    from trbm.data._panels import split_index
    from trbm.data._times import as_times

    times = split_index(X.index)[0]
    if times.dtype.kind == "O" and (times := as_times(times)) is None:
        return rows
    if times.dtype.kind == "m":
        return times.total_seconds()
    return times


def label_time(ax: Axes, times: Any) -> None:
    if times.dtype.kind == "M":
        dates = require("matplotlib.dates", "plot")
        locator = dates.AutoDateLocator(tz=times.tz)
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, tz=times.tz))
    else:
        ax.set_xlabel(literal(getattr(times, "name", None) or "frame"))


def legend(ax: Axes) -> None:
    """Put the legend above the axes, where it hides no data."""
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False, borderaxespad=0)
