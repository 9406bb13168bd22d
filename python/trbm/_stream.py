"""Filtering frame by frame."""

import warnings
from typing import Any

import numpy as np

from trbm import _core
from trbm._arguments import Auto, RandomState, core_options, seed_from, whole_number
from trbm._results import Forecast, forecast_of
from trbm.data import (
    Array,
    Columns,
    Dataset,
    as_numbers,
    as_pandas,
    find_columns,
    is_pandas,
    is_sparse,
    to_numbers,
)

_NO_INPUTS = np.empty(0)


def _as_row(value: Any, known: Columns, what: str) -> Array:
    value = as_pandas(value)
    if known.labels and is_pandas(value, "Series"):
        value = value.to_frame().T.infer_objects()
    if known.labels and is_pandas(value):
        places = find_columns(value.columns, known.names, what)
        value = to_numbers(value, places, known.with_labels_of(value, places), what)
    if is_pandas(value) and len(value) == 1:
        value = value.iloc[0]
    if is_pandas(value, "Series"):
        named = value.iloc[find_columns(value.index, known.names, what)]
        value = named.to_numpy(np.float64, na_value=np.nan)
    row = as_numbers(value.toarray() if is_sparse(value) else value, what)
    if row.ndim != 1 and row.shape[:-1] != (1,):
        raise ValueError(f"{what} must be one row of values, but has shape {row.shape}")
    return row


def frame_as_row(frame: Any, columns: Columns) -> Array:
    return _as_row(frame, columns, "the frame")


def inputs_as_row(inputs: Any, columns: Columns) -> Array:
    return _NO_INPUTS if inputs is None else _as_row(inputs, Columns(columns.input_names), "inputs")


class Stream:
    """The state of one live sequence, which `model.stream()` makes.

    Any number of streams may share a model, on any threads. A pickle holds the model and the
    sequence so far.
    """

    def __init__(self, model: _core.Model, columns: Columns, threads: int = 0) -> None:
        self._stream = _core.Stream(model, columns.names or [])
        self._columns, self._threads = columns, threads
        self._kinds = model.columns()

    def step(self, frame: Any, inputs: Any = None) -> Array:
        """Advance by one frame. A frame that is refused changes nothing.

        Parameters
        ----------
        frame : 1-D array or Series
            A Series is matched by name. NaN means missing.
        inputs : 1-D array or Series, optional
            The covariates of this frame.

        Returns
        -------
        array
            The frame's hidden probabilities, identical to its row of `filter`.
        """
        return self._stream.step(
            frame_as_row(frame, self._columns), inputs_as_row(inputs, self._columns)
        )

    def score(self, frame: Any, inputs: Any = None) -> float:
        """Score a frame as the next one, without advancing.

        Parameters
        ----------
        frame, inputs : 1-D array or Series
            As for `step`.

        Returns
        -------
        float
            Its log-probability in nats, or NaN if it has no observed entry.
        """
        score, converged = self._stream.score(
            frame_as_row(frame, self._columns), inputs_as_row(inputs, self._columns)
        )
        if not converged:
            warnings.warn(
                "annealing reached its budget before its two directions agreed: the score is the "
                "pessimistic figure, and score_samples can anneal for longer",
                stacklevel=2,
            )
        return score

    def predict(self, inputs: Any = None) -> Array:
        """Predict the next frame, without advancing.

        Parameters
        ----------
        inputs : 1-D array or Series, optional
            The covariates of the next frame.

        Returns
        -------
        array
            Its expected values, in the order of the model's columns.
        """
        return self._stream.predict(inputs_as_row(inputs, self._columns))

    def forecast(
        self,
        horizon: int,
        inputs: Any = None,
        *,
        n_samples: int | Auto = "auto",
        gibbs_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Forecast:
        """Forecast from the frames so far, without advancing.

        Parameters
        ----------
        horizon : int
            How many frames to forecast.
        inputs : 2-D array or DataFrame, optional
            The covariates of those frames.
        n_samples, gibbs_steps : int or "auto"
            As for the model's `forecast`.
        random_state : int, optional
            By default the seed is fixed.

        Returns
        -------
        Forecast
            Of arrays, in the order of the model's columns.
        """
        horizon = whole_number("horizon", horizon, 1)
        options = core_options(horizon=horizon, n_samples=n_samples, gibbs_steps=gibbs_steps)
        known = Dataset()
        if inputs is not None:
            known = Dataset.read(inputs, None, None, Columns(self._columns.input_names), "inputs")
        run = _core.Run(self._threads, seed_from(random_state), None)
        mean, paths = self._stream.forecast(known.view(), run, **options)
        return forecast_of(mean, paths.reshape(-1, *mean.shape), self._kinds)

    def reset(self) -> None:
        """Start a new sequence."""
        self._stream.reset()
