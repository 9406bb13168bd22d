"""A file's table as frames on a regular time grid."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from trbm.data import Array
from trbm.data._calendars import Calendar
from trbm.data._labels import are_labels
from trbm.data._timeline import RepeatedTimeError, TimeError, about_strays, on_frames, place
from trbm.data._times import Index
from trbm.io._files import PathLike, naming
from trbm.io.tables import _time_columns as times
from trbm.io.tables._column import Column
from trbm.io.tables._resampling import resampled
from trbm.io.tables._rewrite import rewrite
from trbm.io.tables._sheet import Sheet, listed, some
from trbm.io.tables._spellings import COUNTER_NAME, UNNAMED, folded
from trbm.io.tables._table_writer import write_frame

_COUNTS = "counts rows"


class Table:
    """What `read_table` reads, with what is needed to write the file again.

    The arguments are those of `read_table`. For a fitted model, rows are placed on its `calendar`.
    `remembered` names the arguments that come from the model; they apply only if the file fits.

    Attributes
    ----------
    frame : The values. With `group`, its index is (series, time), one series after another.
    notes : What the user should know about them.
    options : The arguments that read another file in the same way.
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
        step: Any = None,
        time_format: str | None = None,
        only_labels: bool = False,  # with text=True, leaves out identifiers and free text
        yearfirst: bool = False,
        calendar: dict[str, Any] | None = None,
        periods: dict[str, float] | None = None,  # of the columns that are known to be angles
        remembered: Collection[str] = (),
        **form: Any,
    ) -> None:
        def found(option: str, names: Any) -> Any:
            fits = option not in remembered or {*map(folded, names or ())} <= {
                *map(folded, sheet.columns)
            }
            return sheet.find(names) if fits and names is not None else None

        self._path, self._all_text, self._only_labels = path, text is True, only_labels
        text = [] if isinstance(text, bool) else listed(text)
        columns = None if columns is None else listed(columns)
        self._periods = periods or {}
        group, form["missing"] = listed(group), listed(form.get("missing"))
        with naming(path):
            self.sheet = sheet = Sheet(path, group + text, remembered, **form)
            sheet.shared.order = "ymd" if yearfirst else sheet.shared.order
            self.notes, self.group = sheet.notes, found("group", group) or []
            self._text = {column for name in text for column in found("text", [name]) or ()}
            self._dropped, self._series = (
                set(sheet.find(drop)),
                np.zeros(len(sheet.shared.rows), int),
            )
            for column in self.group:
                column.refuse((codes := column.labels().codes) < 0, "names no series")
                self._series = pd.factorize(self._series * (int(codes.max()) + 1) + codes)[0]
            taken = {*self._dropped, *sheet.find(columns), *self.group, *self._text}
            free = [column for column in sheet.columns.values() if column not in taken]
            index = self._times(found("time", time), free, time_format, "time_format" in remembered)
            self.step = (
                None
                if "step" in remembered and getattr(index, "name", "frame") == "frame"
                else step
            )
            self.positions, self._index = self._place(index, calendar)
            packed = time is None and index is not None and _could_be_packed(index)
            if packed and not step and 2 * len(index) < len(self._index):
                raise ValueError(
                    f"column {index.name!r} leaves most frames empty; if its digits are dates or "
                    "times of day, give time_format, and otherwise give it as time"
                )
        self.select(columns)
        self.options: dict[str, Any] = {
            "missing": form["missing"],
            "time": [column.name for column in self.time],
            "dayfirst": {"dmy": True, "mdy": False}.get(sheet.shared.order),
            "yearfirst": sheet.shared.order == "ymd" or None,
            "decimal": sheet.shared.decimal,
            "group": [column.name for column in self.group],
        }

    def select(self, names: list[Any] | None) -> None:
        """Make `frame` of these columns, or else of all that hold measurements."""
        with naming(self._path):
            wanted = dict(zip(map(str, names or ()), self.sheet.find(names), strict=True))
            unused = {*self._dropped, *self.group, *self.time}
            others = [column for column in self.sheet.columns.values() if column not in unused]
            for column in (wanted.values() or others) if self._all_text else ():
                words, any_words = (
                    column.is_text and not column.is_numeric,
                    wanted or not self._only_labels,
                )
                if words and (any_words or are_labels(pd.Series(column.labels()))):
                    self._text.add(column)
            wanted = self._measurements(others) if names is None else wanted
            self.sources = {name: own for name, own in wanted.items() if own not in self._dropped}
            if not self.sources:
                raise ValueError("the table has no columns of numbers")
            self.labelled = [name for name, own in self.sources.items() if own in self._text]
            self.frame = self._values()

    def rewrite(self, path: PathLike, values: pd.DataFrame) -> None:
        """Write the file again with `values`, shaped like `frame`, in its place; "-" is stdout."""
        # The frames of a `step` are not the file's rows.
        return write_frame(path, values) if self.step else rewrite(self, path, values)

    def _times(self, given: Any, free: list[Column], form: str | None, lenient: bool) -> Index:
        """Each row's time, or None. The format `form` also tells which columns hold it."""
        self.time: list[Column] = times.find_time(free, self._series) if given is None else given
        typed = self.time and not (self.time[0].is_text or self.time[0].is_numeric)
        if form and not typed and (lenient or given is None):
            choices = [self.time, *([column] for column in free if given is None)]
            fitting = times.fitting(form, choices, self.sheet.cells)
            if not (fitting or lenient or self.time):
                raise ValueError(f"no column fits the time_format {form!r}; give time as well")
            self.time, form = fitting or self.time, None if lenient and not fitting else form
        self.time_format = None if typed else form
        cells = self.sheet.cells if self.time_format else None
        return times.time_index(self.time, self.time_format, cells) if self.time else None

    def _measurements(self, columns: list[Column]) -> dict[str, Column]:
        """The columns of numbers, and of text if it is wanted. The others are named in a note."""
        reasons = {column: why for column in columns if (why := self._unfit(column))}
        if len(reasons) == len(columns):  # a counter that is the only column is data
            ramps = [
                c for c in reasons if reasons[c] == _COUNTS and not COUNTER_NAME.fullmatch(c.words)
            ]
            reasons = {column: why for column, why in reasons.items() if column not in ramps}
        shown = (c for c, why in reasons.items() if why != "empty" or UNNAMED not in c.name)
        if left_out := ", ".join(f"{column.name!r} ({reasons[column]})" for column in shown):
            self.notes.append(f"left out {left_out}")
        return {column.name: column for column in columns if column not in reasons}

    def _unfit(self, column: Column) -> str | None:
        if column in self._text:
            return None
        if not column.is_numeric:
            return "text" if column.is_text else "times"
        if np.isnan(column.values[0]) and np.isnan(column.values).all():
            return "empty"
        newest_first = self.positions[0] > self.positions[-1]
        counts = times.is_row_counter(column) or (newest_first and times.is_row_counter(column, -1))
        return _COUNTS if counts or times.repeats_time(column, self._series) else None

    def _place(self, index: Index, calendar: dict[str, Any] | None) -> tuple[Array, Index]:
        """Each row's frame, and the index of all frames, with the series end to end."""
        if not self.time and (empty := self.sheet.empty_rows):
            remedy = "if they are missing frames, give '' as a missing marker"
            self.notes.append(f"skipped {len(empty)} empty rows, from row {empty[0]}; {remedy}")
        order, lines = np.argsort(self._series, kind="stable"), self.sheet.shared.rows
        members = np.split(order, np.cumsum(np.bincount(self._series))[:-1])
        indexes = [pd.RangeIndex(len(rows)) if index is None else index[rows] for rows in members]
        if self.step is not None:
            places, labels = zip(*(resampled(one, self.step) for one in indexes), strict=True)
        else:
            try:
                timelines, _ = place(indexes, Calendar.from_record(calendar) if calendar else None)
            except TimeError as error:
                complaint = error.for_rows(lines[members[error.sequence]])
                raise ValueError(f"{complaint}; {self._advice(error)}") from error
            places, labels = zip(*(line.on_grid() for line in timelines), strict=True)
            strays = [
                row for rows, x in zip(members, timelines, strict=True) for row in rows[x.strays]
            ]
            self.notes += [about_strays(lines[strays].tolist())] if strays else []
        lengths, positions = list(map(len, labels)), np.empty_like(order)
        positions[order] = np.concatenate(places) + np.cumsum([0, *lengths])[self._series[order]]
        index = labels[0].append(list(labels[1:])) if labels[1:] else labels[0]
        if self.group:
            rows = np.repeat([rows[0] for rows in members], lengths)
            levels = [np.asarray(column.labels())[rows] for column in self.group]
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
            return f"give group for several series, or step to average the rows; {source}"
        return (
            f"to read one sequence for each value of {column.name!r}, give it as group; "
            "if its values name measurements, pivot them into columns"
        )

    def _values(self) -> pd.DataFrame:
        labels = {name: self.sources[name].labels() for name in self.labelled}
        rows, suspects = (
            np.empty((len(self.sources), len(self.positions))),
            dict[float, list[str]](),
        )
        for row, (name, column) in zip(rows, self.sources.items(), strict=True):
            row[:] = (
                np.where(labels[name].isna(), np.nan, labels[name].codes)
                if name in labels
                else column.values
            )
            if name not in labels and (marker := _likely_marker(row)) is not None:
                suspects.setdefault(marker, []).append(name)
        self.notes += [
            f"{marker:g} in {some(found)} looks like a missing marker; if so, give it as missing"
            for marker, found in suspects.items()
        ]
        values, places = rows.T, [n for n, name in enumerate(self.sources) if name in labels]
        if not np.array_equal(self.positions, np.arange(len(self._index))):
            periods = [self._periods.get(name, np.nan) for name in self.sources]
            n_frames = len(self._index)
            values = on_frames(values, self.positions, n_frames, places, periods, not self.step)
        frame = pd.DataFrame(values, self._index, list(self.sources), copy=False)
        for name, own in labels.items():
            codes = frame[name].fillna(-1).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, dtype=own.dtype)
        return frame


def _could_be_packed(times: Index) -> bool:
    """Whether they are numbers like 20241, 240131 or 93000, or years and months like 2024.01."""
    if times.dtype.kind == "f" and times.min() > 1000 and times.max() < 3000:
        return bool(np.isin(np.round(times % 1 * 100, 6), range(1, 13)).all())
    return bool(times.dtype.kind == "i" and times.min() >= 10**4 and times.max() < 10**8)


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
