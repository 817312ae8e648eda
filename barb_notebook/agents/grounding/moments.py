"""Dates and clock times as English and Russian write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

_MONTHS = (
    r"Jan(?:uary)?|(?i:январ[ьяеюём]+|янв)",
    r"Feb(?:ruary)?|(?i:феврал[ьяеюём]+|февр?)",
    r"Mar(?:ch)?|(?i:март(?:[аеу]|ом)?|мар)",
    r"Apr(?:il)?|(?i:апрел[ьяеюм]+|апр)",
    r"May|(?i:ма(?:[йяею]|ем))",
    r"June?|(?i:июн[ьяеюм]*)",
    r"July?|(?i:июл[ьяеюм]*)",
    r"Aug(?:ust)?|(?i:август(?:[аеу]|ом)?|авг)",
    r"Sep(?:t|tember)?|(?i:сентябр[ьяеюём]+|сент?)",
    r"Oct(?:ober)?|(?i:октябр[ьяеюём]+|окт)",
    r"Nov(?:ember)?|(?i:ноябр[ьяеюём]+|нояб?)",
    r"Dec(?:ember)?|(?i:декабр[ьяеюём]+|дек)",
)
_MONTH = rf"\b(?P<name>{'|'.join(_MONTHS)})\b"
_GAP = r"[ \u00a0\u202f]"
_DASH = r"[-\u2010\u2011\u2013]"
_START = r"(?<![\w])(?<!\d[.,:])"
_END = rf"(?![\d%]|[.,:]\d|{_GAP}%)"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_DAY_NUMBER = r"3[01]|[12]\d|0?[1-9]"
_ORDINAL = r"(?:st|nd|rd|th|-?го|-е)?"
_DAYS = rf"(?P<day>{_DAY_NUMBER}){_ORDINAL}(?:{_DASH}(?P<last>{_DAY_NUMBER}){_ORDINAL})?"
_DAYS_IN_WORDS = rf"(?P<day>{_DAY_NUMBER}) (?:to|and|по|до|и) (?P<last>{_DAY_NUMBER})"
_AND_YEAR = rf"(?:\.?,?{_GAP}{_YEAR}{_END})?"
_HALF = rf"{_GAP}?(?P<half>[AaPp])(?:[Mm]\b|\.[Mm]\.)"


@dataclass(frozen=True)
class Day:
    year: int | None
    month: int
    day: int | None

    def covers(self, other: "Day") -> bool:
        """Whether `other` agrees in every part that this one states."""
        return self.month == other.month and self.year in (None, other.year) and self.day in (None, other.day)


@dataclass(frozen=True)
class Clock:
    minutes: int
    ends_range: bool = field(default=False, compare=False)


Parts = list[list[Day | Clock]]


@dataclass(frozen=True)
class Moment:
    span: tuple[int, int]
    parts: Parts  # each part must be found, in any one of its readings


def _iso(match: re.Match[str]) -> Parts:
    return [[Day(int(match["year"]), int(match["month"]), int(match["day"]) if match["day"] else None)]]


def _numeric(match: re.Match[str]) -> Parts:
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    year += 2000 if year < 100 else 0
    day_first = Day(year, second, first)
    return [[day_first, Day(year, first, second)] if match["mark"] == "/" else [day_first]]


def _named(match: re.Match[str]) -> Parts:
    fields = match.groupdict()
    year, month = int(fields["year"]) if fields["year"] else None, _month_number(fields["name"])
    days = [int(day) for day in (fields.get("day"), fields.get("last")) if day]
    return [[Day(year, month, day)] for day in days] or [[Day(year, month, None)]]


def _clock(match: re.Match[str]) -> Parts:
    fields = match.groupdict()
    hour = int(fields["hour"])
    if fields["half"]:
        hour = hour % 12 + (12 if fields["half"] in "Pp" else 0)
    ends_range = bool(
        re.search(r"(?:[-–—]|\b(?:to|and|до|и))\s?$", match.string[max(match.start() - 6, 0) : match.start()])
    )
    # The 4:00 of "9:30-4:00" is in the afternoon. A result writes the morning's as 04:00.
    hours = [hour, hour + 12] if not fields["half"] and re.fullmatch("[1-7]", fields["hour"]) else [hour]
    return [[Clock(each * 60 + int(fields.get("minute") or 0), ends_range) for each in hours]]


# Where two overlap, the earlier in this list wins.
_FORMS: list[tuple[re.Pattern[str], Callable[[re.Match[str]], Parts]]] = [
    (re.compile(pattern), read)
    for pattern, read in (
        (rf"(?<![\w.]){_YEAR}(?:{_DASH}|[/.])(?P<month>\d\d)(?:{_DASH}|[/.])(?P<day>\d\d)(?!\d)", _iso),
        (rf"(?<![\w.]){_YEAR}[-\u2011](?P<month>0[1-9]|1[0-2])(?P<day>)(?![\d%]|[.,]\d)", _iso),
        (
            rf"{_START}(?P<first>\d\d?)(?P<mark>[./])(?P<second>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d){_END}",
            _numeric,
        ),
        (rf"{_START}(?P<day>{_DAY_NUMBER}){_DASH}{_MONTH}{_DASH}{_YEAR}{_END}", _named),
        (rf"{_START}{_DAYS_IN_WORDS}{_GAP}{_MONTH}{_AND_YEAR}", _named),
        (rf"{_START}{_DAYS}{_GAP}(?:of )?{_MONTH}{_AND_YEAR}", _named),
        (rf"(?![А-Яа-я]){_MONTH}\.?{_GAP}{_DAYS}\b{_END}{_AND_YEAR}", _named),
        (rf"{_MONTH}\.?,?{_GAP}(?:of )?{_YEAR}{_END}", _named),
        (rf"(?<![\d.:])(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)(?:{_HALF})?", _clock),
        (rf"{_START}(?P<hour>1[0-2]|[1-9]){_HALF}", _clock),
    )
]


def find_moments(text: str) -> list[Moment]:
    moments = []
    taken = bytearray(len(text))
    for pattern, read in _FORMS:
        for match in pattern.finditer(text):
            start, end = match.span()
            if not any(taken[start:end]):
                taken[start:end] = b"\1" * (end - start)
                moments.append(Moment((start, end), read(match)))
    return moments


def named_months(text: str) -> set[int]:
    return {_month_number(match["name"]) for match in re.finditer(_MONTH, text)}


def _month_number(name: str) -> int:
    return next(number for number, pattern in enumerate(_MONTHS, 1) if re.fullmatch(pattern, name))
