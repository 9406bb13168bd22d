"""Motion capture as continuous features that are invariant to the body's position and heading."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from trbm._optional import require
from trbm.io._files import PathLike, naming
from trbm.io._skeleton import AXES, Joint, Take, Values, rotation_type

if TYPE_CHECKING:
    import pandas as pd

Up = Literal["y", "z"] | None

# The first two columns of a rotation matrix: the directions of the joint's x and y axes.
_DIRECTIONS = ("xx", "xy", "xz", "yx", "yy", "yz")
# The rest pose is subtracted from them. Otherwise visible="auto" would take a cosine near 1 for a
# proportion, and rule out negative values.
_AT_REST = np.eye(3)[:2].ravel()


def read_bvh(path: PathLike, fps: float | None = None, *, up: Up = None) -> pd.DataFrame:
    """Read a take's features.

    Parameters
    ----------
    path : str or path
        A BVH file.
    fps : float, optional
        Resample to this many frames a second.
    up : {"y", "z"}, optional
        The vertical axis, which by default is found.

    Returns
    -------
    DataFrame
        By time in seconds. The root gives its `height`, and its `step` and `turn` since the last
        frame. A rotation is how far the tips of the joint's x and y axes are from rest.
    """
    pandas = require("pandas", "bvh")
    with naming(path):
        rig = Rig(Take.read(path), up)
    frame_time = _frame_time(rig.take, fps)
    features = rig.encode(rig.take.resampled(fps) if fps else rig.take.motion)
    table: pd.DataFrame = pandas.DataFrame(features)
    return table.set_axis(pandas.Index(table.index * frame_time, name="time"))


def write_bvh(
    path: PathLike, frames: Any, like: PathLike, fps: float | None = None, *, up: Up = None
) -> None:
    """Play features on a skeleton, and write the take.

    Parameters
    ----------
    path : str or path
        The BVH file to write.
    fps : float, optional
        Frames a second. By default the rate of a DataFrame's times, or else that of `like`.
    up : {"y", "z"}, optional
        The vertical axis, as for `read_bvh`.
    frames : DataFrame or array_like
        The columns of `read_bvh(like)`, by name or in order.
    like : path
        The BVH file that gives the skeleton, and the place and heading at which it starts.
    """
    played(frames, like, fps, up).take.write(path)


def played(frames: Any, like: PathLike, fps: float | None = None, up: Up = None) -> Rig:
    with naming(like):
        rig = Rig(Take.read(like), up)
    names = list(rig.encode(rig.take.motion[:1]))
    if hasattr(frames, "columns"):
        if lacking := [name for name in names if name not in frames.columns]:
            raise ValueError(f"the frames have no column {lacking[0]!r}, which {like} needs")
        frames = frames[names]
    values = np.asarray(frames, np.float64)
    if values.shape[1:] != (len(names),) or not len(values):
        raise ValueError(f"{like} needs frames x {len(names)} features, not {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError("the frames have missing values; impute them first")
    times = np.asarray(getattr(frames, "index", []))
    if fps is None and len(times) > 1 and times.dtype.kind == "f":
        fps = 1 / float(np.median(np.abs(np.diff(times))))
    motion = rig.decode(dict(zip(names, values.T, strict=True)))
    rig.take = replace(rig.take, motion=motion, frame_time=_frame_time(rig.take, fps))
    return rig


def _frame_time(take: Take, fps: float | None) -> float:
    if fps is not None and not 0 < fps < np.inf:
        raise ValueError(f"fps must be positive, not {fps}")
    return 1 / fps if fps else take.frame_time


class Rig:
    """How a skeleton's channels become features, and back."""

    def __init__(self, take: Take, up: Up) -> None:
        if up not in (None, "y", "z"):
            raise ValueError(f"up must be 'y' or 'z', not {up!r}")
        self.take, self.root = take, _root_of(take)
        poses = take.poses()
        self.up = _vertical(take.bones(self.root)) if up is None else AXES.index(up.upper())
        self._ground = [axis for axis in range(3) if axis != self.up]
        self._travels = len(take.joints[self.root].moves) == len(take.joints[self.root].turns) == 3
        self._start = poses[self.root][0][0], poses[self.root][1][:1]
        parent = poses[self.root - 1] if self.root else None
        self._origin = parent[0][0] if parent else np.zeros(3)
        self._frame = parent[1][0] if parent else rotation_type().identity()

    def encode(self, motion: Values) -> dict[str, Values]:
        features: dict[str, Values] = {}
        if self._travels:
            features |= self._encode_root(self.take.joints[self.root], motion)
        for joint in self._limbs():
            if len(joint.turns) == 3:
                features |= _encode_rotation(joint, joint.rotation(motion))
            for name, column, is_angle in _plain_channels(joint):
                values = motion[:, column]
                features[name] = np.unwrap(values, period=360) if is_angle else values
        return features

    def decode(self, features: dict[str, Values]) -> Values:
        motion = np.tile(self.take.motion[0], (len(next(iter(features.values()))), 1))
        if self._travels:
            self._decode_root(self.take.joints[self.root], features, motion)
        for joint in self._limbs():
            if len(joint.turns) == 3:
                joint.set_rotation(motion, _decode_rotation(joint, features))
            for name, column, _ in _plain_channels(joint):
                motion[:, column] = features[name]
        return motion

    def _limbs(self) -> list[Joint]:
        return self.take.joints[self.root + self._travels :]

    def _travel_names(self, root: Joint) -> list[str]:
        steps = (f"step {AXES[axis].lower()}" for axis in self._ground)
        return [f"{root.name} {what}" for what in ("height", *steps, "turn")]

    def _encode_root(self, root: Joint, motion: Values) -> dict[str, Values]:
        position = self._origin + self._frame.apply(root.position(motion))
        rotation = self._frame * root.rotation(motion)
        heading = self._heading(rotation)
        unturn = self._about_vertical(-heading)
        step = unturn.apply(np.diff(position, axis=0, prepend=position[:1]))
        turn = np.degrees(np.diff(heading, prepend=heading[0]))
        travel = np.column_stack([position[:, self.up], step[:, self._ground], turn])
        # Nothing came before the first frame, and a zero would look like a standstill.
        travel[0, 1:] = travel[min(1, len(travel) - 1), 1:]
        features = dict(zip(self._travel_names(root), travel.T, strict=True))
        return features | _encode_rotation(root, unturn * rotation)

    def _decode_root(self, root: Joint, features: dict[str, Values], motion: Values) -> None:
        height, *steps, turn = (features[name] for name in self._travel_names(root))
        start, facing = self._start
        turned = self._about_vertical(self._heading(facing) + np.radians(turn.cumsum() - turn[0]))
        step = np.zeros((len(motion), 3))
        step[1:, self._ground] = np.column_stack(steps)[1:]
        position = start + turned.apply(step).cumsum(axis=0)
        position[:, self.up] = height
        root.set_position(motion, self._frame.inv().apply(position - self._origin))
        root.set_rotation(motion, self._frame.inv() * turned * _decode_rotation(root, features))

    def _about_vertical(self, angles: Values) -> Any:
        return rotation_type().from_rotvec(np.outer(angles, np.eye(3)[self.up]))

    def _heading(self, rotation: Any) -> Values:
        """The twist about the vertical (swing-twist decomposition). It is undefined upside down, so
        the further the body leans past the horizontal, the more it keeps its previous heading."""
        quaternion = rotation.as_quat()
        along, scalar = quaternion[:, self.up], quaternion[:, 3]
        twist = 2 * np.arctan2(along, scalar)
        trust = np.minimum(2 * (along**2 + scalar**2), 1) ** 2
        heading = twist.copy()
        for t in range(1, len(heading)):
            change = (twist[t] - heading[t - 1] + np.pi) % (2 * np.pi) - np.pi
            heading[t] = heading[t - 1] + trust[t] * change
        return np.asarray(heading)


def _root_of(take: Take) -> int:
    """The joint that carries the body. Some exporters hang it from one that never moves."""
    root = 0
    while sum(joint.parent == root for joint in take.joints) == 1:
        joint, child = take.joints[root : root + 2]
        channels = take.motion[:, [*joint.moves.values(), *joint.turns.values()]]
        if np.ptp(channels, axis=0).any() or len(child.moves) + len(child.turns) < 6:
            break
        root += 1
    return root


def _vertical(bones: Values) -> int:
    """Guess the vertical axis: Y by convention, but Z if the body is longer along Z and its lowest
    point, relative to that length, is nearer to Z = 0 than to Y = 0."""
    _, length_y, length_z = np.ptp(bones, axis=(0, 1)).mean(axis=0)
    _, gap_y, gap_z = np.abs(bones.min(axis=(0, 1))).mean(axis=0)
    return 2 if length_z > length_y and gap_z * length_y < gap_y * length_z else 1


def _plain_channels(joint: Joint) -> list[tuple[str, int, bool]]:
    """Positions, and the angles of a joint with only one or two, are features as they are."""
    angles = joint.turns if len(joint.turns) < 3 else {}
    return [
        (f"{joint.name} {kind} {axis.lower()}", column, kind == "angle")
        for kind, columns in (("position", joint.moves), ("angle", angles))
        for axis, column in columns.items()
    ]


def _encode_rotation(joint: Joint, rotation: Any) -> dict[str, Values]:
    axes = rotation.as_matrix().transpose(2, 1, 0)[:2].reshape(6, -1) - _AT_REST[:, None]
    axes = axes.round(7) + 0.0  # so that what never moves is exactly constant
    return {f"{joint.name} {name}": row for name, row in zip(_DIRECTIONS, axes, strict=True)}


def _decode_rotation(joint: Joint, features: dict[str, Values]) -> Any:
    """The rotation nearest to two generated axes, which need not be orthonormal."""
    axes = np.column_stack([features[f"{joint.name} {name}"] for name in _DIRECTIONS]) + _AT_REST
    left, _, right = np.linalg.svd(axes.reshape(-1, 2, 3), full_matrices=False)
    x, y = (left @ right).transpose(1, 0, 2)
    return rotation_type().from_matrix(np.stack([x, y, np.cross(x, y)], axis=2))
