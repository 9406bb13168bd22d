"""Centering, exact reconstructions, and what the defaults make of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from quick import assert_same_bits, quick
from tiny import ALL_LINKS, UNITS, model_of, random_frames, random_inputs, random_reference

import trbm


@pytest.mark.parametrize("kind", [trbm.TRBM, trbm.RTRBM])
@pytest.mark.parametrize("n_visible", [5, 150])
def test_a_centred_step_is_the_plain_step_in_other_coordinates(kind, n_visible):
    reference = random_reference(links=(*ALL_LINKS, "xh.0"), n_visible=n_visible, spread=0.2)
    x, inputs = random_frames(reference, 30), random_inputs(reference, 30)
    start = model_of(reference, kind)
    plain = {"optimizer": "momentum", "momentum": 0, "weight_decay": 0, "link_weight_decay": 0}
    plain |= {"learning_rate": 0.1, "link_learning_rate": 0.1, "batch_size": 1, "window": 30}

    def step(centering):
        model = kind(**plain, epochs=1, centering=centering, random_state=0)
        after = model.fit(x, inputs=inputs, init=start).parameters_
        return {key: after[key] - before for key, before in reference.parameters.items()}

    raw, found = step(False), step(True)
    mean = {"v": x.mean(0), "h": reference.filter(x, inputs).mean(0), "x": inputs.mean(0)}
    bias = {"v": "visible_bias", "h": "hidden_bias"}
    expected = {key: value.astype(float) for key, value in raw.items()}
    expected["weights"] -= np.outer(raw["visible_bias"], mean["h"])
    for key, source, target, _ in [("weights", "v", "h", 0), *reference.links]:
        initial = f"{key}.initial"
        expected[key] -= np.outer(mean[source], raw[bias[target]] - raw.get(initial, 0))
        expected[bias[target]] -= mean[source] @ expected[key]
        if initial in expected:
            expected[initial] += mean[source] @ expected[key]
    expected["visible_bias"] -= expected["weights"] @ mean["h"]
    for key in expected:
        assert_allclose(found[key], expected[key], atol=2e-5, err_msg=key)


def test_centering_gives_the_same_bits_on_any_number_of_threads_and_after_a_resume(tmp_path):
    videos = trbm.datasets.bouncing_balls(6, 20, size=13, random_state=0)

    def model(threads):
        return quick(visible="binary", centering=True, n_threads=threads)

    def crash(record):
        if record["epoch"] == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        model(3).fit(videos, checkpoint=tmp_path / "run", checkpoint_interval=0, callback=crash)
    resumed = model(5).fit(videos, checkpoint=tmp_path / "run", resume=True)
    assert_same_bits(resumed, model(1).fit(videos))


def test_hidden_units_stay_alive_on_video_and_predict_it():
    videos = trbm.datasets.bouncing_balls(60, 40, size=16, n_balls=3, random_state=0)
    model = trbm.TRBM(40, visible="binary", epochs=8, random_state=0).fit(videos)
    assert model.settings_["centering"]
    assert (np.vstack(model.filter(videos)).std(0) > 0.05).mean() > 0.9
    errors = np.square(model.predict(videos[:5]) - videos[:5]).sum(2)
    assert errors[:, 2:].max() < videos.var((0, 1)).sum()


def test_centering_is_refused_for_gaussian_columns(sensors):
    with pytest.raises(ValueError, match="centering is not for Gaussian columns"):
        quick(centering=True).fit(sensors)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("units", UNITS)
def test_exact_reconstructions_give_the_expected_gradient(units, missing):
    reference = random_reference(units=units)
    x = random_frames(reference, 6, missing=missing)
    model = model_of(reference, reconstruction="exact")
    found = model.gradient([x] * 20_000, random_state=0)
    for key, expected in reference.gradient(x).items():
        assert_allclose(found[key], expected, atol=0.04, rtol=0.02, err_msg=key)


def test_exact_reconstructions_are_the_default_only_where_they_are_cheap(sensors):
    def chosen(**arguments):
        return trbm.TRBM(epochs=1, **arguments).fit(sensors).settings_["reconstruction"]

    assert [chosen(), chosen(gibbs_steps=3), chosen(n_hidden=30)] == ["exact", *["sampled"] * 2]
    with pytest.raises(ValueError, match="at most 20 hidden units"):
        chosen(n_hidden=30, reconstruction="exact")


@pytest.mark.parametrize("units", UNITS)
def test_the_held_out_score_is_the_likelihood(units):
    reference = random_reference(units=units, links=("vh.1", "hh.1"))
    x = random_frames(reference, 40, missing=0.0)
    still = trbm.TRBM(epochs=1, learning_rate=0, link_learning_rate=0)
    still.fit(x, validation=x, init=model_of(reference))
    expected = np.mean(reference.log_likelihood(x))
    assert still.history_[0]["validation_score"] == pytest.approx(expected, abs=1e-3)


def test_the_held_out_score_of_a_large_model_is_near_its_likelihood():
    reference = random_reference(n_visible=16, n_hidden=30, links=("vh.1",), spread=0.3)
    x, start = random_frames(reference, 300), model_of(reference)
    still = trbm.TRBM(epochs=1, learning_rate=0, link_learning_rate=0)
    still.fit(x, validation=x, init=start)
    assert still.history_[0]["validation_score"] == pytest.approx(start.score(x), abs=0.05)


@pytest.mark.parametrize(
    "change",
    [
        {"gibbs_steps": 25},
        {"learning_rate": 1e-5},
        {"optimizer": "momentum"},
        {"reconstruction": "mean"},
    ],
)
def test_defaults_follow_an_argument_that_changes_after_a_fit(sensors, change):
    model = trbm.TRBM(epochs=1).fit(sensors).set_params(**change).partial_fit(sensors)
    assert model.settings_ == trbm.TRBM(epochs=1, **change).fit(sensors).settings_


def test_refused_data_leaves_the_moments_of_partial_fit_alone(sensors):
    plain, disturbed = (trbm.TRBM(random_state=0).partial_fit(sensors) for _ in range(2))
    with pytest.raises(ValueError, match="inf"):
        disturbed.partial_fit(np.full((5, plain.n_features_in_), np.inf))
    assert_same_bits(plain.partial_fit(sensors), disturbed.partial_fit(sensors))


def test_the_chosen_settings_can_be_given_back(sensors):
    model = trbm.RTRBM(epochs=2, random_state=0).fit(sensors)
    assert_same_bits(model, trbm.RTRBM(**model.settings_, random_state=0).fit(sensors))
