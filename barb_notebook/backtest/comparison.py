"""Several results side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest import showing
from barb_notebook.backtest.charts import date_labels
from barb_notebook.backtest.luck import FEWEST_DATES, p_of, random_scores, spread_of
from barb_notebook.backtest.metrics import range_of
from barb_notebook.backtest.several import Several
from barb_notebook.results import Format, Result, Sheet, Style, Unit, View, parts
from barb_notebook.results.charts.colours import PALETTE
from barb_notebook.results.charts.model import Chart, Line, Panel
from barb_notebook.results.charts.thinning import Buckets
from barb_notebook.results.table import FrameTable
from barb_notebook.results.verdicts import SIGNIFICANT, p_text
from barb_notebook.wording import counted

_MONEY, _RETURNS, _RISK = "in money", "in returns", "for its risk"
# What each basis charts, and the metrics that can be set side by side on it.
_BASES = {
    _MONEY: ("money", ("total_money", "max_drawdown_money")),
    _RETURNS: ("return", ("return_pct", "max_drawdown_pct", "cagr_pct")),
    _RISK: ("daily deviations", ()),
}
_OTHERS = ("evaluation_passed", "ruin", "sharpe", "profit_factor", "trades", "win_rate")


def compare(*results: Any, names: Sequence[str] | None = None) -> "Comparison":
    """Backtests, portfolios or journals side by side, and whether their difference could be chance."""
    return Comparison(Several("compare", results, names))


class Comparison(Result):
    """`df` has a row for each result, and `metrics` and `equity` a column for each.

    `correlation` is that of their daily results. `p` is the chance of so wide a lead over the runner-up if
    none were better, allowing for the pairs that there are. Both go by the dates that they share.
    """

    def __init__(self, several: Several) -> None:
        self.names, self._index, self._dates = several.names, several.index, several.dates
        self._basis, changes = _on_one_basis(several)
        self._curves = _grown(changes) if self._basis == _RETURNS else changes.cumsum(axis=1)
        shared = changes[:, several.shared]
        self._correlation = pd.DataFrame(shared.T, columns=self.names).corr()
        self.p, self._verdict = self._tested(shared, several)
        self.pairing = _pairing(several)

        rows = pd.DataFrame([one.metrics for one in several.results], dtype=float).astype({"trades": int})
        totals = list(_BASES[self._basis][1])
        if totals and any(several.undecided):
            totals[1:1] = range_of(totals[0])
        rows.insert(0, "result", self.names)
        rows["dates"] = [one.context.period for one in several.results]
        names = ("result", *totals, *["dates"] * several.cover_other_dates, *_OTHERS)
        self._shown = [name for name in names if name in rows]
        super().__init__(FrameTable(rows), "groups", several.context, several.notes(), keys=["result"])

    @property
    def is_chance(self) -> bool:
        return self.p is None or self.p > SIGNIFICANT

    @property
    def metrics(self) -> pd.DataFrame:
        return self.table.rows().drop(columns="dates").set_index("result").T

    @property
    def equity(self) -> pd.DataFrame:
        """By trading date: percent if each has an account, else money, else daily standard deviations."""
        return pd.DataFrame(self._curves.T, self._index, self.names, copy=True)

    @property
    def correlation(self) -> pd.DataFrame:
        return self._correlation.copy()

    @property
    def pairs(self) -> pd.DataFrame | None:
        """For a journal and a run: each trade beside the other's."""
        return None if self.pairing is None else self.pairing.df

    @property
    def units(self) -> dict[str, Unit]:
        return dict(showing.UNITS)

    @property
    def sheet(self) -> Sheet:
        return replace(showing.metric_sheet(self.table, "result"), leading=self._shown)

    def _tested(self, shared: np.ndarray, several: Several) -> tuple[float | None, str]:
        dates = counted(shared.shape[1], "shared trading date")
        if shared.shape[1] < FEWEST_DATES:
            return None, f"With {dates}, the difference cannot be told from chance."
        totals = _grown(shared)[:, -1] if self._basis == _RETURNS else shared.sum(axis=1)
        first, second = np.argsort(-totals, kind="stable")[:2]
        if several.undecided[first] or several.undecided[second]:
            ends = several.range_of("return_pct" if self._basis == _RETURNS else "total_money")
            if self._basis == _RISK or several.cover_other_dates or ends[first, 0] <= ends[second, 1]:
                return None, "These bars cannot say which did better."
        lead, pairs = shared[first] - shared[second], len(shared) * (len(shared) - 1) // 2
        differs = np.abs(lead) > 1e-9 * np.abs(shared).max()
        if not differs.any():
            return 1.0, f"{self.names[first]} and {self.names[second]} made the same on each of {dates}."
        score = lead.sum() / spread_of(lead)
        trades = min(several.dailies[place].trades for place in (first, second))
        random = random_scores(lead[None], score, min(trades, int(differs.sum())))
        p = min(2 * pairs * p_of(score, random), 1.0)
        way = "but the difference could be chance" if p > SIGNIFICANT else "by more than chance"
        better = f"{self.names[first]} did better than {self.names[second]} {self._basis}"
        return p, f"Over {dates}, {better}, {way} ({p_text(p)})."

    def _describe(self) -> Iterable[parts.Part]:
        yield parts.Heading("Comparison", self.context)
        yield parts.Table(self.sheet.only(self._shown), "whole")
        said = [self._verdict]
        if len(self.names) == 2 and np.isfinite(alike := self._correlation.iloc[0, 1]):
            said.append(f"The correlation of their daily results is {showing.ratio(alike)}.")
        yield parts.Finding(said)
        if self.pairing is not None:
            yield from self.pairing.lead()
        yield parts.Notes(self.notes)
        yield parts.Chart(self._chart)
        if len(self.names) > 2:
            rows = self._correlation.rename_axis(" ")
            sheet = Sheet.of(rows, dict.fromkeys(self.names, Unit.RATIO), noun="result")
            yield parts.Section("Correlation of daily results", [parts.Table(sheet, "whole")])
        yield parts.Section("All metrics", [self._all_metrics()], "folded", to=parts.CARD)

    def _all_metrics(self) -> parts.Table:
        sheet, metrics = self.sheet, self.metrics.dropna(how="all")
        rows = [[name, *map(sheet.format(name), metrics.loc[name])] for name in metrics.index]
        return parts.Table(Sheet.of(pd.DataFrame(rows, columns=[" ", *self.names]), noun="metric"), "whole")

    def _chart(self, style: Style) -> Chart:
        buckets = Buckets.fitting(range(len(self._dates)), style.points)
        shown = Format.fitting(self._curves.ravel(), Unit.PERCENT if self._basis == _RETURNS else Unit.RATIO)
        lines = map(Line, self.names, map(buckets.last, self._curves), PALETTE * len(self.names))
        return Chart(date_labels(self._dates, buckets), [Panel(list(lines), shown, _BASES[self._basis][0])])

    def _view(self, style: Style) -> View:
        return View("All results", self.sheet, lambda _: self._chart(style))


def _on_one_basis(several: Several) -> tuple[str, np.ndarray]:
    """Each one's daily results, in the first measure that is fair to them all."""
    dailies = several.dailies
    if all(one.growth is not None for one in dailies):
        return _RETURNS, several.spread([one.results for one in dailies])
    has_money = (np.isfinite(one.daily.money[-1]) and not one.is_unsized for one in several.results)
    if all(has_money) and len(several.currencies) == 1:
        return _MONEY, several.spread([np.diff(one.money, prepend=0.0) for one in dailies])
    return _RISK, several.spread([one.results / (one.results.std() or 1.0) for one in dailies])


def _grown(returns: np.ndarray) -> np.ndarray:
    return np.cumprod(1 + returns, axis=1) * 100 - 100


def _pairing(several: Several) -> Any:
    if len(several.results) != 2:
        return None
    first, second = several.results
    return second.paired_with(first) if (paired := first.paired_with(second)) is None else paired
