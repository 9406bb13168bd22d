"""Layers that are trained greedily, each on the filtered probabilities of the one below."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

from trbm import _core
from trbm._arguments import Auto, RandomState, Record, is_auto, seed_from
from trbm._kinds import per_column
from trbm.data import Array, Dataset
from trbm.estimators._checkpoints import Checkpoint
from trbm.estimators._estimator import Estimator
from trbm.estimators._fitted import Fitted
from trbm.estimators._training import FitOptions, TrainingData
from trbm.estimators._trbm import KINDS, TRBM


def _layers_of(model: _core.Model, description: Record) -> list[TRBM]:
    """An estimator for each layer. The core stores a stack of one like a single layer."""
    models = [model.layer(index) for index in range(model.n_layers())]
    descriptions = description.get("layers", [description] if len(models) == 1 else None)
    pairs = zip(models, descriptions or [{}] * len(models), strict=True)
    return [KINDS[layer.kind()]._from_model(layer, described) for layer, described in pairs]


def _are_layers(layers: object) -> bool:
    return isinstance(layers, Sequence) and all(isinstance(one, TRBM) for one in layers)


def _check_layers(layers: object) -> None:
    if not _are_layers(layers):
        raise TypeError(f"layers must be a list of TRBMs or RTRBMs, not {layers!r}")
    if not layers:
        raise ValueError("layers is empty")


def _unfitted(layer: TRBM) -> TRBM:
    return type(layer)(**layer.get_params())


def _finished_layers(saved: Checkpoint, wanted: list[TRBM]) -> list[TRBM]:
    """The checkpoint's lower layers, if their settings are those wanted.

    The core checks the top layer's settings and data, which also covers the data of those below.
    """

    def recipe(layer: TRBM) -> tuple[Record, RandomState]:
        seed = layer.random_state
        return layer._settings(), seed if isinstance(seed, Integral) else None

    finished = _layers_of(saved.model, saved.description)[:-1]
    if list(map(recipe, finished)) != list(map(recipe, wanted[:-1][: len(finished)])):
        raise ValueError("the checkpoint was written by a stack with other layers")
    return finished


def _filtered_by(layer: TRBM, data: TrainingData) -> TrainingData:
    """The layer's hidden probabilities, as training data for the layer above."""

    def filtered(part: Dataset) -> Dataset:
        if not any(part.lengths):
            return Dataset()
        with layer._running_on(data.cluster, None) as (run, _):
            return part.with_frames(layer._fitted.model.filter(part.view(), run))

    return TrainingData(
        filtered(data.frames), filtered(data.validation), data.cluster, layer.n_hidden_
    )


def _stacked(layers: Sequence[TRBM], metadata: Record | None = None) -> Fitted:
    model = _core.Model.stack([layer._fitted.model for layer in layers])
    settings = {"layers": [layer.settings_ for layer in layers]}
    history = [{**r, "layer": i} for i, layer in enumerate(layers) for r in layer.history_]
    columns = layers[0]._fitted.columns
    return Fitted(model, columns, settings, history, metadata or {}, tuple(layers))


def _starts(init: Fitted | None) -> list[Fitted]:
    """The starting model of each layer that `init` covers, lowest first."""
    return [] if init is None else [layer._fitted for layer in init.layers] or [init]


@dataclass(eq=False, repr=False)
class Stack(Estimator):
    """Layers that are trained one after another, each on the hidden probabilities of the one below.

    A stack has `fit`, `partial_fit`, `filter`, `transform`, `predict`, `denoise`, `sample`,
    `stream` and `save`. For likelihoods, forecasts and imputations, use one of its `layers_`.

    Parameters
    ----------
    layers : list of TRBM or RTRBM
        The lowest first. `fit` trains copies of them, and keeps those in `layers_`. Covariates
        feed the lowest layer, and the upper ones are binary.
    n_threads, random_state, verbose : optional
        As for `TRBM`. They apply to each layer that does not set them itself.

    Examples
    --------
    >>> videos = trbm.datasets.bouncing_balls(24, 30, size=8, random_state=0)
    >>> lower = trbm.TRBM(20, lags=2, visible="binary", epochs=2)
    >>> stack = trbm.Stack([lower, trbm.TRBM(10, lags=2, epochs=2)]).fit(videos)
    >>> stack.filter(videos).shape
    (24, 30, 10)
    """

    layers: Sequence[TRBM]
    _: KW_ONLY
    n_threads: int | None = None
    random_state: RandomState = None
    verbose: bool | Auto = "auto"

    @classmethod
    def from_layers(cls, layers: Sequence[TRBM], **arguments: Any) -> Self:
        """Stack layers that are fitted already.

        Parameters
        ----------
        layers : list of TRBM or RTRBM
            The lowest first. Each upper one has a binary column for each hidden unit below it.
        **arguments
            The stack's other arguments.

        Returns
        -------
        Self
            A fitted stack.
        """
        _check_layers(layers)
        stack = cls([_unfitted(layer) for layer in layers], **arguments)
        stack._state = _stacked([copy.copy(layer) for layer in layers])
        return stack

    @classmethod
    def _from_model(cls, model: _core.Model, description: Record) -> Self:
        stack = cls.from_layers(_layers_of(model, description), **description.get("arguments", {}))
        stack.metadata_ = dict(description.get("metadata", {}))
        return stack

    def _describe(self, fitted: Fitted) -> Record:
        return {
            "metadata": fitted.metadata,
            "arguments": {
                name: getattr(self, name) for name in Stack._defaults() if name != "layers"
            },
            "layers": [layer._describe(layer._fitted) for layer in fitted.layers],
        }

    def get_params(self, deep: bool = True) -> Record:
        """The constructor's arguments.

        Parameters
        ----------
        deep : bool
            Also give each layer's, under names such as `layers__0__n_hidden`.

        Returns
        -------
        dict
            The arguments by name.
        """
        arguments = super().get_params()
        listed = self.layers if deep and _are_layers(self.layers) else []
        for index, layer in enumerate(listed):
            arguments |= {f"layers__{index}__{k}": v for k, v in layer.get_params().items()}
        return arguments

    def set_params(self, **arguments: Any) -> Self:
        """Change arguments of the stack or of its layers.

        Parameters
        ----------
        **arguments
            New values, under the names of `get_params`.

        Returns
        -------
        Self
            The estimator.
        """
        nested = {name: arguments.pop(name) for name in list(arguments) if "__" in name}
        super().set_params(**arguments)
        if unknown := nested.keys() - self.get_params():
            raise ValueError(f"Stack has no argument {unknown.pop()!r}")
        for name, value in nested.items():
            _, index, argument = name.split("__")
            self.layers[int(index)].set_params(**{argument: value})
        return self

    @property
    def layers_(self) -> list[TRBM]:
        """The fitted layers, lowest first."""
        return list(self._fitted.layers)

    @property
    def parameters_(self) -> dict[str, Array]:
        """A copy of each layer's parameters, under keys such as `layers.0.weights`."""
        return {
            f"layers.{index}.{key}": value
            for index, layer in enumerate(self.layers_)
            for key, value in layer.parameters_.items()
        }

    @property
    def _visible(self) -> Any:
        _check_layers(self.layers)
        return self.layers[0].visible

    def _new_layers(self) -> list[TRBM]:
        _check_layers(self.layers)
        layers, seed = [_unfitted(layer) for layer in self.layers], seed_from(self.random_state)
        for index, layer in enumerate(layers):
            if index > 0:
                if set(per_column(layer.visible, None, 1)) - {"auto", "binary"}:
                    raise ValueError(
                        f"upper layers are binary, but layer {index} has other visible"
                    )
                layer.visible = "binary"
            own_seed = None if seed is None else (seed + index) % 2**64
            shared = {
                "n_threads": self.n_threads,
                "verbose": self.verbose,
                "random_state": own_seed,
            }
            layer.set_params(**{k: v for k, v in shared.items() if is_auto(getattr(layer, k))})
        return layers

    def _fit(self, data: TrainingData, options: FitOptions) -> None:
        layers, saved, callback = self._new_layers(), options.resume_from, options.callback
        finished = _finished_layers(saved, layers) if saved else []
        layers[: len(finished)] = finished
        before, starts = self._state, _starts(options.init)

        def begun() -> list[TRBM]:
            return [layer for layer in layers if layer._state]

        def report(record: Record) -> bool | None:
            assert callback is not None
            self._state = _stacked(begun())
            return callback({**record, "layer": len(self.layers_) - 1})

        try:
            for index, layer in enumerate(layers):
                data = _filtered_by(layers[index - 1], data) if index else data
                if index >= len(finished):
                    own = replace(
                        options,
                        callback=report if callback else None,
                        init=starts[index] if index < len(starts) else None,
                        resume_from=saved if index == len(finished) else None,
                    )
                    layer._fit(data, own, lambda: Stack.from_layers(begun()))
        except _core.Diverged:
            self._state = before
            raise
        except KeyboardInterrupt:
            if begun():
                self._state = _stacked(begun())
            raise
        self._state = _stacked(layers)

    def _partial_fit(self, data: TrainingData) -> None:
        before, layers = self._state, self._new_layers()
        for index, fitted in enumerate(before.layers[: len(layers)] if before else []):
            layers[index] = fitted._successor(layers[index].get_params())
        for index, layer in enumerate(layers):
            data = _filtered_by(layers[index - 1], data) if index else data
            layer._partial_fit(data)
        self._state = _stacked(layers, before.metadata if before else None)
