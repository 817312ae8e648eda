"""Running every combination of a sweep, on threads or in other processes."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from barb_notebook.backtest.broker.books import TradeBuffer
from barb_notebook.backtest.metrics import Metrics
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.plan import BacktestPlan, plan_backtest
from barb_notebook.backtest.simulator import Simulator
from barb_notebook.backtest.strategy.query import BacktestQuery
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import FindDataset
from barb_notebook.runtime.executors import run_tasks
from barb_notebook.script.for_screens import UserState

_LEAST_BATCHES = 16
# A batch cannot be interrupted, and holds its indicators all at once, so it is kept small.
_MOST_IN_A_BATCH = 32
_MOST_BARS_A_BATCH = 32_000_000
_MOST_RESULTS_KEPT = 2_500_000  # combinations times dates


def _scored_windows(plan: BacktestPlan) -> list[Window]:
    return [Window(plan.traded_bars, periods) for periods in plan.search.scored_periods]


def score_all(
    plan: BacktestPlan, executor: Any, reopen: Callable[[], Dataset] | None
) -> tuple[list[Sequence[Metrics]], np.ndarray | None]:
    """For each scored window, the metrics of each combination. Then the first window's `daily_results`, if
    they are few and were worked out in this process, so that a card need not run the sweep again.
    """
    scores: dict[int, list[Metrics]] = {}
    scorer = _Scorer(plan, reopen, keeps_results=executor is None)
    for outcome in _outcomes(scorer, plan, executor):
        scores |= zip(outcome.item, outcome.result, strict=True)
    return list(zip(*(scores[row] for row in range(len(scores))), strict=True)), scorer.results


def daily_results(plan: BacktestPlan, window: Window) -> np.ndarray:
    simulator, buffers = Simulator(plan.traded_bars, remembers=True), (TradeBuffer(), TradeBuffer())
    results = np.empty((len(plan.rules), len(window.daily_marks.rows)))

    def fill_in(rows: Sequence[int]) -> None:
        for row, performance in _performances(plan, rows, window, simulator, buffers):
            results[row] = performance.daily_results

    for _ in _outcomes(fill_in, plan, None):
        pass
    return results


def _performances(
    plan: BacktestPlan,
    rows: Sequence[int],
    window: Window,
    simulator: Simulator,
    buffers: tuple[TradeBuffer, TradeBuffer],
) -> Iterator[tuple[int, Performance]]:
    strategies = [[plan.rules[row] for row in rows]] * len(window.runs)
    for row, runs in zip(rows, simulator.run_through(window, strategies, False, buffers), strict=True):
        yield row, Performance(window, runs)


def _outcomes(task: Callable[[Sequence[int]], Any], plan: BacktestPlan, executor: Any) -> Iterator[Any]:
    """Runs the task on batches of combinations."""
    order = _sharing_order(plan)
    bars = max(sum(window.bar_count for window in _scored_windows(plan)), len(plan.traded_bars.frame))
    size = max(min(len(order) // _LEAST_BATCHES, _MOST_BARS_A_BATCH // bars, _MOST_IN_A_BATCH), 1)
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    with closing(run_tasks(task, batches, executor, f"Trying {len(order):,} combinations")) as outcomes:
        for outcome in outcomes:
            if outcome.error:
                raise outcome.error
            yield outcome


def _reads_other_symbols(plan: BacktestPlan) -> bool:
    return any(node.facts.other_bars for rules in plan.rules for node in rules.labels)


def _sharing_order(plan: BacktestPlan) -> list[int]:
    """The combinations, with those that have the same signals next to each other."""
    first_with: dict[Any, int] = {}
    signals = [rules.entry for rules in plan.rules]
    return sorted(range(len(signals)), key=lambda row: first_with.setdefault(signals[row], row))


class _Scorer:
    """Scores a batch of combinations. Pickled for another process, it travels as a `_Recipe`."""

    def __init__(
        self, plan: BacktestPlan, reopen: Callable[[], Dataset] | None = None, keeps_results: bool = False
    ) -> None:
        self._plan, self._reopen = plan, reopen
        self._simulator = Simulator(plan.traded_bars, remembers=True)
        self._windows = _scored_windows(plan)
        self._buffers = (TradeBuffer(), TradeBuffer())  # for the runs on each side of a holdout
        self._user_state = UserState.needed_by(" ".join(plan.search.query.rule_texts))
        shape = len(plan.rules), len(self._windows[0].daily_marks.rows)
        self.results = np.empty(shape) if keeps_results and math.prod(shape) <= _MOST_RESULTS_KEPT else None

    def __call__(self, rows: Sequence[int]) -> list[list[Metrics]]:
        by_window = [list(self._score(rows, window)) for window in self._windows]
        return [list(scores) for scores in zip(*by_window, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:
        plan, setting = self._plan, self._plan.traded_bars.setting
        return _WorkerScorer, (
            _Recipe(
                self._reopen or setting.dataset,
                setting.dataset.fingerprint if self._reopen else None,
                setting.others if _reads_other_symbols(plan) else None,
                plan.search.query,
                plan.search.params,
                self._user_state,
            ),
        )

    def _score(self, rows: Sequence[int], window: Window) -> Iterator[Metrics]:
        for row, performance in _performances(self._plan, rows, window, self._simulator, self._buffers):
            if self.results is not None and window is self._windows[0]:
                self.results[row] = performance.daily_results
            yield performance.of(self._plan.search.columns)


@dataclass(frozen=True)
class _Recipe:
    """All that another process needs to plan the same sweep."""

    bars: Dataset | Callable[[], Dataset]
    fingerprint: str | None
    others: FindDataset | None
    query: BacktestQuery
    params: dict[str, Any]
    user_state: UserState

    def plan(self) -> BacktestPlan:
        dataset = self.bars if isinstance(self.bars, Dataset) else self.bars()
        if self.fingerprint and self.fingerprint != dataset.fingerprint:
            raise BarbError(
                f"A worker's store holds other {dataset.instrument.symbol} bars than this market. "
                "Open the market from the store again, and give every worker the same folder."
            )
        return plan_backtest(dataset, self.query, self.params, self.others)


class _WorkerScorer:
    """Plans on its first batch, and so only on a worker: a Dask scheduler unpickles it too."""

    def __init__(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        self._scorer: _Scorer | None = None
        self._lock = threading.Lock()

    def __call__(self, rows: Sequence[int]) -> list[list[Metrics]]:
        with self._recipe.user_state.in_force():
            with self._lock:
                self._scorer = self._scorer or _Scorer(self._recipe.plan())
            return self._scorer(rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return _WorkerScorer, (self._recipe,)
