"""Calibrate a detector, and run it on rows as they arrive."""

import csv
import sys
from argparse import Namespace

from trbm.cli._console import Result
from trbm.cli._models import load
from trbm.cli._outputs import check_destinations
from trbm.cli.reading import Reader, frames_of
from trbm.cli.reading._live import LiveRows
from trbm.estimators import Detector
from trbm.io._files import check_writable


def calibrate(args: Namespace) -> Result:
    check_destinations(args, args.output)
    model = load(args)
    reader = Reader(args, model)
    normal = reader.read(args.files, "valid")
    model.metadata_ = model.metadata_ | {"reading": reader.remembered()}
    detector = model.detector(
        frames_of(normal),
        args.false_alarm_rate,
        window=args.window or "auto",
        inputs=reader.known.of(normal),
    )
    detector.save(args.output)
    return {"detector": str(args.output), "false_alarm_rate": args.false_alarm_rate}


def monitor(args: Namespace) -> Result:
    if args.state:
        check_writable(args.state)
    detector = Detector.load(args.state if args.state and args.state.exists() else args.detector)
    reading = detector._description.get("metadata", {}).get("reading", {})
    rows = LiveRows(
        sys.stdin.buffer, detector._columns, detector._detector.model().n_inputs(), reading
    )
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow([*rows.time_names, "log_likelihood", "anomalous", "evidence", "column"])
    try:
        for times, frame, inputs in rows:
            verdict = detector.step(frame, inputs)
            figures = f"{verdict.score:.6g}", int(verdict.anomalous), f"{verdict.evidence:.6g}"
            writer.writerow([*times, *figures, verdict.column])
            sys.stdout.flush()
    except ValueError as error:
        raise ValueError(f"line {rows.line}: {error}") from error
    finally:
        if args.state:
            detector.save(args.state)
    return {}
