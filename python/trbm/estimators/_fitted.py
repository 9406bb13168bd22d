"""What a fit produced."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from trbm import _core
from trbm._arguments import Record
from trbm._kinds import from_core, periods_of
from trbm.data import Columns

if TYPE_CHECKING:
    from trbm.estimators._trbm import TRBM


@dataclass(frozen=True)
class Fitted:
    """An immutable snapshot of a fit. Training replaces it, so a running query is not affected."""

    model: _core.Model
    columns: Columns = field(default_factory=Columns)
    settings: Record = field(default_factory=dict)
    history: list[Record] = field(default_factory=list)
    metadata: Record = field(default_factory=dict)
    layers: tuple[TRBM, ...] = ()  # of a stack
    wild_cells: list[tuple[int, int, int]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # of the fit; they are not saved

    def __post_init__(self) -> None:
        if names := self.columns.names:
            periods = periods_of(names, map(from_core, self.model.columns()))
            object.__setattr__(self, "columns", replace(self.columns, periods=periods))

    def describe(self) -> Record:
        """The JSON description that is saved with one layer's model."""
        return {
            **self.columns.describe(),
            "settings": self.settings,
            "history": self.history,
            "metadata": self.metadata,
            "wild_cells": self.wild_cells,
        }

    @classmethod
    def from_description(cls, model: _core.Model, description: Record) -> Fitted:
        """The inverse of `describe`. A file from C++ or an earlier release may lack any key."""
        return cls(
            model.with_attachment(b""),
            Columns.from_description(description),
            dict(description.get("settings", {})),
            list(description.get("history", [])),
            dict(description.get("metadata", {})),
            wild_cells=[tuple(cell) for cell in description.get("wild_cells", [])],
        )
