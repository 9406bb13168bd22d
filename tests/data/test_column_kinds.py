"""Counts, bounded values and categories as users meet them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quick import assert_same_bits, quick
from scipy.signal import lfilter
from scipy.stats import poisson

import trbm

WEATHER = ["fog", "rain", "sun"]


def wander(n, seed=0, memory=0.8):
    noise = np.random.default_rng(seed).normal(size=n)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise)


def station(n=500):
    rng, wet = np.random.default_rng(0), wander(n, 1)
    columns = {
        "temperature": 10 + 5 * wander(n),
        "weather": np.select([wet > 0.9, wet > 0], ["rain", "fog"], "sun"),
        "rain": 3 * (wet - 0.9).clip(0),
        "humidity": (75 + 20 * wet).clip(0, 100),
        "visitors": rng.poisson(np.exp(1.5 - wet)),
        "open": rng.random(n) < 0.5,
    }
    return pd.DataFrame(columns, pd.date_range("2024-01-01", periods=n, freq="D"))


def default(**arguments):
    return trbm.TRBM(**{"n_threads": 1, "random_state": 0, "epochs": 15} | arguments)


def assert_possible(table):
    assert table["weather"].isin(WEATHER).all()
    assert (table[["rain", "humidity", "visitors"]] >= 0).all(axis=None)
    assert (table["humidity"] <= 100).all()


@pytest.fixture(scope="module")
def fitted():
    return default().fit(station())


def test_auto_chooses_each_kind_and_says_so(fitted, capsys):
    kinds = ["gaussian", "categorical", "positive", "bounded", "count", "binary"]
    assert fitted.visible_ == kinds
    assert fitted.labels_ == {"weather": WEATHER}
    quick(verbose=True).fit(station())
    assert "positive: rain; bounded(0:100): humidity; count: visitors" in capsys.readouterr().err


def test_auto_keeps_gaussian_what_does_not_press_on_a_bound():
    n, rng = 400, np.random.default_rng(0)
    wild = 50 + wander(n)
    wild[17] = 1e6
    columns = [
        18 + 4 * wander(n),  # a summer
        np.rint(18 + 4 * wander(n, 1)),
        rng.gamma(4, 1, n).cumsum(),  # a meter that starts near zero
        rng.poisson(40, n).cumsum(),
        290 + 8 * wander(n, 3),  # kelvin
        0.5 + 0.05 * wander(n, 2),
        wild,
    ]
    with pytest.warns(UserWarning, match="wild"):
        assert set(quick(epochs=0).fit(np.transpose(columns)).visible_) == {"gaussian"}


@pytest.mark.parametrize("decimals", [0, 2])
def test_noise_that_stops_short_of_100_gets_no_bound(decimals):
    x = np.random.default_rng(0).normal(85, 5, (500, 20)).round(decimals)
    assert set(quick(epochs=0).fit(x).visible_) == {"gaussian"}


@pytest.mark.parametrize("rate", [5, 400, 1e5])
@pytest.mark.parametrize("swing", [0, 0.1])
def test_counts_are_recognised_at_any_size(rate, swing):
    x = np.random.default_rng(0).poisson(rate * np.exp(swing * wander(500)))
    assert quick(epochs=0).fit(x[:, None]).visible_ == ["count"]


def test_a_later_file_of_only_on_and_off_matches_the_labels(tmp_path):
    x = pd.DataFrame({"x": wander(90).round(2), "mode": ["on", "off", "standby"] * 30})
    later = x[x["mode"] != "standby"].reset_index(drop=True)
    later.to_csv(tmp_path / "later.csv", index=False)
    model = quick().fit(x)
    read = trbm.io.read_table(tmp_path / "later.csv", text=True)
    assert model.score(read) == model.score(later)


@pytest.mark.parametrize("kind", [trbm.TRBM, trbm.RTRBM])
@pytest.mark.parametrize("weather", ["categorical", trbm.Categorical(embedding=2)], ids=str)
def test_every_method_keeps_to_what_a_column_can_hold(kind, weather):
    x, lags = station(80), trbm.Lags(vv=1, vh=1, hh=1, own=3)
    inputs = x.pop("temperature").to_frame()
    gappy = x.mask(np.random.default_rng(0).random(x.shape) < 0.15).astype({"open": float})
    visible = {"weather": weather, "humidity": trbm.Bounded(0, 100), "rain": "positive"}
    model = quick(kind, n_hidden=4, lags=lags, visible=visible).fit(gappy, inputs=inputs)
    model.partial_fit(gappy, inputs=inputs)
    filled, spread = model.impute(gappy, return_std=True, inputs=inputs, particles=64)
    assert filled.mask(gappy.isna()).equals(gappy)
    assert ((spread > 0) <= gappy.isna()).all(axis=None)
    forecast = model.forecast(gappy[:70], 10, inputs=inputs, n_samples=20)
    drawn = model.sample(40, prefix=gappy[:40], inputs=inputs)
    answers = [method(gappy, inputs=inputs) for method in (model.predict, model.denoise)]
    for table in (filled, forecast.mean, forecast.quantile(0.01), drawn, *answers):
        assert_possible(table)
    assert (drawn["visitors"] % 1 == 0).all()
    probabilities = model.probabilities(gappy, "weather", inputs=inputs)
    assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
    assert_array_equal(probabilities.idxmax(axis=1), answers[0]["weather"])
    stream = model.stream()
    scores = model.score_samples(gappy, inputs=inputs)
    for t in range(5):
        assert stream.score(gappy.iloc[t], inputs.iloc[t]) == pytest.approx(
            scores.iloc[t], abs=1e-4
        )
        stream.step(gappy.iloc[t], inputs.iloc[t])
    assert np.isfinite(model.smooth(gappy, inputs=inputs, particles=400)).all(axis=None)
    assert np.isfinite(model.pseudo_log_likelihood(gappy, inputs=inputs))


def test_a_stack_reads_and_writes_every_kind():
    x = station(200)
    stack = trbm.Stack([quick(), quick()]).fit(x)
    for table in (stack.predict(x), stack.denoise(x), stack.sample(30)):
        assert_possible(table)


def test_a_model_survives_files_pickles_and_its_parameters(tmp_path):
    x = station(200)
    visible = {"weather": trbm.Categorical(embedding=3), 3: trbm.Bounded(high=100)}
    model = quick(visible=visible).fit(x)
    model.save(tmp_path / "model.safetensors")
    for other in (trbm.load(tmp_path / "model.safetensors"), pickle.loads(pickle.dumps(model))):
        assert other.predict(x).equals(model.predict(x))
        assert_same_bits(other.fit(x), model)
    assert_same_bits(quick(**model.settings_ | {"visible": visible}).fit(x), model)
    codes = x.assign(weather=x["weather"].map(WEATHER.index)).to_numpy(float)
    rebuilt = trbm.TRBM.from_parameters(model.parameters_, visible=model.visible_)
    assert_array_equal(rebuilt.score_samples(codes), model.score_samples(x))
    assert_same_bits(quick(visible=visible, n_threads=3).fit(x), model)


def test_zeros_are_as_frequent_as_in_the_data(fitted):
    drawn, x = fitted.sample(3000), station()
    assert_possible(drawn)
    for name, bound in (("rain", 0), ("humidity", 100), ("visitors", 0)):
        assert (drawn[name] == bound).mean() == pytest.approx((x[name] == bound).mean(), abs=0.06)


@pytest.mark.parametrize("n_balls", [1, 2])
def test_pixels_that_are_not_declared_grey_are_learned_as_switches(n_balls):
    videos = trbm.datasets.bouncing_balls(102, 50, size=10, n_balls=n_balls, random_state=0)
    videos[:, :, 0] = 0
    train, test = videos[2:], videos[:2]
    model = trbm.TRBM(100, gibbs_steps=5, epochs=40, random_state=0).fit(train)
    error = np.square(model.predict(test) - test)[:, 1:].mean()
    assert error < np.square(np.diff(test, axis=1)).mean()
    assert 0.6 < model.sample(60, 8, random_state=0)[:, 30:].mean() / train.mean() < 1.5


def test_intermittent_demand_keeps_its_rate():
    rng = np.random.default_rng(0)
    x = (rng.random((730, 1)) < 0.1) * (1.0 + rng.poisson(4, (730, 1)))
    paths = default().fit(x).forecast(x, 28).samples
    assert paths.mean() == pytest.approx(x.mean(), rel=0.3)
    assert (paths == 0).mean() == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("size", [1e6, 1e10, 1e13, 1e15, 1e19, 1e40])
@pytest.mark.parametrize("threshold", [-5, 0, 1])
@pytest.mark.parametrize("lags", ["auto", 2])
def test_whole_numbers_score_alike_in_any_unit(size, threshold, lags):
    def score(size):
        x = np.round(size * (wander(1000) - threshold).clip(0))[:, None]
        return default(lags=lags).fit(x).score(x) + np.log(size) * (x > 0).mean()

    assert score(size) == pytest.approx(score(1e3), abs=0.03)


def test_a_declared_count_is_scored_where_doubles_cannot_tell_its_neighbours_apart():
    def score(size):
        x = np.round(size * np.exp(wander(500) / 4))[:, None]
        return default(visible="count").fit(x).score(x) + np.log(size)

    assert score(5e15) == pytest.approx(score(1e6), abs=0.01)


@pytest.mark.parametrize("rate", [0.05, 3, 400])
def test_the_probabilities_of_a_count_sum_to_one(rate):
    x = np.random.default_rng(0).poisson(rate * np.exp(0.5 * wander(300)))[:, None]
    model, counts = default(visible="count", lags=1).fit(x), np.arange(4000)
    for last in (0, x.max()):
        pairs = np.stack([np.full(len(counts), last), counts], 1)[..., None]
        assert_allclose(
            np.exp(model.score_samples(pairs[counts < 60 + 10 * rate])[:, 1]).sum(), 1, atol=2e-3
        )


@pytest.mark.parametrize(("spread", "draw"), [(1 / 4, "binomial"), (6, "negative_binomial")])
def test_a_count_learns_its_dispersion(spread, draw):
    arguments = (40, 0.75) if draw == "binomial" else (6, 1 / 6)
    x = getattr(np.random.default_rng(0), draw)(*arguments, (1500, 1))
    drawn = default(visible="count").fit(x).sample(4000)
    assert drawn.var() / drawn.mean() == pytest.approx(spread, rel=0.25)


def test_later_ordinary_data_is_neither_refused_nor_absurd(fitted):
    x = station()
    changes = {"rain": -0.01, "humidity": 100.4, "visitors": 2 * x["visitors"].max()}
    for name, value in (*changes.items(), ("visitors", 2.5), ("weather", "hail")):
        later = x[:60].astype({"visitors": float})
        later.loc[later.index[50], name] = value
        assert fitted.score_samples(later)[1:].min() > -150
        later.loc[later.index[55], name] = None
        assert fitted.impute(later)[name].iloc[50] == value


def test_a_quiet_cell_may_fire_later():
    rng = np.random.default_rng(0)
    counts = rng.poisson([0, 0.01, 0.5, 2], (600, 4))
    counts[:500, 1] = counts[:500, 1].clip(max=1)
    counts[[540, 550, 560], [0, 1, 3]] = 1, 2, 25
    model = default().fit(counts[:500])
    assert set(model.visible_) == {"count"}
    assert model.score_samples(counts[500:]).min() > -100
    beside_speed = np.c_[rng.random((600, 3)) < [0, 0.1, 0.1], wander(600)]
    model = default().fit(beside_speed)
    beside_speed[300, 0] = 1
    assert model.score_samples(beside_speed)[300] > -20


@pytest.mark.parametrize(
    ("name", "kind", "value"),
    [
        ("visitors", "count", 2.5),
        ("visitors", "count", -1),
        ("rain", "positive", -0.01),
        ("humidity", trbm.Bounded(0, 100), 100.5),
        ("weather", "categorical", "hail"),
    ],
)
def test_a_declared_kind_refuses_by_name(name, kind, value):
    x = station(60).astype({"visitors": float})
    model = quick(visible={name: kind}, epochs=1).fit(x)
    x.loc[x.index[7], name] = value
    with pytest.raises(ValueError, match=f"'{name}'.*{value}"):
        model.score(x)


@pytest.mark.parametrize(
    ("visible", "words"),
    [
        ({"snow": "count"}, "snow"),
        ("poisson", "poisson"),
        (["count", "count"], "2 kinds"),
        ({"temperature": trbm.Bounded(high=12)}, "temperature"),
    ],
)
def test_bad_kinds_are_refused(visible, words):
    with pytest.raises(ValueError, match=words):
        quick(visible=visible).fit(station(60).drop(columns="weather"))


@pytest.mark.parametrize(
    ("column", "visible"),
    [
        (lambda codes: pd.Categorical.from_codes(codes, [930, 101, 205]), "auto"),
        (lambda codes: np.array([930, 101, 205])[codes], {"kind": "categorical"}),
        (lambda codes: np.array(["red", "green", "blue"])[codes], "auto"),
        (lambda codes: pd.cut(codes, 3), "auto"),
    ],
)
def test_gaps_in_a_cycle_of_labels_are_filled_with_the_right_one(column, visible):
    x = pd.DataFrame({"kind": column(np.arange(300) % 3), "y": wander(300)})
    gappy = x.copy()
    gappy["kind"] = gappy["kind"].mask(np.arange(300) % 40 == 20)
    model = default(visible=visible, link_learning_rate=0.05).fit(gappy)
    assert model.impute(gappy)["kind"].tolist() == x["kind"].tolist()
    assert model.predict(x)["kind"][3:].tolist() == x["kind"][3:].tolist()


def test_identifiers_and_free_text_are_left_out_by_name():
    x = station(100).assign(ticket=[f"T-{i}" for i in range(100)])
    with pytest.warns(UserWarning, match="left out.*ticket"):
        model = quick(visible={"visitors": "count"}).fit(x[["ticket", "weather", "visitors"]])
    assert model.visible_ == ["categorical", "count"]
    assert model.impute(x).equals(x)


def test_an_embedding_learns_which_words_go_together():
    """Forty words in four classes, which follow one another in a cycle."""
    classes = np.arange(3000) % 4
    words = (10 * classes + np.random.default_rng(0).integers(0, 10, 3000))[:, None]
    model = default(visible=trbm.Categorical(embedding=4), n_hidden=24, epochs=30).fit(words[:2400])
    estimate = model.log_likelihood(words[2400:])
    assert estimate.exact
    assert np.exp(-estimate.value) < 12  # 10 at best, and 40 without the past
    assert model.parameters_["vh.1"].shape == (4, 24)


def test_bits_per_spike_of_counts():
    counts = np.random.default_rng(0).poisson(np.exp(wander(1500))[:, None] * [0.2, 0.5, 2])
    train, test = counts[:1200], counts[1200:]
    model = default().fit(train)
    gain = model.score(test) * len(test) - poisson.logpmf(test, train.mean(0)).sum()
    expected = gain / test.sum() / np.log(2)
    assert trbm.analysis.bits_per_spike(model, test, train) == pytest.approx(expected, abs=0.005)
    assert expected > 0.2
