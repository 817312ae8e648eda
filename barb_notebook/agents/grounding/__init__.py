"""Finds the figures and dates in an answer that no tool result, query or question holds."""

import re
from bisect import bisect_left
from collections.abc import Iterable

from barb_notebook.agents.grounding.moments import Clock, Day, Moment, find_moments, named_months
from barb_notebook.agents.grounding.numbers import Number, find_numbers

_LIST_MARKER = re.compile(r"^[ \t>#*]*\d{1,2}[.)](?=\**\s)", re.MULTILINE)
_LINK_TARGET = re.compile(r"https?://[^\s)]+")
_INDEX_NAME = re.compile(r"\b(?:nasdaq[ -]100|s&p[ -]?500|russell[ -]2000)\b", re.IGNORECASE)


class Sources:
    def __init__(self, texts: Iterable[str], schedule: str = "") -> None:
        """`schedule` vouches only for its exact days and times: holidays touch most months of every year."""
        self._readings: set[Day | Clock] = set()
        self._months: set[int] = set()
        numbers: list[Number] = []
        for text in dict.fromkeys(texts):
            moments = find_moments(text)
            self._readings |= _readings(moments)
            self._months |= named_months(text)
            numbers += find_numbers(_blanked(text, [moment.span for moment in moments]))
        self._values = _sorted_values(numbers)
        # "13 rows" is no ground for "13%".
        self._measures = _sorted_values(number for number in numbers if not number.is_count)
        self._days = {reading for reading in self._readings if isinstance(reading, Day)}
        self._years = {day.year for day in self._days}
        for reading in _readings(find_moments(schedule)):
            self._readings.add(reading)
            if isinstance(reading, Day):
                self._readings.add(Day(None, reading.month, reading.day))

    def unverified(self, text: str) -> tuple[tuple[int, int], ...]:
        """The start and end of each figure or date that the sources do not hold, in order."""
        patterns = (_LIST_MARKER, _LINK_TARGET, _INDEX_NAME)
        text = _blanked(text, [match.span() for pattern in patterns for match in pattern.finditer(text)])
        moments = find_moments(text)
        spans = [m.span for m in moments if not all(any(map(self._has_moment, part)) for part in m.parts)]
        numbers = find_numbers(_blanked(text, [moment.span for moment in moments]))
        spans += [number.span for number in numbers if not self._has_number(number)]
        return tuple(sorted(spans))

    def _has_whole(self, value: int) -> bool:
        return _any_between(self._values, value, value)

    def _has_number(self, number: Number) -> bool:
        if number.year is not None and number.year in self._years:
            return True
        values = self._measures if number.has_percent_sign else self._values
        return any(_any_between(values, low, high) for low, high in number.ranges())

    def _has_moment(self, moment: Day | Clock) -> bool:
        if moment in self._readings:
            return True
        if isinstance(moment, Clock):
            # A result grouped by hour() holds 10 for what a person writes as 10:00-11:00.
            hour, minute = divmod(moment.minutes, 60)
            hours = [hour, hour - 1] if moment.ends_range else [hour]
            return not minute and any(map(self._has_whole, hours))
        if any(moment.covers(day) for day in self._days):
            return True
        if moment.day is None and moment.year is not None:  # likewise for one grouped by month
            has_year = moment.year in self._years or self._has_whole(moment.year)
            return has_year and (moment.month in self._months or self._has_whole(moment.month))
        return False


def _sorted_values(numbers: Iterable[Number]) -> list[float]:
    return sorted({value for number in numbers for value in number.source_values()})


def _any_between(values: list[float], low: float, high: float) -> bool:
    position = bisect_left(values, low)
    return position < len(values) and values[position] <= high


def _readings(moments: list[Moment]) -> set[Day | Clock]:
    return {reading for moment in moments for part in moment.parts for reading in part}


def _blanked(text: str, spans: list[tuple[int, int]]) -> str:
    """The text with those spans filled, so that positions stay and no number is read inside them."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = "¤" * (end - start)
    return "".join(characters)
