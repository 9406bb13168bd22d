"""A table as frames on a regular time grid, and the way back to the file's own form."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trbm.data._timeline import TimeError, place
from trbm.io._files import PathLike, naming
from trbm.io.tables._dates import DateReader
from trbm.io.tables._numbers import NumberReader, likely_marker
from trbm.io.tables._sheet import PARQUET, TEXT, UNNAMED, read_sheet
from trbm.io.tables._table_writer import write_cells
from trbm.io.tables._time_columns import TimeColumns


class Table:
    """`frame` holds the numbers, `notes` what the user should know about them.

    `options` are the arguments that read another file in the same way.
    """

    def __init__(
        self,
        path: PathLike,
        missing: Any = None,
        time: Any = None,
        columns: Any = None,
        drop: Any = None,
        dayfirst: bool | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8-sig",
    ) -> None:
        markers = _listed(missing)
        with naming(path):
            self._sheet = read_sheet(path, encoding)
            self.notes = self._sheet.notes
            if "" in markers:
                self._keep_empty_rows()
            self._numbers = NumberReader(self._sheet, markers, decimal)
            dates = DateReader(dayfirst, self.notes)
            self._times = TimeColumns(self._sheet, self._numbers, dates)
            dropped = list(map(self._column, _listed(drop)))
            wanted = {str(name): self._column(name) for name in _listed(columns)}
            free = [n for n in self._sheet.cells if n not in dropped and n not in wanted.values()]
            self._time = self._find_time(time, list(map(str, free)))
            if columns is None:
                wanted = {n: n for n in self._measurements(set(free) - set(self._time))}
            self._sources = {name: own for name, own in wanted.items() if own not in dropped}
            if not self._sources:
                raise ValueError("the table has no columns of numbers")
            self.frame = self._on_grid()
        self._point_out_markers()
        self.options: dict[str, Any] = {
            "missing": markers,
            "time": self._time,
            "columns": list(self._sources),
            "dayfirst": dates.dayfirst,
            "decimal": self._numbers.decimal,
        }

    def rewrite(self, path: PathLike, values: Any) -> None:
        """Write the file again with `values` in place of `frame`, and its other columns kept."""
        cells = self._sheet.cells if self._sheet.typed is None else self._sheet.typed
        cells = cells.loc[:, [UNNAMED not in n or (cells[n] != "").any() for n in cells.columns]]
        cells = cells.set_axis(self._positions).reindex(range(len(self.frame)))
        if self._time and len(cells) > len(self._positions):
            cells = cells.assign(**self._times.respell(self._time, self.frame.index))
        decimal = self._numbers.decimal or "."
        pairs = zip(np.asarray(values, np.float64).T, self.frame.to_numpy().T, strict=True)
        for name, (new, old) in zip(self._sources.values(), pairs, strict=True):
            if cells[name].dtype != TEXT or Path(path).suffix.lower() in PARQUET:
                cells[name] = new
                continue
            plain = cells[name].str.fullmatch(rf"-?\d+([{decimal}]\d+)?").fillna(False)
            spelled = pd.Series(new).map(str).str.replace(".", decimal)
            cells[name] = cells[name].where(plain & (new == old), spelled)
        cells.columns = pd.Index(["" if UNNAMED in name else name for name in cells.columns])
        write_cells(path, cells, self._sheet.separator, decimal, self._sheet.has_header)

    def _keep_empty_rows(self) -> None:
        cells = self._sheet.cells
        rows = cells.index.union(pd.Index(self._sheet.empty_rows, dtype=np.int64))
        self._sheet.cells, self._sheet.empty_rows = cells.reindex(rows, fill_value=""), []

    def _column(self, name: Any) -> str:
        """The table's own spelling of a name, which may differ in case and spaces."""
        names = list(self._sheet.cells.columns)
        matches = [own for own in names if own == str(name)] or [
            own for own in names if _folded(own) == _folded(str(name))
        ]
        if len(matches) != 1:
            raise ValueError(f"no column {name!r}; the table has {_some(map(repr, names))}")
        return matches[0]

    def _find_time(self, time: Any, candidates: list[str]) -> list[str]:
        if time is None:
            return self._times.find(candidates)
        return list(map(self._column, _listed(time)))

    def _measurements(self, candidates: set[Any]) -> list[str]:
        """The columns of numbers. The others are named in a note."""
        kept, left_out = [], []
        for name in (name for name in self._sheet.cells.columns if name in candidates):
            if not self._numbers.is_numeric(name):
                kind = "text" if self._sheet.cells[name].dtype == TEXT else "times"
                left_out.append(f"{name!r} ({kind})")
            elif np.isnan(self._numbers.values(name)).all():
                left_out += [] if UNNAMED in name else [f"{name!r} (empty)"]
            elif self._times.is_bookkeeping(name):
                left_out.append(f"{name!r} (counts rows)")
            else:
                kept.append(name)
        if left_out:
            self.notes.append(f"left out {', '.join(left_out)}")
        return kept

    def _on_grid(self) -> pd.DataFrame:
        rows = self._sheet.cells.index
        frame = pd.DataFrame({n: self._numbers.values(own) for n, own in self._sources.items()})
        self._positions = np.arange(len(frame))
        if not self._time:
            if empty := self._sheet.empty_rows:
                self.notes.append(
                    f"skipped {len(empty)} empty rows, from row {empty[0]}; "
                    "if they are missing frames, give '' as a missing marker"
                )
            return frame
        index = self._times.index(self._time)
        try:
            [timeline], _ = place([index])
        except TimeError as error:
            raise ValueError(f"{error.for_rows(rows)} (time from {_some(self._time)})") from error
        if (positions := timeline.positions) is None:
            return frame.set_axis(index)
        self._positions, index = positions, timeline.labels(0, len(timeline))
        return frame.set_axis(positions).reindex(range(len(index))).set_axis(index)

    def _point_out_markers(self) -> None:
        suspects: dict[float, list[str]] = {}
        for name in self.frame.columns:
            if (marker := likely_marker(self.frame[name].to_numpy())) is not None:
                suspects.setdefault(marker, []).append(repr(name))
        self.notes += [
            f"{marker:g} in {_some(names)} looks like a missing marker; if so, give it as missing"
            for marker, names in suspects.items()
        ]


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _some(names: Iterable[str], most: int = 20) -> str:
    listed = list(names)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
