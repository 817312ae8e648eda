"""What a portfolio gives back."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest import account, figures, showing
from barb_notebook.backtest.accounts import Account
from barb_notebook.backtest.charts import equity_panels
from barb_notebook.backtest.daily import Daily
from barb_notebook.backtest.drawing import Curves
from barb_notebook.backtest.performance import Performance
from barb_notebook.backtest.portfolio.holdings import holdings_of, weights_chart
from barb_notebook.backtest.portfolio.statement import DATA_ENDED, REASONS, Statement
from barb_notebook.backtest.records import DROPPED, SIGNAL_OUTCOMES, SKIPPED
from barb_notebook.backtest.remarks import holds
from barb_notebook.backtest.remarks.traded import Traded
from barb_notebook.backtest.result import Backtest
from barb_notebook.backtest.showing import UNITS, metric_sheet
from barb_notebook.backtest.standing.tables import Standing
from barb_notebook.backtest.strategy.query import BacktestQuery
from barb_notebook.backtest.strategy.risk import Simulation
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.notes import Note, note
from barb_notebook.results import Sheet, Style, View, kept, parts
from barb_notebook.results.charts import Chart
from barb_notebook.results.charts.rows import labels_of, line_chart
from barb_notebook.results.charts.thinning import Buckets, Window
from barb_notebook.results.context import Context
from barb_notebook.results.table import ArrayTable, Column, FrameTable
from barb_notebook.results.units import Unit
from barb_notebook.wording import did_you_mean, listed, shortened

_SYMBOLS_LISTED = 5
_ONE_SYMBOL_SHARE = 0.5
_FEWEST_TO_COMPARE = 4
_HIGH_LEVERAGE = 2.0
_UNITS = UNITS | dict.fromkeys(("weight", "mean_weight"), Unit.SHARE)


class Portfolio(Account):
    """Many symbols traded on one account. As a `Result`, its `table` and `df` have a row for each symbol."""

    _holds_bars = ("performance", "_universe", "_run_of", "_opened", "_traded", "_standing")

    def __init__(
        self,
        query: BacktestQuery,
        params: Mapping[str, Any],
        statement: Statement,
        context: Context,
        notes: Sequence[Note],
        failures: Mapping[str, str],
        costs: str,
        stamp_kinds: tuple[Kind, Kind],
        run_of: Callable[[int], Performance | None] | None,
        standing: Callable[[], Standing],
        simulation: Simulation | None,
    ) -> None:
        """`stamp_kinds` are those of the account and of the fills. `run_of` comes with a strategy."""
        self.query, self.params, self.performance = query, dict(params), statement
        self.failures, self._universe = dict(failures), statement.universe
        self.symbols, self.currency, self.capital = (
            list(self._universe.symbols),
            self._universe.currency,
            statement.capital,
        )
        self.costs, self._stamp_kinds, self._run_of = costs, stamp_kinds, run_of
        self._standing, self.simulation = standing, simulation
        self._opened: dict[int, Backtest] = {}
        self._kinds = {member.instrument.kind for member in self._universe.members}
        zones = {member.instrument.zone for member in self._universe.members}
        self._zone = zones.pop() if len(zones) == 1 else "UTC"
        super().__init__(
            FrameTable(self._by_symbol()), "groups", context, [*notes, *self._notes()], keys=["symbol"]
        )

    @property
    def units(self) -> dict[str, Unit]:
        return dict(UNITS)

    @kept
    def metrics(self) -> dict[str, Any]:
        return dict(self._metrics)

    @kept
    def daily(self) -> Daily:
        statement, growth = self.performance, self.performance.daily_growth
        return Daily(
            statement.dates,
            (growth - 1) * self.capital,
            statement.daily_results,
            self.currency,
            statement["trades"],
            statement.dates_a_year,
            self.capital,
            growth,
            compounds=all(run.ledger.compounds for run in self._traded.runs),
            held=account.returns_of(statement.held_growth),
        )

    @kept
    def account(self) -> pd.Series:
        """The account's value at each close."""
        index = self._index(self.performance.joined("stamps"), self._stamp_kinds[0])
        return pd.Series(self.performance.joined("values"), index, name="account")

    @kept
    def returns(self) -> pd.Series:
        """Each trading date's return, as a share of the account, in the form that QuantStats takes."""
        return pd.Series(self.performance.daily_results, self._dates, name="returns", copy=True)

    @kept
    def curves(self) -> pd.DataFrame:
        """At each date's close: the `account`, `buy_and_hold`, and `drawdown_pct`."""
        growth = self.performance.daily_growth
        columns = {
            "account": growth * self.capital,
            "buy_and_hold": self.performance.held_growth * self.capital,
            "drawdown_pct": account.drawdown_pct(growth),
        }
        return pd.DataFrame(columns, self._dates)

    @property
    def fills(self) -> pd.DataFrame:
        """`quantity` is negative for a sale, and `cost` is money."""
        return self.behind().rows()

    @property
    def position(self) -> pd.DataFrame:
        """What is held at the period's end."""
        return self.standing.position

    @property
    def orders(self) -> pd.DataFrame:
        """What to place for the bar after the period's last finished one."""
        return self.standing.orders

    @kept
    def standing(self) -> Standing:
        return self._standing()

    @kept
    def positions(self) -> pd.DataFrame:
        """The units of each symbol that are held at each date's close."""
        return pd.DataFrame(self.performance.positions.T, self._dates, self.symbols, copy=True)

    @kept
    def weights(self) -> pd.DataFrame:
        """Each position's share of the account at each date's close. A short one's is negative."""
        return pd.DataFrame(self.performance.weights.T, self._dates, self.symbols, copy=True)

    @kept
    def holdings(self) -> pd.DataFrame:
        """Each unbroken run of closes at which a symbol was held on one side, with its mean weight."""
        return holdings_of(self.performance.weights, self.symbols, self._dates)

    @kept
    def contributions(self) -> pd.Series:
        """The money that each symbol made, after costs. They add up to the account's gain."""
        index = pd.Index(self.symbols, name="symbol")
        return pd.Series(self.performance.contributions, index, name="contribution", copy=True)

    @kept
    def trades(self) -> pd.DataFrame | None:
        """Every symbol's trades under a strategy, in the order of their exits. None without one."""
        if self._run_of is None:
            return None
        runs = {symbol: self._open_symbol(index) for index, symbol in enumerate(self.symbols)}
        frames = {symbol: run.table.rows() for symbol, run in runs.items() if run is not None}
        for frame in frames.values():
            for name in ("entry_time", "exit_time"):
                if frame[name].dt.tz is not None:
                    local = frame[name].dt.tz_convert(self._zone)
                    is_date = self._stamp_kinds[1] is Kind.DATE
                    frame[name] = local.dt.tz_localize(None) if is_date else local
        joined = pd.concat(frames, names=["symbol"]).reset_index("symbol")
        return joined.sort_values("exit_time", kind="stable", ignore_index=True)

    @kept
    def by_month(self) -> pd.DataFrame:
        """Returns in percent, with a row for each year and a column for each month."""
        return account.monthly_returns(self.performance.daily_growth, self.performance.dates)

    @kept
    def by_year(self) -> pd.DataFrame:
        statement, years = self.performance, account.years_of(self.performance.dates)
        ends = account.last_of_each(years)
        columns = {
            "year": years[ends],
            "equity_change_money": np.diff(statement.daily_growth[ends], prepend=1.0) * self.capital,
            "return_pct": account.returns_of(statement.daily_growth[ends]) * 100,
            "buy_and_hold_return_pct": account.returns_of(statement.held_growth[ends]) * 100,
        }
        return pd.DataFrame(columns)

    @kept
    def warnings(self) -> list[Note]:
        return list(self._warnings)

    def run(self, symbol: str) -> Backtest | None:
        """One symbol's trades under the strategy, as the shared account allowed them. None without one."""
        if symbol not in self.symbols:
            raise BarbError(
                f"The portfolio has no '{shortened(str(symbol))}'.{did_you_mean(str(symbol), self.symbols)}"
            )
        return self._open_symbol(self.symbols.index(symbol))

    def behind(self, row: int | None = None) -> ArrayTable:
        """The fills of one row's symbol, or of them all."""
        fills = self._fills
        if row is not None:
            if not -len(self.table) <= row < len(self.table):
                raise BarbError(f"There is no row {row}. The result has {len(self.table):,}, counted from 0.")
            fills = fills[fills["symbol"] == self._order[row]]
        columns = {
            "time": Column(fills["stamp"], self._stamp_kinds[1]),
            "symbol": Column(fills["symbol"], Kind.TEXT, tuple(self.symbols)),
            **{name: Column(fills[name], Kind.NUMBER) for name in ("quantity", "price", "cost")},
            "reason": Column(fills["reason"], Kind.TEXT, REASONS),
        }
        return ArrayTable(columns, self._zone)

    @property
    def sheet(self) -> Sheet:
        return Sheet.of(self.behind(), UNITS, noun="fill")

    def tiles(self) -> parts.Figures:
        return parts.Figures(showing.portfolio_tiles(self._metrics, self.capital, self.currency, self.costs))

    def equity_chart(self, style: Style, window: Window = None) -> Chart:
        days = self._days
        buckets = Buckets.fitting(window or range(len(days)), style.points)
        value, held, drawdown = map(days.table.numbers, ("account", "buy_and_hold", "drawdown_pct"))
        panels = equity_panels(Curves("account", Unit.RATIO, value, held, drawdown, Unit.PERCENT), buckets)
        thinned = f"Each point stands for {buckets.size:,} dates, and the band keeps their extremes."
        return Chart(labels_of(days, ["date"], buckets), panels, thinned * (buckets.size > 1), buckets.edges)

    def _describe(self) -> Iterable[parts.Part]:
        yield parts.Heading("Portfolio", self.context)
        yield from self.standing.parts()
        yield from self.risk_parts()
        yield self.tiles()
        yield self.luck_part()
        yield parts.Notes(self.notes, self.warnings, self.failures)
        yield parts.Chart(self.equity_chart)
        yield from self._what_was_held()
        yield parts.Chart(lambda _: showing.monthly_chart(self.by_month))
        by_symbol = parts.Section("By symbol", [parts.Table(self._symbols_sheet(), keys=self.keys)])
        yield parts.Section("", [showing.breakdown("By year", self.by_year), by_symbol], "columns")
        yield showing.all_metrics(self._metrics)
        yield from showing.rules(self.query.text, self.params, self.symbols)

    def _what_was_held(self) -> Iterator[parts.Part]:
        holdings, statement = self.holdings, self.performance
        if not len(holdings):
            return
        yield parts.Chart(lambda _: weights_chart(statement.weights, self.symbols, self._dates))
        latest_first = Sheet.of(holdings[::-1], _UNITS, noun="holding")
        yield parts.Section("Holdings, the latest first", [parts.Table(latest_first, "half", told=10)])

    def _symbols_sheet(self) -> Sheet:
        """A symbol's side and usual weight say more than the units that it had at the very end."""
        rows, holdings = self.table.rows().drop(columns="held"), self.holdings
        if len(holdings):
            sized = holdings.assign(size=holdings["mean_weight"].abs() * holdings["dates"])
            each = sized.groupby("symbol").agg({"size": "sum", "dates": "sum", "side": ["first", "nunique"]})
            each = each.reindex(rows["symbol"]).reset_index(drop=True)
            rows.insert(3, "side", each["side", "first"].mask(each["side", "nunique"] > 1, "both"))
            rows.insert(4, "mean_weight", each["size", "sum"] / each["dates", "sum"])
        return metric_sheet(rows, "symbol", _UNITS)

    def _view(self, style: Style) -> View:
        draw, open_symbol = partial(self.equity_chart, style), partial(self._symbol_view, style)
        hint = "Click a symbol for its trades."
        return View("All symbols", self._symbols_sheet(), draw, open_symbol, hint, self._days)

    def _symbol_view(self, style: Style, row: int) -> View:
        symbol = self.symbols[self._order[row]]
        if (trades := self.run(symbol)) is not None:
            return replace(trades.view(style), title=symbol)
        held = Sheet.of(self.weights[symbol].rename("weight").reset_index(), _UNITS, noun="date")
        draw = partial(line_chart, held, ["date"], ["weight"], style.points)
        return View(symbol, Sheet.of(self.behind(row), UNITS, noun="fill"), draw, bars=held)

    @kept
    def _fills(self) -> np.ndarray:
        return self.performance.fills

    @cached_property
    def _days(self) -> Sheet:
        return Sheet.of(self.curves.reset_index(), noun="date")

    @cached_property
    def _metrics(self) -> dict[str, Any]:
        return self.performance.all()

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(-self.performance.contributions, kind="stable")

    @property
    def _dates(self) -> pd.Index:
        return self._index(self.performance.dates, Kind.DATE)

    def _open_symbol(self, index: int) -> Backtest | None:
        if index not in self._opened and self._run_of and (run := self._run_of(index)):
            self._opened[index] = Backtest(self.query, self.params, run.window, run.strategy_runs)
        return self._opened.get(index)

    def _index(self, stamps: np.ndarray, kind: Kind) -> pd.Index:
        return Column(stamps, kind).to_pandas(self._zone).rename(str(kind))

    def _money(self, amount: float) -> str:
        return figures.money(amount, self.currency)

    def _by_symbol(self) -> pd.DataFrame:
        statement, count = self.performance, len(self.symbols)
        columns = {
            "symbol": pd.Series(self.symbols, dtype="str"),
            "contribution": statement.contributions,
            "contribution_pct": statement.contributions / (self.capital or np.nan) * 100,
            "fills": np.bincount(statement.fills["symbol"], minlength=count),
            "cost": np.bincount(statement.fills["symbol"], statement.fills["cost"], count),
            "exposure": statement.exposures,
            "held": statement.last_positions,
        }
        return pd.DataFrame(columns).iloc[self._order]

    def _notes(self) -> Iterator[Note]:
        traded_periods = self.performance.traded_periods
        if len(self.symbols) > 1 and self._kinds & {"stocks", "crypto"}:
            yield note("survivors")
        yield note("equal_weights", date=date_of(self.performance.dates[traded_periods[0].idle]))
        if too_small := sum(traded_period.too_small for traded_period in traded_periods):
            yield note("under_one_unit", count=too_small)
        runs = [run for traded_period in traded_periods for run in traded_period.runs.values()]
        yield from holds.unwatched_stops(self._traded)
        if not all(run.rules.has("size") for run in runs):
            yield note("one_unit.portfolio")
        seen = sum(
            np.bincount(each, minlength=len(SIGNAL_OUTCOMES))
            for run in runs
            for each in run.outcomes.values()
        )
        for outcome in (SKIPPED + DROPPED) * bool(runs):
            if count := int(seen[outcome]):  # type: ignore[index]
                verb, why = SIGNAL_OUTCOMES[outcome].split(": ", 1)
                yield note("signals_untraded", fate=verb.capitalize(), count=count, reason=why)

    @cached_property
    def _warnings(self) -> list[Note]:
        if not len(self.performance.fills):
            signals = sum(
                run.count_entry(1)
                for traded_period in self.performance.traded_periods
                for run in traded_period.runs.values()
            )
            if signals:
                return [note("nothing_traded", signals=signals)]
            return [note("nothing_traded.no_entry" if self._run_of else "nothing_traded.no_holding")]
        return [*self._on_the_account(), *self._on_the_data(), *holds.cautions(self._traded)]

    def _on_the_account(self) -> Iterator[Note]:
        statement, m = self.performance, self._metrics
        if len(ruined := np.flatnonzero(statement.daily_growth <= 0)):
            yield note("ruin.portfolio", date=date_of(statement.dates[ruined[0]]))
        if m["max_leverage"] > _HIGH_LEVERAGE and "stocks" in self._kinds:
            yield note("high_leverage.portfolio", leverage=m["max_leverage"])
        best = int(statement.contributions.argmax())
        made = float(statement.contributions[best])
        if len(self.symbols) >= _FEWEST_TO_COMPARE and 0 < _ONE_SYMBOL_SHARE * m["total_money"] <= made:
            rest = self._money(m["total_money"] - made)
            yield note("one_symbol", best=self.symbols[best], made=self._money(made), rest=rest)

    @cached_property
    def _traded(self) -> Traded:
        symbols = np.unique(self.performance.fills["symbol"]).tolist()
        runs = map(self._run_of, symbols) if self._run_of else ()
        return Traded([run for run in runs if run], self._metrics["total_money"])

    def _on_the_data(self) -> Iterator[Note]:
        statement, universe = self.performance, self._universe
        ended = statement.fills[statement.fills["reason"] == DATA_ENDED]
        sold = {
            f"{self.symbols[fill['symbol']]} ({date_of(universe.dates[fill['day']])})": None for fill in ended
        }
        if sold:
            yield note("data_ended", symbols=listed(list(sold), _SYMBOLS_LISTED))
