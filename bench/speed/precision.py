"""Training with precision="auto" beside "float32": processor time of `fit` on one thread.

The two take turns, and the best round counts. Processor time holds up on a busy machine.
"""

import time
from functools import partial

from workloads import SHAPES, fastest, parser_for, print_header, print_row


def main() -> None:
    parser = parser_for(__doc__, SHAPES)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print_header("Workload", "float32, µs a frame", "auto", "Ratio")
    for work in options.workloads:
        data = work.sequences(options.data)
        settings = {"epochs": options.epochs, "n_threads": 1}
        fits = [
            partial(work.estimator(precision=precision, **settings).fit, data)
            for precision in ("float32", "auto")
        ]
        plain, rounded = fastest(*fits, rounds=options.rounds, clock=time.process_time)
        micro = 1e6 / (options.epochs * len(data) * work.window)
        print_row(
            work.name, f"{plain * micro:.1f}", f"{rounded * micro:.1f}", f"{plain / rounded:.2f}x"
        )


if __name__ == "__main__":
    main()
