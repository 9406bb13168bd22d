"""DataFrames of libraries other than pandas, which narwhals turns into pandas' and back."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from trbm._optional import require
from trbm.data._arrays import Array


def is_pandas(value: Any, kind: str = "DataFrame") -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def is_foreign(value: Any) -> bool:
    """Whether it is a non-pandas DataFrame. Only its class is inspected, which needs no import."""
    kind = type(value)
    protocols = ("__arrow_c_stream__", "__dataframe__", "collect_schema")
    is_table = hasattr(kind, "columns") and any(hasattr(kind, name) for name in protocols)
    return is_table and not is_pandas(value)


def as_pandas(value: Any) -> Any:
    """A foreign DataFrame as pandas', indexed by its time. Anything else is returned as it is."""
    return Foreign.read(value).table if is_foreign(value) else value


def with_values(like: Any, values: Array, kept: Array | None = None) -> Any:
    """`values` in the form of `like`, an array or a DataFrame. `kept` columns come from `like`."""
    if is_foreign(like):
        foreign = Foreign.read(like)
        return foreign.restore(with_values(foreign.table, values, kept))
    if not is_pandas(like):
        return values if kept is None else np.where(kept, like, values)
    result = type(like)(values, like.index, like.columns)
    for place in () if kept is None else np.flatnonzero(kept):
        result.isetitem(place, like.iloc[:, place].array)
    return result


@dataclass(frozen=True)
class Foreign:
    frame: Any  # the caller's table, in narwhals
    table: Any  # the same in pandas
    time: str | None  # the column that is the index of `table`

    @classmethod
    def read(cls, value: Any, time: str | None = None) -> "Foreign":
        """Convert to pandas, indexed by the column `time`, or else by the first column of dates."""
        nw, _, _ = (require(name, "tables") for name in ("narwhals", "pandas", "pyarrow"))
        frame = nw.from_native(value, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        elif not isinstance(frame, nw.DataFrame):
            frame = nw.from_arrow(value, backend="pyarrow")
        table = frame.to_pandas()
        # An Arrow table that pandas wrote gets its index back.
        columns = set(map(str, table.columns))
        index = [name for name in frame.columns if name not in columns]
        if time not in frame.columns:
            kinds, dates = frame.schema, (nw.Date, nw.Datetime, nw.Duration)
            dated = [name for name in index + frame.columns if kinds[name] in dates]
            time = next(iter(dated + index[::-1]), None)
        return cls(frame, table if time in (None, *index) else table.set_index(time), time)

    def restore(self, result: Any) -> Any:
        """Convert a pandas result to the caller's type, with its time as the first column."""
        if is_pandas(result, "Series"):
            return self._convert(result.to_frame())[result.name].to_native()
        if self.time is None:
            return self._convert(result).to_native()
        result = result.rename_axis(self.time) if result.index.nlevels == 1 else result
        frame = self._convert(result.reset_index())
        return frame.with_columns(frame[self.time].cast(self.frame.schema[self.time])).to_native()

    def fill(self, filled: Any) -> Any:
        """The caller's table, in which only the columns that had gaps are replaced."""
        changed = filled.loc[:, (filled.count() > self.table.count()).to_numpy()]
        columns = self._convert(changed).iter_columns() if changed.shape[1] else ()
        return self.frame.with_columns(*columns).to_native() if columns else self.frame.to_native()

    def _convert(self, result: Any) -> Any:
        nw, arrow = require("narwhals", "tables"), require("pyarrow", "tables")
        table = arrow.Table.from_pandas(result, preserve_index=False).replace_schema_metadata()
        frame = nw.from_arrow(table, backend=self.frame.implementation)
        for name, kind in self.frame.schema.items():
            labelled = kind == nw.Enum and name in result and result[name].dtype == "category"
            if labelled and set(result[name].cat.categories) <= set(kind.categories):
                frame = frame.with_columns(frame[name].cast(kind))
        return frame
