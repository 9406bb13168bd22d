"""The seasonal lags that `fit` chooses by itself."""

import numpy as np
import pytest
from scipy.signal import lfilter

import trbm


def noise(seed, n_frames=3000):
    return np.random.default_rng(seed).normal(size=(n_frames, 4))


def seasonal(period, n_frames=3000):
    """A pattern that repeats, on a wandering level."""
    pattern = np.sin(2 * np.pi * np.arange(n_frames) / period)[:, None] ** 3
    return 4 * pattern + noise(0, n_frames) + 0.2 * noise(1, n_frames).cumsum(0)


def echoing(period, n_frames=3000):
    return lfilter([1], [1, *np.zeros(period - 1), -0.5], noise(0, n_frames), axis=0)


def long_lags(x, **arguments):
    model = trbm.TRBM(2, epochs=1, gibbs_steps=1, random_state=0, **arguments).fit(x)
    assert model.lags_.vh == model.lags_.vv
    return [lag for lag in model.lags_.vv if lag > 3]


@pytest.mark.parametrize("period", [5, 7, 24])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_a_period_is_found(period, missing):
    x = 1e6 + seasonal(period)
    x[np.random.default_rng(2).random(x.shape) < missing] = np.nan
    assert long_lags(x) == [period - 1, period, period + 1]


def test_a_long_period_is_found_beside_binary_and_constant_columns():
    x = echoing(168)
    assert long_lags(np.c_[x, noise(1) > 0, np.ones(len(x))]) == [167, 168, 169]


def test_given_lags_stand():
    assert long_lags(seasonal(24), lags=2) == []


def test_sequences_must_hold_many_periods():
    x = echoing(24, 6000)
    assert long_lags(np.split(x, 10)) == [23, 24, 25]
    assert long_lags(np.split(x, 50)) == []


@pytest.mark.parametrize("seed", range(3))
def test_data_without_a_season_gets_none(seed):
    x = noise(seed)
    two_spikes = 1e-3 * x
    two_spikes[[500, 524]] = 100
    cases = {
        "white": x,
        "random walk": x.cumsum(0),
        "noisy random walk": 0.1 * x.cumsum(0) + noise(seed + 10),
        "trend": x + np.linspace(0, 100, len(x))[:, None],
        "damped swing": lfilter([1], [1, -1.8, 0.9], x, axis=0),
        "heavy tails": x / noise(seed + 10),
        "copies of a column": np.tile(x[:400, :1], 30),
        "two spikes": two_spikes,
    }
    assert {name for name, data in cases.items() if long_lags(data)} == set()
