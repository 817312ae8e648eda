"""Prices that cannot have traded, judged by what each kind of instrument can do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from barb_notebook.data.bars import Bars
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.runtime.memo import kept_with

_BARS_EITHER_SIDE = 10
_TIMES_USUAL_RANGE = 10
_BLOCK, _FEW_BARS = 256, 20_000
# How many times its neighbours' price a bar may reach and come back: within a day, and in a daily bar.
_STEADY, _HALTED, _WILD = (1.2, 1.2), (1.5, 2.5), (2.5, 2.5)
_STEADY_FUTURES = ("index", "currency", "rates")


@dataclass(frozen=True)
class BadPrices:
    """Rows of the bars, in order."""

    inverted: np.ndarray  # the high is below the low
    zero: np.ndarray
    negative: np.ndarray  # only a future can be
    spikes: np.ndarray  # a high or a low far beyond the bars on both sides

    @property
    def rows(self) -> np.ndarray:
        rows = np.concatenate([self.inverted, self.zero, self.negative, self.spikes])
        return np.unique(rows) if len(rows) else rows


def bad_prices(bars: Bars, instrument: Instrument) -> BadPrices:
    return kept_with(bars, ("bad prices", instrument), lambda: _find(bars, instrument))


def _find(bars: Bars, instrument: Instrument) -> BadPrices:
    none = np.empty(0, np.int64)
    if bars.one_value:  # a yield may be zero or negative, and a count may leap
        return BadPrices(none, none, none, none)
    highs, lows, closes = (bars.columns[name] for name in ("high", "low", "close"))
    limit = _most_times(instrument)[bars.is_daily]
    if len(bars) <= _FEW_BARS and _are_all_ordinary(bars, limit):
        return BadPrices(none, none, none, none)
    rows = _rows_in_wide_blocks(highs, lows, limit)
    return BadPrices(
        inverted=np.flatnonzero(highs < lows),
        zero=np.union1d(rows[lows[rows] == 0], np.flatnonzero(closes == 0)),
        negative=none if instrument.kind == "futures" else rows[lows[rows] < 0],
        spikes=np.fromiter(_spikes(bars, rows, limit), np.int64),
    )


def _most_times(instrument: Instrument) -> tuple[float, float]:
    if instrument.kind == "forex" or (
        instrument.kind == "futures" and instrument.category in _STEADY_FUTURES
    ):
        return _STEADY
    return _WILD if instrument.kind == "crypto" else _HALTED


def _rows_in_wide_blocks(highs: np.ndarray, lows: np.ndarray, limit: float) -> np.ndarray:
    """Nearly all bars lie in runs whose whole range is narrow, and need no closer look."""
    starts = np.arange(0, len(highs), _BLOCK)
    tops, bottoms = np.maximum.reduceat(highs, starts), np.minimum.reduceat(lows, starts)
    wide = starts[(tops > limit * bottoms) | (bottoms <= 0)]
    rows = (wide[:, None] + np.arange(_BLOCK)).ravel()
    return rows[rows < len(highs)]


def _are_all_ordinary(bars: Bars, limit: float) -> bool:
    """Whether every bar is positive, in order, and within the limit of the close before it."""
    opens, highs, lows, closes = (bars.columns[name] for name in ("open", "high", "low", "close"))
    before = np.concatenate([opens[:1], closes[:-1]])
    is_odd = (highs < lows) | (lows <= 0) | (closes <= 0) | (highs > limit * before) | (limit * lows < before)
    return not is_odd.any()


def _spikes(bars: Bars, rows: np.ndarray, limit: float) -> Iterator[int]:
    opens, highs, lows, closes = (bars.columns[name] for name in ("open", "high", "low", "close"))
    last = len(bars) - 1
    # At either end of the data, the bar's own open or close stands in for the neighbour.
    before = np.where(rows > 0, closes[rows - 1], opens[rows])
    following = np.minimum(rows + 1, last)
    after = closes[following], np.where(rows < last, opens[following], closes[rows])
    tops, bottoms = np.maximum(before, np.minimum(*after)), np.minimum(before, np.maximum(*after))
    are_far = (highs[rows] > limit * tops) | ((lows[rows] > 0) & (limit * lows[rows] < bottoms))
    beyond = np.maximum(highs[rows] - tops, bottoms - lows[rows])
    for at in np.flatnonzero(are_far & (bottoms > 0)):
        row = int(rows[at])
        around = np.r_[
            max(row - _BARS_EITHER_SIDE, 0) : row, row + 1 : min(row + _BARS_EITHER_SIDE, last) + 1
        ]
        # A share priced at a few ticks doubles and halves all day.
        usual = np.median(highs[around] - lows[around]) if len(around) else np.inf
        is_tenfold = highs[row] > 9 * tops[at] or 9 * lows[row] < bottoms[at]
        if is_tenfold or beyond[at] > _TIMES_USUAL_RANGE * usual > 0:
            yield row
