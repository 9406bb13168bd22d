"""Covariates (exogenous inputs): columns of the tables, and the calendar."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trbm.cli.reading._recording import Recording, frames_of
from trbm.data import CALENDAR_NAMES, calendar_inputs

# The parts of a date that a table may have as columns, and the period of each.
_CLOCKS = {"year": 10_000, "quarter": 4, "month": 12, "day": 31, "day_of_week": 7, "hour": 24}


class KnownInputs:
    def __init__(self, args: Namespace, model: Any, say: Callable[[str], None]) -> None:
        self._model, self._say = model, say
        if model is None:
            self.columns: list[str] = list(dict.fromkeys(args.inputs or []))
            self._calendar: bool = args.calendar
            return
        self._names = model._fitted.columns.input_names or []
        if model.n_inputs_ and not self._names:
            raise ValueError(
                "the model's inputs have no names; fit it to DataFrames, or use Python"
            )
        self.columns = [name for name in self._names if name not in CALENDAR_NAMES]
        self._calendar = len(self.columns) < len(self._names)

    def without_clocks(self, columns: list[str], tables: list[Any]) -> list[str]:
        """Drop columns that only repeat a part of the date, if the calendar is a covariate."""
        dated = all(table.index.get_level_values(-1).dtype.kind == "M" for table in tables)
        if not (dated and (clocks := _clocks(columns, tables))):
            return columns
        if not self._calendar:
            self._say(f"note: {', '.join(clocks)} only tell the date; --calendar makes that known")
            return columns
        self._say(f"note: left out {', '.join(clocks)}, which the calendar tells")
        return [name for name in columns if name not in clocks]

    def of(self, recordings: Sequence[Recording]) -> list[Any] | None:
        """The inputs of each frame, or None if the model takes none."""
        return self.ahead(recordings, 0, [])

    def ahead(
        self, recordings: Sequence[Recording], horizon: int, future: Sequence[Recording]
    ) -> list[Any] | None:
        """The inputs of each frame and of `horizon` more, which are read from `future`."""
        if not (self.columns or self._calendar):
            return None
        if untabled := [one.path for one in recordings if one.given is None and self.columns]:
            raise ValueError(f"{untabled[0]} is no table, so it lacks the inputs {self.columns}")
        parts = [self._given(recordings, horizon, future)] if self.columns else []
        if self._calendar:
            parts.append(calendar_inputs(frames_of(recordings), horizon, self._model))
        return [self._joined(tables) for tables in zip(*parts, strict=True)]

    def _given(
        self, recordings: Sequence[Recording], horizon: int, future: Sequence[Recording]
    ) -> list[Any]:
        import pandas as pd

        if horizon and not future:
            raise ValueError(f"give --future, a table of {', '.join(self.columns)} to come")
        if gaps := sum(int(one.given.isna().to_numpy().sum()) for one in recordings):
            self._say(f"note: {gaps:,} missing inputs keep the last known value")
        tables = [_complete(one) for one in recordings]
        for number, past in enumerate(recordings if horizon else []):
            rows = following(past, future).given.iloc[:horizon]
            if len(rows) < horizon or rows.isna().any(axis=None):
                raise ValueError(
                    f"{future[0].path} has {rows.notna().all(axis=1).cummin().sum()} complete "
                    f"rows after the end of {past.path}, and {horizon} are needed"
                )
            by_row = not (_is_timed(past) and _is_timed(future[0]))
            tables[number] = pd.concat([tables[number], rows], ignore_index=by_row)
        return tables

    def _joined(self, tables: Sequence[Any]) -> Any:
        """Join tables of inputs. The first one's times are kept, for the model to check."""
        first, *others = tables
        for other in others:
            if len(other) != len(first):  # the model's calendar has steps that the file skips
                first = first.reindex(other.index, method="ffill")
            first = first.assign(**{name: column.to_numpy() for name, column in other.items()})
        return first


def following(past: Recording, future: Sequence[Recording]) -> Recording:
    """The rows of `future` that belong to the same series and come later."""
    own = [one for one in future if one.series == past.series]
    if not own:
        raise ValueError(f"{future[0].path} has no rows for the series {past.series}")
    if not (_is_timed(past) and _is_timed(own[0])):
        return own[0]
    return own[0].part(int(np.sum(own[0].times <= past.times[-1])), None)


def _is_timed(recording: Recording) -> bool:
    return bool(recording.table and recording.table.options["time"])


def _complete(recording: Recording) -> Any:
    table = recording.given.ffill().bfill()
    if (empty := table.isna().any()).any():
        raise ValueError(f"{recording.path}: the input {empty.idxmax()!r} has no values")
    return table


def _clocks(columns: list[str], tables: list[Any]) -> list[str]:
    """The columns that equal a part of the date, such as the month, up to an offset."""
    times = [table.index.get_level_values(-1) for table in tables]
    parts = {part: np.concatenate([getattr(one, part) for one in times]) for part in _CLOCKS}

    def is_clock(name: str) -> bool:
        if any(table[name].dtype.kind != "f" for table in tables):
            return False
        values = np.concatenate([table[name].to_numpy(float) for table in tables])
        seen = ~np.isnan(values)
        if not seen.any() or not np.ptp(values[seen]):
            return False
        return any(not np.ptp((values - parts[p])[seen] % cycle) for p, cycle in _CLOCKS.items())

    return list(filter(is_clock, columns))
