"""Frames a second in training for each kind of column, beside the same update in jitted JAX.

Both use `vv` and `vh` links and Adam, on generated data. Words take one exact draw for each frame,
and the others CD-k. trbm is timed between epochs of `fit`, and JAX after it has compiled. The
figures are per core-second, so give both the same cores.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, ndtri
from workloads import print_header, print_row

import trbm

BATCH, WINDOW, LAGS, SWEEPS, UPDATES = 16, 32, 3, 5, 8
SMALL_COUNTS, LABELS, WORDS, EMBEDDING = 8, 3, 4000, 64


def draw_ordered(key: Any, field: Any, base: Any, atoms: Any, edge: float) -> tuple[Any, Any]:
    """A unit's piece, and its value if that is the segment above `edge`."""
    stddev = jnp.exp(base[0] / 2)
    log_tail = log_ndtr((field - edge) / stddev)
    of_atoms = base[1:, None] - ((atoms[:, None, None] - field) / stddev) ** 2 / 2
    logs = jnp.concatenate([of_atoms, (log_tail + base[0] / 2 + 0.919)[None]])
    pick, share = jax.random.uniform(key, (2, *field.shape), minval=1e-7)
    sums = jnp.cumsum(jnp.exp(logs - logs.max(0)), 0)
    return (sums < pick * sums[-1]).sum(0), field - stddev * ndtri(share * jnp.exp(log_tail))


def warp(count: Any) -> Any:
    return (jnp.sqrt(1 + 4 * count) - 1) / 2


def draw_counts(key: Any, field: Any, base: Any) -> Any:
    atoms = warp(jnp.arange(SMALL_COUNTS))
    piece, z = draw_ordered(key, field, base, atoms, (np.sqrt(4 * SMALL_COUNTS - 1) - 1) / 2)
    return warp(jnp.where(piece < SMALL_COUNTS, piece, jnp.round(z + z * z).clip(SMALL_COUNTS, 99)))


def draw_positive(key: Any, field: Any, base: Any) -> Any:
    piece, z = draw_ordered(key, field, base, jnp.zeros(1), 0)
    return jnp.where(piece == 0, 0, z.clip(0, 99))


def draw_labels(key: Any, field: Any, _: Any) -> Any:
    sums = jnp.cumsum(jax.nn.softmax(field.reshape(len(field), -1, LABELS)), 2)
    labels = (sums < jax.random.uniform(key, (*sums.shape[:2], 1))).sum(2)
    return jax.nn.one_hot(labels, LABELS).reshape(field.shape)


@dataclass(frozen=True)
class Case:
    visible: Any
    n_hidden: int
    frames: Callable[[np.random.Generator, tuple[int, int]], np.ndarray]
    units: Callable[[Any, Any], Any]  # of a block, given the parameters
    draw: Callable[[Any, Any, Any], Any] | None = None
    atoms: Any = ()


CASES = {
    "140 counts": Case(
        "count",
        200,
        lambda rng, shape: rng.poisson(np.geomspace(0.05, 4, 140), (*shape, 140)),
        lambda x, _: warp(x),
        draw_counts,
        np.float32((np.sqrt(1 + 4 * np.arange(SMALL_COUNTS)) - 1) / 2),
    ),
    "140 positive": Case(
        "positive",
        200,
        lambda rng, shape: rng.normal(size=(*shape, 140)).clip(0),
        lambda x, _: x,
        draw_positive,
        np.zeros(1, np.float32),
    ),
    "88 of 3 labels": Case(
        trbm.Categorical(n_labels=LABELS),
        200,
        lambda rng, shape: rng.choice(LABELS, (*shape, 88), p=[0.95, 0.02, 0.03]),
        lambda x, _: jax.nn.one_hot(x, LABELS).reshape(*x.shape[:2], -1),
        draw_labels,
    ),
    "4,000 words": Case(
        trbm.Categorical(EMBEDDING, WORDS),
        32,
        lambda rng, shape: rng.integers(0, WORDS, (*shape, 1)),
        lambda x, p: p["embedding"][x[..., 0].astype(int)],
    ),
}


def contrast(p: Any, key: Any, block: Any, case: Case) -> Any:
    """The data's free energy less the draws', whose gradient is contrastive divergence."""
    units = case.units(block, p)
    past = [jnp.pad(units[:, :-lag], ((0, 0), (lag, 0), (0, 0))) for lag in range(1, LAGS + 1)]
    past, data = (x.reshape(BATCH * WINDOW, -1) for x in (jnp.concatenate(past, 2), units))
    a, b = past @ p["vv"] + p["a"], past @ p["vh"] + p["b"]
    gain = jnp.exp(-p["base"][0]) if len(case.atoms) else 1

    def log_weight(z: Any) -> Any:
        total = (z * gain * a).sum() + jax.nn.softplus((z * gain) @ p["w"] + b).sum()
        at_atoms = sum(((z == x) * p["base"][1 + k]).sum() for k, x in enumerate(case.atoms))
        return total + at_atoms - (z * z * gain).sum() / 2 * bool(len(case.atoms))

    if case.draw is None:
        logs = a @ p["embedding"].T + p["label_bias"]
        logs += jax.nn.softplus(b[:, :, None] + (p["embedding"] @ p["w"]).T).sum(1)
        sums = jnp.cumsum(jax.nn.softmax(jax.lax.stop_gradient(logs)), 1)
        drawn = (sums < jax.random.uniform(key, (len(sums), 1))).sum(1)
        seen = block.ravel().astype(int)
        bases = (p["label_bias"][drawn] - p["label_bias"][seen]).sum()
        return log_weight(p["embedding"][drawn]) - log_weight(data) + bases

    def sweep(z: Any, key: Any) -> Any:
        up, down = jax.random.split(key)
        hidden = jax.random.uniform(up, b.shape) < jax.nn.sigmoid((z * gain) @ p["w"] + b)
        return case.draw(down, hidden.astype(z.dtype) @ p["w"].T + a, p["base"]), None

    drawn, _ = jax.lax.scan(sweep, data, jax.random.split(key, SWEEPS))
    return log_weight(jax.lax.stop_gradient(drawn)) - log_weight(data)


def jax_seconds(case: Case, data: np.ndarray) -> float:
    rng, blocks = np.random.default_rng(0), np.split(np.float32(data), UPDATES)
    shapes = {} if case.draw else {"embedding": (WORDS, EMBEDDING), "label_bias": (WORDS,)}
    v, h = (
        case.units(blocks[0], {key: jnp.zeros(n) for key, n in shapes.items()}).shape[2],
        case.n_hidden,
    )
    shapes |= {"w": (v, h), "a": (v,), "b": (h,), "vv": (LAGS * v, v), "vh": (LAGS * v, h)}
    shapes["base"] = 1 + len(case.atoms), v
    p = {key: 0.01 * rng.standard_normal(shape, np.float32) for key, shape in shapes.items()}

    @jax.jit
    def update(p: Any, first: Any, second: Any, key: Any, block: Any) -> Any:
        key, own = jax.random.split(key)
        slopes = jax.grad(contrast)(p, own, block, case)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, slopes)
        second = jax.tree.map(lambda m, g: 0.999 * m + 0.001 * g * g, second, slopes)
        p = jax.tree.map(lambda x, m, s: x - 1e-4 * m / (jnp.sqrt(s) + 1e-8), p, first, second)
        return p, first, second, key

    zeros = jax.tree.map(np.zeros_like, p)
    state, ends = (p, zeros, zeros, jax.random.key(0)), []
    for _ in range(4):
        for block in blocks:
            state = jax.block_until_ready(update(*state, block))
        ends.append(time.process_time())
    assert all(np.isfinite(x).all() for x in state[0].values())
    return float(np.diff(ends).min())


def trbm_seconds(case: Case, data: np.ndarray) -> float:
    ends: list[float] = []
    trbm.TRBM(
        case.n_hidden,
        lags=trbm.Lags(vv=LAGS, vh=LAGS),
        visible=case.visible,
        gibbs_steps=SWEEPS,
        reconstruction="sampled" if case.draw else "exact",
        batch_size=BATCH,
        window=WINDOW,
        epochs=4,
        random_state=0,
        verbose=False,
    ).fit(data, callback=lambda _: ends.append(time.process_time()))
    return float(np.diff(ends).min())


def main() -> None:
    print_header("Columns", "Hidden", "JAX", "trbm")
    for name, case in CASES.items():
        data = case.frames(np.random.default_rng(0), (UPDATES * BATCH, WINDOW))
        theirs, ours = (
            UPDATES * BATCH * WINDOW / f(case, data) for f in (jax_seconds, trbm_seconds)
        )
        print_row(name, case.n_hidden, f"{theirs:,.0f}", f"{ours:,.0f} ({ours / theirs:.1f}x)")


if __name__ == "__main__":
    main()
