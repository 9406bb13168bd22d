"""The events of a MIDI file, and the notes that they make."""

import io
import threading
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from trbm._optional import require
from trbm.io._files import PathLike

_DRUM_CHANNEL = 9
_SILENCING_CONTROLS = (120, *range(123, 128))  # All Sound Off, All Notes Off, the modes
_TIMING_METAS = (0x51, 0x58)  # tempo and time signature
_PARSING = threading.Lock()


def open_midi(path: PathLike) -> Any:
    mido = require("mido", "midi")
    content = bytearray().join(chunks := list(_standard_chunks(Path(path).read_bytes())))
    if 0 < (found := len(chunks) - 1) < (stated := int.from_bytes(content[10:12])):
        warnings.warn(f"{path}: has only {found} of its {stated} tracks", stacklevel=3)
        content[10:12] = found.to_bytes(2)
    try:
        with _only_timing_decoded(mido):
            midi = mido.MidiFile(file=io.BytesIO(content), clip=True)
    except (OSError, EOFError, LookupError, ValueError) as error:
        raise ValueError(
            f"not a readable MIDI file ({str(error) or 'no complete data'})"
        ) from error
    if midi.ticks_per_beat <= 0:
        raise ValueError("the file counts SMPTE time and has no beat; export it with beats")
    if midi.type == 2 and len(midi.tracks) > 1:
        raise ValueError("a type 2 file holds separate pieces; export each as type 0 or 1")
    return midi


def _standard_chunks(content: bytes) -> Iterator[bytes]:
    """Players skip a wrapper around the file, and the chunks that a vendor has added."""
    start = content.find(b"MThd")
    while 0 <= start < len(content):
        stop = start + 8 + int.from_bytes(content[start + 4 : start + 8], "big")
        if content[start : start + 4] in (b"MThd", b"MTrk"):
            yield content[start:stop]
        start = stop


@contextmanager
def _only_timing_decoded(mido: Any) -> Iterator[None]:
    """mido drops the delay before a meta event that it does not know, and refuses a whole file
    for a key signature of eight sharps. It has no option for either, so its decoder is swapped.

    symusic has neither fault, but it pairs note-ons with note-offs itself, and drops the rest.
    """
    parser = mido.midifiles.midifiles

    def build(kind: int, data: list[int], delay: int = 0) -> Any:
        if kind in _TIMING_METAS:
            with suppress(LookupError, ValueError):
                return decode(kind, data, delay)
        return mido.UnknownMetaMessage(kind, data, time=delay)

    with _PARSING:
        decode, parser.build_meta_message = parser.build_meta_message, build
        try:
            yield
        finally:
            parser.build_meta_message = decode


def timed(track: Any) -> Iterator[tuple[int, Any]]:
    return zip(accumulate(message.time for message in track), track, strict=True)


@dataclass
class _Note:
    start: int
    stop: int | None = None


class _Key:
    """One pitch of one channel. A release ends the latest strike, so a spare one harms no other."""

    def __init__(self) -> None:
        self.notes: list[_Note] = []
        self._sounding: list[_Note] = []
        self._spare_release = -1

    def strike(self, tick: int) -> None:
        # A note of no length is often saved with its release first.
        if self._sounding and self._sounding[-1].start == self._spare_release:
            self.release(self._spare_release)
        self.notes.append(_Note(tick))
        self._sounding.append(self.notes[-1])

    def release(self, tick: int) -> None:
        if self._sounding:
            self._sounding.pop().stop = tick
        else:
            self._spare_release = tick

    def silence(self, tick: int) -> None:
        """Notes that were left behind by a later one stay as never released."""
        if self._sounding and self._sounding[-1] is self.notes[-1]:
            self.release(tick)
        self._sounding.clear()


def notes_of(track: Any) -> Iterator[tuple[int, int, int]]:
    """Pitch, first tick and last tick.

    A note that is never released ends when its key is struck again or the track ends, and lasts no
    longer than the track's longest complete note.
    """
    channels: defaultdict[int, defaultdict[int, _Key]] = defaultdict(lambda: defaultdict(_Key))
    now = 0
    for now, message in timed(track):
        if message.type == "note_on" and message.velocity > 0:
            channels[message.channel][message.note].strike(now)
        elif message.type in ("note_on", "note_off"):
            channels[message.channel][message.note].release(now)
        elif message.type == "control_change" and message.control in _SILENCING_CONTROLS:
            for key in channels[message.channel].values():
                key.silence(now)
    channels.pop(_DRUM_CHANNEL, None)
    played = [(pitch, key.notes) for keys in channels.values() for pitch, key in keys.items()]
    lengths = (n.stop - n.start for _, notes in played for n in notes if n.stop is not None)
    longest = max(lengths, default=0) or now
    for pitch, notes in played:
        next_strike = now
        for note in reversed(notes):
            stop = min(next_strike, note.start + longest) if note.stop is None else note.stop
            yield pitch, note.start, stop
            next_strike = note.start
