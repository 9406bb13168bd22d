"""Where an update's time goes, and how near each phase comes to the processor's peak.

The sweeps are timed by adding more of them, the filter on its own, and the rest by difference. A
phase's rate counts the arithmetic of dense products, so skipping zeros can take it past the peak.
All in float32 on one thread. The peak needs a C compiler.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from workloads import (
    BATCH,
    Workload,
    epoch_seconds,
    fastest,
    parser_for,
    print_header,
    print_row,
)

MORE_SWEEPS, ROUNDS = 20, 8


def peak_flops() -> float:
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder) / "peak", Path(__file__).with_name("peak.c")
        flags = ["-O3", "-march=native", "-ffp-contract=fast"]
        subprocess.run(["cc", *flags, source, "-o", program], check=True)
        return 1e9 * float(subprocess.check_output([program]))


def dense_flops(work: Workload) -> np.ndarray:
    """Per frame: filter, sweeps, gradient."""
    v, h = work.n_visible, work.n_hidden
    links = work.lags * (v * v + v * h + h * h)
    return 2 * np.array([links + v * h, 2 * work.gibbs_steps * v * h, links + 2 * v * h])


def seconds(work: Workload, data: np.ndarray) -> np.ndarray:
    """Per frame: filter, sweeps, gradient."""
    data = data[: 2 * BATCH]
    usual = work.estimator(n_threads=1, precision="float32")
    longer = work.estimator(
        n_threads=1, precision="float32", gibbs_steps=work.gibbs_steps + MORE_SWEEPS
    )
    rounds = [
        [
            epoch_seconds(usual, data),
            epoch_seconds(longer, data),
            *fastest(lambda: usual.filter(data)),
        ]
        for _ in range(ROUNDS)
    ]
    whole, with_more, filtering = np.min(rounds, axis=0)
    sweeps = (with_more - whole) * work.gibbs_steps / MORE_SWEEPS
    return np.array([filtering, sweeps, whole - filtering - sweeps]) / (len(data) * work.window)


def main() -> None:
    options = parser_for(__doc__).parse_args()
    peak = peak_flops()
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s. Share of the time (rate as a multiple of the peak):")
    print_header("Workload", "µs a frame", "Filter", "Sweeps", "Gradient and step", "Whole update")
    for work in options.workloads:
        times, flops = seconds(work, work.sequences(options.data)), dense_flops(work)
        cells = (
            f"{time / times.sum():.0%} ({count / time / peak:.2f})"
            for time, count in zip(times, flops, strict=True)
        )
        whole = flops.sum() / times.sum() / peak
        print_row(work.name, f"{1e6 * times.sum():.1f}", *cells, f"({whole:.2f})")


if __name__ == "__main__":
    main()
