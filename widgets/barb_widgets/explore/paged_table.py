"""A table whose rows stay in the kernel. The browser is sent one page at a time."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import numpy as np
import pandas as pd
import traitlets

from barb_widgets import markup
from barb_widgets.tables import Sheet

_NOTHING = Sheet.of(pd.DataFrame())  # what a closed table holds, so that its rows are freed at once


class PagedTable(anywidget.AnyWidget):
    """`on_row` is called with a clicked row's position in the sheet, however the page is sorted."""

    _esm = Path(__file__).with_name("paged_table.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("explore.css").read_text(encoding="utf-8")
    html = traitlets.Unicode().tag(sync=True)

    def __init__(
        self, sheet: Sheet, on_row: Callable[[int], None] | None = None, page_rows: int = 15
    ) -> None:
        super().__init__()
        self._sheet, self._on_row, self._page_rows = sheet, on_row, page_rows
        self._page = 0
        self._sorted_by: tuple[int, bool] | None = None  # a column, and whether it descends
        self._order: np.ndarray | None = None
        self.on_msg(self._received)
        self._draw()

    def turn_to(self, page: int) -> None:
        self._page = min(max(page, 0), self._last_page)
        self._draw()

    def sort(self, column: int) -> None:
        """Descending, then ascending, then back to the table's own order."""
        after = {(column, True): (column, False), (column, False): None}
        self._sorted_by = after.get(self._sorted_by or (-1, False), (column, True))
        table = self._sheet.table
        self._order = table.order(table.names[column], self._sorted_by[1]) if self._sorted_by else None
        self.turn_to(0)

    def close(self) -> None:
        self._sheet, self._on_row, self._order = _NOTHING, None, None
        super().close()

    @property
    def _last_page(self) -> int:
        return max(0, len(self._sheet) - 1) // self._page_rows

    def _received(self, _: Any, message: dict[str, int], __: Any) -> None:
        if "page" in message:
            self.turn_to(message["page"])
        elif "column" in message:
            self.sort(message["column"])
        elif self._on_row is not None:
            self._on_row(message["row"])

    def _draw(self) -> None:
        start = self._page * self._page_rows
        stop = min(start + self._page_rows, len(self._sheet))
        positions = np.arange(start, stop) if self._order is None else self._order[start:stop]
        page = self._sheet.page(positions, live=True, sorted_by=self._sorted_by)
        classes = "barb-paged barb-clickable" if self._on_row else "barb-paged"
        self.html = markup.framed(self._pager(start, stop) + page, classes=classes)

    def _pager(self, start: int, stop: int) -> str:
        noun, page, last = self._sheet.noun, self._page, self._last_page
        place = (
            f"{noun.capitalize()}s {start + 1:,}–{stop:,} of {len(self._sheet):,}" if stop else f"No {noun}s"
        )
        turns = {"First": 0, "Previous": max(page - 1, 0), "Next": min(page + 1, last), "Last": last}
        buttons = "".join(
            f'<button data-page="{to}"{" disabled" * (to == page)}>{label}</button>'
            for label, to in turns.items()
        )
        return f'<div class="barb-pager">{buttons * bool(last)}{markup.span(place, "muted")}</div>'
