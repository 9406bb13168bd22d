"""Poses of a skeleton."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from trbm._optional import require
from trbm.io._bvh import Up, played
from trbm.io._files import PathLike
from trbm.plot._axes import DATA, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def skeleton(
    frames: Any, like: PathLike, n_poses: int = 10, *, up: Up = None, ax: Axes | None = None
) -> Axes:
    """Draw evenly spaced poses in a row.

    Heights are true, so a body that sinks or floats shows against the line of the floor.

    Parameters
    ----------
    frames : sequence
        Features as `trbm.io.read_bvh` gives them.
    like : path
        A BVH file with the skeleton.
    n_poses : int
        The number of poses.
    up : str, optional
        The vertical axis, as for `trbm.io.read_bvh`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.
    """
    if n_poses < 1:
        raise ValueError(f"n_poses must be at least 1, not {n_poses}")
    rig = played(frames, like, up=up)
    n_frames = len(rig.take.motion)
    shown = np.unique(np.linspace(0, n_frames - 1, n_poses).round().astype(int))
    ends = rig.take.bones(rig.root)[:, :, shown]  # bones x 2 x poses x 3
    # Seen along a diagonal of the floor, a body that faces down either axis shows its stride.
    diagonal = (1 - np.eye(3)[rig.up]) / np.sqrt(2)
    across = (ends - ends[0, 0]) @ diagonal
    places = np.arange(len(shown)) * max(0.6 * np.ptp(ends[..., rig.up]), np.ptp(across))
    lines = np.stack([across + places, ends[..., rig.up]], axis=-1).transpose(2, 0, 1, 3)

    [ax] = panels(ax, size=(10, 2.6))
    collection = require("matplotlib.collections", "plot").LineCollection
    for pose in lines:
        ax.add_collection(collection(pose, colors=DATA, linewidths=1.2))
    ax.axhline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set_xticks(places, [str(frame) for frame in shown])
    ax.set(aspect=1, xlabel="frame", ylabel="height")
    ax.autoscale_view()
    return ax
