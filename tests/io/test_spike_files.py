import numpy as np
import pytest

from trbm.io import bin_spikes, read_spikes


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rate", [10, 30, 50, 1000])
def test_a_spike_on_an_edge_lands_in_the_later_bin(dtype, rate):
    bins = np.arange(0, 30_000, 3)
    raster = bin_spikes(np.zeros(len(bins)), (bins / rate).astype(dtype), 1 / rate)
    np.testing.assert_array_equal(np.flatnonzero(raster), bins)


def test_a_spike_just_before_an_edge_does_not():
    assert np.flatnonzero(bin_spikes([0], [0.3 - 1e-7], 0.1)).tolist() == [2]


@pytest.mark.parametrize("start", [0.7, -0.2, 1_700_000_000.1])
def test_trials_include_their_start_and_not_their_stop(start):
    times = start + np.array([-0.01, 0, 0.2, 0.3, 0.36])
    first, second = bin_spikes(
        [1] * 5, times, 0.1, trials=start + np.array([[0, 0.3], [0.1, 0.35]])
    )
    assert first.ravel().tolist() == [1, 0, 1]
    assert second.ravel().tolist() == [0, 1, 1]


def test_columns_follow_unit_ids():
    units, times = ["b", "a", "c"], [0.0, 1.0, 1.5]
    assert bin_spikes(units, times, 1).tolist() == [[0, 1, 0], [1, 0, 1]]
    assert bin_spikes(units, times, 1, ["b", "z", "a"]).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_merged_spikes_are_reported():
    with pytest.warns(UserWarning, match=r"merged 25\.0%"):
        assert bin_spikes([1, 1, 1, 2], [0.1, 0.2, 1.1, 0.3], 1).sum() == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1], [1.7e9], 0.001), "more than the limit"),
        (([1], [-1.0], 1), "give trials"),
        (([1], [np.nan], 1), "spike 0"),
        (([1, 2], [1.0], 1), "equally long"),
        (([1], [1.0], 0), "bin_width"),
        (([1], [1.0], 1, ["1"]), "none of unit_ids"),
        (([1], [1.0], 1, None, [(2, 1)]), "trial 0"),
    ],
)
def test_bad_spikes_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        bin_spikes(*arguments)


@pytest.mark.parametrize(
    "text",
    [
        "7.0\t0.5\n7.0\t1.25\n2.0\t0.75\n",
        "0.5 7\n1.25 7\n0.75 2\n",
        "amplitude;Spike time (s);cluster_id\n9;0,5;7\n8;1,25;7\n9;0,75;2\n",
    ],
)
def test_spike_files(tmp_path, text):
    (tmp_path / "spikes.txt").write_text(text)
    units, times = read_spikes(tmp_path / "spikes.txt")
    assert (units.tolist(), times.tolist()) == ([7, 7, 2], [0.5, 1.25, 0.75])
