"""What a sweep gives back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from barb_notebook.backtest import showing
from barb_notebook.backtest.metrics import Metrics, range_of
from barb_notebook.backtest.overfitting import MOST_DAILY_RESULTS, SweepLuck, sweep_luck
from barb_notebook.backtest.result import Backtest
from barb_notebook.backtest.search import Search
from barb_notebook.backtest.showing import UNITS, metric_sheet
from barb_notebook.backtest.strategy.query import BacktestQuery
from barb_notebook.errors import BarbError
from barb_notebook.frames.period import Period
from barb_notebook.frames.setting import Setting
from barb_notebook.notes import Note, note
from barb_notebook.results import Result, Sheet, Style, View, kept, parts
from barb_notebook.results.charts import AnyChart
from barb_notebook.results.charts.heatmap import heatmap
from barb_notebook.results.charts.rows import bar_chart
from barb_notebook.results.context import Context
from barb_notebook.results.formats import row_text
from barb_notebook.results.table import FrameTable
from barb_notebook.results.units import Unit

_ROWS_LISTED = 5
_FOLDS_LISTED = 30
_BREAK_EVEN = {"profit_factor": 1.0, "win_rate": None, "passed": None}
_FOLD_METRICS = ("trades", "train_score", "win_rate", "profit_factor", "train")
_MOST_BARS_RERUN = 1_500_000_000  # combinations times loaded bars; past this a card would wait for seconds
_LUCK_IS_SLOW = "To see whether this could be luck, read the result's luck or summary. It takes a while."


class Runner(Protocol):
    """Runs a search's combinations: on one symbol as a `Backtest`, or on many as a `Portfolio`."""

    @property
    def search(self) -> Search: ...

    @property
    def currency(self) -> str: ...

    def context(self, periods: Sequence[Period]) -> Context: ...

    def notes(self, periods: Sequence[Period]) -> list[Note]: ...

    def run(
        self, periods: Sequence[Period], rows: Sequence[int], query: BacktestQuery, params: dict[str, Any]
    ) -> Any:
        """One account that trades each period under that period's combination."""

    def figures_by_period(self, run: Any) -> list[Metrics]:
        """The search's columns, for each of a run's periods alone."""

    def daily_results(self, periods: Sequence[Period]) -> np.ndarray: ...


class Sweep(Result):
    """A row for each combination, in `df` and `table`, with the swept names as `keys`.

    With a holdout the rows cover the rest of the period, and otherwise all of it. Either way they are
    hindsight: only `out_of_sample` holds figures from dates that the pick had not seen.
    """

    _holds_bars = ("_runner",)

    def __init__(self, runner: Runner, scores: Sequence[Sequence[Metrics]]) -> None:
        """`scores` holds, for each of the scored periods, the metrics of each combination."""
        search = runner.search
        self._runner, self._search, self._scores = runner, search, scores
        self._periods = search.scored_periods
        self.query, self.params = search.query, dict(search.params)
        self.rank_by, self.currency = search.rank_by, runner.currency
        self.combinations = len(search.combinations)
        self._picks = [search.ranked(rows)[:1] for rows in scores]
        figures = pd.DataFrame(scores[0]).astype(float).astype({"trades": int})
        table = FrameTable(pd.concat([pd.DataFrame(search.combinations), figures], axis=1))
        notes = runner.notes(self._periods[0])
        super().__init__(table, "groups", runner.context(self._periods[0]), notes, keys=list(search.grid))
        self.best = self.run(self._picks[0][0]) if self._picks[0] else None
        self.trace = (self.best or self.run(0)).trace
        self.out_of_sample = self._tested()
        if shown := self.out_of_sample or self.best:
            self.notes += [
                one.reworded(f"{self._shown_as}: {one}") for one in shown.notes if one not in notes
            ]
        if self.best_params:
            best = self.best_params
            if at_edge := [name for name in self.keys if _is_at_edge(best[name], search.grid[name])]:
                self.notes.append(note("best_at_edge", names=" and ".join(at_edge)))

    @property
    def setting(self) -> Setting:
        return (self.best or self.run(0)).setting

    @property
    def validation(self) -> str | None:
        """`holdout`, `walk_forward` or None."""
        return "holdout" if self.query.holdout else "walk_forward" if self.query.walk_forward else None

    @property
    def best_params(self) -> dict[str, Any] | None:
        """The swept values of `best`: the first row with the highest `rank_by`, among those that traded."""
        return dict(self._search.combinations[self._picks[0][0]]) if self._picks[0] else None

    @property
    def ranking(self) -> np.ndarray:
        """The rows, best first. Those with too few trades to win come last."""
        ranked = self._search.ranked(self._scores[0])
        return np.append(ranked, np.setdiff1d(np.arange(self.combinations), ranked)).astype(int)

    def run(self, row: int) -> Any:
        """The whole `Backtest` or `Portfolio` behind one row, counted from 0."""
        if not isinstance(row, int | np.integer) or not -self.combinations <= row < self.combinations:
            raise BarbError(f"There is no row {row}. The sweep has {self.combinations:,}, counted from 0.")
        return self._run(self._periods[0], [row] * len(self._periods[0]))

    def heatmap(self, metric: str | None = None, x: str | None = None, y: str | None = None) -> pd.DataFrame:
        """A metric with `x`'s values as columns and `y`'s as rows; by default the first two swept names.

        Any further names are held at their best values. A sweep of one name gives one row.
        """
        return self._search.heatmap(self.table.rows(), self.best_params, metric, x, y)

    def daily_results(self) -> np.ndarray:
        """What each Sharpe ratio is made of: a row for each combination, a column for each trading date."""
        return self._runner.daily_results(self._periods[0])

    @cached_property
    def luck(self) -> SweepLuck | None:
        """Whether the best row is more than the luckiest of many. A large sweep is run again for it."""
        if self.best is None or self.combinations * len(self.best.daily.dates) > MOST_DAILY_RESULTS:
            return None
        return sweep_luck(self.daily_results(), self._picks[0][0], self.best.daily)

    @property
    def units(self) -> dict[str, Unit]:
        known = UNITS | {"train_score": UNITS[self.rank_by]}
        return {name: unit for name, unit in known.items() if name not in self.keys}

    @property
    def total(self) -> str:
        """The column that says what a combination made: points, money, or a stock's return."""
        return self._search.total

    @property
    def profitable(self) -> int:
        return sum((row[self.total] or 0) > 0 for row in self._scores[0])

    @kept
    def folds(self) -> pd.DataFrame | None:
        """Each test period's dates, the values picked for it, and how they did. None without any."""
        return None if self._folds is None else self._folds.copy()

    @kept
    def warnings(self) -> list[Note]:
        """Those about the search, then those of the run that it puts forward."""
        return list(self._warnings)

    @property
    def sheet(self) -> Sheet:
        return self._sheet(self.ranking)

    def _describe(self) -> Iterable[parts.Part]:
        """Figures from unseen dates come before the hindsight that picked them."""
        yield parts.Heading("Sweep", self.context)
        yield parts.Figures(list(self._tiles()))
        yield self._verdict()
        yield parts.Notes(self.notes, self.warnings)
        if (tested := self.out_of_sample) is not None and self._folds is not None:
            method = "holdout" if self.validation == "holdout" else "walk-forward, test periods joined"
            sheet = metric_sheet(self._folds, "test period", self.units, self.context.tick_size)
            columns = ["test", *self._deciding(self.total), *self.keys, *_FOLD_METRICS]
            folds = parts.Table(sheet.only(columns), "whole", told=_FOLDS_LISTED)
            yield parts.Section(
                f"Out of sample: {method}", [tested.tiles(), parts.Chart(tested.equity_chart), folds]
            )
        ranked = [parts.Chart(self._chart), parts.Table(self.sheet, "half", told=_ROWS_LISTED)]
        yield parts.Section(f"In hindsight: every combination, by {self.rank_by}", ranked)
        yield from showing.rules(self.query.text, self.params)
        which = f"the best combination ({self._picked})" if self.best else "the first combination"
        yield parts.Finding(
            [f"The stages, signals and values are those of {which}."], "note", to=parts.INSPECTOR
        )

    def _view(self, style: Style) -> View:
        """With a test, a first screen leads to the trades on unseen dates, or to the combinations."""
        order, grid = self.ranking, self._chart(style)

        def open_row(row: int) -> View:
            return replace(
                self.run(int(order[row])).view(style), title=row_text(self._search.combinations[order[row]])
            )

        combinations = View(
            "All combinations", self.sheet, lambda _: grid, open_row, "Click a combination for its trades."
        )
        if (tested := self.out_of_sample) is None:
            return combinations

        def open_part(row: int) -> View:
            return combinations if row else replace(tested.view(style), title="Out of sample")

        both = {
            "part": ["Out of sample", "All combinations"],
            "dates": [tested.context.period, self.context.period],
        }
        return View(
            "Sweep",
            Sheet.of(pd.DataFrame(both), noun="part"),
            open=open_part,
            hint="Click a part to open it.",
        )

    def _chart(self, style: Style) -> AnyChart | None:
        """The ranking metric over the first two names that vary. Each cell knows its row of the ranking."""
        swept = self.table.rows(names=self.keys)
        varied = [name for name in self.keys if swept[name].nunique() > 1]
        if not varied or self.best_params is None:
            return None
        held = {name: self.best_params[name] for name in varied[2:]}
        rows = np.flatnonzero(
            np.all([swept[name] == value for name, value in held.items()] or [[True] * len(swept)], 0)
        )
        sheet, drawn = self._sheet(rows), varied[:2]
        chart: AnyChart | None = None
        if len(drawn) == 2 and (chart := heatmap(sheet, (drawn[0], drawn[1]), self.rank_by, style.points)):
            chart = replace(chart, centre=_BREAK_EVEN.get(self.rank_by, 0.0))
        chart = chart or replace(
            bar_chart(sheet, drawn, [self.rank_by], style.points), edges=None, x_title=" · ".join(drawn)
        )
        places = np.argsort(self.ranking)
        assert chart.rows is not None
        caption = (
            f"{chart.caption} Held at the best row's values: {row_text(held)}." if held else chart.caption
        )
        return replace(
            chart, rows=np.where(chart.rows < 0, -1, places[rows[chart.rows]]), caption=caption.strip()
        )

    def _sheet(self, rows: np.ndarray) -> Sheet:
        sheet = metric_sheet(self.table.rows(rows), "combination", self.units, self.context.tick_size)
        return replace(sheet, leading=(self.rank_by, *self.keys, *self._deciding(self.rank_by)[1:]))

    def _deciding(self, first: str) -> list[str]:
        """The columns that must be seen in a narrow window."""
        risks = ("passed", "failed", "median_days", "ruin")
        trial = risks if first == "passed" else ()
        names = (first, *trial, self.total, *range_of(self.total), self.rank_by, *risks)
        return [name for name in dict.fromkeys(names) if name in self._search.columns]

    def _tiles(self) -> Iterator[parts.Figure]:
        """The figure to judge by comes first."""
        unit = {"total_points": " points", "total_money": f" {self.currency}"}.get(self.total, "")

        def figure(label: str, run: Any, about: str, leads: str) -> parts.Figure:
            points = showing.points_format(run.setting) if self.total == "total_points" else showing.ratio
            made = showing.made_text(run.performance, self.total, points) + unit
            if leads == self.total:
                tone = showing.made_tone(run.performance, self.total) * (run is self.out_of_sample)
                return parts.Figure(label, made, [about], tone)
            score = self.sheet.format(leads)(run.performance[leads])
            return parts.Figure(label, score + " passed" * (leads == "passed"), [about, made])

        if (tested := self.out_of_sample) is not None:
            yield figure(
                "Out of sample",
                tested,
                tested.context.period,
                "passed" if self.rank_by == "passed" else self.total,
            )
        if self.best is not None:
            yield figure(f"Best by {self.rank_by}, in hindsight", self.best, self._picked, self.rank_by)
        median = self.sheet.format(self.total).signed(
            float(self.table.rows(names=[self.total]).median().iloc[0])
        )
        made = [f"{self.profitable:,} made a profit", f"the median made {median}{unit}"]
        yield parts.Figure("Combinations tried", f"{self.combinations:,}", made)

    @property
    def _picked(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in (self.best_params or {}).items())

    def _verdict(self) -> parts.Finding:
        """There is one: on the unseen dates, if there are any."""

        def on_the_best() -> list[str]:
            return self.luck.sentences if self.luck else []

        if (tested := self.out_of_sample) is not None:
            return parts.Finding(
                [f"Out of sample, {one[0].lower()}{one[1:]}" for one in tested.luck_part().sentences]
            )
        if isinstance(self.best, Backtest) and self.best.could_go_either_way:
            return self.best.luck_part()
        if not self.query.portfolio and self.combinations * len(self.setting.bars) > _MOST_BARS_RERUN:
            return parts.Finding([_LUCK_IS_SLOW], slow=on_the_best)
        return parts.Finding(on_the_best())

    @cached_property
    def _folds(self) -> pd.DataFrame | None:
        search = self._search
        if not search.folds:
            return None
        rows = []
        tested = iter(self._runner.figures_by_period(self.out_of_sample) if self.out_of_sample else ())
        for index, fold in enumerate(search.folds, start=len(self._periods) - len(search.folds)):
            row = {"train": self._dates(fold.train), "test": self._dates([fold.test]), "trades": 0}
            for pick in self._picks[index]:
                row |= search.combinations[pick] | next(tested)
                row["train_score"] = self._scores[index][pick][self.rank_by]
            rows.append(row)
        return pd.DataFrame(rows, columns=["train", "test", *self.keys, "train_score", *search.columns])

    @cached_property
    def _warnings(self) -> list[Note]:
        if self.best is None:
            return [note("no_pick", enough=self._enough), *self.run(0).warnings]
        own = (self.out_of_sample or self.best).warnings
        return [*self._search_warnings(), *(one.reworded(f"{self._shown_as}: {one}") for one in own)]

    @property
    def _enough(self) -> str:
        return "a trade" if self._search.min_trades == 1 else f"{self._search.min_trades:,} trades"

    @property
    def _shown_as(self) -> str:
        return "Out of sample" if self.out_of_sample else "Best row"

    def _dates(self, periods: Sequence[Period], joined_by: str = " to ") -> str:
        spans = (self._runner.context([period]) for period in periods)
        return " and ".join(f"{span.first_date}{joined_by}{span.last_date}" for span in spans)

    def _run(self, periods: Sequence[Period], rows: Sequence[int]) -> Any:
        search, query = self._search, self.query
        params = search.params | (search.combinations[rows[0]] if len(set(rows)) == 1 else {})
        if len(periods) == 1:  # otherwise no single backtest repeats it, so it keeps the sweep's fields
            query = query.unswept(query.period if periods[0] == search.period else self._dates(periods, ":"))
        return self._runner.run(periods, rows, query, params)

    def _tested(self) -> Any:
        folds = self._search.folds
        picks = self._picks[len(self._picks) - len(folds) :]
        tested = [(fold.test, pick[0]) for fold, pick in zip(folds, picks, strict=True) if pick]
        return self._run(*zip(*tested, strict=True)) if tested else None

    def _search_warnings(self) -> Iterator[Note]:
        if self.combinations > 1 and not self.validation:
            yield note("hindsight", count=self.combinations)
        tested = self.out_of_sample
        if self.query.holdout and self.context.last_date > tested.context.first_date:
            yield note("holdout_not_last")
        if unpicked := sum(not pick for pick in self._picks[1:]):
            yield note("periods_left_out", count=unpicked, enough=self._enough)


def _is_at_edge(value: Any, values: Sequence[Any]) -> bool:
    try:
        numbers = [float(str(each).rstrip("%R")) for each in values]
    except ValueError:
        return False
    return len(numbers) > 2 and numbers[values.index(value)] in (min(numbers), max(numbers))
