import subprocess
import sys

import numpy as np
import pytest

from trbm.io import read_npz, write_npz

FRAMES = np.arange(12).reshape(6, 2)


def test_splits_are_cut_by_their_lengths(tmp_path):
    np.savez(tmp_path / "a.npz", train=FRAMES, train_lengths=[1, 0, 5], test=[FRAMES, FRAMES])
    assert list(map(len, read_npz(tmp_path / "a.npz"))) == [1, 0, 5, 6, 6]
    np.testing.assert_array_equal(read_npz(tmp_path / "a.npz", "train")[2], FRAMES[1:])
    with pytest.raises(ValueError, match="no array 'valid'; the file holds train, test"):
        read_npz(tmp_path / "a.npz", "valid")


def test_written_sequences_read_back(tmp_path):
    write_npz(tmp_path / "a.npz", [FRAMES[:2], FRAMES[2:]])
    assert [part.tolist() for part in read_npz(tmp_path / "a.npz")] == [
        FRAMES[:2].tolist(),
        FRAMES[2:].tolist(),
    ]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": FRAMES, "x_lengths": [1, 2]}, "sums to 3, but 'x' has 6"),
        ({"x": FRAMES, "x_lengths": [7, -1]}, "frame counts"),
        ({"x": FRAMES[0]}, "frames x features"),
        ({"x": np.array([{}, {}])}, "pickle"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        read_npz(tmp_path / "a.npz")


def test_a_file_cut_short_is_refused(tmp_path):
    path = tmp_path / "a.npz"
    write_npz(path, [FRAMES])
    whole = path.read_bytes()
    for length in range(0, len(whole), 37):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"a\.npz: "):
            read_npz(path)


def test_numpy_alone_is_enough_and_a_missing_extra_is_named():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "pyarrow", "mido", "matplotlib", "scipy"]))
import trbm.io
print(trbm.io.bin_spikes([1], [0.0], 1))
trbm.io.read_table("table.csv")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "[[1]]\n"
    assert 'pip install "trbm[tables]"' in result.stderr.splitlines()[-1]
