"""A Gaussian column that is missing for long stretches keeps its meaning."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick import assert_same_bits, quick
from scipy.signal import lfilter

import trbm

SEEN = 400


def drifting_sensors(seed, n_frames=3000):
    """Six noisy mixtures of two quick causes and a slow one."""
    rng = np.random.default_rng(seed)
    causes = [
        lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_t(4, n_frames))
        for memory in (0.8, 0.95, 0.998)
    ]
    return np.transpose(causes) @ rng.normal(size=(3, 6)) + rng.normal(0, 0.2, (n_frames, 6))


def with_patchy(table, columns=0):
    patchy = table.copy()
    patchy[SEEN:, columns] = np.nan
    return patchy


@pytest.mark.parametrize("seed", range(3))
def test_fills_far_from_the_observed_stretch_follow_the_truth(seed):
    table = drifting_sensors(seed)
    X = with_patchy(table)
    filled = trbm.TRBM(epochs=100, random_state=0).fit(X).impute(X)
    truth = table[SEEN:, 0]
    guesses = filled[SEEN:, 0], table[:SEEN, 0].mean()
    error, error_of_mean = (np.sqrt(np.mean((guess - truth) ** 2)) for guess in guesses)
    assert error < 0.6 * error_of_mean


def test_only_columns_seen_with_it_learn_to_read_it():
    link = quick().fit(with_patchy(drifting_sensors(0), [0, 1])).parameters_["vv.1"]
    assert (link[:2, 2:] == 0).all()
    assert (link[:2, :2] != 0).all()
    assert (link[2:] != 0).all()


def test_scattered_gaps_do_not_make_a_column_patchy():
    X = drifting_sensors(0)
    X[np.random.default_rng(0).random(X.shape) < 0.7] = np.nan
    assert (quick().fit(list(X.reshape(-1, 4, 6))).parameters_["vv.1"] != 0).all()


def test_a_chunk_without_the_column_leaves_its_links_to_others_alone():
    table = drifting_sensors(0)
    model = quick().fit(table)
    before = model.parameters_["vv.1"].copy()
    start = trbm.TRBM.from_parameters(model.parameters_, visible="gaussian", random_state=0)
    start.partial_fit(with_patchy(table))
    assert_allclose(start.parameters_["vv.1"][0, 1:], before[0, 1:], atol=1e-4)
    assert np.abs(start.parameters_["vv.1"][1:] - before[1:]).max() > 1e-3


def test_threads_do_not_change_the_result():
    X = with_patchy(drifting_sensors(0))
    assert_same_bits(*(quick(n_threads=n).fit(X) for n in (1, 3)))
