"""Alarms, frame by frame."""

import os
from dataclasses import dataclass
from typing import Any, Self

from trbm import _core
from trbm._arguments import PathLike
from trbm._stream import frame_as_row, inputs_as_row
from trbm.data import Columns, as_pandas, find_columns, is_pandas
from trbm.estimators import _attachment
from trbm.io._files import check_writable


@dataclass(frozen=True)
class Verdict:
    """What a `Detector` says of one row. The fields are those of `analysis.Anomalies`."""

    score: float
    anomalous: bool
    column: Any
    evidence: float


class Detector:
    """Raises alarms on one live sequence. A model's `detector` method makes one.

    It holds the model, the calibration and the sequence so far, and so do its files and pickles.
    """

    def __init__(self, detector: _core.Detector) -> None:
        self._detector = detector
        self._description, _ = _attachment.unpack(detector.model().attachment())
        self._columns = Columns.from_description(self._description)

    def step(self, frame: Any, inputs: Any = None) -> Verdict:
        """Judge the next frame and advance. A refused frame changes nothing.

        Parameters
        ----------
        frame : array or Series
            One row, with NaN for missing values. A Series is matched by name.
        inputs : array or Series, optional
            The covariates of that row.

        Returns
        -------
        Verdict
            Its `column` is a label if `frame` has labels, and else a position.
        """
        frame, known = as_pandas(frame), self._columns
        column: Any
        score, anomalous, column, evidence = self._detector.step(
            frame_as_row(frame, known), inputs_as_row(inputs, known)
        )
        if is_pandas(frame) or is_pandas(frame, "Series"):
            labels = frame.axes[-1]
            places = find_columns(labels, known.names, "the frame")
            column = labels[places[column]] if column >= 0 else None
        return Verdict(score, anomalous, column, evidence)

    def reset(self) -> None:
        """Start a new sequence, and forget all but the held-out data."""
        self._detector.reset()

    def save(self, path: PathLike) -> None:
        """Write a file atomically, for `Detector.load`, `trbm monitor`, C and C++.

        Parameters
        ----------
        path : str or path
            The detector's file.
        """
        check_writable(path)
        self._detector.save(os.fspath(path))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a file that `save`, `trbm calibrate`, C or C++ wrote.

        Parameters
        ----------
        path : str or path
            The detector's file.

        Returns
        -------
        Detector
            It goes on from the frame after which it was saved.
        """
        return cls(_core.Detector.load(os.fspath(path)))
