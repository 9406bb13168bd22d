import mido
import numpy as np
import pytest

from trbm.io import read_midi, write_midi


def save(path, *tracks, **header):
    mido.MidiFile(tracks=list(map(mido.MidiTrack, tracks)), **header).save(path)
    return path


def key(note, time, velocity=64, channel=0):
    return mido.Message("note_on", note=note, time=time, velocity=velocity, channel=channel)


@pytest.mark.parametrize("frames_per_beat", [1, 3, 4])
def test_rolls_survive_a_round_trip(tmp_path, frames_per_beat):
    roll = np.random.default_rng(0).random((40, 88)) < 0.1
    roll[:2] = roll[-3:] = False
    write_midi(tmp_path / "a.mid", roll, frames_per_beat, tempo=90)
    np.testing.assert_array_equal(read_midi(tmp_path / "a.mid", frames_per_beat), roll)
    seconds = 40 / frames_per_beat * 60 / 90
    assert mido.MidiFile(tmp_path / "a.mid").length == pytest.approx(seconds, rel=1e-5)


def test_frames_follow_the_beat_and_leave_out_drums(tmp_path):
    tempi = [mido.MetaMessage("set_tempo", tempo=200_000 * n, time=100) for n in range(1, 6)]
    piano = [key(60, 0), key(60, 470, 0), key(21, 10), key(21, 5, 0), key(108, 235)]
    drums = [key(40, 0, channel=9), key(40, 960, 0, channel=9)]
    end = [mido.MetaMessage("end_of_track", time=240)]
    roll = read_midi(save(tmp_path / "a.mid", tempi, piano + end, drums, ticks_per_beat=480))
    expected = [[0, 39], [1, 39], [2, 39], [3, 39], [4, 0], [6, 87], [7, 87]]
    assert np.argwhere(roll).tolist() == expected


def test_overlapping_strikes_of_one_key_hold_it_to_the_last_release(tmp_path):
    track = [key(60, 0), key(60, 120), key(60, 120, 0), key(60, 240, 0)]
    assert read_midi(save(tmp_path / "a.mid", track))[:, 39].tolist() == [1, 1, 1, 1]


def test_notes_off_the_piano_are_counted(tmp_path):
    with pytest.warns(UserWarning, match="1 notes off the piano"):
        roll = read_midi(save(tmp_path / "a.mid", [key(5, 0), key(60, 0), key(60, 120, 0)]))
    assert np.argwhere(roll).tolist() == [[0, 39]]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damaged_files_are_refused_by_name(tmp_path):
    path = tmp_path / "a.mid"
    write_midi(path, np.eye(88)[:5])
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"a\.mid: not a readable MIDI file"):
            read_midi(path)
    with pytest.raises(ValueError, match="more than the limit"):
        read_midi(save(path, [key(60, 0), key(60, 2**28 - 1, 0)], ticks_per_beat=1))


@pytest.mark.parametrize("roll", [np.zeros((4, 87)), np.full((4, 88), np.nan), np.eye(88) * 64])
def test_a_bad_roll_leaves_the_old_file(tmp_path, roll):
    (tmp_path / "a.mid").write_text("old")
    with pytest.raises(ValueError, match="piano roll"):
        write_midi(tmp_path / "a.mid", roll)
    assert (tmp_path / "a.mid").read_text() == "old"
