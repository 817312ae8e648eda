"""The result of any ledger, with bars or without: its positions, its metrics and its card."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from barb_notebook.backtest import breakdowns, showing
from barb_notebook.backtest.accounts import Account
from barb_notebook.backtest.charts import daily_chart
from barb_notebook.backtest.daily import Daily, Minutes, daily_drawdown
from barb_notebook.backtest.evaluation import Ended
from barb_notebook.backtest.metrics import Scorecard
from barb_notebook.backtest.showing import UNITS, metric_sheet
from barb_notebook.backtest.strategy.risk import Trial
from barb_notebook.notes import Note
from barb_notebook.results import Context, Sheet, Style, Table, Unit, View, kept, parts
from barb_notebook.results.charts import Chart

_MADE = {"points": "pnl", "money": "pnl_money", "percent": "pnl_pct"}


class Trading(Account):
    """Its `table` and `df` are the positions, unless a subclass gives another. All it hands out is a copy."""

    _holds_bars: ClassVar[tuple[str, ...]] = ("performance", "ledger")
    _positions: Table

    def __init__(
        self,
        performance: Scorecard,
        context: Context,
        notes: Iterable[Note] = (),
        table: Table | None = None,
        trace: Any = None,
    ) -> None:
        self.performance, self.ledger = performance, performance.ledger
        self.trial, self.simulation = performance.trial, performance.simulation
        super().__init__(self._positions if table is None else table, "rows", context, notes, trace)

    @property
    def units(self) -> dict[str, Unit]:
        return dict(UNITS)

    @kept
    def positions(self) -> pd.DataFrame:
        """A row for each position, from flat to flat. These are the trades that the metrics count."""
        return self._positions.rows()

    @kept
    def metrics(self) -> dict[str, Any]:
        """Shares run from 0 to 1, and `_pct` figures are percent. An undefined one is None."""
        return self.performance.all()

    @kept
    def costs(self) -> str:
        """Which costs it paid."""
        return ""

    @kept
    def by_year(self) -> pd.DataFrame:
        return breakdowns.by_year(self.performance)

    @property
    def daily(self) -> Daily:
        return self._daily

    def minutes(self, as_growth: bool = False, with_extremes: bool = False) -> Minutes:
        return self.performance.minutes(as_growth, with_extremes)

    def _ended(self, terms: Trial) -> Ended:
        return self.performance.trials_ended if terms == self.trial else super()._ended(terms)

    @kept
    def sheet(self) -> Sheet:
        """A narrow window shows about four columns."""
        sheet = metric_sheet(self._positions, "trade", UNITS, self.context.tick_size)
        made = _MADE[self.ledger.measure]
        return replace(
            sheet, leading=("entry_time", "symbol", "side", made, *["quantity"] * self.ledger.in_money)
        )

    def tiles(self) -> parts.Figures:
        return parts.Figures(showing.ledger_tiles(self.performance, self.costs))

    def equity_chart(self, style: Style) -> Chart:
        return daily_chart(self.daily, daily_drawdown(self.minutes(), self.daily.dates), style.points)

    def _describe(self) -> Iterable[parts.Part]:
        yield self._heading()
        yield from self.risk_parts()
        yield from self._leading()
        yield self.tiles()
        yield self.luck_part()
        yield parts.Notes(self.notes, self.warnings)
        yield parts.Chart(self._chart)
        if len(self._positions):
            yield from self._breakdowns()
            yield parts.Section(
                "Trades", [parts.Table(self.sheet, "half", self._brief_columns())], to=parts.PEOPLE
            )
            yield parts.File(self.sheet, f"{self.context.symbol}-trades")
            yield showing.all_metrics(self.metrics, showing.points_of(self.ledger))

    def _heading(self) -> parts.Heading:
        return parts.Heading("Trades", self.context)

    def _leading(self) -> Iterable[parts.Part]:
        return ()

    def _breakdowns(self) -> Iterator[parts.Part]:
        yield self._years()

    def _years(self) -> parts.Part:
        """A year goes by the change in equity, since a trade that ends in it may have been won before it."""
        changes = {"total_points": ["equity_change"], "total_money": ["equity_change_money"]}
        made = changes.get(
            self.performance.headline, ["return_pct", *changes["total_money"] * bool(self.ledger.capital)]
        )
        columns = ("year", *made, "trades", "win_rate", "profit_factor")
        return showing.breakdown("By year", self.by_year, columns, self.context.tick_size)

    def _brief_columns(self) -> list[str]:
        """The result leads, and columns that say little are left out."""
        table, silent = self._positions, {"position", "stop_price", "target_price", "gross_money", "costs"}
        silent |= {name for name in ("side", "quantity") if not np.ptp(table.numbers(name))}
        silent |= {
            name
            for name in {"r", "pnl_money", "mae", "mfe"} & {*table.names}
            if np.isnan(table.numbers(name)).all()
        }
        names = dict.fromkeys((*self.sheet.leading, "exit_reason", *table.names))
        return [name for name in names if name in table.names and name not in silent]

    def _chart(self, style: Style) -> Chart:
        return self.equity_chart(style)

    def _view(self, style: Style) -> View:
        return View("All trades", self.sheet, lambda _: self.equity_chart(style))

    @kept
    def _daily(self) -> Daily:
        return self.performance.daily

    @property
    def _closed(self) -> np.ndarray:
        return self.ledger.results
