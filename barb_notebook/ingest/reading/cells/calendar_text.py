"""One date or one time of day, as people write it."""

import datetime
import re
from functools import lru_cache
from typing import NamedTuple

from barb_notebook.ingest.reading.cells.text import words_of
from barb_notebook.ingest.zones import HOUR, MINUTE, SECOND, named_zone
from barb_notebook.instruments.clock import day_of

FIRST_YEAR, LAST_YEAR = 1800, 2199
# RE2 and Python both read this. The time begins at the first `H:MM`, or at a block of digits after a date.
DATE_THEN_TIME = (
    r"^(?P<date>.*?)(?:(?:[Tt_:]|[ ,-]+(?:at )?)"
    r"(?P<time>(?:\d\d?:\d\d|\d{6}\b|\d{9}$|\d\d?\.\d\d\.\d\d$|\d\d? ?[AaPp][Mm]).*))?$"
)
EXCEL_DAYS = (10_000, 80_000)  # 1927 to 2119

_MONTH_STARTS = (
    "jan ene янв",
    "feb fev фев",
    "mar mrz мар",
    "apr avr abr апр",
    "may mai маи мая",
    "jun juin июн",
    "jul juil июл",
    "aug aou ago авг",
    "sep set сен",
    "oct okt out окт",
    "nov ноя",
    "dec dez dic дек",
)
_MONTHS = {start: month for month, starts in enumerate(_MONTH_STARTS, 1) for start in starts.split()}
_FILLER = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|of|de|г|[年月日]")
_HOURS_AHEAD = {
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "IST": 5.5, "JST": 9},
}
_CLOCK = re.compile(
    r"(?i)(?:(\d\d?)[:.](\d\d)(?:[:.](\d\d)(?:[.,:](\d{1,9}))?)?|(\d{1,9})(?:\.0+)?)"
    r"\s*(?:([ap])\.?\s?m\b\.?)?\s*([a-z+-].*)?"
)


class Readings(NamedTuple):
    """The day that a date names in each order of its fields, or None where that order is impossible."""

    day_first: int | None
    month_first: int | None
    year_first: int | None
    short_year: bool = False


class TimeOfDay(NamedTuple):
    since_midnight: int
    zone: int | str | None  # an offset from UTC, or the name of a zone


@lru_cache(maxsize=2**14)
def read_date(text: str) -> Readings:
    tokens = [token for word in words_of(text) for token in re.findall(r"\d+|\D+", word)]
    numbers = [token for token in tokens if token.isdecimal() and len(token) <= 8]
    words = [token for token in tokens if token not in numbers and not _FILLER.fullmatch(token)]
    if (
        len(words) == 1
        and len(numbers) == 2
        and (month := _MONTHS.get(words[0][:3], _MONTHS.get(words[0][:4])))
    ):
        year, day = numbers if len(numbers[0]) == 4 else numbers[::-1]
        return _certain(_day(year, str(month), day), short_year=len(year) == 2)
    if words:
        return _certain(None)
    if len(numbers) == 1 and len(digits := numbers[0]) in (6, 8):
        if len(digits) == 8 and (known := _day(digits[:4], digits[4:6], digits[6:])) is not None:
            return _certain(known)
        numbers = [digits[:2], digits[2:4], digits[4:]]
    if len(numbers) != 3:
        return _certain(None)
    first, second, third = numbers
    if len(first) == 4:
        return _certain(_day(first, second, third))
    year_first = _day(first, second, third) if len(third) == 2 else None
    return Readings(_day(third, second, first), _day(third, first, second), year_first, len(third) == 2)


def _certain(day: int | None, short_year: bool = False) -> Readings:
    return Readings(day, day, day, short_year)


def _day(year: str, month: str, day: str) -> int | None:
    number = int(year)
    if len(year) == 2:  # the latest such year that is not in the future
        next_year = datetime.date.today().year + 1
        number = next_year - (next_year - number) % 100
    try:
        return (
            day_of(datetime.date(number, int(month), int(day))) if FIRST_YEAR <= number <= LAST_YEAR else None
        )
    except ValueError:
        return None


@lru_cache(maxsize=2**14)
def read_clock(text: str, digits: int = 6) -> TimeOfDay | None:
    """A time of day. One written without colons is padded to `digits`, as `930` is to `0930`."""
    # NinjaTrader's ticks have a space before the fraction of a second.
    match = _CLOCK.fullmatch(re.sub(r"^(\d\d)(\d\d)(\d\d) (?=\d{7}$)", r"\1:\2:\3.", text.strip()))
    if match is None:
        return None
    hour, minute, second, fraction, compact, half, zone_text = match.groups()
    if compact:
        if len(compact) > digits:
            return None
        padded = compact.zfill(2 if half and len(compact) <= 2 else digits)
        hour, minute, second, fraction = padded[:2], padded[2:4], padded[4:6], padded[6:]
    hours, minutes, seconds = int(hour), int(minute or 0), int(second or 0)
    if half:
        if hours > 12:
            return None
        hours = hours % 12 + (12 if half.lower() == "p" else 0)
    since_midnight = (
        hours * HOUR + minutes * MINUTE + seconds * SECOND + int((fraction or "").ljust(6, "0")[:6])
    )
    zone = _read_zone(zone_text) if zone_text else None
    if minutes > 59 or seconds > 59 or since_midnight > 24 * HOUR or (zone_text and zone is None):
        return None
    return TimeOfDay(since_midnight, zone)


def _read_zone(text: str) -> int | str | None:
    text = re.sub(r"(?<=\d|Z)\s*[\[(].*|(?<=\d) [A-Z]{3,4}$", "", text.strip())
    if text.upper() in _HOURS_AHEAD:
        return int(_HOURS_AHEAD[text.upper()] * HOUR)
    zone = named_zone(text)
    if zone is None:
        return None
    return zone.shift * MINUTE if str(zone.tzinfo) == "UTC" else zone.name


def looks_like_clock(cell: str) -> bool:
    text = cell.strip()
    if re.fullmatch(r"\d{1,6}|\d{9}|0[.,]\d+", text):
        return True
    return (":" in text or text.count(".") == 2 or text[-1:] in "mM") and read_clock(text) is not None


def looks_like_stamp(cell: str) -> bool:
    text = cell.strip()
    if re.fullmatch(r"-?\d{8,19}(\.\d+)?|\d(\.\d+)?[eE]\+?(09|1\d)|\d{8}[ T]\d{4}", text):
        return True
    if re.fullmatch(r"\d{5}([.,]\d+)?", text):
        return EXCEL_DAYS[0] <= int(text[:5]) < EXCEL_DAYS[1]
    match = re.match(DATE_THEN_TIME, " ".join(text[:100].split()))
    return match is not None and any(day is not None for day in read_date(match["date"])[:3])
