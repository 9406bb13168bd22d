"""One TRBM training update in dense, vectorised NumPy, PyTorch and JAX.

Each trainer does the same work on a (time, batch, visible) block: filter,
CD-k with sampled hidden and visible units, gradients for every link, momentum step.
Everything that can be one large matrix product is; only the hidden recurrence loops.
Missing history is zero here, so the peers skip the learned initial contributions.
Parameters are float32; the bf16 trainers round the operands of their products, which
pays on processors with bf16 instructions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

RATE, MOMENTUM = 1e-3, 0.9

Update = Callable[[np.ndarray], Any]


def initial_parameters(n_visible: int, n_hidden: int, lags: int) -> list[np.ndarray]:
    """Weights, visible bias, hidden bias, then the stacked vv, vh and hh links."""
    rng = np.random.default_rng(0)
    shapes = [
        (n_visible, n_hidden),
        (n_visible,),
        (n_hidden,),
        (lags * n_visible, n_visible),
        (lags * n_visible, n_hidden),
        (lags * n_hidden, n_hidden),
    ]
    return [0.01 * rng.standard_normal(shape, dtype=np.float32) for shape in shapes]


def numpy_trainer(start: list[np.ndarray], lags: int, steps: int, gaussian: bool) -> Update:
    params = [p.copy() for p in start]
    velocity = [np.zeros_like(p) for p in params]
    rng = np.random.Generator(np.random.SFC64(0))

    def sigmoid_(x: np.ndarray) -> np.ndarray:
        x *= 0.5
        np.tanh(x, out=x)
        x *= 0.5
        x += 0.5
        return x

    def bernoulli(p: np.ndarray) -> np.ndarray:
        u = rng.random(p.shape, dtype=np.float32)
        return np.less(u, p, out=u)

    def history(x: np.ndarray) -> np.ndarray:
        out = np.zeros((*x.shape[:2], lags, x.shape[2]), np.float32)
        for k in range(1, lags + 1):
            out[k:, :, k - 1] = x[:-k]
        return out.reshape(x.shape[0] * x.shape[1], -1)

    def update(block: np.ndarray) -> np.ndarray:
        w, a, b, vv, vh, hh = params
        time, batch, n_visible = block.shape
        v0, past_v = block.reshape(-1, n_visible), history(block)
        a_t, b_t = past_v @ vv + a, past_v @ vh + b
        h0 = v0 @ w
        past_h = np.zeros((time + 1, batch, hh.shape[0]), np.float32)
        for t in range(time):
            rows = slice(t * batch, (t + 1) * batch)
            b_t[rows] += past_h[t] @ hh
            h0[rows] += b_t[rows]
            past_h[t + 1, :, : b.size] = sigmoid_(h0[rows])
            past_h[t + 1, :, b.size :] = past_h[t, :, : -b.size]
        h = h0
        for _ in range(steps):
            v = bernoulli(h) @ w.T
            v += a_t
            if gaussian:
                v += rng.standard_normal(v.shape, dtype=np.float32)
            else:
                v = bernoulli(sigmoid_(v))
            h = v @ w
            h += b_t
            sigmoid_(h)
        dv, dh = v0 - v, h0 - h
        grads = [v0.T @ h0 - v.T @ h, dv.sum(0), dh.sum(0), past_v.T @ dv, past_v.T @ dh]
        grads.append(past_h[:-1].reshape(len(v0), -1).T @ dh)
        for p, m, g in zip(params, velocity, grads, strict=True):
            m *= MOMENTUM
            m += g * (RATE / len(v0))
            p += m
        return params[0]

    return update


def torch_trainer(
    start: list[np.ndarray], lags: int, steps: int, gaussian: bool, bf16: bool = False
) -> Update:
    import torch

    params = [torch.tensor(p) for p in start]
    velocity = [torch.zeros_like(p) for p in params]
    operand = torch.bfloat16 if bf16 else torch.float32

    def bernoulli(p: torch.Tensor) -> torch.Tensor:
        return torch.rand(p.shape).lt_(p).to(operand)

    def history(x: torch.Tensor) -> torch.Tensor:
        out = x.new_zeros((*x.shape[:2], lags, x.shape[2]))
        for k in range(1, lags + 1):
            out[k:, :, k - 1] = x[:-k]
        return out.view(x.shape[0] * x.shape[1], -1)

    @torch.no_grad()
    def update(frames: np.ndarray) -> np.ndarray:
        w, a, b, vv, vh, hh = (p.to(operand) for p in params)
        block = torch.from_numpy(frames).to(operand)
        time, batch, n_visible = block.shape
        v0, past_v = block.view(-1, n_visible), history(block)
        a_t, b_t = torch.addmm(a, past_v, vv), torch.addmm(b, past_v, vh)
        h0 = v0 @ w
        past_h = block.new_zeros((time + 1, batch, hh.shape[0]))
        for t, (bias, hidden) in enumerate(zip(b_t.split(batch), h0.split(batch), strict=True)):
            hidden.add_(bias.addmm_(past_h[t], hh)).sigmoid_()
            torch.cat([hidden, past_h[t, :, : -len(b)]], 1, out=past_h[t + 1])
        h = h0
        for _ in range(steps):
            v = torch.addmm(a_t, bernoulli(h), w.T)
            v = v.add_(torch.randn_like(v)) if gaussian else bernoulli(v.sigmoid_())
            h = torch.addmm(b_t, v, w).sigmoid_()
        dv, dh = v0 - v, h0 - h
        grads = [v0.T @ h0 - v.T @ h, dv.sum(0), dh.sum(0), past_v.T @ dv, past_v.T @ dh]
        grads.append(past_h[:-1].view(len(v0), -1).T @ dh)
        for p, m, g in zip(params, velocity, grads, strict=True):
            p.add_(m.mul_(MOMENTUM).add_(g, alpha=RATE / len(v0)))
        return params[0].numpy()

    return update


def jax_trainer(
    start: list[np.ndarray], lags: int, steps: int, gaussian: bool, bf16: bool = False
) -> Update:
    import jax
    import jax.numpy as jnp

    operand = jnp.bfloat16 if bf16 else jnp.float32

    def dot(x: Any, y: Any) -> Any:
        return jnp.dot(x.astype(operand), y.astype(operand), preferred_element_type=jnp.float32)

    def bernoulli(key: Any, p: Any) -> Any:
        return (jax.random.uniform(key, p.shape) < p).astype(p.dtype)

    def history(x: Any) -> Any:
        shifted = [jnp.pad(x[:-k], ((k, 0), (0, 0), (0, 0))) for k in range(1, lags + 1)]
        return jnp.concatenate(shifted, 2).reshape(x.shape[0] * x.shape[1], -1)

    @jax.jit
    def step(params: Any, velocity: Any, key: Any, block: Any) -> Any:
        w, a, b, vv, vh, hh = params
        time, batch, n_visible = block.shape
        v0, past_v = block.reshape(-1, n_visible), history(block.astype(operand))
        a_t, b_t = dot(past_v, vv) + a, dot(past_v, vh) + b

        def recur(past: Any, inputs: Any) -> Any:
            bias = inputs[0] + past @ hh
            hidden = jax.nn.sigmoid(bias + inputs[1])
            return jnp.concatenate([hidden, past[:, : -b.size]], 1), (bias, hidden, past)

        inputs = (b_t.reshape(time, batch, -1), dot(v0, w).reshape(time, batch, -1))
        _, outputs = jax.lax.scan(recur, jnp.zeros((batch, hh.shape[0])), inputs)
        b_t, h0, past_h = (x.reshape(len(v0), -1) for x in outputs)

        def gibbs(state: Any, key: Any) -> Any:
            hidden_key, visible_key = jax.random.split(key)
            v = dot(bernoulli(hidden_key, state[1]), w.T) + a_t
            if gaussian:
                v += jax.random.normal(visible_key, v.shape)
            else:
                v = bernoulli(visible_key, jax.nn.sigmoid(v))
            return (v, jax.nn.sigmoid(dot(v, w) + b_t)), None

        keys = jax.random.split(key, steps + 1)
        (v, h), _ = jax.lax.scan(gibbs, (v0, h0), keys[1:])
        dv, dh = v0 - v, h0 - h
        grads = [dot(v0.T, h0) - dot(v.T, h), dv.sum(0), dh.sum(0), dot(past_v.T, dv)]
        grads += [dot(past_v.T, dh), dot(past_h.T, dh)]
        velocity = [
            MOMENTUM * m + g * (RATE / len(v0)) for m, g in zip(velocity, grads, strict=True)
        ]
        return [p + m for p, m in zip(params, velocity, strict=True)], velocity, keys[0]

    state = [[jnp.asarray(p) for p in start], [jnp.zeros_like(p) for p in start], jax.random.key(0)]

    def update(block: np.ndarray) -> Any:
        state[:] = step(*state, block)
        return state[0][0].block_until_ready()

    return update


TRAINERS: dict[str, Callable[..., Update]] = {
    "numpy": numpy_trainer,
    "torch": torch_trainer,
    "jax": jax_trainer,
    "torch-bf16": partial(torch_trainer, bf16=True),
    "jax-bf16": partial(jax_trainer, bf16=True),
}
