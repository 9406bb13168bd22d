"""How people spell numbers, dates, times of day and missing values, as regular expressions."""

import re
import unicodedata

UNNAMED = "Unnamed: "
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "#n/a", "<na>", "-", "--", "?"),
    *("-nan", "nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan"),  # as C prints it
    *(".", ".."),  # as SAS, Stata and statistical offices do
)
_PARTS = (
    "year yr yyyy yy|quarter qtr|month mo mon mm|week|day dy dd|day_of_year doy|hour hr hh"
    "|minute min mn|second sec ss"
)
PARTS = {x.replace("_", " "): part.split()[0] for part in _PARTS.split("|") for x in part.split()}
TIME_NAME = re.compile(r"time|time ?stamp|date|date ?time|frame")
# These name measurements too, such as a temperature T.
MAYBE_TIME_NAME = re.compile(
    r"(.* )?(time|timestamp|date)( .*)?|t( m?s)?|ts|epoch|unix|elapsed.*|(milli)?sec(ond)?s?|ms"
    r"|(time)?step|tick|sample|frame( .*)?|minute|hour|day|week|month|year|zeit"
)
DATE_NAME = re.compile(r"day|month|(.* )?(date|datum|fecha|yyyymm(dd)?(hh)?)( .*)?")
COUNTER_NAME = re.compile(r"|no|nr|n|id|idx|index|(row|record|line|obs|seq)( ?(id|no|number))?")
SIGN = re.compile(r" ?([%$€£¥₹]) ?")  # of a cell that a spreadsheet has formatted
NUMBERS = {  # by their decimal mark; the other may stand between thousands
    mark: rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][+-]?\d+)?"
    for mark, group in ((".", ", '\u2019"), (",", ". '\u2019"))
}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
DATE = (
    r"(?i)(?:[a-z]{3,9},? )?(?:"
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?[-/.]\d\d?[-/.]\d\d(?:\D|$)"
    r"|\d{4}[-/]\d\d$|\d\d?/\d{4}$|\d{8}[T ]\d\d"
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
_UNIT_ONWARD, _WORD = re.compile(r"[(\[\uff08].*"), re.compile(r"[^\W_]+")


def plain(name: str) -> str:
    """A name in lower-case words, without its unit: "Time_Stamp (ms)" is "time stamp"."""
    stem = "" if name.startswith(UNNAMED) else _UNIT_ONWARD.sub("", name)
    return " ".join(_WORD.findall(stem.casefold()))


def folded(name: object) -> str:
    return unguarded(str(name)).casefold()


def unguarded(cell: str) -> str:
    """Without the apostrophe that keeps a formula text, and with accents in one form."""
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
