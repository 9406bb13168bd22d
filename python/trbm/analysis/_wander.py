"""How far a signal's level may move by itself, judged from a short stretch of it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trbm.data import Array

_BAND_WEIGHT = 6  # frequencies that a band counts for at most, since no spectrum fits exactly


class Wander:
    """The signal as white noise plus an autoregression, of any strength and memory.

    Each such pair is believed according to Whittle's likelihood of the periodogram.
    """

    def __init__(self, values: Array) -> None:
        self._models = models = _models_for(len(values))
        edges = models.band_edges
        power = np.abs(np.fft.rfft(values)[: edges[-1]]) ** 2 / len(values)
        bands = np.add.reduceat(power, edges[:-1]) / np.diff(edges)
        weights = np.minimum(np.diff(edges), _BAND_WEIGHT)
        self._noise = (bands / models.spectra) @ weights / weights.sum() + 1e-12
        fit = -np.log(models.spectra) @ weights - weights.sum() * np.log(self._noise)
        belief = models.prior * np.exp(fit - fit.max())
        self._belief = belief / belief.sum()

    def variance(self, earlier: int, later: int, gaps: ArrayLike, caution: float = 0.9) -> Array:
        """Of the difference between the means of two stretches, with each of `gaps` between.

        It is taken at the quantile `caution` of belief.
        """
        decay, slow = self._models.decay, self._models.slow_variance
        own, shared = np.zeros_like(decay), slow * decay ** (np.asarray(gaps)[:, None] + 1)
        for length in (earlier, later):
            reach = (1 - decay**length) / (length * (1 - decay))
            own += (1 + slow * (1 + decay - 2 * decay * reach) / (1 - decay)) / length
            shared *= reach
        possible = (own - 2 * shared) * self._noise
        order = np.argsort(possible, axis=1)
        chosen = (self._belief[order].cumsum(axis=1) >= caution).argmax(axis=1)
        return np.asarray(np.sort(possible, axis=1)[np.arange(len(possible)), chosen])


class _Models(NamedTuple):
    """For noise of variance 1."""

    band_edges: Array
    decay: Array
    slow_variance: Array
    spectra: Array
    prior: Array


@lru_cache(maxsize=16)
def _models_for(n: int) -> _Models:
    edges = np.unique(np.geomspace(1, n // 2 + 1, 24).round().astype(int))
    frequencies = np.pi * (edges[:-1] + edges[1:] - 1) / n
    # The last memory stands for a signal that never comes back. Strengths are at the lowest
    # frequency, over the noise.
    memories = np.r_[np.geomspace(0.5, n, 11), min(1000 * n, 10**7)]
    strengths = np.r_[0, np.geomspace(0.5, 30 * n**2, 23)]
    decay, strength = (grid.ravel() for grid in np.meshgrid(np.exp(-1 / memories), strengths))
    shapes = (1 - decay**2)[:, None] / np.abs(1 - np.outer(decay, np.exp(1j * frequencies))) ** 2
    slow = strength / shapes[:, 0]
    return _Models(
        edges, decay, slow, 1 + slow[:, None] * shapes, np.where(decay == decay.max(), 3.0, 1.0)
    )
