"""Random tiny models and data for comparisons with the reference."""

import numpy as np
from reference import Reference

import trbm

ALL_LINKS = ("vv.1", "vv.3", "vh.2", "hh.1", "hh.2", "hv.1")
INPUT_LINKS = ("xv.0", "xv.2", "xh.0", "xh.1")
UNITS = ("binary", "gaussian", "mixed")


def random_reference(
    seed=0, units="binary", links=ALL_LINKS, n_visible=5, n_hidden=3, n_inputs=2, spread=0.6
):
    """A reference whose parameters float32 holds exactly. "mixed" makes odd columns Gaussian."""
    rng = np.random.default_rng(seed)
    size = {"v": n_visible, "h": n_hidden, "x": n_inputs}
    gaussian = np.arange(n_visible) % 2 == 1 if units == "mixed" else units == "gaussian"
    gaussian = np.broadcast_to(gaussian, n_visible)

    def draw(*shape):
        return rng.normal(0, spread, shape).astype(np.float32)

    parameters = {
        "weights": draw(n_visible, n_hidden),
        "visible_bias": draw(n_visible),
        "hidden_bias": draw(n_hidden),
    }
    for link in links:
        if link.startswith("own."):
            parameters["own"] = draw(lags := int(link[4:]), n_visible) / np.float32(lags)
            continue
        parameters[link] = draw(size[link[0]], size[link[1]])
        if not link.endswith(".0"):
            parameters[f"{link}.initial"] = draw(size[link[1]])
    if gaussian.any():
        parameters["log_variance"] = rng.uniform(-0.5, 0.5, n_visible).astype(np.float32) * gaussian
        parameters["center"] = np.where(gaussian, rng.normal(0, 5, n_visible), 0)
        parameters["scale"] = np.where(gaussian, rng.uniform(0.5, 3, n_visible), 1)
    return Reference(parameters, np.where(gaussian, "gaussian", "binary"))


def model_of(reference, kind=trbm.TRBM, **arguments):
    """The library's model with the reference's parameters."""
    return kind.from_parameters(reference.parameters, visible=reference.visible, **arguments)


def chords(n_hidden, **arguments):
    """Eight chords of unequal odds that exclude each other. Any further hidden units are idle."""
    idle = (0, n_hidden - 8)
    parameters = {
        "weights": np.pad(np.kron(9 * np.eye(8) - 3, np.ones((5, 1))), [(0, 0), idle]),
        "visible_bias": np.full(40, -2.5),
        "hidden_bias": np.pad(np.linspace(-9, -6, 8), idle),
    }
    return trbm.TRBM.from_parameters(parameters, **arguments)


def random_frames(reference, n_frames, seed=0, missing=0.0, density=0.5):
    """Independent frames that suit the reference's columns, with a share of them NaN."""
    rng = np.random.default_rng(seed)
    shape = (n_frames, reference.n_visible)
    z = np.where(reference.gaussian, rng.normal(size=shape), rng.random(shape) < density)
    return np.where(rng.random(shape) < missing, np.nan, reference.to_user_units(z))


def random_inputs(reference, n_frames, seed=0):
    """Known inputs, or None if the reference has no link from them."""
    for key, source, _, _ in reference.links:
        if source == "x":
            shape = (n_frames, len(reference.parameters[key]))
            return np.random.default_rng([seed, 1]).normal(size=shape)
    return None


def autoregression(memory, columns, scale=1.0, drive=None):
    """Independent columns of spread `scale`, which one input may `drive` as well."""
    parameters = {
        "weights": np.zeros((columns, 1)),
        "visible_bias": np.zeros(columns),
        "hidden_bias": np.zeros(1),
        "vv.1": memory * np.eye(columns),
        "vv.1.initial": np.zeros(columns),
        "log_variance": np.full(columns, np.log(1 - memory**2)),
        "center": np.zeros(columns),
        "scale": np.full(columns, scale),
    }
    if drive is not None:
        parameters["xv.0"] = np.full((1, columns), drive)
    return trbm.TRBM.from_parameters(parameters, visible="gaussian")
