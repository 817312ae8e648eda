"""From a backtest's text to its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.metrics import Metrics
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.plan import BacktestPlan, plan_backtest
from barb_notebook.backtest.portfolio.running import run_alone
from barb_notebook.backtest.records import TRADE
from barb_notebook.backtest.remarks.notes import calmed, notes_on_bars
from barb_notebook.backtest.result import Backtest
from barb_notebook.backtest.scoring import daily_results, score_all
from barb_notebook.backtest.search import Search
from barb_notebook.backtest.simulator import Simulator
from barb_notebook.backtest.strategy.query import BacktestQuery, BacktestSource
from barb_notebook.backtest.sweep import Sweep
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.data.dataset import Dataset
from barb_notebook.frames.period import Period
from barb_notebook.frames.setting import FindDataset
from barb_notebook.notes import Note
from barb_notebook.results.context import Context


def run_backtest(
    dataset: Dataset,
    source: BacktestSource,
    params: Mapping[str, Any] | None = None,
    others: FindDataset | None = None,
    executor: Any = None,
    reopen: Callable[[], Dataset] | None = None,
) -> Backtest | Sweep:
    """`reopen` reads the dataset again, so that another process need not be sent the bars."""
    plan = plan_backtest(dataset, source, params, others)
    if plan.search.query.portfolio:
        return run_alone(plan)
    if (search := plan.search).grid:
        scores, results = score_all(plan, executor, reopen)
        return Sweep(_OneSymbol(plan, results), scores)
    return _OneSymbol(plan).run([search.period], [0], search.query, search.params)


def compile_around_fills(dataset: Dataset, source: BacktestSource) -> None:
    """The kernels that this backtest needs before its fills and after them."""
    plan = plan_backtest(dataset, source, None, None)
    window = Window(plan.traded_bars, [plan.search.period])
    Simulator(plan.traded_bars).signals(plan.rules, window.extent)
    held = Ledger(window, np.zeros(0, TRADE), plan.rules[0]).buy_and_hold
    Performance(window, (), held).of(("max_drawdown", "sharpe"))


@dataclass(frozen=True)
class _OneSymbol:
    """A sweep's `Runner`."""

    plan: BacktestPlan
    scored_results: np.ndarray | None = None  # the daily results of the first scored periods

    @property
    def search(self) -> Search:
        return self.plan.search

    @property
    def currency(self) -> str:
        return self.plan.traded_bars.setting.instrument.currency

    def context(self, periods: Sequence[Period]) -> Context:
        return Context.of(self.plan.traded_bars.frame, self._window(periods).extent)

    def notes(self, periods: Sequence[Period]) -> list[Note]:
        return calmed(notes_on_bars(self._window(periods)))

    def run(
        self, periods: Sequence[Period], rows: Sequence[int], query: BacktestQuery, params: dict[str, Any]
    ) -> Backtest:
        window, simulator = self._window(periods), Simulator(self.plan.traded_bars, remembers=len(rows) > 1)
        (strategy_runs,) = simulator.run_through(window, [[self.plan.rules[row]] for row in rows])
        return Backtest(query, params, window, strategy_runs)

    def figures_by_period(self, run: Backtest) -> list[Metrics]:
        """Percentages count from the account as each period found it."""
        figures, gained = [], 0.0
        for period, one in zip(run.window.periods, run.strategy_runs, strict=True):
            window, capital = self._window([period]), one.rules["capital"]
            ledger = Ledger(window, one.trades, one.rules, capital and max(capital + gained, 0.0))
            figures.append(Performance(window, [one], ledger).of(self.search.columns))
            gained = one.gained
        return figures

    def daily_results(self, periods: Sequence[Period]) -> np.ndarray:
        if self.scored_results is not None and periods == self.search.scored_periods[0]:
            return self.scored_results.copy()
        return daily_results(self.plan, self._window(periods))

    def _window(self, periods: Sequence[Period]) -> Window:
        return Window(self.plan.traded_bars, periods)
