"""One symbol's bars, and everything that can be asked of them."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from barb_notebook.data.dataset import Dataset
from barb_notebook.errors import BarbError
from barb_notebook.frames.coverage import Demand, covering
from barb_notebook.frames.frame import build_frame
from barb_notebook.frames.setting import FindDataset, Setting, finest_timeframe
from barb_notebook.frames.timeframe import DAILY
from barb_notebook.instruments.clock import date_of
from barb_notebook.instruments.instrument import Instrument
from barb_notebook.load_events import announced
from barb_notebook.results import Context, Described, LoadReport, Style, View, parts
from barb_notebook.script import (
    ChartBars,
    Query,
    QueryResult,
    advising,
    annotate,
    chart_bars_view,
    plan_query,
    run_query,
)

if TYPE_CHECKING:
    from barb_notebook.backtest import Backtest, BacktestQuery, Sweep
    from barb_notebook.discover import Discovery
    from barb_notebook.reports import ReportResult
    from barb_notebook.sql import SqlResult
    from barb_notebook.summary import Summary
    from barb_notebook.today import Today


class LoadWarning(UserWarning):
    """Something in the loaded bars looks wrong. `market.report` has the whole account."""


class Market(Described):
    """Get one from `load`, `demo` or a `Store`. `others` finds the symbols that `of()` names.

    `reopen` reads the same bars from their store, so that another process need not be sent them.
    """

    def __init__(
        self, dataset: Dataset, others: FindDataset | None = None, reopen: Callable[[], Dataset] | None = None
    ) -> None:
        self.dataset = dataset
        self.others = others
        self._reopen = reopen

    @property
    def instrument(self) -> Instrument:
        return self.dataset.instrument

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def report(self) -> LoadReport | None:
        """What the load found, skipped and suspects. None if the bars are simulated."""
        return None if self.dataset.report is None else LoadReport(**vars(self.dataset.report))

    @property
    def bars(self) -> pd.DataFrame:
        """A new copy of the finest bars each time. Changing it changes nothing else."""
        return self.dataset.finest.to_frame()

    def query(
        self, query: Query | str | Mapping[str, Any], params: Mapping[str, Any] | None = None
    ) -> QueryResult:
        """Run Barb Script, as a dict or as text. `params` holds the values of its `$variables`."""
        with advising(query, partial(self._check, params)):
            return run_query(self.dataset, query, params, self.others)

    def annotate(
        self,
        table: pd.DataFrame,
        at: str = "entry_time",
        query: Query | str | Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> QueryResult:
        """Run a query over a table's rows, reading the last bar that had closed by the time in column `at`.

        Give the query whole, or its fields by name, with `from_` for `from`.
        """
        if fields and query is not None:
            raise BarbError("Give the query or its fields by name, not both.")
        default = Setting(self.dataset, None, finest_timeframe(self.dataset), others=self.others)
        named = {name.removesuffix("_"): value for name, value in fields.items()}
        return annotate(default, table, at, named if query is None else query, params)

    def backtest(
        self,
        query: BacktestQuery | str | Mapping[str, Any],
        params: Mapping[str, Any] | None = None,
        executor: Any = None,
    ) -> Backtest | Sweep:
        """Run a `strategy`, giving a `Backtest`, or a `Sweep` if it has one.

        A sweep runs on threads, or on `executor`, such as a Dask `Client`.
        """
        from barb_notebook.backtest import run_backtest

        with advising(query, partial(self._check, params)):
            return run_backtest(self.dataset, query, params, self.others, executor, self._reopen)

    def _check(self, params: Mapping[str, Any] | None, fields: Mapping[str, Any]) -> None:
        from barb_notebook.backtest import plan_backtest

        (plan_backtest if "strategy" in fields else plan_query)(self.dataset, fields, params, self.others)

    def sql(self, text: str, params: Mapping[str, Any] | None = None) -> SqlResult:
        """Run one DuckDB SELECT over `ohlcv_1min` and `ohlcv_daily`. `params` holds its `$variables`."""
        from barb_notebook.sql import run_sql

        return run_sql(self.dataset, text, params)

    def summary(self, as_of: Any = None, timeframe: str = "daily", session: str | None = None) -> Summary:
        """Trend, momentum, volume, levels and their conflicts, from no bar after the trading date `as_of`."""
        from barb_notebook.summary import summarize

        return summarize(self.dataset, as_of, timeframe, session)

    def discover(self, query: str | Mapping[str, Any], params: Mapping[str, Any] | None = None) -> Discovery:
        """Try a few hundred conditions against an outcome, and say whether any beats luck."""
        from barb_notebook.discover import discover

        return discover(self.dataset, query, params, self.others)

    def today(self, as_of: Any = None, session: str | None = None) -> Today:
        """The day's levels, events, setups and similar days, from no bar that closes after `as_of`."""
        from barb_notebook.today import Today

        return Today(self.dataset, as_of, session)

    def run_report(self, name: str, /, **params: Any) -> ReportResult:
        """Run a report, such as `gap_fill`. Each takes `session`, `period`, `where` and `by`."""
        from barb_notebook.reports import find_report

        return find_report(name).run(self.dataset, params, self.others)

    def beside(self, *markets: Market) -> Market:
        """This market, with `of()` able to read these others too."""
        return Market(self.dataset, Beside(markets, self.others), self._reopen)

    def view(self, style: Style) -> View:
        return chart_bars_view("Daily bars", ChartBars.plain(self._daily()), style.points)

    def _describe(self) -> Iterable[parts.Part]:
        """The load report over daily candles, in which a misread file is often plain to see."""
        frame, chart = build_frame(self._daily()), parts.Chart(lambda style: self.view(style).chart(None))
        yield parts.Heading(None, Context.of(frame, slice(0, len(frame))), to=parts.CARD)
        yield from (
            self.report.around(chart) if self.report else [parts.Finding([repr(self)], "caption"), chart]
        )

    def _daily(self) -> Setting:
        if self.dataset.reserves:
            return Setting(covering(self.dataset, Demand(timeframe=DAILY)), None, DAILY)
        # Daily bars from an earlier load must not stand in for the ones that the report is about.
        is_daily = self.report is None or self.report.timeframe == "1d"
        return Setting(self.dataset, None, DAILY, use_settlement=is_daily)

    def __repr__(self) -> str:
        if self.report is not None:
            return str(self.report)
        label = f"{self.symbol} (simulated)" if self.dataset.simulated else self.symbol
        spans = (
            f"{len(bars):,} bars of {bars.timeframe}, {date_of(bars.first_day)} to {date_of(bars.last_day)}"
            for bars in self.dataset.held
        )
        return f"{label}: {'; '.join(spans)} ({self.instrument.zone})"


def load(
    source: Any,
    symbol: str | None = None,
    tz: str | None = None,
    stamp: str | None = None,
    kind: str | None = None,
    exchange: str | None = None,
    adjust: str | None = None,
    dayfirst: bool | None = None,
    duplicates: str = "error",
    bad_rows: str = "error",
    columns: Mapping[str, str] | None = None,
    start: Any = None,
    end: Any = None,
    max_cost: float | None = None,
    rolls: Mapping[Any, float] | None = None,
    splits: Mapping[Any, float] | None = None,
    dividends: Mapping[Any, float] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Market:
    """Read bars from a path, a glob, a folder, a list of those, a DataFrame or a download.

    `tz` is the zone of stamps that name none, and `stamp` says whether they mark a bar's `open` or `close`.
    `encoding` and `decimal` name a text file's encoding and decimal mark, where Barb cannot tell them.
    `columns` says how longer bars take an extra column, as in `{"delta": "sum"}`: `sum`, `last` or `drop`.
    `rolls`, `splits` and `dividends` state one by its date, as in `{"2020-08-31": 4}`, or deny it with False.
    A download is `yahoo:QQQ`, `alpaca:SPY:1m` or `databento:NQ`, from the date `start` to `end`. One that
    would cost over `max_cost` US dollars, 5 by default, is refused.
    Anything that looks wrong is raised as a `LoadWarning` and kept in `market.report`.
    """
    from barb_notebook.ingest.loading import load_dataset

    text = {"tz": tz, "stamp": stamp, "dayfirst": dayfirst, "encoding": encoding, "decimal": decimal}
    identity = {"symbol": symbol, "kind": kind, "exchange": exchange}
    rows = {"adjust": adjust, "duplicates": duplicates, "bad_rows": bad_rows, "columns": columns}
    events = {"rolls": rolls, "splits": splits, "dividends": dividends}
    market = Market(load_dataset(source, start, end, max_cost, **text, **identity, **rows, **events))
    for warning in market.report.warnings if market.report else ():
        warnings.warn(warning, LoadWarning, stacklevel=2)
    return announced(market)


def demo() -> Market:
    """Three years of simulated index-future minutes, under the symbol DEMO."""
    from barb_notebook.data.simulated import demo_dataset

    return announced(Market(demo_dataset()))


class Beside:
    """Finds these markets' bars first, and any others as `fallback` does."""

    def __init__(self, markets: Iterable[Market], fallback: FindDataset | None) -> None:
        self.datasets = {market.symbol.upper(): market.dataset for market in markets}
        self.fallback = fallback

    def __call__(self, symbol: str) -> Dataset:
        if dataset := self.datasets.get(symbol.upper()):
            return dataset
        if self.fallback is None:
            raise BarbError(
                f"There is no market '{symbol[:60]}' beside this one. It can read {', '.join(self.datasets)}."
            )
        return self.fallback(symbol)
