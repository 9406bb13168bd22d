"""Thresholds for per-frame scores, set on held-out data and fair to rows with gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._arguments import RandomState, seed_from
from trbm.analysis._sequences import read
from trbm.data import Array
from trbm.estimators import Estimator

_TRIALS = 12  # placements of a recording's gaps on normal data


@dataclass(frozen=True, eq=False)
class Anomalies:
    """One entry per row, in the form of the data."""

    score: Any
    """The log-likelihood of the row's observed entries; NaN if it has none."""
    threshold: Any
    """NaN at the start of a sequence, until the model has a full history."""
    anomalous: Any
    """Whether `score` is below `threshold`."""


def find_anomalies(
    model: Estimator,
    X: Any,
    held_out: Any,
    false_alarm_rate: float = 0.01,
    *,
    random_state: RandomState = 0,
) -> Anomalies:
    """Flag rows of `X` that score lower than all but `false_alarm_rate` of normal rows.

    `held_out` is normal data that the model was not fitted to. A score covers only the observed
    entries, and it drops after a gap, so one threshold cannot serve every row. Each row's threshold
    moves by what the same pattern of gaps does to the scores of `held_out`.
    """
    if not 0 < false_alarm_rate < 1:
        raise ValueError(f"false_alarm_rate must lie between 0 and 1, not {false_alarm_rate}")
    recording, normal = read(X, model), read(held_out, model, "held_out").frames
    data, sequences = recording.given, recording.frames
    gauge = _Gauge(model, normal, seed_from(random_state) or 0)
    margins = np.concatenate([gauge.scores(part) - gauge.allowance(part) for part in normal])
    margins = margins[~np.isnan(margins)]
    if len(margins) * false_alarm_rate < 1:
        raise ValueError(
            f"held_out has {len(margins)} rows with a score, too few for a false_alarm_rate of "
            f"{false_alarm_rate}"
        )
    scores = np.concatenate([gauge.scores(part) for part in sequences])
    thresholds = np.concatenate([gauge.allowance(part) for part in sequences])
    thresholds += np.quantile(margins, false_alarm_rate, method="lower")
    return Anomalies(
        *(data.restore(v, "scores") for v in (scores, thresholds, scores < thresholds))
    )


class _Gauge:
    def __init__(self, model: Estimator, normal: list[Array], seed: int) -> None:
        self._model, self._seed = model, seed
        self._longest_lag = max(max(lags, default=0) for lags in model.lags_.to_dict().values())
        # Drawn, not averaged, so that what fills the gaps of normal data is as noisy as the rest.
        rng = np.random.default_rng(seed)
        filled, spread = model.impute(normal, return_std=True, random_state=seed)
        mean, std = np.concatenate(filled), np.concatenate(spread)
        self._complete = np.where(
            np.array(model.visible_) == "binary",
            rng.random(mean.shape) < mean,
            mean + std * rng.standard_normal(mean.shape),
        )

    def scores(self, frames: Array) -> Array:
        return np.asarray(self._model.score_samples(frames, random_state=self._seed), np.float64)

    def allowance(self, frames: Array) -> Array:
        """For each row, the worst that the gaps in it and before it did to a normal score."""
        allowance, gaps = np.zeros(len(frames)), np.isnan(frames)
        if gaps.any():
            length = max(len(frames), len(self._complete)) + self._longest_lag
            normal = self._complete[np.arange(length) % len(self._complete)]
            whole = self.scores(normal)
            changes = []
            for shift in np.linspace(0, len(self._complete), _TRIALS, endpoint=False, dtype=int):
                rows = (np.arange(len(frames)) + shift + self._longest_lag) % length
                holed = normal.copy()
                holed[rows] = np.where(gaps, np.nan, normal[rows])
                changes.append((self.scores(holed) - whole)[rows])
            allowance = np.min(changes, axis=0)
        allowance[: self._longest_lag] = np.nan
        return allowance
