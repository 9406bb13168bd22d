"""Frames a second of what follows training, with sampling beside a jitted JAX version."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from workloads import Workload, fastest, parser_for, print_header, print_row

import trbm

PATHS, FRAMES, SWEEPS = 128, 16, 50


def jax_sampler(model: trbm.TRBM, work: Workload) -> Callable[[], Any]:
    """PATHS paths in lockstep, with SWEEPS Gibbs sweeps a frame and sampled hidden history."""
    p, lags = model.parameters_, range(1, work.lags + 1)
    vv, vh, hh = (np.vstack([p[f"{link}.{k}"] for k in lags]) for link in ("vv", "vh", "hh"))
    stddev = np.exp(p.get("log_variance", np.zeros(work.n_visible, np.float32)) / 2)
    up, down = p["weights"] / stddev[:, None] ** 2, p["weights"].T.copy()

    def bernoulli(key: Any, inputs: Any) -> Any:
        return jax.random.bernoulli(key, jax.nn.sigmoid(inputs)).astype(jnp.float32)

    def frame(past: Any, key: Any) -> Any:
        a = p["visible_bias"] + past[0] @ vv
        b = p["hidden_bias"] + past[0] @ vh + past[1] @ hh

        def sweep(state: Any, key: Any) -> Any:
            for_hidden, for_visible = jax.random.split(key)
            h = bernoulli(for_hidden, b + state[0] @ up)
            inputs = a + h @ down
            if work.visible == "binary":
                return (bernoulli(for_visible, inputs), h), None
            return (inputs + stddev * jax.random.normal(for_visible, a.shape), h), None

        start = (jnp.zeros_like(a), jnp.zeros_like(b))
        state, _ = jax.lax.scan(sweep, start, jax.random.split(key, SWEEPS))
        pairs = zip(state, past, strict=True)
        return [jnp.hstack([new, old[:, : -new.shape[1]]]) for new, old in pairs], state[0]

    @jax.jit
    def paths(key: Any) -> Any:
        past = [jnp.zeros((PATHS, len(link))) for link in (vv, hh)]
        return jax.lax.scan(frame, past, jax.random.split(key, FRAMES))[1]

    return lambda: paths(jax.random.key(0)).block_until_ready()


def rates(work: Workload, data: np.ndarray) -> list[float]:
    model, few = work.estimator(epochs=3).fit(data), data[:4]
    peer = jax_sampler(model, work)
    peer()
    frames_and_calls = [
        (2 * len(data) * work.window, lambda: work.estimator(trbm.RTRBM, epochs=2).fit(data)),
        (len(data) * work.window, lambda: model.filter(data)),
        (len(few) * work.window, lambda: model.predict(few)),
        (PATHS * FRAMES, lambda: model.sample(FRAMES, PATHS, gibbs_steps=SWEEPS)),
        (PATHS * FRAMES, peer),
    ]
    frames, calls = zip(*frames_and_calls, strict=True)
    return [n / seconds for n, seconds in zip(frames, fastest(*calls), strict=True)]


def main() -> None:
    options = parser_for(__doc__).parse_args()
    print_header("Workload", "RTRBM fit", "filter", "predict", "sample", "JAX sample", "Ratio")
    for work in options.workloads:
        found = rates(work, work.sequences(options.data))
        print_row(work.name, *(f"{rate:,.0f}" for rate in found), f"{found[-2] / found[-1]:.1f}x")


if __name__ == "__main__":
    main()
