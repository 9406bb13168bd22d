"""The prefix, clamp and inputs of a sample, and the form in which the sample is returned."""

from dataclasses import dataclass, replace
from typing import Any

from trbm import _core
from trbm.data._arrays import Array
from trbm.data._columns import Columns, to_table
from trbm.data._dataset import Dataset, view_of
from trbm.data._labels import from_codes


@dataclass(frozen=True)
class Continuation:
    past: Dataset
    clamp: Dataset | None

    @classmethod
    def read(
        cls, prefix: Any, clamp: Any, inputs: Any, columns: Columns, n_frames: int
    ) -> "Continuation":
        """`inputs` cover the prefix and then the `n_frames` new ones."""
        past = _one(prefix, inputs, columns, "prefix", n_frames)
        is_alone = past.lengths == [0]  # without a prefix, inputs are aligned to the clamp's times
        own_inputs = inputs if is_alone else None
        fixed = None if clamp is None else _one(clamp, own_inputs, columns, "clamp", 0)
        if fixed and fixed.lengths != [n_frames]:
            raise ValueError(f"clamp has {fixed.lengths[0]} frames, but n_frames is {n_frames}")
        return cls(replace(past, inputs=fixed.inputs) if fixed and is_alone else past, fixed)

    def views(self) -> tuple[_core.Data, _core.Data, _core.Data]:
        """The prefix, the clamp and the inputs."""
        clamp = self.clamp.sequences[0].frames if self.clamp else None
        past, inputs = self.past.views_of(0)
        return past, view_of(clamp), inputs

    def restore(self, frames: Array, n_samples: int | None) -> Any:
        """Label a single sample like the clamp, or else as the continuation of the prefix."""
        clamped = self.clamp is not None and self.clamp.sequences[0].table is not None
        data = self.clamp if self.clamp and clamped else self.past
        sequence = data.sequences[0]
        if n_samples is not None:
            return sequence.in_own_order(frames).reshape(n_samples, -1, frames.shape[-1])
        if sequence.table is None and data.columns.labels and not len(sequence.frames):
            result = to_table(frames, None, data.columns.names)
            for place, labels in data.columns.labels_by_place().items():
                result.isetitem(place, from_codes(frames[:, place], labels))
            return result
        result = sequence.restore(frames, "visible") if clamped else sequence.continue_with(frames)
        return data.in_own_type(result)


def _one(value: Any, inputs: Any, columns: Columns, what: str, ahead: int) -> Dataset:
    absent = value is None or (isinstance(value, list | tuple) and not value)
    data = Dataset.read([[]] if absent else value, None, inputs, columns, what, ahead)
    if len(data.sequences) != 1:
        raise ValueError(
            f"{what} must be one sequence, 2-D, but it holds {len(data.sequences)} sequences"
        )
    return data
