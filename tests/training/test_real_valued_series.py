"""Default fits to real-valued series: seasons, levels, first frames and unlucky training data."""

import numpy as np
import pytest
from scipy.signal import lfilter

import trbm


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def steady(n_frames, n_columns, memory=0.9, seed=0):
    return lfilter([1], [1, -memory], noise(n_frames + 99, n_columns, seed=seed), axis=0)[99:]


def fit(X, epochs=10, **keywords):
    return trbm.TRBM(epochs=epochs, random_state=0).fit(X, **keywords)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.fixture(scope="module")
def meter():
    """A count that only rises, beside two ordinary sensors; and a model of its first part."""
    X = np.c_[np.random.default_rng(0).gamma(4, 1, 1000).cumsum(), steady(1000, 2)]
    return fit(X[:700]), X[700:]


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(("period", "n_frames"), [(7, 200), (12, 150), (24, 900), (52, 700)])
def test_a_season_on_a_wandering_level_is_forecast(period, n_frames, missing):
    pattern = 5 * noise(period, 1, seed=1)[np.arange(n_frames + period) % period]
    x = 1e6 + pattern + 0.1 * noise(*pattern.shape).cumsum(0) + 0.3 * noise(*pattern.shape, seed=2)
    past = np.where(np.random.default_rng(3).random(x.shape) < missing, np.nan, x)[:n_frames]
    assert rms(fit(past).forecast(past, period).mean - x[n_frames:]) < 0.4 * pattern.std()


def test_random_walks_are_followed_to_any_level():
    X = (0.3 + noise(600, 3)).cumsum(0)
    model = fit(X, epochs=40)

    moved, plain = model.predict(X + 300) - 300, model.predict(X)
    assert (moved - X)[1:].std() == pytest.approx((plain - X)[1:].std(), rel=0.002)
    # Until then, a level within the training range is still shrunk toward the training mean.
    np.testing.assert_allclose(moved[40:], plain[40:], atol=0.01)


def test_a_column_that_always_came_back_is_forecast_to():
    x = steady(3000, 1, memory=0.7)
    past = np.r_[x, [[6]]]
    assert abs(fit(x, epochs=2).forecast(past, 30).mean[-1, 0]) < 0.5


def test_a_late_step_in_level_is_followed():
    x = steady(600, 1, memory=0.5) + 20 * (np.arange(600) > 560)[:, None]
    assert fit(x).forecast(x, 20).mean[-1, 0] == pytest.approx(20, abs=4)


@pytest.mark.parametrize("lags", ["auto", trbm.Lags(vv=[1, 2, 24], own=2)], ids=str)
def test_first_frames_have_honest_scores(lags):
    X = noise(1000, 2).cumsum(0) + np.arange(1000)[:, None]
    model = trbm.TRBM(lags=lags, epochs=5, random_state=0).fit(X[:800])
    scores = model.score_samples(X[800:])
    assert -20 < scores[0] < -12  # of a value that could be anywhere
    assert scores[1:30].mean() > scores[30:].mean() - 1


@pytest.mark.parametrize("row", [0, 1, 2])
def test_first_frames_have_honest_fills(meter, row):
    model, X = meter
    gappy = X.copy()
    gappy[row, 0] = np.nan
    filled, std = (part[row, 0] for part in model.impute(gappy, return_std=True))
    assert abs(filled - X[row, 0]) < 4 * std < 20


@pytest.mark.parametrize("length", [1, 10, 30])
def test_a_past_shorter_than_the_memory_gives_honest_bands(length):
    X = noise(1500, 2).cumsum(0) + 3 * noise(24, seed=1)[np.arange(1500) % 24, None]
    model, ends = fit(X[:1100], epochs=3), np.arange(1150, 1500, 5)
    forecasts = model.forecast([X[t - length : t] for t in ends], 1, n_samples=100)
    low, high = np.stack([one.quantile([0.05, 0.95])[:, 0] for one in forecasts], 1)
    assert 0.78 < np.mean((low < X[ends]) & (X[ends] < high)) < 0.99


def test_forecasts_of_several_sequences_have_their_own_noise(meter):
    model, X = meter
    one, other = model.forecast([X[:50], X[50:100]], 1, n_samples=500)
    assert abs(np.corrcoef(one.samples[:, 0, 1], other.samples[:, 0, 1])[0, 1]) < 0.2


@pytest.mark.parametrize("every", [2, 6])
def test_a_sensor_that_is_seldom_read_is_filled_well(every):
    truth = steady(1200, 3, memory=0.99)
    X, read = truth.copy(), np.arange(1200) % every == 0
    X[~read, 0] = np.nan
    line = np.interp(np.arange(1200), np.flatnonzero(read), truth[read, 0])
    assert rms(fit(X).impute(X)[:, 0] - truth[:, 0]) < 1.3 * rms(line - truth[:, 0])


@pytest.mark.parametrize(("level", "jitter"), [(0, 0), (230, 0.01), (0, 0.01), (0, 1e-6)])
def test_a_column_that_starts_to_move_spoils_no_other(level, jitter):
    X = np.c_[steady(1000, 2), level + jitter * noise(1000, seed=1)]
    X[850:, 2] = 500
    model, gappy = fit(X[:800]), X.copy()
    gappy[860::5, 0] = np.nan
    assert rms((model.impute(gappy) - X)[860::5, 0]) < 1.3
    assert rms((model.predict(X) - X)[850:, :2]) < 1.3


def test_a_column_of_noise_that_drives_another_keeps_its_link():
    drive = noise(1001)
    X = np.c_[steady(1000, 2, seed=1), 1e-4 * drive[1:]]
    X[:, 0] += 3 * drive[:-1]
    assert rms((fit(X[:800]).predict(X) - X)[800:, 0]) < 1.5


@pytest.mark.parametrize("before", [0 * noise(400), 1 + 0 * noise(400), 9.99 + 0.01 * noise(400)])
def test_an_input_that_barely_varied_has_no_large_effect(before):
    y, inputs = steady(400, 1, memory=0.7, seed=1), np.r_[before, np.full(10, 7.0)][:, None]
    assert np.abs(fit(y, inputs=inputs[:400]).forecast(y, 10, inputs=inputs).mean).max() < 3


@pytest.mark.parametrize("row", [0, 300, 599])
def test_a_wild_value_is_named_and_set_aside(row, tmp_path):
    X = steady(600, 3)
    X[row, 1] = 9999
    with pytest.warns(UserWarning, match=f"frame {row} of column 1"):
        model = fit(X)
    model.save(tmp_path / "model")
    assert trbm.load(tmp_path / "model").wild_cells_ == [(0, row, 1)]
    assert X[row, 1] == 9999
    assert model.forecast(X[400:590], 1).samples[:, 0, 1].std() < 1.3


def test_a_wild_value_among_rare_events_leaves_its_column_binary():
    X = (noise(2000, 3) > 2).astype(float)
    X[1234, 1] = 9999
    with pytest.warns(UserWarning, match="frame 1234 of column 1"):
        assert fit(X, epochs=0).visible_ == ["binary"] * 3


def test_a_wild_value_is_found_after_a_blank_first_sequence():
    X = steady(600, 3)
    X[300, 1] = 9999
    with pytest.warns(UserWarning, match="frame 300 of column 1"):
        assert fit([np.zeros((5, 3)), X], epochs=0).wild_cells_ == [(1, 300, 1)]


def test_what_is_only_unusual_is_not_wild():
    rng, t = np.random.default_rng(0), np.arange(2000)
    rain = rng.exponential(size=2000) ** 2 * (rng.random(2000) < 0.05)
    step, promoted = noise(2000) + 500 * (t > 1500), noise(2000) + 500 * (t == 700)
    X = np.c_[rng.standard_t(3, 2000), rain, step, np.sin(t / 90), 7 * (t == 50), promoted]
    assert fit(X, epochs=0, inputs=(t == 700)[:, None]).wild_cells_ == []


def test_samples_from_thirty_rows_stay_in_reach():
    for seed in range(3):
        X = steady(30, 10, seed=seed)
        assert np.abs((fit(X, epochs="auto").sample(200) - X.mean(0)) / X.std(0)).max() < 50


@pytest.mark.parametrize("delay", [0, 3, 10])
@pytest.mark.parametrize("real", [False, True])
def test_inputs_get_the_lags_at_which_they_act(real, delay):
    rng = np.random.default_rng(0)
    cue = rng.random((3000, 2)) < 0.1
    X = rng.random((3000, 6)) < 0.03
    X[:, :2] |= np.roll(cue[:, :1], delay) & (rng.random((3000, 2)) < 0.6)
    lags = fit(X + 0.1 * noise(3000, 6) if real else X, epochs=0, inputs=cue).lags_
    assert lags.xv == lags.xh == tuple(range(delay + 1))


def test_binary_columns_reach_back_as_far_as_they_repeat():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 8)) < 0.2
    assert len(fit(X, epochs=0).lags_.own) <= 3
    for t in range(48, len(X)):
        X[t] = np.where(rng.random(8) < 0.7, X[t - 48], X[t])
    assert 48 <= len(fit(X, epochs=0).lags_.own) < 100


def test_a_binary_column_does_not_inherit_the_long_season_of_a_real_one():
    t = np.arange(4000)
    weekly = 3 * np.sin(t * 2 * np.pi / 168) + 2 * np.sin(t * 2 * np.pi / 24) + noise(4000)
    X = np.c_[weekly, np.cumsum(noise(4000, seed=1) > 0.84) % 2]  # it flips in a fifth of frames
    model = trbm.TRBM(random_state=0).fit(X[:2000])
    assert len(model.lags_.own) > 160
    for one in (model, trbm.TRBM(epochs=5, random_state=0).fit(X[:2000], init=model)):
        assert np.mean((one.predict(X)[2000:, 1] - X[2000:, 1]) ** 2) < 0.17  # at best 0.16


def test_the_std_of_a_filled_rare_event_stays_within_the_size_of_events():
    X = steady(3000, 3, memory=0.8) / 1.7
    X[:, 0], X[:, 2] = np.maximum(X[:, 0] - 1, 0), X[:, 2] + X[:, 1] > 0
    gaps = X[1000:].copy()
    gaps[np.arange(2000) % 30 >= 20, 0] = np.nan
    _, std = trbm.TRBM(random_state=0).fit(X[:1000]).impute(gaps, return_std=True)
    assert std.max() < X[:, 0].max()
