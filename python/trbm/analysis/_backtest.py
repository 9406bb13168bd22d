"""Rolling forecasts, scored beside naive ones."""

import copy
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from trbm._arguments import Auto, RandomState, is_auto, seed_from, whole_number
from trbm._circles import Circles
from trbm._progress import track
from trbm.analysis._naive import NaiveForecasts
from trbm.analysis._sequences import Recording, longest_lag, on_arrays, read
from trbm.data import Array, Dataset
from trbm.estimators import Estimator

_BAND = (0.05, 0.95)
_PAST = 2000  # frames that a forecast sees, beyond the model's longest lag


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """The scores of rolling forecasts, as `backtest` returns them. Printing it gives a summary.

    Each measure maps a method to an array, horizon x columns. The methods are "model", "last" (the
    last value observed), "seasonal" (the last period, repeated) and "mean". "seasonal" is absent if
    there is no period, and a cell that was never observed is NaN.
    """

    error: dict[str, Array]
    """The root mean square error of the mean, in the data's units."""
    crps: dict[str, Array]
    """The continuous ranked probability score, in the data's units. Lower is better."""
    coverage: dict[str, Array]
    """The share of values inside the 90% band."""
    columns: list[Any]
    """The names or positions of the columns that were scored."""
    scale: Array
    """Each column's standard deviation before the first forecast, or 1 if it was constant."""
    period: int | None
    """The period of the seasonal forecast in frames, or None if there was none."""
    origins: list[tuple[int, int]]
    """The sequence and the first frame of each forecast."""

    def by_step(self, column: Any = None) -> dict[str, dict[str, Array]]:
        """The scores for each step ahead.

        Parameters
        ----------
        column : int or str, optional
            One column. By default all are pooled, in units of their `scale`.

        Returns
        -------
        dict
            For each method, arrays of its "error", "crps" and "coverage" over the horizon.
        """
        return self._averaged(column, axis=1)

    def summary(self, column: Any = None) -> dict[str, dict[str, float]]:
        """The scores, averaged over the horizon.

        Parameters
        ----------
        column : int or str, optional
            One column. By default all are pooled, in units of their `scale`.

        Returns
        -------
        dict
            For each method, its "error", "crps" and "coverage".
        """
        return {
            method: {name: float(value) for name, value in measures.items()}
            for method, measures in self._averaged(column, axis=None).items()
        }

    @property
    def error_ratio(self) -> float:
        """The model's error divided by the best naive forecast's. Below 1, the model wins."""
        return self.error_ratio_of(None)

    def error_ratio_of(self, column: Any) -> float:
        """`error_ratio` for one column.

        Parameters
        ----------
        column : int or str
            The column's position or name.

        Returns
        -------
        float
            The model's error divided by that of the best naive forecast.
        """
        errors = {method: measures["error"] for method, measures in self.summary(column).items()}
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.divide(errors.pop("model"), min(errors.values())))

    def __repr__(self) -> str:
        lines = [f"{'':10}{'error':>8}{'crps':>8}{'coverage':>10}"]
        for method, found in self.summary().items():
            lines += [
                f"{method:10}{found['error']:8.3f}{found['crps']:8.3f}{found['coverage']:10.0%}"
            ]
        return "\n".join(lines)

    def _averaged(self, column: Any, axis: int | None) -> dict[str, dict[str, Array]]:
        chosen, scale = slice(None), self.scale
        if column is not None:
            if column not in self.columns and column not in range(len(self.columns)):
                raise ValueError(f"the backtest has no column {column!r}")
            place = self.columns.index(column) if column in self.columns else column
            chosen, scale = slice(place, place + 1), np.ones(1)
        return {
            method: {
                "error": np.sqrt(_mean((self.error[method][:, chosen] / scale) ** 2, axis)),
                "crps": _mean(self.crps[method][:, chosen] / scale, axis),
                "coverage": _mean(self.coverage[method][:, chosen], axis),
            }
            for method in self.error
        }


def backtest(
    model: Estimator,
    X: Any,
    horizon: int,
    *,
    start: Any = 0.5,
    period: int | Auto = "auto",
    n_origins: int = 50,
    n_samples: int = 200,
    lengths: Any = None,
    inputs: Any = None,
    random_state: RandomState = 0,
) -> Backtest:
    """Forecast from many points in `X`, each time given only the past, and score the forecasts.

    Naive forecasts are scored beside the model's. Their bands are normal distributions with the
    spread of their errors before `start`. Categorical columns are not scored. For an angle, the
    truth and the paths are taken at the turn nearest to the forecast's mean.

    Parameters
    ----------
    model : fitted estimator
        It must not have been trained on the frames after `start`.
    X : data
        One or several sequences, with the frames before `start` too.
    horizon : int
        The number of frames in each forecast.
    start : float, int or time
        Where forecasts begin in each sequence: a fraction of its length, a frame number or a time.
    period : int or "auto"
        The period of the seasonal forecast in frames, or 1 for none. By default it is detected in
        the data before `start`.
    n_origins : int
        The most forecasts to make, spread evenly.
    n_samples : int
        The number of paths in each forecast.
    lengths, inputs : optional
        The lengths and covariates of `X`, as for `fit`.
    random_state : int or Generator, optional
        The seed of the paths.

    Returns
    -------
    Backtest
        Error, CRPS and coverage for each method, step ahead and column.

    Examples
    --------
    >>> table = trbm.datasets.plant_sensors()[:800]
    >>> model = trbm.TRBM(4, epochs=3, random_state=0).fit(table[:600])
    >>> result = trbm.analysis.backtest(model, table, horizon=6, start=600, period=24, n_origins=10)
    >>> sorted(result.error), result.error["model"].shape
    (['last', 'mean', 'model', 'seasonal'], (6, 3))
    """
    horizon, n_origins = (
        whole_number("horizon", horizon, 1),
        whole_number("n_origins", n_origins, 1),
    )
    n_samples = whole_number("n_samples", n_samples, 2)
    model, rng = copy.copy(model), np.random.default_rng(seed_from(random_state))
    data, plain = read(X, model, "X", inputs, lengths), on_arrays(model)
    starts = _first_origins(data.given, start)
    origins = _spread_origins(data, starts, horizon, n_origins)
    scored = np.flatnonzero(np.array(plain.visible_) != "categorical")
    if not scored.size:
        raise ValueError("a backtest needs a column that is not categorical")
    circles = Circles.of(plain._fitted.model.columns())[scored]
    naive = NaiveForecasts(
        [frames[:first, scored] for frames, first in zip(data.frames, starts, strict=True)],
        None if is_auto(period) else whole_number("period", period, 1),
        circles,
    )
    reach = _PAST + max(longest_lag(plain), naive.period)
    totals: dict[str, Array] = {}
    counts = np.zeros((horizon, len(scored)))
    for number, origin in track(origins, "backtesting", model.verbose):
        first, frames = max(origin - reach, 0), data.frames[number]
        known = data.inputs[number][first : origin + horizon] if data.inputs else None
        ours = plain.forecast(
            frames[first:origin], horizon, inputs=known, n_samples=n_samples, random_state=rng
        )
        theirs = naive.paths(frames[first:origin, scored], horizon, n_samples)
        forecasts = {"model": (ours.mean[:, scored], ours.samples[..., scored])}
        forecasts |= {method: (paths.mean(axis=0), paths) for method, paths in theirs.items()}
        truth = frames[origin : origin + horizon, scored].astype(np.float64)
        seen = ~np.isnan(truth + forecasts["mean"][0])
        counts += seen
        for method, (mean, paths) in forecasts.items():
            measures = _measures(mean, circles.nearest(paths, mean), circles.nearest(truth, mean))
            totals[method] = totals.get(method, 0) + np.where(seen, measures, 0)
    if not counts.any():
        raise ValueError("no column is observed both before and after start")
    means = {method: total / np.where(counts, counts, np.nan) for method, total in totals.items()}
    labels, numbers = data.labels(), np.flatnonzero(data.given.lengths)
    return Backtest(
        error={method: np.sqrt(mean[0]) for method, mean in means.items()},
        crps={method: mean[1] for method, mean in means.items()},
        coverage={method: mean[2] for method, mean in means.items()},
        columns=[labels[column] for column in scored],
        scale=np.where(naive.spread > 0, naive.spread, 1),
        period=naive.period if naive.period > 1 else None,
        origins=[(int(numbers[number]), origin) for number, origin in origins],
    )


def _measures(mean: Array, paths: Array, truth: Array) -> Array:
    """Each cell's squared error, unbiased ensemble CRPS, and whether the band covers the truth."""
    n, ordered = len(paths), np.sort(paths - truth, axis=0)
    half_mean_distance = np.tensordot(2 * np.arange(n) - n + 1, ordered, 1) / (n * (n - 1))
    low, high = np.quantile(ordered, _BAND, axis=0)
    crps = np.abs(ordered).mean(axis=0) - half_mean_distance
    return np.array([(mean - truth) ** 2, crps, (low <= 0) & (high >= 0)])


def _mean(values: Array, axis: int | None) -> Array:
    counts = np.sum(~np.isnan(values), axis)
    return np.asarray(np.nansum(values, axis) / np.where(counts, counts, np.nan))


def _first_origins(data: Dataset, start: Any) -> list[int]:
    """`start` as a frame of each sequence that has any."""
    sequences = [sequence for sequence in data.sequences if len(sequence.frames)]
    if isinstance(start, float):
        if not 0 < start < 1:
            raise ValueError(f"start, as a share, must lie between 0 and 1, not {start}")
        return [max(int(start * len(sequence.frames)), 1) for sequence in sequences]
    if isinstance(start, Integral):
        return [whole_number("start", start, 1)] * len(sequences)
    firsts = []
    for sequence in sequences:
        if sequence.timeline is None:
            raise TypeError(f"start must be a share or a frame's number, not {start!r}")
        firsts.append(max(sequence.timeline.first_from(start), 1))
    return firsts


def _spread_origins(
    data: Recording, starts: list[int], horizon: int, count: int
) -> list[tuple[int, int]]:
    """One forecast origin in each of `count` equal stretches, offset to avoid seasonal aliasing."""
    room = np.array([len(frames) - horizon + 1 for frames in data.frames]) - starts
    ends = np.cumsum(room.clip(0))
    if not ends[-1]:
        raise ValueError(
            f"X has {max(room.max() + horizon - 1, 0)} frames after start, "
            f"too few for a horizon of {horizon}; start is frame {starts[room.argmax()]}"
        )
    bounds = np.linspace(0, ends[-1], min(count, ends[-1]) + 1).astype(int)
    places = np.random.default_rng(0).integers(bounds[:-1], bounds[1:])
    numbers = np.searchsorted(ends, places, side="right")
    frames = np.array(starts)[numbers] + places - (ends - room)[numbers]
    return list(zip(numbers.tolist(), frames.tolist(), strict=True))
