"""The public methods of every model."""

import copy
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np

from trbm import _core
from trbm._arguments import (
    Auto,
    PathLike,
    RandomState,
    Record,
    core_options,
    number_per_column,
    place_of,
    seed_from,
    whole_number,
)
from trbm._kinds import name_of
from trbm._lags import Lags
from trbm._progress import Progress
from trbm._results import Estimate, forecast_of
from trbm._stream import Stream
from trbm.data import Array, Continuation, Dataset, check_unused_target
from trbm.estimators import _attachment
from trbm.estimators._checkpoints import Checkpoints
from trbm.estimators._cluster import Cluster
from trbm.estimators._detector import Detector
from trbm.estimators._fitted import Fitted
from trbm.estimators._scikit_learn import (
    ScikitLearnProtocol,
    check_input_features,
    hidden_names,
    lengths_from,
    not_fitted,
    width_of_matrix,
)
from trbm.estimators._training import Callback, FitOptions, TrainingData, training_lock
from trbm.io._files import check_writable

HiddenHistory = Literal["filtered", "sampled"]


def _warn(messages: list[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=stacklevel)


def _about_wild_cells(cells: list[tuple[int, int, int]], data: Dataset) -> list[str]:
    places = ", ".join(data.name_cell(*cell) for cell in cells[:5])
    more = f" and {len(cells) - 5} more, which wild_cells_ lists" if cells[5:] else ""
    return [f"wild values were read as missing: {places}{more}"] if cells else []


class Estimator(ScikitLearnProtocol, ABC):
    """The methods and fitted attributes that `TRBM`, `RTRBM` and `Stack` share.

    A sequence is a matrix with a row for each frame (time step) and a column for each feature, in
    which NaN means missing. Results with a row for each frame come back in the form of the data:
    an array for an array, a DataFrame on the same index for a DataFrame, and a list for a list.

    Threads may share an estimator. Training calls run one at a time, and a query does not wait for
    them but uses the model as it was when the query began.
    """

    n_threads: int | None
    random_state: RandomState
    verbose: bool | Auto

    _state: Fitted | None = None

    # Training

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        lengths: Any = None,
        inputs: Any = None,
        sequence_ids: Any = None,
        validation: Any = None,
        validation_lengths: Any = None,
        validation_inputs: Any = None,
        init: "Estimator | None" = None,
        callback: Callback | None = None,
        comm: Any = None,
        checkpoint: PathLike | None = None,
        checkpoint_interval: float = 60.0,
        resume: bool = False,
    ) -> Self:
        """Train a new model.

        After Ctrl-C the estimator holds what it has learned so far. If the data is refused or
        training diverges, the estimator is unchanged.

        Parameters
        ----------
        X : array, DataFrame, sparse matrix or list of them
            One sequence, frames x columns; a 3-D array or a list of sequences; or a DataFrame
            indexed by (series, time).
        y : None
            Ignored, for scikit-learn's sake.
        lengths : list of int, optional
            Cuts the rows of one matrix into sequences.
        inputs : data, optional
            Covariates (known inputs), in the form of `X` and without NaN. A model that is fitted
            with them needs them in every method.
        sequence_ids : array, optional
            A label for each row, in place of `lengths`. A scikit-learn search can split it.
        validation : data, optional
            Held-out data, which is scored after each epoch. With `epochs="auto"` and very short
            epochs, it is scored after every few.
        validation_lengths, validation_inputs : optional
            The `lengths` and `inputs` of `validation`.
        init : fitted estimator, optional
            The model to start from. Links that it lacks start at zero.
        callback : callable, optional
            Called with each epoch's entry of `history_`. It may query the model, and stops
            training by returning False.
        comm : mpi4py communicator, optional
            Each rank passes its own share of the data, which may be empty. All ranks end with an
            identical model, and an error on one is raised on all. Ranks on one machine divide its
            cores, unless `n_threads` or `OMP_NUM_THREADS` is set.
        checkpoint : path, optional
            A model file that is rewritten atomically during training.
        checkpoint_interval : float
            The least number of seconds between checkpoints, which are written after an epoch.
        resume : bool
            Continue from `checkpoint` if that file exists. The data and settings must be the same.
            The result is identical to that of an uninterrupted run, provided that all ranks use
            the same kernel set.

        Returns
        -------
        Self
            The fitted estimator.

        Raises
        ------
        ValueError
            For bad data or arguments. The message names the sequence, frame, column or argument.
        Diverged
            If the parameters grow without bound.

        Examples
        --------
        >>> notes = np.eye(4)[np.arange(200) % 4]
        >>> model = trbm.TRBM(6, lags=1, epochs=5).fit(notes, lengths=[120, 80])
        >>> model.visible_, len(model.history_)
        (['binary', 'binary', 'binary', 'binary'], 5)
        """
        with training_lock(self), Cluster(comm) as cluster:
            check_unused_target(X, y)
            if resume and checkpoint is None:
                raise ValueError("resume needs the path of a checkpoint")
            if init is not None and not isinstance(init, Estimator):
                raise TypeError(f"init must be a fitted model, not {type(init).__name__}")
            start = init._fitted if init else None
            held_out = validation, validation_lengths, validation_inputs
            given = X, lengths_from(lengths, sequence_ids), inputs
            data = TrainingData.read(given, held_out, start, self._visible, cluster)
            files = None
            if checkpoint is not None:
                files = Checkpoints(checkpoint, checkpoint_interval, cluster)
            saved = files.read() if files and resume else None
            self._fit(data, FitOptions(start, callback, files, saved))
            wild, doubts = self.wild_cells_, self._fitted.warnings
        _warn(_about_wild_cells(wild, data.frames) + doubts)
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
        sequence_ids: Any = None,
        comm: Any = None,
    ) -> Self:
        """Make one more pass over `X`, at constant learning rates.

        The first call fixes each column's kind, centre and scale and chooses the "auto" settings,
        so give it plenty of typical data. Later calls keep each choice, unless you change an
        argument that it depends on. The optimiser's state carries over from call to call, but is
        lost when the model is saved or pickled.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        y, lengths, inputs, sequence_ids : optional
            As for `fit`.
        validation, validation_lengths, validation_inputs, comm : optional
            As for `fit`.

        Returns
        -------
        Self
            The fitted estimator.

        Examples
        --------
        >>> model = trbm.TRBM(6, lags=1)
        >>> for songs in (trbm.datasets.chord_songs(4, random_state=n) for n in range(3)):
        ...     model = model.partial_fit(songs)
        >>> len(model.history_)
        3
        """
        with training_lock(self), Cluster(comm) as cluster:
            check_unused_target(X, y)
            held_out = validation, validation_lengths, validation_inputs
            given = X, lengths_from(lengths, sequence_ids), inputs
            data = TrainingData.read(given, held_out, self._state, self._visible, cluster)
            if self._state:
                self._check_width(data.frames, self._state)
            self._partial_fit(data)
            wild = self.wild_cells_
        _warn(_about_wild_cells(wild, data.frames))
        return self

    def fit_transform(self, X: Any, y: Any = None, **options: Any) -> Any:
        """Call `fit` and then `transform`.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        y : None
            Ignored.
        **options
            The keywords of `fit`.

        Returns
        -------
        data
            Hidden probabilities, frames x hidden units.
        """
        with training_lock(self):
            self.fit(X, y, **options)
            shared = options.keys() & {"lengths", "inputs", "sequence_ids"}
            return self.transform(X, **{name: options[name] for name in shared})

    # Queries

    def filter(
        self, X: Any, *, lengths: Any = None, inputs: Any = None, random_state: RandomState = None
    ) -> Any:
        """The probabilities of the hidden units, of the top layer in a stack.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x hidden units, in float32. Row t depends on rows 0 to t only.

        Examples
        --------
        >>> songs = trbm.datasets.chord_songs(4)
        >>> trbm.TRBM(6, lags=1, epochs=2).fit(songs).filter(songs[0]).shape
        (64, 6)
        """
        data, model = self._snapshot(X, lengths, inputs)
        with self._running(random_state) as run:
            return data.restore(model.filter(data.view(), run), "hidden")

    def transform(
        self,
        X: Any,
        *,
        lengths: Any = None,
        inputs: Any = None,
        sequence_ids: Any = None,
        random_state: RandomState = None,
    ) -> Any:
        """`filter` as a scikit-learn transformer: features for another model.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs, sequence_ids : optional
            As for `fit`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x hidden units, in the kind of table that `set_output` chose, and without a
            column for the time.
        """
        data, model = self._snapshot(X, lengths_from(lengths, sequence_ids), inputs)
        with self._running(random_state) as run:
            return self._in_chosen_output(data.restore(model.filter(data.view(), run), "features"))

    def predict(
        self,
        X: Any,
        *,
        lengths: Any = None,
        inputs: Any = None,
        sequence_ids: Any = None,
        random_state: RandomState = None,
    ) -> Any:
        """Predict each frame from those before it.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs, sequence_ids : optional
            As for `fit`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x columns: `E[v_t | v_<t]`, or the most probable label of a categorical column.

        Examples
        --------
        >>> notes = np.eye(3)[np.arange(300) % 3]
        >>> model = trbm.TRBM(4, lags=1, epochs=100, random_state=0).fit(notes)
        >>> model.predict(notes)[3:9].argmax(axis=1).tolist()
        [0, 1, 2, 0, 1, 2]
        """
        data, model = self._snapshot(X, lengths_from(lengths, sequence_ids), inputs)
        predict = model.predict32 if data.dtype == np.float32 else model.predict64
        with self._running(random_state) as run:
            return data.restore(predict(data.view(), run), "visible")

    def probabilities(
        self,
        X: Any,
        column: Any,
        *,
        lengths: Any = None,
        inputs: Any = None,
        random_state: RandomState = None,
    ) -> Any:
        """The probability of each label of a categorical column, given the earlier frames.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        column : str or int
            The column's name or position.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x labels. Each row sums to one.
        """
        data, model = self._snapshot(X, lengths, inputs)
        place = place_of(column, data.columns.names, model.n_visible(), "probabilities")
        with self._running(random_state) as run:
            found = model.probabilities(data.view(), place, run)
        labels = data.columns.labels_by_place().get(place, range(found.shape[1]))
        return data.restore(found, "hidden", list(labels))

    def denoise(
        self,
        X: Any,
        noise: Any = None,
        *,
        lengths: Any = None,
        inputs: Any = None,
        random_state: RandomState = None,
    ) -> Any:
        """Remove measurement noise from real columns, and reconstruct binary ones.

        Fit the model to clean data. If you know which entries are bad, use `impute` instead.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        noise : float, list or dict, optional
            The noise's standard deviation: one number, one for each column, or a dict by column
            name or position. It is estimated where none is given.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x columns. Row t depends on rows 0 to t only.
        """
        data, model = self._snapshot(X, lengths, inputs)
        deviations = number_per_column(noise, data.columns.names, model.n_visible(), "noise")
        denoise = model.denoise32 if data.dtype == np.float32 else model.denoise64
        with self._running(random_state) as run:
            return data.restore(denoise(data.view(), run, deviations), "denoised")

    def log_likelihood(
        self,
        X: Any,
        history: HiddenHistory = "filtered",
        max_frames: int | None = None,
        *,
        lengths: Any = None,
        inputs: Any = None,
        tolerance: float | Auto = "auto",
        max_steps: int | Auto = "auto",
        particles: int | Auto = "auto",
        budget: float | Auto = "auto",
        random_state: RandomState = None,
    ) -> Estimate:
        """The normalised log-likelihood of the observed entries, in nats per frame.

        It is exact if a layer is small enough to enumerate. Otherwise it is estimated by annealed
        importance sampling, run both forward and in reverse. A `UserWarning` tells you if the two
        directions did not meet, or if too few particles survived.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        history : {"filtered", "sampled"}
            "filtered" scores the model whose links read hidden probabilities. "sampled" gives the
            TRBM's marginal likelihood over binary hidden paths, by a particle filter.
        max_frames : int, optional
            Score a random subset of this many frames.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        tolerance : float or "auto"
            Anneal until both directions agree within this many nats per frame; 0.05 by default.
        max_steps : int or "auto"
            The most sweeps in one annealing chain; 50,000 by default.
        particles : int or "auto"
            The number of particles for `history="sampled"`.
        budget : float or "auto"
            The most core-seconds to spend if the particles need annealing; 60 by default. Work that
            would take longer is refused.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        Estimate
            The value, its standard error, and each frame's score.

        Examples
        --------
        >>> songs = trbm.datasets.chord_songs(10)
        >>> model = trbm.TRBM(8, lags=1, epochs=5, random_state=0).fit(songs[:8])
        >>> estimate = model.log_likelihood(songs[8])
        >>> estimate.exact, estimate.per_frame.shape
        (True, (64,))
        """
        options = core_options(
            tolerance=tolerance, max_steps=max_steps, particles=particles, budget=budget
        )
        options |= {"history": history, "max_frames": max_frames}
        return self._estimate(_core.Model.log_likelihood, X, lengths, inputs, random_state, options)

    def free_energy(
        self,
        X: Any,
        *,
        lengths: Any = None,
        inputs: Any = None,
        tolerance: float | Auto = "auto",
        max_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """Minus the log of each frame's unnormalised probability, given the earlier ones.

        `score_samples(X)` is `-free_energy(X) - log_partition(X).per_frame`. Each frame has its own
        partition function, so compare only the free energies of frames that have the same past.

        Missing entries are summed out. If they are too many to enumerate, that takes annealing,
        and a `UserWarning` tells you if its two directions did not meet.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        tolerance, max_steps, random_state : optional
            For any annealing, as in `log_likelihood`.

        Returns
        -------
        array or Series
            Nats for each frame, and NaN for one that has no observed entry.

        Examples
        --------
        >>> coin = {"weights": [[0]], "visible_bias": [2], "hidden_bias": [0]}
        >>> trbm.TRBM.from_parameters(coin).free_energy([[0], [1]]).round(3)  # -2 v - log 2
        array([-0.693, -2.693])
        """
        options = core_options(tolerance=tolerance, max_steps=max_steps)
        method = _core.Model.free_energy
        return self._estimate(method, X, lengths, inputs, random_state, options).per_frame

    def log_partition(
        self,
        X: Any,
        *,
        max_frames: int | None = None,
        lengths: Any = None,
        inputs: Any = None,
        tolerance: float | Auto = "auto",
        max_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Estimate:
        """The log partition function of each frame's RBM, whose biases the earlier frames set.

        It is exact or annealed, like `log_likelihood`. If the two directions of annealing do not
        meet, a `UserWarning` says so and the result is the larger one.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        max_frames : int, optional
            Compute it for a random subset of this many frames.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        tolerance, max_steps, random_state : optional
            For any annealing, as in `log_likelihood`.

        Returns
        -------
        Estimate
            Its `per_frame` is `log Z_t`, for the frames that have an observed entry.

        Examples
        --------
        >>> songs = trbm.datasets.chord_songs(10)
        >>> model = trbm.TRBM(8, lags=1, epochs=5, random_state=0).fit(songs[:8])
        >>> scores = -model.free_energy(songs[8]) - model.log_partition(songs[8]).per_frame
        >>> np.allclose(scores, model.score_samples(songs[8]))
        True
        """
        options = core_options(tolerance=tolerance, max_steps=max_steps, max_frames=max_frames)
        return self._estimate(_core.Model.log_partition, X, lengths, inputs, random_state, options)

    def _estimate(
        self,
        method: Callable[..., tuple[float, float, float, bool, Array, list[str]]],
        X: Any,
        lengths: Any,
        inputs: Any,
        random_state: RandomState,
        options: Record,
    ) -> Estimate:
        data, model = self._snapshot(X, lengths, inputs)
        with self._running(random_state) as run:
            value, stderr, lower, exact, per_frame, messages = method(
                model, data.view(), run, **options
            )
        _warn(messages, stacklevel=4)
        return Estimate(value, stderr, lower, exact, data.restore(per_frame, "scores"))

    def score(self, X: Any, y: Any = None, *, sequence_ids: Any = None, **options: Any) -> float:
        """The mean log-likelihood per frame, which scikit-learn's searches maximise.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        y, sequence_ids : optional
            As for `fit`.
        **options
            The keywords of `log_likelihood`.

        Returns
        -------
        float
            The `value` of `log_likelihood`.
        """
        check_unused_target(X, y)
        if options.get("inputs") is None and self.n_inputs_:
            raise ValueError(
                "the model needs inputs; a search or a pipeline passes them to score only after "
                "sklearn.set_config(enable_metadata_routing=True)"
            )
        lengths = lengths_from(options.pop("lengths", None), sequence_ids)
        value = self.log_likelihood(X, lengths=lengths, **options).value
        if np.isnan(value):
            raise ValueError("every entry is missing, so there is nothing to score")
        return value

    def score_samples(self, X: Any, **options: Any) -> Any:
        """The log-likelihood of each frame given the earlier ones. A low one is anomalous.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        **options
            The keywords of `log_likelihood`.

        Returns
        -------
        array or Series
            Nats for each frame, and NaN for one that has no observed entry.

        Examples
        --------
        >>> notes = np.eye(3)[np.arange(300) % 3]
        >>> model = trbm.TRBM(4, lags=1, epochs=100, random_state=0).fit(notes)
        >>> notes[-1] = 1
        >>> int(model.score_samples(notes).argmin())
        299
        """
        return self.log_likelihood(X, **options).per_frame

    def pseudo_log_likelihood(self, X: Any, *, lengths: Any = None, inputs: Any = None) -> float:
        """The sum over columns of log p(column | the other columns, the past).

        It is exact and needs no partition function, but is a poor guide for tuning.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.

        Returns
        -------
        float
            The mean over frames, in nats.
        """
        data, model = self._snapshot(X, lengths, inputs)
        with self._running() as run:
            return model.pseudo_log_likelihood(data.view(), run)

    def smooth(
        self,
        X: Any,
        *,
        lengths: Any = None,
        inputs: Any = None,
        particles: int | Auto = "auto",
        budget: float | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """The probabilities of the hidden units given the whole sequence, by particle smoothing.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        particles, budget : optional
            As for `log_likelihood`.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        data
            Frames x hidden units, under the TRBM whose links read binary hidden states.
        """
        data, model = self._snapshot(X, lengths, inputs)
        options = core_options(particles=particles, budget=budget)
        with self._running(random_state) as run:
            hidden, messages = model.smooth(data.view(), run, **options)
        _warn(messages)
        return data.restore(hidden, "hidden")

    def impute(
        self,
        X: Any,
        lookahead: int | Auto = "auto",
        return_std: bool = False,
        *,
        lengths: Any = None,
        inputs: Any = None,
        particles: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """Fill each missing entry with its posterior mean.

        Parameters
        ----------
        X : data
            One or several sequences, in any form that `fit` takes.
        lookahead : int or "auto"
            The number of later frames that inform an entry. With 0, only the past and its own
            frame do.
        return_std : bool
            Also return each entry's posterior standard deviation.
        lengths, inputs : optional
            The lengths and covariates of `X`, as for `fit`.
        particles : int or "auto"
            The number of particles, where the method uses them.
        random_state : int or Generator, optional
            Replaces the fixed seed of any sampling that the estimate needs.

        Returns
        -------
        filled : data
            `X` without NaN. A categorical column gets its most probable label.
        std : data
            Only with `return_std`. It is 0 for observed entries, and for a label it is the
            probability that another is right.

        Examples
        --------
        >>> table = trbm.datasets.plant_sensors()[:500]
        >>> filled = trbm.TRBM(4, lags=2, epochs=3).fit(table).impute(table)
        >>> bool(table.isna().any(axis=None)), bool(filled.isna().any(axis=None))
        (True, False)
        """
        data, model = self._snapshot(X, lengths, inputs)
        options = core_options(lookahead=lookahead, particles=particles)
        with self._running(random_state) as run:
            mean, std = model.impute(data.view(), run, **options)
        filled = data.restore(mean.astype(data.dtype, copy=False), "filled")
        if not return_std:
            return filled
        return filled, data.restore(std.astype(data.dtype, copy=False), "spread")

    def sample(
        self,
        n_frames: int,
        n_samples: int | None = None,
        prefix: Any = None,
        clamp: Any = None,
        history: HiddenHistory | Auto = "auto",
        *,
        inputs: Any = None,
        lookahead: int | Auto = "auto",
        temperature: float = 1.0,
        gibbs_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """Generate new frames.

        Parameters
        ----------
        n_frames : int
            The length of each sample.
        n_samples : int, optional
            The number of samples. If it is given, the result has a leading axis for them.
        prefix : sequence, optional
            Frames that every sample continues. They may hold NaN, and are not returned.
        clamp : sequence, optional
            `n_frames` x columns: the entries to hold fixed, and NaN for those to draw. They are
            drawn given all the fixed entries, later ones included.
        history : {"auto", "sampled", "filtered"}
            Whether links read binary hidden states or their probabilities. The default is
            "sampled", except for greyscale data.
        inputs : sequence, optional
            The covariates of the prefix and then of the new frames.
        lookahead : int or "auto"
            How many later frames of `clamp` inform a frame. With 0, none does.
        temperature : float
            Divides the energy of each new frame. Values below 1 favour likely frames.
        gibbs_steps : int or "auto"
            Gibbs sweeps for each frame.
        random_state : int or Generator, optional
            By default the estimator's, so a seeded model repeats its draws.

        Returns
        -------
        array or DataFrame
            `n_frames` x columns. A single sample is a DataFrame if `clamp` or `prefix` is one, or
            if there is no prefix and the model has labels.

        Examples
        --------
        >>> songs = trbm.datasets.chord_songs(4)
        >>> model = trbm.TRBM(6, lags=1, epochs=2).fit(songs)
        >>> model.sample(32, n_samples=5, prefix=songs[0][:8]).shape
        (5, 32, 88)
        """
        fitted, n_frames = self._fitted, whole_number("n_frames", n_frames, 1)
        given = Continuation.read(prefix, clamp, inputs, fitted.columns, n_frames)
        options = core_options(
            n_frames=n_frames,
            n_samples=n_samples,
            history=history,
            lookahead=lookahead,
            temperature=temperature,
            gibbs_steps=gibbs_steps,
        )
        with self._running(self._draws(random_state)) as run:
            return given.restore(fitted.model.sample(*given.views(), run, **options), n_samples)

    def forecast(
        self,
        x: Any,
        horizon: int,
        *,
        lengths: Any = None,
        inputs: Any = None,
        n_samples: int | Auto = "auto",
        gibbs_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """Draw possible futures of a sequence.

        Parameters
        ----------
        x : data
            The past: one or several sequences, in any form that `fit` takes.
        horizon : int
            The number of frames to forecast.
        lengths : list of int, optional
            Cuts the rows of `x` into sequences.
        inputs : data, optional
            The covariates of the past and of the horizon.
        n_samples : int or "auto"
            The number of paths; 500 by default. More give steadier quantiles.
        gibbs_steps : int or "auto"
            Gibbs sweeps for each frame.
        random_state : int or Generator, optional
            By default the estimator's, so a seeded model repeats its draws.

        Returns
        -------
        Forecast or list of Forecast
            On the timestamps that follow `x`, if it has them. Several sequences give a list, but a
            (series, time) table gives one `Forecast` for all its series.

        Examples
        --------
        >>> table = trbm.datasets.plant_sensors()[:"2024-01-20"]
        >>> forecast = trbm.TRBM(4, lags=2, epochs=3).fit(table).forecast(table, horizon=24)
        >>> forecast.samples.shape, str(forecast.quantile(0.9).index[0])
        ((500, 24, 3), '2024-01-21 00:00:00')
        """
        fitted, horizon = self._fitted, whole_number("horizon", horizon, 1)
        data = Dataset.read(x, lengths, inputs, fitted.columns, "x", horizon)
        options = core_options(horizon=horizon, n_samples=n_samples, gibbs_steps=gibbs_steps)
        count, futures = len(data.sequences), list[tuple[Array, Array]]()

        def report(stage: str, done: float, total: float) -> None:
            progress(stage, len(futures) + done / max(total, 1), count)

        with Progress(self.verbose) as progress:
            first = seed_from(self._draws(random_state)) or 0
            for number in range(count):
                seed = (first + number * 0x9E3779B97F4A7C15) % 2**64  # a seed per sequence
                run = self._run(seed, report if progress.shown else None)
                futures.append(fitted.model.forecast(*data.views_of(number), run, **options))
        return data.restore_futures(futures, forecast_of, fitted.model.columns())

    def stream(self) -> Stream:
        """Start to filter, score and predict a live sequence, one frame at a time.

        Returns
        -------
        Stream
            A new stream, at the start of a sequence.

        Examples
        --------
        >>> song = trbm.datasets.chord_songs(1)[0]
        >>> model = trbm.TRBM(6, lags=1, epochs=2).fit(song)
        >>> stream = model.stream()
        >>> np.array_equal([stream.step(frame) for frame in song], model.filter(song))
        True
        """
        fitted = self._fitted
        return Stream(fitted.model, fitted.columns, self.n_threads or 0)

    def detector(
        self,
        held_out: Any,
        false_alarm_rate: float = 0.01,
        *,
        window: int | Auto = "auto",
        lengths: Any = None,
        inputs: Any = None,
    ) -> Detector:
        """Calibrate alarms for a live sequence.

        Parameters
        ----------
        held_out : sequences
            Normal data that the model was not fitted to.
        false_alarm_rate : float
            About this share of normal rows is flagged.
        window : int or "auto"
            The longest average that is watched, in rows; 64 by default. 1 judges each row alone.
        lengths, inputs : optional
            The lengths and covariates of `held_out`, as for `fit`.

        Returns
        -------
        Detector
            Its `step(frame)` says whether that row is anomalous, and which column is to blame.
        """
        model = copy.copy(self)  # a snapshot, in case another thread refits
        data = Dataset.read(held_out, lengths, inputs, model._fitted.columns, "held_out")
        options = core_options(false_alarm_rate=false_alarm_rate, window=window)
        with self._running() as run:
            return Detector(_core.Detector(model._with_description(), data.view(), run, **options))

    # The fitted model

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return self._fitted.model.n_visible()

    @property
    def n_hidden_(self) -> int:
        """The number of hidden units, of the top layer in a stack."""
        return self._fitted.model.n_hidden()

    @property
    def n_inputs_(self) -> int:
        """The number of covariates."""
        return self._fitted.model.n_inputs()

    @property
    def feature_names_in_(self) -> Array:
        """The column names as strings. It exists only after a fit to a DataFrame."""
        if (names := self._fitted.columns.names) is None:
            raise AttributeError("feature_names_in_ exists only after fitting to a DataFrame")
        return np.array(names, object)

    @property
    def visible_(self) -> list[str]:
        """Each column's kind: binary, gaussian, angle, count, positive, bounded or categorical."""
        return [name_of(column) for column in self._fitted.model.columns()]

    @property
    def labels_(self) -> dict[str, list[Any]]:
        """Each categorical column's labels, in the order of the codes that arrays hold."""
        return {name: list(labels) for name, labels in self._fitted.columns.labels.items()}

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
        """One dict per epoch: `epoch`, `updates`, `reconstruction_error`, `validation_score`.

        In a stack, each also has its `layer`.
        """
        return self._fitted.history

    @property
    def wild_cells_(self) -> list[tuple[int, int, int]]:
        """The (sequence, frame, column) of each gross outlier that the last fit read as missing."""
        fitted = self._fitted
        return (fitted.layers[0]._fitted if fitted.layers else fitted).wild_cells

    @property
    def metadata_(self) -> Record:
        """JSON values of your own, which are saved with the model. `fit` empties it."""
        return self._fitted.metadata

    @metadata_.setter
    def metadata_(self, metadata: Record) -> None:
        with training_lock(self):
            self._state = replace(self._fitted, metadata=metadata)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of `transform`.

        Parameters
        ----------
        input_features : list of str, optional
            If given, they are checked against the columns that the model was fitted to.

        Returns
        -------
        array of str
            "h0", "h1" and so on.
        """
        fitted = self._fitted
        check_input_features(input_features, fitted.model.n_visible(), fitted.columns)
        return hidden_names(fitted.model.n_hidden())

    def save(self, path: PathLike) -> None:
        """Write the model file, which `trbm.load`, C++ and C read.

        Parameters
        ----------
        path : path
            The file. It is replaced atomically, so a failure leaves an earlier one as it was.
        """
        check_writable(path)
        self._with_description().save(os.fspath(path))

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    # What each kind of estimator supplies

    @property
    @abstractmethod
    def _visible(self) -> Any:
        """The argument `visible` of the layer that reads the data."""

    @abstractmethod
    def _fit(self, data: TrainingData, options: FitOptions) -> None: ...

    @abstractmethod
    def _partial_fit(self, data: TrainingData) -> None: ...

    @abstractmethod
    def _describe(self, fitted: Fitted) -> Record:
        """The JSON description that is saved with the model."""

    # Shared steps

    @property
    def _fitted(self) -> Fitted:
        """The current fit. Read it only once per call, since another thread may replace it."""
        if (fitted := self._state) is None:
            raise not_fitted(f"this {type(self).__name__} is not fitted yet; call fit first")
        return fitted

    def _snapshot(self, X: Any, lengths: Any, inputs: Any) -> tuple[Dataset, _core.Model]:
        """The data and the model, from one fit even if another thread is training."""
        fitted = self._fitted
        data = Dataset.read(X, lengths, inputs, fitted.columns)
        self._check_width(data, fitted)
        return data, fitted.model

    def _check_width(self, data: Dataset, fitted: Fitted) -> None:
        """Raise scikit-learn's error for one matrix. The core checks lists of sequences."""
        width, expected = width_of_matrix(data), fitted.model.n_visible()
        if width not in (None, expected):
            raise ValueError(
                f"X has {width} features, but {type(self).__name__} is expecting {expected} "
                "features as input, one for each of its columns"
            )

    def _with_description(self, trainer_state: bytes = b"") -> _core.Model:
        fitted = self._fitted
        return fitted.model.with_attachment(_attachment.pack(self._describe(fitted), trainer_state))

    def _draws(self, random_state: RandomState) -> RandomState:
        return self.random_state if random_state is None else random_state

    def _run(
        self,
        random_state: RandomState,
        listener: Callable[[str, float, float], None] | None,
        threads: int = 0,
    ) -> _core.Run:
        if self.n_threads is not None:
            threads = whole_number("n_threads", self.n_threads, 1)
        return _core.Run(threads, seed_from(random_state), listener)

    @contextmanager
    def _running(self, random_state: RandomState = None) -> Iterator[_core.Run]:
        with Progress(self.verbose) as progress:
            yield self._run(random_state, progress if progress.shown else None)

    @contextmanager
    def _running_on(
        self, cluster: Cluster, random_state: RandomState
    ) -> Iterator[tuple[_core.Run, Progress]]:
        """Like `_running`, with this rank's share of the cores. Only rank 0 shows progress."""
        with Progress(cluster.rank == 0 and self.verbose) as progress:
            listener = progress if progress.shown else None
            yield self._run(random_state, listener, cluster.threads), progress
