"""What can be said of the bar that is yet to come: its date, its events and its expressions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from barb_notebook.backtest.records import EVENT
from barb_notebook.backtest.strategy.amounts import Amount
from barb_notebook.backtest.strategy.state import STATE, joined_by
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.data.finding import DAYS_OF_ONE_ROLL
from barb_notebook.engine.kinds import as_floats, is_condition
from barb_notebook.instruments.calendars import calendar_of
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.cycles import cycle_of
from barb_notebook.script.for_graphs import Evaluator, Node, Scope
from barb_notebook.wording import listed

_LONGEST_CLOSURE = 31


class NextBar:
    def __init__(self, traded_bars: TradedBars, bars: slice, is_unfinished: bool = False) -> None:
        """It follows `bars`, and `is_unfinished` if the data ends inside it."""
        self._frame = frame = traded_bars.frame
        self._scope, self._bar = Scope.of_frame(frame, bars), bars.stop
        self._evaluator, self._calendar = Evaluator(self._scope), calendar_of(frame.setting.instrument)
        self._last_day = day = int(frame.last_dates[bars.stop - 1])
        self.date: int | None = None  # unknown where the data stops before the date's usual end
        if bars.stop < len(frame):
            self.date = int(traded_bars.dates[bars.stop])
        elif not traded_bars.prices["last_date_is_cut"]:
            self.date = next(
                iter(self._calendar.business_days(day + 1, day + _LONGEST_CLOSURE).tolist()), None
            )
        self.events = self._events(traded_bars, is_unfinished)
        self.gap, self.ratio = float(self.events["gap"].sum()), float(self.events["ratio"].prod())

    def sentences(self) -> Iterator[str]:
        """For the card, beside the orders."""
        day, date, dataset = self._last_day, self.date, self._frame.setting.dataset
        if date and (closed := self._calendar.holidays(day + 1, date)):
            named = listed([f"{date_of(one)} ({name})" for one, name in closed.items()])
            yield f"After the holiday on {named}, the next trading date is {date_of(date)}."
        if self.gap:
            yield f"The contract rolls first, so their prices are in the new one, {self.gap:+g} from the old."
        elif self.ratio != 1:
            yield "The stock splits first, so their prices and quantities are in the new shares."
        elif date and dataset.rolls and (cycle := cycle_of(dataset.instrument)):
            offsets = date - np.array(cycle.last_days(date_of(date).year - 1, date_of(date).year + 1))
            is_due = ((cycle.likely[0] <= offsets) & (offsets <= cycle.likely[1])).any()
            has_rolled = any(
                0 <= date - roll.day <= max(DAYS_OF_ONE_ROLL, np.ptp(cycle.likely)) for roll in dataset.rolls
            )
            if is_due and not has_rolled:
                yield "The contract is due to roll, and these prices are still in the old one."

    def number(self, amount: Amount) -> float:
        """NaN if it hangs on that bar."""
        found = self._value(amount.node)
        return np.nan if found is None else float(as_floats(found))

    def may_hold(self, condition: Amount) -> bool:
        found = map(self._value, joined_by("and", condition.node))
        return all(one is None or one == 1 for one in found)

    def _events(self, traded_bars: TradedBars, is_unfinished: bool) -> np.ndarray:
        """The rolls and splits before it, and those that an unfinished one has already had."""
        frame, dataset = self._frame, self._frame.setting.dataset
        if self._bar < len(frame):
            events = traded_bars.carry.events
            first = frame.spans[0][frame.bounds[self._bar]] if len(events) else 0
            return events[(events["bar"] == self._bar) & (is_unfinished | (events["row"] <= first))]
        rows, last = len(frame.bars), self.date or self._last_day
        coming = [
            (size, 1.0, 0.0, True, rows, self._bar)
            if kind == "rolls"
            else (0.0, size, 0.0, False, rows, self._bar)
            for kind, day, size in dataset.events_ahead
            if self._last_day < day <= last
        ]
        return np.array(coming, EVENT)

    def _value(self, node: Node) -> np.ndarray | None:
        if node.is_constant:
            return node.compute(None)
        if node.name == "prev" and not node.keys and not STATE.is_read_by(node):
            return self._earlier(node.args[0], self._bar - node.options["n"])
        if not node.args:
            is_date = node.text == "date" and not self._frame.setting.timeframe.spans_dates
            return np.array(self.date, np.int32) if is_date and self.date else None
        is_by_date = bool(node.function and node.function.by_date and not node.keys)
        arguments = [one for one in map(self._value, node.args) if one is not None]
        if not (node.pointwise or is_by_date) or len(arguments) < len(node.args):
            return None
        if node.pointwise:
            return node.compute(None, *arguments)
        return np.asarray(
            node.compute(replace(self._scope, causal=True), *map(np.atleast_1d, arguments))
        ).reshape(())

    def _earlier(self, node: Node, bar: int) -> np.ndarray | None:
        """In the next bar's contract or shares."""
        if bar < 0:
            return np.array(np.nan)
        values = self._evaluator.value(node)[bar : bar + 1].reshape(())
        jumps = self._frame.setting.jumps
        own, last = jumps.eras_at(self._frame.moments(np.array([bar, self._bar - 1])))
        gap = self.gap + jumps.shifts[last] - jumps.shifts[own]
        ratio = self.ratio * jumps.scales[own] / jumps.scales[last]
        law = node.facts.rolls.value if gap else node.facts.splits.value if ratio != 1 else 0
        if law is None:
            return None
        if is_condition(values):
            return values
        return np.asarray(as_floats(values) * ratio ** (law.imag - law.real) + law.real * gap)
