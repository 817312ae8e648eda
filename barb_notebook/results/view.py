"""One screen of Explore, with no widget in it, and the way in which its chart is asked for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.results.charts.model import AnyChart
from barb_notebook.results.charts.thinning import USUAL_POINTS, Window
from barb_notebook.results.layout import Layout
from barb_notebook.results.sheet import Sheet

Draw = Callable[[Window], AnyChart | None]  # zoomed to a range of the chart's `edges`, or whole


@dataclass(frozen=True)
class Style:
    kind: str = "auto"  # as `--chart` names it
    points: int = USUAL_POINTS
    layout: Layout = field(default_factory=Layout)


class UnsuitableChart(BarbError):
    """The kind that was asked for cannot be drawn from this result. The card says so, and draws its own."""


@dataclass(frozen=True)
class View:
    title: str
    sheet: Sheet
    chart: Draw = lambda _: None
    open: Callable[[int], "View"] | None = None  # what lies behind one row of the sheet
    hint: str = ""
    bars: Sheet | None = None  # what the chart's `edges` count, if not the sheet's own rows
    positions: np.ndarray | None = None  # the one of those bars on which each row of the sheet lies
    opening: range | None = None  # the bars in view at first
    focus: int | None = None  # the bar that the crosshair rests on at first
    chart_bars: Any = None  # the same bars as a `script.ChartBars`, which offers other timeframes
    overlaid: Callable[["View"], "View"] | None = None  # puts its profile or levels on such a timeframe
