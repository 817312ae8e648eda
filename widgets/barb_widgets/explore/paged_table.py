"""A table whose rows stay in the kernel. The browser is sent one page at a time."""

from dataclasses import replace

import numpy as np

from barb_notebook.results import PickedRows, Sheet
from barb_widgets import markup
from barb_widgets.tables import page_html
from barb_widgets.toolbar import button, toolbar

_PAGE_ROWS = 15


class PagedTable:
    """Rows are known by their positions in the sheet, however they are narrowed or sorted."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._rows: range | np.ndarray = range(len(sheet))
        self._page = 0
        self._chosen: int | None = None
        self._sorted_by: tuple[int, bool] | None = None  # a column, and whether it descends

    @property
    def in_view(self) -> Sheet:
        return replace(self._sheet, table=PickedRows(self._sheet.table, self._rows), side_columns=())

    def narrow_to(self, rows: range | np.ndarray) -> None:
        self._rows, self._page = rows, 0
        if self._sorted_by:
            column, descends = self._sorted_by
            self._rows = _as_array(rows)[self.in_view.table.order(self._sheet.table.names[column], descends)]

    def sort(self, column: int) -> None:
        """Descending, then ascending, then back to the table's own order."""
        after = {(column, True): (column, False), (column, False): None}
        self._sorted_by = after.get(self._sorted_by or (-1, False), (column, True))
        self.narrow_to(self._rows if isinstance(self._rows, range) else np.sort(self._rows))

    def turn_to(self, page: int) -> None:
        self._page = min(max(page, 0), self._last_page)

    def choose(self, row: int) -> None:
        """Mark a row, and turn to its page."""
        self._chosen = row
        if (place := self._place_of(row)) is not None:
            self._page = place // _PAGE_ROWS

    def neighbour(self, row: int, step: int) -> int | None:
        """The row before or after this one. An unsorted table goes on past the rows in view."""
        if self._sorted_by is None or (place := self._place_of(row)) is None:
            return row + step if 0 <= row + step < len(self._sheet) else None
        return int(self._rows[place + step]) if 0 <= place + step < len(self._rows) else None

    def html(self, is_clickable: bool) -> str:
        start = self._page * _PAGE_ROWS
        positions = _as_array(self._rows[start : start + _PAGE_ROWS])
        page = page_html(self._sheet, positions, live=True, sorted_by=self._sorted_by, chosen=self._chosen)
        pager = self._pager(start, start + len(positions))
        return f'<div class="barb-paged{" barb-clickable" * is_clickable}">{pager}{page}</div>'

    @property
    def _last_page(self) -> int:
        return max(0, len(self._rows) - 1) // _PAGE_ROWS

    def _place_of(self, row: int) -> int | None:
        if isinstance(self._rows, range):
            return self._rows.index(row) if row in self._rows else None
        return next(iter(np.flatnonzero(self._rows == row).tolist()), None)

    def _pager(self, start: int, stop: int) -> str:
        noun, page, last = self._sheet.noun, self._page, self._last_page
        place = (
            f"{noun.capitalize()}s {start + 1:,}–{stop:,} of {len(self._rows):,}" if stop else f"No {noun}s"
        )
        if len(self._rows) < len(self._sheet):
            place += f" in view ({len(self._sheet):,} in all)"
        turns = {"First": 0, "Previous": max(page - 1, 0), "Next": min(page + 1, last), "Last": last}
        buttons = [button(label, "page", to, to != page) for label, to in turns.items() if last]
        return toolbar(*buttons, markup.span(place, "muted"))


def _as_array(rows: range | np.ndarray) -> np.ndarray:
    return np.arange(rows.start, rows.stop) if isinstance(rows, range) else rows
