"""The bouncing balls of Sutskever & Hinton (2007), generated on the spot."""

import math
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm._progress import track

RandomState = int | np.random.Generator | None

_BOX, _RADIUS, _SPEED = 10.0, 1.2, 0.5
_MOST_BALLS = 6  # with more, rejection sampling rarely finds a start with no overlap
_DARKEST = 1e-6  # darker pixels are exactly zero, which keeps frames sparse
_PIXELS_AT_ONCE = 1 << 17  # small enough to stay in cache


def bouncing_balls(
    n_sequences: int,
    n_frames: int,
    size: int = 20,
    n_balls: int = 2,
    random_state: RandomState = None,
) -> NDArray[np.float32]:
    """Videos of balls that collide elastically in a box, as in Sutskever & Hinton (2007).

    Parameters
    ----------
    n_sequences, n_frames : int
        The number of videos, and of frames in each.
    size : int
        The width and height in pixels.
    n_balls : int
        The number of balls, at most 6.
    random_state : int or Generator, optional
        The seed. By default a fresh one is drawn.

    Returns
    -------
    array
        Sequences x frames x size² pixels, with values from 0 to 1.

    Examples
    --------
    >>> trbm.datasets.bouncing_balls(5, 30, size=10).shape
    (5, 30, 100)
    """
    counts = {"n_sequences": n_sequences, "n_frames": n_frames, "size": size, "n_balls": n_balls}
    for name, count in counts.items():
        if not isinstance(count, int | np.integer):
            raise TypeError(f"{name} must be an integer, not {count!r}")
        if count < 1:
            raise ValueError(f"{name} must be at least 1, not {count}")
    if n_balls > _MOST_BALLS:
        raise ValueError(f"n_balls must be at most {_MOST_BALLS}, not {n_balls}")
    centres = _trajectories(n_sequences, n_frames, n_balls, np.random.default_rng(random_state))
    return _render(centres.reshape(-1, n_balls, 2), size).reshape(n_sequences, n_frames, -1)


def block_noise(videos: ArrayLike, random_state: RandomState = None) -> NDArray[np.float32]:
    """Add white blocks of 3 x 3 pixels to videos. One appears every third frame and lasts for five.

    Parameters
    ----------
    videos : array
        Frames x pixels, or sequences x frames x pixels. Frames must be square.
    random_state : int or Generator, optional
        The seed of the blocks' positions. By default a fresh one is drawn.

    Returns
    -------
    array
        A noisy copy.
    """
    every, lasts, side = 3, 5, 3
    noisy = np.array(videos, dtype=np.float32, order="C")
    size = math.isqrt(noisy.shape[-1]) if noisy.ndim in (2, 3) else 0
    if size < side or size * size != noisy.shape[-1]:
        raise ValueError(f"videos must hold square frames of 9 pixels or more, not {noisy.shape}")
    rng = np.random.default_rng(random_state)
    for video in noisy if noisy.ndim == 3 else [noisy]:
        frames = video.reshape(-1, size, size)
        starts = range(0, len(frames), every)
        corners = rng.integers(size - side + 1, size=(len(starts), 2))
        for start, (top, left) in zip(starts, corners, strict=True):
            frames[start : start + lasts, top : top + side, left : left + side] = 1
    return noisy


def _trajectories(
    n_sequences: int, n_frames: int, n_balls: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Centres, sequences x frames x balls x 2."""
    position = _starting_apart(n_sequences, n_balls, rng)
    velocity = rng.standard_normal(position.shape)
    velocity *= _SPEED / np.linalg.norm(velocity, axis=(1, 2), keepdims=True)
    centres = np.empty((n_sequences, n_frames, n_balls, 2))
    for frame in range(n_frames):
        centres[:, frame] = position
        for _ in range(2):
            position += velocity / 2
            _bounce(position, velocity)
    return centres


def _starting_apart(
    n_sequences: int, n_balls: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    position = np.empty((n_sequences, n_balls, 2))
    first, second = np.triu_indices(n_balls, 1)
    pending = np.arange(n_sequences)
    while len(pending):
        drawn = rng.uniform(_RADIUS, _BOX - _RADIUS, (len(pending), n_balls, 2))
        position[pending] = drawn
        distance = np.linalg.norm(drawn[:, first] - drawn[:, second], axis=2)
        pending = pending[(distance < 2 * _RADIUS).any(axis=1)]
    return position


def _bounce(position: NDArray[np.float64], velocity: NDArray[np.float64]) -> None:
    """Turn balls back from the walls and from each other."""
    np.copyto(velocity, np.abs(velocity), where=position < _RADIUS)
    np.copyto(velocity, -np.abs(velocity), where=position > _BOX - _RADIUS)
    for one, other in combinations(range(position.shape[1]), 2):
        offset = position[:, one] - position[:, other]
        distance = np.linalg.norm(offset, axis=1, keepdims=True)
        normal = offset / distance
        parting = ((velocity[:, one] - velocity[:, other]) * normal).sum(axis=1, keepdims=True)
        # Equal masses swap their speeds along the line between them.
        exchange = np.where((distance < 2 * _RADIUS) & (parting < 0), parting * normal, 0)
        velocity[:, one] -= exchange
        velocity[:, other] += exchange


def _render(centres: NDArray[np.float64], size: int) -> NDArray[np.float32]:
    """Frames x size x size from frames x balls x 2."""
    pixel_centres = (np.arange(size) + 0.5) * _BOX / size
    frames = np.empty((len(centres), size, size), np.float32)
    chunk = max(1, _PIXELS_AT_ONCE // size**2)
    for start in track(range(0, len(centres), chunk), "drawing"):
        offsets = (pixel_centres - centres[start : start + chunk, :, :, None]) / _RADIUS
        squares = np.square(offsets).astype(np.float32)
        glow = squares[:, :, 0, :, None] + squares[:, :, 1, None, :]
        np.minimum(glow, 2.5, out=glow)  # far below _DARKEST already, and clear of denormals
        glow *= glow
        glow *= -glow
        total = np.exp(glow, out=glow).sum(axis=1)
        np.multiply(np.minimum(total, 1), total >= _DARKEST, out=frames[start : start + chunk])
    return frames
