"""A summary: one Barb query over the history, read on its last bar."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from barb_notebook.data.dataset import Dataset
from barb_notebook.frames.roll_bars import jumps_among
from barb_notebook.notes import note
from barb_notebook.results import Sheet, Style, View, kept, parts
from barb_notebook.results.charts import Chart
from barb_notebook.results.charts.thinning import Buckets, Window
from barb_notebook.script import ChartBars, built_ins_first, run_query
from barb_notebook.summary import card
from barb_notebook.summary.conflicts import conflict_formulas
from barb_notebook.summary.formulas import READINGS
from barb_notebook.summary.history import history_for
from barb_notebook.summary.levels import PIVOTS
from barb_notebook.summary.prompt import CONFIDENCE_CAVEAT, OVERLAP_CAVEAT, prompt_for
from barb_notebook.summary.snapshot import Snapshot
from barb_notebook.summary.trace import SummaryTrace

_FORMULAS = READINGS | PIVOTS | conflict_formulas()


def summarize(
    dataset: Dataset, as_of: Any = None, timeframe: str = "daily", session: str | None = None
) -> "Summary":
    choice = {"from": timeframe or "daily"} | ({} if session is None else {"session": session})
    dataset, notes = history_for(dataset, as_of, choice)
    finished = not any(one.code == "last_bar_unfinished" for one in run_query(dataset, choice).notes)
    if not finished:
        notes.append(note("incomplete_volume"))
    with built_ins_first():
        readings = run_query(dataset, choice | {"map": _FORMULAS}, {"finished": finished})
    return Summary(readings, notes)


class Summary(Snapshot):
    """The readings, with the text that a model is given and the trace of where each came from."""

    _holds_bars = ("trace",)

    @cached_property
    def prompt(self) -> str:
        """The exact text that a model is sent. A saved reading is found by it, so its form stays fixed."""
        return prompt_for(self)

    @cached_property
    def trace(self) -> SummaryTrace:
        return SummaryTrace(self)

    @kept
    def sheet(self) -> Sheet:
        last = slice(len(self.result.table) - len(self.table), len(self.result.table))
        jumps = jumps_among(ChartBars(self.result.plan).jumps, last)
        return replace(Sheet.of(self.table, card.UNITS, self.context.tick_size, noun="bar"), jumps=jumps)

    def _describe(self) -> Iterable[parts.Part]:
        yield parts.Finding([self.prompt], to=parts.MODEL)
        yield parts.Heading("Indicator summary", self.context, to=parts.PEOPLE | parts.INSPECTOR)
        yield from (card.tiles_of(self), card.notes_of(self), parts.Chart(self._chart), card.columns_of(self))
        yield parts.Finding([CONFIDENCE_CAVEAT, OVERLAP_CAVEAT], "note", to=parts.PEOPLE)

    def _view(self, style: Style) -> View:
        sheet = self.sheet

        def draw(window: Window) -> Chart:
            return card.chart_of(self, sheet, Buckets.fitting(window or range(len(sheet)), style.points))

        return View("The last bars", sheet, draw)
