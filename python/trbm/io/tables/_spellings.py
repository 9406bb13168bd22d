"""How people spell numbers, dates, times of day and missing values, as regular expressions."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

UNNAMED = "Unnamed: "
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "#n/a", "<na>", "-", "--", "?"),
    *("-nan", "nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan"),  # as C prints it
    *(".", ".."),  # as SAS, Stata and statistical offices do
)
COUNTER_NAME = re.compile(r"|no|nr|n|id|idx|index|(row|record|line|obs|seq)( ?(id|no|number))?")
SIGN = re.compile(r" ?([%$€£¥₹]) ?")  # of a cell that a spreadsheet has formatted
NUMBERS = {  # by their decimal mark; the other may stand between thousands
    mark: rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+)?"
    for mark, group in ((".", ", '\u2019"), (",", ". '\u2019"))
}
SHOWS_DECIMAL = {  # whether a line is a number in which the mark cannot stand between thousands
    m: re.compile(rf"(?im)^[-+]?(\d*[{m}](\d\d?|\d{{4,}})(e.+)?|(0|\d{{4,}})[{m}]\d+)$").search
    for m in ".,"
}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
DATE = (
    r"(?i)(?:[a-z]{3,9},? )?(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/.]\d\d?[-/.]\d\d(?:\D|$)"
    r"|\d{4}[-/]\d\d$|\d\d?/\d{4}$|\d{8}[T ]\d\d"
    r"|\d{4}[- ]?W\d\d?(?:-?[1-7])?(?:[T ]|$)|(?:19|20)\d\d-[0-3]\d\d(?:[T ]|$)"
    r"|\d{4}[- ]?Q[1-4]$|Q[1-4][- ]\d{4}$|\d{4}M\d\d$|\d{4}年\d\d?月"
    rf"|(?:\d{{1,4}}(?:st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /]?\d)"
)
CLOCK = (
    r"(?i)^(?P<hour>\d{1,3})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap])?(?:\.?m\.?)? ?"
    r"(?P<zone>(?:Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)$"
)

NUMBER = re.compile(rf"\(?\u2212?(?:{NUMBERS['.']}|{NUMBERS[',']})[-)]?")
IS_DATE = re.compile(DATE).match
IS_CLOCK = re.compile(CLOCK + r"|\d+ days?,? ").match
THREE_NUMBERS = r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)[-/.](?P<c>\d{4}|\d\d)"
_SPECIAL_FORMATS = {
    r"\d{6}": "%Y%m",
    r"\d{10}": "%Y%m%d%H",
    r"[A-Za-z]{3}-\d\d": "%b-%y",
    r"\d{4}-\d{3}": "%Y-%j",
    r"\d{4}-W\d\d": "%G-W%V",
}


def special_format(date: str) -> str | None:
    """A format for dates that pandas does not recognise, such as Excel's Jan-24 for a month."""
    return next((form for x, form in _SPECIAL_FORMATS.items() if re.fullmatch(x, date)), None)


def as_text(cell: Any) -> str:
    """A typed cell as a spreadsheet shows it, for header detection and error messages."""
    whole = isinstance(cell, float) and cell.is_integer()
    return "" if cell is None else str(int(cell) if whole else getattr(cell, "value", cell)).strip()


def folded(name: object) -> str:
    return unguarded(str(name)).casefold()


def unguarded(cell: str) -> str:
    """Strip the apostrophe that escapes a formula, and normalise accents to NFC."""
    guarded = (cell := cell.strip()).startswith(("'-", "'=", "'+", "'@"))
    return unicodedata.normalize("NFC", cell[guarded:])


def value_length(cell: str) -> int:
    """How many of its characters are a number or a time. A date may have more after it."""
    spaced = cell if cell.isascii() else cell.replace("\xa0", " ").replace("\u202f", " ")
    found = NUMBER.fullmatch(spaced) or IS_DATE(cell) or IS_CLOCK(cell)
    return found.end() if found else len(cell) * (cell.lower() in ("true", "false"))


def is_value(cell: str) -> bool:
    """Whether a cell is data, as opposed to a name."""
    return value_length(cell) > 0


def numeric_markers(markers: list[str]) -> set[float]:
    """The markers of missing values that are numbers. These match in any spelling."""
    values = set()
    for marker in markers:
        with suppress(ValueError):
            values.add(float(marker.replace(",", ".")))
    return values
