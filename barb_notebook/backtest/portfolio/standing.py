"""What a rebalancing portfolio holds at its end, and the orders for the next open."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from barb_notebook.backtest.portfolio.members import Universe
from barb_notebook.backtest.portfolio.statement import REBALANCE, Statement
from barb_notebook.backtest.standing.orders import ONE_BAR, Order
from barb_notebook.backtest.standing.tables import Columns, Standing, close_of, is_unfinished, orders_table
from barb_notebook.backtest.tables import SPLIT
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.frames.setting import Setting
from barb_notebook.frames.timeframe import DAILY


class Ending(NamedTuple):
    as_of: pd.Timestamp | None  # the last close that has finished
    is_unfinished: bool


def ending_of(universe: Universe, last_day: int, setting_of: Callable[[str], Setting]) -> Ending:
    """One symbol speaks for those that keep its hours."""
    date = universe.dates[last_day]
    speakers = {one.hours: one for one in universe.members if one.dates[0] <= date <= one.dates[-1]}
    each = [
        TradedBars(replace(setting_of(one.instrument.symbol), timeframe=DAILY)) for one in speakers.values()
    ]
    has_begun = last_day == len(universe.dates) - 1 and any(map(is_unfinished, each))
    bars = [int(one.frame.last_dates.searchsorted(date - has_begun, "right")) - 1 for one in each]
    closes = [close_of(one, bar) for one, bar in zip(each, bars, strict=True) if bar >= 0]
    return Ending(max(closes, default=None), has_begun)


def standing_of(statement: Statement, ending: Ending) -> Standing:
    """On an unfinished date, the orders are those that its open has filled."""
    universe, traded_period = statement.universe, statement.traded_periods[-1]
    due = traded_period.due
    if ending.is_unfinished:
        fills = traded_period.fills[
            (traded_period.fills["day"] == traded_period.days.stop - 1)
            & (traded_period.fills["reason"] == REBALANCE)
        ]
        due = np.bincount(fills["symbol"], fills["quantity"], len(universe.symbols))
    owners = np.flatnonzero(due)
    owners = owners[np.argsort(due[owners] > 0, kind="stable")]  # sales pay for the purchases
    orders = orders_table(
        [
            Order("buy" if units > 0 else "sell", "market", np.nan, abs(units), ONE_BAR, "rebalance")
            for units in due[owners]
        ]
    )
    orders = {"symbol": _named(universe, owners)} | orders
    is_current = traded_period.days.stop == len(universe.dates)
    ahead = () if ending.is_unfinished else _splits_first(universe, traded_period.days.stop - 1, owners)
    return Standing(
        _position(statement), orders, None, ending.as_of, is_current, ending.is_unfinished, ahead=ahead
    )


def _splits_first(universe: Universe, day: int, owners: np.ndarray) -> tuple[str, ...]:
    symbols = _named(universe, np.intersect1d(owners, np.flatnonzero(universe.splits_after(day) != 1)))
    return tuple(f"{symbol} splits first, so its quantity is in the new shares." for symbol in symbols)


def _position(statement: Statement) -> Columns:
    universe, weights = statement.universe, statement.weights[:, -1]
    owners = np.flatnonzero(statement.last_positions)
    owners = owners[np.argsort(-np.abs(weights[owners]), kind="stable")]
    fills = statement.fills[np.argsort(statement.fills["symbol"], kind="stable")]
    edges = fills["symbol"].searchsorted(np.arange(len(universe.symbols) + 1))
    stamps, prices = np.reshape([_entry(fills[edges[at] : edges[at + 1]]) for at in owners], (-1, 2)).T
    units = statement.last_positions[owners]
    moved = universe.marks_on(statement.days[-1])[owners] - prices
    return {
        "symbol": _named(universe, owners),
        "side": np.where(units > 0, "long", "short").astype(object),
        "weight": weights[owners],
        "quantity": np.abs(units),
        "entry_time": stamps.astype(np.int64).astype("M8[D]").astype("M8[ns]"),
        "entry_price": prices,
        "open_pnl": moved * np.sign(units),
        "open_pnl_money": moved * units * universe.point_values[owners],
        **dict.fromkeys(("stop", "target"), np.full(len(owners), np.nan)),
    }


def _entry(fills: np.ndarray) -> tuple[int, float]:
    """When one symbol's position was opened, and its average cost. A roll opens a new one, as at a broker."""
    after = fills["quantity"].cumsum()
    after[np.abs(after) <= 1e-9 * np.abs(after).max()] = 0.0
    first = int(np.flatnonzero(np.sign(np.append(0, after)) != np.sign(after[-1]))[-1])
    fills, after = fills[first:], np.abs(after[first:])
    before = np.append(0, after[:-1])
    # A sale takes its share of the cost with it, and a split leaves the cost as it was.
    is_sale = (after < before) & (fills["reason"] != SPLIT)
    left = np.divide(after, before, out=np.ones(len(after)), where=is_sale)[::-1].cumprod()[::-1]
    cost = (np.maximum(after - before, 0) * fills["price"]) @ left
    return int(fills["stamp"][0]), float(cost / after[-1])


def _named(universe: Universe, owners: np.ndarray) -> np.ndarray:
    return np.array([universe.symbols[at] for at in owners], object)
