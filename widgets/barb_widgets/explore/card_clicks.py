"""A card's chart is plain output, which a saved notebook keeps. This unseen widget hears clicks on it."""

from collections.abc import Callable
from pathlib import Path

import anywidget
import traitlets


class CardClicks(anywidget.AnyWidget):
    """Its heatmap is the one whose `layout.meta` is `token`."""

    _esm = Path(__file__).with_suffix(".js").read_text("utf-8")
    token = traitlets.Unicode().tag(sync=True)

    def __init__(self, token: str, clicked: Callable[[int, int], None]) -> None:
        super().__init__(token=token)
        self.on_msg(lambda _, cell, __: clicked(*cell))
