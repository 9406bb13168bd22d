"""A detector's verdicts on whole recordings."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._arguments import Auto, RandomState
from trbm.data import is_on_times
from trbm.estimators import Estimator


@dataclass(frozen=True, eq=False)
class Anomalies:
    """One entry per row, in the form of the data. A row is judged by itself and earlier rows."""

    score: Any
    """The log-likelihood of the row's observed entries; NaN if it has none."""
    anomalous: Any
    """Whether `evidence` exceeds 1."""
    column: Any
    """The column most to blame, by label or position; None or -1 if the row is empty."""
    evidence: Any
    """The largest test statistic divided by its alarm threshold. It is NaN for an empty row
    and for the first rows of a sequence."""


def find_anomalies(
    model: Estimator,
    X: Any,
    held_out: Any,
    false_alarm_rate: float = 0.01,
    *,
    window: int | Auto = "auto",
    inputs: Any = None,
    held_out_inputs: Any = None,
    random_state: RandomState = 0,
) -> Anomalies:
    """Flag the rows of `X` that a `Detector` would, starting afresh with each sequence.

    Parameters
    ----------
    model : fitted TRBM or RTRBM
        A model of normal data.
    X : sequences
        The data to watch.
    held_out : data
        Normal data that the model was not fitted to, which sets the limits.
    false_alarm_rate : float
        About this share of normal rows is flagged.
    window : int or "auto"
        The longest moving average that is watched, in rows.
    inputs, held_out_inputs : sequences, optional
        Covariates. `inputs` also serve `held_out` if both are tables indexed by time.
    random_state : int, optional
        For scores that need annealing. The flags do not depend on it.

    Returns
    -------
    Anomalies
        Each row's score, flag and evidence, and the column most to blame.
    """
    if held_out_inputs is None and inputs is not None:
        if not is_on_times(inputs) or not is_on_times(held_out):
            raise ValueError("give held_out_inputs, unless held_out and inputs are tables on times")
        held_out_inputs = inputs
    model = copy.copy(model)  # a snapshot, in case another thread refits the model
    data, _ = model._snapshot(X, None, inputs)
    detector = model.detector(held_out, false_alarm_rate, window=window, inputs=held_out_inputs)
    with model._running() as run:
        anomalous, column, evidence = detector._detector.scan(data.view(), run)
    for sequence in data.sequences:
        if sequence.table is not None and sequence.columns is not None:
            labels = sequence.table.columns[sequence.columns]
            column = np.fromiter([*labels, None], object)[column]
            break
    results = {"anomalous": anomalous.astype(bool), "column": column, "evidence": evidence}
    return Anomalies(
        model.score_samples(X, inputs=inputs, random_state=random_state),
        **{name: data.restore(values, "scores", name) for name, values in results.items()},
    )
