"""Training jobs: music, spikes, motion capture and video, and any shape on generated data."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import trbm

BATCH, SEQUENCES = 16, 256


@dataclass(frozen=True)
class Workload:
    name: str
    n_visible: int
    n_hidden: int
    lags: int
    gibbs_steps: int
    window: int
    visible: str = "binary"
    density: float = 0.036  # of generated binary data

    @classmethod
    def named(cls, name: str) -> "Workload":
        """One of WORKLOADS, or VISIBLE,HIDDEN,LAGS,SWEEPS,DATA: "gaussian" or the share of ones."""
        if name in WORKLOADS:
            return WORKLOADS[name]
        *sizes, data = name.split(",")
        columns, hidden, lags, sweeps = map(int, sizes)
        if data == "gaussian":
            return cls(name, columns, hidden, lags, sweeps, window=32, visible=data)
        return cls(name, columns, hidden, lags, sweeps, window=32, density=float(data))

    def estimator(self, kind: type[trbm.TRBM] = trbm.TRBM, **changes: Any) -> trbm.TRBM:
        settings = {
            "n_hidden": self.n_hidden,
            "lags": self.lags,
            "gibbs_steps": self.gibbs_steps,
            "window": self.window,
            "visible": self.visible,
            "batch_size": BATCH,
            "reconstruction": "sampled",
            "random_state": 0,
            "verbose": False,
        }
        return kind(**settings | changes)

    def sequences(self, folder: Path | None) -> np.ndarray:
        """Sequences x frames x features: cuts of the recordings in `folder`, or stand-ins."""
        if self.name == "balls":
            return trbm.datasets.bouncing_balls(SEQUENCES, self.window, random_state=0)
        if folder is None or self.name not in WORKLOADS:
            return self._generated().astype(np.float32)
        frames = np.load(folder / f"{self.name}.npz")["train"]
        starts = np.linspace(0, len(frames) - self.window, SEQUENCES, dtype=int)
        return frames[starts[:, None] + np.arange(self.window)].astype(np.float32)

    def _generated(self) -> np.ndarray:
        rng = np.random.default_rng(0)
        shape = (SEQUENCES, self.window, self.n_visible)
        if self.name == "mocap":
            phases = rng.uniform(0, 2 * np.pi, (SEQUENCES, 1, self.n_visible))
            return np.sin(phases + np.arange(self.window)[:, None] / 5) + rng.normal(0, 0.3, shape)
        if self.name == "nottingham":  # notes are held for four frames
            return (rng.random(shape) < 0.045)[:, ::4].repeat(4, axis=1)
        if self.name == "retina":
            return rng.random(shape) < self.density
        causes = np.sin(rng.normal(0, 0.3, (*shape[:2], 8)).cumsum(1) + np.arange(8))
        values = causes @ rng.normal(0, 0.5, (8, self.n_visible)) + rng.normal(0, 0.5, shape)
        if self.visible == "gaussian":
            return values
        return values > np.quantile(values, 1 - self.density)


WORKLOADS = {
    work.name: work
    for work in (
        Workload("nottingham", 88, 256, lags=4, gibbs_steps=10, window=64),
        Workload("retina", 160, 128, lags=2, gibbs_steps=15, window=64),
        Workload("mocap", 49, 200, lags=3, gibbs_steps=10, window=50, visible="gaussian"),
        Workload("balls", 400, 200, lags=4, gibbs_steps=1, window=100),
    )
}


SHAPES = (
    "784,512,1,1,0.2",
    "512,512,2,1,gaussian",
    "100,1024,2,5,0.05",
    "256,256,1,25,0.5",
    "2000,200,1,5,0.02",
)


def parser_for(description: str | None, shapes: tuple[str, ...] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "data",
        nargs="?",
        type=Path,
        help="a folder with nottingham.npz, retina.npz and mocap.npz; without it data is generated",
    )
    parser.add_argument(
        "--workloads",
        nargs="+",
        type=Workload.named,
        default=[Workload.named(name) for name in (*WORKLOADS, *shapes)],
        help=Workload.named.__doc__,
    )
    return parser


def fastest(
    *calls: Callable[[], object], rounds: int = 3, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Each call's best time in seconds. They take turns, so that a disturbance meets them all."""
    best = [np.inf] * len(calls)
    for _ in range(rounds):
        for i, call in enumerate(calls):
            started = clock()
            call()
            best[i] = min(best[i], clock() - started)
    return best


def epoch_seconds(model: trbm.TRBM, data: np.ndarray) -> float:
    """The best of a few epochs after the first, so without the set-up."""
    ends: list[float] = []
    model.set_params(epochs=3).fit(data, callback=lambda _: ends.append(time.perf_counter()))
    return float(np.diff(ends).min())


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")
