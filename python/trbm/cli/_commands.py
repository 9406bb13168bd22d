"""The commands that put a question to a fitted model."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from trbm import analysis, plot
from trbm.cli._console import Result
from trbm.cli._inputs import ARRAYS, MIDI, Reader, Recording, frames_of
from trbm.cli._models import Model, column_names, load
from trbm.cli._outputs import Output, as_table, save_picture

_MOST_PLOTTED = 6  # columns in one picture


def _start(args: Namespace) -> tuple[Model, list[Recording], Output]:
    model = load(args)
    reader = Reader(args, model)
    recordings = reader.read(args.files)
    return (
        model,
        recordings,
        Output(args, len(recordings), reader.frames_per_beat, column_names(model)),
    )


def score(args: Namespace) -> Result:
    model = load(args)
    reader = Reader(args, model)
    sequences = frames_of(reader.read(args.files))
    normal = frames_of(reader.read(args.normal, "valid")) if args.normal else None
    output = Output(args, len(sequences), reader.frames_per_beat) if args.output else None
    estimate = model.log_likelihood(
        sequences, args.history, args.max_frames, random_state=args.seed
    )
    result: Result = {
        "log_likelihood": estimate.value,
        "stderr": estimate.stderr,
        "lower": estimate.lower,
        "exact": estimate.exact,
        "frames": sum(int(np.isfinite(scores).sum()) for scores in estimate.per_frame),
    }
    per_row, shown = {"log_likelihood": estimate.per_frame}, estimate.per_frame[0]
    if normal:
        found = analysis.find_anomalies(
            model, sequences, normal, args.false_alarm_rate, random_state=args.seed or 0
        )
        flags = [flagged.astype(np.int8) for flagged in found.anomalous]
        per_row = {"log_likelihood": found.score, "threshold": found.threshold, "anomalous": flags}
        shown = analysis.Anomalies(found.score[0], found.threshold[0], found.anomalous[0])
        result["anomalous_frames"] = sum(int(flagged.sum()) for flagged in flags)
    save_picture(args, partial(plot.anomalies, shown))
    if not output:
        return result
    tables = [{name: parts[i] for name, parts in per_row.items()} for i in range(len(sequences))]
    return output.write(list(map(as_table, tables)), **result)


def filter_(args: Namespace) -> Result:
    model, recordings, output = _start(args)
    hidden = model.filter(frames_of(recordings), random_state=args.seed)
    save_picture(args, partial(plot.hidden_activity, hidden[0]))
    output.names = [f"h{unit}" for unit in range(model.n_hidden_)]
    return output.write(hidden, frames=sum(map(len, hidden)))


def denoise(args: Namespace) -> Result:
    model, recordings, output = _start(args)
    cleaned = model.denoise(frames_of(recordings), random_state=args.seed)
    return output.write(cleaned, recordings, frames=sum(map(len, cleaned)))


def impute(args: Namespace) -> Result:
    model, recordings, output = _start(args)
    sequences = frames_of(recordings)
    lookahead: Any = "auto" if args.lookahead is None else args.lookahead
    filled, std = model.impute(sequences, lookahead, return_std=True, random_state=args.seed)
    gaps = [np.isnan(np.asarray(frames)).sum(axis=0) for frames in sequences]
    worst = np.argsort(-gaps[0], kind="stable")[: min(_MOST_PLOTTED, np.count_nonzero(gaps[0]))]
    save_picture(args, partial(plot.gaps, sequences[0], filled[0], std=std[0]), worst.tolist())
    return output.write(filled, recordings, filled_cells=int(np.sum(gaps)))


def forecast(args: Namespace) -> Result:
    if not 0 < args.band < 100:
        raise ValueError(f"--band must lie between 0 and 100, not {args.band:g}")
    model, recordings, output = _start(args)
    forecasts = model.forecast(frames_of(recordings), args.horizon, random_state=args.seed)
    columns = range(min(model.n_features_in_, _MOST_PLOTTED))
    save_picture(args, partial(plot.forecast, forecasts[0], recordings[0].frames), columns)
    if args.output and args.output.suffix.lower() in MIDI + ARRAYS:  # no names to tell bands by
        return output.write([one.mean for one in forecasts], horizon=args.horizon)
    tables = []
    for one, past in zip(forecasts, recordings, strict=True):
        parts = {"": one.mean}
        parts |= {
            f" {q:g}%": one.quantile(q / 100) for q in (50 - args.band / 2, 50 + args.band / 2)
        }
        mean, *bands = (
            as_table(part, output.names, start=len(past.frames)).add_suffix(suffix)
            for suffix, part in parts.items()
        )
        tables.append(mean.join(bands))
    return output.write(tables, horizon=args.horizon)


def sample(args: Namespace) -> Result:
    model = load(args)
    reader = Reader(args, model)
    output = Output(args, args.samples, reader.frames_per_beat, column_names(model))
    prefix = clamp = None
    if args.prefix:
        prefix = _one_sequence(reader, args.prefix)
        prefix = getattr(prefix, "iloc", prefix)[: args.prefix_frames]
    if args.clamp:
        clamp = _one_sequence(reader, args.clamp)
        clamp = getattr(clamp, "iloc", clamp)[: args.frames]
        if args.clamp.suffix.lower() in MIDI:
            clamp = analysis.melody_clamp(clamp)
    n_frames = args.frames if args.frames is not None else 100 if clamp is None else len(clamp)
    # A model keeps the seed that it was trained with, which would give one piece for ever.
    seed = np.random.default_rng(args.seed)
    drawn = [
        model.sample(
            n_frames,
            None,
            prefix,
            clamp,
            args.history,
            temperature=args.temperature,
            random_state=seed,
        )
        for _ in range(args.samples)
    ]
    if prefix is not None and args.output and args.output.suffix.lower() in MIDI:
        drawn = [np.concatenate([prefix, frames]) for frames in drawn]
    return output.write(drawn, frames=n_frames)


def _one_sequence(reader: Reader, path: Path) -> Any:
    sequences = frames_of(reader.read([path]))
    if len(sequences) != 1:
        raise ValueError(f"{path} holds {len(sequences)} sequences, and one is needed")
    return sequences[0]
