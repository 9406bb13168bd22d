"""Generated takes. Positions are checked against bvhio's kinematics, which trbm does not use."""

import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from takes import HEIGHT, save_take

import trbm
from trbm.io import read_bvh, write_bvh

with warnings.catch_warnings():
    warnings.simplefilter("ignore", PendingDeprecationWarning)
    import bvhio

pytestmark = pytest.mark.filterwarnings("ignore:Gimbal lock:UserWarning:takes")


def positions(path):
    root = bvhio.readAsHierarchy(str(path))
    frames = range(root.getKeyframeRange()[1] + 1)
    return np.array([[j.PositionWorld for j, *_ in root.loadPose(t).layout()] for t in frames])


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"order": "XYZ"},
        {"order": "YXZ", "somersaults": 2},
        {"up": "z"},
        {"limbs_move": True},
        {"anchored": True},
        {"hinges": True},
    ],
    ids=str,
)
def test_a_round_trip_keeps_every_joint_and_no_feature_jumps(tmp_path, form):
    source = save_take(tmp_path / "a.bvh", n_frames=200, turns=3, **form)
    features = read_bvh(source)
    write_bvh(tmp_path / "b.bvh", features.to_numpy(np.float32), like=source)
    assert_allclose(positions(tmp_path / "b.bvh"), positions(source), atol=1e-4 * HEIGHT)
    assert features.filter(regex=" [xy][xyz]$").diff().abs().max(axis=None) < 0.5
    assert_allclose(features["hips height"], 90, atol=3.01)


@pytest.mark.parametrize("form", [{}, {"up": "z"}, {"anchored": True}], ids=str)
def test_features_do_not_depend_on_place_or_heading(tmp_path, form):
    here = read_bvh(save_take(tmp_path / "a.bvh", turns=0.5, **form))
    there = read_bvh(save_take(tmp_path / "b.bvh", turns=0.5, heading=170, place=500, **form))
    assert_allclose(here, there, atol=1e-3)
    assert here["hips turn"].mean() == pytest.approx(180 / 60, rel=0.05)


def test_bent_axes_and_other_column_orders_are_accepted(tmp_path):
    features = read_bvh(source := save_take(tmp_path / "a.bvh"))
    bent = features.copy()
    bent[features.filter(regex=" [xy][xyz]$").columns] *= 1.3
    bent[features.filter(regex=" (xx|yy)$").columns] += 0.3
    write_bvh(tmp_path / "b.bvh", bent.iloc[:, ::-1], source)
    assert_allclose(read_bvh(tmp_path / "b.bvh"), features, atol=1e-4)


def test_a_joint_that_stays_near_rest_is_not_bounded_by_a_right_angle(tmp_path):
    features = read_bvh(save_take(tmp_path / "a.bvh", n_frames=200))
    assert "bounded" not in trbm.TRBM(epochs=0, verbose=False).fit(features).visible_


def test_fewer_frames_a_second(tmp_path):
    thinned = read_bvh(source := save_take(tmp_path / "a.bvh"), fps=10)
    for frames, fps in ((thinned, None), (thinned.to_numpy(), 10)):
        write_bvh(tmp_path / "b.bvh", frames, source, fps)
        assert_allclose(positions(tmp_path / "b.bvh"), positions(source)[::3], atol=1e-2)
        assert_allclose(read_bvh(tmp_path / "b.bvh").index, np.arange(20) / 10, atol=1e-4)


def test_files_as_other_programs_save_them(tmp_path):
    clean = save_take(tmp_path / "a.bvh")
    text = clean.read_text().replace("left", "Bip01 jambe gauche é").replace("\n{", " {")
    text = text.replace("Frames: ", "Frames:\t").replace("\n", "\r\n") + "\r\n"
    for encoding in ("utf-8-sig", "cp1252"):
        (tmp_path / "b.BVH").write_bytes(text.encode(encoding))
        features = read_bvh(tmp_path / "b.BVH")
        assert_allclose(features, read_bvh(clean))
        write_bvh(tmp_path / "c.bvh", features, tmp_path / "b.BVH")
        assert list(read_bvh(tmp_path / "c.bvh")) == list(features)


def test_damaged_files_are_refused_by_name(tmp_path):
    whole = save_take(path := tmp_path / "a.bvh", n_frames=3).read_text()
    lines = whole.splitlines(keepends=True)
    cut = ["".join(lines[:n]) for n in range(len(lines))]
    holed = ["".join(lines[:n] + lines[n + 1 :]) for n in range(len(lines))]
    for text in [*cut, *holed, whole.replace("Zrotation", "Zscale"), whole.rstrip() + "x"]:
        path.write_text(text)
        with pytest.raises(ValueError, match=r"a\.bvh: "):
            read_bvh(path)


def test_frames_that_do_not_fit_leave_the_old_file(tmp_path):
    features = read_bvh(source := save_take(tmp_path / "a.bvh"))
    (old := tmp_path / "b.bvh").write_text("old")
    for frames, message in [
        (features.drop(columns="hips turn"), "no column 'hips turn'"),
        (features.to_numpy()[:, 1:], "needs frames x"),
        (features.shift(), "missing values"),
    ]:
        with pytest.raises(ValueError, match=message):
            write_bvh(old, frames, source)
    assert old.read_text() == "old"


@pytest.mark.parametrize("up", ["y", "z"])
def test_the_plot_shows_true_heights(tmp_path, up):
    source = save_take(tmp_path / "a.bvh", up=up)
    ax = trbm.plot.skeleton(read_bvh(source), source, 4, ax=Figure().subplots())
    assert len(ax.collections) == 4
    heights = np.array(ax.collections[0].get_segments())[..., 1]
    assert (heights.min(), heights.max()) == pytest.approx((0, HEIGHT), abs=10)
