"""Milliseconds of every method on generated data, from Python, the command line and C++."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from workloads import Workload, fastest, print_header, print_row

import trbm

EPOCHS, SAMPLED, HORIZON, MISSING = 10, 200, 24, 0.05
# Each is one sequence, of so many frames.
INPUTS = {
    Workload("small", 6, 8, 2, 0, window=500, visible="gaussian"): 500,
    Workload("large", 120, 90, 3, 0, window=500, density=0.08): 10_000,
}

Calls = dict[str, Callable[[], object]]


def prepare(folder: Path, work: Workload, frames: int) -> None:
    whole = work.sequences(None).reshape(-1, work.n_visible)[:frames]
    gaps = np.where(np.random.default_rng(0).random(whole.shape) < MISSING, np.nan, whole)
    for name, values in (("whole", whole), ("gaps", gaps)):
        np.save(folder / f"{name}.npy", values)
        values.tofile(folder / f"{name}.f32")
    estimator(work).fit(whole).save(folder / "model.safetensors")


def estimator(work: Workload) -> trbm.TRBM:
    return trbm.TRBM(work.n_hidden, lags=work.lags, epochs=EPOCHS, random_state=0, verbose=False)


def from_python(folder: Path, work: Workload) -> Calls:
    whole, gaps = (np.load(folder / f"{name}.npy") for name in ("whole", "gaps"))
    model, trained_on = (trbm.load(folder / "model.safetensors") for _ in range(2))

    def stream() -> None:
        steps = model.stream()
        for frame in whole:
            steps.step(frame)

    of_all_frames = "gradient", "filter", "predict", "denoise", "score", "pseudo_log_likelihood"
    return {
        "fit": partial(estimator(work).fit, whole),
        "partial_fit": partial(trained_on.partial_fit, whole),
        **{name: partial(getattr(model, name), whole) for name in of_all_frames},
        "impute": partial(model.impute, gaps),
        "smooth": partial(model.smooth, whole[:SAMPLED]),
        "sample": partial(model.sample, SAMPLED),
        "forecast": partial(model.forecast, whole, HORIZON),
        "stream": stream,
        "save": partial(model.save, folder / "copy.safetensors"),
        "load": partial(trbm.load, folder / "model.safetensors"),
    }


def from_command_line(folder: Path, work: Workload) -> Calls:
    sizes = f"--hidden {work.n_hidden} --lags {work.lags} --epochs {EPOCHS} --seed 0"
    commands = {
        "fit": f"fit whole.npy {sizes} -o copy.safetensors",
        "filter": "filter model.safetensors whole.npy -o out.npy",
        "denoise": "denoise model.safetensors whole.npy -o out.npy",
        "score": "score model.safetensors whole.npy",
        "impute": "impute model.safetensors gaps.npy -o out.npy",
        "sample": f"sample model.safetensors --frames {SAMPLED} -o out.npy",
        "forecast": f"forecast model.safetensors whole.npy --horizon {HORIZON} -o out.csv",
        "load": "info model.safetensors",
    }
    run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
    return {
        name: partial(run, [sys.executable, "-m", "trbm", *command.split()])
        for name, command in commands.items()
    }


def native_seconds(program: Path, folder: Path, work: Workload) -> dict[str, float]:
    command = map(str, (program.resolve(), folder, work.n_hidden, work.lags, EPOCHS))
    lines = subprocess.check_output(list(command), text=True).splitlines()
    return {name: float(seconds) for name, seconds in map(str.split, lines)}


def seconds_of(calls: Calls) -> dict[str, float]:
    return dict(zip(calls, fastest(*calls.values(), rounds=1), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="`methods`, built from bench/native")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    columns: dict[str, list[dict[str, float]]] = {}
    for work, frames in INPUTS.items():
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            prepare(folder, work, frames)
            for _ in range(options.rounds):
                for caller, seconds in (
                    ("C++", native_seconds(options.program, folder, work)),
                    ("Python", seconds_of(from_python(folder, work))),
                    ("command", seconds_of(from_command_line(folder, work))),
                ):
                    columns.setdefault(f"{work.name}, {caller}", []).append(seconds)

    def cell(rounds: list[dict[str, float]], method: str) -> str:
        if method not in rounds[0]:
            return ""
        least = 1000 * min(seconds[method] for seconds in rounds)
        return f"{least:,.{1 if least < 10 else 0}f}"

    print_header("Method", *columns)
    for method in columns["small, C++"][0]:
        print_row(f"`{method}`", *(cell(rounds, method) for rounds in columns.values()))


if __name__ == "__main__":
    main()
