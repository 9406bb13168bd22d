"""The figures of docs/likelihood.md: python bench/likelihood.py DATA_FOLDER [PART...]"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import trbm

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from marginals import posterior
from reference import Reference


class Chorales:
    def __init__(self, folder: Path, cache: Path | None) -> None:
        self.train, self.test = (
            trbm.io.read_npz(folder / "jsb.npz", split) for split in ("train", "test")
        )
        self.cache = cache

    def fitted(self, name: str, model: trbm.TRBM) -> trbm.TRBM:
        path = self.cache and self.cache / f"{name}.safetensors"
        if path and path.exists():
            return trbm.load(path)
        model.fit(self.train)
        if path:
            model.save(path)
        return model

    def default_model(self) -> trbm.TRBM:
        return self.fitted("jsb-default", trbm.TRBM(150, random_state=0))

    def model(self, n_hidden: int, epochs: int = 100) -> trbm.TRBM:
        """Large weights and small links make a sharp model, which is hard to anneal."""
        model = trbm.TRBM(
            n_hidden,
            lags=1,
            gibbs_steps=15,
            reconstruction="sampled",
            batch_size=8,
            window=128,
            epochs=epochs,
            learning_rate=0.03,
            link_learning_rate=0.002,
            weight_decay=1e-5,
            link_weight_decay=1e-3,
            random_state=0,
        )
        return self.fitted(f"jsb{n_hidden}", model)


def with_idle_units(model: trbm.TRBM, n_hidden: int) -> trbm.TRBM:
    """Idle hidden units leave a model's likelihood as it is, but make it too large to enumerate."""
    parameters = {
        key: np.pad(p, [(0, n_hidden - n if n == model.n_hidden_ else 0) for n in p.shape])
        for key, p in model.parameters_.items()
    }
    return trbm.TRBM.from_parameters(parameters, visible=model.visible_)


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def rms(errors: Any) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def annealed_for(model: trbm.TRBM, x: Any, steps: int) -> trbm.Estimate:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "annealing reached its budget")
        return model.log_likelihood(x, max_steps=steps, tolerance=1e-9)


def default_score(data: Chorales) -> None:
    """The default on the whole test set."""
    for name, model in ("TRBM(150)", data.default_model()), ("sharp", data.model(150)):
        estimate, seconds = timed(partial(model.log_likelihood, data.test))
        print(f"{name}, {sum(map(len, data.test))} frames: {estimate} in {seconds:.1f} s")


def single_frames(data: Chorales) -> None:
    """The error of single frames' scores, against far longer runs."""
    model = data.model(150)
    in_batch = model.score_samples(data.test[:5])[0]
    x, stream, streamed = data.test[0], model.stream(), []
    start = time.perf_counter()
    for frame in x:
        streamed.append(stream.score(frame))
        stream.step(frame)
    latency = (time.perf_counter() - start) / len(x)
    close = model.score_samples(x, tolerance=0.015, max_steps=100_000, random_state=1)
    print(f"RMS error over {len(x)} frames: score_samples {rms(in_batch - close):.2f}")
    print(f"  Stream.score {rms(streamed - close):.2f}, in {1000 * latency:.0f} ms a frame")


def against_exact(data: Chorales) -> None:
    model, x = data.model(16, epochs=40), data.test[:16]
    exact, padded = model.log_likelihood(x), with_idle_units(model, 24)
    estimates = [padded.log_likelihood(x, random_state=seed) for seed in range(20)]
    errors, claims = np.array([(e.value - exact.value, e.stderr) for e in estimates]).T
    print(f"16 hidden: {exact}; annealed with 20 seeds:")
    print(f"  mean error {errors.mean():.4f}, RMS {rms(errors):.4f}, stderr {claims.mean():.4f}")
    print(f"  within two stderr: {np.mean(np.abs(errors) < 2 * claims):.0%}")


def jax_annealing(model: trbm.TRBM, x: Any, steps: int) -> Callable[[], Any]:
    """The library's forward annealing of every frame of `x`, jitted. It returns the scores."""
    import jax
    import jax.numpy as jnp

    p, hidden = model.parameters_, model.filter(x)
    weights = jnp.asarray(p["weights"])
    a = p["visible_bias"] + np.vstack([p["vv.1.initial"], x[:-1] @ p["vv.1"]])
    links = x[:-1] @ p["vh.1"] + hidden[:-1] @ p["hh.1"]
    b = p["hidden_bias"] + np.vstack([p["vh.1.initial"] + p["hh.1.initial"], links])
    share = np.linspace(0, 1, steps + 1, dtype=np.float32)
    betas = share * (1.4 - 0.4 * share)

    @jax.jit
    def scores(a: Any, b: Any, key: Any) -> Any:
        field = jax.nn.sigmoid(a) @ weights

        def sweep(carry: Any, step: Any) -> Any:
            (h, work), (key, beta, gain) = carry, step
            for_v, for_h = jax.random.split(key)
            v = jax.random.bernoulli(for_v, jax.nn.sigmoid(a + beta * (h @ weights.T)))
            slope = v.astype(a.dtype) @ weights - field
            h = jax.random.bernoulli(for_h, jax.nn.sigmoid(b + field + beta * slope)).astype(
                a.dtype
            )
            return (h, work + gain * (h * slope).sum(1)), None

        at_base = jax.nn.softplus(a).sum(1) + jax.nn.softplus(b + field).sum(1)
        path = (jax.random.split(key, steps), betas[:-1], np.diff(betas))
        (_, log_partition), _ = jax.lax.scan(sweep, (jnp.zeros_like(b), at_base), path)
        return (a * x).sum(1) + jax.nn.softplus(b + x @ weights).sum(1) - log_partition

    arguments = (jnp.asarray(a, jnp.float32), jnp.asarray(b, jnp.float32), jax.random.key(0))
    compiled = scores.lower(*arguments).compile()
    return lambda: np.asarray(compiled(*arguments))


def against_jax(data: Chorales) -> None:
    """Sweeps a second. Our time also holds the filter, the pilot and the chains' settling."""
    model, x, steps = data.model(150), np.concatenate(data.test)[:2048].astype(np.float32), 400
    peer = jax_annealing(model, x, steps)
    runs = [(timed(lambda: annealed_for(model, x, steps)), timed(peer)) for _ in range(3)]
    ours, theirs = (min(seconds for _, seconds in side) for side in zip(*runs, strict=True))
    (estimate, _), (forward, _) = runs[0]
    sweeps = len(x) * steps / 1e6
    print(f"{steps} steps: reverse {estimate.lower:.2f} (trbm), forward {forward.mean():.2f} (JAX)")
    print(
        f"million sweeps a second: trbm {2 * sweeps / ours:.2f}, JAX {sweeps / theirs:.2f}: "
        f"{2 * theirs / ours:.1f}x"
    )


def filter_error(data: Chorales) -> None:
    """The filter and the particles beside sums over every hidden path."""
    fitted, rng = data.model(4, epochs=20), np.random.default_rng(0)
    shapes = {"weights": (6, 4), "visible_bias": (6,), "hidden_bias": (4,)}
    links = {"hh.1": (4, 4), "hh.1.initial": (4,), "hv.1": (4, 6), "hv.1.initial": (6,)}
    drawn = {
        key: rng.normal(0, 2 if key in links else 0.5, shape)
        for key, shape in (shapes | links).items()
    }
    strong = trbm.TRBM.from_parameters(drawn)
    for name, model, sequences in [
        ("JSB, 4 hidden", fitted, data.test[:8]),
        ("random, strong links", strong, list(strong.sample(60, 8, random_state=0))),
    ]:
        exact = [posterior(Reference(model.parameters_), x) for x in sequences]
        scores, filtered, smoothed = (np.concatenate(part) for part in zip(*exact, strict=True))
        online = np.concatenate(model.filter(sequences))
        sampled = model.log_likelihood(sequences, "sampled")
        print(f"{name}, {len(scores)} frames: nats per frame, exact {scores.mean():.4f}")
        print(
            f"  filtered {model.score(sequences):.4f}, "
            f"sampled {sampled.value:.4f} ± {sampled.stderr:.4f}"
        )
        for what, error in [
            ("filter from exact filtering", online - filtered),
            ("filter from exact smoothing", online - smoothed),
            ("smooth from exact smoothing", np.concatenate(model.smooth(sequences)) - smoothed),
        ]:
            print(f"  {what}: RMS {rms(error):.3f}, largest {np.abs(error).max():.3f}")


PARTS = {
    "score": default_score,
    "frames": single_frames,
    "exact": against_exact,
    "jax": against_jax,
    "filter": filter_error,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds jsb.npz")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the fitted models")
    options = parser.parse_args()
    chorales = Chorales(options.data, options.cache)
    for part in options.parts or PARTS:
        PARTS[part](chorales)
