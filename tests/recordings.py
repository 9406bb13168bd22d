"""Sorted spikes, saved as Kilosort and NWB save them."""

from datetime import UTC, datetime

import numpy as np
import pynwb


def save_phy(folder, units, samples, **texts):
    """`texts` are further files, such as params_py."""
    folder.mkdir()
    np.save(folder / "spike_times.npy", np.array(samples, np.uint64)[:, None])
    np.save(folder / "spike_clusters.npy", np.array(units, np.int32))
    for name, text in texts.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text)
    return folder


def save_nwb(path, units, trials=(), observed=None):
    """`units` are (id, times) pairs, and `observed` has the intervals of each."""
    file = pynwb.NWBFile("generated", "test", datetime(2024, 1, 1, tzinfo=UTC))
    for row, (unit, times) in enumerate(units):
        spans = {"obs_intervals": observed[row]} if observed else {}
        file.add_unit(id=unit, spike_times=np.array(times, float), **spans)
    for start, stop in trials:
        file.add_trial(start_time=float(start), stop_time=float(stop))
    with pynwb.NWBHDF5IO(path, "w") as output:
        output.write(file)
    return path
