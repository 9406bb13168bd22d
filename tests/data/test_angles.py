"""Columns on a circle: which are found, and their fills, bands, backtests and plots."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import trbm


def veer(n_frames=800, seed=0):
    """Degrees from the prevailing direction, with a standard deviation of about 14."""
    return lfilter([6], [1, -0.9], np.random.default_rng(seed).normal(size=n_frames))


def turn(degrees):
    return (degrees + 180) % 360 - 180


def fit(X, epochs=3, **arguments):
    return trbm.TRBM(epochs=epochs, random_state=0, **arguments).fit(X)


def weather(prevailing):
    return pd.DataFrame({"heat": 500 + veer(seed=1), "wind": (prevailing + veer()) % 360})


@pytest.fixture(scope="module")
def north():
    return fit(weather(0), visible={"wind": "angle"})


@pytest.mark.parametrize(("low", "period"), [(0, 360), (-180, 360), (0, 2 * np.pi)])
@pytest.mark.parametrize("roams", [False, True])
def test_auto_finds_a_column_that_wraps(low, period, roams):
    degrees = 2 * veer().cumsum() / 10 if roams else 2 * veer()
    X = low + (degrees[:, None] % 360) * period / 360
    model = fit(X, epochs=0)
    assert model.visible_ == ["angle"]
    drawn = model.sample(200)
    assert low <= drawn.min() < drawn.max() <= low + period + 1e-6


def spiky_rain(rng, most):
    rain = rng.exponential(size=2000) * (rng.random(2000) < 0.15)
    return rain * most / rain.max()


NOT_ANGLES = {
    "spike counts": lambda rng: np.r_[rng.poisson(0.8, 2000).clip(max=6), 0, 6, 0],
    "bursts": lambda rng: rng.integers(4, 7, 2000) * (rng.random(2000) < 0.1),
    "weekdays": lambda rng: np.arange(700) % 7,
    "weekdays by the hour": lambda rng: np.arange(2000) // 24 % 7,
    "rain up to 6": lambda rng: spiky_rain(rng, 6.2),
    "rain up to 350": lambda rng: spiky_rain(rng, 352),
    "a smooth swing": lambda rng: 180 + 175 * np.sin(np.arange(2000) / 30),
}


@pytest.mark.parametrize("name", NOT_ANGLES)
def test_auto_finds_no_angle_where_only_the_range_fits(name):
    for seed in range(3):
        column = NOT_ANGLES[name](np.random.default_rng(seed)).astype(float)
        assert fit(column[:, None], epochs=0).visible_ != ["angle"]


def test_gaps_are_filled_across_north(north):
    table = weather(0)
    wind = table["wind"].to_numpy()
    crossings = 1 + np.flatnonzero(np.abs(wind[2:] - wind[:-2]) > 180)[::3]
    assert len(crossings) > 20
    gappy = table.copy()
    gappy.loc[crossings, "wind"] = np.nan
    filled, std = (part["wind"][crossings] for part in north.impute(gappy, return_std=True))
    assert filled.between(0, 360).all()
    assert np.abs(turn(filled - wind[crossings])).max() < 15
    assert std[crossings > 20].between(3, 7).all()  # 4.5 is right, once the scale has settled


@pytest.mark.parametrize("order", [["heat", "wind"], ["wind", "heat"]])
def test_quantiles_are_taken_round_the_mean(north, order):
    forecast = north.forecast(weather(0)[order], 20)
    heat, wind = (forecast.samples[..., order.index(name)] for name in ("heat", "wind"))
    levels = [0.05, 0.5, 0.95]
    for level, found in zip(levels, forecast.quantile(levels), strict=True):
        assert_allclose(found["wind"], np.quantile(turn(wind), level, axis=0) % 360)
        assert_allclose(found["heat"], np.quantile(heat, level, axis=0))
    assert forecast.quantile(0.05)["wind"].iloc[-1] > 320
    assert forecast.quantile(0.95)["wind"].iloc[-1] < 40


def test_quantiles_keep_to_a_range_around_zero():
    X = np.radians(turn(180 + veer()))[:, None]
    low, high = fit(X, visible=trbm.Angle(2 * np.pi)).forecast(X, 30).quantile([0.05, 0.95])
    assert 2.5 < low[-1, 0] < np.pi
    assert -np.pi < high[-1, 0] < -2.5


def test_a_stream_gives_circular_quantiles(north):
    stream = north.stream()
    for frame in weather(0).to_numpy()[:200]:
        stream.step(frame)
    forecast = stream.forecast(20)
    expected = np.quantile(turn(forecast.samples[..., 1]), [0.05, 0.95], axis=0) % 360
    assert_allclose(forecast.quantile([0.05, 0.95])[..., 1], expected)


def test_a_backtest_does_not_depend_on_where_north_is():
    def scores(prevailing, kind):
        daily = 25 * np.sin(np.arange(800) * np.pi / 12)
        X = (prevailing + daily + veer() / 2)[:, None] % 360
        result = trbm.analysis.backtest(fit(X[:600], visible=kind), X, 4, start=600, n_origins=30)
        assert result.period == 24
        return pd.DataFrame(result.summary(0)), result.scale

    (found, scale), (expected, expected_scale) = scores(0, "angle"), scores(180, "gaussian")
    assert_allclose(scale, expected_scale)
    assert_allclose(found, expected, rtol=0.1)
    for method in ("last", "seasonal", "mean"):
        assert_allclose(found[method]["error"], expected[method]["error"])


@pytest.mark.parametrize("column", ["wind", 1])
def test_a_forecast_is_drawn_without_jumps(north, column):
    table = weather(0)
    past, truth = table[:700].copy(), table[700:]
    past.loc[690, "wind"] = np.nan
    ax = trbm.plot.forecast(north.forecast(past, 30), past, column, truth=truth, ax=Figure().gca())
    lines = {line.get_label(): line.get_ydata() for line in ax.lines}
    assert_allclose(lines["past"] % 360, past["wind"][-90:])
    assert_allclose(lines["truth"] % 360, truth["wind"][:30])
    assert np.ptp(ax.get_ylim()) < 120
    assert [ax.yaxis.get_major_formatter()(value) for value in (-20, 0, 380)] == ["340", "0", "20"]


@pytest.mark.parametrize("seed", range(4))
def test_a_value_that_crosses_north_is_no_outlier(seed):
    drift = lfilter([3], [1, -0.9], np.random.default_rng(seed).normal(size=600))
    x = (25 * np.sin(np.arange(600) * np.pi / 12) + drift)[:, None] % 360
    model = trbm.TRBM(epochs=0).fit(x)
    assert (model.visible_, model.wild_cells_) == (["angle"], [])


def test_noise_is_removed_across_north():
    truth = 20 * np.sin(np.arange(1500) / 20)[:, None]
    noisy = (truth + np.random.default_rng(0).normal(0, 5, truth.shape)) % 360
    cleaned = (
        trbm.TRBM(visible="angle", epochs=3, random_state=0).fit(noisy).denoise(noisy, noise=5)
    )
    assert ((cleaned >= 0) & (cleaned <= 360)).all()
    assert ((cleaned - truth + 180) % 360 - 180).std() < 2.5


def test_resampling_averages_a_direction_on_its_circle(tmp_path):
    table = weather(0).set_axis(pd.date_range("2024", periods=800, freq="15min", name="time"))
    table.to_csv(tmp_path / "weather.csv")
    hourly = trbm.io.read_table(tmp_path / "weather.csv", step="1h")
    assert_allclose(turn(hourly["wind"]), veer().reshape(-1, 4).mean(1), atol=0.1)
    assert hourly["wind"].between(0, 360).all()
    assert_allclose(hourly["heat"], table["heat"].resample("1h").mean())


@pytest.mark.parametrize("has_inputs", [False, True])
def test_alarms_do_not_depend_on_where_north_is(has_inputs):
    cause = veer(3000, seed=2)[:, None]
    drifting = veer(3000) + cause[:, 0] + np.r_[np.zeros(2000), np.linspace(0, 60, 1000)]
    first, second, third = np.split(cause, 3) if has_inputs else [None] * 3
    evidence = []
    for prevailing in (120, 340):
        X = np.c_[(prevailing + drifting) % 360, veer(3000, seed=1)]
        model = trbm.TRBM(epochs=0, visible=["angle", "gaussian"], random_state=0)
        found = trbm.analysis.find_anomalies(
            model.fit(X[:1000], inputs=first),
            X[2000:],
            X[1000:2000],
            inputs=third,
            held_out_inputs=second,
        )
        evidence.append(found.evidence)
    assert_allclose(*evidence, atol=0.01)


def test_repeated_times_of_a_known_angle_are_averaged_on_its_circle():
    table = weather(340).set_axis(pd.date_range("2024", periods=800, freq="h"))
    model = fit(table, visible={"wind": "angle"})
    recent = table[-30:].assign(wind=np.linspace(330, 358, 30))
    with pytest.warns(UserWarning, match="merged 2 rows"):
        ahead = model.forecast(pd.concat([recent, recent[-2:].assign(wind=2.0)]), 1)
    assert abs(turn(ahead.mean["wind"].item())) < 10
