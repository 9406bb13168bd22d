"""Choose a table's columns for a new model, find their labels, and give the core their kinds."""

import warnings
from dataclasses import replace
from typing import Any

from trbm._arguments import Record
from trbm._kinds import Categorical, Kind, is_one_kind, per_column, periods_of, to_core
from trbm.data import Columns, tables_in
from trbm.data._labels import are_labels, holds_words, is_categorical, labels_of
from trbm.estimators._cluster import Cluster

_MOST_ONE_HOT = 128  # a column with more labels is embedded, since one-hot links grow quadratically


def choose_columns(X: Any, lengths: Any, visible: Any, cluster: Cluster) -> Columns:
    """The columns and labels, merged over all ranks. Empty for a table of plain numbers."""
    found = [one for one in cluster.gather(_own_columns(X, lengths, visible)) if one != Columns()]
    if not found:
        return Columns()
    labels = {
        name: list(dict.fromkeys(x for one in found for x in one.labels.get(name, ())))
        for name in found[0].labels
    }
    return replace(found[0], labels=labels)


def _own_columns(X: Any, lengths: Any, visible: Any) -> Columns:
    names, tables = tables_in(X, lengths)
    if not names or len(kinds := per_column(visible, names, len(names))) != len(names):
        return Columns()
    import pandas as pd

    labels, declared, left_out = {}, [], []
    numeric = [all(dtype.kind in "biuf" for dtype in table.dtypes) for table in tables]
    for name, kind in zip(names, kinds, strict=True):
        if not isinstance(kind, Categorical) and (kind != "auto" or all(numeric)):
            continue
        parts = [table[name] for table in tables if name in table]
        whole = pd.concat(parts, ignore_index=True)
        if any(map(is_categorical, parts)) and not is_categorical(whole):
            whole = whole.astype(object).astype("category")
        if kind != "auto":
            declared.append(name)
        elif not is_categorical(whole) and not holds_words(whole):
            continue
        elif not are_labels(whole) and not _is_constant_category(whole):
            left_out.append(name)
            continue
        labels[name] = labels_of(whole)
    if left_out:
        warnings.warn(
            f"left out {left_out}, whose text is constant, holds dates or does not recur; "
            "if it is the time, convert it to dates and, in pandas, make it the index",
            stacklevel=5,
        )
    periods = periods_of(names, kinds)
    if not labels and not left_out:
        return Columns(periods=periods)
    if len(left_out) == len(names):
        raise ValueError(f"X has no column to model: {left_out} hold identifiers or free text")
    kept = [name for name in names if name not in left_out]
    places = [names.index(name) for name in left_out]
    opened = [name for name in labels if name not in declared]
    return Columns(
        kept, labels=labels, declared=declared, left_out=places, open=opened, periods=periods
    )


def _is_constant_category(column: Any) -> bool:
    """A categorical with one value so far, whose dtype lists others that may occur later."""
    return is_categorical(column) and column.nunique() <= 1 < len(column.cat.categories)


def core_columns(visible: Any, columns: Columns, width: int) -> list[Record]:
    """`Settings::visible`, for data with these columns."""
    if not columns.labels and is_one_kind(visible):
        return [to_core(per_column(visible, None, 1)[0])]
    names = list(columns.names or [])
    for place in columns.left_out:
        names.insert(place, "")
    kinds = per_column(visible, names, width + len(columns.left_out))
    kinds = [kind for place, kind in enumerate(kinds) if place not in columns.left_out]
    counts = [len(columns.labels.get(name, ())) for name in columns.names or []]
    if len(counts) != len(kinds):
        return [to_core(kind) for kind in kinds]
    return [
        to_core(_for_labels(kind, count), count) | {"open": kind == "auto" and count > 0}
        for kind, count in zip(kinds, counts, strict=True)
    ]


def _for_labels(kind: Kind, count: int) -> Kind:
    if kind != "auto" or count == 0:
        return kind
    return Categorical(None if count <= _MOST_ONE_HOT else 32 if count < 1000 else 64)
