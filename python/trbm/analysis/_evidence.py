"""How far a signal's recent mean lies from what normal data showed, in standard deviations."""

from statistics import NormalDist

import numpy as np

from trbm.analysis._wander import Wander
from trbm.data import Array

_KNOTS = 64  # of the map to normal scores
BLOCK = 64  # values by which a baseline moves
_GAPS = 2.0 ** np.arange(12)  # in blocks; variances are tabulated at these


def normal_quantile(probability: float) -> float:
    return NormalDist().inv_cdf(probability)


def places_in(sequence: Array) -> Array:
    """How many rows come before each in its sequence, given each row's sequence in order."""
    return np.asarray(np.arange(len(sequence)) - np.searchsorted(sequence, sequence))


class NormalScores:
    """A rising map under which the given values are standard normal; straight beyond them."""

    def __init__(self, values: Array) -> None:
        ordered, n = np.sort(values), len(values)
        from_end = np.geomspace(1, n / 2, _KNOTS // 2).astype(int) - 1
        knots = np.unique(ordered[np.r_[from_end, n - 1 - from_end]])
        ranks = np.searchsorted(ordered, knots, "left") + np.searchsorted(ordered, knots, "right")
        scores = np.array([normal_quantile((rank + 1) / (2 * n + 2)) for rank in ranks])
        # Each tail goes on as it ran over its last one and a half standard deviations.
        low = min(np.searchsorted(scores, scores[0] + 1.5), len(knots) - 1)
        high = max(np.searchsorted(scores, scores[-1] - 1.5) - 1, 0)
        self._knots, self._scores = (
            np.r_[v[0] - 1e6 * (v[low] - v[0]), v, v[-1] + 1e6 * (v[-1] - v[high])]
            for v in (knots, scores)
        )

    def cautious(self, values: Array) -> Array:
        """Scores that rise only slowly beyond the known values, in case the tails are heavy."""
        scores = np.interp(values, self._knots, self._scores)
        within = scores.clip(self._scores[1], self._scores[-2])
        return np.asarray(within + 0.7 * np.arcsinh(scores - within))

    def value_at(self, score: float) -> float:
        return float(np.interp(score, self._scores, self._knots))


class Gauge:
    """Calibrated on one signal's normal values, without gaps and in order of time.

    A window is evidence only if it is far both from the normal mean and from a baseline, which
    follows slow changes and stands still through abrupt ones. So drift raises no alarm, and a
    shift does for as long as drift could not explain it.

    `places` count each value's predecessors in its own sequence. `drift` is a variance of the
    level at which sequences begin that is known from elsewhere.
    """

    def __init__(self, normal: Array, places: Array, windows: list[int], drift: float = 0) -> None:
        self._centre, self._windows = normal.mean(), windows
        standard = (normal - self._centre) / normal.std()
        doubt = 1 + np.sqrt(np.var(standard**2) / len(normal))  # of a variance from few events
        self._skew = np.mean(standard**3) / normal.std()
        wander, self._block = Wander(normal), max(min(BLOCK, len(normal) // 2), *windows)
        self._spreads: dict[int, Array] = {}  # at each of _GAPS, and then without a baseline
        for window in {*windows, self._block}:
            means = _trailing_means(normal - self._centre, window)[places >= window - 1]
            near = wander.variance(self._block, window, (_GAPS + 0.5) * self._block)
            # A sequence may begin long after the normal data, which matters if it clearly wanders.
            soon = wander.variance(len(normal), window, [2 * len(normal)])
            far = np.maximum(soon, wander.variance(len(normal), window, [np.inf], 0.7)) + drift
            seen = np.mean(means**2) if len(means) else 0
            self._spreads[window] = np.sqrt(doubt * np.maximum(np.r_[near, far], seen))

    def evidence(self, values: Array, places: Array, limit: float) -> dict[int, Array]:
        """For each window and each value that ends it: its evidence, and the same unbounded."""
        values, results = values - self._centre, {}
        baseline, gaps = self._baseline(values, places, limit)
        for window in self._windows:
            spreads = self._spreads[window]
            moved = (values - baseline) / spreads[gaps]
            found = np.minimum(*(_gather(v, window, limit) for v in (moved, values / spreads[0])))
            found[places < window - 1] = 0
            beyond = _trailing_means(moved, window)
            if window > 1:  # a mean strays further toward the long tail (Cornish and Fisher)
                skew = np.sign(beyond) * self._skew * spreads[0]
                found /= 1 + skew.clip(0) * (limit - 1 / limit) / 6
            results[window] = np.array([found, np.where(found > limit, np.abs(beyond), found)])
        return results

    def _baseline(self, values: Array, places: Array, limit: float) -> tuple[Array, Array]:
        """The latest block's mean that was in line, as were both its neighbours; and its age."""
        starts = np.flatnonzero(places % self._block == 0)
        sizes, reach = np.diff(starts, append=len(values)), limit * self._spreads[self._block]
        means = (np.add.reduceat(values, starts) / sizes).tolist()
        baselines, gaps = np.zeros(len(starts)), np.zeros(len(starts), int)
        for number, mean in enumerate(means):
            if places[starts[number]] == 0:
                baseline, taken, in_line = 0.0, None, 1
            gap = -1 if taken is None else min((number - taken - 2).bit_length(), len(_GAPS) - 1)
            baselines[number], gaps[number] = baseline, gap
            close = abs(mean - baseline) < reach[gap] or abs(mean) < reach[0]
            in_line = in_line + 1 if close else 0
            if in_line >= 3:
                baseline, taken = means[number - 1], number - 1
        return np.repeat(baselines, sizes), np.repeat(gaps, sizes)


def _gather(values: Array, window: int, limit: float) -> Array:
    """The size of each trailing mean, such that one wild value raises one alarm and an alarm ends
    soon after its fault: values are bounded, and the window's last quarter must bear it out."""
    most = limit * np.sqrt(window) if window > 1 else np.inf
    bounded = values.clip(-most, most)
    means, latest = (_trailing_means(bounded, n) for n in (window, max(window // 4, 1)))
    return np.asarray(np.minimum(np.abs(means), 2 * latest * np.sign(means)))


def _trailing_means(values: Array, window: int) -> Array:
    sums = np.cumsum(values)
    sums[window:] -= sums[:-window].copy()
    return np.asarray(sums / window)
