"""Barb's units of time: a day is a count of days since 1970-01-01, a clock time a minute of the day."""

import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.wording import listed

MINUTES_PER_DAY = 1440
DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_EPOCH_ORDINAL = datetime.date(1970, 1, 1).toordinal()
_CLOCK = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::00)?")


def day_of(date: datetime.date) -> int:
    return date.toordinal() - _EPOCH_ORDINAL


def date_of(day: int) -> datetime.date:
    return datetime.date.fromordinal(int(day) + _EPOCH_ORDINAL)


def weekday_of(days: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (days + 3) % 7  # day 0 was a Thursday


def is_weekday(days: np.ndarray) -> np.ndarray:
    return weekday_of(days) < 5


def parse_clock(text: str) -> int | None:
    """The minute of the day that `HH:MM` names, or None if it is not a clock time."""
    match = _CLOCK.fullmatch(text.strip())
    return int(match[1]) * 60 + int(match[2]) if match else None


def clock_text(minute: int) -> str:
    return f"{minute // 60 % 24:02d}:{minute % 60:02d}"


def named_dates(days: Sequence[int] | np.ndarray, most: int = 3) -> str:
    return listed([str(date_of(day)) for day in days[:most]], most, len(days))


def read_moment(given: Any) -> pd.Timestamp | None:
    """A date or a time as an object, or as text that begins with YYYY-MM-DD. None for anything else."""
    is_text = isinstance(given, str) and ISO_DATE.match(given.strip())
    try:
        stamp = pd.Timestamp(given) if is_text or isinstance(given, datetime.date | np.datetime64) else pd.NaT
    except ValueError:
        return None
    return None if pd.isna(stamp) else stamp
