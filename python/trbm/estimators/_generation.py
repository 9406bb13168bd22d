"""New frames: what they follow goes to the core, and they come back in the caller's form."""

from typing import Any

from trbm import _core
from trbm._arguments import Record
from trbm._results import Forecast
from trbm.data import Dataset, Frames, Sequence, view_of
from trbm.estimators._fitted import Fitted


def sample_frames(
    fitted: Fitted, prefix: Any, clamp: Any, inputs: Any, run: _core.Run, options: Record
) -> Any:
    n_frames, columns = options["n_frames"], fitted.columns
    past = Sequence.read([] if prefix is None else prefix, columns.names, "prefix")
    fixed = None if clamp is None else Sequence.read(clamp, columns.names, "clamp")
    if fixed and len(fixed.frames) != n_frames:
        raise ValueError(f"clamp has {len(fixed.frames)} frames, but n_frames is {n_frames}")
    known: Frames | None = None
    if inputs is not None:
        given = Sequence.read(inputs, columns.input_names, "inputs", timed=False)
        known = past.align(given, "inputs", n_frames)
    views = view_of(past.frames), view_of(fixed.frames if fixed else None), view_of(known)
    frames = fitted.model.sample(*views, run, **options)
    labelled = fixed if fixed and fixed.table is not None else past
    if "n_samples" in options:
        return labelled.in_own_order(frames).reshape(options["n_samples"], n_frames, -1)
    return labelled.restore(frames, "visible") if labelled is fixed else past.continue_with(frames)


def forecast_sequence(
    fitted: Fitted, data: Dataset, number: int, run: _core.Run, options: Record
) -> Forecast:
    past, known = data.sequences[number], data.inputs[number] if data.inputs else None
    mean, paths = fitted.model.forecast(view_of(past.frames), view_of(known), run, **options)
    return Forecast(past.continue_with(mean), past.in_own_order(paths).reshape(-1, *mean.shape))
