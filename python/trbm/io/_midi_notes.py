"""The pitched notes that a MIDI file's events make."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from trbm.io._midi_events import CONTROL, NOTE_OFF, NOTE_ON, Track

_SILENCING_CONTROLS = (120, *range(123, 128))  # All Sound Off, All Notes Off, the modes
_PORT = b"\xff\x21"
_DECLARATION = re.compile(rb"\xff\x21|\xf0|[\xb0-\xbf]\0")  # a port, system exclusive, or a bank
# System-exclusive messages of General MIDI, Yamaha XG and Roland GS, for any device number.
_RESET = re.compile(rb"\xf0(\x7e.\x09[\1\3]|\x43.\x4c\0\0\x7e|(\x41).\x42\x12[\0\x40]\0\x7f)", re.S)
_XG_PART_MODE = re.compile(rb"\xf0\x43.\x4c\x08(.)\x07(.)", re.S)
_GS_RHYTHM_PART = re.compile(rb"\xf0\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.S)
_GS_CHANNELS = (9, *range(9), *range(10, 16))  # GS counts its parts from channel 10
_GM2_DRUMS, _GM2_MELODY, _XG_DRUMS = 120, 121, (126, 127)  # banks


@dataclass
class _Synthesizer:
    """Which of one port's channels play drums."""

    parts: dict[int, bool] = field(default_factory=lambda: {9: True})
    banks: dict[int, int] = field(default_factory=dict)
    is_gs: bool = False  # there, the banks of XG's drums hold melodic sounds

    def receive(self, message: bytes) -> None:
        if message[0] & 0xF0 == CONTROL:
            self.banks[message[0] & 0x0F] = message[2]
        elif found := _RESET.match(message):
            self.parts, self.banks, self.is_gs = {9: True}, {}, bool(found[2])
        elif found := _XG_PART_MODE.match(message) or _GS_RHYTHM_PART.match(message):
            part = ord(found[1])
            channel = part if found.re is _XG_PART_MODE else _GS_CHANNELS[part & 0x0F]
            self.parts[channel], self.banks[channel] = ord(found[2]) > 0, 0

    def plays_drums(self, channel: int) -> bool:
        bank = self.banks.get(channel)
        is_kit = bank == _GM2_DRUMS or (bank in _XG_DRUMS and not self.is_gs)
        return is_kit or (self.parts.get(channel, False) and bank != _GM2_MELODY)


@dataclass
class _Key:
    """One pitch of one channel. A note-off ends the latest note-on; a stray one is harmless."""

    starts: list[int] = field(default_factory=list)
    stops: dict[int, int] = field(default_factory=dict)  # by the number of the strike
    sounding: list[int] = field(default_factory=list)
    spare_release: int = -1

    def strike(self, tick: int) -> None:
        # A note of no length is often saved with its release first.
        if self.sounding and self.starts[self.sounding[-1]] == self.spare_release:
            self.release(self.spare_release)
        self.sounding.append(len(self.starts))
        self.starts.append(tick)

    def release(self, tick: int) -> None:
        if self.sounding:
            self.stops[self.sounding.pop()] = tick
        else:
            self.spare_release = tick

    def silence(self, tick: int) -> None:
        """End the latest note, as All Notes Off does. Earlier ones count as never released."""
        if self.sounding[-1:] == [len(self.starts) - 1]:
            self.release(tick)
        self.sounding.clear()


def pitched_notes(tracks: list[Track]) -> Iterator[tuple[int, int, int]]:
    """Pitch, first tick and last tick. Any track may declare a drum part, at any time."""
    events = [(tick, message, n) for n, track in enumerate(tracks) for tick, message in track]
    # A declaration also holds for the notes of earlier tracks at the same tick.
    events.sort(key=lambda event: (event[0], not _DECLARATION.match(event[1])))
    synthesizers: defaultdict[bytes, _Synthesizer] = defaultdict(_Synthesizer)
    ports, keys = [b"\0"] * len(tracks), [defaultdict[tuple[int, int], _Key](_Key) for _ in tracks]
    for tick, message, n in events:
        kind, channel = message[0] & 0xF0, message[0] & 0x0F
        if message.startswith(_PORT):
            ports[n] = message[2:]
        elif _DECLARATION.match(message):
            synthesizers[ports[n]].receive(message)
        elif kind == NOTE_ON and message[2] > 0:
            if not synthesizers[ports[n]].plays_drums(channel):
                keys[n][channel, message[1]].strike(tick)
        elif kind in (NOTE_ON, NOTE_OFF):
            keys[n][channel, message[1]].release(tick)
        elif kind == CONTROL and message[1] in _SILENCING_CONTROLS:
            for key in (key for (own, _), key in keys[n].items() if own == channel):
                key.silence(tick)
    for track, played in zip(tracks, keys, strict=True):
        # A note that is never released ends when its key is struck again or the track ends, and
        # lasts no longer than the track's longest complete note.
        lengths = (stop - key.starts[i] for key in played.values() for i, stop in key.stops.items())
        longest = max(lengths, default=0) or math.inf
        for (_, pitch), key in played.items():
            for i, (start, following) in enumerate(pairwise([*key.starts, track[-1][0]])):
                yield pitch, start, key.stops.get(i, int(min(following, start + longest)))
