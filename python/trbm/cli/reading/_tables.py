"""Tables, read with the same columns and in the same way."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trbm._arguments import Auto
from trbm._progress import track
from trbm.cli.reading._known import KnownInputs
from trbm.cli.reading._paths import rereadable
from trbm.cli.reading._recording import Recording
from trbm.io.tables import require_pandas

if TYPE_CHECKING:
    from trbm.io.tables._gridded_table import Table

_SPELLING = ("decimal", "dayfirst", "time", "group", "sheet", "header", "skip")
TABLE_OPTIONS = ("missing", "columns", "drop", "encoding", "text", *_SPELLING)
_OWN_TIMES = (["time"], ["frame"])  # as trbm names the time when it writes a table

Options = dict[str, Any]


class TableFiles:
    """`options` are all that are known, and `asked` those that the command line gave."""

    def __init__(
        self,
        options: Options,
        asked: Options,
        model: Any,
        known: KnownInputs,
        say: Callable[[str], None],
        verbose: bool | Auto,
    ) -> None:
        self._options, self._asked, self._known, self._say = options, asked, known, say
        self._verbose = verbose
        self._calendar = model._fitted.columns.calendar if model else None
        if model is None:
            options.setdefault("text", True)
        else:
            labels = model.labels_
            text = [name for name in labels if any(isinstance(x, str) for x in labels[name])]
            options |= {"text": text} if text else {}

    def read(self, files: list[Path]) -> dict[Path, list[Recording]]:
        if not files:
            return {}
        inputs, chosen = self._known.columns, self._options.get("columns")
        tables = {
            file: self._open(file, chosen and [*chosen, *inputs])
            for file in track(files, "reading tables", self._verbose)
        }
        # A sensor that is silent throughout one file is still a column of that file.
        found = [name for table in tables.values() for name in table.frame.columns]
        everything = list(dict.fromkeys(found + inputs))
        for file, table in tables.items():
            for message in table.notes:
                self._say(f"note: {file}: {message}")
            if list(table.frame.columns) != everything:
                tables[file] = self._open(file, everything)
        columns = [name for name in everything if name not in inputs]
        if not chosen:
            columns = self._known.without_clocks(columns, [one.frame for one in tables.values()])
            if columns == ["0", "1"]:
                self._say("note: if these are units and spike times, give --bin-width")
        if not columns:
            raise ValueError("every column is a known input, so none is left to model")
        self._remember(list(tables.values()), columns)
        return {file: _series(file, table, columns, inputs) for file, table in tables.items()}

    def read_future(self, file: Path) -> list[Recording]:
        """A table of inputs alone, with or without its time."""
        if not (inputs := self._known.columns):
            raise ValueError("the model has no inputs that --future could give")
        return _series(file, self._open(file, inputs, timeless=True), inputs, inputs)

    def has_the_columns(self, file: Path) -> bool:
        with suppress(ValueError):
            table = self._open(file, self._options.get("columns", []))
            return table.options["time"] in _OWN_TIMES
        return False

    def _open(self, file: Path, columns: list[str] | None, timeless: bool = False) -> Table:
        require_pandas()
        from trbm.io.tables._gridded_table import Table

        errors, time = [], self._options.get("time", [])
        for options in self._forms():
            if columns is not None and isinstance(text := options.get("text"), list):
                options = options | {"text": [name for name in text if name in columns]}
            try:
                table = Table(
                    rereadable(file),
                    columns=columns,
                    calendar=self._calendar,
                    only_labels=True,
                    **options,
                )
            except ValueError as error:
                errors.append(error)
                continue
            if not errors or timeless or table.options["time"] in (time, *_OWN_TIMES):
                return table
        raise errors[0]

    def _forms(self) -> Iterator[Options]:
        """That of the model's data, and then those in which trbm writes its results."""
        options = {key: self._options[key] for key in TABLE_OPTIONS if key in self._options}
        options.pop("columns", None)
        options["verbose"] = self._verbose
        yield options
        for changed in (["encoding"], [key for key in _SPELLING if key != "group"], ["group"]):
            fewer = {k: v for k, v in options.items() if k in self._asked or k not in changed}
            if fewer != options:
                yield (options := fewer)

    def _remember(self, tables: list[Table], columns: list[str]) -> None:
        first = tables[0].options
        self._say(f"time: {', '.join(first['time']) or 'none; rows are consecutive frames'}")
        self._say(f"columns: {', '.join(columns)}")
        found = {key: value for key, value in first.items() if value not in (None, [])}
        if any(table.options["time"] != first["time"] for table in tables):
            found.pop("time", None)
        self._options |= found | self._options | {"columns": columns}
        if self._options.get("text") is True or not self._options.get("text"):
            self._options.pop("text", None)
            text = [name for name in columns if any(name in one.options["text"] for one in tables)]
            self._options |= {"text": text} if text else {}
        self._options.pop("drop", None)  # `columns` says it all, and later files may lack these


def _series(file: Path, table: Table, columns: list[str], inputs: list[str]) -> list[Recording]:
    from trbm.data._panels import series_rows

    rows = series_rows(table.frame.index)
    parts = [table.frame.iloc[own] for own in rows.values()] if rows else [table.frame]
    return [
        Recording(file, part[columns], table, part[inputs] if inputs else None, place)
        for place, part in enumerate(parts)
    ]
