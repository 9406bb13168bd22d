"""The arguments of `fit`, gathered into one lesson for a layer or a stack to learn."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from trbm import _core
from trbm._checkpoints import Checkpoint, Checkpoints
from trbm._cluster import Cluster
from trbm._estimator import Estimator, PathLike, Record
from trbm._queries import Queries
from trbm.data import Columns, Dataset, check_unused_target

Callback = Callable[[Record], bool | None]


@dataclass(frozen=True)
class Lesson:
    data: Dataset
    validation: Dataset
    cluster: Cluster
    callback: Callback | None = None
    init: Estimator | None = None
    checkpoints: Checkpoints | None = None
    resume_from: Checkpoint | None = None

    def views(self) -> tuple[_core.Data, _core.Data]:
        return self.data.view(), self.validation.view()


def _read_share(X: Any, lengths: Any, inputs: Any, columns: Columns, cluster: Cluster) -> Dataset:
    """All ranks match their tables to the columns of the first rank that has any."""
    data = Dataset.read(X, lengths, inputs, columns)
    named = [found for found in cluster.gather(data.columns) if found != Columns()]
    if not named or data.columns == named[0]:
        return data
    return replace(Dataset.read(X, lengths, inputs, named[0]), columns=named[0])


def _read_validation(X: Any, lengths: Any, inputs: Any, data: Dataset, cluster: Cluster) -> Dataset:
    if X is None:
        if lengths is not None or inputs is not None:
            raise ValueError("validation_lengths and validation_inputs need validation")
        return Dataset()
    validation = Dataset.read(X, lengths, inputs, data.columns, "validation")
    if cluster.ranks == 1 and not any(validation.lengths):
        raise ValueError("validation has no frames")
    return validation


class Learner(Queries):
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        lengths: Any = None,
        inputs: Any = None,
        validation: Any = None,
        validation_lengths: Any = None,
        validation_inputs: Any = None,
        init: Estimator | None = None,
        callback: Callback | None = None,
        comm: Any = None,
        checkpoint: PathLike | None = None,
        checkpoint_interval: float = 60.0,
        resume: bool = False,
    ) -> Self:
        """Learn afresh, or from the parameters of the fitted model `init`. `y` is ignored.

        `callback` gets each epoch's entry of `history_` and may use the model; False stops.
        With `comm`, every MPI rank passes its own share. `checkpoint` is a model file, rewritten
        after the first epoch that ends `checkpoint_interval` seconds after the last; with `resume`
        the same call goes on from it, if it exists, and ends with the bits of an unbroken run.

        Ctrl-C keeps what has been learned. Bad data and `Diverged` leave the estimator as it was.
        """
        with Cluster(comm) as cluster:
            check_unused_target(X, y)
            if resume and checkpoint is None:
                raise ValueError("resume needs the path of a checkpoint")
            if init is not None and not isinstance(init, Estimator):
                raise TypeError(f"init must be a fitted model, not {type(init).__name__}")
            columns = init._fitted.columns if init else Columns()
            data = _read_share(X, lengths, inputs, columns, cluster)
            held_out = _read_validation(
                validation, validation_lengths, validation_inputs, data, cluster
            )
            files = None
            if checkpoint is not None:
                files = Checkpoints(checkpoint, checkpoint_interval, cluster)
            saved = files.read() if files and resume else None
            self._fit(Lesson(data, held_out, cluster, callback, init, files, saved))
        return self

    def partial_fit(
        self,
        X: Any,
        y: Any = None,
        *,
        lengths: Any = None,
        inputs: Any = None,
        validation: Any = None,
        validation_lengths: Any = None,
        validation_inputs: Any = None,
        comm: Any = None,
    ) -> Self:
        """Make one more pass over `X`, at constant step sizes. The first call fixes the columns."""
        with Cluster(comm) as cluster:
            check_unused_target(X, y)
            columns = self._state.columns if self._state else Columns()
            data = _read_share(X, lengths, inputs, columns, cluster)
            held_out = _read_validation(
                validation, validation_lengths, validation_inputs, data, cluster
            )
            self._partial_fit(Lesson(data, held_out, cluster))
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """`fit`, whose keywords it takes, and then `filter`."""
        self.fit(X, y, **options)
        return self.filter(X, lengths=options.get("lengths"), inputs=options.get("inputs"))

    def _fit(self, lesson: Lesson) -> None:
        raise NotImplementedError

    def _partial_fit(self, lesson: Lesson) -> None:
        raise NotImplementedError
