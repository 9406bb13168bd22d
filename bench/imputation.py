"""How far `impute` is from the exact posterior, and its speed: python bench/imputation.py DATA

The exact posterior weights every completion of a few hidden cells by its exact likelihood. `impute`
gets the same model with idle hidden units added, so that it cannot enumerate.
"""

import argparse
import itertools
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from likelihood import Chorales, rms, timed, with_idle_units
from sensors import load

import trbm

CASES = 60


def exact_moments(model: trbm.TRBM, x: Any, cells: Any, completions: Any) -> tuple[Any, Any]:
    filled = np.repeat(x[None], len(completions), 0)
    filled[:, *cells] = completions
    estimate = model.log_likelihood(filled)
    assert estimate.exact
    totals = np.nansum(estimate.per_frame, 1)
    weights = np.exp(totals - np.logaddexp.reduce(totals))
    mean = weights @ completions
    return mean, np.sqrt(weights @ (completions - mean) ** 2)


def imputed_moments(model: trbm.TRBM, x: Any, cells: Any, lookahead: Any) -> tuple[Any, Any]:
    hidden = x.copy()
    hidden[cells] = np.nan
    mean, std = model.impute(hidden, lookahead, return_std=True)
    return mean[cells], std[cells]


def binary_error(data: Chorales) -> None:
    """A frame loses the keys that sound in it or in the frame before, seven at most."""
    model, rng, rows = data.model(12, epochs=40), np.random.default_rng(0), []
    large = with_idle_units(model, 32)
    for roll in data.test[:CASES]:
        start = rng.integers(len(roll) - 11)
        x = roll[start : start + 11].astype(float)
        keys = np.flatnonzero(x[1:3].any(0))[:7]
        cells = np.full(len(keys), 2), keys
        completions = np.array(list(itertools.product((0.0, 1.0), repeat=len(keys))))
        means = [imputed_moments(large, x, cells, lookahead)[0] for lookahead in ("auto", 0)]
        rows.append([exact_moments(model, x, cells, completions)[0], *means])
    exact, default, online = np.hstack(rows)
    print(f"JSB, {len(exact)} cells: error of the probability")
    for name, mean in ("default", default), ("lookahead=0", online):
        print(f"  {name}: RMS {rms(mean - exact):.3f}, largest {np.abs(mean - exact).max():.3f}")


def gaussian_error(train: Any, test: Any) -> None:
    """One cell at a time, in stretches of the test rows that have no gap."""
    model = trbm.TRBM(10, lags=trbm.Lags(vv=3, vh=3), random_state=0).fit(train)
    large, rng, rows = with_idle_units(model, 32), np.random.default_rng(0), []
    windows = np.lib.stride_tricks.sliding_window_view(test, 8, 0).transpose(0, 2, 1)
    for x in rng.choice(windows[~np.isnan(windows).any((1, 2))], CASES):
        cells = np.array([4]), rng.integers(x.shape[1], size=1)
        grid = x[cells] + np.linspace(-4, 4, 1601)[:, None]
        rows.append(
            [
                *exact_moments(model, x, cells, grid),
                *imputed_moments(large, x, cells, "auto"),
                *imputed_moments(large, x, cells, 0),
            ]
        )
    exact, exact_std, *found = np.hstack(rows)
    print(f"Air quality, {len(exact)} cells: error in exact posterior standard deviations")
    for name, mean, std in ("default", *found[:2]), ("lookahead=0", *found[2:]):
        error = np.abs(mean - exact) / exact_std
        print(
            f"  {name}: median {np.median(error):.2f}, RMS {rms(error):.2f}, largest "
            f"{error.max():.2f}; median ratio of the deviations {np.median(std / exact_std):.2f}"
        )


def speed(name: str, model: trbm.TRBM, truth: list[Any]) -> None:
    rng = np.random.default_rng(0)
    x = [np.where(rng.random(sequence.shape) < 0.1, np.nan, sequence) for sequence in truth]
    hidden = np.isnan(np.vstack(x))
    print(f"{name}, {model.n_features_in_} x {model.n_hidden_}, 10% of cells hidden")
    for lookahead in "auto", 0:
        filled, seconds = timed(partial(model.impute, x, lookahead))
        error = rms((np.vstack(filled) - np.vstack(truth))[hidden])
        print(f"  lookahead={lookahead}: RMSE {error:.3f}, {len(hidden) / seconds:.0f} frames/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds jsb.npz, mocap.npz and csv/")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the fitted JSB models")
    options = parser.parse_args()
    chorales = Chorales(options.data, options.cache)
    binary_error(chorales)
    train, test = load(options.data, "air", validation=False)
    often_seen = np.isnan(train).mean(0) < 0.5
    gaussian_error(train[:, often_seen], test[:, often_seen])

    speed("JSB", chorales.default_model(), chorales.test[:16])
    walks = [trbm.io.read_npz(options.data / "mocap.npz", split) for split in ("train", "test")]
    speed("Walking", trbm.TRBM(random_state=0).fit(walks[0]), walks[1])


if __name__ == "__main__":
    main()
