"""Which columns tell the time, and which tell several series apart."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from trbm.io import read_table

RNG = np.random.default_rng(0)
HOURS = pd.date_range("2024-03-12", periods=60, freq="h")
DAYS = pd.date_range("2024-03-12", periods=60)
X = RNG.normal(size=60).round(2)


@pytest.fixture
def read(tmp_path):
    def read(columns, /, **options):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        return read_table(tmp_path / "t.csv", **options)

    return read


def whole(low, high):
    return RNG.integers(low, high, 60)


@pytest.mark.parametrize(
    ("time", "measured", "expected"),
    [
        ({"date": HOURS.date, "hour": HOURS.hour}, {"min": whole(0, 20), "sec": X}, HOURS),
        ({"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}, {"HR": whole(50, 90)}, DAYS),
        ({"year": DAYS.year, "month": DAYS.month, "day": DAYS.day}, {"hr": whole(0, 12)}, DAYS),
        ({"date": DAYS}, {"time": whole(20, 50), "hour": whole(0, 24)}, DAYS),
        ({"year": range(1960, 2020)}, {"mm": whole(300, 900)}, range(1960, 2020)),
        ({}, {"time": RNG.uniform(0.2, 0.9, 60), "x": X}, range(60)),
        ({}, {"frame": whole(1, 4), "T": 20 + X.cumsum()}, range(60)),
        ({}, {"sales to date": 30_000 + whole(1, 90).cumsum()}, range(60)),
        ({}, {"hour": HOURS.hour, "day": HOURS.day, "x": X}, range(60)),
    ],
)
def test_a_name_alone_makes_no_column_the_time(read, time, measured, expected):
    table = read(time | measured)
    assert table.index.tolist() == list(expected)
    assert_array_equal(table, pd.DataFrame(measured))


@pytest.mark.parametrize("first", ["2014-12-01", "2020-11-30", "2022-11-28"])
def test_years_and_weeks_are_isos(read, first):
    mondays = pd.date_range(first, periods=60, freq="7D")
    table = read(dict(mondays.isocalendar()[["year", "week"]].items()) | {"x": X})
    assert table.index.tolist() == mondays.tolist()


def test_a_pace_is_not_a_time_of_day(read):
    pace = [f"5:{seconds}" for seconds in whole(10, 60)]
    with pytest.warns(UserWarning, match=r"left out 'pace' \(text\)"):
        assert_array_equal(read({"pace": pace, "x": X})["x"], X)


@pytest.mark.parametrize("step", ["D", "B", "MS", "6h"])
@pytest.mark.parametrize("zone", ["Europe/Rome", "America/Halifax", "Asia/Kolkata"])
def test_offsets_leave_the_times_local(read, step, zone):
    wall = pd.date_range("2023-02-15", periods=200, freq=step)
    table = read({"time": wall.tz_localize(zone), "x": RNG.normal(size=200)})
    assert table.index.tz_localize(None).tolist() == wall.tolist()
    assert table.index.tolist() == wall.tz_localize(zone).tolist()


def test_an_hour_that_autumn_repeats_is_read_twice(read):
    local = pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Rome").tz_localize(None)
    table = read({"time": local, "x": X})
    assert table.index.tolist() == local.tolist()
    assert_array_equal(table["x"], X)


LONG = {
    "one after another": {"id": np.repeat([3, 1, 2], 20), "t": np.tile(range(20), 3)},
    "interleaved": {"id": ["NA", "007", "B7", "C"] * 15, "t": np.repeat(np.arange(15) / 4, 4)},
    "days": {"id": np.repeat(list("cab"), 20), "day": np.tile(range(20), 3)},
    "dates": {"id": list("cab") * 20, "date": DAYS[:20].repeat(3)},
    "date and hour": {"id": [1, 2] * 30, "date": HOURS.date[:30].repeat(2)}
    | {"hour": HOURS.hour[:30].repeat(2)},
}


@pytest.mark.parametrize("columns", LONG.values(), ids=LONG)
def test_a_long_table_is_read_by_group_or_says_so(read, columns):
    with pytest.raises(ValueError, match="each value of 'id', give it as group"):
        read(columns | {"x": X})
    table, ids = read(columns | {"x": X}, group="ID"), np.asarray(columns["id"])
    assert list(table) == ["x"]
    assert table.index.unique("id").tolist() == pd.unique(ids).tolist()
    for name, series in table.groupby("id"):
        assert_array_equal(series["x"], X[ids == name])


def test_groups_have_their_own_gaps_and_need_no_time(read):
    table = read({"id": list("aabbab"), "t": [0, 1, 5, 6, 3, 7], "x": X[:6]}, group="id")
    assert table.index.tolist() == [*(("a", t) for t in range(4)), *(("b", t) for t in (5, 6, 7))]
    assert_array_equal(table["x"], [X[0], X[1], np.nan, X[4], X[2], X[3], X[5]])
    table = read({"p": list("aaba"), "q": [1, 2, 1, 1], "x": X[:4]}, group=["p", "q"])
    assert table.index.tolist() == [("a", 1, 0), ("a", 1, 1), ("a", 2, 0), ("b", 1, 0)]
    with pytest.raises(ValueError, match="rows 3 and 5 have the same time"):
        read({"id": list("ababa"), "time": [0, 0, 1, 0, 2], "x": X[:5]}, group="id", time="time")


def test_a_time_that_starts_again_is_not_a_measurement(read):
    with pytest.raises(ValueError, match=r"same time.*taken from 't'"):
        read({"t": np.tile(range(20), 3), "x": X})


def test_text_columns_are_handed_over_on_request(read):
    columns = {"t": [0, 1, 2, 4], "wind": ["NW", "None", "", "NW"], "x": X[:4], "code": ["07"] * 4}
    table = read(columns, text=True)
    assert table["wind"].dtype == "category"
    assert table["wind"].astype(object).fillna("?").tolist() == ["NW", "None", "?", "?", "NW"]
    assert table["code"].iloc[0] == 7
    assert read(columns, columns=["code", "x"], text="code").iloc[0].tolist() == ["07", X[0]]
