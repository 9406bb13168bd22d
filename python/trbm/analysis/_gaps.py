"""What gaps, and the start of a sequence, do to a model's predictions and scores."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from trbm.analysis._sequences import Recording, longest_lag
from trbm.data import Array
from trbm.estimators import Estimator

TRIALS = 12  # placements of a recording's gaps on normal data


class GapTrials:
    """Lays a recording's gaps on normal data, and measures what changes."""

    def __init__(self, model: Estimator, normal: Recording, seed: int) -> None:
        self._model, self._normal, self._seed = model, normal, seed
        self._memory = longest_lag(model)

    def answers(self, frames: list[Array], inputs: list[Array] | None) -> tuple[Array, Array]:
        """Each row's prediction and log-likelihood, end to end."""
        predicted = self._model.predict(frames, inputs=inputs, random_state=self._seed)
        scores = self._model.score_samples(frames, inputs=inputs, random_state=self._seed)
        return np.concatenate(predicted, dtype=np.float64), np.concatenate(scores)

    def effects(self, recording: Recording, report: Callable[[int], None]) -> tuple[Array, Array]:
        """The variance added to each prediction, and the worst change to each row's score."""
        patterns = [self._pattern(frames) for frames in recording.frames]
        distinct = {pattern.tobytes(): pattern for pattern in patterns if len(pattern)}
        variance, worst = self._try(list(distinct.values()), report) if distinct else ([], [])
        places = {key: place for place, key in enumerate(distinct)}
        variances = [np.zeros(frames.shape) for frames in recording.frames]
        changes = [np.zeros(len(frames)) for frames in recording.frames]
        for pattern, own_variance, own_change in zip(patterns, variances, changes, strict=True):
            if len(pattern):
                place = places[pattern.tobytes()]
                own_variance[: len(pattern)], own_change[: len(pattern)] = (
                    variance[place],
                    worst[place],
                )
        return np.concatenate(variances), np.concatenate(changes)

    def _pattern(self, frames: Array) -> Array:
        """The gaps of the rows that lack something: without gaps, only a full past."""
        gaps = np.isnan(frames)
        return np.asarray(gaps if gaps.any() else gaps[: self._memory])

    def _try(
        self, patterns: list[Array], report: Callable[[int], None]
    ) -> tuple[list[Array], list[Array]]:
        lengths = list(map(len, patterns))
        shifts = self._memory + np.linspace(0, len(self._complete), TRIALS, False, dtype=int)
        frames, inputs = self._rows(np.arange(shifts[-1] + max(lengths)))
        predicted, scores = self.answers([frames], None if inputs is None else [inputs])
        variance = np.zeros((sum(lengths), frames.shape[1]))
        worst = np.full(sum(lengths), np.inf)
        for trial, shift in enumerate(shifts):
            report(trial)
            holed = [np.where(gaps, np.nan, frames[shift : shift + len(gaps)]) for gaps in patterns]
            known = None if inputs is None else [inputs[shift : shift + n] for n in lengths]
            rows = np.concatenate([shift + np.arange(n) for n in lengths])
            with_gaps = self.answers(holed, known)
            variance += (with_gaps[0] - predicted[rows]) ** 2 / TRIALS
            worst = np.minimum(worst, with_gaps[1] - scores[rows])
        ends = np.cumsum(lengths)[:-1]
        return np.split(variance, ends), np.split(worst, ends)

    def _rows(self, rows: Array) -> tuple[Array, Array | None]:
        """Of the normal data, repeated as often as it takes."""
        rows, inputs = rows % len(self._complete), self._normal.inputs
        return self._complete[rows], np.concatenate(inputs)[rows] if inputs else None

    @cached_property
    def _complete(self) -> Array:
        """Its own gaps are drawn, not averaged, so that they are as noisy as the rest."""
        parts = []
        for number, frames in enumerate(self._normal.frames):
            inputs = self._normal.inputs[number] if self._normal.inputs else None
            if np.isnan(frames).any():
                frames = self._model.sample(
                    len(frames), clamp=frames, inputs=inputs, random_state=self._seed
                )
            parts.append(frames)
        return np.concatenate(parts, dtype=np.float64)
