"""Time and memory of one epoch as the problem grows, up to a whole brain. Linux only.

Memory is the peak beyond what the process held with the data in place. Each case has a process of
its own.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from workloads import fastest, print_header, print_row

import trbm

FRAMES, VISIBLE, HIDDEN = 20_000, 300, 100
BRAIN = {"frames": 6_000, "visible": 40_000, "hidden": 200}


def spikes(frames: int, visible: int) -> np.ndarray:
    """3% ones."""
    rng, out = np.random.default_rng(0), np.zeros(frames * visible, np.uint8)
    out[rng.integers(0, out.size, int(0.03 * out.size))] = 1
    return out.reshape(frames, visible)


def memory_mapped(data: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, data.dtype, "w+", shape=data.shape)
    mapped[:] = data
    return mapped


FORMS: dict[str, Callable[[np.ndarray], Any]] = {
    "uint8": np.asarray,
    "bool": lambda data: data.astype(bool),
    "sparse": scipy.sparse.csr_array,
    "memory-mapped": memory_mapped,
}


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) * 1024 / 1e6


def estimator(hidden: int, lags: trbm.Lags) -> trbm.RTRBM:
    return trbm.RTRBM(hidden, lags=lags, gibbs_steps=10, batch_size=20, window=16, epochs=1)


def measure(
    frames: int = FRAMES,
    visible: int = VISIBLE,
    hidden: int = HIDDEN,
    form: str = "uint8",
    filters: bool = False,
) -> tuple[float, float]:
    """Seconds and megabytes. A filter's megabytes leave out its result."""
    data, model = FORMS[form](spikes(frames, visible)), estimator(hidden, trbm.Lags(hh=1))
    model.set_params(verbose=False)
    if filters:
        model.fit(data[:1000])
    before = megabytes("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    (seconds,) = fastest(lambda: (model.filter if filters else model.fit)(data), rounds=1)
    peak = megabytes("VmHWM") - before - filters * 4 * frames * hidden / 1e6
    if seconds < 2:
        seconds = min(
            seconds, *fastest(lambda: (model.filter if filters else model.fit)(data), rounds=2)
        )
    return seconds, peak


def report(cases: dict[str, dict[str, Any]]) -> None:
    print_header("Case", "Frames x visible x hidden", "Seconds", "Frames a second", "MB")
    for name, case in cases.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            seconds, memory = process.submit(measure, **case).result()
        sizes = {"frames": FRAMES, "visible": VISIBLE, "hidden": HIDDEN} | case
        shape = "{frames:,} x {visible:,} x {hidden:,}".format(**sizes)
        print_row(name, shape, f"{seconds:.2f}", f"{sizes['frames'] / seconds:,.0f}", round(memory))


def growth() -> None:
    report(
        {
            "start": {},
            "10x frames": {"frames": 10 * FRAMES},
            "10x visible": {"visible": 10 * VISIBLE},
            "10x hidden": {"hidden": 10 * HIDDEN},
        }
    )


def forms() -> None:
    long = {"frames": 10 * FRAMES}
    report({form: long | {"form": form} for form in FORMS} | {"filter": long | {"filters": True}})


def brain() -> None:
    report({"whole brain": BRAIN, "whole brain, sparse": BRAIN | {"form": "sparse"}})
    data = spikes(BRAIN["frames"], BRAIN["visible"])
    started = time.perf_counter()
    try:
        estimator(BRAIN["hidden"], trbm.Lags(vv=4, hh=1)).set_params(epochs=0).fit(data)
    except ValueError as refusal:
        print(f"\nWith vv=4, refused in {1000 * (time.perf_counter() - started):.1f} ms: {refusal}")
    else:
        print("\nWith vv=4 the model fits this machine's memory.")


PARTS = {"growth": growth, "forms": forms, "brain": brain}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for part in parser.parse_args().parts:
        PARTS[part]()
