"""Whether sampled chorales change with the length of the chains: python bench/sampling.py DATA"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from likelihood import Chorales, timed

SAMPLES, FRAMES = 64, 64
SWEEPS: list[Any] = [10, 100, "auto", 10_000, 40_000]


def describe(rolls: Any) -> str:
    """Notes per frame and frames per held note, each with its standard error over the rolls."""
    frames = np.array([len(roll) for roll in rolls])
    sounding = np.array([np.sum(roll) for roll in rolls], float)
    struck = np.array([np.sum(np.diff(roll.astype(int), axis=0, prepend=0) > 0) for roll in rolls])

    def per(count: Any) -> str:
        ratio = sounding.sum() / count.sum()
        return f"{ratio:.3f} ± {np.linalg.norm(sounding - ratio * count) / count.sum():.3f}"

    return f"{per(frames)} notes per frame, held for {per(struck)} frames"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds jsb.npz")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the fitted models")
    options = parser.parse_args()
    data = Chorales(options.data, options.cache)
    print(f"test set: {describe(data.test)}")
    model = data.default_model()
    for sweeps in SWEEPS:
        draw = partial(model.sample, FRAMES, SAMPLES, gibbs_steps=sweeps, random_state=0)
        rolls, seconds = timed(draw)
        print(f"gibbs_steps={sweeps}: {describe(rolls)}; {seconds:.2f} s")


if __name__ == "__main__":
    main()
