"""scikit-learn's conventions, without depending on scikit-learn."""

import inspect
from typing import Any, Self

from trbm._arguments import Record


class NotFittedError(ValueError, AttributeError):
    """The estimator has no model yet."""


class ScikitLearnProtocol:
    """Stands where scikit-learn's `BaseEstimator` would, which takes a second to import."""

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

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils  # type: ignore[import-untyped]

        return utils.Tags(
            estimator_type="density_estimator",
            target_tags=utils.TargetTags(required=False),
            transformer_tags=utils.TransformerTags(preserves_dtype=["float32"]),
            input_tags=utils.InputTags(three_d_array=True, sparse=True, allow_nan=True),
        )
