"""Read and write the files that users have: tables, arrays, MIDI and spike times.

pandas and mido are imported by the functions that need them.
"""

from trbm.io._arrays import read_npz, write_npz
from trbm.io._midi import read_midi, write_midi
from trbm.io._spikes import bin_spikes, read_spike_trials, read_spikes, read_trials
from trbm.io.tables import read_table, write_table

__all__ = [
    "bin_spikes",
    "read_midi",
    "read_npz",
    "read_spike_trials",
    "read_spikes",
    "read_table",
    "read_trials",
    "write_midi",
    "write_npz",
    "write_table",
]
