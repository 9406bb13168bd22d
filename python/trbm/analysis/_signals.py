"""For each column, the series in which a fault would show."""

from dataclasses import dataclass

import numpy as np

from trbm.analysis._sequences import Recording
from trbm.data import Array
from trbm.estimators import Estimator

_ROWS_PER_COLUMN = 10  # complete held-out rows that it takes to relate the columns
_MOST_UNEXPLAINED = 0.25  # of a column's variance; a weaker relation adds little, and may be chance
_GAP_CAUTION = 1.5  # the variance that gaps add is measured on few trials


@dataclass(frozen=True)
class Rows:
    """A recording's sequences end to end, with what the model made of them."""

    values: Array
    sequence: Array  # the number of each row's
    predicted: Array
    added_variance: Array  # of each prediction, by gaps
    kinds: list[str]  # of the columns
    driven: Array  # what the inputs alone lead the model to expect


@dataclass(frozen=True)
class Signal:
    """Rows x columns, NaN where it says nothing."""

    normal: Array
    watched: Array
    is_level: bool = False  # it may wander out of the normal range, so ranks would mislead
    drift: Array | None = None  # see `Gauge`


def driven_by_inputs(model: Estimator, recording: Recording) -> Array:
    if recording.inputs is None:
        return np.zeros(1)
    unseen = [np.full(frames.shape, np.nan) for frames in recording.frames]
    return np.concatenate(model.predict(unseen, inputs=recording.inputs))


def signals(model: Estimator, normal: Rows, watched: Rows) -> list[Signal]:
    """Errors of prediction; sizes of steps, which a frozen or noisy sensor changes; and levels,
    to which a model may adapt, alone and given the other columns."""
    labels = np.array(normal.kinds) == "categorical"
    both = normal, watched
    errors = [np.where(labels, np.sign(e) ** 2, e) for e in (r.values - r.predicted for r in both)]
    steps = [np.where(labels, np.sign(size), size) for size in map(_step_sizes, both)]
    levels = [np.where(labels, np.nan, rows.values - rows.driven) for rows in both]
    # The usual error is taken mostly from the rows whose predictions no gap has spoiled.
    overall = _mean(errors[0] ** 2)
    overall[overall == 0] = 1
    usual = _mean(errors[0] ** 2, (overall / (overall + normal.added_variance)) ** 2)
    usual[usual == 0] = 1
    for error, rows in zip(errors, both, strict=True):
        error /= np.sqrt(usual + _GAP_CAUTION * np.where(labels, 0, rows.added_variance))
    return [
        Signal(errors[0], errors[1]),
        Signal(steps[0], steps[1]),
        Signal(levels[0], levels[1], True, _drift_since_training(model, normal.values)),
        *_given_the_others(*levels),
    ]


def _mean(values: Array, weights: Array | float = 1) -> Array:
    seen = weights * ~np.isnan(values)
    return np.asarray(np.nansum(values * seen, axis=0) / np.maximum(seen.sum(axis=0), 1e-300))


def _variance(values: Array) -> Array:
    return _mean((values - _mean(values)) ** 2)


def _step_sizes(rows: Rows) -> Array:
    sizes = np.abs(np.diff(rows.values, axis=0, prepend=np.nan))
    sizes[np.diff(rows.sequence, prepend=-1) != 0] = np.nan
    return sizes


def _drift_since_training(model: Estimator, values: Array) -> Array:
    """Levels that the training data had are normal too, though the held-out rows lack them."""
    parameters = model._fitted.model.layer(0).parameters()
    if "center" not in parameters:
        return np.zeros(values.shape[1])
    moved = (_mean(values) - parameters["center"]) ** 2
    wider = (parameters["scale"] ** 2 - _variance(values)).clip(0)
    is_linear = [one["bend"] == 0 for one in model._fitted.model.columns()]
    standardised = ((parameters["center"] != 0) | (parameters["scale"] != 1)) & is_linear
    return np.asarray(standardised * (moved + wider))


def _given_the_others(normal: Array, watched: Array) -> list[Signal]:
    """What a regression on the other columns leaves. Each half of the normal rows is judged by
    the other's regression, which exposes columns that only seem related because both wander."""
    used = np.flatnonzero((np.isnan(normal).mean(axis=0) < 0.5) & (_variance(normal) > 0))
    complete = np.flatnonzero(~np.isnan(normal[:, used]).any(axis=1))
    if len(used) < 2 or len(complete) < _ROWS_PER_COLUMN * len(used):
        return []
    scale = np.sqrt(_variance(normal[:, used]))
    normal_rest, watched_rest = np.full(normal.shape, np.nan), np.full(watched.shape, np.nan)
    watched_rest[:, used] = 0
    halves = np.array_split(complete, 2)
    for fitted, judged in (halves, halves[::-1]):
        rows = normal[np.ix_(fitted, used)] / scale
        precision = np.linalg.inv(np.cov(rows.T) + 1e-4 * np.eye(len(used)))
        regression, mean = precision / precision.diagonal(), rows.mean(axis=0)
        normal_rest[np.ix_(judged, used)] = (
            normal[np.ix_(judged, used)] / scale - mean
        ) @ regression
        watched_rest[:, used] += (watched[:, used] / scale - mean) @ regression / 2
    normal_rest[:, _variance(normal_rest) > _MOST_UNEXPLAINED] = np.nan
    return [Signal(normal_rest, watched_rest, is_level=True)]
