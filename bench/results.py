"""The tables of docs/results.md: python bench/results.py DATA_FOLDER [DATA_SET...]"""

import argparse
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from baselines import (
    Array,
    copying_error,
    independent_log_likelihood,
    logistic_glm,
    ridge_error,
    squared_error,
)

import trbm

RECIPES = Path(__file__).parent / "recipes"
# Its sharp models anneal so slowly that all of the test frames would take far longer than all else.
FRAMES_SCORED = {"nottingham": 6000}

Figures = dict[str, float]
Row = tuple[str, list[Figures]]


@dataclass
class Trial:
    name: str
    train: Sequence[Array]
    test: Sequence[Array]
    seeds: int
    precision: str

    def recipe(self) -> trbm.TRBM | trbm.Stack:
        return trbm.from_config(RECIPES / f"{self.name}.toml")

    def repeat(
        self, model: trbm.TRBM | trbm.Stack, measure: Callable[[trbm.TRBM], Figures]
    ) -> list[Figures]:
        runs = []
        for seed in range(self.seeds):
            started = time.process_time()
            model.set_params(random_state=seed, precision=self.precision, verbose=False)
            model.fit(self.train)
            seconds = time.process_time() - started
            runs.append({**measure(model), "core-seconds to train": seconds})
        return runs

    def likelihood(self, model: trbm.TRBM) -> Figures:
        estimate = model.log_likelihood(self.test, max_frames=FRAMES_SCORED.get(self.name))
        return {"nats per frame": estimate.value, "stderr": estimate.stderr}


def music(trial: Trial) -> Iterator[Row]:
    yield "Independent", [{"nats per frame": independent_log_likelihood(trial.train, trial.test)}]
    yield "No settings", trial.repeat(trbm.TRBM(), trial.likelihood)
    yield "Recipe", trial.repeat(trial.recipe(), trial.likelihood)


def retina(trial: Trial) -> Iterator[Row]:
    yield from music(trial)
    static = trbm.TRBM(lags=0, epochs=10, random_state=0).fit(trial.train)
    yield "Static RBM", [trial.likelihood(static)]
    yield "Logistic GLM", [trial.likelihood(logistic_glm(trial.train, trial.recipe().lags.vv))]


def gait(frames: Array) -> Figures:
    """Over stretches of 100 frames: how far the joints swing, and the least that they move."""
    stretches = frames.reshape(-1, 100, frames.shape[1])
    steps = np.square(np.diff(stretches, axis=1)).sum(2).mean(1)
    return {"swing": stretches.std(1).mean(), "least step": steps.min(), "most step": steps.max()}


def mocap(trial: Trial) -> Iterator[Row]:
    def measure(model: trbm.TRBM) -> Figures:
        guesses = model.predict(trial.test)
        errors = {f"from frame {n}": squared_error(guesses, trial.test, n - 1) for n in (4, 2)}
        return errors | gait(model.sample(1000, prefix=trial.test[0][:3]))

    yield "Training data", [gait(np.vstack(trial.train))]
    yield "Last frame", [{f"from frame {n}": copying_error(trial.test, n - 1) for n in (4, 2)}]
    yield "Ridge, order 3", [{"from frame 4": ridge_error(trial.train, trial.test, 3)}]
    yield "No settings", trial.repeat(trbm.TRBM(), measure)
    yield "Recipe", trial.repeat(trial.recipe(), measure)


def balls(trial: Trial) -> Iterator[Row]:
    def measure(model: trbm.TRBM) -> Figures:
        return {"from frame 2": squared_error(model.predict(trial.test), trial.test)}

    yield "Last frame", [{"from frame 2": copying_error(trial.test)}]
    yield "Recipe", trial.repeat(trial.recipe(), measure)


STUDIES = {"jsb": music, "nottingham": music, "retina": retina, "mocap": mocap, "balls": balls}


def read(folder: Path, name: str, split: str) -> tuple[Sequence[Array], Sequence[Array]]:
    if name == "balls":
        shape = {"n_frames": 100, "size": 30, "n_balls": 3}
        seed = {"valid": 0, "test": 1}[split]
        return (
            trbm.datasets.bouncing_balls(4000, **shape, random_state=2),
            trbm.datasets.bouncing_balls(200, **shape, random_state=seed),
        )
    train, valid, judged = (
        trbm.io.read_npz(folder / f"{name}.npz", part) for part in ("train", "valid", split)
    )
    # The published walking figures were trained on both parts.
    return train + valid if (name, split) == ("mocap", "test") else train, judged


def summary(values: list[float]) -> str:
    spread = f" ({min(values):.3f} to {max(values):.3f})" if len(values) > 1 else ""
    return f"{np.mean(values):.3f}{spread}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--precision", choices=["auto", "float32"], default="auto")
    args = parser.parse_args()
    print("| Data | Model | Mean (range over seeds) |\n|---|---|---|")
    for name in args.names:
        trial = Trial(name, *read(args.folder, name, args.split), args.seeds, args.precision)
        for label, runs in STUDIES[name](trial):
            cells = [f"{key} {summary([run[key] for run in runs])}" for key in runs[0]]
            print(f"| {name} | {label} | {'; '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
