"""Counts, bounded values and labels on the command line."""

import numpy as np
import pandas as pd
import pytest

import trbm

STATES = ["idle", "run", "stop"]
FIT = "--epochs 8 --seed 0 --threads 1 -o model.safetensors"


@pytest.fixture
def table(cli):
    rng, n = np.random.default_rng(0), 240
    columns = {
        "time": pd.date_range("2024-01-01", periods=n, freq="h"),
        "ticket": [f"T-{i}" for i in range(n)],
        "state": np.array(STATES, object)[np.arange(n) % 3],
        "code": np.array([101, 205, 930])[np.arange(n) % 3],
        "faults": rng.poisson(1.5, n),
        "load": rng.normal(80, 15, n).clip(0, 100).round(1),
    }
    table = pd.DataFrame(columns)
    table.mask((np.arange(n) % 50 == 20)[:, None] & table.columns.isin(["state", "code"])).to_csv(
        "log.csv", index=False
    )
    return table


def test_labels_go_in_and_come_out(cli, table):
    printed = cli(f"fit log.csv --visible code=categorical {FIT}")
    assert "'ticket' (text)" in printed.err
    assert "categorical: state, code; count: faults; bounded(0:100): load" in printed.out

    assert cli.json("impute model.safetensors log.csv -o filled.csv")["filled_cells"] == 10
    filled = pd.read_csv("filled.csv")
    assert filled["state"].isin(STATES).all()
    assert filled["code"].isin([101, 205, 930]).all()
    assert filled["ticket"].equals(table["ticket"])

    cli("forecast model.safetensors log.csv --horizon 6 -o next.csv --plot next.png")
    cli("sample model.safetensors --frames 30 -o drawn.csv")
    for name in ("next.csv", "drawn.csv"):
        found = pd.read_csv(name)
        assert found["state"].isin(STATES).all()
        assert found["code"].isin([101, 205, 930]).all()
        assert found.filter(like="load").stack().between(0, 100).all()
        assert "state 5%" not in found
    assert np.isfinite(cli.json("score model.safetensors drawn.csv")["log_likelihood"])
    cli("denoise model.safetensors log.csv -o clean.npy")
    cli("score model.safetensors log.csv --normal log.csv")
    cli("backtest model.safetensors log.csv --horizon 3 --origins 3")


def test_a_declared_kind_names_what_it_refuses(cli, table):
    assert "'load'" in cli(f"fit log.csv --visible load=bounded(0:90) {FIT}", 1).err
    assert "poisson" in cli(f"fit log.csv --visible poisson {FIT}", 2).err


def test_struck_and_held_keys_are_labels(cli):
    roll = np.zeros((64, 88))
    roll[:, 40] = np.tile([1, 2, 1, 0], 16)
    trbm.io.write_midi("tune.mid", roll)
    cli(f"fit tune.mid --onsets --hidden 4 --lags 1 {FIT}")
    assert set(trbm.load("model.safetensors").visible_) == {"categorical"}
    cli("sample model.safetensors --prefix tune.mid --frames 8 -o more.mid")


def test_spike_counts_are_modelled_as_counts(cli):
    rng = np.random.default_rng(0)
    spikes = {"unit": rng.integers(0, 4, 900), "time": np.sort(rng.uniform(0, 20, 900))}
    pd.DataFrame(spikes).to_csv("spikes.csv", index=False)
    cli(f"fit spikes.csv --bin-width 0.1 --counts {FIT}")
    assert trbm.load("model.safetensors").visible_ == ["count"] * 4
