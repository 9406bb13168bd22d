"""Frames and parameters as images."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np

from trbm import analysis
from trbm.data import Array
from trbm.estimators import TRBM, Stack
from trbm.plot._axes import DATA, MOST_NAMES, literal, matrix, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LAYERS = {"v": "visible unit", "h": "hidden unit", "x": "input"}


def raster(X: Any, predicted: Any = None, *, ax: Axes | None = None) -> list[Axes]:
    """Show spikes or a piano roll, with time across.

    Parameters
    ----------
    X : sequence
        Frames x units, with values from 0 to 1.
    predicted : sequence, optional
        The result of `predict`, for a second panel below.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        One for each panel.
    """
    shown = {"data": matrix(X, "X")}
    if predicted is not None:
        shown["predicted"] = matrix(predicted, "predicted")
    axes = panels(ax, rows=len(shown), size=(9, 2.6 * len(shown) + 0.5))
    used = np.flatnonzero((shown["data"] > 0).any(axis=0))
    for panel, (title, values) in zip(axes, shown.items(), strict=True):
        _activity(panel, values, "Greys" if title == "data" else "Blues")
        panel.set(title=title, ylabel="unit")
        if used.size:  # most keys of a piano are silent
            panel.set_ylim(max(used[0] - 2, 0) - 0.5, min(used[-1] + 3, values.shape[1]) - 0.5)
    axes[-1].set_xlabel("frame")
    return axes


def hidden_activity(hidden: Any, sort: bool = True, *, ax: Axes | None = None) -> Axes:
    """Show the hidden units' probabilities over time.

    Parameters
    ----------
    hidden : sequence
        The result of `filter` or `smooth`.
    sort : bool
        Put each unit next to the one that tends to fire after it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    values = matrix(hidden, "hidden")
    [ax] = panels(ax)
    if sort:
        values = values[:, _order_of_succession(values)]
    ax.figure.colorbar(_activity(ax, values, "Blues"), ax=ax, label="probability", pad=0.01)
    ax.set(xlabel="frame", ylabel="hidden unit, in order of succession" if sort else "hidden unit")
    return ax


def weights(
    model: TRBM | Stack, frame_shape: tuple[int, int] | None = None, *, ax: Axes | None = None
) -> Axes:
    """Show the weights between the visible and the hidden units.

    Parameters
    ----------
    model : fitted estimator
        Of a stack, the lowest layer is shown.
    frame_shape : (int, int), optional
        The height and width of a video's frames, to show an image for each hidden unit.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    values = _parameters(model)["weights"]
    [ax] = panels(ax, size=(7, 5))
    if frame_shape is None:
        _signed(ax, values, "visible unit", "hidden unit")
        _name_rows(ax, model, np.arange(len(values)))
    else:
        _signed(ax, _mosaic(values.T.reshape(-1, *frame_shape)), "", "")
        ax.set(aspect=1, xticks=[], yticks=[])
    return ax


def links(model: TRBM | Stack, link: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Show one link's matrix, with a row for each source and a column for each target.

    Parameters
    ----------
    model : fitted estimator
        Of a stack, the lowest layer is shown.
    link : str, optional
        A key of `parameters_`, such as "hh.2" or "own". By default "vv.1", or else the first link.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    parameters = _parameters(model)
    matrices = {key: parameters[key] for key in parameters if re.fullmatch(r"..\.\d+|own", key)}
    link = link or ("vv.1" if "vv.1" in matrices else next(iter(matrices), "vv.1"))
    if link not in matrices:
        raise ValueError(f"the model has no link {link!r}; it has {', '.join(matrices) or 'none'}")
    [ax] = panels(ax, size=(6, 5))
    if link == "own":
        values = matrices[link].T
        _signed(ax, values, "visible unit", "lag", first_column=1)
    else:
        values = matrices[link]
        _signed(ax, values, f"from {_LAYERS[link[0]]}", f"to {_LAYERS[link[1]]}")
    if link[0] not in "hx":
        _name_rows(ax, model, np.arange(len(values)))
    ax.set_title(link)
    return ax


def assemblies(
    model: TRBM | Stack, n_assemblies: int | None = 12, *, ax: Axes | None = None
) -> list[Axes]:
    """Show the strongest hidden units' weights, and their interactions if there are `hh` links.

    Parameters
    ----------
    model : fitted estimator
        Of a stack, the lowest layer is shown.
    n_assemblies : int or None
        The number of hidden units to show, or None for all.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        One for each panel.
    """
    found = analysis.assemblies(model, n_assemblies)
    order = np.lexsort((-found.weights.max(axis=1), found.membership, found.membership < 0))
    linked = not np.isnan(found.interactions).all()
    axes = panels(ax, columns=1 + linked, size=(10, 4.6))
    _signed(axes[0], found.weights[order], "unit, grouped by assembly", "assembly")
    _name_rows(axes[0], model, order)
    if 0 < (members := np.count_nonzero(found.membership >= 0)) < len(order):
        axes[0].axhline(members - 0.5, color=DATA, lw=0.8)
        axes[0].set_ylabel("unit (below the line: in none)")
    axes[0].set_title("weights" if linked else "weights (no hh links, so no interactions)")
    if linked:
        _signed(axes[1], found.interactions, "earlier assembly", "later assembly")
        axes[1].set_title("interactions (hh)")
    return axes


def _parameters(model: TRBM | Stack) -> dict[str, Array]:
    return (model.layers_[0] if isinstance(model, Stack) else model).parameters_


def _order_of_succession(values: Array) -> list[int]:
    """Order units by greedily chaining the pairs with the highest significant lag-1 correlation.

    Sorting by the time of each unit's peak would draw a diagonal through any noise.
    """
    centred = values - values.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    follows, n_units = centred[:-1].T @ centred[1:], values.shape[1]
    starting = {unit: [unit] for unit in range(n_units)}
    ending = dict(starting)
    chance = min(2 * math.sqrt(math.log(n_units) / len(values)), 0.5)
    pairs = np.argsort(-follows, axis=None, kind="stable")[: np.count_nonzero(follows > chance)]
    for pair in pairs.tolist():
        last, first = divmod(pair, n_units)
        if last in ending and first in starting and ending[last] is not starting[first]:
            chain = ending.pop(last) + starting.pop(first)
            starting[chain[0]] = ending[chain[-1]] = chain
    return [unit for chain in starting.values() for unit in chain]


def _activity(ax: Axes, values: Array, colours: str) -> Any:
    """Draw activity as an image. Frames within one pixel are averaged, so no spike is lost."""
    (n_frames, n_units), (width, height) = values.shape, ax.bbox.size
    crowded = n_frames > width or n_units > height
    # Antialiasing blurs both axes. Repeating each unit's row keeps it from bleeding into the next.
    image = values.T.repeat(min(math.ceil(height / n_units), 8), axis=0) if crowded else values.T
    ax.locator_params(integer=True)
    return ax.imshow(
        image,
        colours,
        aspect="auto",
        origin="lower",
        vmin=0,
        vmax=1,
        extent=(-0.5, n_frames - 0.5, -0.5, n_units - 0.5),
        interpolation="antialiased" if crowded else "nearest",
    )


def _signed(ax: Axes, values: Array, rows: str, columns: str, first_column: int = 0) -> None:
    reach = float(np.nanquantile(np.abs(values), 0.999)) or 1.0
    height, width = values.shape
    image = ax.imshow(
        values,
        "RdBu_r",
        aspect="auto",
        vmin=-reach,
        vmax=reach,
        extent=(first_column - 0.5, first_column + width - 0.5, height - 0.5, -0.5),
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, pad=0.02)
    ax.locator_params(integer=True)
    ax.set(ylabel=rows, xlabel=columns)


def _name_rows(ax: Axes, model: TRBM | Stack, order: Array) -> None:
    if len(order) <= MOST_NAMES:
        names = _unit_names(model)
        ax.set_yticks(range(len(order)), [literal(names[unit]) for unit in order])


def _unit_names(model: TRBM | Stack) -> list[str]:
    """Names of the visible units. A categorical column has one per label or embedding entry."""
    known, names = model._fitted.columns, []
    for place, column in enumerate(model._fitted.model.columns()):
        name = known.names[place] if known.names else str(place)
        if column["embedding"]:
            names += [f"{name}[{entry}]" for entry in range(column["embedding"])]
        else:
            labels = known.labels.get(name, range(column["labels"]))
            names += [f"{name}={label}" for label in labels] or [name]
    return names


def _mosaic(tiles: Array) -> Array:
    """Tiles in a near-square grid, with a blank line between them."""
    across = math.ceil(math.sqrt(len(tiles)))
    padded = np.pad(tiles, ((0, -len(tiles) % across), (0, 1), (0, 1)), constant_values=np.nan)
    rows = padded.reshape(-1, across, *padded.shape[1:]).transpose(0, 2, 1, 3)
    return rows.reshape(-1, across * padded.shape[2])[:-1, :-1]
