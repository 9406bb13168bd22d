"""Default fits that share the cores with each other, or with a process that only spins.

Each cell is the time with the default threads over the time with one thread each.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from workloads import Workload, parser_for, print_header, print_row

ROUNDS, SECONDS = 3, 0.7


def seconds_per_fit(work: Workload, data: np.ndarray, threads: int | None) -> float:
    fits, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        work.estimator(n_threads=threads, epochs=3).fit(data)
        fits += 1
    return (time.perf_counter() - start) / fits


def slowdown(work: Workload, data: np.ndarray, processes: int) -> float:
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:

        def measure(threads: int | None) -> float:
            runs = [pool.submit(seconds_per_fit, work, data, threads) for _ in range(processes)]
            return float(np.mean([run.result() for run in runs]))

        measure(1)
        return float(np.median([measure(None) / measure(1) for _ in range(ROUNDS)]))


def main() -> None:
    options = parser_for(__doc__).parse_args()
    cores = os.cpu_count() or 2
    print_header("Workload", "Alone", f"{cores} fits at once", "Beside a busy process")
    for work in options.workloads:
        data = work.sequences(options.data)[:32]
        ratios = [slowdown(work, data, 1), slowdown(work, data, cores)]
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
            try:
                ratios.append(slowdown(work, data, 1))
            finally:
                spinner.kill()
        print_row(work.name, *(f"{ratio:.2f}" for ratio in ratios))


if __name__ == "__main__":
    main()
