"""One screen of Explore, with no widget in it."""

from collections.abc import Callable
from dataclasses import dataclass

from barb_widgets.charts.model import AnyChart
from barb_widgets.tables import Sheet


@dataclass(frozen=True)
class View:
    title: str
    sheet: Sheet
    chart: Callable[[range | None], AnyChart | None]  # zoomed to a range of its `edges`, or whole
    open: Callable[[int], "View"] | None = None  # what lies behind one row of the sheet
    hint: str = ""
