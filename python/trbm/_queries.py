"""The questions that a fitted model answers.

`X` is one sequence (a 2-D array, sparse matrix or DataFrame), a 3-D array or a list of sequences;
`lengths` cuts one sequence into several, and `inputs` are known inputs in the form of `X`.
Estimates use a fixed seed unless given one. New frames follow the estimator's `random_state`.
"""

import warnings
from typing import Any, Literal

import numpy as np

from trbm._arguments import Auto, RandomState, core_options, whole_number
from trbm._estimator import Estimator
from trbm._results import Estimate, Forecast
from trbm._stream import Stream
from trbm.data import Dataset, Frames, Sequence, check_unused_target, view_of

History = Literal["filtered", "sampled"]


def _warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


class Queries(Estimator):
    def _read(self, X: Any, lengths: Any, inputs: Any) -> Dataset:
        return Dataset.read(X, lengths, inputs, self._fitted.columns)

    def _draws(self, random_state: RandomState) -> RandomState:
        return self.random_state if random_state is None else random_state

    def filter(
        self, X: Any, *, lengths: Any = None, inputs: Any = None, random_state: RandomState = None
    ) -> Any:
        """Hidden probabilities. Row t depends on rows 0..t only."""
        data = self._read(X, lengths, inputs)
        with self._running(random_state) as run:
            return data.restore(self._fitted.model.filter(data.view(), run), "hidden")

    transform = filter

    def predict(
        self, X: Any, *, lengths: Any = None, inputs: Any = None, random_state: RandomState = None
    ) -> Any:
        """E[v_t | v_<t] for every row. Row t depends on rows 0..t-1 only."""
        data, model = self._read(X, lengths, inputs), self._fitted.model
        predict = model.predict32 if data.dtype == np.float32 else model.predict64
        with self._running(random_state) as run:
            return data.restore(predict(data.view(), run), "visible")

    def denoise(
        self, X: Any, *, lengths: Any = None, inputs: Any = None, random_state: RandomState = None
    ) -> Any:
        """Each frame reconstructed from its filtered state."""
        data, model = self._read(X, lengths, inputs), self._fitted.model
        denoise = model.denoise32 if data.dtype == np.float32 else model.denoise64
        with self._running(random_state) as run:
            return data.restore(denoise(data.view(), run), "visible")

    def log_likelihood(
        self,
        X: Any,
        history: History = "filtered",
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

        It is exact where a layer can be enumerated. Otherwise annealing grows longer, up to
        `max_steps`, until both directions agree within `tolerance`. `max_frames` scores a random
        subset. `history="sampled"` gives the TRBM's marginal likelihood, by `particles`; if they
        need annealing, work past `budget` core-seconds (60) is refused.
        """
        data = self._read(X, lengths, inputs)
        options = core_options(
            tolerance=tolerance, max_steps=max_steps, particles=particles, budget=budget
        )
        with self._running(random_state) as run:
            value, stderr, lower, exact, per_frame, messages = self._fitted.model.log_likelihood(
                data.view(), run, history=history, max_frames=max_frames, **options
            )
        _warn(messages)
        return Estimate(value, stderr, lower, exact, data.restore(per_frame, "scores"))

    def score(self, X: Any, y: Any = None, **options: Any) -> float:
        """The value of `log_likelihood`, whose keywords it takes. `y` is ignored."""
        check_unused_target(X, y)
        value = self.log_likelihood(X, **options).value
        if np.isnan(value):
            raise ValueError("every entry is missing, so there is nothing to score")
        return value

    def score_samples(self, X: Any, **options: Any) -> Any:
        """`log_likelihood` of each frame: low is anomalous, and an empty frame is NaN."""
        return self.log_likelihood(X, **options).per_frame

    def pseudo_log_likelihood(self, X: Any, *, lengths: Any = None, inputs: Any = None) -> float:
        """The sum over columns of log p(column | the others, the past), mean per frame."""
        data = self._read(X, lengths, inputs)
        with self._running() as run:
            return self._fitted.model.pseudo_log_likelihood(data.view(), run)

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
        """P(h_t = 1 | the whole sequence) under the TRBM as defined; see `log_likelihood`."""
        data = self._read(X, lengths, inputs)
        options = core_options(particles=particles, budget=budget)
        with self._running(random_state) as run:
            hidden, messages = self._fitted.model.smooth(data.view(), run, **options)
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
        """`X` with each NaN replaced by its posterior mean, seeing `lookahead` later frames.

        With `return_std`, a pair whose second part is each entry's standard deviation.
        """
        data = self._read(X, lengths, inputs)
        options = core_options(lookahead=lookahead, particles=particles)
        with self._running(random_state) as run:
            mean, std = self._fitted.model.impute(data.view(), run, **options)
        filled = data.restore(mean.astype(data.dtype, copy=False), "filled")
        if not return_std:
            return filled
        return filled, data.restore(std.astype(data.dtype, copy=False), "visible")

    def sample(
        self,
        n_frames: int,
        n_samples: int | None = None,
        prefix: Any = None,
        clamp: Any = None,
        history: History = "sampled",
        *,
        inputs: Any = None,
        temperature: float = 1.0,
        gibbs_steps: int | Auto = "auto",
        random_state: RandomState = None,
    ) -> Any:
        """New frames that follow `prefix`, with a leading axis if `n_samples` is given.

        `clamp` is `n_frames` by features, NaN where free. `inputs` cover the prefix and then the
        new frames. One sample is a DataFrame if `clamp` or `prefix` is.
        """
        n_frames, columns = whole_number("n_frames", n_frames, 1), self._fitted.columns
        past = Sequence.read([] if prefix is None else prefix, columns.names, "prefix")
        fixed = None if clamp is None else Sequence.read(clamp, columns.names, "clamp")
        if fixed and len(fixed.frames) != n_frames:
            raise ValueError(f"clamp has {len(fixed.frames)} frames, but n_frames is {n_frames}")
        known: Frames | None = None
        if inputs is not None:
            given = Sequence.read(inputs, columns.input_names, "inputs", timed=False)
            known = past.align(given, "inputs", n_frames)
        views = view_of(past.frames), view_of(fixed.frames if fixed else None), view_of(known)
        options = core_options(
            n_samples=n_samples, history=history, temperature=temperature, gibbs_steps=gibbs_steps
        )
        with self._running(self._draws(random_state)) as run:
            frames = self._fitted.model.sample(*views, run, n_frames=n_frames, **options)
        labelled = fixed if fixed and fixed.table is not None else past
        if n_samples is not None:
            return labelled.in_own_order(frames).reshape(n_samples, n_frames, -1)
        return (
            labelled.restore(frames, "visible") if labelled is fixed else past.continue_with(frames)
        )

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
        """A `Forecast` of the `horizon` frames after `x`; a list of them for several sequences.

        `inputs` cover `x` and then the horizon.
        """
        horizon = whole_number("horizon", horizon, 1)
        data = Dataset.read(x, lengths, inputs, self._fitted.columns, "x", horizon)
        options = core_options(horizon=horizon, n_samples=n_samples, gibbs_steps=gibbs_steps)
        forecasts = []
        with self._running(self._draws(random_state)) as run:
            for number, past in enumerate(data.sequences):
                known = view_of(data.inputs[number] if data.inputs else None)
                mean, paths = self._fitted.model.forecast(
                    view_of(past.frames), known, run, **options
                )
                paths = past.in_own_order(paths).reshape(-1, *mean.shape)
                forecasts.append(Forecast(past.continue_with(mean), paths))
        return forecasts[0] if data.form == "single" else forecasts

    def stream(self) -> Stream:
        """State for filtering, scoring and predicting one sequence frame by frame."""
        return Stream(self._fitted.model, self._fitted.columns)
