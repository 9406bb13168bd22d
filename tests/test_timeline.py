import numpy as np
import pandas as pd
import pytest

from trbm.data._timeline import frame_positions, future_index, grid_index

REGULAR = {
    "hours": pd.date_range("2024-01-01", periods=60, freq="h"),
    "hours across DST": pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Rome"),
    "days across DST": pd.date_range("2024-03-10", periods=60, freq="D", tz="Europe/Rome"),
    "DST in the future": pd.date_range("2024-02-05", periods=60, freq="D", tz="Europe/Rome"),
    "business days": pd.date_range("2024-01-01", periods=60, freq="B"),
    "weeks": pd.date_range("2024-01-01", periods=60, freq="W-WED"),
    "four weeks": pd.date_range("2024-01-01", periods=60, freq="28D"),
    "month starts": pd.date_range("2020-01-01", periods=60, freq="MS"),
    "month ends": pd.date_range("2020-01-01", periods=60, freq="ME"),
    "mid-months": pd.date_range("2020-01-01", periods=60, freq="MS") + pd.Timedelta(days=14),
    "quarters": pd.date_range("2000-01-01", periods=60, freq="QE"),
    "years": pd.date_range("1950-01-01", periods=60, freq="YS"),
    "periods": pd.period_range("2020-01", periods=60, freq="M"),
    "durations": pd.timedelta_range("0s", periods=60, freq="20ms"),
    "seconds": pd.Index(np.arange(60) / 8, name="t"),
    "epoch": pd.Index(1_700_000_000 + 60 * np.arange(60), name="t"),
}


@pytest.mark.parametrize("full", REGULAR.values(), ids=REGULAR)
def test_shuffled_rows_with_gaps_find_their_frames(full):
    kept = np.random.default_rng(0).permutation(np.delete(np.arange(50), [3, 20, 21, 22, 23]))
    assert frame_positions(full[kept]).tolist() == kept.tolist()
    assert grid_index(full[kept]).tolist() == full[:50].tolist()
    assert future_index(full[kept], 10).tolist() == full[50:].tolist()


@pytest.mark.parametrize("full", REGULAR.values(), ids=REGULAR)
def test_regular_rows_are_left_alone(full):
    assert frame_positions(full) is None
    assert frame_positions(pd.Index(full.tolist())) is None
    assert future_index(full[:50], 10).tolist() == full[50:].tolist()


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("share_kept", [0.9, 0.4])
def test_jitter_is_tolerated(seed, share_kept):
    rng = np.random.default_rng(seed)
    frames = np.flatnonzero(rng.random(400) < share_kept)
    seconds = 60 * (frames + rng.uniform(-0.1, 0.1, len(frames)))
    index = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s")
    assert frame_positions(index).tolist() == (frames - frames[0]).tolist()
    assert grid_index(index)[frames - frames[0]].equals(index)


def test_a_long_gap_in_rounded_times_is_counted_exactly():
    frames = np.r_[0:300, 900:1200]
    assert frame_positions(pd.Index(np.round(frames / 30, 3))).tolist() == frames.tolist()


def test_row_labels():
    assert frame_positions(pd.RangeIndex(5)) is None
    assert frame_positions(pd.Index(["b", "a", "a"])) is None
    assert frame_positions(pd.Index([2, 0, 1])) is None  # left by sort_values
    assert frame_positions(pd.Index([0, 1, 3, 4])).tolist() == [0, 1, 3, 4]  # left by dropna
    assert frame_positions(pd.Index([2, 0, 1], name="frame")).tolist() == [2, 0, 1]
    assert frame_positions(pd.Index(["2024-01-02", "2024-01-01"])).tolist() == [1, 0]
    assert future_index(pd.RangeIndex(3, 5), 2).tolist() == [5, 6]
    assert future_index(pd.Index(["b", "a"]), 2).tolist() == [2, 3]


HOURS = REGULAR["hours"]


@pytest.mark.parametrize(
    ("index", "message"),
    [
        (HOURS.insert(9, HOURS[4]), "rows 4 and 9 .* same time"),
        (HOURS.insert(7, pd.NaT), "row 7 has no time"),
        (HOURS.insert(60, pd.Timestamp("2042-01-03")), "rows 59 and 60 .* time steps apart, in"),
        (HOURS.insert(5, HOURS[4] + pd.Timedelta("10min")), "rows 4 and 5 .* whole number"),
        (pd.Index(np.random.default_rng(0).exponential(size=200).cumsum()), "whole number"),
        (pd.MultiIndex.from_product([["a", "b"], HOURS]), "several levels"),
    ],
)
def test_times_that_fit_no_grid_are_refused(index, message):
    with pytest.raises(ValueError, match=message):
        frame_positions(index)
