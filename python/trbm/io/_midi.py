"""Piano rolls on a beat grid, to and from standard MIDI files."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm._optional import require
from trbm.io._files import PathLike, naming, replacing
from trbm.io._midi_events import notes_of, open_midi, timed

KEYS, LOWEST_KEY = 88, 21
OFF, STRUCK, HELD = range(3)

_MOST_FRAMES = 1_000_000
_MOST_FRAMES_PER_BEAT = 96
_TICKS_PER_FRAME = 120
_VELOCITY = 80

Event = tuple[int, Any]  # a tick, and a message of mido's


def read_midi(
    path: PathLike, frames_per_beat: int = 4, *, onsets: bool = False
) -> NDArray[np.uint8]:
    """Frames x 88 keys, 1 while a key is down. Column 0 is A0; drums are left out.

    With `onsets`, a key is 0 (off), 1 (struck) or 2 (held), so that repeated notes stay apart.
    Frames are fractions of the file's beat, so a change of tempo does not move them. Notes snap to
    the nearest frame and last at least one.
    """
    _check_frames_per_beat(frames_per_beat)
    with naming(path):
        midi = open_midi(path)
        scale = frames_per_beat / midi.ticks_per_beat
        notes = np.array([note for track in midi.tracks for note in notes_of(track)]).reshape(-1, 3)
        keys = notes[:, 0].astype(int) - LOWEST_KEY
        playable = (keys >= 0) & (keys < KEYS)
        starts, stops = np.floor(notes[playable, 1:].T * scale + 0.5).astype(np.int64)
        stops = np.maximum(stops, starts + 1)
        end = max((sum(message.time for message in track) for track in midi.tracks), default=0)
        n_frames = max(stops.max(initial=0), end * frames_per_beat // midi.ticks_per_beat)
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
    """Write frames x 88 keys for a piano. A key above 0.5 is down.

    With `onsets`, which a 2 in the roll implies, keys are 0 (off), 1 (struck) or 2 (held).
    The tempos and time signatures are those of the file `like`, or of its first `like_frames`.
    `tempo`, in beats a minute, overrules them; with neither it is 120.
    """
    mido = require("mido", "midi")
    _check_frames_per_beat(frames_per_beat)
    if tempo is not None and not 4 <= tempo <= 1000:
        raise ValueError(f"tempo must be from 4 to 1000 beats a minute, not {tempo}")
    struck, released = _strokes(np.asarray(roll), onsets)
    n_frames = len(struck) - 1
    events: list[Event] = []
    if like is not None:
        events = _timing(like, frames_per_beat, min(like_frames or n_frames, n_frames))
    if tempo is not None or like is None:
        events = [(tick, message) for tick, message in events if message.type != "set_tempo"]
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


def _timing(path: PathLike, frames_per_beat: int, n_frames: int) -> list[Event]:
    """The tempos and time signatures of a file's first frames, in the ticks that we write."""
    with naming(path):
        midi = open_midi(path)
    scale = frames_per_beat * _TICKS_PER_FRAME / midi.ticks_per_beat
    return [
        (round(tick * scale), message)
        for track in midi.tracks
        for tick, message in timed(track)
        if message.type in ("set_tempo", "time_signature")
        and tick * scale < n_frames * _TICKS_PER_FRAME
    ]


def _check_frames_per_beat(count: int) -> None:
    if not isinstance(count, int | np.integer):
        raise TypeError(f"frames_per_beat must be an integer, not {count!r}")
    if not 1 <= count <= _MOST_FRAMES_PER_BEAT:
        raise ValueError(f"frames_per_beat must be from 1 to {_MOST_FRAMES_PER_BEAT}, not {count}")
