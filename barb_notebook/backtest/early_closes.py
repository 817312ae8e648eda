"""Where the market shuts before a strategy meant to be out, so that it leaves at that close instead."""

import numpy as np

from barb_notebook.backtest.records import EARLY_CLOSE, NEVER
from barb_notebook.backtest.strategy.rules import Rules, Side
from barb_notebook.backtest.strategy.state import STATE, joined_by
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.engine.kinds import as_condition
from barb_notebook.instruments.clock import MINUTES_PER_DAY
from barb_notebook.script.for_graphs import Evaluator, Node, in_order, per_row

_NONE = np.array([(NEVER, 0)], EARLY_CLOSE)


def early_closes(rules: Rules, traded_bars: TradedBars, evaluator: Evaluator) -> np.ndarray:
    """`flat_at_close` leaves before a holiday's break, and an `exit` by the clock if its time never comes."""
    frame = traded_bars.frame
    if not frame.setting.timeframe.is_intraday:
        return _NONE
    sides: dict[int, int] = {}
    for side in rules.sides:
        found = [_before_holiday_breaks(traded_bars)] if side["flat_at_close"] else []
        if side["exit"]:
            found += (_missed(one, traded_bars, evaluator) for one in joined_by("or", side["exit"].node))
        for bar in (bar for bars in found for bar in bars.tolist()):
            sides[bar] = sides.get(bar, 0) | (1 if side.sign > 0 else 2)
    return np.array([*sorted(sides.items()), (NEVER, 0)], EARLY_CLOSE) if sides else _NONE


def leaves_by_the_clock(side: Side) -> bool:
    either = joined_by("or", side["exit"].node) if side["exit"] else ()
    return any(reads_only_the_clock(clause) for one in either for clause in joined_by("and", one))


def reads_only_the_clock(node: Node) -> bool:
    return node.facts.columns == {"time"} and all(
        part.pointwise or not (part.name or part.args) for part in in_order([node])
    )


def _before_holiday_breaks(traded_bars: TradedBars) -> np.ndarray:
    """A holiday's hours are a stretch of their own, under the date of the stretch that follows."""
    stretches = traded_bars.frame.stretches
    breaks = (np.diff(stretches.dates) == 0) & (np.diff(stretches.opens) >= MINUTES_PER_DAY)
    return traded_bars.frame.bar_at(stretches.stops[np.append(breaks, traded_bars.ends_at_holiday_close)] - 1)


def _missed(condition: Node, traded_bars: TradedBars, evaluator: Evaluator) -> np.ndarray:
    """The last bar of each stretch on which the condition lacks only a later time of day."""
    frame, clauses = traded_bars.frame, list(joined_by("and", condition))
    clock = [clause for clause in clauses if reads_only_the_clock(clause)]
    if not clock or STATE.is_read_by(condition):
        return np.empty(0, np.int64)

    def hold(nodes: list[Node]) -> np.ndarray:
        held = np.ones(len(frame), bool)
        for node in nodes:
            held &= per_row(as_condition(evaluator.value(node)), len(frame)) == 1
        return held

    times = (frame.column("time").astype(np.int32) - frame.setting.instrument.day_start) % MINUTES_PER_DAY
    is_due = np.full(MINUTES_PER_DAY, -1, np.int8)
    is_due[times] = hold(clock)
    seen = np.flatnonzero(is_due >= 0)
    falls_due = seen[1:][np.diff(is_due[seen]) > 0]
    stretches = frame.stretches
    last_has_ended = traded_bars.ends_at_holiday_close or not traded_bars.prices["last_date_is_cut"]
    has_ended = np.append(np.diff(stretches.opens) >= MINUTES_PER_DAY, last_has_ended)
    lasts = frame.bar_at(stretches.stops[has_ended] - 1)
    is_missed = times[lasts] < falls_due.max(initial=-1)
    return lasts[is_missed & hold([clause for clause in clauses if clause not in clock])[lasts]]
