"""Piano rolls on a beat grid, to and from standard MIDI files."""

import warnings
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trbm._optional import require
from trbm.io._files import PathLike, naming, replacing

KEYS, LOWEST_KEY = 88, 21

_DRUM_CHANNEL = 9
_MOST_FRAMES = 1_000_000
_MOST_FRAMES_PER_BEAT = 96
_TICKS_PER_FRAME = 120
_VELOCITY = 80


def read_midi(path: PathLike, frames_per_beat: int = 4) -> NDArray[np.uint8]:
    """Frames x 88 keys, 1 while a key is down. Column 0 is A0; drums are left out.

    Frames are fractions of the file's beat, so a change of tempo does not move them. Notes snap to
    the nearest frame and last at least one.
    """
    _check_frames_per_beat(frames_per_beat)
    with naming(path):
        midi = _open(path)
        scale = frames_per_beat / midi.ticks_per_beat
        notes = np.array([note for track in midi.tracks for note in _notes(track)]).reshape(-1, 3)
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
        roll[start:stop, key] = 1
    return roll


def write_midi(
    path: PathLike, roll: ArrayLike, frames_per_beat: int = 4, tempo: float = 120
) -> None:
    """Write frames x 88 keys for a piano at `tempo` beats a minute. A key above 0.5 is down."""
    mido = require("mido", "midi")
    _check_frames_per_beat(frames_per_beat)
    roll = np.asarray(roll)
    if roll.ndim != 2 or roll.shape[1] != KEYS:
        raise ValueError(f"a piano roll must be frames x {KEYS} keys, not {roll.shape}")
    if not ((roll >= 0) & (roll <= 1)).all():
        raise ValueError("a piano roll must hold values from 0 to 1, with none missing")
    if not 4 <= tempo <= 1000:
        raise ValueError(f"tempo must be from 4 to 1000 beats a minute, not {tempo}")
    changes = np.diff((roll > 0.5).astype(np.int8), axis=0, prepend=0, append=0)
    track = mido.MidiTrack([mido.MetaMessage("set_tempo", tempo=mido.bpm2tempo(tempo))])
    now = 0
    for frame, key in np.argwhere(changes).tolist():
        kind = "note_on" if changes[frame, key] > 0 else "note_off"
        wait = (frame - now) * _TICKS_PER_FRAME
        track.append(mido.Message(kind, note=LOWEST_KEY + key, velocity=_VELOCITY, time=wait))
        now = frame
    track.append(mido.MetaMessage("end_of_track", time=(len(roll) - now) * _TICKS_PER_FRAME))
    midi = mido.MidiFile(ticks_per_beat=int(frames_per_beat) * _TICKS_PER_FRAME, tracks=[track])
    with replacing(path) as scratch:
        midi.save(scratch)


def _check_frames_per_beat(count: int) -> None:
    if not isinstance(count, int | np.integer):
        raise TypeError(f"frames_per_beat must be an integer, not {count!r}")
    if not 1 <= count <= _MOST_FRAMES_PER_BEAT:
        raise ValueError(f"frames_per_beat must be from 1 to {_MOST_FRAMES_PER_BEAT}, not {count}")


def _open(path: PathLike) -> Any:
    mido = require("mido", "midi")
    with Path(path).open("rb") as file:
        try:
            midi = mido.MidiFile(file=file, clip=True)
        except (OSError, EOFError, LookupError, ValueError, mido.KeySignatureError) as error:
            raise ValueError(f"not a readable MIDI file ({str(error) or 'cut short'})") from error
    if midi.ticks_per_beat <= 0:
        raise ValueError("the file counts SMPTE time and has no beat; export it with beats")
    if midi.type == 2 and len(midi.tracks) > 1:
        raise ValueError("a type 2 file holds separate pieces; export each as type 0 or 1")
    return midi


def _notes(track: Any) -> Iterator[tuple[int, int, int]]:
    """Pitch, first tick and last tick. A note that is never released ends with its track."""
    sounding: defaultdict[tuple[int, int], deque[int]] = defaultdict(deque)
    now = 0
    for message in track:
        now += message.time
        if message.type not in ("note_on", "note_off") or message.channel == _DRUM_CHANNEL:
            continue
        starts = sounding[message.channel, message.note]
        if message.type == "note_on" and message.velocity > 0:
            starts.append(now)
        elif starts:
            yield message.note, starts.popleft(), now
    for (_, pitch), starts in sounding.items():
        yield from ((pitch, start, now) for start in starts)
