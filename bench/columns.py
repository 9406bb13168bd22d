"""Counts, bounded values and words on real data, beside Gaussian columns and the usual baselines.

    python bench/columns.py DATA_FOLDER [forecasts] [spikes] [words]

It reads csv/bike_hour.csv, csv/beijing_pm25.csv, spikes/phy and text/shakespeare.txt.
"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from baselines import Array
from scipy.optimize import minimize
from scipy.signal import lfilter
from scipy.stats import poisson

import trbm

TABLES = {
    "bike_hour.csv": {"casual": np.inf, "registered": np.inf, "hum": 1},
    "beijing_pm25.csv": {"pm2.5": np.inf, "Iws": np.inf, "Ir": np.inf},
}
EPOCHS, HORIZON, ORIGINS, PATHS, CONTEXT = 30, 24, 200, 100, 500
VOCABULARY, DISCOUNT = 4000, 0.75


def crps(paths: Array, truth: Array) -> Array:
    """Of each column, for paths x ... x columns."""
    n = len(paths)
    ranks = (2 * np.arange(n) - n + 1) / (n * (n - 1))
    scores = np.abs(paths - truth).mean(0) - np.tensordot(ranks, np.sort(paths, 0), 1)
    return np.nanmean(scores.reshape(-1, truth.shape[-1]), 0)


def forecasts(folder: Path) -> None:
    """Fitted to the first three quarters, and judged a day ahead from origins in the last."""
    for name, tops in TABLES.items():
        x = pd.read_csv(folder / "csv" / name)[list(tops)].to_numpy(float)
        cut, top = len(x) * 3 // 4, np.array(list(tops.values()))
        origins = np.linspace(cut, len(x) - HORIZON, ORIGINS, dtype=int)
        truth, recent = np.stack([x[t : t + HORIZON] for t in origins]), x[cut : cut + 2000]
        hidden = np.random.default_rng(0).random(recent.shape) < 0.1
        for visible in ("auto", "gaussian"):
            model = trbm.TRBM(visible=visible, epochs=EPOCHS, random_state=0).fit(x[:cut])
            pasts = [x[t - CONTEXT : t] for t in origins]
            found = model.forecast(pasts, HORIZON, n_samples=PATHS)
            paths = np.stack([one.samples for one in found], 1)
            fills = np.where(hidden, model.impute(np.where(hidden, np.nan, recent)), np.nan)
            table = {
                "kind": model.visible_,
                "CRPS": crps(paths, truth),
                "error of fills": np.sqrt(np.nanmean((fills - recent) ** 2, 0)),
                "impossible paths": ((paths < 0) | (paths > top)).mean((0, 1, 2)),
                "impossible fills": ((fills < 0) | (fills > top)).sum(0) / hidden.sum(0),
                "zeros": (paths == 0).mean((0, 1, 2)),
                "true zeros": (truth == 0).mean((0, 1)),
            }
            print(pd.DataFrame(table, list(tops)).to_string(float_format="%.4g"), flush=True)


def poisson_glm(train: Array, test: Array, penalty: float) -> Array:
    """The rates of `test`, from every unit's counts smoothed over 1, 4 and 16 bins."""

    def history(x: Array) -> Array:
        smoothed = [lfilter([0, 1 / bins], [1, 1 / bins - 1], x, axis=1) for bins in (1, 4, 16)]
        return np.sqrt(np.concatenate(smoothed, 2).reshape(-1, 3 * x.shape[2]))

    known, asked, counts = history(train), history(test), np.concatenate(train)
    known, asked = ((x - known.mean(0)) / (known.std(0) + 1e-6) for x in (known, asked))
    base = np.log(counts.mean(0) + 1e-4)

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(-1, len(base))
        logs = (base + weights[0] + known @ weights[1:]).clip(max=5)
        errors = (np.exp(logs) - counts) / len(known)
        value = (np.exp(logs) - counts * logs).sum() / len(known)
        slopes = np.vstack([errors.sum(0), known.T @ errors + penalty * weights[1:]])
        return value + penalty / 2 * (weights[1:] ** 2).sum(), slopes.ravel()

    start = np.zeros((known.shape[1] + 1) * len(base))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    weights = found.reshape(-1, len(base))
    return np.exp(base + weights[0] + asked @ weights[1:])


def spikes(folder: Path) -> None:
    """Good units above 0.5 Hz in bins of 0.1 s. Every fifth block of 40 bins is held out."""
    counts = trbm.io.bin_spikes(
        *trbm.io.read_spikes(folder / "spikes/phy", 30_000), 0.1, counts=True
    )
    counts = counts[: len(counts) // 40 * 40, counts.mean(0) > 0.05].astype(float)
    blocks = counts.reshape(-1, 40, counts.shape[1])
    held = np.arange(len(blocks)) % 5 == 2
    train, test = blocks[~held], blocks[held]
    frames = np.concatenate(test)
    constant = poisson.logpmf(frames, train.mean((0, 1))).sum()
    glms = [poisson.logpmf(frames, poisson_glm(train, test, one)).sum() for one in (1, 0.1, 0.01)]
    print(
        f"{counts.shape[1]} units; Poisson GLM", (max(glms) - constant) / frames.sum() / np.log(2)
    )
    model = trbm.TRBM(random_state=0).fit(train)
    print("No settings", trbm.analysis.bits_per_spike(model, test, train))


def kneser_ney(train: list[int], test: list[int], order: int) -> float:
    """The perplexity of interpolated n-grams with one discount."""
    counts = Counter(zip(*(train[k:] for k in range(order)), strict=False))
    tables = []
    for _ in range(order):
        totals, kinds = Counter[tuple[int, ...]](), Counter[tuple[int, ...]]()
        for gram, count in counts.items():
            totals[gram[:-1]] += count
            kinds[gram[:-1]] += 1
        tables.insert(0, (counts, totals, kinds))
        counts = Counter(gram[1:] for gram in counts)
    logs = []
    for end in range(order, len(test) + 1):
        p = 1 / VOCABULARY
        for length, (counts, totals, kinds) in enumerate(tables, 1):
            gram = tuple(test[end - length : end])
            if total := totals[gram[:-1]]:
                p = (max(counts[gram] - DISCOUNT, 0) + DISCOUNT * kinds[gram[:-1]] * p) / total
        logs.append(np.log(p))
    return float(np.exp(-np.mean(logs)))


def words(folder: Path) -> None:
    """The last tenth is held out. All but the commonest words share the code 0."""
    text = (folder / "text/shakespeare.txt").read_text("utf-8").lower()
    tokens = re.findall(r"[a-z']+|[^\sa-z]", text)
    cut = len(tokens) * 9 // 10
    common = Counter(tokens[:cut]).most_common(VOCABULARY - 1)
    code = {word: number for number, (word, _) in enumerate(common, 1)}
    codes = [code.get(word, 0) for word in tokens]
    for order in (2, 3):
        print(f"Kneser-Ney, order {order}", kneser_ney(codes[:cut], codes[cut:], order), flush=True)
    train, test = np.split(np.array(codes)[:, None], [cut])
    for lags in ("auto", trbm.Lags(vh=3), trbm.Lags(vh=3, hh=1)):
        started = time.process_time()
        model = trbm.TRBM(lags=lags, visible=trbm.Categorical(embedding=64), random_state=0)
        model.fit(train)
        seconds = time.process_time() - started
        print(model.lags_, np.exp(-model.score(test)), f"{seconds:.0f} core-seconds", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (forecasts, spikes, words)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    options = parser.parse_args()
    for name in options.parts or parts:
        parts[name](options.data)


if __name__ == "__main__":
    main()
