"""Curves over time, and scatter plots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from trbm._circles import Circles
from trbm._results import Forecast
from trbm.analysis import Anomalies, Backtest, Moments
from trbm.data import Array, as_pandas
from trbm.plot import _axes
from trbm.plot._axes import ALARM, DATA, MODEL, column_of, panels, times_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BOLD_FRAMES = 2000  # with more, bold lines run together
_MOST_MARKED_STEPS = 30
_SHORTEST_NAMED_SHARE = 0.015  # of the axis; names of narrower runs would overlap
_METHOD_STYLES: dict[str, dict[str, Any]] = {
    "model": {"color": MODEL, "lw": 2, "zorder": 3},
    "last": {"color": DATA, "lw": 1},
    "seasonal": {"color": "tab:orange", "lw": 1},
    "mean": {"color": "0.55", "lw": 1, "ls": "--"},
}


def learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """Plot the reconstruction error by epoch and, on a second scale, the held-out score.

    Parameters
    ----------
    model : fitted estimator
        Its `history_` is shown.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if not (history := model.history_):
        raise ValueError("the model has no history_; it was not trained by fit")
    [ax] = panels(ax, size=(7, 3.6))
    errors = [record["reconstruction_error"] for record in history]
    ax.plot(np.arange(1, len(errors) + 1), errors, color=DATA, marker=".")
    ax.set(xlabel="epoch", ylabel="reconstruction error")
    ax.locator_params(axis="x", integer=True)
    scores = np.array([record["validation_score"] for record in history], dtype=np.float64)
    if (scored := np.flatnonzero(~np.isnan(scores))).size:
        right = ax.twinx()
        right.plot(scored + 1, scores[scored], color=MODEL, marker=".")
        right.set_ylabel("held-out score", color=MODEL)
    return ax


def forecast(
    result: Forecast,
    past: Any = None,
    column: int | str = 0,
    *,
    truth: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot a forecast's mean with its 50% and 90% bands.

    An angle is drawn without jumps, on an axis whose labels wrap round.

    Parameters
    ----------
    result : Forecast
        The result of `model.forecast` for one sequence.
    past : sequence, optional
        The frames before it, of which three horizons are shown.
    column : int or str
        The column's position or name.
    truth : sequence, optional
        What really followed.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> table = trbm.datasets.plant_sensors()[:500]
    >>> model = trbm.TRBM(4, lags=2, epochs=3).fit(table)
    >>> ax = trbm.plot.forecast(model.forecast(table, horizon=24), table, "load")
    >>> ax.figure.savefig("tomorrow.png")
    >>> ax.get_ylabel()
    'load'
    """
    [ax] = panels(ax)
    column = _axes.column_name(result.mean, column)
    future = times_of(result.mean, 0 if past is None else len(times_of(past)))
    labels = _axes.labels_of(result.mean, column)
    circle = _circle_of(result, column)
    mean = _unwrapped(column_of(result.mean, column, "result"), circle)
    if past is not None:
        times, values = times_of(past), column_of(past, column, "past", labels)
        shown = times.argsort(kind="stable")[-3 * len(future) :]
        backwards = _unwrapped(np.r_[mean[0], values[shown][::-1]], circle)
        ax.plot(times[shown], backwards[:0:-1], color=DATA, label="past")
        ax.set_xlim(times[shown[0]], future[-1])  # even if the past is missing
    for share, alpha in () if labels else ((0.9, 0.18), (0.5, 0.3)):
        low, high = (column_of(q, column, "result") for q in result.quantile(_central(share)))
        low, high = circle.nearest(low, mean), circle.nearest(high, mean)
        ax.fill_between(future, low, high, color=MODEL, alpha=alpha, lw=0, label=f"{share:.0%}")
    ax.plot(future, mean, color=MODEL, label="mean")
    if truth is not None:
        values = column_of(truth, column, "truth", labels)[: len(future)]
        values = circle.nearest(values, mean[: len(values)])
        ax.plot(future[: len(values)], values, ".", color=DATA, label="truth")
    if circle.is_angle:
        ax.yaxis.set_major_formatter(
            lambda value, _: f"{circle.wrap(np.array(value)).round(9):.4g}"
        )
    return _finish(ax, future, column, labels)


def _circle_of(result: Forecast, column: int | str) -> Circles:
    """The wrap-around range of a forecast's column, which is NaN unless it is an angle."""
    if result._circles is None:
        return Circles(np.array(np.nan), np.array(np.nan))
    names = list(getattr(as_pandas(result.mean), "columns", ()))
    return result._circles[names.index(column) if column in names else column]


def _unwrapped(values: Array, circle: Circles) -> Array:
    """Unwrap angles across gaps, so that the curve does not jump where they wrap round."""
    if not circle.is_angle:
        return values
    result, seen = values.copy(), ~np.isnan(values)
    result[seen] = np.unwrap(values[seen], period=float(circle.period))
    return result


def backtest(
    result: Backtest, column: int | str | None = None, *, ax: Axes | None = None
) -> list[Axes]:
    """Plot error, CRPS and coverage by step ahead, beside those of the naive forecasts.

    Parameters
    ----------
    result : Backtest
        The result of `trbm.analysis.backtest`.
    column : int or str, optional
        One column. By default all are pooled, in units of their standard deviations.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        One for each panel.
    """
    axes, steps = panels(ax, columns=3, size=(11, 3.6)), result.by_step(column)
    for method, measures in steps.items():
        label = f"repeat last {result.period}" if method == "seasonal" else method
        for panel, values in zip(axes, measures.values(), strict=True):
            marker = "." if len(values) <= _MOST_MARKED_STEPS else ""
            ahead = np.arange(1, len(values) + 1)
            panel.plot(ahead, values, marker=marker, label=label, **_METHOD_STYLES[method])
    unit = "standard deviations" if column is None else _axes.quantity(column)
    for panel, title in zip(axes, ("RMS error", "CRPS", "inside the 90% band"), strict=True):
        panel.set(title=title, xlabel="steps ahead", ylim=(0, None))
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes[0].set_ylabel(unit)
    axes[2].axhline(0.9, color="0.85", lw=4, zorder=0)
    axes[2].set_ylim(0, 1.03)
    axes[2].yaxis.set_major_formatter("{x:.0%}")
    axes[2].legend(loc="best", frameon=False)
    return axes


def gaps(
    X: Any, filled: Any, column: int | str = 0, *, std: Any = None, ax: Axes | None = None
) -> Axes:
    """Plot one column with what `impute` put in its gaps.

    Parameters
    ----------
    X : sequence
        The data with its gaps.
    filled : sequence
        The result of `impute`.
    column : int or str
        The column's position or name.
    std : sequence, optional
        The standard deviations from `impute`, for a band of two on either side.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    [ax] = panels(ax)
    column, times = _axes.column_name(X, column), times_of(X)
    labels = _axes.labels_of(filled, column)
    observed, values = column_of(X, column, "X", labels), column_of(filled, column, "filled")
    missing = np.isnan(observed)
    bridged = np.convolve(missing, [1, 1, 1])[1:-1] > 0
    width = 1 if len(times) <= _MOST_BOLD_FRAMES else 0.3
    ax.plot(times, observed, color=DATA, lw=width, label="observed")
    dots: dict[str, Any] = {"marker": ".", "markersize": 3 * width, "markevery": missing.tolist()}
    ax.plot(times, np.where(bridged, values, np.nan), color=MODEL, lw=width, label="filled", **dots)
    if std is not None and not labels:
        reach = np.where(bridged, 2 * column_of(std, column, "std"), np.nan)
        low, high = values - reach, values + reach
        ax.fill_between(times, low, high, color=MODEL, alpha=0.25, lw=0, label="±2 std")
    return _finish(ax, times, column, labels)


def anomalies(result: Anomalies | Any, *, ax: Axes | None = None) -> Axes:
    """Plot scores over time, and mark the alarms.

    Runs of alarms are shaded, and the longest are labelled with the column to blame.

    Parameters
    ----------
    result : Anomalies, array or Series
        The result of `find_anomalies` or of `score_samples`, for one sequence.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    [ax] = panels(ax)
    scores = result.score if isinstance(result, Anomalies) else result
    times, values = times_of(scores), np.asarray(scores, dtype=np.float64)
    ax.plot(times, values, color=DATA, lw=0.7, label="score")
    if isinstance(result, Anomalies):
        flagged = np.asarray(result.anomalous)
        ax.plot(times[flagged], values[flagged], "o", color=ALARM, ms=3, label="anomalous")
        _shade_faults(ax, times, flagged, np.asarray(result.column))
    return _finish(ax, times, "log-likelihood (nats)")


def _shade_faults(ax: Axes, times: Any, lasting: Array, columns: Array) -> None:
    runs = np.flatnonzero(np.diff(np.r_[False, lasting, False])).reshape(-1, 2)
    across = ax.get_xaxis_transform()
    ax.fill_between(times, 0, 1, lasting.tolist(), color=ALARM, alpha=0.12, lw=0, transform=across)
    for start, stop in runs[runs[:, 1] - runs[:, 0] >= len(times) * _SHORTEST_NAMED_SHARE]:
        name = _axes.quantity(Counter(columns[start:stop].tolist()).most_common(1)[0][0])
        middle = times[(start + stop) // 2]
        ax.text(middle, 0.03, name, color=ALARM, rotation=90, ha="center", transform=across)


def moments(data: Moments, model: Moments, *, ax: Axes | None = None) -> list[Axes]:
    """Plot a model's rates and correlations against the data's.

    For spikes, a fourth panel shows how many fall in one frame.

    Parameters
    ----------
    data, model : Moments
        The two results of `compare_moments`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    list of matplotlib.axes.Axes
        One for each panel.
    """
    titles = "rates", "pairwise correlations", f"correlations at lag {data.lag}"
    counted = data.population is not None and model.population is not None
    axes = panels(ax, columns=3 + counted, size=(10 + 3.3 * counted, 3.5))
    ours, theirs = data.values(), model.values()
    for panel, title, (name, r) in zip(axes, titles, data.agreement(model).items(), strict=False):
        x, y = ours[name], theirs[name]
        panel.text(0.04, 0.96, f"r = {r:.2f}", va="top", transform=panel.transAxes)
        panel.plot(x, y, ".", color=MODEL, ms=4, alpha=0.8 if len(x) < 300 else 0.3, mew=0)
        ends = (*panel.get_xlim(), *panel.get_ylim())
        limits = (min(ends), max(ends))
        panel.plot(limits, limits, color=DATA, lw=0.7)
        panel.locator_params(nbins=4)
        panel.set(title=title, xlabel="data", ylabel="model", xlim=limits, ylim=limits, aspect=1)
    if counted:
        for label, colour, found in (("data", DATA, data), ("model", MODEL, model)):
            shares = np.asarray(found.population)
            axes[3].plot(np.where(shares > 0, shares, np.nan), ".-", color=colour, label=label)
        axes[3].set(title="population count", xlabel="spikes in a frame", ylabel="share of frames")
        axes[3].set(yscale="log", box_aspect=1)
        axes[3].locator_params(axis="x", integer=True)
        axes[3].legend(frameon=False)
    return axes


def _central(share: float) -> list[float]:
    return [(1 - share) / 2, (1 + share) / 2]


def _finish(ax: Axes, times: Any, quantity: int | str, labels: Sequence[Any] = ()) -> Axes:
    if 0 < len(labels) <= _axes.MOST_NAMES:
        ax.set_yticks(range(len(labels)), list(map(_axes.literal, labels)))
    _axes.label_time(ax, times)
    ax.set_ylabel(_axes.quantity(quantity))
    _axes.legend(ax)
    return ax
