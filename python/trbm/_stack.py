"""Layers that are trained greedily, each on the filtered probabilities of the one below."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

from trbm import _core
from trbm._arguments import Auto, RandomState, core_options, is_auto, seed_from
from trbm._arrays import Array
from trbm._checkpoints import Checkpoint
from trbm._data import Dataset
from trbm._estimator import Fitted, Record
from trbm._learner import Learner, Lesson
from trbm._trbm import KINDS, TRBM


def _layers_of(model: _core.Model, description: Record) -> list[TRBM]:
    """A stack of one layer is that layer, as far as the core is concerned."""
    models = [model.layer(index) for index in range(model.n_layers())]
    descriptions = description.get("layers", [description] if len(models) == 1 else None)
    pairs = zip(models, descriptions or [{}] * len(models), strict=True)
    return [KINDS[layer.kind()]._from_model(layer, described) for layer, described in pairs]


def _unfitted(layer: TRBM) -> TRBM:
    return type(layer)(**layer.get_params())


def _lift(layer: TRBM, lesson: Lesson) -> Lesson:
    """The lesson for the layer above."""

    def filtered(data: Dataset) -> Dataset:
        if not any(data.lengths):
            return Dataset()
        with layer._running() as run:
            return data.with_frames(layer._fitted.model.filter(data.view(), run))

    return replace(lesson, data=filtered(lesson.data), validation=filtered(lesson.validation))


@dataclass(eq=False, repr=False)
class Stack(Learner):
    """TRBMs and RTRBMs, lowest first. Known inputs feed the lowest; the upper ones are binary.

    `fit` trains copies of `layers` and keeps them in `layers_`. `n_threads`, `random_state` and
    `verbose` also stand in for those that a layer leaves unset.
    """

    layers: Sequence[TRBM]
    _: KW_ONLY
    n_threads: int | None = None
    random_state: RandomState = None
    verbose: bool | Auto = "auto"

    @classmethod
    def from_layers(cls, layers: Sequence[TRBM], **arguments: Any) -> Self:
        """A fitted stack of fitted layers."""
        stack = cls([_unfitted(layer) for layer in layers], **arguments)
        stack._adopt(layers)
        return stack

    @classmethod
    def _from_model(cls, model: _core.Model, description: Record) -> Self:
        stack = cls.from_layers(_layers_of(model, description), **description.get("arguments", {}))
        stack.metadata_ = dict(description.get("metadata", {}))
        return stack

    def _describe(self) -> Record:
        return {
            "metadata": self.metadata_,
            "arguments": {
                name: getattr(self, name) for name in Stack._defaults() if name != "layers"
            },
            "layers": [layer._describe() for layer in self.layers_],
        }

    def get_params(self, deep: bool = True) -> Record:
        """With `deep`, also each layer's, such as `layers__0__n_hidden`."""
        arguments = super().get_params()
        for index, layer in enumerate(self.layers if deep else []):
            arguments |= {f"layers__{index}__{k}": v for k, v in layer.get_params().items()}
        return arguments

    def set_params(self, **arguments: Any) -> Self:
        nested = {name: arguments.pop(name) for name in list(arguments) if "__" in name}
        super().set_params(**arguments)
        if unknown := nested.keys() - self.get_params():
            raise ValueError(f"Stack has no argument {unknown.pop()!r}")
        for name, value in nested.items():
            _, index, argument = name.split("__")
            self.layers[int(index)].set_params(**{argument: value})
        return self

    @property
    def parameters_(self) -> dict[str, Array]:
        """Each layer's, under keys such as `layers.0.weights`."""
        return {
            f"layers.{index}.{key}": value
            for index in range(self._fitted.model.n_layers())
            for key, value in self.layers_[index].parameters_.items()
        }

    def _adopt(self, layers: Sequence[TRBM]) -> None:
        model = _core.Model.stack([layer._fitted.model for layer in layers])
        settings = {"layers": [layer.settings_ for layer in layers]}
        history = [{**r, "layer": i} for i, layer in enumerate(layers) for r in layer.history_]
        self._state = Fitted(model, layers[0]._fitted.columns, settings, history)
        self.layers_ = list(layers)

    def _new_layers(self) -> list[TRBM]:
        if not isinstance(self.layers, Sequence) or not all(
            isinstance(layer, TRBM) for layer in self.layers
        ):
            raise TypeError(f"layers must be a list of TRBMs or RTRBMs, not {self.layers!r}")
        if not self.layers:
            raise ValueError("layers is empty")
        layers, seed = [_unfitted(layer) for layer in self.layers], seed_from(self.random_state)
        for index, layer in enumerate(layers):
            if index > 0:
                if set(core_options(visible=layer.visible).get("visible", [])) - {"binary"}:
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

    def _finished_layers(self, layers: list[TRBM], saved: Checkpoint) -> list[TRBM]:
        """The core checks the settings and data of the checkpoint's top layer; we, the rest."""
        finished = _layers_of(saved.model, saved.description)[:-1]
        if len(finished) >= len(layers) or any(
            old._settings() != new._settings() for old, new in zip(finished, layers, strict=False)
        ):
            raise ValueError("the checkpoint was written by a stack with other layers")
        return finished

    def _fit(self, lesson: Lesson) -> None:
        layers, saved = self._new_layers(), lesson.resume_from
        finished = self._finished_layers(layers, saved) if saved else []
        layers[: len(finished)] = finished
        starts = getattr(lesson.init, "layers_", [lesson.init])
        for index, layer in enumerate(layers):
            if index > 0:
                lesson = _lift(layers[index - 1], lesson)
            if index < len(finished):
                continue
            own = replace(
                lesson,
                init=starts[index] if index < len(starts) else None,
                resume_from=saved if index == len(finished) else None,
            )
            try:
                layer._fit(own, partial(Stack.from_layers, layers[: index + 1]))
            except KeyboardInterrupt:
                if begun := [one for one in layers if one._state]:
                    self._adopt(begun)
                raise
        self._adopt(layers)

    def _partial_fit(self, lesson: Lesson) -> None:
        before = self._state
        layers = self.layers_ if before else self._new_layers()
        states = [layer._state for layer in layers]
        try:
            for index, layer in enumerate(layers):
                if index > 0:
                    lesson = _lift(layers[index - 1], lesson)
                layer._partial_fit(lesson)
        except BaseException:
            for layer, state in zip(layers, states, strict=True):
                layer._state = state
            raise
        self._adopt(layers)
        if before:
            self.metadata_ = before.metadata
