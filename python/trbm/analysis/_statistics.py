"""How well a model describes a recording, in the terms that neuroscientists compare."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._arguments import RandomState, seed_from, whole_number
from trbm._progress import track
from trbm.analysis._sequences import on_arrays, read
from trbm.data import Array
from trbm.estimators import Estimator

_MOST_SPIKES = 10_000  # of a unit in a frame; larger whole numbers are some other quantity


@dataclass(frozen=True, eq=False)
class Moments:
    """Rates and Pearson correlations, which are NaN for a unit that never varies."""

    rates: Array
    """Each unit's mean per frame."""
    pairwise: Array
    """Units x units, within a frame."""
    lagged: Array
    """Earlier x later units, `lag` frames apart within a sequence."""
    lag: int
    """The distance in frames of the `lagged` correlations."""
    population: Array | None = None
    """The share of complete frames with 0, 1, 2... spikes in all; None unless data are counts."""

    def values(self) -> dict[str, Array]:
        """The statistics as flat arrays.

        Returns
        -------
        dict
            "rates", "pairwise" with each pair once, and "lagged".
        """
        pairs = np.triu_indices(len(self.rates), 1)
        return {
            "rates": self.rates,
            "pairwise": self.pairwise[pairs],
            "lagged": self.lagged.ravel(),
        }

    def agreement(self, other: "Moments") -> dict[str, float]:
        """How well two sets of statistics agree.

        Parameters
        ----------
        other : Moments
            Of the same units.

        Returns
        -------
        dict
            For each of `values`, its correlation with the other's, where both are known.
        """
        theirs = other.values()
        return {name: _correlation(ours, theirs[name]) for name, ours in self.values().items()}


def moments(X: Any, lag: int = 1) -> Moments:
    """Measure the rates and correlations of the observed entries.

    Parameters
    ----------
    X : data
        One or several sequences.
    lag : int
        The distance in frames for the lagged correlations.

    Returns
    -------
    Moments
        The statistics of all sequences together.

    Examples
    --------
    >>> found = trbm.analysis.moments([[1, 0], [0, 1]] * 50)
    >>> found.rates.tolist(), float(found.pairwise[0, 1])
    ([0.5, 0.5], -1.0)
    """
    return _moments(read(X).frames, lag)


def compare_moments(
    model: Estimator,
    X: Any,
    lag: int = 1,
    *,
    inputs: Any = None,
    random_state: RandomState = None,
    **options: Any,
) -> tuple[Moments, Moments]:
    """Measure the moments of `X`, and of as many frames sampled from the model.

    Parameters
    ----------
    model : fitted estimator
        The model to sample from.
    X : data
        One or several real sequences.
    lag : int
        The distance in frames for the lagged correlations.
    inputs : data, optional
        The covariates under which to sample: one sequence for each trial, or one for all trials.
    random_state : int or Generator, optional
        By default the estimator's, so a seeded model repeats its draws.
    **options
        The keywords of `model.sample`.

    Returns
    -------
    data : Moments
        Those of `X`.
    drawn : Moments
        Those of the samples.
    """
    model, lag = copy.copy(model), whole_number("lag", lag, 1)
    data = read(X, model)
    if inputs is None:
        n_frames = math.ceil(sum(map(len, data.frames)) / len(data.frames))
        drawn = list(model.sample(n_frames, len(data.frames), random_state=random_state, **options))
        return _moments(data.frames, lag), _moments(drawn, lag)
    if data.given.form in ("list", "stacked") and len(getattr(inputs, "shape", ())) == 2:
        inputs = [inputs] * len(data.given.lengths)
    rng, plain = np.random.default_rng(seed_from(model._draws(random_state))), on_arrays(model)
    drawn = [
        plain.sample(len(known), inputs=known, random_state=rng, **options)
        for known in track(read(X, model, "X", inputs).inputs or [], "sampling", model.verbose)
    ]
    return _moments(data.frames, lag), _moments(drawn, lag)


def bits_per_spike(model: Estimator, held_out: Any, train: Any, **options: Any) -> float:
    """The gain in held-out log-likelihood over independent units, per held-out spike.

    The independent units fire at their rates in `train`, and are Poisson where the model has
    counts.

    Parameters
    ----------
    model : fitted estimator
        Its columns must be binary or counts.
    held_out : data
        The sequences to score.
    train : data
        The sequences that the model was fitted to.
    **options
        The keywords of `model.log_likelihood`.

    Returns
    -------
    float
        Bits per spike. Above 0, the model is the better one.
    """
    tested = np.concatenate(read(held_out, model, "held_out").frames)
    known = np.concatenate(read(train, model, "train").frames)
    spikes, bins = np.nansum(tested, axis=0, dtype=np.float64), (tested == tested).sum(axis=0)
    if set(model.visible_) - {"binary", "count"} or not spikes.any():
        raise ValueError("bits per spike need binary units or counts, and spikes in held_out")
    # Half a spike keeps a unit that was silent in training from costing infinitely many bits.
    rates = (np.nansum(known, axis=0, dtype=np.float64) + 0.5) / ((known == known).sum(axis=0) + 1)
    binary = np.array(model.visible_) == "binary"
    counts, times = np.unique(tested[tested > 1], return_counts=True)
    independent = (
        spikes @ np.log(rates)
        + (bins - spikes)[binary] @ np.log1p(-rates[binary])
        - bins[~binary] @ rates[~binary]
        - times @ [math.lgamma(float(count) + 1) for count in counts]
    )
    total = model.score(held_out, **options) * (tested == tested).any(axis=1).sum()
    return float((total - independent) / math.log(2) / spikes.sum())


def _moments(sequences: list[Array], lag: int) -> Moments:
    lag = whole_number("lag", lag, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = sum((frames == frames).sum(axis=0) for frames in sequences)
        rates = sum(np.nansum(frames, axis=0, dtype=np.float64) for frames in sequences) / counts
        pairwise, lagged = (_covariance(sequences, rates, apart) for apart in (0, lag))
        scale = np.sqrt(np.outer(pairwise.diagonal(), pairwise.diagonal()))
        return Moments(
            np.asarray(rates), pairwise / scale, lagged / scale, lag, _population(sequences)
        )


def _population(sequences: list[Array]) -> Array | None:
    totals = []
    for frames in sequences:
        complete = frames[~np.isnan(frames).any(axis=1)]
        if (complete < 0).any() or (complete % 1).any() or (complete > _MOST_SPIKES).any():
            return None
        totals.append(complete.sum(axis=1, dtype=np.int64))
    counts = np.bincount(np.concatenate(totals))
    return counts / counts.sum() if counts.size else None


def _correlation(first: Array, second: Array) -> float:
    known = ~np.isnan(first + second)
    if known.sum() < 2 or not np.ptp(first[known]) or not np.ptp(second[known]):
        return math.nan
    return float(np.corrcoef(first[known], second[known])[0, 1])


def _covariance(sequences: list[Array], means: Any, lag: int) -> Array:
    products, pairs = np.zeros((2, len(means), len(means)))
    for frames in sequences:
        centred, seen = np.nan_to_num(frames - means), (frames == frames).astype(np.float64)
        earlier = slice(max(len(frames) - lag, 0))
        products += centred[earlier].T @ centred[lag:]
        pairs += seen[earlier].T @ seen[lag:]
    return np.asarray(products / pairs)
