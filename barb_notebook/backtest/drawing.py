"""What a chart of a backtest shows, worked out: its curves, its indicators, and each trade's levels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.records import AT_OPEN
from barb_notebook.backtest.simulator import StrategyRun, values_of
from barb_notebook.backtest.strategy.amounts import IN_R, PERCENT, Amount
from barb_notebook.backtest.strategy.fields import PRICE, STRATEGY
from barb_notebook.backtest.strategy.rules import Side
from barb_notebook.backtest.strategy.state import STATE
from barb_notebook.engine.kinds import Kind, as_floats
from barb_notebook.frames.period import Period
from barb_notebook.results.units import Unit
from barb_notebook.script import ChartBars, Plan
from barb_notebook.script.for_graphs import Node, in_order, per_row

Role = Literal["entry", "stop", "target", "exit"]


@dataclass(frozen=True)
class Curves:
    """A value for each traded bar. Percentages lead where there is an account."""

    name: str
    unit: Unit
    equity: np.ndarray
    held: np.ndarray | None  # buy and hold, where it is comparable
    drawdown: np.ndarray
    drawdown_unit: Unit


@dataclass(frozen=True)
class TradeLevel:
    name: str
    role: Role
    price: float
    bars: range


@dataclass(frozen=True)
class MovingLevel:
    """Its price as each bar ended, from bar `start` on."""

    name: str
    role: Role
    start: int
    prices: np.ndarray


class Drawing:
    """Bars are counted from the first that the run covers, those in a holdout's gap included."""

    def __init__(self, run: Performance, plan: Plan) -> None:
        self.run, self._plan, self._rows = run, plan, run.ledger.rows
        self._frame, self._first = run.window.traded_bars.frame, run.window.extent.start

    @cached_property
    def traded(self) -> np.ndarray:
        return (
            np.concatenate([np.arange(bars.start, bars.stop) for bars in self.run.window.runs]) - self._first
        )

    @cached_property
    def entry_bars(self) -> np.ndarray:
        return self.bar_at(self._rows["entry_row"])

    @cached_property
    def exit_bars(self) -> np.ndarray:
        return self.bar_at(self._rows["exit_row"])

    @cached_property
    def curves(self) -> Curves:
        run, ledger = self.run, self.run.ledger
        if run.headline == "return_pct" and ledger.account:
            scale, shift = (ledger.capital, 0) if ledger.capital else (100, 100)
            name, unit = ("account", Unit.RATIO) if ledger.capital else ("return", Unit.PERCENT)
            grown, held = (
                one.account and self._at_bars(one.growth_of(one.equity(one.account[1]))) * scale - shift
                for one in (ledger, ledger.buy_and_hold)
            )
            fall = self._at_bars(ledger.drawdown(ledger.account[1], in_percent=True), np.minimum)
            assert grown is not None
            return Curves(name, unit, grown, held, fall, Unit.PERCENT)
        name, unit = ("money", Unit.RATIO) if ledger.in_money else ("points", Unit.POINTS)
        weights = ledger.money_weights if ledger.in_money else ledger.point_weights
        held = None if ledger.in_money else self._at_bars(ledger.buy_and_hold.equity(None))
        fall = self._at_bars(ledger.drawdown(weights), np.minimum)
        return Curves(name, unit, self._at_bars(ledger.equity(weights)), held, fall, unit)

    def bar_at(self, rows: np.ndarray) -> np.ndarray:
        return self._frame.bar_at(rows) - self._first

    def chart_bars(self, trade: int) -> ChartBars:
        """The run's bars, with the indicators and levels that this trade's side reads."""
        run, side = self._side_of(trade)
        if (side, run.rules) not in self._chart_barss:
            plan, dates = self._plan, self._frame.dates_of(self.run.window.extent)
            step = replace(plan.steps[0], mapped=_indicators(side, run.rules.mapped), where=None)
            self._chart_barss[side, run.rules] = ChartBars(
                replace(plan, period=Period(*dates or ()), steps=[step])
            )
        return self._chart_barss[side, run.rules]

    def levels(self, trade: int) -> Iterator[TradeLevel | MovingLevel]:
        """The stops and targets of the entry that this row of the ledger closes."""
        rows, row = self._rows, self._rows[trade]
        last = np.flatnonzero((rows["signal_bar"] == row["signal_bar"]) & (rows["side"] == row["side"]))[-1]
        start = int(self.entry_bars[trade])
        held = range(start, int(self.exit_bars[last]) + 1)
        run, side = self._side_of(trade)
        for role in ("stop", "target"):
            if np.isfinite(price := float(row[f"{role}_price"])):
                yield TradeLevel(role, role, price, held)
        for step in side["scale_out"]:
            price = row["entry_price"] + side.sign * _distance(step.distance, run, row)
            price = -side.sign * self._rounded_down(-side.sign * price, row)
            yield TradeLevel(f"{step.share:.0%} off", "target", float(price), held)
        if side.has("trailing_stop", "moving_stop", "breakeven_at", "breakeven_bars"):
            yield MovingLevel("stop in force", "stop", start, self._stops(rows[last], run, side, held))
        if side["moving_target"]:
            targets = self._read_before(side["moving_target"], run, row, held, _last_known)
            yield MovingLevel("moving target", "target", start, targets)

    @cached_property
    def _chart_barss(self) -> dict[object, ChartBars]:
        return {}

    def _side_of(self, trade: int) -> tuple[StrategyRun, Side]:
        row = self._rows[trade]
        run = next(run for run in self.run.strategy_runs if row["signal_bar"] < run.bars.stop)
        return run, next(side for side in run.rules.sides if side.sign == row["side"])

    def _at_bars(self, values: np.ndarray, keep: np.ufunc | None = None) -> np.ndarray:
        """Weekly and longer bars are valued every day, and drawn once."""
        if len(values) == len(self.traded):
            return values
        ends = np.searchsorted(self.run.window.marks.rows, self._frame.last_rows[self.traded + self._first])
        return values[ends] if keep is None else keep.reduceat(values, np.append(0, ends[:-1] + 1))

    def _read_before(
        self,
        amount: Amount,
        run: StrategyRun,
        row: np.void,
        held: range,
        carry: Callable[[np.ndarray], np.ndarray],
    ) -> np.ndarray:
        """A moving price on each of these bars, as the closes since the signal had left it."""
        values = per_row(as_floats(values_of(self.run.window.traded_bars, run, amount)), len(self._frame))
        first = _first_read(run, row)
        known = carry(values[first : held.stop + self._first])
        return known[np.maximum(np.array(held) + self._first - 1 - first, 0)]

    def _stops(self, row: np.void, run: StrategyRun, side: Side, held: range) -> np.ndarray:
        """Worked out on prices that are mirrored for a short, as the fill loop does."""
        frame, sign, traded_bars = self._frame, side.sign, self.run.window.traded_bars
        bars, entry = np.array(held) + self._first, sign * row["entry_price"]
        minutes = np.arange(row["entry_row"], row["exit_row"] + 1)
        minutes = minutes[
            minutes >= frame.stretches.starts[np.searchsorted(frame.stretches.stops, minutes, "right")]
        ]
        carry, first = traded_bars.carry, int(minutes[0])
        reached = sign * carry.restated(
            frame.bars.columns["high" if sign > 0 else "low"][minutes], minutes, first
        )
        if row["entry_at"] != AT_OPEN:
            reached[0] = sign * frame.bars.columns["close"][minutes[0]]
        ends = np.minimum(np.searchsorted(minutes, frame.last_rows[bars]), len(minutes) - 1)
        best = np.maximum.accumulate(np.append(entry, reached))[ends]
        trailing = best - _distance(side["trailing_stop"], run, row)
        if side["trail_after"]:
            trailing[best < entry + _distance(side["trail_after"], run, row) - 1e-9] = -np.inf
        stops = np.maximum(sign * row["stop_price"], trailing)
        is_even = best >= entry + _distance(side["breakeven_at"], run, row) - 1e-9
        if side["breakeven_bars"]:
            is_due = bars - row["entry_bar"] + 1 >= side["breakeven_bars"]
            in_profit = is_due & (
                sign * carry.restated(frame.column("close")[bars], minutes[ends], first) > entry
            )
            is_even[1:] |= np.logical_or.accumulate(in_profit)[:-1]
        stops = np.where(is_even, np.maximum(stops, entry), stops)
        if side["moving_stop"]:
            read = frame.last_rows_of(np.arange(_first_read(run, row), bars[-1] + 1))
            moving = self._read_before(
                side["moving_stop"],
                run,
                row,
                held,
                lambda at: np.fmax.accumulate(sign * carry.restated(at, read, first)),
            )
            stops = np.fmax(stops, moving)
        stops = sign * carry.restated(sign * stops, np.array(first), minutes[ends])
        return np.where(np.isinf(stops), np.nan, sign * self._rounded_down(stops, row))

    def _rounded_down(self, prices: np.ndarray, row: np.void) -> np.ndarray:
        tick = self.run.window.traded_bars.tick_at(int(row["signal_bar"]))
        return np.floor(prices / tick + 1e-6) * tick if tick else prices


def _first_read(run: StrategyRun, row: np.void) -> int:
    """The bar whose close first set this entry's moving levels."""
    at_open = any(side.sign == row["side"] and side.reads_at_open("entry") for side in run.rules.sides)
    return max(int(row["signal_bar"]) - at_open, 0)


def _last_known(values: np.ndarray) -> np.ndarray:
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def _distance(amount: Amount | None, run: StrategyRun, row: np.void) -> float:
    if amount is None:
        return np.inf
    values, entry = as_floats(run.signals.values[amount.node]), row["entry_price"]
    scale = {PERCENT: abs(entry) / 100, IN_R: abs(entry - row["stop_price"])}.get(amount.unit, 1.0)
    return float((values[row["signal_bar"]] if values.ndim else values) * scale)


def _indicators(side: Side, mapped: dict[str, Node]) -> dict[str, Node]:
    """The user's own names, the figures that the conditions compare, and the prices that place orders."""
    roots = [amount.node for _, amount in side.amounts()]
    read = in_order(roots)
    compared = [part for node in read if node.kind is Kind.CONDITION for part in node.args]
    compared += [part for _, amount in side.amounts() if amount.formula for part in amount.columns]
    named = {node: name for name, node in mapped.items() if node in read}
    for name, amount in side.amounts():
        is_named = any(part in named for part in in_order([amount.node]))
        compared += [amount.node] * (STRATEGY[name].form is PRICE and not is_named and "moving" not in name)
    calls = (node for node in compared if any(part.function for part in in_order([node])))
    drawn = {node: named.get(node, node.text) for node in (*named, *calls)}
    return {
        name: node
        for node, name in drawn.items()
        if node.kind is Kind.NUMBER and not (node.is_constant or STATE.is_read_by(node))
    }
