"""Piano rolls on a beat grid, to and from standard MIDI files."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm._optional import require
from trbm.io._files import PathLike, naming, replacing
from trbm.io._midi_events import read_tracks
from trbm.io._midi_notes import pitched_notes

KEYS, LOWEST_KEY = 88, 21
OFF, STRUCK, HELD = range(3)

_MOST_FRAMES = 1_000_000
_MOST_FRAMES_PER_BEAT = 96
_TICKS_PER_FRAME = 120
_VELOCITY = 80
_TEMPO, _TIME_SIGNATURE = (b"\xff\x51", 5), (b"\xff\x58", 6)  # each event's prefix and length


def read_midi(
    path: PathLike, frames_per_beat: int = 4, *, onsets: bool = False
) -> NDArray[np.uint8]:
    """Read a piano roll, without the drums. Notes snap to the nearest frame and last at least one.

    Parameters
    ----------
    path : str or path
        A MIDI file.
    frames_per_beat : int
        Frames are fractions of the file's beat, so a change of tempo does not move them.
    onsets : bool
        Make a key 0 (off), 1 (struck) or 2 (held), so that repeated notes stay apart.

    Returns
    -------
    ndarray
        Frames x 88 keys from A0, 1 while a key is down.
    """
    _check_frames_per_beat(frames_per_beat)
    with naming(path):
        tracks, ticks_per_beat = read_tracks(path)
        scale = frames_per_beat / ticks_per_beat
        notes = np.array(list(pitched_notes(tracks))).reshape(-1, 3)
        keys = notes[:, 0].astype(int) - LOWEST_KEY
        playable = (keys >= 0) & (keys < KEYS)
        starts, stops = np.floor(notes[playable, 1:].T * scale + 0.5).astype(np.int64)
        stops = np.maximum(stops, starts + 1)
        end = max((track[-1][0] for track in tracks if track), default=0)
        n_frames = max(stops.max(initial=0), end * frames_per_beat // ticks_per_beat)
        if n_frames > _MOST_FRAMES:
            raise ValueError(f"{n_frames:,} frames are more than the limit of {_MOST_FRAMES:,}")
    if not playable.any():
        warnings.warn(f"{path}: no piano notes; drums are left out", stacklevel=2)
    elif not playable.all():
        warnings.warn(f"{path}: left out {(~playable).sum()} notes off the piano", stacklevel=2)
    roll = np.zeros((n_frames, KEYS), np.uint8)
    for key, start, stop in zip(keys[playable], starts, stops, strict=True):
        roll[start:stop, key] = HELD if onsets else STRUCK
    roll[starts, keys[playable]] = STRUCK
    return roll


def write_midi(
    path: PathLike,
    roll: ArrayLike,
    frames_per_beat: int = 4,
    tempo: float | None = None,
    *,
    onsets: bool | None = None,
    like: PathLike | None = None,
    like_frames: int | None = None,
) -> None:
    """Write a roll for a piano.

    Parameters
    ----------
    path : str or path
        The MIDI file to write.
    frames_per_beat : int
        As for `read_midi`.
    onsets : bool, optional
        Whether each 1 strikes its key again, as for `read_midi`. A 2 in the roll implies it.
    roll : array_like
        Frames x 88 keys. A key above 0.5 is down.
    tempo : float, optional
        Beats a minute. By default those of `like`, or 120.
    like : str or path, optional
        A MIDI file whose tempos and time signatures are copied.
    like_frames : int, optional
        Copy them from only this many of its first frames.
    """
    mido = require("mido", "midi")
    _check_frames_per_beat(frames_per_beat)
    if tempo is not None and not 4 <= tempo <= 1000:
        raise ValueError(f"tempo must be from 4 to 1000 beats a minute, not {tempo}")
    struck, released = _strokes(np.asarray(roll), onsets)
    n_frames = len(struck) - 1
    events: list[tuple[int, Any]] = []  # a tick, and a message of mido's
    if like is not None:
        kinds = [_TIME_SIGNATURE, _TEMPO] if tempo is None else [_TIME_SIGNATURE]
        with naming(like):
            tracks, ticks_per_beat = read_tracks(like)
        scale = frames_per_beat * _TICKS_PER_FRAME / ticks_per_beat
        end = min(like_frames or n_frames, n_frames) * _TICKS_PER_FRAME
        events = [
            (round(tick * scale), mido.UnknownMetaMessage(message[1], message[2:]))
            for track in tracks
            for tick, message in track
            if (message[:2], len(message)) in kinds and tick * scale < end
        ]
    if tempo is not None or like is None:
        events.append((0, mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(tempo or 120))))
    for kind, where in (("note_off", released), ("note_on", struck)):
        events += [
            (frame * _TICKS_PER_FRAME, mido.Message(kind, note=pitch, velocity=_VELOCITY))
            for frame, pitch in (np.argwhere(where) + np.array([0, LOWEST_KEY])).tolist()
        ]
    events.append((n_frames * _TICKS_PER_FRAME, mido.MetaMessage("end_of_track")))
    track, now = mido.MidiTrack(), 0
    for tick, message in sorted(events, key=lambda event: event[0]):
        message.time, now = tick - now, tick
        track.append(message)
    midi = mido.MidiFile(ticks_per_beat=int(frames_per_beat) * _TICKS_PER_FRAME, tracks=[track])
    with replacing(path) as scratch:
        midi.save(scratch)


def _strokes(roll: NDArray[Any], onsets: bool | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where keys go down and where they come up, in each frame and in one after the last."""
    if roll.ndim != 2 or roll.shape[1] != KEYS:
        raise ValueError(f"a piano roll must be frames x {KEYS} keys, not {roll.shape}")
    if onsets is None:
        onsets = bool((roll == HELD).any())
    if not (np.isin(roll, (OFF, STRUCK, HELD)) if onsets else (roll >= 0) & (roll <= 1)).all():
        raise ValueError(
            "a piano roll must hold values from 0 to 1, or with onsets 0, 1 and 2; none missing"
        )
    padded = np.pad(roll, ((1, 1), (0, 0)))
    down, was_down = padded[1:] > 0.5, padded[:-1] > 0.5
    sustained = was_down & (padded[1:] == HELD if onsets else down)
    return down & ~sustained, was_down & ~sustained


def _check_frames_per_beat(count: int) -> None:
    if not isinstance(count, int | np.integer):
        raise TypeError(f"frames_per_beat must be an integer, not {count!r}")
    if not 1 <= count <= _MOST_FRAMES_PER_BEAT:
        raise ValueError(f"frames_per_beat must be from 1 to {_MOST_FRAMES_PER_BEAT}, not {count}")
