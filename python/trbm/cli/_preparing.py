"""Preprocessing of music and motion for `trbm fit`: T-poses, held-out data and transposition."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from trbm.cli.reading import BVH, Recording, suffix_of
from trbm.io._midi import KEYS

_HELD_OUT = 10  # one part in this many, as in the estimator
_LEAP = 3  # a first change above this many times the 95th percentile is a jump


def without_calibration(recordings: list[Recording], say: Callable[[str], None]) -> list[Recording]:
    """Drop an opening T-pose, since the jump from it is not motion that should be learned."""
    leaps = [suffix_of(one.path) in BVH and _opens_with_a_leap(one.frames) for one in recordings]
    if any(leaps):
        say(f"note: left out the calibration pose at the start of {sum(leaps):,} take(s)")
    # The second frame's features hold the step and the turn of that jump.
    return [one.part(2, None) if leap else one for one, leap in zip(recordings, leaps, strict=True)]


def _opens_with_a_leap(features: Any) -> bool:
    axes = features.filter(regex=" [xy][xyz]$").to_numpy()
    changes = np.linalg.norm(np.diff(axes, axis=0), axis=1)
    return len(changes) > 2 and bool(changes[0] > _LEAP * np.quantile(changes[1:], 0.95))


def hold_out(recordings: list[Recording]) -> tuple[list[Recording], list[Recording]]:
    """Hold out every tenth piece or, if there are fewer, the end of each."""
    if len(recordings) >= _HELD_OUT:
        kept = [one for number, one in enumerate(recordings, 1) if number % _HELD_OUT]
        return kept, recordings[_HELD_OUT - 1 :: _HELD_OUT]
    cuts = [(one, len(one.frames) - len(one.frames) // _HELD_OUT) for one in recordings]
    ends = [one.part(cut, None) for one, cut in cuts if cut < len(one.frames)]
    return [one.part(None, cut) for one, cut in cuts], ends


def transposed(recordings: list[Recording], semitones: int) -> list[Recording]:
    """Each piece in every key up to `semitones` away. Notes that leave the keyboard are lost."""
    copies = []
    for one in recordings:
        if one.frames.shape[1] != KEYS or not isinstance(one.frames, np.ndarray):
            raise ValueError(f"--transpose needs piano rolls of {KEYS} keys, unlike {one.path}")
        wide = np.pad(one.frames, ((0, 0), (semitones, semitones)))
        copies += [replace(one, frames=wide[:, n : n + KEYS]) for n in range(2 * semitones + 1)]
    return copies
