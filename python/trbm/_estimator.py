"""scikit-learn's conventions without scikit-learn, and the state of a fitted model."""

import inspect
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from trbm import _attachment, _core
from trbm._arguments import Auto, RandomState, is_auto, seed_from, whole_number
from trbm._lags import Lags
from trbm._progress import ProgressBar, someone_is_watching
from trbm.data import Array, Columns

PathLike = str | os.PathLike[str]
Record = dict[str, Any]


class NotFittedError(ValueError, AttributeError):
    """The estimator has no model yet."""


@dataclass
class Fitted:
    model: _core.Model
    columns: Columns = field(default_factory=Columns)
    settings: Record = field(default_factory=dict)
    history: list[Record] = field(default_factory=list)
    metadata: Record = field(default_factory=dict)


class Estimator:
    n_threads: int | None
    random_state: RandomState
    verbose: bool | Auto

    _state: Fitted | None = None

    @classmethod
    def _defaults(cls) -> Record:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> Record:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **arguments: Any) -> Self:
        """Change arguments. A fitted model stays as it is until the next fit."""
        if unknown := arguments.keys() - self._defaults():
            raise ValueError(f"{type(self).__name__} has no argument {unknown.pop()!r}")
        vars(self).update(arguments)
        return self

    def __repr__(self) -> str:
        shown = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(shown)})"

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped]

        return utils.Tags(
            estimator_type="density_estimator",
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(preserves_dtype=["float32"]),
            input_tags=utils.InputTags(three_d_array=True, sparse=True, allow_nan=True),
        )

    @property
    def _fitted(self) -> Fitted:
        if self._state is None:
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")
        return self._state

    @property
    def n_features_in_(self) -> int:
        return self._fitted.model.n_visible()

    @property
    def n_hidden_(self) -> int:
        """Of the top layer."""
        return self._fitted.model.n_hidden()

    @property
    def n_inputs_(self) -> int:
        return self._fitted.model.n_inputs()

    @property
    def feature_names_in_(self) -> Array:
        """The columns of the DataFrame that the model was fitted to."""
        if self._fitted.columns.names is None:
            raise AttributeError("feature_names_in_ exists only after fitting to a DataFrame")
        return np.array(self._fitted.columns.names, object)

    @property
    def visible_(self) -> list[str]:
        """Each column's kind: "binary" or "gaussian"."""
        return self._fitted.model.layer(0).parameters()[1]

    @property
    def lags_(self) -> Lags:
        """The links of the lowest layer."""
        return Lags(**self._fitted.model.layer(0).lags())

    @property
    def settings_(self) -> Record:
        """The training settings, with every "auto" replaced by what was chosen."""
        return {name: value for name, value in self._fitted.settings.items() if name != "kind"}

    @property
    def history_(self) -> list[Record]:
        """Per epoch: `epoch`, `updates`, `reconstruction_error` and `validation_score`."""
        return self._fitted.history

    @property
    def metadata_(self) -> Record:
        """JSON values of your own, which are saved with the model. `fit` empties it."""
        return self._fitted.metadata

    @metadata_.setter
    def metadata_(self, metadata: Record) -> None:
        self._fitted.metadata = metadata

    def save(self, path: PathLike) -> None:
        """Write the model file atomically. `trbm.load` and the C++ library read it."""
        self._save(path)

    def _save(self, path: PathLike, checkpoint: bytes = b"") -> None:
        attachment = _attachment.pack(self._describe(), checkpoint)
        self._fitted.model.with_attachment(attachment).save(os.fspath(path))

    def _describe(self) -> Record:
        """What a model file needs beside the core's model."""
        raise NotImplementedError

    @contextmanager
    def _progress(self, wanted: bool = True) -> Iterator[ProgressBar | None]:
        if not is_auto(self.verbose) and not isinstance(self.verbose, int | np.bool_):
            raise TypeError(f"verbose must be True, False or 'auto', not {self.verbose!r}")
        if not wanted or not (someone_is_watching() if is_auto(self.verbose) else self.verbose):
            yield None
            return
        bar = ProgressBar()
        try:
            yield bar
        finally:
            bar.close()

    def _run(
        self, random_state: RandomState, bar: ProgressBar | None, threads: int = 0
    ) -> _core.Run:
        if self.n_threads is not None:
            threads = whole_number("n_threads", self.n_threads, 1)
        return _core.Run(threads, seed_from(random_state), bar)

    @contextmanager
    def _running(self, random_state: RandomState = None) -> Iterator[_core.Run]:
        with self._progress() as bar:
            yield self._run(random_state, bar)
