"""How well a model describes a recording, in the terms that neuroscientists compare."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._arguments import whole_number
from trbm.analysis._sequences import read
from trbm.data import Array
from trbm.estimators import Estimator


@dataclass(frozen=True, eq=False)
class Moments:
    """Correlations are Pearson's, and NaN for a unit that never varies."""

    rates: Array
    """Each unit's mean per frame."""
    pairwise: Array
    """Units x units, within a frame."""
    lagged: Array
    """Earlier x later units, `lag` frames apart within a sequence."""
    lag: int


def moments(X: Any, lag: int = 1) -> Moments:
    """Rates and correlations of the observed entries of `X`."""
    return _moments(read(X).frames, lag)


def compare_moments(
    model: Estimator, X: Any, lag: int = 1, **options: Any
) -> tuple[Moments, Moments]:
    """The moments of `X`, and of as many frames drawn by `model.sample(**options)`."""
    sequences = read(X, model).frames
    n_frames = math.ceil(sum(map(len, sequences)) / len(sequences))
    drawn = model.sample(n_frames, len(sequences), **options)
    return _moments(sequences, lag), _moments(list(drawn), lag)


def bits_per_spike(model: Estimator, held_out: Any, train: Any, **options: Any) -> float:
    """The gain in log-likelihood of `held_out` over independent units with the rates of `train`.

    `options` go to `model.log_likelihood`.
    """
    tested = np.concatenate(read(held_out, model, "held_out").frames)
    known = np.concatenate(read(train, model, "train").frames)
    spikes, silences = (tested == 1).sum(axis=0), (tested == 0).sum(axis=0)
    if set(model.visible_) != {"binary"} or not spikes.any():
        raise ValueError("bits per spike need a model of binary units, and spikes in held_out")
    # Half a spike keeps a unit that was silent in training from costing infinitely many bits.
    rates = (np.nansum(known, axis=0, dtype=np.float64) + 0.5) / ((known == known).sum(axis=0) + 1)
    independent = spikes @ np.log(rates) + silences @ np.log1p(-rates)
    total = model.score(held_out, **options) * (tested == tested).any(axis=1).sum()
    return float((total - independent) / math.log(2) / spikes.sum())


def _moments(sequences: list[Array], lag: int) -> Moments:
    lag = whole_number("lag", lag, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = sum((frames == frames).sum(axis=0) for frames in sequences)
        rates = sum(np.nansum(frames, axis=0, dtype=np.float64) for frames in sequences) / counts
        pairwise, lagged = (_covariance(sequences, rates, apart) for apart in (0, lag))
        scale = np.sqrt(np.outer(pairwise.diagonal(), pairwise.diagonal()))
        return Moments(np.asarray(rates), pairwise / scale, lagged / scale, lag)


def _covariance(sequences: list[Array], means: Any, lag: int) -> Array:
    products, pairs = np.zeros((2, len(means), len(means)))
    for frames in sequences:
        centred, seen = np.nan_to_num(frames - means), (frames == frames).astype(np.float64)
        earlier = slice(max(len(frames) - lag, 0))
        products += centred[earlier].T @ centred[lag:]
        pairs += seen[earlier].T @ seen[lag:]
    return np.asarray(products / pairs)
