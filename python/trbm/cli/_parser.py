"""The commands and their arguments."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import trbm
from trbm.cli import _commands, _demo, _fit, _generating, _models, _monitoring
from trbm.cli import _options as options
from trbm.cli._console import Result

_EXAMPLES = """\
trbm demo
trbm fit sensors.csv --missing -200 -o air.safetensors
trbm impute air.safetensors sensors.csv -o filled.csv
trbm fit songs/ -o songs.safetensors
trbm sample songs.safetensors --frames 256 -o new.mid"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, examples: str, **settings: Any) -> None:
        epilog = "examples:" + "".join(f"\n  {line}" for line in examples.splitlines())
        layout = argparse.RawDescriptionHelpFormatter
        super().__init__(epilog=epilog, formatter_class=layout, allow_abbrev=False, **settings)
        # By default, argparse mistakes values such as -9.99e2, -999,0 and -inf for options.
        self._negative_number_matcher = re.compile(r"-(\.?\d|inf|nan)", re.IGNORECASE)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"trbm: error: {message} (see {self.prog} --help)\n")


class _Print(argparse.Action):
    """Print `const()` and exit. It is called only if the option is given."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        print(self.const())
        parser.exit()


def make_parser() -> argparse.ArgumentParser:
    about = "Temporal Restricted Boltzmann Machines for tables, arrays, MIDI, BVH and spikes."
    parser = _Parser(prog="trbm", description=about, examples=_EXAMPLES)
    for name, answer, text in (
        ("--version", lambda: f"trbm {trbm.__version__}", "print the version"),
        ("--cmake-dir", trbm.cmake_dir, "print the folder that find_package(trbm) needs"),
    ):
        parser.add_argument(name, action=_Print, nargs=0, const=answer, help=text)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], Result], usage: str, about: str, *shown: str
    ) -> argparse.ArgumentParser:
        sub: argparse.ArgumentParser = commands.add_parser(
            name,
            help=about,
            description=about,
            usage=f"trbm {name} {usage} [options]",
            prog=f"trbm {name}",
            examples="\n".join(f"trbm {name} {example}" for example in shown),
        )
        sub.set_defaults(run=run)
        if usage.startswith("MODEL"):
            sub.add_argument("model", type=Path, metavar="MODEL", help="a file from trbm fit")
        if "FILE..." in usage:
            text = "tables, arrays, MIDI, BVH, spikes, or folders of them; - is a table on stdin"
            sub.add_argument("files", type=Path, nargs="+", metavar="FILE", help=text)
        if name not in ("demo", "info", "monitor"):
            options.add_reading(sub)
        options.add_running(sub)
        return sub

    for add in (
        _add_demo,
        _add_fit,
        _add_info,
        _add_score,
        _add_monitoring,
        _add_sample,
        _add_forecasts,
        _add_edits,
    ):
        add(command)
    return parser


Command = Callable[..., argparse.ArgumentParser]


def _add_demo(command: Command) -> None:
    about = "learn videos of bouncing balls, and animate the result"
    add = command("demo", _demo.demo, "[-o GIF]", about, "-o balls.gif").add_argument
    add("-o", "--output", type=Path, default="trbm-demo.gif", help="default: %(default)s")
    add("--videos", type=options.count, default=2500, help="to train on (default: %(default)s)")


def _add_fit(command: Command) -> None:
    parser = command(
        "fit",
        _fit.fit,
        "FILE... -o MODEL",
        "train a model",
        "sensors.csv --missing -200 -o air.safetensors",
        "sales.csv --inputs price,holiday --calendar -o sales.safetensors",
        "spikes.txt --bin-width 0.02 --hidden 16 --lags hh=1 -o cells.safetensors",
        "songs/ --config recipe.toml --seed 0 --resume -o songs.safetensors",
    )
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="MODEL", help="the file to write")
    add(
        "--config", type=Path, metavar="TOML", help="the estimator's arguments; options overrule it"
    )
    add("--hidden", dest="n_hidden", type=options.count, metavar="N", help="hidden units")
    add("--lags", type=options.lags, help="a count, a list such as 1,2,24, or 'vv=1,2 own=24'")
    text = "binary, gaussian, angle, count, positive, bounded(0:1), categorical; or A=KIND,B=KIND"
    add("--visible", type=options.kinds, metavar="KIND", help=text)
    add("--epochs", type=options.count, metavar="N", help="default: stop on held-out frames")
    add("--recurrent", action="store_true", help="train an RTRBM")
    add("--inputs", type=options.names, action="extend", metavar="A,B", help="covariate columns")
    add("--calendar", action="store_true", help="add the hour, day and season as covariates")
    text = "also learn each piece up to N semitones higher and lower"
    add("--transpose", type=int, choices=range(13), default=0, metavar="N", help=text)
    add("--validation", type=Path, action="append", metavar="FILE", help="held out; repeatable")
    add("--checkpoint", type=Path, metavar="PATH", help="default: MODEL.checkpoint, while training")
    add("--checkpoint-interval", type=float, default=60.0, metavar="SECONDS", help="default: 60")
    add("--resume", action="store_true", help="go on from the checkpoint of the same command")
    add("--mpi", action="store_true", help="under mpiexec, share the data among the ranks")
    options.add_plot(parser, "the learning curve")


def _add_info(command: Command) -> None:
    example = "cells.safetensors --plot assemblies.png"
    parser = command("info", _models.info, "MODEL", "describe a model", example)
    options.add_plot(parser, "the weights; for spikes, the assemblies and their interactions")


def _add_score(command: Command) -> None:
    parser = command(
        "score",
        _commands.score,
        "MODEL FILE...",
        "log-likelihood in nats per frame, and anomalies",
        "songs.safetensors held-out/ --json",
        "air.safetensors may.csv --normal april.csv -o scores.csv",
    )
    options.add_output(parser, "no scores per frame")
    add = parser.add_argument
    add("--normal", type=Path, action="append", metavar="FILE", help="held out, to calibrate on")
    options.add_alarms(parser)
    add("--max-frames", type=options.count, metavar="N", help="score a random subset")
    options.add_history(parser, "filtered")
    options.add_plot(parser, "the first sequence's scores")


def _add_monitoring(command: Command) -> None:
    parser = command(
        "calibrate",
        _monitoring.calibrate,
        "MODEL FILE... -o DETECTOR",
        "make a detector from held-out normal data",
        "air.safetensors april.csv -o air.detector",
    )
    text = "the file to write"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DETECTOR", help=text)
    options.add_alarms(parser)

    about = "judge each row of stdin as it arrives"
    example = "air.detector --state air.state < live.csv"
    add = command("monitor", _monitoring.monitor, "DETECTOR", about, example).add_argument
    add("detector", type=Path, metavar="DETECTOR", help="a file from trbm calibrate")
    text = "go on from this file if it exists, and write it on exit"
    add("--state", type=Path, metavar="FILE", help=text)


def _add_sample(command: Command) -> None:
    parser = command(
        "sample",
        _generating.sample,
        "MODEL",
        "draw new frames",
        "songs.safetensors --prefix primer.mid --frames 256 -o continued.mid",
        "songs.safetensors --clamp melody.mid -o harmonised.mid",
        "dance.safetensors --prefix salsa.bvh -o more.bvh --plot poses.png",
        "dance.safetensors --prefix crouch.bvh --until leap.bvh --frames 30 -o between.bvh",
    )
    options.add_output(parser)
    add = parser.add_argument
    add("-n", "--frames", type=options.count, metavar="N", help="default: 100, or the clamp's")
    add("--samples", type=options.count, default=1, metavar="N", help="sequences to draw")
    add("--prefix", type=Path, metavar="FILE", help="frames to go on from")
    add("--prefix-frames", type=options.count, metavar="N", help="use only the prefix's first N")
    add("--clamp", type=Path, metavar="FILE", help="values to keep, or a MIDI melody to harmonise")
    add("--until", type=Path, metavar="FILE", help="frames to arrive at, after the new ones")
    add("--temperature", type=float, default=1.0, help="below 1 is more cautious")
    options.add_future(parser)
    options.add_history(parser, "auto")
    options.add_plot(parser, "the first sample, as poses or as a raster")


def _add_forecasts(command: Command) -> None:
    parser = command(
        "forecast",
        _generating.forecast,
        "MODEL FILE...",
        "means and bands of the next frames",
        "air.safetensors may.csv --horizon 48",
        "sales.safetensors sales.csv --future plans.csv",
    )
    options.add_output(parser)
    add = parser.add_argument
    add("--horizon", type=options.count, help="frames (default: the rows of --future, or 24)")
    add("--band", type=float, default=90, help="per cent covered (default: 90)")
    options.add_future(parser)
    options.add_plot(parser, "fans for the first columns")

    about = "rolling forecasts on held-out frames, scored beside naive ones"
    example = "air.safetensors may.csv --horizon 24 --plot errors.png"
    parser = command("backtest", _commands.backtest, "MODEL FILE...", about, example)
    add = parser.add_argument
    add("--horizon", type=options.count, default=24, help="frames (default: 24)")
    text = "of the first forecast: a share, a frame's number or a date (default: 0.5)"
    add("--start", type=options.start, default=0.5, help=text)
    add(
        "--period",
        type=options.count,
        metavar="N",
        help="of the seasonal forecast (default: found)",
    )
    add("--origins", type=options.count, default=50, metavar="N", help="forecasts (default: 50)")
    add("--column", metavar="NAME", help="score one, in its own unit (default: all, standardised)")
    options.add_plot(parser, "error, CRPS and coverage by step ahead")


def _add_edits(command: Command) -> None:
    def add(name: str, run: Any, about: str, example: str) -> argparse.ArgumentParser:
        parser = command(name, run, "MODEL FILE...", about, f"air.safetensors may.csv {example}")
        options.add_output(parser)
        return parser

    parser = add("impute", _commands.impute, "fill in missing values", "-o filled.csv")
    parser.add_argument("--lookahead", type=int, metavar="N", help="later frames to use")
    options.add_plot(parser, "the columns with the most gaps")

    parser = add("filter", _commands.filter_, "hidden probabilities by frame", "-o hidden.npy")
    options.add_plot(parser, "the first sequence's hidden activity")

    parser = add("denoise", _commands.denoise, "remove measurement noise", "-o smooth.csv")
    parser.add_argument(
        "--noise", type=float, metavar="SD", help="its standard deviation (default: estimated)"
    )
