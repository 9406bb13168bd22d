from contextlib import nullcontext

import numpy as np
import pytest
from recordings import save_nwb, save_phy

from trbm.io import bin_spikes, read_binned_spikes, read_spike_trials, read_spikes, read_trials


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
        "Details,Values\nunit,time\n7,0.5\n7,1.25\n2,0.75\n",
        "0.5 7\n1.25 7\n0.75 2\n",
        "amplitude;Spike time (s);cluster_id\n9;0,5;7\n8;1,25;7\n9;0,75;2\n",
        "channel,unit,t\n1,7,0.5\n1,7,1.25\n3,2,0.75\n",
        "cell_type,channel,t\npyr,7,0.5\npyr,7,1.25\npyr,2,0.75\n",
        "Time (s),Electrode,Amplitude\n0.5,7,0.1\n1.25,7,0.3\n0.75,2,0.2\n",
        "timestamps population node_ids\n0.5 v1 7\n1.25 v1 7\n0.75 v1 2\n",
        "trial,unit,time\n1,7,0.5\n2,7,1.25\n1,2,0.75\n",
    ],
)
def test_spike_files(tmp_path, text):
    (tmp_path / "spikes.txt").write_text(text)
    units, times = read_spikes(tmp_path / "spikes.txt")
    assert (units.tolist(), times.tolist()) == ([7, 7, 2], [0.5, 1.25, 0.75])


@pytest.mark.parametrize("text", ["1 0.5\n2 0.5\n3 1\n", "n,time\n1,0.5\n2,0.5\n3,1\n"])
def test_units_may_outnumber_the_distinct_times(tmp_path, text):
    (tmp_path / "spikes.txt").write_text(text)
    units, times = read_spikes(tmp_path / "spikes.txt")
    assert (units.tolist(), times.tolist()) == ([1, 2, 3], [0.5, 0.5, 1])


def test_units_that_are_numbered_on_each_channel(tmp_path):
    (path := tmp_path / "s.csv").write_text("Channel,Unit,Timestamp\n1,1,0.5\n2,1,0.6\n1,2,0.7\n")
    with pytest.warns(UserWarning, match="'Unit' occurs on more than one 'Channel'"):
        assert read_spikes(path)[0].tolist() == ["1/1", "2/1", "1/2"]
    assert read_spikes(path, unit="unit")[0].tolist() == [1, 1, 2]
    assert read_spikes(path, unit=["channel", "unit"])[0].tolist() == ["1/1", "2/1", "1/2"]


@pytest.mark.parametrize("header", ["id,time\n", ""])
def test_a_row_number_is_no_unit(tmp_path, header):
    (path := tmp_path / "s.csv").write_text(header + "".join(f"{n},{n / 7}\n" for n in range(30)))
    with pytest.raises(ValueError, match="different for every spike"):
        read_spikes(path)


@pytest.mark.parametrize("name", ["Trial", "session_id"])
def test_trials_with_their_own_clocks_are_never_laid_over_each_other(tmp_path, name):
    (tmp_path / "spikes.csv").write_text(f"{name},unit,time\n10,a,0.1\n9,b,-0.2\n9,a,0.3\n")
    with pytest.raises(ValueError, match="start again in each trial"):
        read_spikes(tmp_path / "spikes.csv")
    trials = [(u.tolist(), t.tolist()) for u, t in read_spike_trials(tmp_path / "spikes.csv")]
    assert trials == [(["b", "a"], [-0.2, 0.3]), (["a"], [0.1])]
    unsorted = read_spike_trials(tmp_path / "spikes.csv", labels="unsorted")
    assert [(u.tolist(), t.tolist()) for u, t in unsorted] == trials


@pytest.mark.parametrize(
    "header", ["start,stop,contrast", "t_begin,t_end,gender", "Onset (s),Offset (s),Trial"]
)
def test_trial_starts_are_not_taken_for_a_row_counter(tmp_path, header):
    rows = "".join(f"{start},{start + 0.5},80\n" for start in range(12))
    (tmp_path / "trials.csv").write_text(f"{header}\n{rows}")
    assert read_trials(tmp_path / "trials.csv").tolist() == [[t, t + 0.5] for t in range(12)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("onset,duration\n0,5\n1,5\n", "start and stop"), ("start,stop\n0,\n2,3\n", "row 2")],
)
def test_trials_need_a_start_and_a_stop(tmp_path, text, message):
    (tmp_path / "trials.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_trials(tmp_path / "trials.csv")


def listed(spikes):
    return [part.tolist() for part in spikes]


def test_counts_keep_every_spike():
    counts = bin_spikes([1] * 300 + [2], [0.1] * 300 + [1.5], 1, counts=True)
    assert counts.tolist() == [[300, 0], [0, 1]]
    assert bin_spikes([1, 1], [2.1, 2.2], 1, trials=[(2, 3)], counts=True)[0].tolist() == [[2]]


def test_bins_begin_at_start():
    assert bin_spikes([1] * 3, [-2, -0.7, 0.3], 0.5, start=-0.7).ravel().tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="last spike"):
        bin_spikes([1], [1.0], 1, start=5)


@pytest.mark.parametrize("late", [60, 3600, 1_700_000_000])
def test_silence_before_the_recording_is_not_taken_for_data(late):
    times = late + np.arange(5000) / 10
    with pytest.raises(ValueError, match="give start"):
        bin_spikes(np.zeros(5000), times, 0.1)
    assert bin_spikes(np.zeros(5000), times, 0.1, start=late).all()


def test_the_columns_of_a_spike_table_can_be_named(tmp_path):
    (path := tmp_path / "s.csv").write_text("Sorter,time to peak,sample\n4,9,100\n5,8,250\n")
    assert listed(read_spikes(path, 100, unit="sorter", time="sample")) == [[4, 5], [1, 2.5]]
    with pytest.raises(ValueError, match="name them"):
        read_spikes(path)
    with pytest.raises(ValueError, match="no column 'cell'"):
        read_spikes(path, unit="cell")


SORTER = "cluster_id\tKSLabel\n0\tgood\n1\tgood\n2\tmua\n"
CURATOR = "cluster_id\tgroup\n0\tnoise\n1\tunsorted\n2\tgood\n"


@pytest.mark.parametrize(
    ("files", "kept"),
    [
        ({}, [0, 1, 2]),
        ({"cluster_KSLabel_tsv": SORTER}, [0, 1]),
        ({"cluster_group_tsv": SORTER}, [0, 1]),
        ({"cluster_KSLabel_tsv": SORTER, "cluster_group_tsv": "cluster_id\tgroup\n"}, [0, 1]),
        ({"cluster_KSLabel_tsv": SORTER, "cluster_group_tsv": CURATOR}, [1, 2]),
        ({"cluster_group_tsv": SORTER, "cluster_info_tsv": CURATOR}, [1, 2]),
        (
            {
                "cluster_info_tsv": CURATOR,
                "cluster_group_tsv": "id\tgroup\n2\tmua\n\tgood\n1\tgood",
            },
            [1],
        ),
        ({"cluster_info_tsv": "id\tKSLabel\tgroup\n0\tgood\t\n1\tmua\tGood\n"}, [0, 1]),
        ({"cluster_groups_csv": "cluster_id,group\r\n0,good\r\n\r\n1,noise\r\n"}, [0]),
    ],
)
def test_a_sorters_folder_gives_its_good_clusters(tmp_path, files, kept):
    folder = save_phy(tmp_path / "phy", [0, 1, 2], [0, 1000, 2000], **files)
    note = pytest.warns(UserWarning, match=f"left out {3 - len(kept)} of 3 units")
    with note if files else nullcontext():
        assert listed(read_spikes(folder, sample_rate=1000)) == [kept, kept]
    assert listed(read_spikes(folder, 1000, labels="all"))[0] == [0, 1, 2]


def test_the_sample_rate_is_stated_and_never_guessed(tmp_path):
    folder = save_phy(tmp_path / "phy", [2], [50_000], cluster_group_tsv=SORTER)
    with pytest.raises(ValueError, match=r"phy: .*sample rate"):
        read_spikes(folder)
    (folder / "params.py").write_text("raise SystemExit\nsample_rate = 25000. # Hz\n")
    with pytest.raises(ValueError, match="no cluster is labelled good"):
        read_spikes(folder)
    (folder / "spike_clusters.npy").rename(folder / "spike_templates.npy")
    assert listed(read_spikes(folder / "params.py", labels=["good", "mua"])) == [[2], [2]]
    np.save(folder / "spike_times.npy", [1, 2])
    with pytest.raises(ValueError, match="has 2 spikes"):
        read_spikes(folder)


def test_nwb_units_and_trials(tmp_path):
    path = save_nwb(tmp_path / "a.nwb", [(7, [0.5, 2]), (8, []), (3, [1])], [(0, 1), (1.5, 3)])
    assert listed(read_spikes(path)) == [[7, 7, 3], [0.5, 2, 1]]
    assert read_trials(path).tolist() == [[0, 1], [1.5, 3]]
    with pytest.raises(ValueError, match="in seconds"):
        read_spikes(path, 30_000)


def test_nwb_units_that_share_an_id_stay_apart(tmp_path):
    path = save_nwb(tmp_path / "a.nwb", [(5, [0.5]), (5, [1])])
    assert listed(read_spikes(path)) == [[0, 1], [0.5, 1]]


def spelled(frames):
    """A string for each unit, with a dot where it was not observed."""
    return {
        unit: "".join("." if np.isnan(x) else str(int(x)) for x in column)
        for unit, column in frames.items()
    }


def test_silent_units_are_kept_and_unobserved_bins_are_missing(tmp_path):
    units = [(1, [0.05, 0.31, 0.55]), (2, [0.25, 0.65]), (3, [])]
    observed = [[(0.0, 0.15), (0.15, 0.8)], [(0.5, 0.6), (0.15, 0.3)], [(0.0, 0.7)]]
    path = save_nwb(tmp_path / "a.nwb", units, observed=observed, invalid=[(0.3, 0.32)])
    frames = read_binned_spikes(path, 0.1)
    assert spelled(frames) == {"1": "100.0100", "2": "..1..0..", "3": "000.000."}
    np.testing.assert_allclose(frames.index, np.arange(8) / 10)
    [trial] = read_binned_spikes(path, 0.1, trials=[(0.5, 0.75)], counts=True)
    assert spelled(trial) == {"1": "100", "2": "0..", "3": "00."}
    with pytest.warns(UserWarning, match="use read_binned_spikes"):
        read_spikes(path)


def test_an_nwb_file_is_cut_into_its_trials_unless_asked_otherwise(tmp_path):
    path = save_nwb(tmp_path / "a.nwb", [(7, [0.5, 2.5, 3])], [(0, 2), (2, 3)])
    assert list(map(spelled, read_binned_spikes(path, 1))) == [{"7": "10"}, {"7": "1"}]
    assert spelled(read_binned_spikes(path, 1, trials=False)) == {"7": "1011"}
    assert spelled(read_binned_spikes(path, 1, start=1)) == {"7": "011"}


def test_a_unit_is_missing_from_a_sorting_that_lacks_it_and_silent_in_a_table(tmp_path):
    (table := tmp_path / "s.csv").write_text("unit,time\n1,0.5\n2,1.5\n")
    folder = save_phy(tmp_path / "phy", [1, 2], [5, 15], params_py="sample_rate = 10")
    for path, absent in ((table, "00"), (folder, "..")):
        with pytest.warns(UserWarning, match="left out 1 units"):
            frames = read_binned_spikes(path, 1, unit_ids=["9", "2"])
        assert list(spelled(frames).items()) == [("9", absent), ("2", "01")]
    with pytest.raises(ValueError, match="none of the units"):
        read_binned_spikes(folder, 1, unit_ids=[9])


@pytest.mark.parametrize("column", ["quality", "KSLabel", "group"])
def test_the_labels_of_nwb_units_are_obeyed(tmp_path, column):
    units = [(n, [n]) for n in range(3)]
    path = save_nwb(tmp_path / "a.nwb", units, **{column: ["Good", "mua", "noise"]})
    for labels, kept in ((None, ["0"]), ("mua", ["1"]), (["good", "mua"], ["0", "1"])):
        with pytest.warns(UserWarning, match="1 noise"):
            assert list(read_binned_spikes(path, 1, labels=labels)) == kept
    assert listed(read_spikes(path, labels="all"))[0] == [0, 1, 2]


def test_labels_that_a_file_lacks_are_not_passed_over(tmp_path):
    path = save_nwb(tmp_path / "a.nwb", [(4, [1])], group=["shank 1"])
    assert listed(read_spikes(path)) == [[4], [1]]
    with pytest.warns(UserWarning, match="no unit has a label"):
        assert listed(read_spikes(path, labels="good")) == [[4], [1]]
    with pytest.raises(ValueError, match="no cluster is labelled mua"):
        read_spikes(path, labels="mua")


def test_units_in_processing_modules_are_found_and_never_pooled(tmp_path):
    probes = {"a": [(0, [0.5])], "b": [(0, [1.5])]}
    path = save_nwb(tmp_path / "one.nwb", [], processed={"a": probes["a"]})
    assert listed(read_spikes(path)) == [[0], [0.5]]
    frames = read_binned_spikes(save_nwb(tmp_path / "two.nwb", [], processed=probes), 1)
    assert spelled(frames) == {"processing/ecephys/a/0": "10", "processing/ecephys/b/0": "01"}
    path = save_nwb(tmp_path / "main.nwb", [(0, [2])], processed=probes)
    with pytest.warns(UserWarning, match="left out .*ecephys/a"):
        assert listed(read_spikes(path)) == [[0], [2]]


def test_what_an_nwb_file_lacks_is_named(tmp_path):
    path = save_nwb(tmp_path / "a.nwb", [])
    for read, message in ((read_spikes, "no units"), (read_trials, "no trials")):
        with pytest.raises(ValueError, match=rf"a\.nwb: .*{message}"):
            read(path)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(ValueError, match="not a readable NWB"):
        read_spikes(path)


@pytest.mark.parametrize("bad", ["#DIV/0!", "n/a", ""])
@pytest.mark.parametrize("row", [0, 10])
def test_a_spike_without_a_time_is_an_error_in_any_row(tmp_path, bad, row):
    rows = [f"cell {n % 3},{bad if n == row else n / 10}\n" for n in range(20)]
    (path := tmp_path / "s.csv").write_text("unit,time\n" + "".join(rows))
    with pytest.raises(ValueError, match=f"row {row + 2}"):
        read_spikes(path)
    assert len(read_spikes(path, skip=row + 2)[0]) == 19


def test_amplitudes_are_not_taken_for_units(tmp_path):
    (path := tmp_path / "s.csv").write_text("time,amplitude\n0.1,40.5\n0.2,38.25\n0.3,40.5\n")
    with pytest.raises(ValueError, match="expected the columns unit and time"):
        read_spikes(path)


def test_a_units_name_is_one_however_it_is_spelled(tmp_path):
    names = ["Zelle \xe4", "Zelle\xa0\xe4", "Zelle  a\u0308"]
    text = "unit,time\n" + "".join(f"{name},0.{n}\n" for n, name in enumerate(names))
    (path := tmp_path / "s.csv").write_text(text, "utf-8")
    assert read_spikes(path)[0].tolist() == names[:1] * 3
