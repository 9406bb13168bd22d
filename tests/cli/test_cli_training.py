"""The other kinds of file, settings, long runs and the demo."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from quick import assert_same_bits

import trbm
from trbm.cli._fit import share

QUICK = "--hidden 4 --lags 2 --epochs 3 --seed 0"


def test_splits_of_an_npz_stay_apart(cli, rolls):
    parts = {"train": rolls[:9], "valid": rolls[9:11], "test": rolls[11:]}
    arrays = {name: np.concatenate(part) for name, part in parts.items()}
    np.savez("all.npz", **arrays, **{f"{k}_lengths": list(map(len, v)) for k, v in parts.items()})
    Path("recipe.toml").write_text("n_hidden = 9\ngibbs_steps = 2\n")
    cli(f"fit all.npz --config recipe.toml --recurrent -o m {QUICK}")
    expected = trbm.RTRBM(4, lags=2, epochs=3, gibbs_steps=2, random_state=0)
    assert_same_bits(trbm.load("m"), expected.fit(parts["train"], validation=parts["valid"]))
    assert cli.json("score m all.npz")["log_likelihood"] == expected.score(parts["test"])
    cli("filter m all.npz --split valid -o hidden.npz")
    assert_array_equal(trbm.io.read_npz("hidden.npz")[1], expected.filter(rolls[10]))


def test_lags_by_link(cli, rolls):
    trbm.io.write_npz("rolls.npz", rolls)
    cli("fit rolls.npz --lags 'vv=1,3 hh=2' --epochs 1 -o m")
    assert trbm.load("m").lags_ == trbm.Lags(vv=[1, 3], hh=[1, 2])
    assert "no link 'vx'" in cli("fit rolls.npz --lags vx=1 -o m", status=1).err


def test_a_stack_from_a_config(cli, rolls):
    trbm.io.write_npz("rolls.npz", rolls)
    Path("stack.toml").write_text(
        "[[layers]]\nn_hidden=5\nepochs=2\n[[layers]]\nn_hidden=3\nepochs=2"
    )
    cli("fit rolls.npz --config stack.toml --seed 0 -o m")
    assert cli.json("info m")["hidden_units"] == [5, 3]


def test_music_keeps_its_resolution_primer_and_melody(cli, rolls):
    Path("songs").mkdir()
    songs = [np.pad(roll, ((0, 0), (40, 41))) for roll in rolls]
    for number, song in enumerate(songs):
        trbm.io.write_midi(f"songs/{number}.MID", song, frames_per_beat=3)
    assert cli.json(f"fit songs --frames-per-beat 3 -o m {QUICK}")["frames"] == sum(map(len, songs))
    cli("sample m --prefix songs/0.MID -n 12 -o new.mid")
    new = trbm.io.read_midi("new.mid", 3)
    assert_array_equal(new[:-12], songs[0])
    cli("sample m --clamp songs/1.MID -o new.mid")
    assert (trbm.io.read_midi("new.mid", 3) >= songs[1]).all()


def test_spikes_keep_their_units_and_bins(cli, rolls):
    raster = np.concatenate(rolls)
    bins, cells = np.nonzero(raster)
    spikes = np.column_stack([10 * cells, bins / 30])
    np.savetxt("all.txt", spikes)
    np.savetxt("some.txt", spikes[cells != 2])
    Path("trials.csv").write_text("trial,start,stop\n1,0,1\n2,2,3\n")
    cli(f"fit all.txt --bin-width 1/30 -o m {QUICK}")
    raster[:, 2] = 0
    expected = trbm.load("m").score([raster[:30], raster[60:90]])
    assert cli.json("score m some.txt --trials trials.csv")["log_likelihood"] == expected


def test_each_trial_of_a_spike_table_is_a_sequence(cli):
    rasters = np.random.default_rng(0).random((5, 20, 6)) < 0.3
    trials, bins, cells = np.nonzero(rasters)
    spikes = np.column_stack([trials, cells, (bins - 5) / 10])
    np.savetxt("spikes.csv", spikes, "%g", ",", header="trial,unit,time", comments="")
    cli(f"fit spikes.csv --bin-width 0.1 -o m {QUICK}")
    assert cli.json("score m spikes.csv")["log_likelihood"] == trbm.load("m").score(rasters)


def test_resume_after_a_kill_gives_the_bits_of_an_unbroken_run(cli, rolls, start_python):
    trbm.io.write_npz("rolls.npz", rolls)
    line = "fit rolls.npz --hidden 4 --lags 2 --epochs 1500 --seed 0 --threads 1"
    process = start_python("-m", "trbm", *line.split(), "-o", "m", "--checkpoint-interval", 0)
    while process.poll() is None and not Path("m.checkpoint").exists():
        time.sleep(0.001)
    process.kill()
    process.wait()
    assert 0 < len(trbm.load("m.checkpoint").history_) < 1500
    assert "afresh" not in cli(f"{line} -o m --resume").err
    cli(f"{line} -o unbroken")
    assert_same_bits(trbm.load("m"), trbm.load("unbroken"))
    assert not Path("m.checkpoint").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("settings", ["--hidden 4 --epochs 6", "--config stack.toml"])
def test_a_signal_leaves_a_checkpoint(cli, rolls, monkeypatch, number, settings):
    def signalled(model, *data, **options):
        signal.raise_signal(number)
        return fit(model, *data, **options)

    trbm.io.write_npz("rolls.npz", rolls)
    Path("stack.toml").write_text("[[layers]]\nn_hidden=3\nepochs=3\n" * 2)
    line, kind = (
        f"fit rolls.npz {settings} --seed 0",
        trbm.Stack if "stack" in settings else trbm.TRBM,
    )
    fit, before = kind.fit, signal.signal(number, signal.default_int_handler)
    with monkeypatch.context() as patch:
        patch.setattr(kind, "fit", signalled)
        assert "--resume" in cli(f"{line} -o m", status=128 + number).err
    signal.signal(number, before)
    assert len(trbm.load("m-interrupted").history_) == 1
    assert "afresh" not in cli(f"{line} -o m --resume").err
    cli(f"{line} -o unbroken")
    assert_array_equal(*(trbm.load(name).filter(rolls[0]) for name in ("m", "unbroken")))


@pytest.mark.parametrize("n_sequences", [1, 2, 7])
def test_ranks_share_every_frame_once(n_sequences):
    sequences = np.array_split(np.arange(100)[:, None], n_sequences)
    shares = [np.concatenate(share(sequences, rank, 3)) for rank in range(3)]
    assert sorted(np.concatenate(shares).ravel()) == list(range(100))
    assert min(map(len, shares)) > 25


def test_mpi(cli, sensors, start_python):
    pytest.importorskip("mpi4py")
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if not (mpiexec := shutil.which("mpiexec", path=search)):
        pytest.skip("needs mpiexec")
    sensors.to_csv("a.csv")
    line = f"-m trbm fit a.csv --mpi {QUICK} --json -o".split()
    good = start_python(*line, "m", launcher=[mpiexec, "-n", "2"])
    assert good.communicate(timeout=120)[0].count('"frames": 240') == 1
    assert trbm.load("m").parameters_["center"][0] == pytest.approx(
        sensors["heat"].mean(), rel=0.02
    )
    bad = start_python(*line, "nowhere/m", launcher=[mpiexec, "-n", "2"])  # only rank 0 finds out
    assert "does not exist" in bad.communicate(timeout=120)[0]
    assert bad.returncode != 0


def test_a_write_protected_model_is_not_replaced(cli, rolls):
    trbm.io.write_npz("a.npz", rolls)
    cli("fit a.npz --epochs 1 -o m")
    Path("m").chmod(0o444)
    assert "write-protected" in cli("fit a.npz --epochs 1 -o m", status=1).err
    with pytest.raises(PermissionError, match="write-protected"):
        trbm.load("m").save("m")


def test_demo(cli):
    result = cli.json("demo --videos 8")
    assert 0 < result["prediction_error"] < 30  # a black frame scores 30
    assert result["copying_the_last_frame"] == pytest.approx(5.07, abs=0.01)
    with Image.open("trbm-demo.gif") as animation:
        assert animation.n_frames > 50


@pytest.mark.parametrize("name", ["demo", "fit", "info", "score", "sample", "forecast", "impute"])
def test_help_has_examples(cli, name):
    assert f"examples:\n  trbm {name} " in cli(f"{name} --help").out
