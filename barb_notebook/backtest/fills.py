"""The fill loop: from signals to trades.

Inside the kernels every price is multiplied by the trade's side, so a short is a long on mirrored prices.
"""

from typing import Any, NamedTuple

import numpy as np

from barb_notebook.compiled import kernel

EXIT_REASONS = (
    "stop",
    "breakeven",
    "trailing_stop",
    "take_profit",
    "target",
    "signal",
    "timeout",
    "session_close",
    "end",
)
STOP, BREAKEVEN, TRAILING_STOP, TAKE_PROFIT, TARGET, SIGNAL, TIMEOUT, SESSION_CLOSE, END = range(9)
_STILL_OPEN = -1

# What became of a bar's signal. One that came during a trade is never looked at, and stays UNSEEN.
UNSEEN, TAKEN, NO_NEXT_BAR, AT_DAY_END, OVER_CAP, NO_LEVEL, TARGET_REACHED = range(7)

TRADE = np.dtype(
    [
        *((name, np.float64) for name in ("entry_price", "exit_price", "pnl", "mae", "mfe")),
        ("past_stop", np.float64),  # how far beyond its stop the market opened
        *((name, np.int32) for name in ("entry_bar", "entry_row", "exit_row", "bars_held")),
        ("side", np.int8),
        ("reason", np.int8),
        ("touched_both", np.bool_),
    ],
    align=True,
)


class Prices(NamedTuple):
    """The loaded rows, and the strategy's bars as spans of them (see `Frame`)."""

    row_open: np.ndarray
    row_high: np.ndarray
    row_low: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    bounds: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray
    dates: np.ndarray
    is_intraday: bool
    last_bar_is_cut: bool  # the data stops before the last bar was due to close
    last_date_is_cut: bool


class Orders(NamedTuple):
    """A level has a value for each bar, one value for all, or none when it is not set. So has `exit`."""

    entry: np.ndarray
    exit: np.ndarray
    stop_loss: np.ndarray
    take_profit: np.ndarray
    trailing_stop: np.ndarray
    exit_target: np.ndarray
    stop_in_percent: bool
    profit_in_percent: bool
    trail_in_percent: bool
    side: float
    exit_bars: int
    breakeven_bars: int
    flat_at_close: bool
    max_trades_per_day: int
    slippage: float
    commission: float


def fill(prices: Prices, orders: Orders, bars: slice) -> tuple[np.ndarray, np.ndarray]:
    """The trades made within these bars, and what became of the signal on each of them."""
    trades = np.empty(np.count_nonzero(orders.entry[bars] == 1), TRADE)
    fates = np.zeros(bars.stop - bars.start, np.int8)
    count = _take_signals(prices, orders, bars.start, bars.stop, trades, fates)
    return trades[:count].copy(), fates


@kernel
def _take_signals(
    prices: Prices, orders: Orders, first: int, stop: int, trades: np.ndarray, fates: np.ndarray
) -> int:
    signals, dates, side = orders.entry, prices.dates, orders.side
    count = free_from = taken_today = 0
    today = np.iinfo(np.int64).min
    bar = first
    while bar < stop:
        if signals[bar] != 1:
            bar += 1
            continue
        fate, free_from = TAKEN, bar + 1
        if bar + 1 == stop:
            fate = NO_NEXT_BAR
        elif orders.flat_at_close and prices.is_intraday and dates[bar + 1] != dates[bar]:
            fate = AT_DAY_END
        elif dates[bar + 1] == today and taken_today == orders.max_trades_per_day:
            fate = OVER_CAP
        else:
            row = prices.starts[prices.bounds[bar + 1]]
            entry = side * prices.row_open[row] + orders.slippage
            risk = _distance(orders.stop_loss, bar, orders.stop_in_percent, entry)
            reward = _distance(orders.take_profit, bar, orders.profit_in_percent, entry)
            trail = _distance(orders.trailing_stop, bar, orders.trail_in_percent, entry)
            target = side * _at(orders.exit_target, bar) if len(orders.exit_target) else np.inf
            if not (risk > 0 and reward > 0 and trail > 0) or np.isnan(target):
                fate = NO_LEVEL
            elif target <= entry:
                fate = TARGET_REACHED
            else:
                trade = trades[count]
                trade["entry_bar"], trade["entry_row"], trade["side"] = bar + 1, row, side
                nearer = min(target, entry + reward)
                free_from = _hold(prices, orders, trade, stop, entry, entry - risk, nearer, trail)
                if trade["reason"] == TARGET and entry + reward <= target:
                    trade["reason"] = TAKE_PROFIT
                taken_today = taken_today + 1 if dates[bar + 1] == today else 1
                today = dates[bar + 1]
                count += 1
        fates[bar - first] = fate
        bar = free_from
    return count


@kernel
def _at(values: np.ndarray, bar: int) -> float:
    return values[bar if len(values) > 1 else 0]


@kernel
def _distance(values: np.ndarray, bar: int, in_percent: bool, entry: float) -> float:
    if not len(values):
        return np.inf
    return abs(entry) * _at(values, bar) / 100 if in_percent else _at(values, bar)


@kernel
def _hold(
    prices: Prices,
    orders: Orders,
    trade: Any,
    stop_bar: int,
    entry: float,
    stop: float,
    target: float,
    trail: float,
) -> int:
    """Follow a trade to its exit and complete its record. Gives the bar in which it ended."""
    side, bounds, dates = orders.side, prices.bounds, prices.dates
    highs, lows = (prices.high, prices.low) if side > 0 else (prices.low, prices.high)
    row_highs, row_lows = (prices.row_high, prices.row_low) if side > 0 else (prices.row_low, prices.row_high)
    best = worst = price = entry
    stop_reason, reason = STOP, _STILL_OPEN
    trade["past_stop"], trade["touched_both"] = 0.0, False
    bar, row, held = int(trade["entry_bar"]), 0, 0
    while True:
        held += 1
        high, low = side * highs[bar], side * lows[bar]
        if high < target and low > max(stop, max(best, high) - trail):
            # No order of this bar's minutes could touch a level, so they need not be read.
            best, worst = max(best, high), min(worst, low)
        else:
            for span in range(bounds[bar], bounds[bar + 1]):
                for row in range(prices.starts[span], prices.stops[span]):
                    high, low = side * row_highs[row], side * row_lows[row]
                    level = max(stop, best - trail)
                    if low > level and high < target:
                        best, worst = max(best, high), min(worst, low)
                        continue
                    opened = side * prices.row_open[row]
                    if opened >= target:
                        price, reason = opened, TARGET
                    elif low <= level:
                        price, reason = min(opened, level), TRAILING_STOP if level > stop else stop_reason
                        trade["past_stop"] = level - price
                        trade["touched_both"] = opened > level and high >= target
                    else:
                        price, reason, worst = target, TARGET, min(worst, low)
                    best = max(best, opened)
                    break
                if reason != _STILL_OPEN:
                    break
            if reason != _STILL_OPEN:
                break

        price, is_last = side * prices.close[bar], bar + 1 == len(dates)
        if held == orders.exit_bars and not (is_last and prices.last_bar_is_cut):
            reason = TIMEOUT
        elif orders.flat_at_close and (
            not prices.last_date_is_cut if is_last else dates[bar + 1] != dates[bar]
        ):
            reason = SESSION_CLOSE
        elif bar + 1 == stop_bar:
            reason = END
        if reason != _STILL_OPEN:
            row = prices.stops[bounds[bar + 1] - 1] - 1
            break
        if 0 < orders.breakeven_bars <= held and price > entry:
            stop, stop_reason = entry, BREAKEVEN
        bar += 1
        if len(orders.exit) and orders.exit[bar - 1] == 1:
            row = prices.starts[bounds[bar]]
            price, reason = side * prices.row_open[row], SIGNAL
            break

    trade["exit_row"], trade["bars_held"], trade["reason"] = row, held, reason
    trade["entry_price"], trade["exit_price"] = side * entry, side * (price - orders.slippage)
    trade["pnl"] = price - orders.slippage - entry - orders.commission
    trade["mae"], trade["mfe"] = entry - min(worst, price), max(best, price) - entry
    return bar
