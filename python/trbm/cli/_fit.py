"""`trbm fit`."""

import os
import time
import warnings
from argparse import Namespace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import trbm
from trbm import plot
from trbm._kinds import summary
from trbm._optional import require
from trbm.cli._console import Result, complain, note
from trbm.cli._models import Model, apply_run_options, last_time
from trbm.cli._outputs import check_destinations, check_picture, save_picture
from trbm.cli._preparing import hold_out, transposed, without_calibration
from trbm.cli._signals import stopping_between_epochs
from trbm.cli.reading import Reader, Recording, frames_of

_SETTINGS = ("n_hidden", "lags", "visible", "epochs")
# MPI_Abort discards output that mpiexec has not yet forwarded, so wait this long before it.
_SECONDS_TO_RELAY = 1


def fit(args: Namespace) -> Result:
    if not args.mpi:
        return _fit(args, None)
    comm = require("mpi4py.MPI", "mpi").COMM_WORLD
    try:
        return _fit(args, comm)
    except Exception as error:
        if comm.size > 1:  # the other ranks would wait for this one for ever
            complain(error)
            time.sleep(_SECONDS_TO_RELAY)
            comm.Abort(1)
        raise


def share(sequences: list[Any], rank: int, ranks: int) -> list[Any]:
    """One rank's data: whole sequences dealt by length or, if too few, a slice of each."""
    if len(sequences) >= ranks:
        longest_first = sorted(range(len(sequences)), key=lambda i: -len(sequences[i]))
        return [sequences[i] for i in sorted(longest_first[rank::ranks])]
    cuts = (np.linspace(0, len(frames), ranks + 1, dtype=int) for frames in sequences)
    return [
        getattr(frames, "iloc", frames)[slice(*list(pairwise(cut))[rank])]
        for frames, cut in zip(sequences, cuts, strict=True)
    ]


def _fit(args: Namespace, comm: Any) -> Result:
    rank, ranks = (comm.rank, comm.size) if comm else (0, 1)
    checkpoint = args.checkpoint or Path(f"{args.output}.checkpoint")
    if rank == 0:
        _check_files(args, checkpoint)
    else:
        warnings.simplefilter("ignore")  # rank 0 prints the same notes
    model, reader = _estimator(args), Reader(args, quiet=rank > 0)
    train, held_out = _recordings(args, reader, model)
    inputs = reader.known.of(train + held_out) or []
    metadata: Result = {"reading": reader.remembered()}
    if until := last_time(train):
        metadata |= {"learned_until": until}

    def own(sequences: list[Any]) -> list[Any] | None:
        return share(sequences, rank, ranks) if sequences else None

    start = time.perf_counter()
    try:
        with stopping_between_epochs() as callback:
            model.fit(
                own(frames_of(train)),
                inputs=own(inputs[: len(train)]),
                validation=own(frames_of(held_out)),
                validation_inputs=own(inputs[len(train) :]),
                callback=callback,
                comm=comm,
                checkpoint=checkpoint,
                checkpoint_interval=args.checkpoint_interval,
                resume=args.resume,
            )
    except KeyboardInterrupt:
        unfinished = _unfinished(args)
        if rank == 0 and model.__sklearn_is_fitted__():
            _save(model, metadata, unfinished)
            note(f"saved the model so far as {unfinished}")
        if rank == 0 and checkpoint.exists():
            note(f"the same command with --resume goes on from {checkpoint}")
        raise
    seconds = time.perf_counter() - start
    if rank > 0:
        return {}
    _save(model, metadata, args.output)
    if args.checkpoint is None:
        checkpoint.unlink(missing_ok=True)
    save_picture(args, partial(plot.learning_curve, model))
    return {
        "frames": sum(map(len, frames_of(train))),
        "visible_units": model.n_features_in_,
        "kinds": summary(model._fitted.model.columns(), model._fitted.columns.names),
        "hidden_units": model.n_hidden_,
        "epochs": len(model.history_),
        "seconds": round(seconds, 2),
        "written": [os.fspath(args.output)],
    }


def _recordings(
    args: Namespace, reader: Reader, model: Model
) -> tuple[list[Recording], list[Recording]]:
    train = without_calibration(reader.read(args.files, "train"), reader.say)
    if args.validation:
        held_out = without_calibration(reader.read(args.validation, "valid"), reader.say)
    else:
        held_out = reader.validation_splits(args.files)
    if not args.transpose:
        return train, held_out
    # Split before transposing. Otherwise the held-out set would contain transpositions of training
    # pieces, and early stopping would come too late.
    if not held_out and model.get_params().get("epochs", "auto") == "auto":
        train, held_out = hold_out(train)
    return transposed(train, args.transpose), held_out


def _unfinished(args: Namespace) -> Path:
    return Path(args.output.with_stem(f"{args.output.stem}-interrupted"))


def _check_files(args: Namespace, checkpoint: Path) -> None:
    check_destinations(args, args.output, checkpoint)
    check_destinations(args, _unfinished(args))
    check_picture(args)
    if args.plot and args.plot.resolve() == args.output.resolve():
        raise ValueError(f"{args.plot} cannot hold both the model and the plot")
    if args.resume and not checkpoint.exists():
        note(f"note: {checkpoint} does not exist, so training starts afresh")


def _estimator(args: Namespace) -> Model:
    model = trbm.from_config(args.config) if args.config else trbm.TRBM()
    settings = {name: vars(args)[name] for name in _SETTINGS if vars(args)[name] is not None}
    if args.onsets and getattr(model, "visible", None) == "auto":
        settings.setdefault("visible", trbm.Categorical(n_labels=3))  # off, struck and held
    if isinstance(model, trbm.Stack):
        if settings or args.recurrent:
            raise ValueError("a stack takes its layers' settings from --config alone")
    elif args.recurrent:
        model = trbm.RTRBM(**model.get_params())
    if args.seed is not None:
        settings["random_state"] = args.seed
    return apply_run_options(model.set_params(**settings), args)


def _save(model: Model, metadata: Result, path: Path) -> None:
    model.metadata_ = metadata
    model.set_params(verbose="auto", n_threads=None).save(path)
