"""`trbm demo`: the bouncing balls of the 2007 paper."""

import os
import time
from argparse import Namespace

import numpy as np

import trbm
from trbm import plot
from trbm._optional import require
from trbm.cli._console import Result, note
from trbm.cli._models import Model, apply_run_options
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
    model = apply_run_options(_model(rng), args)
    start = time.perf_counter()
    model.fit(videos)
    seconds = time.perf_counter() - start

    model.set_params(verbose=False)
    predicted = model.predict(held_out)
    generated = _generate(model, held_out[0, :_PREFIX], rng)
    clips = {"real": held_out[0], "predicted": predicted[0], "generated": generated}
    plot.animate(clips, args.output, ax=figure.subplots())
    return {
        "training_seconds": round(seconds, 1),
        "kernels": trbm.kernels(),
        "prediction_error": _squared_error(predicted[:, 1:], held_out[:, 1:]),
        "copying_the_last_frame": _squared_error(held_out[:, :-1], held_out[:, 1:]),
        "written": [os.fspath(args.output)],
    }


def _model(rng: np.random.Generator) -> trbm.TRBM:
    # Without links from pixels to pixels, every frame has to pass through hidden units that know
    # what two balls look like. With them, generated balls merge and stick.
    return trbm.RTRBM(
        400,
        lags=trbm.Lags(vh=4, hh=2),
        visible="binary",
        gibbs_steps=5,
        reconstruction="mean",
        batch_size=4,
        window=50,
        epochs=3,
        learning_rate=0.005,
        link_learning_rate=0.005,
        weight_decay=0,
        link_weight_decay=0,
        random_state=int(rng.integers(2**32)),
    )


def _generate(model: Model, video: Array, rng: np.random.Generator) -> Array:
    """Go on from `video`. Pixels are drawn black or white, so each frame is then made grey."""
    while len(video) < _FRAMES:
        drawn = model.sample(1, prefix=video, temperature=0.4, random_state=rng)
        video = np.concatenate([video, model.denoise(np.concatenate([video, drawn]))[-1:]])
    return video


def _squared_error(guess: Array, truth: Array) -> float:
    """Summed over pixels, mean per frame."""
    return float(np.square(guess - truth).sum(axis=-1).mean())
