"""An account's money over time, with no bars or trades: all that luck, risk and comparing need."""

from dataclasses import dataclass

import numpy as np

from barb_notebook.backtest.account import drawdown_of
from barb_notebook.runtime.arrays import pooled
from barb_notebook.runtime.compiled import borrowing_kernel

_MINUTE_BITS = 32
_DATES_END, _NEVER = 2**31, 2**62


@dataclass(frozen=True, eq=False)
class Daily:
    """Each array has a value for every trading date, flat ones included."""

    dates: np.ndarray  # days since 1970
    money: np.ndarray  # made since the start, at the date's close
    results: np.ndarray  # what the Sharpe ratio is made of: the date's return, or its money or points
    currency: str
    trades: int
    dates_a_year: int
    capital: float = 0.0
    growth: np.ndarray | None = None  # the account as a multiple of its start, if there is one
    compounds: bool = False  # its sizes follow the account
    held: np.ndarray | None = None  # the results of buying and holding, in any unit
    unseen: float = (
        0.0  # the variance of `results` that trades ran within a date, beyond what they closed with
    )

    @property
    def gained(self) -> bool:
        return bool(self.results.sum() > 0 if self.growth is None else self.growth[-1] > 1)


@dataclass(frozen=True, eq=False)
class Minutes:
    """What had been made in each minute with a position. Between them it stays as it closed."""

    moments: np.ndarray  # ascending, from `moments_of`
    close: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def at_closes(cls, dates: np.ndarray, made: np.ndarray) -> "Minutes":
        """For an account that is known only at each date's close."""
        moved = np.diff(made, prepend=0.0) != 0
        return cls(moments_of(dates[moved]), made[moved], made[moved], made[moved])

    def starts_of(self, dates: np.ndarray) -> np.ndarray:
        """The first place on each date, and then the stop."""
        return np.append(np.searchsorted(self.moments, moments_of(dates, 0)), len(self.moments))

    def __add__(self, other: "Minutes") -> "Minutes":
        most = len(self.moments) + len(other.moments)
        added = pooled(most, np.int64), pooled(most), pooled(most), pooled(most)
        count = _add(self._columns, other._columns, added)
        return Minutes(*(values[:count] for values in added))

    @property
    def _columns(self) -> tuple[np.ndarray, ...]:
        return tuple(map(np.ascontiguousarray, (self.moments, self.close, self.low, self.high)))


@borrowing_kernel
def _add(one: tuple[np.ndarray, ...], other: tuple[np.ndarray, ...], added: tuple[np.ndarray, ...]) -> int:
    """Merges two accounts' minutes, and gives the count."""
    (moments_a, closes_a, lows_a, highs_a), (moments_b, closes_b, lows_b, highs_b) = one, other
    moments, closes, lows, highs = added
    a = b = count = 0
    close_a = close_b = 0.0
    while a < len(moments_a) or b < len(moments_b):
        next_a = moments_a[a] if a < len(moments_a) else _NEVER
        next_b = moments_b[b] if b < len(moments_b) else _NEVER
        low_a, high_a, low_b, high_b = close_a, close_a, close_b, close_b
        if next_a <= next_b:
            close_a, low_a, high_a, a = closes_a[a], lows_a[a], highs_a[a], a + 1
        if next_b <= next_a:
            close_b, low_b, high_b, b = closes_b[b], lows_b[b], highs_b[b], b + 1
        moments[count], closes[count] = min(next_a, next_b), close_a + close_b
        lows[count], highs[count], count = low_a + low_b, high_a + high_b, count + 1
    return count


def moments_of(dates: np.ndarray, minutes: np.ndarray | int = _DATES_END) -> np.ndarray:
    """A trading date and a UTC minute as one number. With no minute it is the date's end."""
    return (dates.astype(np.int64) << _MINUTE_BITS) + minutes


def lowest_of_each(values: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The least in each run of values. An empty run has the value before it, or 0 before the first."""
    padded, starts = np.append(0.0, values), np.append(0, stops[:-1])
    within = np.minimum.reduceat(np.append(values, np.inf), starts)
    return np.where(starts < stops, within, padded[stops])


def daily_drawdown(minutes: Minutes, dates: np.ndarray) -> np.ndarray:
    """The deepest that it stood below its peak on each date."""
    return lowest_of_each(drawdown_of(minutes.close), minutes.starts_of(dates)[1:])
