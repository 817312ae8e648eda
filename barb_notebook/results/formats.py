"""Values as a trader reads them. A column has one format, so that its decimal points line up."""

import calendar
import datetime
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.results.units import CALENDAR, Unit
from barb_notebook.wording import shortened

NULL = "–"
_MOST_DECIMALS = 10


@dataclass(frozen=True)
class Format:
    unit: Unit = Unit.PLAIN
    decimals: int = 2
    hour_starts: tuple[int, ...] = ()  # as in `ChartHints`

    @classmethod
    def fitting(cls, values: Any, unit: Unit = Unit.PLAIN, tick_size: float | None = None) -> "Format":
        """Enough decimals for a typical one of these numbers, and for a price at least the tick's."""
        numbers = np.asarray(values, dtype=np.float64)
        sizes = np.abs(numbers[np.isfinite(numbers) & (numbers != 0)]) * (100 if unit is Unit.SHARE else 1)
        typical = float(np.median(sizes)) if len(sizes) else 1.0
        magnitude = math.floor(math.log10(typical)) + 1
        is_fine_ticked = unit is Unit.PLAIN and tick_size is not None and tick_size < 0.01
        if unit is Unit.SHARE:
            return cls(unit, min(max(1, 2 - magnitude), _MOST_DECIMALS))
        if unit is Unit.RATIO:
            return cls(unit, 2)
        if unit is Unit.COUNT and typical >= 100:
            return cls(unit, 0)
        least = _exact_decimals(np.array([tick_size])) if tick_size and unit in _IN_TICKS else 0
        # An unknown column of a market quoted in small ticks may well be a price.
        digits = 6 if is_fine_ticked or (unit is Unit.PRICE and not tick_size) else 3
        digits -= unit is Unit.PERCENT
        return cls(unit, max(least, min(_exact_decimals(sizes), max(2, digits - magnitude))))

    @property
    def scale(self) -> int:
        return 100 if self.unit is Unit.SHARE else 1

    @property
    def suffix(self) -> str:
        return "%" if self.unit in (Unit.SHARE, Unit.PERCENT) else ""

    def __call__(self, value: Any) -> str:
        if np.ndim(value) == 0 and pd.isna(value):
            return NULL
        if isinstance(value, bool | np.bool_) or not isinstance(value, int | float | np.number):
            seconds = value.second if isinstance(value, datetime.datetime | datetime.time) else 0
            return value_text(value) + (f":{seconds:02}" if seconds else "")
        if self.unit in CALENDAR and (label := _calendar_label(self.unit, float(value), self.hour_starts)):
            return label
        return self._number(value * self.scale) + self.suffix

    def signed(self, value: Any) -> str:
        text = self(value)
        return f"+{text}" if text != NULL and value > 0 else text

    def _number(self, value: Any) -> str:
        if isinstance(value, int | np.integer) and not self.decimals:
            return f"{value:,}"
        if math.isinf(value):
            return "∞" if value > 0 else "-∞"
        # Rounding must not turn a small value into zero, nor a huge one into a wall of digits.
        if value and not 0.5 * 10.0**-self.decimals < abs(value) < 1e15:
            return f"{value:.2g}" if abs(value) < 1 else f"{value:.4g}"
        if not self.decimals and value % 1 and self.unit is not Unit.COUNT:
            return f"{value:,.2f}"  # a fraction in a column whose sample was all whole
        return f"{value + 0.0:,.{self.decimals}f}"


_IN_TICKS = (Unit.PRICE, Unit.POINTS)


def unique(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    found: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for name in names:
        free = name
        while free in found:
            repeats[name] += 1
            free = f"{name} ({repeats[name] + 1})"
        found[free] = None
    return list(found)


def _exact_decimals(sizes: np.ndarray) -> int:
    sizes = sizes[sizes < 1e15]
    for decimals in range(_MOST_DECIMALS):
        if np.allclose(np.round(sizes, decimals), sizes, rtol=1e-11, atol=0):
            return decimals
    return _MOST_DECIMALS


def _calendar_label(unit: Unit, value: float, hour_starts: Iterable[int]) -> str | None:
    if not value.is_integer():
        return None
    labels = {
        Unit.WEEKDAY: dict(enumerate(calendar.day_name)),
        Unit.MONTH: {number: calendar.month_abbr[number] for number in range(1, 13)},
        Unit.QUARTER: {number: f"Q{number}" for number in range(1, 5)},
        Unit.HOUR: {at // 60: f"{at // 60:02}:{at % 60:02}" for at in (*range(0, 24 * 60, 60), *hour_starts)},
    }
    return labels.get(unit, {}).get(int(value), str(int(value)))


def value_text(value: Any) -> str:
    """One cell as text. A number keeps four decimals or six digits, whichever is more."""
    if np.ndim(value) == 0 and pd.isna(value):
        return "null"
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        if not 1e-9 < (size := abs(float(value))) < 1e15:
            return f"{value + 0.0:.6g}"
        decimals = max(4, 5 - math.floor(math.log10(size)))
        return f"{value:.{decimals}f}".rstrip("0").rstrip(".")
    if isinstance(value, datetime.datetime):
        is_date = value.tzinfo is None and value.time() == datetime.time()
        return value.strftime("%Y-%m-%d" if is_date else "%Y-%m-%d %H:%M")
    if isinstance(value, datetime.time):
        return value.strftime("%H:%M")
    return shortened(" ".join(str(value).split()), 200)


def row_text(row: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value_text(value)}" for name, value in row.items())


def tone_of(value: float | None) -> str:
    """How a gain or a loss is coloured: up, down or not at all."""
    return "" if value is None else "up" if value > 0 else "down" if value < 0 else ""
