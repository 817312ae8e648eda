"""What a column measures. It decides formats and chart panels."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Unit(Enum):
    PLAIN = auto()
    PRICE = auto()  # a level, which can be drawn over the candles
    POINTS = auto()  # a distance between prices
    PERCENT = auto()  # already multiplied by 100
    SHARE = auto()  # from 0 to 1
    OSCILLATOR = auto()  # from 0 to 100
    RATIO = auto()  # always to two decimals
    COUNT = auto()
    YEAR = auto()
    QUARTER = auto()
    MONTH = auto()
    WEEKDAY = auto()
    HOUR = auto()


CALENDAR = (Unit.YEAR, Unit.QUARTER, Unit.MONTH, Unit.WEEKDAY, Unit.HOUR)
PRICES = ("open", "high", "low", "close")
BAR_UNITS = dict.fromkeys(PRICES, Unit.PRICE) | {"volume": Unit.COUNT}
# Not `dayofweek`: SQL counts weekdays in more than one way.
_BY_NAME = BAR_UNITS | {"year": Unit.YEAR, "quarter": Unit.QUARTER, "month": Unit.MONTH, "hour": Unit.HOUR}


@dataclass(frozen=True)
class ChartHints:
    """How traders expect an indicator to be drawn."""

    guides: tuple[float, ...] = ()
    as_bars: bool = False
    hour_starts: tuple[int, ...] = ()  # for hours, the clock minutes of the first bars in them
    symbols: tuple[str, ...] = ()  # whose prices it is in, unless they are only the query's own
    made_from: tuple[str, ...] = ()  # for an aggregate, its inputs among the columns of the rows behind it


def units_by_name(names: Iterable[str]) -> dict[str, Unit]:
    """Columns that no expression made, such as those from SQL, have only their names to go by."""
    return {name: _BY_NAME[name.lower()] for name in names if name.lower() in _BY_NAME}
