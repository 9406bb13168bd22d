"""Training on one thread and on several, and the share of it that is serial.

Busy cores slow each other down, above all on a shared machine, so the control is as many separate
one-thread fits side by side. The serial share is the one for which Amdahl's law gives the threads'
rate from the control's. It also holds what they lose by waiting and by passing memory around.
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from workloads import Workload, epoch_seconds, parser_for, print_header, print_row

SEQUENCES, ROUNDS = 32, 12


def rate(work: Workload, data: np.ndarray, threads: int, fits: int = 1) -> float:
    def fit(_: int) -> float:
        return len(data) * work.window / epoch_seconds(work.estimator(n_threads=threads), data)

    with ThreadPoolExecutor(fits) as pool:
        return sum(pool.map(fit, range(fits)))


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--threads", type=int, default=max(2, os.cpu_count() or 2))
    options = parser.parse_args()
    n = options.threads
    print_header("Workload", "1 thread", f"{n} threads", f"{n} separate fits", "Serial share")
    for work in options.workloads:
        data = work.sequences(options.data)[:SEQUENCES]
        rounds = [
            [rate(work, data, 1), rate(work, data, n), rate(work, data, 1, n)]
            for _ in range(ROUNDS)
        ]
        one, threads, separate = np.max(rounds, axis=0)
        cells = (f"{many:,.0f} ({many / one:.2f}x)" for many in (threads, separate))
        print_row(work.name, f"{one:,.0f}", *cells, f"{(separate / threads - 1) / (n - 1):.0%}")


if __name__ == "__main__":
    main()
