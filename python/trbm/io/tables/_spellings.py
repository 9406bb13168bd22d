"""How people spell numbers, dates, times of day and missing values, as regular expressions."""

import re

MISSING = ("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "#n/a", "<na>", "-", "--", "?")
_APOSTROPHES = "'\u2019"  # Swiss thousands


def number(decimal: str) -> str:
    """A number with this decimal mark, and perhaps the other mark between its thousands."""
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} {_APOSTROPHES}]\d{{3}})+)"
    return rf"[+-]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"


_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?i)(?:[a-z]{3,9},? )?(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/.]\d\d?[-/.]\d\d(?:\D|$)"
    r"|\d{4}[-/]\d\d$|\d\d?/\d{4}$|\d{4}-?Q[1-4]$|\d{8}[T ]\d\d"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /]?\d)"
)
CLOCK = (
    r"(?i)(?P<hour>\d{1,3})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?(?P<zone>(?:Z|UTC|GMT)?(?:[+-]\d\d(?::?\d\d)?)?)"
)

NUMBER = re.compile(rf"\(?\u2212?(?:{number('.')}|{number(',')})[-)]?")
_TIME = (re.compile(DATE), re.compile(CLOCK + "$"), re.compile(r"\d+ days? "))


def is_value(cell: str) -> bool:
    """Whether a cell is data, as opposed to a name."""
    return (
        NUMBER.fullmatch(cell.replace("\xa0", " ").replace("\u202f", " ")) is not None
        or any(pattern.match(cell) for pattern in _TIME)
        or cell.lower() in ("true", "false")
    )
