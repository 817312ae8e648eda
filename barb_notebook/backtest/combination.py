"""Several results added up as one account."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest import account, figures, showing
from barb_notebook.backtest.accounts import Account
from barb_notebook.backtest.charts import daily_chart
from barb_notebook.backtest.daily import Daily, Minutes, daily_drawdown
from barb_notebook.backtest.luck import beyond_the_market
from barb_notebook.backtest.metrics import range_of
from barb_notebook.backtest.several import Several
from barb_notebook.backtest.strategy.risk import Simulation, Trial, terms_of
from barb_notebook.errors import BarbError
from barb_notebook.notes import note
from barb_notebook.results import Sheet, Style, Unit, View, kept, parts, tone_of
from barb_notebook.results.charts import Chart
from barb_notebook.results.charts.colours import PALETTE
from barb_notebook.results.charts.model import Line
from barb_notebook.results.charts.rows import with_lines
from barb_notebook.results.charts.thinning import Buckets
from barb_notebook.results.table import FrameTable
from barb_notebook.wording import listed

_COLUMNS = ["total_money", "share", "max_drawdown_money", "recovery_factor", "sharpe", "trades"]


def combine(
    *results: Any,
    names: Sequence[str] | None = None,
    capital: float | None = None,
    evaluation: Mapping[str, Any] | None = None,
    monte_carlo: Mapping[str, Any] | None = None,
) -> "Combination":
    """Backtests or portfolios as one result in money, each at the sizes that it traded.

    By default `capital` is the sum of theirs, and `evaluation` is the one that they share. Stocks with no
    size share equally what is left of `capital` beside the others' own.
    """
    return Combination(Several("combine", results, names), capital, evaluation, monte_carlo)


class Combination(Account):
    """`df` has a row for each part. `equity` and `drawdown` are money, by trading date."""

    _holds_bars = ("_parts",)

    def __init__(self, several: Several, capital: float | None, evaluation: Any, monte_carlo: Any) -> None:
        self._parts, self._stakes = several.results, _stakes(several, Simulation(capital).capital)
        dailies = several.dailies = list(map(_staked, self._parts, self._stakes))
        if len(several.currencies) > 1:
            raise BarbError(f"These are in {listed(several.currencies)}, and Barb converts no currencies.")
        if evaluation is not None and not isinstance(evaluation, Mapping):
            raise BarbError("Give evaluation as a dict, such as {'target': 3000, 'max_drawdown': 2000}.")
        if monte_carlo is not None and not isinstance(monte_carlo, Mapping):
            raise BarbError("Give monte_carlo as a dict, such as {'capital': 25000}.")
        self.simulation = None if monte_carlo is None else terms_of(Simulation, monte_carlo)
        trials = {one.trial for one in self._parts}
        self.trial = terms_of(Trial, evaluation) if evaluation else trials.pop() if len(trials) == 1 else None
        own = [one.capital for one in dailies]
        self.capital = Simulation(capital).capital or sum(own) * all(own)
        self.currency, self.names, self._index = several.currencies[0], several.names, several.index
        self._changes = several.spread([np.diff(one.money, prepend=0.0) for one in dailies])
        self._daily = _added(several, self._changes, self.capital)
        minutes = self._minutes_of_each(False)
        self._drawdown = daily_drawdown(together := reduce(add, minutes), several.dates)
        self._metrics = _figures(self._daily, together) | _of_account(self._daily, together)
        if any(several.undecided):
            stakes = np.array(self._stakes)[:, None]
            each = np.where(
                stakes, several.range_of("return_pct") / 100 * stakes, several.range_of("total_money")
            )
            ends = each.sum(axis=0).tolist()
            self._metrics |= dict(zip(range_of("total_money"), ends, strict=True))
        rows = pd.DataFrame(map(_figures, dailies, minutes), dtype=float).astype({"trades": int})
        total = self._metrics["total_money"]
        rows = rows.assign(part=self.names, share=rows["total_money"] / total if total > 0 else np.nan)
        notes = list(several.notes())
        if several.cover_other_dates:
            notes.append(
                note("other_dates.combined", shared=int(several.shared.sum()), count=len(several.dates))
            )
        if staked := [name for name, stake in zip(self.names, self._stakes, strict=True) if stake]:
            notes.append(note("stakes", names=staked, stake=max(self._stakes)))
        super().__init__(
            FrameTable(rows[["part", *_COLUMNS]]), "groups", several.context, notes, keys=["part"]
        )

    @property
    def units(self) -> dict[str, Unit]:
        return showing.UNITS | {"share": Unit.SHARE}

    @property
    def daily(self) -> Daily:
        return self._daily

    @property
    def metrics(self) -> dict[str, Any]:
        trials = {f"evaluation_{name}": value for name, value in (self.evaluation or {}).items()}
        has_ruin = self.simulation and self._daily.trades
        return self._metrics | trials | ({"ruin": self.monte_carlo().ruin} if has_ruin else {})

    @property
    def equity(self) -> pd.Series:
        return pd.Series(self._daily.money, self._index, name="equity", copy=True)

    equity_money = equity

    @property
    def drawdown(self) -> pd.Series:
        """The most that it stood below its peak within each date: zero or negative."""
        return pd.Series(self._drawdown, self._index, name="drawdown", copy=True)

    @property
    def shares(self) -> pd.Series:
        """Each part's share of the profit. They are NaN if there is none."""
        return self.table.rows().set_index("part")["share"]

    @kept
    def sheet(self) -> Sheet:
        return showing.metric_sheet(self.table, "part", self.units)

    def minutes(self, as_growth: bool = False, with_extremes: bool = False) -> Minutes:
        made = reduce(add, self._minutes_of_each(with_extremes))
        return _times(made, 1 / self.capital) if as_growth else made

    def _minutes_of_each(self, with_extremes: bool) -> list[Minutes]:
        return [
            _times(self._parts[place].minutes(bool(stake), with_extremes), stake or 1.0)
            for place, stake in enumerate(self._stakes)
        ]

    def _describe(self) -> Iterable[parts.Part]:
        m, money = self._metrics, showing.money
        made, fell = [], []
        if self.capital:
            made = [f"{showing.percent.signed(m['return_pct'])} on {showing.whole(self.capital)}"]
            fell = [showing.percent(m["max_drawdown_pct"])]
        alone = self.table.numbers("max_drawdown_money")
        net = parts.Figure(
            f"Net {self.currency}", money.signed(m["total_money"]), made, tone_of(m["total_money"])
        )
        verdict = self.luck_part().sentences
        if ends := [m[name] for name in range_of("total_money") if name in m]:
            net = replace(net, value=" to ".join(map(money.signed, ends)), details=[showing.RANGE])
            if ends[0] <= 0 < ends[1]:
                net, verdict = replace(net, tone=""), [showing.CANNOT_SAY]
        yield parts.Heading("Combined", self.context, self.names)
        yield from self.risk_parts()
        yield parts.Figures(
            [
                net,
                parts.Figure(
                    "Max drawdown",
                    money(m["max_drawdown_money"]),
                    [*fell, f"apart they add up to {money(alone.sum())}"],
                ),
                parts.Figure(
                    "Sharpe", showing.ratio(m["sharpe"]), [f"Sortino {showing.ratio(m['sortino'])}"]
                ),
                parts.Figure("Trades", showing.whole(m["trades"])),
            ]
        )
        yield parts.Finding([self._on_the_drawdown(alone), *verdict])
        yield parts.Notes(self.notes)
        yield parts.Chart(self._chart)
        yield parts.Section("Each alone", [parts.Table(self.sheet, "whole")])

    def _on_the_drawdown(self, alone: np.ndarray) -> str:
        together = self._metrics["max_drawdown_money"]
        own = [f"{name} ({figures.money(fall, '')})" for name, fall in zip(self.names, alone, strict=True)]
        more = np.round(together - alone, 2)
        sides = {"less than": more < 0, "as much as": more == 0, "more than": more > 0}
        said = [
            f"{how} {' or '.join(np.array(own)[chosen])} alone"
            for how, chosen in sides.items()
            if chosen.any()
        ]
        return f"Together they drew down {figures.money(together, self.currency)}: {', and '.join(said)}."

    def _chart(self, style: Style) -> Chart:
        buckets = Buckets.fitting(range(len(self._index)), style.points)
        lines = (
            Line(name, buckets.last(own.cumsum()), PALETTE[1 + place % (len(PALETTE) - 1)])
            for place, (name, own) in enumerate(zip(self.names, self._changes, strict=True))
        )
        chart = daily_chart(self._daily, self._drawdown, style.points)
        top = replace(chart.panels[0], series=[replace(chart.panels[0].series[0], name="together")])
        return with_lines(replace(chart, panels=[top, *chart.panels[1:]]), *lines)

    def _view(self, style: Style) -> View:
        rows = pd.DataFrame(self._changes.cumsum(axis=1).T, self._index, self.names)
        return View(
            "Money made",
            Sheet.of(pd.concat([self.equity, rows], axis=1), noun="date"),
            lambda _: self._chart(style),
        )


def _stakes(several: Several, capital: float | None) -> list[float]:
    """The account that each part with no size is given, and 0 for the others."""
    unsized = [name for name, one in zip(several.names, several.results, strict=True) if one.is_unsized]
    taken = sum(one.capital for one in several.dailies)
    if unsized and (capital or 0) <= taken:
        beyond = f" above the {taken:,.0f} that the others have" * bool(taken)
        raise BarbError(
            f"combine adds up money, and each trade in {listed(unsized)} takes a whole account whose size "
            f"is not given. Give combine a capital{beyond}, or give the strategy a capital or a size."
        )
    return [((capital or 0) - taken) / len(unsized) if one.is_unsized else 0.0 for one in several.results]


def _staked(part: Account, stake: float) -> Daily:
    if not stake or part.daily.growth is None:
        return part.in_money("combine")
    return replace(part.daily, money=(part.daily.growth - 1) * stake, capital=stake)


def _times(made: Minutes, factor: float) -> Minutes:
    return Minutes(made.moments, made.close * factor, made.low * factor, made.high * factor)


def _added(several: Several, changes: np.ndarray, capital: float) -> Daily:
    dailies, money = several.dailies, changes.sum(axis=0).cumsum()
    growth = np.maximum(1 + money / capital, 0) if capital else None
    results = changes.sum(axis=0) if growth is None else account.returns_of(growth)
    own = [np.diff(one.money, prepend=0.0) for one in dailies]
    held = several.spread(
        [each - beyond_the_market(each[None], one.held)[0] for each, one in zip(own, dailies, strict=True)]
    )
    unseen = sum(
        one.unseen * each.var() / one.results.var()
        for each, one in zip(own, dailies, strict=True)
        if one.unseen
    )
    return Daily(
        several.dates,
        money,
        results,
        several.currencies[0],
        sum(one.trades for one in dailies),
        max(one.dates_a_year for one in dailies),
        capital,
        growth,
        compounds=bool(capital) and all(one.compounds and one.capital for one in dailies),
        held=held.sum(axis=0) if held.any() else None,
        unseen=unseen / (capital or 1.0) ** 2,
    )


def _figures(daily: Daily, minutes: Minutes) -> dict[str, Any]:
    total, fall = float(daily.money[-1]), 0.0 - float(account.drawdown_of(minutes.close).min(initial=0.0))
    return {
        "trades": daily.trades,
        "total_money": total,
        "max_drawdown_money": fall,
        "recovery_factor": account.ratio_of(total, fall),
        "sharpe": account.sharpe(daily.results, daily.dates_a_year),
        "sortino": account.sortino(daily.results, daily.dates_a_year),
    }


def _of_account(daily: Daily, minutes: Minutes) -> dict[str, Any]:
    if daily.growth is None:
        return {}
    return {
        "return_pct": float(daily.money[-1]) / daily.capital * 100,
        "cagr_pct": account.cagr_pct(float(daily.growth[-1]), int(daily.dates[-1] - daily.dates[0]) + 1),
        "max_drawdown_pct": 0.0
        - float(account.drawdown_pct(1 + minutes.close / daily.capital).min(initial=0.0)),
    }
