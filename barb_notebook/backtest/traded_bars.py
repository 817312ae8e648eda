"""The bars that a strategy trades on, laid out for the fill loop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from statistics import multimode
from typing import NamedTuple

import numpy as np

from barb_notebook.backtest.account import last_of_each
from barb_notebook.backtest.carry import Carry
from barb_notebook.backtest.records import BLOCK, NEVER, PRICES
from barb_notebook.data.bars import OHLCV, Bars
from barb_notebook.data.holes import SHORTEST_HOLE
from barb_notebook.frames.alignment import last_due_dates, session_closes
from barb_notebook.frames.frame import Frame, LoadedDays, build_frame
from barb_notebook.frames.period import Period
from barb_notebook.frames.resampling import reduce_ranges
from barb_notebook.frames.setting import Setting
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.runtime.arrays import address_of
from barb_notebook.runtime.memo import kept_with, once

_PRICES_SAMPLED = 64
_DATES_AROUND, _HOLIDAYS_READ = 5, 8
_US_HOLIDAY_CLOSE = 13 * 60
_ON_THE_TICK = 0.75  # stocks have a few prints between cents, and prices halved for a split have many


@dataclass(frozen=True, eq=False)
class Valuations:
    """The closes at which an open trade is valued, as `Carry.values`."""

    rows: np.ndarray  # the last loaded row before each
    closes: np.ndarray
    stamps: np.ndarray  # of the bar that closes: UTC minutes, or a trading date

    @classmethod
    def of(cls, frame: Frame, carry: Carry) -> "Valuations":
        stamps = frame.column("timestamp" if frame.setting.timeframe.is_intraday else "date")
        return cls(frame.last_rows, carry.values_in_order(frame.column("close"), frame.last_rows), stamps)

    def within(self, row_ranges: Sequence[tuple[int, int]]) -> "Valuations":
        edges = np.searchsorted(self.rows, np.array(row_ranges, self.rows.dtype))
        parts = (
            [values[start:stop] for start, stop in edges] for values in (self.rows, self.closes, self.stamps)
        )
        rows, closes, stamps = (np.concatenate(part) if len(part) > 1 else part[0] for part in parts)
        return Valuations(rows, closes, stamps)


class MinuteCloses(NamedTuple):
    """The closes of the loaded bars, on which a drawdown is measured."""

    closes: np.ndarray
    highest: np.ndarray  # of each block
    lowest: np.ndarray
    eras: np.ndarray  # see `Carry.eras`
    unwatched: np.ndarray  # rows that a trade's excursions may not cover, as after the session's close


class TradedBars:
    def __init__(self, setting: Setting) -> None:
        started = time.perf_counter()
        self.setting = setting
        self.frame = frame = build_frame(setting)
        self.bar_count, self.dates = len(frame), frame.column("date")
        self.seconds = time.perf_counter() - started

    @once
    def prices(self) -> np.ndarray:
        started, frame, setting = time.perf_counter(), self.frame, self.setting
        prices = np.zeros((), PRICES)
        # It holds only their addresses. Should two threads come here at once, both use the first's arrays.
        for name, values in vars(self).setdefault("_arrays", _price_arrays(frame)).items():
            prices[name] = address_of(values)
        prices["tick"], prices["bars_a_tick"] = setting.instrument.tick_size or 0.0, _bars_a_tick(frame)
        prices["bar_count"], prices["is_intraday"] = len(frame), setting.timeframe.is_intraday
        prices["whole_units"] = setting.instrument.kind not in ("crypto", "forex")
        prices["last_bar_is_cut"], prices["last_date_is_cut"] = _cut_short(frame)
        prices["last_bar_is_cut"] &= not (self.ends_at_holiday_close and setting.timeframe.is_intraday)
        self.seconds += time.perf_counter() - started
        return prices

    @once
    def daily_marks(self) -> Valuations:
        is_daily = self.setting.timeframe == DAILY
        days = self.frame if is_daily else build_frame(replace(self.setting, timeframe=DAILY))
        return Valuations.of(days, self.carry)

    @once
    def marks(self) -> Valuations:
        """Every bar's close, and at least every day's, since a monthly close hides a month's drawdown."""
        return (
            Valuations.of(self.frame, self.carry) if self.setting.timeframe.is_intraday else self.daily_marks
        )

    @once
    def carry(self) -> Carry:
        return Carry.of(self.frame)

    @once
    def minute_closes(self) -> MinuteCloses:
        bars, stretches = self.frame.bars, self.frame.stretches
        highest, lowest, strays = kept_with(bars, "closes in blocks", lambda: _closes_in_blocks(bars))
        pauses = stretches.stops[:-1][stretches.stops[:-1] < stretches.starts[1:]]
        unwatched = np.sort(np.concatenate([pauses, strays, strays + 1, [NEVER]]))
        return MinuteCloses(bars.columns["close"], highest, lowest, self.carry.eras, unwatched)

    @once
    def cut_days(self) -> np.ndarray:
        """The last row of each date on which the data stops well before the session was due to close."""
        return kept_with(
            self.setting.dataset, ("cut days", *self.setting.choice), lambda: _cut_days(self.frame)
        )

    @once
    def holiday_close(self) -> int | None:
        """If the data ends in a holiday's short session, the local minute at which that is due to end."""
        stretches, bars, instrument = self.frame.stretches, self.frame.bars, self.setting.instrument
        if bars.is_daily or not stretches.on_holiday[-1]:
            return None
        own = stretches[stretches.on_holiday]
        days = bars.days.opened[np.searchsorted(bars.days.starts, own.starts, "right") - 1]
        is_holiday = np.isin(days, list(calendar_of(instrument).holidays(int(days[0]), int(days[-1]))))
        # No calendar has these hours, so they are those of most of the latest holidays.
        ends = (bars.local[own.stops - 1] + bars.minutes - days * MINUTES_PER_DAY)[is_holiday][
            -_HOLIDAYS_READ:-1
        ]
        is_american = instrument.kind == "futures" and instrument.zone == "America/New_York"
        usual = multimode([*ends.tolist(), *[_US_HOLIDAY_CLOSE] * is_american])
        return int(days[-1]) * MINUTES_PER_DAY + usual[-1] if usual and is_holiday[-1] else None

    @property
    def ends_at_holiday_close(self) -> bool:
        return self.holiday_close == int(self.frame.bars.local[-1]) + self.frame.bars.minutes

    def values_of(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A price of some loaded rows, which ascend, as `Carry.values`."""
        return self.carry.values_in_order(self.frame.bars.columns[name][rows], rows)

    def tick_at(self, bar: int) -> float:
        return float(vars(self)["_arrays"]["ticks"][bar // int(self.prices["bars_a_tick"])])

    def bars_within(self, period: Period) -> slice:
        """The bars that lie wholly inside the period."""
        frame = self.frame
        first_day, last_day = period.within(frame.bars.first_day, frame.bars.last_day)
        bars = frame.between(first_day, last_day)
        if bars.start == bars.stop or not self.setting.timeframe.spans_dates:
            return bars
        start = bars.start + int(self.dates[bars.start] < first_day)
        stop = bars.stop - int(frame.last_dates[bars.stop - 1] > last_day)
        return slice(start, max(start, stop))

    def rows_of(self, bars: slice) -> tuple[int, int]:
        """The first and the stop row of a run of bars that covers whole trading dates."""
        stretches = self.frame.stretches_in(bars)
        return int(stretches.starts[0]), int(stretches.stops[-1])

    def dates_at(self, rows: np.ndarray) -> np.ndarray:
        return self.frame.bars.days.dates_at(rows)


class Window:
    """The runs of bars that are traded, in order. There are several around a holdout or in a walk-forward."""

    def __init__(self, traded_bars: TradedBars, periods: Sequence[Period]) -> None:
        self.traded_bars = traded_bars
        self.periods = list(periods)
        self.runs = [traded_bars.bars_within(period) for period in periods]

    @once
    def row_ranges(self) -> list[tuple[int, int]]:
        return [self.traded_bars.rows_of(run) for run in self.runs]

    @property
    def bar_count(self) -> int:
        return sum(run.stop - run.start for run in self.runs)

    @property
    def extent(self) -> slice:
        return slice(self.runs[0].start, self.runs[-1].stop)

    @once
    def marks(self) -> Valuations:
        return self.traded_bars.marks.within(self.row_ranges)

    @once
    def daily_marks(self) -> Valuations:
        return self.traded_bars.daily_marks.within(self.row_ranges)


def _price_arrays(frame: Frame) -> dict[str, np.ndarray]:
    """Each with the type and layout in which the fill loop reads it."""
    prices = frame.prices()
    prices |= {f"row_{name}": frame.bars.columns[name] for name in OHLCV[:4]}
    prices["block_high"], prices["block_low"] = _block_extremes(prices["high"], prices["low"])
    prices["ticks"] = _ticks(prices, frame)
    rows = {"starts": frame.spans[0], "stops": frame.spans[1], "dates": frame.column("date")}
    bounds = np.empty(0) if frame.setting.timeframe.is_intraday else frame.bounds
    return {
        name: np.ascontiguousarray(values, dtype)
        for arrays, dtype in ((prices, np.float64), (rows, np.int32), ({"bounds": bounds}, np.int64))
        for name, values in arrays.items()
    }


def _bars_a_tick(frame: Frame) -> int:
    return max(len(frame) // 128, _PRICES_SAMPLED)


def _ticks(prices: dict[str, np.ndarray], frame: Frame) -> np.ndarray:
    """For each run of bars, the tick that orders are rounded to. It is 0 where the bars are off it
    themselves.
    """
    tick, sampled = frame.setting.instrument.tick_size, _bars_sampled(len(frame), _bars_a_tick(frame))
    if not tick:
        return np.zeros(len(sampled))
    ticks = np.stack([prices[name].take(sampled) for name in ("high", "low")]) / tick
    return np.where((np.abs(ticks - np.rint(ticks)) < 1e-3).mean(axis=(0, 2)) >= _ON_THE_TICK, tick, 0.0)


@lru_cache(maxsize=16)
def _bars_sampled(count: int, length: int) -> np.ndarray:
    starts = np.arange(0, count, length)[:, None]
    return starts + np.arange(_PRICES_SAMPLED) * np.minimum(length, count - starts) // _PRICES_SAMPLED


def _closes_in_blocks(bars: Bars) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With the rows that close outside their own range, as a settlement price can."""
    low, close, high = (bars.columns[name] for name in ("low", "close", "high"))
    return *_block_extremes(close, close), np.flatnonzero((close < low) | (close > high))


def _block_extremes(highs: np.ndarray, lows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The highest and the lowest of each whole block."""
    edges = np.arange(0, len(highs) + 1, BLOCK, dtype=np.int32)
    return reduce_ranges("high", highs, edges[:-1], edges[1:]), reduce_ranges(
        "low", lows, edges[:-1], edges[1:]
    )


def _cut_days(frame: Frame) -> np.ndarray:
    """Many files hold only part of each day, so the dates around one show what a whole one is."""
    bars, stretches = frame.bars, frame.stretches
    if bars.is_daily:
        return np.empty(0, np.int64)
    lasts = stretches[last_of_each(stretches.dates)]
    short = session_closes(frame.setting, lasts.dates) - (bars.local[lasts.stops - 1] + bars.minutes)
    doubtful = np.flatnonzero(short >= SHORTEST_HOLE)
    around = short.take(doubtful[:, None] + np.arange(-_DATES_AROUND, _DATES_AROUND + 1), mode="clip")
    usual = np.maximum(np.median(around, axis=1), 0)
    return lasts.stops[doubtful[short[doubtful] - usual >= SHORTEST_HOLE]] - 1


def _cut_short(frame: Frame) -> tuple[bool, bool]:
    """Whether the data stops before its last bar, and before its last trading date, was due to close."""
    bars, setting = frame.bars, frame.setting
    reached = int(bars.local[-1]) + bars.minutes
    if isinstance(frame, LoadedDays):
        return False, False
    date_is_cut = not bars.is_daily and bool(reached < session_closes(setting, frame.stretches.dates[-1:])[0])
    if setting.timeframe.is_intraday:
        due = int(frame.column("timestamp")[-1]) + setting.timeframe.minutes
        return date_is_cut and int(bars.utc[-1]) + bars.minutes < due, date_is_cut
    return date_is_cut or bool(last_due_dates(frame)[-1] > frame.stretches.dates[-1]), date_is_cut
