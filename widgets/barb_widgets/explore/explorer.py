"""Explore: a chart and a table of one view, and a way back through the views that led to it.

Plotly's FigureWidget sends its 5 MB of JavaScript with every figure. This widget sends it once for each page.
"""

from importlib.resources import files
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from barb_notebook.errors import message_of
from barb_notebook.results import Sheet, View
from barb_notebook.results.charts import Chart
from barb_widgets import markup
from barb_widgets.charts.figure import CONFIG, figure
from barb_widgets.explore.moving_figure import can_be_log, moving_figure
from barb_widgets.explore.viewport import Viewport
from barb_widgets.style import stylesheet
from barb_widgets.toolbar import button, select, text_box, toolbar

_POINTS_AROUND_A_CLICK = 10
_MOVES = "Drag to pan, turn the wheel to zoom, Shift-drag to measure, and double-click to see everything."
_SCRIPTS = ("readout.js", "overlay.js", "moving_chart.js", "explorer.js")


class Explorer(anywidget.AnyWidget):
    """`head` and `foot` are the HTML over and under the chart."""

    _esm = "\n".join(Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS)
    _css = stylesheet("toolbar.css", "explore/explore.css")
    head = traitlets.Unicode().tag(sync=True)
    figure = traitlets.Dict().tag(sync=True)
    foot = traitlets.Unicode().tag(sync=True)
    is_seen = traitlets.Bool().tag(sync=True)  # it has been scrolled into view

    def __init__(self, view: View, row: int | None = None) -> None:
        self._viewports = [Viewport(view)]
        if row is not None:
            self._on_row(row)
        self._width = 600  # of the plot, in pixels, until the browser says
        self._place = 0  # goes up whenever the kernel, and not the mouse, moves the chart
        self._drawn = self._viewport.chart
        # It opens complete, since a page that is still setting the widget up can miss a change.
        super().__init__(head=self._head(""), foot=self._foot(), figure=self._figure(1))
        self.on_msg(self._receive)

    @property
    def in_view(self) -> Sheet:
        """The table's rows, as they are narrowed by the chart and sorted."""
        return self._viewport.table.in_view

    def act(self, action: str, value: Any = "") -> None:
        """Do what a control asks. A failure shows on the page, since a widget has no cell to report it in."""
        try:
            remark = getattr(self, f"_on_{action}")(value) or ""
        except Exception as error:
            remark = message_of(error)
        self._place += action not in ("look", "page", "sort")
        self._show(remark)

    def close(self) -> None:
        self._viewports, self._drawn = [], None
        super().close()

    @property
    def _viewport(self) -> Viewport:
        return self._viewports[-1]

    def _receive(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if message["action"] == "plotly":
            self.send({}, [files("plotly").joinpath("package_data/plotly.min.js").read_bytes()])
            return
        # Anything else is about a page that has been replaced, as the second half of a double click is.
        if message["place"] == self._place or message["action"] in ("back", "step"):
            self._width = max(int(message.get("width") or self._width), 100)
            self.act(message["action"], message["value"])
        self.send({"answered": message["action"]})

    def _on_look(self, bars: list[int]) -> None:
        self._viewport.look_at(*bars)

    def _on_all(self, _: str) -> None:
        self._viewport.look_at(self._viewport.whole.start, self._viewport.whole.stop)

    def _on_latest(self, _: str) -> None:
        self._viewport.show_latest()

    def _on_find(self, text: str) -> str:
        return self._viewport.go_to(text)

    def _on_timeframe(self, name: str) -> None:
        self._viewport.choose_timeframe(name)

    def _on_page(self, page: str) -> None:
        self._viewport.table.turn_to(int(page))

    def _on_sort(self, column: str) -> None:
        self._viewport.table.sort(int(column))

    def _on_row(self, row: str | int) -> None:
        viewport = self._viewport
        if viewport.view.open is not None:
            self._viewports.append(Viewport(viewport.view.open(int(row)), int(row)))
        elif viewport.is_dated and viewport.view.bars is None:
            viewport.rest_on(int(row))

    def _on_point(self, point: int) -> None:
        """Open the row at a point of the chart. A heatmap's cells are counted row by row."""
        chart = self._viewport.chart
        if chart and chart.rows is not None and (row := int(chart.rows.flat[point])) >= 0:
            self._on_row(row)

    def _on_bar(self, bar: int) -> None:
        """A click on a chart that pans. A point that joins several bars, and opens no row, is zoomed into."""
        viewport, chart = self._viewport, self._viewport.chart
        assert isinstance(chart, Chart) and chart.edges is not None
        size = int(chart.edges[1] - chart.edges[0])
        if (points := chart.points_of(range(bar, bar + 1))) and viewport.view.open:
            self._on_point(points[0])
        if size > 1 and self._viewport is viewport:
            viewport.look_at(bar - _POINTS_AROUND_A_CLICK * size, bar + (_POINTS_AROUND_A_CLICK + 1) * size)

    def _on_back(self, _: str) -> None:
        if len(self._viewports) > 1 and (row := self._viewports.pop().row) is not None:
            self._viewport.table.choose(row)

    def _on_step(self, step: str) -> None:
        if (row := self._neighbour(int(step))) is not None and (opened := self._viewports[-2].view.open):
            self._viewports[-1] = Viewport(opened(row), row)

    def _neighbour(self, step: int) -> int | None:
        row = self._viewport.row
        return None if row is None else self._viewports[-2].table.neighbour(row, step)

    def _show(self, remark: str) -> None:
        with self.hold_sync():
            self.head, self.foot = self._head(remark), self._foot()
            if self._viewport.chart is not self._drawn or self.figure["place"] != self._place:
                self._drawn, self.figure = self._viewport.chart, self._figure(self.figure["number"] + 1)

    def _head(self, remark: str) -> str:
        return self._trail() + self._chart_controls() + markup.lines([remark] * bool(remark), "warning")

    def _foot(self) -> str:
        viewport = self._viewport
        said = [
            viewport.chart.caption if viewport.chart else "",
            viewport.view.hint,
            _MOVES * bool(viewport.whole),
        ]
        return markup.caption(" ".join(filter(None, said))) + viewport.table.html(bool(viewport.view.open))

    def _figure(self, number: int) -> dict[str, Any]:
        viewport, chart, about = (
            self._viewport,
            self._viewport.chart,
            {"number": number, "place": self._place},
        )
        if not viewport.whole or not isinstance(chart, Chart):
            return about | (figure(chart) | {"config": CONFIG} if chart else {})
        spans = {"whole": viewport.whole, "window": viewport.window}
        ends = {name: [int(bars.start), int(bars.stop)] for name, bars in spans.items()}
        drawn = moving_figure(chart, viewport.window, self._width, viewport.bars.tick_size)
        return drawn | about | ends | {"focus": viewport.focus}

    def _trail(self) -> str:
        controls = [markup.title_html("  ›  ".join(viewport.view.title for viewport in self._viewports))]
        if len(self._viewports) > 1:
            noun = self._viewports[-2].view.sheet.noun
            controls += [
                button(f"‹ Previous {noun}", "step", -1, self._neighbour(-1) is not None),
                button(f"Next {noun} ›", "step", 1, self._neighbour(1) is not None),
                button("Back", "back"),
            ]
        return toolbar(*controls)

    def _chart_controls(self) -> str:
        viewport, controls = self._viewport, []
        if chart_bars := viewport.view.chart_bars:
            names = [(timeframe.name, timeframe.name) for timeframe in chart_bars.timeframes]
            controls.append(select("Timeframe", "timeframe", names, chart_bars.setting.timeframe.name))
        if viewport.is_dated:
            controls += [text_box("Go to date", "find"), button("Latest", "latest")]
        controls += [button("Show all", "all"), button("Measure", "measure")]
        if isinstance(viewport.chart, Chart) and any(map(can_be_log, viewport.chart.panels)):
            controls.append(button("Log scale", "log"))
        return toolbar(*controls) if viewport.whole else ""
