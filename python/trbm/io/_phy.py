"""The folder that Kilosort writes and Phy curates."""

import csv
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trbm.io._files import PathLike

TIMES = "spike_times.npy"

# The curator's word comes before the sorter's.
_CLUSTERS = ("spike_clusters.npy", "spike_templates.npy")
_LABELS = ("cluster_group.tsv", "cluster_groups.csv", "cluster_info.tsv", "cluster_KSLabel.tsv")
_RATE = re.compile(r"^\s*sample_rate\s*=\s*([\d_.eE+]+)\s*(?:#.*)?$", re.MULTILINE)


def folder_of(path: PathLike) -> Path | None:
    """The folder, given as itself or by the params.py with which Phy is started."""
    folder = Path(path).parent if Path(path).name == "params.py" else Path(path)
    return folder if (folder / TIMES).is_file() else None


def stated_rate(folder: Path) -> float | None:
    """params.py is a program, which is searched and never run."""
    params = folder / "params.py"
    found = params.is_file() and _RATE.search(params.read_text("utf-8-sig", "replace"))
    return float(found[1]) or None if found else None


def spikes(
    folder: Path, sample_rate: float | None, labels: str | Collection[str]
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    if not (rate := sample_rate or stated_rate(folder)):
        raise ValueError("times count samples, and no params.py gives the sample rate; give it")
    if not (name := next((name for name in _CLUSTERS if (folder / name).is_file()), None)):
        raise ValueError(f"the folder has no {' or '.join(_CLUSTERS)}")
    samples, units = _per_spike(folder / TIMES), _per_spike(folder / name)
    if len(samples) != len(units):
        raise ValueError(f"{TIMES} has {len(samples):,} spikes, and {name} has {len(units):,}")
    wanted = {label.lower() for label in ([labels] if isinstance(labels, str) else labels)}
    if "all" not in wanted and (given := _labels(folder)):
        kept = np.isin(units, [cluster for cluster, label in given.items() if label in wanted])
        if not kept.any():
            raise ValueError(
                f"no cluster is labelled {' or '.join(sorted(wanted))}; "
                f"give labels from {sorted({*given.values(), 'all'})}"
            )
        samples, units = samples[kept], units[kept]
    return units, samples / rate


def _per_spike(path: Path) -> NDArray[np.int64]:
    """MATLAB saves a list as a column."""
    try:
        values = np.load(path)
    except (ValueError, EOFError) as error:
        raise ValueError(f"{path.name} is not a readable array ({error})") from error
    if values.size not in values.shape or values.dtype.kind not in "iuf" or (values % 1).any():
        raise ValueError(f"{path.name} must hold one whole number for each spike")
    return np.asarray(values.ravel(), np.int64)


def _labels(folder: Path) -> dict[int, str]:
    """From the first file that labels any cluster."""
    for path in (folder / name for name in _LABELS if (folder / name).is_file()):
        lines = path.read_text("utf-8-sig").splitlines() or [""]
        rows = list(csv.DictReader(lines, delimiter="\t" if "\t" in lines[0] else ","))
        for column in ("group", "KSLabel"):
            labels = {
                int(next(iter(row.values()))): row[column].strip().lower()
                for row in rows
                if (row.get(column) or "").strip() not in ("", "unsorted")
            }
            if labels:
                return labels
    return {}
