"""Alarms, calibrated on held-out normal data."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._arguments import Auto, RandomState, is_auto, seed_from, whole_number
from trbm._progress import Progress
from trbm.analysis._alarms import column_evidence
from trbm.analysis._evidence import BLOCK, NormalScores, normal_quantile, places_in
from trbm.analysis._gaps import TRIALS, GapTrials
from trbm.analysis._sequences import Recording, longest_lag, on_arrays, read
from trbm.analysis._signals import Rows, Signal, driven_by_inputs, signals
from trbm.data import Array, is_on_times
from trbm.estimators import Estimator


@dataclass(frozen=True, eq=False)
class Anomalies:
    """One entry per row, in the form of the data. A row is judged by itself and earlier rows."""

    score: Any
    """The log-likelihood of the row's observed entries; NaN if it has none."""
    threshold: Any
    """Infinite where `evidence` exceeds 1, and NaN for the first rows of a sequence."""
    anomalous: Any
    """Whether `score` is below `threshold`."""
    column: Any = None
    """The column most to blame, by label or position; None or -1 if the row says nothing."""
    evidence: Any = None
    """That of the most suspect column's recent rows, over what it takes to raise an alarm."""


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
    """Flag the rows of `X` that are improbable, or that end a run of rows unlike normal ones.

    `held_out` is normal data that the model was not fitted to. About `false_alarm_rate` of normal
    rows are flagged, or fewer. Evidence is gathered over up to `window` rows. `inputs` also serve
    `held_out` if both are tables on times; otherwise give `held_out_inputs`.
    """
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"false_alarm_rate must lie between 0 and 1, not {false_alarm_rate}")
    longest = None if is_auto(window) else whole_number("window", window, 1)
    model, seed = copy.copy(model), seed_from(random_state) or 0
    watched = read(X, model, "X", inputs)
    if held_out_inputs is None and inputs is not None:
        if not is_on_times(inputs) or not is_on_times(held_out):
            raise ValueError("give held_out_inputs, unless held_out and inputs are tables on times")
        held_out_inputs = inputs
    normal = read(held_out, model, "held_out", held_out_inputs)
    plain = on_arrays(model)
    trials = GapTrials(plain, normal, seed)
    with Progress(model.verbose) as progress:
        normal_rows, normal_scores, normal_allowance = _examine(
            plain, normal, trials, lambda done: progress("held-out data", done, TRIALS)
        )
        margins = normal_scores - normal_allowance
        n_rows = int(np.count_nonzero(~np.isnan(margins)))
        if n_rows * false_alarm_rate < 1:
            raise ValueError(
                f"held_out has {n_rows} rows with a score, too few for a false_alarm_rate of "
                f"{false_alarm_rate}"
            )
        if longest is not None and longest > n_rows:
            raise ValueError(f"held_out has {n_rows} rows with a score, too few for that window")
        rows, scores, allowance = _examine(
            plain, watched, trials, lambda done: progress("scoring", done, TRIALS)
        )
        windows = _windows(longest or min(BLOCK, max(n_rows // 2, 1)))
        found = signals(plain, normal_rows, rows)
        evidence, column = _weigh(found, normal_rows, rows, windows, false_alarm_rate / 2, progress)
    threshold = allowance + _lowest_normal(margins, false_alarm_rate / 2)
    evidence[np.isnan(scores + allowance)], column[np.isnan(scores)] = np.nan, -1
    threshold[evidence > 1] = np.inf
    if any(sequence.table is not None for sequence in watched.given.sequences):
        column = np.fromiter([*watched.labels(), None], object)[column]
    results = {"log_likelihood": scores, "threshold": threshold, "anomalous": scores < threshold}
    results |= {"column": column, "evidence": evidence}
    return Anomalies(*(watched.given.restore(x, "scores", name) for name, x in results.items()))


def _examine(
    model: Estimator, recording: Recording, trials: GapTrials, report: Callable[[int], None]
) -> tuple[Rows, Array, Array]:
    """With each row's score, and the worst that its gaps and those before it could do to that."""
    lengths = list(map(len, recording.frames))
    predicted, scores = trials.answers(recording.frames, recording.inputs)
    added_variance, allowance = trials.effects(recording, report)
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    # A sequence may begin anywhere, so its first rows are not judged by their predictions.
    first = places_in(sequence) < max(longest_lag(model, besides="own"), min(longest_lag(model), 1))
    predicted[first] = allowance[first] = np.nan
    values = np.concatenate(recording.frames, dtype=np.float64)
    driven = driven_by_inputs(model, recording)
    return (
        Rows(values, sequence, predicted, added_variance, model.visible_, driven),
        scores,
        allowance,
    )


def _windows(longest: int) -> list[int]:
    return [
        *(4**power for power in range(longest.bit_length()) if 4**power <= longest / 2),
        longest,
    ]


def _lowest_normal(margins: Array, rate: float) -> float:
    margins = margins[~np.isnan(margins)]
    if margins.min() == margins.max():
        return float(margins[0])
    return NormalScores(margins).value_at(normal_quantile(rate))


def _weigh(
    found: list[Signal],
    normal: Rows,
    watched: Rows,
    windows: list[int],
    rate: float,
    progress: Progress,
) -> tuple[Array, Array]:
    """Each row's strongest evidence, over what only `rate` of normal rows reach, and its column."""
    n_columns = normal.values.shape[1]
    limit = -normal_quantile(rate / (2 * len(found) * n_columns))
    usual, evidence, blame = np.zeros(len(normal.values)), *np.zeros((2, len(watched.values)))
    column = np.isnan(watched.values).argmin(axis=1)
    for place in range(n_columns):
        progress("gathering evidence", place, n_columns)
        known, own = column_evidence(found, (normal, watched), place, windows, limit)
        column[own.blame > blame] = place
        usual, evidence = np.maximum(usual, known.strength), np.maximum(evidence, own.strength)
        blame = np.maximum(blame, own.blame)
    # Sums of rare events are far from normal, which the held-out rows themselves reveal.
    return evidence / max(limit, np.quantile(usual, 1 - rate, method="higher")), column
