"""A BVH file as it stands: a tree of joints, and one number for each channel in each frame."""

import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trbm._optional import require
from trbm.io._files import PathLike, replacing

Values = NDArray[np.float64]

AXES = "XYZ"
_MOTION = re.compile(
    r"^\s*MOTION\s+Frames\s*:\s*(\d+)\s+Frame\s+Time\s*:\s*(\S+)", re.IGNORECASE | re.MULTILINE
)
_JOINT = re.compile(r"^[ \t]*(ROOT|JOINT)[ \t]+([^{\n]*)", re.MULTILINE)
_ANY_BYTES = "surrogateescape"  # names in any encoding are written back as they were


def rotation_type() -> Any:
    return require("scipy.spatial.transform", "bvh").Rotation


@dataclass(frozen=True)
class Joint:
    name: str
    parent: int  # -1 for the root
    offset: Values
    tip: Values | None  # the end site of a joint with no children
    moves: dict[str, int]  # the column of each axis' position channel
    turns: dict[str, int]  # and of its rotation channel, in the file's order

    def position(self, motion: Values) -> Values:
        position = np.tile(self.offset, (len(motion), 1))
        for axis, column in self.moves.items():
            position[:, AXES.index(axis)] = motion[:, column]
        return position

    def rotation(self, motion: Values) -> Any:
        if not self.turns:
            return rotation_type().identity(len(motion))
        angles = motion[:, list(self.turns.values())]
        return rotation_type().from_euler("".join(self.turns), angles, degrees=True)

    def set_position(self, motion: Values, position: Values) -> None:
        motion[:, [self.moves[axis] for axis in AXES]] = position

    def set_rotation(self, motion: Values, rotation: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Gimbal lock")  # the rotation is right all the same
            angles = rotation.as_euler("".join(self.turns), degrees=True)
        # Editors interpolate the angles, so they must not jump.
        motion[:, list(self.turns.values())] = np.unwrap(angles, period=360, axis=0)


@dataclass(frozen=True)
class Take:
    hierarchy: str  # the file's text before MOTION
    joints: list[Joint]  # parents first
    motion: Values  # frames x channels
    frame_time: float

    @classmethod
    def read(cls, path: PathLike) -> "Take":
        text = Path(path).read_text("utf-8-sig", errors=_ANY_BYTES)
        if not (found := _MOTION.search(text)):
            raise ValueError("not a BVH file: it has no MOTION with Frames and a Frame Time")
        hierarchy, frame_time = text[: found.start()], float(found[2])
        if not 0 < frame_time < np.inf:
            raise ValueError(f"the Frame Time must be positive, not {found[2]}")
        joints = _joints(hierarchy)
        n_channels = sum(len(joint.moves) + len(joint.turns) for joint in joints)
        motion = _motion(text[found.end() :], int(found[1]), n_channels)
        return cls(hierarchy, joints, motion, frame_time)

    def write(self, path: PathLike) -> None:
        with (
            replacing(path) as scratch,
            scratch.open("w", encoding="utf-8", errors=_ANY_BYTES) as file,
        ):
            file.write(f"{self.hierarchy.rstrip()}\nMOTION\nFrames: {len(self.motion)}\n")
            file.write(f"Frame Time: {self.frame_time:.9g}\n")
            np.savetxt(file, self.motion, "%.6f")

    def poses(self) -> list[tuple[Values, Any]]:
        """Each joint's position and rotation in the world, in every frame."""
        poses: list[tuple[Values, Any]] = []
        for joint in self.joints:
            position, rotation = joint.position(self.motion), joint.rotation(self.motion)
            if joint.parent >= 0:
                origin, frame = poses[joint.parent]
                position, rotation = origin + frame.apply(position), frame * rotation
            poses.append((position, rotation))
        return poses

    def bones(self, root: int) -> Values:
        """Bones x 2 ends x frames x 3, in the world, from the joint `root` down."""
        poses, bones = self.poses(), []
        for joint, (position, rotation) in list(zip(self.joints, poses, strict=True))[root:]:
            if joint.parent >= root:
                bones.append((poses[joint.parent][0], position))
            if joint.tip is not None:
                bones.append((position, position + rotation.apply(joint.tip)))
        return np.array(bones)


def _joints(hierarchy: str) -> list[Joint]:
    names = _distinct([found[2].strip() for found in _JOINT.finditer(hierarchy)])
    joints: list[Joint] = []
    columns = iter(range(len(hierarchy)))

    def add(node: Any, parent: int) -> None:
        channels: dict[str, dict[str, int]] = {"position": {}, "rotation": {}}
        for channel in node.Channels:
            axis, kind = channel[0].upper(), channel[1:].lower()
            if axis not in AXES or kind not in channels or axis in channels[kind]:
                raise ValueError(f"the channel {channel!r} is unknown or repeated")
            channels[kind][axis] = next(columns)
        offset, tip = np.array(node.Offset, float), np.array(node.EndSite, float)
        number = len(joints)
        joints.append(
            Joint(next(names), parent, offset, None if node.Children else tip, *channels.values())
        )
        for child in node.Children:
            add(child, number)

    add(_parse(hierarchy), -1)
    return joints


def _parse(hierarchy: str) -> Any:
    """bvhio wants a file in the locale's encoding, with each brace on a line of its own.

    It reads for ever if the file ends early, so this one always has an end.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PendingDeprecationWarning)  # of the way it imports PyGLM
        bvhio = require("bvhio", "bvh")
    plain = re.sub(r"[{}]", r"\n\g<0>\n", _JOINT.sub(r"\1 joint", hierarchy))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "hierarchy.bvh")
        path.write_text(f"{plain}\nMOTION\nFrames: 0\nFrame Time: 1\n", "ascii", "replace")
        try:
            return bvhio.readAsBvh(str(path), loadKeyFrames=False).Root
        except (SyntaxError, IndexError) as error:
            raise ValueError(f"not a readable BVH skeleton ({error.args[0]})") from error


def _distinct(names: list[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        text = name.encode(errors=_ANY_BYTES).decode(errors="backslashreplace")
        yield text if seen[name] == 1 else f"{text}.{seen[name] - 1}"


def _motion(text: str, n_frames: int, n_channels: int) -> Values:
    numbers = np.array(text.split(), np.float64)
    if not n_frames or len(numbers) != n_frames * n_channels:
        raise ValueError(
            f"the header gives {n_frames:,} frames of {n_channels} channels, "
            f"and the motion has {len(numbers) / max(n_channels, 1):g}"
        )
    motion = numbers.reshape(n_frames, n_channels)
    if not (finite := np.isfinite(motion).all(axis=1)).all():
        raise ValueError(f"frame {finite.argmin()} holds a number that is not finite")
    return motion
