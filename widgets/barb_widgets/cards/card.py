"""A card before it becomes notebook outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from barb_widgets.charts.model import AnyChart
from barb_widgets.explore.view import View


@dataclass(frozen=True)
class Card:
    parts: Sequence[str | AnyChart | None]  # HTML and charts, from the top down
    text: str  # what a terminal shows
    view: Callable[[], View] | None = None  # what Explore opens and Save CSV writes
