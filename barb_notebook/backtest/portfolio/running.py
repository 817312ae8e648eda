"""From a portfolio's members to its result."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from barb_notebook.backtest.metrics import Metrics
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.plan import BacktestPlan, with_folds
from barb_notebook.backtest.portfolio.members import Member, Universe, member_of
from barb_notebook.backtest.portfolio.result import Portfolio
from barb_notebook.backtest.portfolio.rotation import Rotation
from barb_notebook.backtest.portfolio.standing import ending_of, standing_of
from barb_notebook.backtest.portfolio.statement import Statement, TradedPeriod
from barb_notebook.backtest.portfolio.strategies import Strategies
from barb_notebook.backtest.portfolio.timing import first_prices, with_every_leg
from barb_notebook.backtest.search import Search
from barb_notebook.backtest.standing.tables import Standing
from barb_notebook.backtest.strategy.query import BacktestQuery
from barb_notebook.backtest.sweep import Sweep
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.period import Period
from barb_notebook.instruments.clock import date_of
from barb_notebook.notes import Note
from barb_notebook.results.context import Context
from barb_notebook.runtime.progress import progress_bar
from barb_notebook.script.for_fields import Problems, Variables
from barb_notebook.wording import listed


def run_portfolio(
    members: Sequence[Member],
    plan_of: Callable[[str], BacktestPlan],
    params: Mapping[str, Any],
    about: tuple[Context, list[Note], dict[str, str]],
) -> Portfolio | Sweep:
    """`plan_of` opens a symbol again, as a strategy needs. `about` is the heading, notes and failures."""
    universe, problems = Universe(members), Problems()
    (context, notes, failures), search = about, universe.latest.search
    _check_failures(universe, failures, notes)
    period, limits = with_every_leg(universe, search.period)
    search = with_folds(replace(search, period=period), universe.calendar, Variables(params), problems)
    problems.raise_any()
    # Where data ends early, the result says itself what that made it sell.
    mixed = [one for one in notes if one.code == "mixed_periods"]
    needless = [one for one in mixed if limits or one.facts["phrase"] == "ends before"]
    notes = [*(one for one in notes if one not in needless), *limits]
    runner = _ManySymbols(universe, search, plan_of, context, notes, failures)
    if not search.grid:
        return runner.run([search.period], [0], search.query, search.params)
    scores: list[list[Metrics]] = [[] for _ in search.scored_periods]
    with progress_bar("Combinations", len(search.combinations), "run") as progress:
        for row in range(len(search.combinations)):
            for rows, periods in zip(scores, search.scored_periods, strict=True):
                rows.append(runner.statement(periods, [row] * len(periods)).of(search.columns))
            progress.update(1)
    return Sweep(runner, scores)


def run_alone(plan: BacktestPlan) -> Any:
    """A `Portfolio` of one market, which needs no store, or its `Sweep`."""
    member = member_of(plan)
    assert member is not None
    return run_portfolio([member], lambda _: plan, plan.search.params, (member.context, member.notes, {}))


def _check_failures(universe: Universe, failures: Mapping[str, str], notes: list[Note]) -> None:
    """What is left of a pair, or of a list that has mostly failed, is another portfolio altogether."""
    roles = {one.role for member in universe.members for one in member.decisions[:1]}
    unlisted = sum(one.facts["count"] for one in notes if one.code == "no_bars_in_period")
    if len(failures) - unlisted > len(universe.members) or (failures and len(roles) == 1 and roles != {()}):
        symbol, why = next(iter(failures.items()))
        raise BarbError(
            f"Only {listed(universe.symbols)} could be held, which is not the portfolio that was asked for. "
            f"{symbol}: {why}"
        )


class _ManySymbols:
    """A sweep's `Runner`."""

    def __init__(
        self,
        universe: Universe,
        search: Search,
        plan_of: Callable[[str], BacktestPlan],
        context: Context,
        notes: list[Note],
        failures: dict[str, str],
    ) -> None:
        self.search, self.currency = search, universe.currency
        plans = list(map(plan_of, universe.symbols)) if search.query.strategy else []
        self._universe, self._plans = universe, plans
        self._context, self._notes, self._failures = context, notes, failures
        self._setting_of = lambda symbol: plan_of(symbol).traded_bars.setting
        self._trader = (
            Strategies(universe, plans)
            if plans
            else Rotation(universe, first_prices(universe, self._setting_of))
        )
        self._ending = cache(partial(ending_of, universe, setting_of=self._setting_of))

    def context(self, periods: Sequence[Period]) -> Context:
        first, last = self._universe.days_in(periods[0]).start, self._universe.days_in(periods[-1]).stop - 1
        first_date, last_date = map(date_of, self._universe.dates[[first, last]].tolist())
        return replace(self._context, first_date=first_date, last_date=last_date)

    def notes(self, periods: Sequence[Period]) -> list[Note]:
        return list(self._notes)

    def statement(self, periods: Sequence[Period], rows: Sequence[int]) -> Statement:
        traded_periods: list[TradedPeriod] = []
        for period, row in zip(periods, rows, strict=True):
            gained = (
                float(traded_periods[-1].daily[-1]) - self._universe.latest.terms[row].capital
                if traded_periods
                else 0.0
            )
            traded_periods.append(
                self._trader.trade(period, row, gained, len(traded_periods) < len(periods) - 1)
            )
        return Statement(self._universe, traded_periods)

    def run(
        self, periods: Sequence[Period], rows: Sequence[int], query: BacktestQuery, params: dict[str, Any]
    ) -> Portfolio:
        statement = self.statement(periods, rows)

        @cache
        def run_of(index: int) -> Performance | None:
            runs = {
                period: traded_period.runs.get(index)
                for period, traded_period in zip(periods, statement.traded_periods, strict=True)
            }
            traded = {period: run for period, run in runs.items() if run is not None}
            if not traded:
                return None
            return Performance(Window(self._plans[index].traded_bars, list(traded)), list(traded.values()))

        charged = {member.terms[rows[0]].costs for member in self._universe.members}
        costs = str(charged.pop()) if len(charged) == 1 else "each symbol's usual ones"
        kinds = (Kind.DATE, Kind.DATE)
        if isinstance(self._trader, Strategies):
            is_intraday = self._plans[0].traded_bars.setting.timeframe.is_intraday
            kinds = (_stamp_kind(is_intraday), _stamp_kind(self._trader.has_minutes))
        if self._plans:
            standing = partial(_of_strategies, statement)
        else:
            standing = partial(standing_of, statement, self._ending(int(statement.days[-1])))
        about = (self.context(periods), self._notes, self._failures)
        return Portfolio(
            query,
            params,
            statement,
            *about,
            costs,
            kinds,
            run_of if self._plans else None,
            standing,
            self.search.simulation,
        )

    def figures_by_period(self, run: Portfolio) -> list[Metrics]:
        return [
            Statement(self._universe, [traded_period]).of(self.search.columns)
            for traded_period in run.performance.traded_periods
        ]

    def daily_results(self, periods: Sequence[Period]) -> np.ndarray:
        rows = range(len(self.search.combinations))
        return np.array([self.statement(periods, [row] * len(periods)).daily_results for row in rows])


def _of_strategies(statement: Statement) -> Standing:
    runs, symbols = statement.traded_periods[-1].runs, statement.universe.symbols
    return Standing.of_symbols({symbols[at]: run.standing() for at, run in runs.items() if run.standing})


def _stamp_kind(has_clock: bool) -> Kind:
    return Kind.TIMESTAMP if has_clock else Kind.DATE
