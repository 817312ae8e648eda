"""One strategy on every symbol, with the symbols' bars taken in the order in which they close."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from barb_notebook.backtest.broker.books import Books, Signals
from barb_notebook.backtest.broker.loop import trade_books
from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.plan import BacktestPlan
from barb_notebook.backtest.portfolio.decisions import portfolio_values
from barb_notebook.backtest.portfolio.members import Universe
from barb_notebook.backtest.portfolio.statement import DATA_ENDED, FILL, TradedPeriod
from barb_notebook.backtest.records import END, TURN
from barb_notebook.backtest.simulator import Simulator, StrategyRun
from barb_notebook.backtest.standing.tables import Standing, standings
from barb_notebook.backtest.tables import fill_columns
from barb_notebook.backtest.traded_bars import Window
from barb_notebook.errors import BarbError
from barb_notebook.frames.alignment import closing_times
from barb_notebook.frames.period import Period
from barb_notebook.script.for_graphs import Evaluator, Scope


class Strategies:
    def __init__(self, universe: Universe, plans: Sequence[BacktestPlan]) -> None:
        """`plans` are in the order of the universe's symbols."""
        self.universe, self.plans = universe, plans
        self.has_minutes = not any(plan.traded_bars.setting.bars.is_daily for plan in plans)
        if len({plan.traded_bars.setting.timeframe for plan in plans}) > 1:
            raise BarbError("The symbols have different bars. Set 'from' to trade them on one account.")
        self._closes = [closing_times(plan.traded_bars.frame) for plan in plans]

    def trade(self, period: Period, row: int, gained: float, sells_at_end: bool) -> TradedPeriod:
        """A strategy's position always ends with its period."""
        universe, terms = self.universe, self.universe.latest.terms[row]
        within = {index: plan.traded_bars.bars_within(period) for index, plan in enumerate(self.plans)}
        within = {index: bars for index, bars in within.items() if bars.start < bars.stop}
        books, opening, signals = Books(len(within), traced=True), terms.capital + gained, []
        for place, (index, bars) in enumerate(within.items()):
            plan = self.plans[index]
            signals += Simulator(plan.traded_bars).signals([plan.rules[row]], bars)[0]
            books.open(place, plan.traded_bars, signals[-1], bars)
            books.watch(place, signals[-1].rules.state_names)
        self._trade(books, within, row, opening, [False] * len(within))
        every = cache(partial(self._standings, within, signals, row, opening))
        runs = {
            index: replace(
                StrategyRun.of(books, place, signals[place], bars), standing=partial(_one_of, every, place)
            )
            for place, (index, bars) in enumerate(within.items())
        }
        ledgers = {
            index: Ledger(Window(self.plans[index].traded_bars, [period]), run.trades, run.rules)
            for index, run in runs.items()
        }
        days = universe.days_in(period)
        _, daily = _summed(list(ledgers.values()), True, universe.dates[days])
        is_intraday = self.plans[0].traded_bars.setting.timeframe.is_intraday and ledgers
        stamps, values = (
            _summed(list(ledgers.values()), False) if is_intraday else (universe.dates[days], daily)
        )
        fills = np.concatenate([np.empty(0, FILL), *(self._fills(*one, days) for one in ledgers.items())])
        fills = fills[np.argsort(fills["stamp"], kind="stable")]
        results = np.concatenate([np.empty(0), *(ledger.money for ledger in ledgers.values())])
        slipped = (
            sum(float(ledger.costs @ ledger.money_weights) for ledger in ledgers.values())
            - fills["cost"].sum()
        )
        return TradedPeriod(
            days,
            opening,
            opening + daily,
            stamps,
            opening + values,
            fills,
            len(results),
            slipped,
            results,
            runs,
        )

    def _trade(
        self, books: Books, within: dict[int, slice], row: int, opening: float, signalling: Sequence[bool]
    ) -> None:
        books.share_account(opening)
        if within:
            most_held = self.universe.latest.terms[row].max_positions or len(within)
            trade_books(books.records, self._turns(within, row, signalling), most_held)

    def _standings(
        self, within: dict[int, slice], signals: Sequence[Signals], row: int, opening: float
    ) -> list[Standing]:
        """A symbol whose bars stop before the others' has been closed out, and places nothing."""
        last_dates = np.array(
            [self.plans[i].traded_bars.frame.last_dates[bars.stop - 1] for i, bars in within.items()]
        )
        goes_on = last_dates == last_dates.max()

        def trade(books: Books, runs: Sequence[slice], signalling: Sequence[bool]) -> None:
            books.records["goes_on"] = goes_on
            books.records["unfinished_bar"][~goes_on] = -1
            self._trade(books, dict(zip(within, runs, strict=True)), row, opening, list(goes_on & signalling))

        traded = [
            (self.plans[i].traded_bars, one, bars)
            for (i, bars), one in zip(within.items(), signals, strict=True)
        ]
        return [
            one if is_live else one.closed_out()
            for one, is_live in zip(standings(traded, trade), goes_on, strict=True)
        ]

    def _turns(self, within: dict[int, slice], row: int, signalling: Sequence[bool]) -> np.ndarray:
        """A turn from each close to the next. Of bars that close together, the preferred symbol's is first.

        Orders at the open need a turn before the first bar, and compete by `prefer` as their own bar has it.
        """
        early = any(side.reads_at_open("entry") for side in self.plans[0].rules[row].sides)
        starts = [
            np.arange(bars.start - early * (bars.start < bars.stop), bars.stop) for bars in within.values()
        ]
        turns = np.zeros(sum(map(len, starts)), TURN)
        turns["book"] = np.repeat(np.arange(len(within)), list(map(len, starts)))
        lasts = np.add([bars.stop - 1 for bars in within.values()], signalling)
        turns["pause"] = np.minimum(np.concatenate(starts) + 1, lasts[turns["book"]])
        closes = [self._closes[index][bars] for index, bars in within.items()]
        keys = [np.concatenate([part for own in closes for part in (own[: int(early)] - 1, own)])]
        if self.plans[0].allocations[row].nodes:
            wanted = [self._preference(index, bars, row) for index, bars in within.items()]
            keys.insert(0, -np.concatenate([part for own in wanted for part in (own, own[: int(early)])]))
        order = np.lexsort(keys)
        turns, firsts = turns[order], np.flatnonzero(np.diff(keys[-1][order], prepend=-1))
        turns["moment_length"][firsts] = np.diff(firsts, append=len(turns))
        return turns

    def _preference(self, index: int, bars: slice, row: int) -> np.ndarray:
        plan = self.plans[index]
        evaluator = Evaluator(Scope.of_frame(plan.traded_bars.frame, bars, causal=True))
        return portfolio_values(plan.allocations[row].nodes, evaluator)["prefer"][bars]

    def _fills(self, index: int, ledger: Ledger, days: slice) -> np.ndarray:
        columns, loaded = fill_columns(ledger), ledger.setting.bars
        rows, fills = columns["row"], np.zeros(len(columns["row"]), FILL)
        for name in ("quantity", "price", "cost", "reason"):
            fills[name] = columns[name]
        dates = ledger.window.traded_bars.dates_at(rows)
        fills["symbol"], fills["day"] = index, np.searchsorted(self.universe.dates, dates)
        fills["stamp"] = loaded.utc[rows] if self.has_minutes else dates
        if self.universe.last_days[index] < days.stop - 1:
            fills["reason"][fills["reason"] == END] = DATA_ENDED
        return fills


def _one_of(every: Callable[[], list[Standing]], place: int) -> Standing:
    return every()[place]


def _summed(
    ledgers: Sequence[Ledger], daily: bool, stamps: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The money that they have made together by each stamp."""
    own = [ledger.marks(daily).stamps for ledger in ledgers]
    stamps = np.unique(np.concatenate(own)) if stamps is None else stamps
    changes = np.zeros(len(stamps))
    for ledger, closed in zip(ledgers, own, strict=True):
        changes[np.searchsorted(stamps, closed)] += np.diff(ledger.money_equity(daily), prepend=0.0)
    return stamps, np.cumsum(changes)
