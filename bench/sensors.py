"""Gap filling and forecasts on hourly sensor tables, beside the usual baselines.

    python bench/sensors.py DATA_FOLDER [--table beijing] [--validation] [--patchy]

Everything is fitted to the first 75% of the rows and judged on the rest; with --validation, fitted
to the first 60% and judged on the next 15%. Errors are root mean squares over observed cells, in
each column's training standard deviations. With --patchy, each column in turn is hidden after its
first tenth, and a model of that table fills it.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.linear_model import RidgeCV

import trbm

TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "air": ("AirQualityUCI.csv", {"missing": -200}),
    "beijing": ("beijing_pm25.csv", {}),
}
Models = dict[str, trbm.TRBM]
GAP, HORIZON, CONTEXT, ORIGINS = 12, 24, 200, 150
SHOWN_HOURS = [1, 3, 6, 12, 24]


def load(folder: Path, table: str, validation: bool) -> tuple[Any, Any]:
    """The training rows and the judged rows, standardised."""
    name, options = TABLES[table]
    values = trbm.io.read_table(folder / "csv" / name, **options).to_numpy(float)
    start, end = (int(share * len(values)) for share in ((0.6, 0.75) if validation else (0.75, 1)))
    values = (values - np.nanmean(values[:start], 0)) / np.nanstd(values[:start], 0)
    return values[:start], values[start:end]


def held_out_cells(test: Any) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    rows, cells = np.zeros((2, *test.shape), bool)
    for start in range(48, len(test) - 48, 73):
        rows[start : start + GAP] = True
        cells[start : start + GAP, rng.random(test.shape[1]) < 0.25] = True
    masks = {
        "10% of cells": rng.random(test.shape) < 0.1,
        "12 h, some columns": cells,
        "12 h, all columns": rows,
    }
    return {name: mask & ~np.isnan(test) for name, mask in masks.items()}


def interpolate(x: Any) -> Any:
    return pd.DataFrame(x).interpolate(limit_direction="both").fillna(0).to_numpy()


def carry_forward(x: Any) -> Any:
    return pd.DataFrame(x).ffill().fillna(0).to_numpy()


def rmse(errors: Any, axis: Any = None) -> Any:
    return np.sqrt(np.nanmean(errors**2, axis))


def gap_filling(train: Any, test: Any, models: Models) -> pd.DataFrame:
    iterative = IterativeImputer(max_iter=30, tol=0.01, random_state=0).fit(train)
    rows = {}
    for case, mask in held_out_cells(test).items():
        x = np.where(mask, np.nan, test)
        rows[case] = row = {
            "Linear interpolation": rmse((interpolate(x) - test)[mask]),
            "IterativeImputer": rmse((iterative.transform(x) - test)[mask]),
        }
        for name, model in models.items():
            filled, std = model.impute(x, return_std=True)
            row[name] = rmse((filled - test)[mask])
            row[f"{name}: within 1.645 std"] = np.mean((abs(filled - test) < 1.645 * std)[mask])
    return pd.DataFrame(rows)


def patchy_filling(table: Any) -> pd.DataFrame:
    table, end, rows = table[:, np.isnan(table).mean(0) < 0.5], len(table) // 10, []
    for column, truth in enumerate(table.T):
        x = table.copy()
        x[end:, column] = np.nan
        filled, std = trbm.TRBM(random_state=0).fit(x).impute(x, return_std=True)
        others, seen = interpolate(np.delete(x, column, 1)), ~np.isnan(x[:, column])
        ridge = RidgeCV(np.logspace(-1, 4, 11)).fit(others[seen], truth[seen])
        error, std = (filled[:, column] - truth)[end:], std[end:, column]
        rows.append(
            {
                "Observed mean": rmse(truth[seen].mean() - truth[end:]),
                "Ridge on the other columns": rmse((ridge.predict(others) - truth)[end:]),
                "TRBM()": rmse(error),
                "within 1.645 std": np.mean((abs(error) < 1.645 * std)[~np.isnan(error)]),
            }
        )
    results = pd.DataFrame(rows)
    return pd.concat([results, results.agg(["mean", "min", "max"])])


def ridge_forecasts(train: Any, pasts: list[Any], order: int) -> Any:
    """Iterates an autoregression whose penalty is chosen by leave-one-out error."""
    filled = interpolate(train)
    lagged = np.hstack([filled[k : len(filled) - order + k] for k in range(order)])
    ridge = RidgeCV(np.logspace(-1, 4, 11), alpha_per_target=True).fit(lagged, filled[order:])
    paths = np.array([carry_forward(past)[-order:] for past in pasts])
    for _ in range(HORIZON):
        following = ridge.predict(paths[:, -order:].reshape(len(paths), -1))
        paths = np.concatenate([paths, following[:, None]], 1)
    return paths[:, order:]


def forecasting(train: Any, test: Any, models: Models) -> pd.DataFrame:
    series = np.vstack([train, test])
    origins = np.linspace(len(train), len(series) - HORIZON, ORIGINS).astype(int)
    pasts = [series[t - CONTEXT : t] for t in origins]
    truth = np.array([series[t : t + HORIZON] for t in origins])
    means = {
        "Persistence": np.array([carry_forward(past)[-1:] for past in pasts]),
        "Ridge, 3 lags": ridge_forecasts(train, pasts, 3),
        "Ridge, 25 lags": ridge_forecasts(train, pasts, 25),
    }
    coverage = {}
    for name, model in models.items():
        forecasts = model.forecast(pasts, HORIZON)
        means[name] = np.array([forecast.mean for forecast in forecasts])
        low, high = (np.array([f.quantile(q) for f in forecasts]) for q in (0.05, 0.95))
        inside = np.where(np.isnan(truth), np.nan, (low <= truth) & (truth <= high))
        coverage[f"{name}: within the 90% band"] = np.nanmean(inside, (0, 2))
    rows = {name: rmse(mean - truth, (0, 2)) for name, mean in means.items()} | coverage
    table = pd.DataFrame(rows, index=range(1, HORIZON + 1)).loc[SHOWN_HOURS]
    return table.rename(index="{} h".format).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", choices=TABLES, default="air")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--patchy", action="store_true")
    parser.add_argument("--save", type=Path, help="where to keep the model, for bench/latency")
    arguments = parser.parse_args()

    train, test = load(arguments.data, arguments.table, arguments.validation)
    if arguments.patchy:
        print(patchy_filling(np.vstack([train, test])).round(2).to_string())
        return
    model = trbm.TRBM(random_state=0).fit(train)
    print(f"TRBM(): {model.n_hidden_} hidden, {model.lags_}, {len(model.history_)} epochs\n")
    if arguments.save:
        model.save(arguments.save)
    models = {"TRBM()": model}
    print(gap_filling(train, test, models).round(3).to_string(), end="\n\n")
    print(forecasting(train, test, models).round(3).to_string(), end="\n\n")
    whole = np.vstack([train, test])
    for name, model in models.items():
        start = time.perf_counter()
        model.impute(whole)
        print(f"{name}: imputes all {len(whole)} rows in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
