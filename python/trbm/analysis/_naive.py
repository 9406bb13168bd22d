"""The forecasts that a model has to beat."""

from statistics import NormalDist

import numpy as np

from trbm._circles import Circles
from trbm.data import Array

_HISTORY = 20_000  # only this many last frames of each sequence are used
_DIP = 0.75  # a period's error is at most this fraction of some shorter lag's
_NEAR = 1.1  # the shortest period within this factor of the best is taken, not its multiples


class NaiveForecasts:
    """Last-value, seasonal and mean forecasts, with normal bands from their past errors."""

    def __init__(self, history: list[Array], period: int | None, circles: Circles) -> None:
        """Without a `period`, it is found in `history`; 1 means that there is none."""
        history = [part[-_HISTORY:] for part in history]
        frames = np.concatenate(history, dtype=np.float64)
        joined = np.ma.masked_invalid(frames)
        if (angles := circles.is_angle).any():
            joined = np.ma.masked_invalid(circles.nearest(frames, circles.mean(frames)))
        self._mean, self.spread = joined.mean(axis=0).filled(np.nan), joined.std(axis=0).filled(0)
        self._squares = _mean_squared_changes([part - self._mean for part in history])
        if angles.any():
            turns = [part[:, angles] / circles.period[angles] for part in history]
            self._squares[:, angles] = _mean_squared_turns(turns) * circles.period[angles] ** 2
        self.period = period or _period(self._squares, self.spread, len(joined))

    def paths(self, past: Array, horizon: int, n_paths: int) -> dict[str, Array]:
        """For each method, evenly spaced quantiles: paths x horizon x columns."""
        steps, last = np.arange(horizon), _last_period(past, 1, self._mean)
        guesses = {"last": (last[steps * 0], self._error_at(steps + 1))}
        if self.period > 1:
            repeated = _last_period(past, self.period, last)[steps % self.period]
            guesses["seasonal"] = repeated, self._error_at((steps // self.period + 1) * self.period)
        guesses["mean"] = np.tile(self._mean, (horizon, 1)), self.spread
        normal = np.array([NormalDist().inv_cdf((i + 0.5) / n_paths) for i in range(n_paths)])
        return {name: mid + normal[:, None, None] * error for name, (mid, error) in guesses.items()}

    def _error_at(self, lags: Array) -> Array:
        squares = self._squares[np.minimum(lags, len(self._squares) - 1)]
        return np.asarray(np.sqrt(np.where(np.isnan(squares), 2 * self.spread**2, squares)))


def _last_period(past: Array, period: int, otherwise: Array) -> Array:
    """The latest value observed at each phase: period x columns."""
    padded = np.vstack([np.full((-len(past) % period, past.shape[1]), np.nan), past])
    cycles = padded.reshape(-1, period, past.shape[1])[::-1]
    latest = np.take_along_axis(cycles, np.isnan(cycles).argmin(axis=0)[None], axis=0)[0]
    return np.where(np.isnan(latest), otherwise, latest)


def _mean_squared_changes(sequences: list[Array]) -> Array:
    """The mean of (x[t + lag] - x[t])² by FFT, as lags x columns.

    Lags run from 0 to half of the longest sequence. It is NaN where no pair is observed.
    """
    n_lags = max(map(len, sequences)) // 2 + 1
    sums, pairs = np.zeros((2, n_lags, sequences[0].shape[1]))
    for frames in sequences:
        size, values, lags = 2 * len(frames), np.nan_to_num(frames), min(len(frames), n_lags)
        seen, plain, squared = np.fft.rfft([~np.isnan(frames), values, values**2], size, axis=1)
        change = 2 * (squared * seen.conj()).real - 2 * np.abs(plain) ** 2
        sums[:lags] += np.fft.irfft(change, size, axis=0)[:lags]
        pairs[:lags] += np.fft.irfft(np.abs(seen) ** 2, size, axis=0)[:lags].round()
    return np.asarray(sums.clip(0) / np.where(pairs > 0, pairs, np.nan))


def _mean_squared_turns(sequences: list[Array]) -> Array:
    """`_mean_squared_changes` for angles in turns: the variance of a wrapped normal distribution.

    It is at most 1 / 12, that of a uniform angle.
    """
    chords = sum(
        _mean_squared_changes([part(2 * np.pi * turns) for turns in sequences])
        for part in (np.cos, np.sin)
    )
    mean_cosine = np.maximum(1 - chords / 2, np.exp(-(np.pi**2) / 6))
    return np.asarray(-np.log(mean_cosine) / (2 * np.pi**2))


def _period(squares: Array, spread: Array, n_frames: int) -> int:
    """The seasonal period, or 1 if there is none.

    It is the first clear dip of the mean squared difference over lags that is nearly the deepest,
    much as in YIN (de Cheveigné & Kawahara 2002).
    """
    if not (varies := spread > 0).any():
        return 1
    errors = np.nan_to_num(squares[:, varies] / spread[varies] ** 2, nan=2).mean(axis=1)
    errors = errors[: 2 * len(errors) // 3 + 1]  # the data must span three periods
    before = np.maximum.accumulate(errors)
    lowest_nearby = (errors <= np.r_[errors[1:], np.inf]) & (errors <= np.r_[0, errors[:-1]])
    chance = np.exp(3 / np.sqrt(n_frames))  # the sampling error of a ratio of two errors
    dips = np.flatnonzero(lowest_nearby & (errors * chance < _DIP * before))
    return (
        int(dips[errors[dips] <= _NEAR * chance * errors[dips].min() + 1e-9][0]) if dips.size else 1
    )
