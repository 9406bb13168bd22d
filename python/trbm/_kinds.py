"""The kinds of column, as users spell them and as the core reads them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from trbm._arguments import Record, is_auto, place_of, whole_number


@dataclass(frozen=True)
class Bounded:
    """A column of real values that stay within bounds, and may sit exactly on one.

    Parameters
    ----------
    low, high : float, optional
        The bounds. Give at least one.
    """

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        for name, bound in (("low", self.low), ("high", self.high)):
            if bound is not None and (isinstance(bound, bool) or not isinstance(bound, Real)):
                raise TypeError(f"{name} must be a number or None, not {bound!r}")
        low, high = self.interval
        if not low < high:
            raise ValueError(f"low must be below high, but they are {self.low} and {self.high}")
        if math.isinf(low) and math.isinf(high):
            raise ValueError("Bounded needs a low or a high bound")

    @property
    def interval(self) -> tuple[float, float]:
        low, high = self.low, self.high
        return -math.inf if low is None else float(low), math.inf if high is None else float(high)

    def __str__(self) -> str:
        low, high = (repr(bound).removesuffix(".0") for bound in self.interval)
        return "positive" if (low, high) == ("0", "inf") else f"bounded({low}:{high})"


@dataclass(frozen=True)
class Categorical:
    """A column that holds one of several labels.

    Parameters
    ----------
    embedding : int, optional
        Represent each label by a learned vector of this length. By default labels are one-hot.
    n_labels : int, optional
        The number of labels, if an array's codes 0, 1, ... do not all occur in training.
    """

    embedding: int | None = None
    n_labels: int | None = None

    def __post_init__(self) -> None:
        if self.embedding is not None:
            whole_number("embedding", self.embedding, 1, 4096)
        if self.n_labels is not None:
            whole_number("n_labels", self.n_labels, 1, 2**20)

    def __str__(self) -> str:
        details = f"{self.embedding or ''}{f':{self.n_labels}' if self.n_labels else ''}"
        return f"categorical({details})" if details else "categorical"


@dataclass(frozen=True)
class Angle:
    """Values on a circle, such as a wind direction. Means and quantiles are circular.

    The model needs an own link, which the default lags have.

    Parameters
    ----------
    period : float
        One turn. Results lie between 0 and this, or within half of it around 0 if the training data
        had negative values.
    """

    period: float = 360

    def __post_init__(self) -> None:
        if isinstance(self.period, bool) or not isinstance(self.period, Real):
            raise TypeError(f"period must be a number, not {self.period!r}")
        if not 0 < float(self.period) < math.inf:
            raise ValueError(f"period must be positive and finite, not {self.period}")

    def __str__(self) -> str:
        return (
            "angle"
            if self.period == 360
            else f"angle({str(float(self.period)).removesuffix('.0')})"
        )


Kind = str | Bounded | Categorical | Angle
Visible = Kind | Sequence[Kind] | Mapping[Any, Kind]

_PLAIN = ("auto", "binary", "gaussian", "count")
_DETAILS = (
    "low",
    "high",
    "labels",
    "embedding",
    "bend",
    "gap",
    "sparse",
    "lenient",
    "censored",
    "open",
)
_NO_BOUND = float(np.finfo(float).max)  # so that every parameter is finite


def as_kind(value: Any) -> Kind:
    """Text spells `Bounded(0, 1)` as "bounded(0:1)", and `Categorical(64)` as "categorical(64)"."""
    if isinstance(value, Bounded | Categorical | Angle):
        return value
    if is_auto(value):
        return "auto"
    text = value if isinstance(value, str) else ""
    if text in _PLAIN:
        return str(text)
    if text == "positive":
        return Bounded(0)
    if found := re.fullmatch(r"angle(?:\(([-+.\de]+)\))?", text):
        return Angle(float(found[1] or 360))
    if found := re.fullmatch(r"categorical(?:\((\d*)(?::(\d+))?\))?", text):
        return Categorical(*(int(number) if number else None for number in found.groups()))
    if found := re.fullmatch(r"bounded\(([-+.\deinf ]*)[:,]([-+.\deinf ]*)\)", text):
        return Bounded(*(float(bound) if bound.strip() else None for bound in found.groups()))
    raise ValueError(
        "visible must be 'auto', 'binary', 'gaussian', 'count', 'positive', 'categorical', "
        f"'angle', a Bounded, a Categorical or an Angle, not {value!r}"
    )


def is_one_kind(visible: Any) -> bool:
    return not isinstance(visible, Mapping) and np.ndim(visible) == 0


def per_column(visible: Any, names: list[str] | None, width: int) -> list[Kind]:
    """Expand `visible` to a kind per column. A list of several kinds keeps its own length."""
    if not isinstance(visible, Mapping):
        kinds = [as_kind(one) for one in ([visible] if is_one_kind(visible) else visible)]
        if not kinds:
            raise ValueError("visible is empty; give one kind, or one per column")
        return kinds * max(width, 1) if len(kinds) == 1 else kinds
    kinds = ["auto"] * width
    for key, kind in visible.items():
        kinds[place_of(key, names, width, "visible")] = as_kind(kind)
    return kinds


def periods_of(names: Iterable[str], kinds: Iterable[Kind]) -> dict[str, float]:
    pairs = zip(names, kinds, strict=False)
    return {name: float(kind.period) for name, kind in pairs if isinstance(kind, Angle)}


def to_core(kind: Kind, labels: int = 0) -> Record:
    if isinstance(kind, Bounded):
        return dict(zip(("low", "high"), kind.interval, strict=True), unit="bounded")
    if isinstance(kind, Categorical):
        labels = labels or kind.n_labels or 0
        return {"unit": "categorical", "embedding": kind.embedding, "labels": labels}
    if isinstance(kind, Angle):
        return {"unit": "angle", "low": 0.0, "high": float(kind.period)}
    return {"unit": kind}


def from_core(column: Record) -> Kind:
    if column["unit"] == "bounded":
        return Bounded(column["low"], column["high"])
    if column["unit"] == "categorical":
        return Categorical(column["embedding"] or None)
    if column["unit"] == "angle":
        return Angle(column["high"] - column["low"])
    return str(column["unit"])


def name_of(column: Record) -> str:
    return str(from_core(column)).partition("(")[0]


def details_of(columns: list[Record]) -> dict[str, Any]:
    """The entry "columns" of `parameters_`, which binary and Gaussian columns do not need."""
    if all(column["unit"] in _PLAIN[1:3] for column in columns):
        return {}
    table = np.array([[column[name] for name in _DETAILS] for column in columns], float)
    return {"columns": table.clip(-_NO_BOUND, _NO_BOUND)}


def with_details(visible: Any, table: Any) -> list[Record]:
    """The inverse of `details_of`. Only the names of the kinds in `visible` are used."""
    if table.ndim == 2 and table.shape[1] == len(_DETAILS) - 2:  # format 2 lacks the last two
        table = np.pad(table, [(0, 0), (0, 2)])
    if table.ndim != 2 or table.shape[1] != len(_DETAILS) or not np.isfinite(table).all():
        raise ValueError(f"parameter 'columns' must be finite, with {len(_DETAILS)} in each row")
    listed = [visible] if is_one_kind(visible) else visible
    units = ["bounded" if one == "bounded" else to_core(as_kind(one))["unit"] for one in listed]
    if len(units) not in (1, len(table)):
        raise ValueError(f"visible names {len(units)} kinds, but there are {len(table)} columns")
    values = np.where(np.abs(table) == _NO_BOUND, np.copysign(np.inf, table), table)
    types = (float, float, int, int, float, bool, bool, bool, bool, bool)
    return [
        {name: kind(value) for name, kind, value in zip(_DETAILS, types, row, strict=True)}
        | {"unit": str(unit)}
        for unit, row in zip(np.broadcast_to(units, len(table)), values, strict=True)
    ]


def summary(columns: list[Record], names: list[str] | None) -> str:
    """Columns grouped by kind, such as "count: casual, registered; bounded(0:1): humidity"."""
    groups: dict[str, list[str]] = {}
    for place, column in enumerate(columns):
        groups.setdefault(str(from_core(column)), []).append(names[place] if names else str(place))
    return "; ".join(
        f"{kind}: {', '.join(own) if len(own) <= 8 else f'{len(own):,} columns'}"
        for kind, own in groups.items()
    )
