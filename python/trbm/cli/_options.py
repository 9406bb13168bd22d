"""Groups of options that several commands share."""

import csv
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from fractions import Fraction
from pathlib import Path


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not {text!r}")
    return int(text)


def lags(text: str) -> int | list[int] | dict[str, int | list[int]]:
    if "=" not in text:
        return _lag_list(text)
    links = (link.split("=") for link in text.split())
    return {name: _lag_list(listed) for name, listed in links}


def _lag_list(text: str) -> int | list[int]:
    return [int(lag) for lag in text.split(",") if lag] if "," in text else int(text)


def fraction(text: str) -> float:
    try:
        return float(Fraction(text))
    except ZeroDivisionError as error:
        raise ValueError(text) from error


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


def add_running(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--seed", type=int, help="the same seed gives the same result")
    add("--threads", type=count, metavar="N", help="default: all usable cores")
    add("--progress", action=BooleanOptionalAction, help="on stderr (default: on a terminal)")
    add("--json", action="store_true", help="print the result as JSON")


def add_reading(parser: ArgumentParser) -> None:
    about = "fit stores these in the model, so later commands need them only to differ"
    add = parser.add_argument_group("reading files", about).add_argument
    for name, text in (
        ("--time", "the column or columns that tell the time (default: found)"),
        ("--columns", "model only these (default: all that hold measurements)"),
        ("--drop", "ignore these columns"),
    ):
        add(name, type=_names, action="extend", metavar="A,B", help=text)
    add("--no-time", dest="time", action="store_const", const=[], help="rows are consecutive")
    add("--missing", action="append", metavar="VALUE", help="a marker such as -200; repeatable")
    add("--dayfirst", action=BooleanOptionalAction, help="how to read 01/02/2024")
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',': how to read 1,234")
    add("--encoding", metavar="NAME", help="of text files (default: UTF-8)")
    add("--frames-per-beat", type=count, metavar="N", help="of MIDI files (default: 4)")
    add("--bin-width", type=fraction, metavar="TIME", help="read (unit, time) spikes; 0.02 or 1/30")
    add("--trials", type=Path, metavar="FILE", help="start and stop of each trial; not stored")
    add("--split", metavar="NAME", help="the array to read from an .npz file; not stored")


def add_output(parser: ArgumentParser, default: str = "CSV on stdout") -> None:
    text = f".csv, .tsv, .parquet, .npy, .npz or .mid (default: {default})"
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help=text)
    parser.add_argument("--tempo", type=float, default=120, help="of written MIDI (default: 120)")


def add_plot(parser: ArgumentParser, subject: str) -> None:
    parser.add_argument("--plot", type=Path, metavar="FILE", help=f"draw {subject}")


def add_history(parser: ArgumentParser, default: str) -> None:
    text = f"what links from hidden units read (default: {default})"
    parser.add_argument("--history", choices=["filtered", "sampled"], default=default, help=text)
