"""`trbm demo`: the bouncing balls of the 2007 paper."""

import os
import time
from argparse import Namespace

import numpy as np

import trbm
from trbm import plot
from trbm._optional import require
from trbm.cli._console import Result, note
from trbm.cli._models import apply_run_options
from trbm.data import Array
from trbm.io._files import check_writable

_FRAMES, _HELD_OUT, _PREFIX = 100, 20, 4


def demo(args: Namespace) -> Result:
    if args.output.suffix.lower() != ".gif":
        raise ValueError(f"{args.output} must end in .gif")
    check_writable(args.output)
    figure = require("matplotlib.figure", "plot").Figure((5.4, 2.05), layout="constrained")
    rng = np.random.default_rng(args.seed or 0)
    videos = trbm.datasets.bouncing_balls(args.videos, _FRAMES, random_state=rng)
    held_out = trbm.datasets.bouncing_balls(_HELD_OUT, _FRAMES, random_state=rng)

    note(f"training on {args.videos:,} videos of two bouncing balls, 20 x 20 pixels")
    plain = trbm.TRBM(200, lags=4, visible="binary", epochs=6, random_state=args.seed or 0)
    model = apply_run_options(plain, args)
    start = time.perf_counter()
    model.fit(videos)
    seconds = time.perf_counter() - start

    model.set_params(verbose=False)
    predicted = model.predict(held_out)
    prefix = held_out[0, :_PREFIX]
    generated = np.vstack(
        [prefix, model.sample(_FRAMES - _PREFIX, prefix=prefix, random_state=rng)]
    )
    clips = {"real": held_out[0], "predicted": predicted[0], "generated": generated}
    plot.animate(clips, args.output, ax=figure.subplots())
    return {
        "training_seconds": round(seconds, 1),
        "kernels": trbm.kernels(),
        "prediction_error": _squared_error(predicted[:, 1:], held_out[:, 1:]),
        "copying_the_last_frame": _squared_error(held_out[:, :-1], held_out[:, 1:]),
        "written": [os.fspath(args.output)],
    }


def _squared_error(guess: Array, truth: Array) -> float:
    """Summed over pixels, mean per frame."""
    return float(np.square(guess - truth).sum(axis=-1).mean())
