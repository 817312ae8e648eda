"""The length of a query's bars."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY, weekday_of
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.wording import did_you_mean, shortened

_NOMINAL_DAYS = {"daily": 1, "weekly": 7, "monthly": 31, "quarterly": 92, "yearly": 366}
_MONTHS = {"monthly": 1, "quarterly": 3, "yearly": 12}
_ALIASES = {"1d": "daily", "1w": "weekly", "1mo": "monthly", "hourly": "1h"}
_MONTHS_ELSEWHERE = ("1M", "3M", "6M", "12M")
_INTRADAY = re.compile(r"([0-9]{1,6}) ?(m|min|h)")


@dataclass(frozen=True)
class Timeframe:
    name: str
    minutes: int  # exact for intraday bars; for longer ones it only ranks them
    first_weekday: int = field(default=0, compare=False)  # of a weekly bar; Monday is 0

    @classmethod
    def of_minutes(cls, minutes: int) -> "Timeframe":
        return cls(f"{minutes // 60}h" if minutes % 60 == 0 else f"{minutes}m", minutes)

    def in_weeks_of(self, instrument: Instrument) -> "Timeframe":
        """Tel Aviv's and Riyadh's weeks start on Sunday."""
        first = calendar_of(instrument).first_weekday if self.name == "weekly" else 0
        return self if first == self.first_weekday else replace(self, first_weekday=first)

    @property
    def is_intraday(self) -> bool:
        return self.name not in _NOMINAL_DAYS

    @property
    def spans_dates(self) -> bool:
        return self.minutes > MINUTES_PER_DAY

    def days_around(self, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and last calendar day of the bar that holds each day."""
        days = np.asarray(days, dtype=np.int64)
        if not self.spans_dates:
            return days, days
        if self.name == "weekly":
            first = days - (weekday_of(days) - self.first_weekday) % 7
            return first, first + 6
        length = _MONTHS[self.name]
        month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) // length * length
        return _first_day_of(month), _first_day_of(month + length) - 1

    def bounds_in(self, dates: np.ndarray) -> np.ndarray:
        """Where each bar begins among these ascending dates, and then their count."""
        keys, _ = self.days_around(dates)
        return np.append(np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1)), len(keys))


DAILY = Timeframe("daily", MINUTES_PER_DAY)
# `week`, `month`, `quarter` and `year`, as levels and anchors name them.
SPANS = {
    name.removesuffix("ly"): Timeframe(name, days * MINUTES_PER_DAY)
    for name, days in _NOMINAL_DAYS.items()
    if days > 1
}


def parse_timeframe(text: str) -> Timeframe:
    if text.strip() in _MONTHS_ELSEWHERE:
        raise BarbError(
            f"'{text}' may mean minutes or months. Write {text.lower()}, or a word such as monthly."
        )
    name = text.strip().lower()
    name = _ALIASES.get(name, name)
    if name in _NOMINAL_DAYS:
        return Timeframe(name, _NOMINAL_DAYS[name] * MINUTES_PER_DAY)
    if match := _INTRADAY.fullmatch(name):
        minutes = int(match[1]) * (60 if match[2] == "h" else 1)
        if 0 < minutes <= MINUTES_PER_DAY:
            return Timeframe.of_minutes(minutes)
    raise BarbError(
        f"'{shortened(text)}' is not a timeframe.{did_you_mean(name, _NOMINAL_DAYS)} "
        f"Use minutes or hours from 1m to 24h, or {', '.join(_NOMINAL_DAYS)}."
    )


def _first_day_of(months: np.ndarray) -> np.ndarray:
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
