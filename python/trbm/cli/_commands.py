"""The commands that ask a fitted model about the frames of a file."""

from argparse import Namespace
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

from trbm import analysis, plot
from trbm.cli._console import Result, note
from trbm.cli._models import MOST_PLOTTED, Model, column_names, last_time, load
from trbm.cli._outputs import Output, as_table, save_picture
from trbm.cli.reading import ARRAYS, Reader, frames_of
from trbm.data import as_codes


def _start(args: Namespace) -> tuple[Model, list[Any], dict[str, Any], Output]:
    """Load the model and the files. Also returns the query's keywords and its `Output`."""
    model = load(args)
    reader = Reader(args, model)
    recordings = reader.read(args.files)
    keywords = {"inputs": reader.known.of(recordings), "random_state": args.seed}
    output = Output(args, reader, recordings, model)
    return model, frames_of(recordings), keywords, output


def score(args: Namespace) -> Result:
    model = load(args)
    reader = Reader(args, model)
    recordings = reader.read(args.files)
    sequences, inputs = frames_of(recordings), reader.known.of(recordings)
    normal = reader.read(args.normal, "valid") if args.normal else None
    output = Output(args, reader, recordings) if args.output else None
    estimate = model.log_likelihood(
        sequences, args.history, args.max_frames, inputs=inputs, random_state=args.seed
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
            model,
            sequences,
            frames_of(normal),
            args.false_alarm_rate,
            window=args.window or "auto",
            inputs=inputs,
            held_out_inputs=reader.known.of(normal),
            random_state=args.seed or 0,
        )
        flags = [flagged.astype(np.int8) for flagged in found.anomalous]
        per_row["anomalous"] = flags
        if not (output and output.suffix in ARRAYS):  # which hold no names
            per_row |= {"evidence": found.evidence, "column": found.column}
        shown = analysis.Anomalies(*(parts[0] for parts in vars(found).values()))
        blamed = np.concatenate(found.column)[np.concatenate(found.anomalous)]
        result["anomalous_frames"] = len(blamed)
        result["most_to_blame"] = dict(Counter(map(str, blamed)).most_common(MOST_PLOTTED))
    save_picture(args, partial(plot.anomalies, shown))
    if not output:
        return result
    tables = [{name: parts[i] for name, parts in per_row.items()} for i in range(len(sequences))]
    return output.write(list(map(as_table, tables)), **result)


def backtest(args: Namespace) -> Result:
    model = load(args)
    reader = Reader(args, model)
    recordings = reader.read(args.files)
    found = analysis.backtest(
        model,
        frames_of(recordings),
        args.horizon,
        start=args.start,
        period=args.period or "auto",
        n_origins=args.origins,
        inputs=reader.known.of(recordings),
        random_state=args.seed or 0,
    )
    number, frame = found.origins[0]
    first, learned = last_time([recordings[number].part(None, frame + 1)]), model.metadata_
    if first and first <= learned.get("learned_until", ""):
        note(
            f"note: the model learned from times up to {learned['learned_until']}; if these are "
            "the same rows, the figures flatter it, so give a later --start"
        )
    column = int(args.column) if args.column and not column_names(model) else args.column
    result: Result = {"forecasts": len(found.origins), "period": found.period}
    result |= {**found.summary(column), "error_ratio": found.error_ratio_of(column)}
    save_picture(args, partial(plot.backtest, found, column))
    return result


def filter_(args: Namespace) -> Result:
    model, sequences, keywords, output = _start(args)
    hidden = model.filter(sequences, **keywords)
    save_picture(args, partial(plot.hidden_activity, hidden[0]))
    output.names = [f"h{unit}" for unit in range(model.n_hidden_)]
    return output.write(hidden, frames=sum(map(len, hidden)))


def denoise(args: Namespace) -> Result:
    model, sequences, keywords, output = _start(args)
    cleaned = model.denoise(sequences, args.noise, **keywords)
    return output.write(cleaned, rewrite=True, frames=sum(map(len, cleaned)))


def impute(args: Namespace) -> Result:
    model, sequences, keywords, output = _start(args)
    lookahead: Any = "auto" if args.lookahead is None else args.lookahead
    filled, std = model.impute(sequences, lookahead, return_std=True, **keywords)
    gaps = [np.isnan(as_codes(frames)).sum(axis=0) for frames in sequences]
    worst = np.argsort(-gaps[0], kind="stable")[: min(MOST_PLOTTED, np.count_nonzero(gaps[0]))]
    save_picture(args, partial(plot.gaps, sequences[0], filled[0], std=std[0]), worst.tolist())
    return output.write(filled, rewrite=True, filled_cells=int(np.sum(gaps)))
