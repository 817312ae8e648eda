"""One strategy, or one sweep, on many symbols that each have an account of their own."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from barb_notebook.backtest import (
    METRICS,
    UNITS,
    BacktestQuery,
    Portfolio,
    Standing,
    Sweep,
    metric_sheet,
    parse_backtest,
    rules,
)
from barb_notebook.errors import BarbError
from barb_notebook.market import Market
from barb_notebook.notes import Note, note
from barb_notebook.results import Sheet, Style, View, parts
from barb_notebook.results.charts import AnyChart
from barb_notebook.results.charts.heatmap import heatmap
from barb_notebook.results.charts.rows import bar_chart, measures_of
from barb_notebook.results.charts.thinning import Window
from barb_notebook.results.table import FrameTable, Table, sort_order
from barb_notebook.results.units import Unit
from barb_notebook.screening.combining import SYMBOL, Answers, joined_notes, stacked
from barb_notebook.screening.periods import screens_own
from barb_notebook.screening.portfolios import screen_portfolio
from barb_notebook.screening.results import ScreenResult
from barb_notebook.screening.running import Screen
from barb_notebook.screening.tasks import Part
from barb_notebook.script import parse_query
from barb_notebook.script.for_fields import Step, Variables, read_count
from barb_notebook.wording import did_you_mean, shortened

_ARRANGING = ("sort", "limit", "columns")
_IN_POINTS = ("total_points", "expectancy", "max_drawdown")
_IN_PERCENT = ("return_pct", "max_drawdown_pct")


@dataclass(kw_only=True)
class _BacktestPart(Part):
    """Its table has the trades, or a sweep's rows."""

    table: Table
    metrics: dict[str, Any]
    warnings: list[Note]
    currency: str
    rank_by: str = ""
    total: str = ""
    standing: Standing | None = None


@dataclass(frozen=True)
class _Question:
    query: BacktestQuery
    params: dict[str, Any]

    def __call__(self, market: Market) -> _BacktestPart:
        run = market.backtest(self.query, self.params)
        figures: dict[str, Any] = (
            _best_of(run) if isinstance(run, Sweep) else {"metrics": run.metrics, "standing": run.standing}
        )
        currency = market.instrument.currency
        return _BacktestPart(
            table=run.table,
            rows_held=len(run.table),
            context=run.context,
            notes=list(run.notes),
            warnings=run.warnings,
            currency=currency,
            **figures,
        )


def _best_of(sweep: Sweep) -> dict[str, Any]:
    row = sweep.df.iloc[sweep.ranking[:1]].to_dict("records")[0] if sweep.best else {"trades": 0}
    if tested := sweep.out_of_sample:
        names = dict.fromkeys(("trades", sweep.total, sweep.rank_by, "sharpe"))
        row |= {f"tested_{name}": tested.performance[name] for name in names}
    return {"metrics": row, "rank_by": sweep.rank_by, "total": sweep.total}


class _StrategyScreen(ScreenResult):
    def __init__(
        self, frame: pd.DataFrame, keys: list[str], question: _Question, answers: Answers, screen: Screen
    ) -> None:
        super().__init__(FrameTable(frame), "groups", answers, keys)
        self.query, self.params = question.query, dict(question.params)
        self._find, self._rounds = screen.others, answers.rounds
        runs: dict[str, _BacktestPart] = answers.parts
        self._shown = frame[SYMBOL].tolist()
        shown = {symbol: runs[symbol].warnings for symbol in self._shown}
        self.warnings_by_symbol = {symbol: part.warnings for symbol, part in runs.items()}
        self.warnings = joined_notes(shown, len(shown), "warnings_by_symbol", by_code=True)
        if len(currencies := {part.currency or "unknown" for part in runs.values()}) > 1:
            held = ", ".join(sorted(currencies))
            self.notes.append(note("currencies", currencies=held))
        if len(runs) > 1:
            self.notes.append(note("own_points"))

    def run(self, symbol: str) -> Any:
        """One symbol's whole `Backtest` or `Sweep`, run again on the store's bars."""
        if (asked := self._rounds.get(symbol)) is None:
            raise BarbError(
                f"The result has no '{shortened(str(symbol))}'.{did_you_mean(str(symbol), self.symbols)}"
            )
        with replace(asked, offers={}).in_force():
            return Market(self._find(symbol), self._find).backtest(self.query, self.params)

    @property
    def units(self) -> dict[str, Unit]:
        known = UNITS | {f"tested_{name}": unit for name, unit in UNITS.items()}
        return {name: unit for name, unit in known.items() if name not in self.query.sweep}

    def _notes_part(self) -> parts.Part:
        return parts.Notes(self.notes, self.warnings, self.failures)

    def _opened(self, symbol: str, style: Style) -> View:
        return replace(self.run(symbol).view(style), title=symbol)


class BacktestScreen(_StrategyScreen):
    """`df` and `metrics` have a row for each symbol, and `trades` has those symbols' trades."""

    def __init__(
        self, question: _Question, answers: Answers, screen: Screen, arranging: Step, limit: int | None
    ) -> None:
        runs: dict[str, _BacktestPart] = answers.parts
        # A metric that no symbol defines would otherwise be a column of objects.
        metrics = pd.DataFrame([part.metrics for part in runs.values()])
        metrics = metrics.astype(dict.fromkeys(metrics.columns[metrics.dtypes == "object"], float))
        metrics.insert(0, SYMBOL, list(runs))
        self.metrics, shown = _arranged(metrics, [SYMBOL], arranging, limit)
        self._ranked = [name for name, _ in arranging.sort if name in shown]
        super().__init__(shown, [SYMBOL], question, answers, screen)
        self._trades = {symbol: runs[symbol].table for symbol in self._shown}
        self.standing = Standing.of_symbols({one: own for one in self._shown if (own := runs[one].standing)})
        if any(name != SYMBOL for name, _ in arranging.sort) and len(runs) > 1:
            self.warnings.insert(0, note("best_symbol", count=len(runs)))

    @cached_property
    def trades(self) -> pd.DataFrame:
        return stacked({symbol: table.rows() for symbol, table in self._trades.items()})

    @property
    def position(self) -> pd.DataFrame:
        """What each symbol's own account holds at the period's end."""
        return self.standing.position

    @property
    def orders(self) -> pd.DataFrame:
        """What to place for each symbol's next bar."""
        return self.standing.orders

    @property
    def sheet(self) -> Sheet:
        sheet = metric_sheet(self.table, "symbol", self.units, self.context.tick_size)
        return replace(sheet, leading=(SYMBOL, *self._ranked))

    def _describe(self) -> Iterable[parts.Part]:
        yield parts.Heading("Backtest", self.context)
        yield from self.standing.parts()
        yield self._notes_part()
        yield parts.Chart(self._chart)
        is_chosen = self.table.names != list(self.metrics)
        traded = self.metrics[self.metrics["trades"] > 0]
        made = _IN_PERCENT if "return_pct" in traded and traded["return_pct"].notna().all() else _IN_POINTS
        brief = dict.fromkeys((SYMBOL, *self._ranked, "trades", "win_rate", "profit_factor", *made, "sharpe"))
        yield parts.Table(self.sheet, columns=() if is_chosen else tuple(brief), keys=self.keys)
        if not is_chosen:
            yield parts.Finding(
                [f"Explore has all {len(self.table.names) - 1} metrics."], "caption", to=parts.CARD
            )
        yield from rules(self.query.text, self.params, self.symbols)

    def _view(self, style: Style) -> View:
        sheet = self.sheet
        # Points are each symbol's own, so a ratio is the fair comparison.
        charted = ["sharpe"] if "sharpe" in self.table.names else measures_of(sheet)[:1]

        def draw(window: Window) -> AnyChart | None:
            return bar_chart(sheet, [SYMBOL], charted, style.points, window) if charted else None

        hint = "Click a symbol for its trades."
        return View("All symbols", sheet, draw, lambda row: self._opened(self._shown[row], style), hint)

    def _rows_behind(self, row: int | None) -> pd.DataFrame:
        return self.trades if row is None else self.trades[self.trades[SYMBOL] == self._shown[row]]


class SweepScreen(_StrategyScreen):
    """`df` has a row for each symbol and combination. `best` has each symbol's own pick.

    With a holdout or a walk-forward, the `tested_` columns of `best` are from dates the pick had not seen.
    """

    def __init__(
        self, question: _Question, answers: Answers, screen: Screen, arranging: Step, limit: int | None
    ) -> None:
        runs: dict[str, _BacktestPart] = answers.parts
        first, self._swept = next(iter(runs.values())), list(question.query.sweep)
        if SYMBOL in self._swept:
            raise BarbError("The sweep's table has a column named symbol. Rename the variable.")
        self._rows = stacked({symbol: part.table.rows() for symbol, part in runs.items()})
        self._best = pd.DataFrame([{SYMBOL: symbol, **part.metrics} for symbol, part in runs.items()])
        self.combinations, self.total = len(first.table), first.total
        # Points and money are each symbol's own, so they cannot rank a combination over them all.
        self.rank_by = first.rank_by if question.query.rank_by else "sharpe"
        keys = [SYMBOL, *self._swept]
        super().__init__(_arranged(self._rows, keys, arranging, limit)[1], keys, question, answers, screen)
        is_tested = question.query.holdout or question.query.walk_forward
        self.warnings = [
            note("hindsight.symbols_tested" if is_tested else "hindsight.symbols", count=self.combinations),
            *(warning for warning in self.warnings if warning.code != "hindsight"),
        ]

    @property
    def best(self) -> pd.DataFrame:
        return self._best.copy()

    @property
    def by_combination(self) -> pd.DataFrame:
        """Best first: the median `rank_by` over the symbols, and the share on which it made a profit."""
        return self._by_combination.copy()

    @property
    def best_params(self) -> dict[Any, Any]:
        return self._by_combination[self._swept].to_dict("records")[0]

    @property
    def sheet(self) -> Sheet:
        return metric_sheet(self.table, "combination", self.units)

    def _describe(self) -> Iterable[parts.Part]:
        overall = parts.Table(metric_sheet(self._by_combination, "combination", self.units), "half", told=3)
        yield parts.Heading("Sweep", self.context)
        yield self._notes_part()
        title = f"In hindsight: each combination's median {self.rank_by} over the symbols"
        yield parts.Section(title, [parts.Chart(self._chart), overall])
        yield parts.Section("Each symbol's own best", [parts.Table(self._best_sheet(), told=10)])
        yield from rules(self.query.text, self.params, self.symbols)

    def _chart(self, style: Style) -> AnyChart:
        overall, swept = metric_sheet(self._by_combination, "combination", self.units), self._swept
        grid = heatmap(overall, (swept[0], swept[1]), self.rank_by, style.points) if len(swept) == 2 else None
        return grid or bar_chart(overall, swept, [self.rank_by], style.points)

    def _view(self, style: Style) -> View:
        hint = "Click a symbol for its combinations."
        return View(
            "All symbols",
            self._best_sheet(),
            open=lambda row: self._opened(self.symbols[row], style),
            hint=hint,
        )

    def _best_sheet(self) -> Sheet:
        """Figures from unseen dates come before the hindsight that picked them."""
        tested = (name for name in self._best if name.startswith("tested_"))
        return replace(
            metric_sheet(self._best, "symbol", self.units), leading=(*self.keys, *tested, self.rank_by)
        )

    @cached_property
    def _by_combination(self) -> pd.DataFrame:
        rows = self._rows.assign(profitable=self._rows[self.total] > 0)
        figures = {self.rank_by: "median", "profitable": "mean", "trades": "sum"}
        grouped = rows.groupby(self._swept, sort=False).agg(figures).reset_index()
        return grouped.sort_values(self.rank_by, ascending=False, kind="stable", ignore_index=True)

    def _rows_behind(self, row: int | None) -> pd.DataFrame:
        return self._rows if row is None else self._rows[self._rows[SYMBOL] == self._shown[row]]


def screen_backtest(screen: Screen) -> BacktestScreen | SweepScreen | Portfolio | Sweep:
    query = parse_backtest({name: value for name, value in screen.fields.items() if name not in _ARRANGING})
    (arranging,) = parse_query({name: screen.fields.get(name) for name in _ARRANGING}).steps
    if query.portfolio:
        if given := [name for name in _ARRANGING if screen.fields.get(name)]:
            raise BarbError(
                f"{given[0]} arranges a row for each symbol's own backtest. Remove it from a portfolio."
            )
        return screen_portfolio(screen, query)
    limit = None if arranging.limit is None else read_count(Variables(screen.params).setting(arranging.limit))
    trial = [name for name in UNITS if name.startswith("evaluation_") and query.evaluation]
    _check_names(arranging, [SYMBOL, *query.sweep, *METRICS, *trial])
    period, holdout = (
        screens_own(screen, text, query, is_backtest=True) for text in (query.period, query.holdout)
    )
    question = _Question(replace(query, period=period, holdout=holdout), screen.named_params)
    answers = screen.ask(question)
    currencies = sorted({part.currency or "unknown" for part in answers.parts.values()})
    if len(currencies) > 1 and (by_money := [name for name, _ in arranging.sort if "money" in name]):
        raise BarbError(
            f"{by_money[0]} cannot rank symbols of several currencies ({', '.join(currencies)}). Sort by "
            "a ratio such as sharpe, or choose symbols of one currency."
        )
    return (SweepScreen if query.sweep else BacktestScreen)(question, answers, screen, arranging, limit)


def _arranged(
    rows: pd.DataFrame, keys: list[str], arranging: Step, limit: int | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that are asked for, in order: with all their columns, and with those that are asked for."""
    table = FrameTable(rows)
    _check_names(arranging, table.names)
    by = [(table.numbers(name), descends) for name, descends in arranging.sort]
    kept = table.rows((sort_order(by) if by else np.arange(len(table)))[:limit])
    return kept, kept[list(dict.fromkeys([*keys, *(arranging.columns or table.names)]))]


def _check_names(arranging: Step, known: list[str]) -> None:
    for name in (*(name for name, _ in arranging.sort), *arranging.columns):
        if name not in known:
            needs = " It needs capital." if name in METRICS and METRICS[name].needs_account else ""
            hint = needs or did_you_mean(name, known)
            raise BarbError(f"There is no metric '{shortened(name)}'.{hint} Use {', '.join(known)}.")
