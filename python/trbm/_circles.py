"""Arithmetic on results whose columns include angles."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from trbm._arguments import Record
from trbm.data import Array


@dataclass(frozen=True, eq=False)
class Circles:
    """The range of each column that is an angle. Both fields are NaN for any other column.

    The methods take arrays with the columns last, and leave those of other kinds as they are.
    """

    start: Array
    period: Array

    @classmethod
    def of(cls, columns: list[Record]) -> Self:
        ends = [(c["low"], c["high"]) if c["unit"] == "angle" else (np.nan,) * 2 for c in columns]
        low, high = np.transpose(ends)
        return cls(low, high - low)

    def __getitem__(self, places: Any) -> Self:
        return type(self)(self.start[places], self.period[places])

    @property
    def is_angle(self) -> Array:
        return ~np.isnan(self.period)

    def wrap(self, values: Array) -> Array:
        """Each angle within its column's range."""
        return self._turned(values, self.start)

    def nearest(self, values: Array, reference: Array) -> Array:
        """Each angle at the turn that is nearest to `reference`."""
        return self._turned(values, reference - self.period / 2)

    def mean(
        self, values: Array, total: Callable[[Array], Array] = lambda x: np.nansum(x, 0)
    ) -> Array:
        """The circular mean of the values that `total` adds up. It is NaN for other columns."""
        phases = values * (2 * np.pi / self.period)
        phase = np.arctan2(total(np.sin(phases)), total(np.cos(phases)))
        return self.wrap(phase * self.period / (2 * np.pi))

    def _turned(self, values: Array, start: Array) -> Array:
        if not self.is_angle.any():
            return values
        return np.where(self.is_angle, start + (values - start) % self.period, values)
