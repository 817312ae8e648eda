"""The scorecard of a strategy's runs, which has bars and so a buy and hold."""

from collections.abc import Sequence

import numpy as np

from barb_notebook.backtest import account
from barb_notebook.backtest.ledger import Ledger, joined
from barb_notebook.backtest.ledger import dates_a_year as dates_a_year
from barb_notebook.backtest.metrics import Scorecard
from barb_notebook.backtest.records import ON_PATH
from barb_notebook.backtest.simulator import StrategyRun, trade_again
from barb_notebook.backtest.strategy.amounts import BEST, WORST
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.runtime.memo import once

_UNDECIDED_SHARE = 0.1  # of the total, by which the worst and the best order of prices must differ


class Performance(Scorecard):
    """Of a strategy's runs on one symbol's bars."""

    ledger: Ledger

    def __init__(
        self, window: Window, strategy_runs: Sequence[StrategyRun], ledger: Ledger | None = None
    ) -> None:
        self.window, self.strategy_runs = window, strategy_runs
        if ledger is None:
            runs = [(len(run.trades), run.rules) for run in strategy_runs]
            ledger = Ledger(window, joined([run.trades for run in strategy_runs]), runs[0][1], runs=runs)
        super().__init__(ledger)
        self.trial, self.simulation = self.ledger.rules.trial, self.ledger.rules.simulation

    @property
    def has(self) -> set[str]:
        return super().has | {"bars"}

    @once
    def held(self) -> "Performance":
        """That of buy and hold."""
        return Performance(self.window, (), self.ledger.buy_and_hold)

    @property
    def held_results(self) -> np.ndarray:
        return self.held.daily_results

    @once
    def orders_of_prices(self) -> list["Performance"]:
        """If any bar may have held two of its levels, the same run in the worst and the best order."""
        runs, rows = self.strategy_runs, self.ledger.rows
        is_open = any(run.rules.order_can_matter and run.rules["intrabar"] < WORST for run in runs) and (
            any(
                run.rules.has("trailing_stop", "breakeven_at", "scale_out", "max_daily_loss", "pyramid")
                for run in runs
            )
            or self.ledger.field("touched_both").any()
            or (rows["entry_at"] == ON_PATH).any()
        )
        if not is_open or runs[0].shares_account:
            return []
        return [
            Performance(self.window, trade_again(self.window, runs, intrabar=mode)) for mode in (WORST, BEST)
        ]

    @once
    def is_undecided(self) -> bool:
        if not (self.orders_of_prices and self["trades"]):
            return False
        measure = {"points": "points", "money": "money", "percent": "percents"}[self.ledger.measure]
        totals = [getattr(run.ledger, measure).sum() for run in (self, *self.orders_of_prices)]
        least = max(_UNDECIDED_SHARE * np.abs(totals).max(), np.abs(self.results).mean())
        if self.ledger.setting.bars.minutes == 1:
            # No finer bars could settle it, so it counts only where it outweighs the total's own error.
            least = max(least, self.results.std() * np.sqrt(self["trades"]))
        return bool(np.ptp(totals) > least)

    @once
    def bars_held(self) -> int:
        rows, ledger = self.ledger.rows, self.ledger
        ends = ledger.by_position(rows["entry_bar"] + rows["bars_held"], np.maximum)
        return int((ends - ledger.by_position(rows["entry_bar"], np.minimum)).sum())

    @property
    def calendar_days(self) -> int:
        frame = self.window.traded_bars.frame
        spans = [(run.start, run.stop) for run in self.window.runs]
        return account.calendar_days(
            spans,
            lambda bars: np.column_stack([frame.column("date")[bars[:, 0]], frame.last_dates[bars[:, 1]]]),
        )

    def count_outcomes(self, *codes: int) -> int:
        return sum(run.count_of(*codes) for run in self.strategy_runs)
