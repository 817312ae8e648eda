"""A run's ledger, from which its positions, equity and account derive."""

from collections.abc import Sequence

import numpy as np

from barb_notebook.backtest import equity
from barb_notebook.backtest.account import drawdown_of, drawdown_pct
from barb_notebook.backtest.daily import Minutes, lowest_of_each, moments_of
from barb_notebook.backtest.positions import Measure, Positions, Weights
from barb_notebook.backtest.records import AT_CLOSE, END, SESSION_CLOSE, TRADE
from barb_notebook.backtest.strategy.rules import Rules
from barb_notebook.backtest.traded_bars import Valuations, Window
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import Setting
from barb_notebook.instruments.calendars import EVERY_DAY
from barb_notebook.instruments.catalogue import has_point_value
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.results.table import Column
from barb_notebook.runtime.memo import once

_SHOWN = (
    *(
        "entry_row",
        "entry_price",
        "exit_row",
        "exit_price",
        "pnl",
        "reason",
        "bars_held",
        "mae",
        "mfe",
        "side",
    ),
    *("quantity", "position", "stop_price", "target_price", "past_stop", "touched_both"),
)


def has_account(rules: Rules, setting: Setting) -> bool:
    """A future's price is not what it costs to hold, so its percentages need `capital`."""
    return bool(rules["capital"]) or setting.instrument.kind != "futures"


def is_unsized(rules: Rules, setting: Setting) -> bool:
    """One share is no fair stake over years of prices, so with no size each trade takes the whole account.

    Its one unit then only stands for that stake, and a part of it can be sold.
    """
    return setting.instrument.kind != "futures" and not rules.has("size", "capital")


def needs_a_stake(needed_by: str, symbol: str) -> BarbError:
    return BarbError(
        f"{needed_by} is in money, and each trade in {symbol} takes a whole account whose size is not given. "
        "Give the strategy a capital, as in 'capital: 50000', or a size."
    )


def dates_a_year(instrument: Instrument) -> int:
    return 365 if instrument.calendar == EVERY_DAY else 252


def joined(ledgers: Sequence[np.ndarray]) -> np.ndarray:
    if len(ledgers) == 1:
        return ledgers[0]
    rows, start = np.concatenate(ledgers, dtype=TRADE), 0
    for part in ledgers:
        if start:
            rows["position"][start : start + len(part)] += rows["position"][start - 1] + 1
            rows["exits_before"][start : start + len(part)] += start
        start += len(part)
    return rows


class Ledger(Positions):
    """One symbol's, whose places are its loaded rows. An open position is valued at their closes."""

    def __init__(
        self,
        window: Window,
        rows: np.ndarray,
        rules: Rules,
        capital: float | None = None,
        runs: Sequence[tuple[int, Rules]] = (),
    ) -> None:
        """If the rows are of several `runs`, those are each one's count of rows and its rules."""
        self.window, self.rows, self.rules, self._runs = window, rows, rules, runs or [(len(rows), rules)]
        self.setting = window.traded_bars.setting
        instrument, self.contracts = self.setting.instrument, rules["contracts"]
        self.capital = rules["capital"] if capital is None else capital
        self.point_money = self.contracts * (
            instrument.point_value if has_point_value(instrument) else np.nan
        )
        self.currency, self.zone = instrument.currency, self.setting.bars.zone
        self.dates_a_year, self.has_account = dates_a_year(instrument), has_account(rules, self.setting)
        self.compounds = rules.compounds or is_unsized(rules, self.setting)

    @property
    def dates(self) -> np.ndarray:
        return self.window.daily_marks.stamps

    def dates_at(self, places: np.ndarray) -> np.ndarray:
        return self.window.traded_bars.dates_at(places)

    def stamps_at(self, places: np.ndarray) -> Column:
        bars = self.setting.bars
        if bars.is_daily:
            return Column(bars.utc[places] // MINUTES_PER_DAY, Kind.DATE)
        return Column(bars.utc.take(places), Kind.TIMESTAMP)

    def moments_at(self, places: np.ndarray) -> np.ndarray:
        bars, dates = self.setting.bars, self.dates_at(places)
        return moments_of(dates) if bars.is_daily else moments_of(dates, bars.utc[places] + bars.minutes)

    @once
    def measure(self) -> Measure:
        if is_unsized(self.rules, self.setting):
            return "points" if self.account is None else "percent"
        if self.setting.instrument.kind != "futures":
            return "money"
        if not (self.rules.has("size", "pyramid") and len(self.rows)):
            return "points"
        spread = max(np.ptp(self.quantities), np.ptp(self.first_quantities))
        return "money" if spread > 1e-9 * self.quantities[0] else "points"

    @once
    def columns(self) -> dict[str, np.ndarray]:
        """The fields that every result shows or has notes on."""
        return {name: self.rows[name].copy() for name in _SHOWN}

    def field(self, name: str) -> np.ndarray:
        return self.columns[name] if "columns" in vars(self) and name in _SHOWN else self.rows[name]

    @once
    def cut_short(self) -> np.ndarray:
        """The rows that left at a date's close, where the data stops before the market did."""
        if not len(ends := self.window.traded_bars.cut_days):
            return np.empty(0, np.int64)
        last = np.flatnonzero(np.isin(self.field("exit_row"), ends))
        return last[self.rows["exit_at"][last] == AT_CLOSE]

    @once
    def reasons(self) -> np.ndarray:
        reasons = self.field("reason").copy()
        reasons[self.cut_short[reasons[self.cut_short] == SESSION_CLOSE]] = END
        return reasons

    @once
    def account(self) -> tuple[float, Weights] | None:
        """With no capital: all of it in each trade, or with sizes the least that could have paid for them."""
        if self.capital or not self.has_account:
            return (self.capital, self.money_weights) if self.capital else None
        if not is_unsized(self.rules, self.setting):
            values = self.by_position(np.abs(self.rows["entry_price"]) * self.money_weights)
            return float((values - np.cumsum(self.money) + self.money).max(initial=1e-9)), self.money_weights
        return self._compounded()

    def marks(self, daily: bool = False) -> Valuations:
        return self.window.daily_marks if daily else self.window.marks

    def equity(self, weights: Weights, daily: bool = False) -> np.ndarray:
        return equity.equity_at(self.marks(daily), *self.marked(weights))

    def money_equity(self, daily: bool = False) -> np.ndarray:
        return self.equity(self.money_weights, daily)

    def daily_equity(self, weights: Weights) -> np.ndarray:
        return self.equity(weights, daily=True)

    def max_drawdown(self, weights: Weights, start: float = 0.0) -> float:
        return equity.max_drawdown(self.window.traded_bars.minute_closes, *self.marked(weights), start)

    def minutes(self, weights: Weights, with_extremes: bool = False) -> Minutes:
        (rows, closes), (trades, marked) = self._path(weights), self.marked(weights)
        low = high = closes
        if with_extremes and len(rows):
            marked = np.ones(len(trades)) if marked is None else marked
            low, high = equity.extremes_in(rows, self.window.traded_bars, trades, marked)
        return Minutes(self.moments_at(rows), closes, low, high)

    def drawdown(self, weights: Weights, in_percent: bool = False) -> np.ndarray:
        """The deepest that it stood below its peak within each of the `marks`."""
        rows, made = self._path(weights)
        falls = drawdown_pct(self.growth_of(made)) if in_percent else drawdown_of(made)
        return lowest_of_each(falls, np.searchsorted(rows, self.marks().rows, "right"))

    def _path(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        rows = equity.held_rows(self.rows)
        marks = Valuations(rows, self.window.traded_bars.values_of("close", rows), rows)
        return rows, equity.equity_at(marks, *self.marked(weights))

    def _compounded(self) -> tuple[float, Weights] | None:
        if (self.rows["entry_price"] <= 0).any():
            return None
        before = np.cumprod(np.append(1.0, np.maximum(1 + self.in_returns(self.rows["pnl"]), 0)))
        return 1.0, before[self.rows["position"]] * self.return_weights

    def pyramids(self) -> np.ndarray | int:
        counts, rules = zip(*self._runs, strict=True)
        if not any(one.has("pyramid") for one in rules):
            return 1
        longs, shorts = (np.repeat([one.pyramid_of(sign) for one in rules], counts) for sign in (1, -1))
        return np.where(self.rows["side"] > 0, longs, shorts)

    def marked(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The rows and their weights on the same footing as `marks`."""
        if not len(self.window.traded_bars.carry):
            return self.rows, weights
        rows, owners, shares = self._marked
        return rows, shares * (1.0 if weights is None else weights[owners])

    @once
    def _marked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A trade is cut at each roll that it pays for, so that the cost falls on its date."""
        carry = self.window.traded_bars.carry
        crossed, holders = self.held_across(carry.events["row"])
        is_paid = self.rows["roll_costs"][holders] > 0
        cuts, counts = (
            carry.events["row"][crossed[is_paid]],
            np.bincount(holders[is_paid], minlength=len(self.rows)),
        )
        owners = np.repeat(np.arange(len(self.rows)), counts + 1)
        rows = self.rows[owners]
        shares = carry.shares_at(rows["entry_row"])
        rows["entry_price"] = carry.values(rows["entry_price"], rows["entry_row"])
        rows["mae"][np.isin(owners, holders)] = rows["mfe"][np.isin(owners, holders)] = np.inf
        if len(cuts):
            later = np.flatnonzero(np.diff(owners) == 0) + 1
            rolled = later - np.searchsorted(owners, owners[later])
            rows["entry_cost"][later] += rows["roll_costs"][later] * rolled / counts[owners[later]]
            rows["entry_row"][later] = rows["exit_row"][later - 1] = cuts
            rows["pnl"][later - 1] = 0.0
            rows["position"] = rows["position"] if self.overlaps else np.arange(len(rows))
        if (shares != 1).any():
            for name in ("pnl", "mae", "mfe", "entry_cost"):
                rows[name] /= shares
        return rows, owners, shares

    @once
    def buy_and_hold(self) -> "Ledger":
        """A long trade with no costs over each run of bars, from its first open to its last close."""
        window, traded_bars = self.window, self.window.traded_bars
        loaded, (starts, stops) = traded_bars.frame.bars.columns, np.array(window.row_ranges).T
        touch = np.array(
            [a.stop == b.start for a, b in zip(window.runs, window.runs[1:], strict=False)], bool
        )
        starts, lasts = starts[np.append(True, ~touch)], stops[np.append(~touch, True)] - 1
        rows = np.zeros(len(starts), TRADE)
        rows["side"], rows["quantity"], rows["entry_row"], rows["exit_row"] = 1, 1, starts, lasts
        rows["position"] = np.arange(len(rows))
        rows["mae"] = rows["mfe"] = np.inf  # not measured, so a drawdown must read every close
        rows["entry_price"] = loaded["open"][starts]
        carry, rows["shares"] = traded_bars.carry, 1.0
        gained = carry.values(loaded["close"][lasts], lasts) - carry.values(rows["entry_price"], starts)
        rows["pnl"] = gained * carry.shares_at(starts)
        return _Held(window, rows, self.rules, capital=0.0)

    def held_across(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of a place among these loaded rows, and a ledger row that was open as that row began."""
        rows = np.asarray(rows, np.int32)
        order = np.argsort(rows, kind="stable")
        starts, stops = (
            np.searchsorted(rows[order], self.rows[end], "right") for end in ("entry_row", "exit_row")
        )
        holders = np.repeat(np.arange(len(self.rows)), stops - starts)
        within = np.arange(len(holders)) - np.searchsorted(holders, holders)
        return order[starts[holders] + within], holders


class _Held(Ledger):
    """Buy and hold puts the whole account in, whatever sizes the strategy has."""

    @once
    def measure(self) -> Measure:
        return "points" if self.account is None else "percent"

    @once
    def account(self) -> tuple[float, Weights] | None:
        return self._compounded() if self.has_account else None

    def pyramids(self) -> int:
        return 1
