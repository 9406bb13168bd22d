"""The labels of a table's categorical columns, and their conversion to and from codes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from trbm.data._arrays import Array

Label = str | int | float | bool

SWITCHES = {"true": "1", "false": "0", "yes": "1", "no": "0", "on": "1", "off": "0"}
_FEW_LABELS = 20
_AMOUNT = re.compile(r"[-+(]?[$€£¥]? ?-?\d+([.,' ]\d{3})*([.,]\d+)? ?[%$€£)]?")
_DATE = re.compile(r"\d{4}([-/.]\d\d?){2}|\d{4}-\d\d$|(\d\d?[-.]){2}\d{4}|(\d\d?/){2}\d\d")


def _plain(label: Any) -> Label:
    """A label as a plain value, which a model file can store."""
    label = label.item() if isinstance(label, np.number | np.bool_) else label
    return label if isinstance(label, Label) else str(label)


def is_categorical(column: Any) -> bool:
    return bool(column.dtype == "category")


def holds_words(column: Any) -> bool:
    """Whether a column holds words, and not numbers written as text with a few words among them."""
    import pandas as pd

    if column.dtype.kind not in "OSU":
        return False
    values = column.dropna().astype(object)
    if not all(isinstance(value, str) for value in values.iloc[:: len(values) // 1000 + 1]):
        return False
    distinct = values.unique()
    others = distinct[pd.isna(pd.to_numeric(distinct, errors="coerce"))]
    words = sum(not _AMOUNT.fullmatch(str(text).strip()) for text in others)
    return 2 * words >= len(distinct) > 0


def are_dates(values: Any) -> bool:
    """Whether they are written as dates, in any order of day and month."""
    return len(values) > 0 and all(_DATE.match(str(value)) for value in values)


def are_labels(column: Any) -> bool:
    """Whether a column's values vary and repeat, unlike identifiers, dates and free text."""
    values = column.dropna().astype(object)
    distinct, cut = values.nunique(), len(values) * 4 // 5
    if are_dates(values.unique()):  # dates repeat too, in a table of several series
        return False
    if distinct <= _FEW_LABELS:
        return bool(1 < distinct < len(values))
    return bool(values.iloc[cut:].isin(values.iloc[:cut]).mean() >= 0.5)


def labels_of(column: Any) -> list[Label]:
    if is_categorical(column):
        return [_plain(label) for label in column.cat.categories]
    labels = [_plain(label) for label in column.dropna().unique()]
    whole = all(isinstance(label, float) and label.is_integer() for label in labels)
    return sorted(map(int, labels) if whole else labels, key=lambda x: (isinstance(x, str), x))


def to_codes(column: Any, labels: list[Label], what: str | None) -> Array:
    """Labels as codes. An unknown label gives NaN, or an error if `what` names the column."""
    places, found = column.factorize()
    known = {label: code for code, label in enumerate(labels)}
    # A file may spell as text what another held as numbers.
    spelled = {str(label): code for label, code in known.items()}
    # A file that holds only "on" and "off" is read as 1 and 0.
    switches: dict[Label, int]
    switches = {int(SWITCHES[x.lower()]): n for x, n in spelled.items() if x.lower() in SWITCHES}
    known = {**switches, **known}
    codes = [known.get(x, spelled.get(str(x), np.nan)) for x in map(_plain, found)]
    if what is not None and np.isnan(codes).any():
        label = _plain(found[np.isnan(codes).argmax()])
        raise ValueError(f"{what} holds {label!r}, which is not among the labels it was fitted to")
    return np.asarray(np.array([*codes, np.nan])[places])


def new_labels(column: Any, labels: list[Label]) -> list[Label]:
    """The labels that are not yet known, in order of first appearance."""
    unknown = column[np.isnan(to_codes(column, labels, None))]
    return [_plain(label) for label in unknown.dropna().unique()]


def from_codes(codes: Array, labels: list[Label], like: Any = None) -> Any:
    """The labels, in the type of the column `like` as far as that can hold them."""
    import pandas as pd

    whole = np.nan_to_num(codes, nan=-1).astype(np.intp)
    whole[whole >= len(labels)] = -1  # a new label that only another table has
    if like is not None and is_categorical(like):
        own = {_plain(label): label for label in like.cat.categories}
        wanted = [own.get(label, label) for label in labels]
        categories = list(dict.fromkeys([*own.values(), *wanted]))
        dtype = like.dtype if len(categories) == len(own) else pd.CategoricalDtype(categories)
        places = np.append(dtype.categories.get_indexer(pd.Index(wanted)), -1)
        return pd.Categorical.from_codes(places[whole], dtype=dtype)
    result = pd.Categorical.from_codes(whole, dtype=pd.CategoricalDtype(labels))
    return np.asarray(result) if like is not None and like.dtype.kind in "biuf" else result


def labels_in(column: Any) -> list[Label] | None:
    """A column's labels, or None for a column of numbers."""
    return labels_of(column) if is_categorical(column) or holds_words(column) else None


def as_codes(frames: Any, known: Mapping[str, list[Label]] | None = None) -> Any:
    """A DataFrame as an array, with each label's place among those `known`, or else its column's.

    An array stays as it is.
    """
    if not hasattr(frames, "iloc"):
        return frames
    result = frames.copy(deep=False)
    for place, (name, column) in enumerate(frames.items()):
        if labels := (known or {}).get(str(name)) or labels_in(column):
            result.isetitem(place, to_codes(column, labels, None))
    return np.asarray(result)


def fill(column: Any, labels: Any) -> Any:
    """Fill a column's missing labels. The others stay, even those unknown to the model."""
    if is_categorical(column):
        return column.astype(labels.dtype).where(column.notna().to_numpy(), labels).array
    filled = column.where(column.notna().to_numpy(), np.asarray(labels))
    return filled.array
