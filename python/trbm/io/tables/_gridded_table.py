"""A file's table as frames on a regular time grid."""

import re
from typing import Any

import numpy as np
import pandas as pd

from trbm.data import Array
from trbm.data._labels import are_labels
from trbm.data._timeline import RepeatedTimeError, TimeError, on_grid
from trbm.io._files import PathLike, naming
from trbm.io.tables import _time_columns as times
from trbm.io.tables._column import Column
from trbm.io.tables._sheet import Sheet, listed, some
from trbm.io.tables._spellings import COUNTER_NAME, UNNAMED

_COUNTS = "counts rows"


class Table:
    """What `read_table` reads, with what is needed to write the file again.

    The arguments are those of `read_table`. `calendar` is a model's (`Columns.calendar`), on which
    the rows are then placed instead of on their own.

    Attributes:
        frame: The values. With `group`, its index is (series, time), one series after another.
        notes: What the user should know about them.
        options: The arguments that read another file in the same way.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        time: Any = None,
        columns: Any = None,
        drop: Any = None,
        group: Any = None,
        text: Any = None,
        only_labels: bool = False,  # with text=True, leaves out identifiers and free text
        calendar: dict[str, Any] | None = None,
        **form: Any,
    ) -> None:
        named_text = [] if isinstance(text, bool) else listed(text)
        group, names, form["missing"] = map(listed, (group, columns, form.get("missing")))
        with naming(path):
            self.sheet = sheet = Sheet(path, group + named_text, **form)
            self.notes, self.group = sheet.notes, sheet.find(group)
            self._text, dropped = set(sheet.find(named_text)), set(sheet.find(drop))
            self._series = np.zeros(len(sheet.shared.rows), np.int64)
            for column in self.group:
                column.refuse((codes := column.labels().codes) < 0, "names no series")
                self._series = pd.factorize(self._series * (int(codes.max()) + 1) + codes)[0]
            wanted = dict(zip(map(str, names), sheet.find(names), strict=True))
            taken = {*dropped, *wanted.values(), *self.group, *self._text}
            free = [column for column in sheet.columns.values() if column not in taken]
            self.time = times.find_time(free, self._series) if time is None else sheet.find(time)
            self.positions, index = self._place(calendar)
            unused = {*dropped, *self.group, *self.time}
            others = [column for column in sheet.columns.values() if column not in unused]
            for column in (wanted.values() or others) if text is True else ():
                words = column.is_text and not column.is_numeric
                if words and (wanted or not only_labels or are_labels(pd.Series(column.labels()))):
                    self._text.add(column)
            wanted = self._measurements(others) if columns is None else wanted
            self.sources = {name: own for name, own in wanted.items() if own not in dropped}
            if not self.sources:
                raise ValueError("the table has no columns of numbers")
            self.frame = self._values(index)
        self.options: dict[str, Any] = {
            "missing": form["missing"],
            "time": [column.name for column in self.time],
            "columns": list(self.sources),
            "dayfirst": sheet.shared.dayfirst,
            "decimal": sheet.shared.decimal,
            "group": [column.name for column in self.group],
            "text": [name for name, own in self.sources.items() if own in self._text],
        }

    def rewrite(self, path: PathLike, values: Any) -> None:
        """Write the file again with `values`, shaped like `frame`, in its place; "-" is stdout.

        Cells whose value is unchanged, and the other columns, stay as they were typed.
        """
        from trbm.io.tables._rewrite import rewrite

        rewrite(self, path, pd.DataFrame(values))

    def _measurements(self, columns: list[Column]) -> dict[str, Column]:
        """The columns of numbers, and of text if it is wanted. The others are named in a note."""
        reasons = {column: self._unfit(column) for column in columns}
        if all(reasons.values()):  # a ramp with nothing beside it is the data
            reasons = {
                c: why
                for c, why in reasons.items()
                if why != _COUNTS or COUNTER_NAME.fullmatch(c.words)
            }
        shown = (
            c for c in reasons if reasons[c] and (reasons[c] != "empty" or UNNAMED not in c.name)
        )
        if left_out := ", ".join(f"{column.name!r} ({reasons[column]})" for column in shown):
            self.notes.append(f"left out {left_out}")
        return {column.name: column for column in columns if not reasons.get(column)}

    def _unfit(self, column: Column) -> str | None:
        if column in self._text:
            return None
        if not column.is_numeric:
            return "text" if column.is_text else "times"
        if np.isnan(column.values[0]) and np.isnan(column.values).all():
            return "empty"
        newest_first = self.positions[0] > self.positions[-1]
        counts = times.counts_rows(column) or (newest_first and times.counts_rows(column, -1))
        return _COUNTS if counts or times.repeats_time(column, self._series) else None

    def _place(self, calendar: dict[str, Any] | None) -> tuple[Array, Any]:
        """Each row's frame, and the index of all frames."""
        if not self.time and (empty := self.sheet.empty_rows):
            remedy = "if they are missing frames, give '' as a missing marker"
            self.notes.append(f"skipped {len(empty)} empty rows, from row {empty[0]}; {remedy}")
        index = times.time_index(self.time) if self.time else None
        try:
            positions, index = on_grid(index, self._series, calendar)
        except TimeError as error:
            complaint = error.for_rows(self.sheet.shared.rows)
            raise ValueError(f"{complaint}; {self._advice(error)}") from error
        if self.group:
            rows = pd.Series(range(len(positions)), positions).reindex(range(len(index))).ffill()
            levels = [np.asarray(column.labels())[rows.astype(int)] for column in self.group]
            names = [*(column.name for column in self.group), index.name or "frame"]
            index = pd.MultiIndex.from_arrays([*levels, index], names=names)
        return positions, index

    def _advice(self, error: TimeError) -> str:
        names = some([column.name for column in self.time])
        source = f"the time was taken from {names}, which the option time changes"
        if not isinstance(error, RepeatedTimeError):
            return source
        others = [column for column in self.sheet.columns.values() if column not in self.group]
        if (column := times.series_column(self.time, others, self._series)) is None:
            return f"drop or average repeated rows, or give group for several series; {source}"
        return (
            f"to read one sequence for each value of {column.name!r}, give it as group; "
            "if its values name measurements, pivot them into columns"
        )

    def _values(self, index: Any) -> pd.DataFrame:
        numeric = {name: own for name, own in self.sources.items() if own not in self._text}
        in_order = np.array_equal(self.positions, np.arange(len(index)))
        values = np.full((len(numeric), len(index)), np.nan)
        suspects: dict[float, list[str]] = {}
        for filled, (name, column) in zip(values, numeric.items(), strict=True):
            filled[... if in_order else self.positions] = column.values
            if (marker := _likely_marker(filled)) is not None:
                suspects.setdefault(marker, []).append(name)
        self.notes += [
            f"{marker:g} in {some(found)} looks like a missing marker; if so, give it as missing"
            for marker, found in suspects.items()
        ]
        frame = pd.DataFrame(values.T, index, list(numeric), copy=False)
        for place, (name, column) in enumerate(self.sources.items()):
            if column in self._text:
                labels = pd.Series(column.labels(), self.positions)
                frame.insert(place, name, labels.reindex(range(len(index))).array)
        return frame


def _likely_marker(values: Array) -> float | None:
    """A round extreme that stands far from the column's other values, such as -999."""
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    for extreme in (least, most) if most - least > 1 else ():
        nines = re.fullmatch(r"-?99+(\.9+)?", f"{extreme:.7g}")
        if not (nines or (extreme and extreme % 1 == 0 and (values == extreme).sum() > 1)):
            continue
        rest = values[values != extreme]
        if len(levels := np.unique(rest[:: len(rest) // 500 + 1])) > 3:
            low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
            apart = max(low - extreme, extreme - high)
            if apart > high - low or (extreme < 0 <= low and apart > 10 * np.diff(levels).min()):
                return float(extreme)
    return None
