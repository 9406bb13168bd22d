"""Training on one thread and on several, and the share of it that is serial.

The serial share is Karp and Flatt's: the one for which Amdahl's law gives the measured speed-up. It
also holds whatever the threads lose by waiting for each other and by sharing memory.
"""

import os

import numpy as np
from workloads import WORKLOADS, epoch_seconds, parser_for, print_header, print_row

SEQUENCES, ROUNDS = 48, 8


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--threads", type=int, default=max(2, os.cpu_count() or 2))
    parser.add_argument("--batch-size", type=int, default=16)
    options = parser.parse_args()
    n = options.threads
    print_header("Workload", "1 thread", f"{n} threads", "Speed-up", "Serial share")
    for work in map(WORKLOADS.__getitem__, options.workloads):
        data = work.sequences(options.data)[:SEQUENCES]
        models = [work.estimator(n_threads=t, batch_size=options.batch_size) for t in (1, n)]
        rounds = [[epoch_seconds(model, data) for model in models] for _ in range(ROUNDS)]
        one, many = len(data) * work.window / np.min(rounds, axis=0)
        serial = (n * one / many - 1) / (n - 1)
        print_row(work.name, f"{one:,.0f}", f"{many:,.0f}", f"{many / one:.2f}", f"{serial:.0%}")


if __name__ == "__main__":
    main()
