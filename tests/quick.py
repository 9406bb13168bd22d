"""Estimators that train in milliseconds, and comparisons of their bits."""

from numpy.testing import assert_array_equal

import trbm

SETTINGS = {
    "n_hidden": 6,
    "lags": 2,
    "gibbs_steps": 2,
    "batch_size": 4,
    "window": 8,
    "epochs": 3,
    "weight_decay": 1e-4,
    "link_weight_decay": 1e-4,
    "random_state": 0,
    "verbose": False,
}


def quick(kind=trbm.TRBM, **arguments):
    return kind(**SETTINGS | arguments)


def assert_same_bits(first, second):
    first, second = first.parameters_, second.parameters_
    assert first.keys() == second.keys()
    for key in first:
        assert_array_equal(first[key], second[key], err_msg=key, strict=True)


def differ(first, second):
    first, second = first.parameters_, second.parameters_
    return any((first[key] != second[key]).any() for key in first)
