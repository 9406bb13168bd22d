"""Calibrate a detector on a file, and run it on rows from stdin."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import trbm


@pytest.fixture
def monitor(cli, monkeypatch):
    def run(text, options="", status=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return cli(f"monitor d {options}", status)

    return run


def calibrate(cli, fit="", **spelling):
    """Returns the lines of a later file, which has a fault."""
    rng, times = np.random.default_rng(0), pd.date_range("2024-01-01", periods=700, freq="h")
    columns = {name: rng.normal(size=700).round(2) for name in ("flow", "heat", "price")}
    x = pd.DataFrame(columns | {"mode": rng.choice(["on", "off", "idle"], 700)}, times)
    x.iloc[620, 0], x.iloc[650:, 1] = np.nan, 9.5
    for name, part in (("train", x[:300]), ("normal", x[300:600]), ("live", x[600:])):
        part.to_csv(f"{name}.csv", index_label="time", na_rep="-200", **spelling)
    cli(f"fit train.csv --missing -200 --epochs 2 --hidden 4 --seed 0 {fit} -o m")
    cli("calibrate m normal.csv --false-alarm-rate 0.02 -o d")
    return Path("live.csv").read_text().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("fit", "spelling"), [("", {}), ("--inputs price --calendar", {"sep": ";", "decimal": ","})]
)
def test_it_flags_what_score_does_across_a_restart(cli, monitor, fit, spelling):
    header, *lines = calibrate(cli, fit, **spelling)
    cli("score m live.csv --normal normal.csv --false-alarm-rate 0.02 -o scores.parquet")
    expected = pd.read_parquet("scores.parquet")
    printed = [monitor("".join([header, *x]), "--state s").out for x in (lines[:60], lines[60:])]
    found = pd.concat(pd.read_csv(io.StringIO(text)) for text in printed)
    assert found["time"].iloc[0] == "2024-01-26 00:00:00"
    assert_array_equal(found["anomalous"], expected["anomalous"])
    assert_allclose(found["evidence"], expected["evidence"], rtol=1e-4)
    assert_allclose(found["log_likelihood"], expected["log_likelihood"], rtol=1e-4)
    assert found["anomalous"].iloc[50:].mean() > 0.9
    assert set(found["column"].iloc[50:]) == {"heat"}


def test_a_bad_line_is_named(cli, monitor):
    calibrate(cli)
    assert "line 2: 'oops' is not a number" in monitor("1,2,3,on\n1,oops,3,on\n", status=1).err
    assert "line 1: it has 2 values, not 4" in monitor("1,2\n", status=1).err
    assert "lacks the columns ['price', 'mode']" in monitor("flow,heat\n", status=1).err


def test_a_row_is_answered_before_the_next_arrives(tmp_path):
    x = np.random.default_rng(0).normal(size=(400, 2))
    trbm.TRBM(2, lags=1, epochs=1).fit(x[:200]).detector(x[200:]).save(tmp_path / "d")
    command = [sys.executable, "-m", "trbm", "monitor", tmp_path / "d"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        print("0,0\n0,50", file=run.stdin, flush=True)
        answers = [run.stdout.readline().strip().split(",") for _ in range(3)]
    assert answers[2][1::2] == ["1", "1"]


@pytest.mark.parametrize(
    ("options", "form"),
    [("--time-format %y%m%d", "%y%m%d"), ("", "%y/%m/%d"), ("", "%d.%m.%Y"), ("", "%Y%m%d")],
)
def test_it_reads_dates_and_numbers_as_score_does(cli, monitor, options, form):
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=620)
    price = rng.normal(size=620).round(2)
    sales = (1500 + 400 * (days.day_of_week > 4) + 80 * price + rng.normal(0, 30, 620)).round()
    x = pd.DataFrame({"date": days.strftime(form), "sales": sales, "price": price})
    x["sales"] = [f"{value:,.0f}".replace(",", ".") for value in sales]
    x.loc[605, "price"] = np.nan
    for name, part in (("train", x[:400]), ("normal", x[400:600]), ("live", x[600:])):
        part.to_csv(f"{name}.csv", index=False, sep=";", decimal=",")
    cli(f"fit train.csv {options} --inputs price --calendar --epochs 1 --seed 0 -o m")
    cli("calibrate m normal.csv --false-alarm-rate 0.02 -o d")
    cli("score m live.csv -o scores.parquet")
    found = pd.read_csv(io.StringIO(monitor(Path("live.csv").read_text()).out))
    expected = pd.read_parquet("scores.parquet")
    assert_allclose(found["log_likelihood"], expected["log_likelihood"], rtol=1e-4)


def test_a_number_that_the_separator_puts_in_doubt_is_refused(cli, monitor):
    calibrate(cli)
    assert "could hold decimals or thousands" in monitor("1,434;2;3;on\n", status=1).err


def test_a_covariate_that_never_had_a_value_is_named(cli, monitor):
    calibrate(cli, "--inputs price")
    assert "line 1: the input 'price' has had no value" in monitor("1,2,on,\n", status=1).err


@pytest.mark.parametrize("target", ["m", "normal.csv"])
def test_calibrate_does_not_overwrite_its_inputs(cli, target):
    calibrate(cli)
    before = Path(target).read_bytes()
    assert "is an input" in cli(f"calibrate m normal.csv -o {target}", 1).err
    assert Path(target).read_bytes() == before


@pytest.mark.parametrize(
    ("trained", "live"),
    [
        ({"decimal": ","}, {"decimal": ","}),
        ({"sep": ";", "decimal": ","}, {}),
        ({}, {"sep": ";", "decimal": ","}),
    ],
)
def test_the_rows_show_their_own_decimal_mark(cli, monitor, trained, live):
    rng = np.random.default_rng(0)
    times = pd.date_range("2024-01-01", periods=620, freq="h", tz="Europe/Berlin", name="time")
    flow = 5 + np.sin(times.hour / 4) + rng.normal(0, 0.2, 620)
    x = pd.DataFrame({"flow": np.round(flow, 3), "heat": rng.normal(size=620).round(1)}, times)
    x[:400].to_csv("train.csv", **trained)
    x[400:600].to_csv("normal.csv", **trained)
    x[600:].rename(columns=str.upper).to_csv("live.csv", **live)
    cli("fit train.csv --calendar --epochs 1 --seed 0 -o m")
    cli("calibrate m normal.csv --false-alarm-rate 0.02 -o d")
    cli("score m live.csv -o scores.parquet")
    found = pd.read_csv(io.StringIO(monitor(Path("live.csv").read_text() + "\n").out))
    expected = pd.read_parquet("scores.parquet")
    assert_allclose(found["log_likelihood"], expected["log_likelihood"], rtol=1e-4)


def test_times_in_utc_get_the_calendar_of_the_model_s_zone(cli, monitor):
    times = pd.date_range("2024-01-01", periods=400, freq="h", tz="Europe/Berlin", name="time")
    noise = np.random.default_rng(0).normal(0, 0.2, 400)
    x = pd.DataFrame({"flow": np.sin(times.hour / 4) + noise}, times)
    x.to_parquet("x.parquet")
    cli("fit x.parquet --calendar --epochs 1 -o m")
    cli("calibrate m x.parquet -o d")
    local, utc = (monitor(rows[:30].to_csv()).out for rows in (x, x.tz_convert("UTC")))
    assert_allclose(*(pd.read_csv(io.StringIO(one))["log_likelihood"] for one in (local, utc)))


@pytest.mark.parametrize(
    ("option", "times", "message"),
    [
        ("--group site", np.arange(600) // 2, "line 3: 'site' changes to 'b'"),
        ("--step 2 --drop site", np.arange(600), "line 3: the model reads means over steps of 2"),
    ],
)
def test_rows_that_are_not_one_series_of_frames_are_refused(cli, monitor, option, times, message):
    flow = np.random.default_rng(0).normal(size=600)
    x = pd.DataFrame({"time": times, "site": ["a", "b"] * 300, "flow": flow})
    x.to_csv("x.csv", index=False)
    cli(f"fit x.csv {option} --epochs 1 -o m")
    cli("calibrate m x.csv -o d")
    assert message in monitor(Path("x.csv").read_text(), status=1).err
