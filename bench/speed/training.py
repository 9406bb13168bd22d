"""Frames a second in training, beside the same update in NumPy, PyTorch and JAX.

Each contestant has a process of its own and all cores. They take turns, and the best round counts.
trbm is timed through `fit`, with its checks and set-up; the peers are timed after a warm-up.
"""

import functools
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import peers
from workloads import BATCH, SHAPES, Workload, fastest, parser_for, print_header, print_row

import trbm

SECONDS = 1.5


def trbm_round(work: Workload, data: np.ndarray, precision: str) -> Callable[[], float]:
    def seconds_for(epochs: int) -> float:
        return fastest(
            lambda: work.estimator(epochs=epochs, precision=precision).fit(data), rounds=1
        )[0]

    epochs = max(2, round(SECONDS / seconds_for(1)))
    return lambda: epochs * len(data) * work.window / seconds_for(epochs)


def peer_round(peer: str, work: Workload, data: np.ndarray) -> Callable[[], float]:
    start = peers.initial_parameters(work.n_visible, work.n_hidden, work.lags)
    update = peers.TRAINERS[peer](start, work.lags, work.gibbs_steps, work.visible == "gaussian")
    blocks = [block.swapaxes(0, 1).copy() for block in np.split(data, len(data) // BATCH)]
    for block in blocks[:3]:
        update(block)

    def run() -> float:
        started, updates = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < SECONDS:
            update(blocks[updates % len(blocks)])
            updates += 1
        return updates * BATCH * work.window / elapsed

    return run


@functools.cache
def prepared(who: str, work: Workload, folder: Path | None, precision: str) -> Callable[[], float]:
    if who in peers.TRAINERS:
        return peer_round(who, work, work.sequences(folder))
    os.environ["TRBM_KERNELS"] = who
    return trbm_round(work, work.sequences(folder), precision)


def frames_per_second(who: str, work: Workload, folder: Path | None, precision: str) -> float:
    return prepared(who, work, folder, precision)()


def main() -> None:
    parser = parser_for(__doc__, SHAPES)
    parser.add_argument(
        "--kernels",
        nargs="+",
        choices=["amx", "avx512", "avx2", "neon", "baseline"],
        default=[trbm.kernels()],
        help="the kernel sets to time; the peers always use the processor's best",
    )
    parser.add_argument("--peers", nargs="+", choices=peers.TRAINERS, default=list(peers.TRAINERS))
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    context = multiprocessing.get_context("spawn")
    processes = {who: ProcessPoolExecutor(1, context) for who in options.peers + options.kernels}
    print_header("Workload", *options.peers, *(f"trbm, {name}" for name in options.kernels))
    for work in options.workloads:
        best = dict.fromkeys(processes, 0.0)
        for _ in range(options.rounds):
            for who, process in processes.items():
                rate = process.submit(frames_per_second, who, work, options.data, options.precision)
                best[who] = max(best[who], rate.result())
        rival = max(best[peer] for peer in options.peers)
        print_row(
            work.name,
            *(f"{best[peer]:,.0f}" for peer in options.peers),
            *(f"{best[ours]:,.0f} ({best[ours] / rival:.1f}x)" for ours in options.kernels),
        )


if __name__ == "__main__":
    main()
