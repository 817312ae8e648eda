"""One screen of Explore, with no widget in it."""

from collections.abc import Callable
from dataclasses import dataclass

from barb_widgets.charts.model import AnyChart
from barb_widgets.tables import Sheet


@dataclass(frozen=True)
class View:
    title: str
    sheet: Sheet
    chart: Callable[[range | None], AnyChart | None]  # of these of its rows, or of them all
    open: Callable[[int], "View | None"] | None = None  # what lies behind one row of the sheet
    hint: str = ""
    points_are_rows: bool = True  # False when the chart shows bars, and only its marks are the sheet's rows
