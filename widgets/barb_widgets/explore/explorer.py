"""Explore: a chart and a table of one view, and a way back through the views that led to it."""

import math
from dataclasses import dataclass

import ipywidgets

from barb_notebook.errors import BarbError
from barb_widgets import lifetime, markup
from barb_widgets.charts.model import AnyChart, Chart
from barb_widgets.controls import button
from barb_widgets.explore.live_chart import LiveChart
from barb_widgets.explore.paged_table import PagedTable
from barb_widgets.explore.view import View

_POINTS_AROUND_A_CLICK = 10


@dataclass
class _Visit:
    view: View
    table: PagedTable  # kept, so that Back finds it on the same page
    whole: range | None = None  # what the chart spans before any zoom
    window: range | None = None


class Explorer(ipywidgets.VBox):
    def __init__(self, view: View) -> None:
        self._visits: list[_Visit] = []
        self._drawn: AnyChart | None = None
        super().__init__(_dom_classes=["barb-explorer"])
        self._back = button("Back", "Return to the view before", lambda _: self.back())
        self._reset = button("Reset zoom", "Show the whole chart", lambda _: self.zoom(None))
        self._title, self._caption = ipywidgets.HTML(), ipywidgets.HTML()
        self._chart = LiveChart(self.click, self.zoom)
        self.children = [ipywidgets.HBox([self._title, self._reset, self._back]), self._chart, self._caption]
        self._visit(view)

    def open_row(self, row: int) -> None:
        view = self._visits[-1].view
        if view.open is None:
            return
        try:
            self._visit(view.open(row))
        except BarbError as error:
            self._caption.value = markup.framed(markup.notes([str(error)], "warning"), styled=False)

    def back(self) -> None:
        if len(self._visits) > 1:
            left = self._visits.pop()
            self._draw()
            lifetime.close(left.table)

    def click(self, point: int) -> None:
        """Open the row at a point of the chart. A point that joins several is zoomed into instead."""
        chart = self._drawn
        if chart is None or chart.rows is None:
            return
        if (row := int(chart.rows.flat[point])) >= 0 and self._visits[-1].view.open is not None:
            self.open_row(row)
        elif isinstance(chart, Chart) and chart.edges is not None and chart.edges[1] - chart.edges[0] > 1:
            self.zoom((point - _POINTS_AROUND_A_CLICK, point + _POINTS_AROUND_A_CLICK))

    def zoom(self, points: tuple[float, float] | None) -> None:
        """Draw again just these points, in as much detail as fits. A pan may reach past either end."""
        visit, chart = self._visits[-1], self._drawn
        visit.window = None
        if points and visit.whole and isinstance(chart, Chart) and chart.edges is not None:
            first, size = int(chart.edges[0]), int(chart.edges[1] - chart.edges[0])
            start = max(first + math.ceil(points[0]) * size, visit.whole.start)
            stop = min(first + (math.floor(points[1]) + 1) * size, visit.whole.stop)
            visit.window = range(start, stop) if 0 < stop - start < len(visit.whole) else None
        self._draw()

    def close(self) -> None:
        while self._visits:
            lifetime.close(self._visits.pop().table)
        super().close()

    def _visit(self, view: View) -> None:
        def clicked(row: int) -> None:
            # The second half of a double click arrives after the first has moved on.
            if self._visits[-1].view is view:
                self.open_row(row)

        self._visits.append(_Visit(view, PagedTable(view.sheet, clicked if view.open else None)))
        self._draw()

    def _draw(self) -> None:
        visit = self._visits[-1]
        self._drawn = chart = visit.view.chart(visit.window)
        said = [chart.caption if chart else "", visit.view.hint]
        if isinstance(chart, Chart) and chart.edges is not None:
            visit.whole = visit.whole or range(chart.edges[0], chart.edges[-1])
            if len(chart.labels) < chart.edges[-1] - chart.edges[0]:
                said.append("Drag across the chart for finer bars.")
        trail = "  ›  ".join(earlier.view.title for earlier in self._visits)
        self._title.value = markup.framed(markup.header(trail), styled=False)
        self._caption.value = markup.framed(markup.caption(" ".join(filter(None, said))), styled=False)
        self._back.layout.display = None if len(self._visits) > 1 else "none"
        self._reset.layout.display = None if visit.window else "none"
        self._chart.draw(chart)
        self.children = [*self.children[:3], visit.table]
