"""A Plotly chart that reports clicks and zooms to the kernel.

Plotly's FigureWidget sends its 5 MB of JavaScript with every figure. This one sends it once for each page.
"""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from barb_widgets.charts.figure import CONFIG, figure
from barb_widgets.charts.model import AnyChart, Chart, Heatmap


class LiveChart(anywidget.AnyWidget):
    """`on_click` gets a point's position. `on_zoom` gets the range of points in view, or None to reset."""

    _esm = Path(__file__).with_name("live_chart.js").read_text(encoding="utf-8")
    figure = traitlets.Dict().tag(sync=True)

    def __init__(
        self,
        on_click: Callable[[int], None] | None = None,
        on_zoom: Callable[[tuple[float, float] | None], None] | None = None,
    ) -> None:
        super().__init__()
        self._on_click, self._on_zoom = on_click, on_zoom
        self._chart: AnyChart | None = None
        self._drawn = 0
        self.on_msg(self._received)

    def draw(self, chart: AnyChart | None) -> None:
        self._chart = chart
        self._drawn += 1
        self.figure = {} if chart is None else figure(chart) | {"config": CONFIG, "number": self._drawn}

    def _received(self, _: Any, message: dict[str, Any], __: Any) -> None:
        if message.get("wants") == "plotly":
            self.send({}, [files("plotly").joinpath("package_data/plotly.min.js").read_bytes()])
        elif message["number"] != self._drawn:
            return  # it is about a chart that has since been replaced
        elif "point" in message and self._on_click is not None:
            self._on_click(self._position(message["point"]))
        elif "range" in message and self._on_zoom is not None and self._has_finer_points:
            self._on_zoom(message["range"] and tuple(message["range"]))

    @property
    def _has_finer_points(self) -> bool:
        """Any other chart is left to Plotly's own zoom."""
        return isinstance(self._chart, Chart) and self._chart.edges is not None

    def _position(self, point: Any) -> int:
        """A heatmap's cells are counted row by row."""
        return point[0] * len(self._chart.x_labels) + point[1] if isinstance(self._chart, Heatmap) else point
