"""How a backtest ran: its stages, every part of its expressions, and what became of each signal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest.fills import FATES
from barb_notebook.backtest.query import BacktestQuery
from barb_notebook.backtest.simulator import Leg
from barb_notebook.backtest.tape import Window
from barb_notebook.markets.clock import date_of
from barb_notebook.script.choice import Context
from barb_notebook.script.period import Period
from barb_notebook.script.pipeline import Stage
from barb_notebook.script.plan import Plan, StepPlan
from barb_notebook.script.query import Query, Step
from barb_notebook.script.scope import Scope
from barb_notebook.script.trace import Trace


class BacktestTrace(Trace):
    """A query's trace, in which `entry` stands for `where` and the other fields for `map` names.

    A step is one run of bars under one set of rules, so only a holdout or a walk-forward has several.
    """

    def __init__(self, query: BacktestQuery, window: Window, legs: Sequence[Leg]) -> None:
        setting = window.tape.setting
        stamp = "timestamp" if setting.timeframe.is_intraday else "date"
        step = Step(where=query.strategy["entry"])
        steps = [
            StepPlan(step, leg.rules.nodes, leg.rules.nodes["entry"], {}, {}, [stamp], {}) for leg in legs
        ]
        stages = [
            stage for number, leg in enumerate(legs, 1) for stage in _stages(number, leg, query, window)
        ]
        super().__init__(Plan(Query(), {}, setting, Period(), steps), stages)
        self._frame, self._legs, self._stamp = window.tape.frame, legs, stamp

    def signals(self, step: int = 1) -> pd.DataFrame:
        """Every bar on which `entry` was true, and what came of it."""
        values = self.table("entry", step=step)
        bars = np.flatnonzero(values.numbers("entry") == 1)
        outcomes = pd.Series(self._legs[step - 1].fates[bars]).map(FATES).astype("str")
        return values.rows(bars, [self._stamp]).assign(outcome=outcomes)

    def outcome(self, at: Any, step: int = 1) -> str:
        """What the strategy did at one bar's close. `explain(at)` shows why `entry` had its value."""
        entry, leg = self.explain(at, step=step).value, self._legs[step - 1]
        if not entry:
            return f"no signal: entry was {'null' if entry is None else 'false'}"
        return FATES[leg.fates[self._row(self._scope(step), at) - leg.bars.start]]

    def _scope(self, step: int) -> Scope:
        self._step(step)
        return Scope.of_frame(self._frame, self._legs[step - 1].bars)


def _stages(step: int, leg: Leg, query: BacktestQuery, window: Window) -> list[Stage]:
    frame = window.tape.frame
    context, traded = Context.of(frame, leg.bars), frame.stretches_in(leg.bars)
    in_session, in_period = (int((part.stops - part.starts).sum()) for part in (frame.stretches, traded))
    dates = f"{date_of(traded.dates[0])} to {date_of(traded.dates[-1])}"
    exits = ", ".join(name for name in query.strategy if name != "entry")
    signals = leg.count_entry(1)
    return [
        Stage(step, "session", str(context.session), len(frame.bars), in_session, 0.0),
        Stage(step, "period", dates, in_session, in_period, 0.0),
        Stage(step, "from", str(context.timeframe), in_period, len(leg.fates), window.tape.seconds),
        Stage(step, "entry", query.strategy["entry"], len(leg.fates), signals, leg.seconds[0]),
        Stage(step, "fills", exits, signals, len(leg.trades), leg.seconds[1]),
    ]
