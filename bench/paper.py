"""The experiments of Sutskever & Hinton (2007): python bench/paper.py PICTURE_FOLDER"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from baselines import Array, copying_error, squared_error
from matplotlib.figure import Figure

import trbm

FRAMES, PREFIX, SIZE, TEST_VIDEOS, FEW_VIDEOS = 100, 4, 20, 20, 600
SHOWN = slice(10, 70, 3)
# A suffix names the links that a model lacks.
LINKS = {
    "TRBM": trbm.Lags(vv=4, vh=4, hh=4),
    "TRBM-VV": trbm.Lags(vh=4, hh=4),
    "TRBM-HH": trbm.Lags(vv=4, vh=4),
    "TRBM-VH": trbm.Lags(vv=4, hh=4),
    "Static RBM": trbm.Lags(),
}
STACKED = ("TRBM", "TRBM-VV")

Model = trbm.TRBM | trbm.Stack


def layer(n_hidden: int, lags: trbm.Lags) -> trbm.TRBM:
    """The paper's sizes and CD-1, with the default optimiser and step sizes."""
    return trbm.TRBM(n_hidden, lags=lags, visible="binary", gibbs_steps=1, epochs=2, random_state=0)


def trained(videos: Array) -> Iterator[tuple[str, Model, float]]:
    """Each model, and the core-seconds that it took."""
    for name, lags in LINKS.items():
        started = time.process_time()
        lower = layer(200, lags).fit(videos)
        seconds = time.process_time() - started
        yield name, lower, seconds
        if name in STACKED:
            started = time.process_time()
            upper = layer(400, LINKS["TRBM"]).fit(lower.filter(videos))
            seconds += time.process_time() - started
            yield f"Stack on {name}", trbm.Stack.from_layers([lower, upper]), seconds
    # Links from the visibles carry the noise of past frames into the present one.
    for name, lags in {"hh": trbm.Lags(hh=2), "no links": trbm.Lags()}.items():
        started = time.process_time()
        stack = trbm.Stack([layer(200, lags), layer(200, trbm.Lags(hh=1))])
        for one in stack.layers:
            one.set_params(epochs=2, gibbs_steps=2)
        stack.fit(videos[:FEW_VIDEOS])
        yield f"Stack of hh on {name}", stack, time.process_time() - started


def distance(videos: Array, real: Array) -> float:
    """From a frame to the nearest real one, squared."""
    frames, real = (x.reshape(-1, SIZE**2).astype(np.float32) for x in (videos, real))
    nearest = (np.square(real).sum(1) - 2 * frames @ real.T).min(1)
    return float((nearest + np.square(frames).sum(1)).mean())


def save_strips(clips: dict[str, Array], path: Path) -> None:
    figure = Figure((11, 0.5 * len(clips)), layout="constrained")
    for ax, (name, clip) in zip(figure.subplots(len(clips)), clips.items(), strict=True):
        frames = clip[SHOWN].reshape(-1, SIZE, SIZE)
        framed = np.pad(frames, ((0, 0), (0, 0), (0, 1)), constant_values=1)
        ax.imshow(np.hstack(framed), cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        ax.set_axis_off()
        ax.text(-4, SIZE / 2, name, ha="right", va="center", fontsize=8)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--videos", type=int, default=4000)
    args = parser.parse_args()
    args.pictures.mkdir(parents=True, exist_ok=True)
    videos = trbm.datasets.bouncing_balls(args.videos, FRAMES, random_state=0)
    test = trbm.datasets.bouncing_balls(TEST_VIDEOS, FRAMES, random_state=1)
    noisy = trbm.datasets.block_noise(test, random_state=2)

    real = videos[:, ::20]
    usual_distance, usual_motion = distance(test[:, ::4], real), copying_error(test)

    print("| Model | Prediction error | Error after denoising | Distance | Motion | Core-seconds |")
    print("|---|---|---|---|---|---|")
    print(f"| No model | {usual_motion:.2f} | {squared_error(noisy, test, 0):.2f} | | | |")
    generated, denoised = {"Real": test[0, PREFIX:]}, {"Clean": test[0], "Noisy": noisy[0]}
    for name, model, seconds in trained(videos):
        cleaned = model.denoise(noisy)
        drawn = np.stack(
            [model.sample(FRAMES, prefix=x[:PREFIX], random_state=i) for i, x in enumerate(test)]
        )
        figures = (
            squared_error(model.predict(test), test),
            squared_error(cleaned, test, 0),
            distance(drawn[:, ::4], real) / usual_distance,
            copying_error(drawn) / usual_motion,
        )
        cells = " | ".join(f"{figure:.2f}" for figure in figures)
        print(f"| {name} | {cells} | {seconds:.0f} |", flush=True)
        generated[name], denoised[name] = drawn[0], cleaned[0]
    save_strips(generated, args.pictures / "paper-generated.png")
    save_strips(denoised, args.pictures / "paper-denoised.png")


if __name__ == "__main__":
    main()
