"""The processor time of `read_table` as a multiple of `pandas.read_csv`'s, on one thread.

    python bench/speed/tables.py [FILE ...]

Without files, it writes tables of several shapes. pandas leaves dates as text, while `read_table`
also parses them and places the rows on a grid.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from trbm.io import read_table


def table(n_rows: int, n_columns: int) -> pd.DataFrame:
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(3) + 1e-4
    times = pd.date_range("2020-01-01", periods=n_rows, freq="15min", name="time")
    return pd.DataFrame(values.round(4), times).add_prefix("sensor ")


def examples(folder: Path) -> Iterator[Path]:
    long, continental = table(100_000, 10), {"sep": ";", "decimal": ","}
    for name, frame, options in (
        ("100,000 x 10", long, {}),
        ("with gaps", long.mask(long > 1.5).sample(frac=0.9, random_state=0).sort_index(), {}),
        ("decimal commas, dotted dates", long, {**continental, "date_format": "%d.%m.%Y %H:%M"}),
        ("UTC offsets", long.tz_localize("UTC").tz_convert("Europe/Rome"), {}),
        ("binary, 20,000 x 100", (table(20_000, 100) > 1).astype(int), {"index": False}),
        ("1,000 x 2,000", table(1000, 2000), {}),
        ("10,000 x 10", long[:10_000], {}),
        ("200 x 10", long[:200], {}),
    ):
        frame.to_csv(path := folder / f"{name}.csv", **options)
        yield path


def least_times(*calls: Callable[[], object]) -> list[float]:
    """The best of five, taken in turn so that a busy machine slows all alike."""
    times = np.empty((5, len(calls)))
    for place in np.ndindex(times.shape):
        start = time.process_time()
        calls[place[1]]()
        times[place] = time.process_time() - start
    return list(times.min(axis=0))


def compare(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        header, row = file.readline(), file.readline()
    options = {"sep": ";", "decimal": "," if "," in row else "."} if ";" in header else {}
    ours, theirs = least_times(partial(read_table, path), partial(pd.read_csv, path, **options))
    print(f"{path.stem:30} {ours * 1e3:7.1f} ms {theirs * 1e3:7.1f} ms {ours / theirs:6.2f}")


def named_columns(folder: Path) -> None:
    for n_columns in (1000, 2000, 4000, 8000):
        (frame := table(20, n_columns)).to_csv(path := folder / "wide.csv")
        names = [name.upper() for name in frame.columns]
        [seconds] = least_times(partial(read_table, path, columns=names))
        print(f"columns= of {n_columns:,} names: {seconds / n_columns * 1e6:.0f} µs a column")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    files = parser.parse_args().files
    print(f"{'':30} {'read_table':>10} {'read_csv':>10} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for path in files or examples(Path(folder)):
            compare(path)
        if not files:
            named_columns(Path(folder))


if __name__ == "__main__":
    main()
