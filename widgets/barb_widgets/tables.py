"""A sheet as HTML."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from barb_notebook.results import MOST_COLUMNS, Cells, Sheet
from barb_notebook.wording import counted
from barb_widgets import markup

_MOST_SIDE_BY_SIDE = 9
_MOST_ROOMY_LETTERS = 100  # across a table, past which its columns stand closer


def table_html(sheet: Sheet, rows: int) -> str:
    """At most this many rows, from both ends, with a line that says what was left out."""
    positions, gap = sheet.ends(rows)
    return page_html(sheet, positions, gap) + markup.caption(sheet.left_out(rows))


def page_html(
    sheet: Sheet,
    positions: np.ndarray,
    gap: int | None = None,
    live: bool = False,
    sorted_by: tuple[int, bool] | None = None,
    chosen: int | None = None,
) -> str:
    """These rows. A live page shows every column, and tells a click which row or column it met."""
    columns = sheet.cells(positions, None if live else MOST_COLUMNS)
    if sheet.is_compact or (len(sheet.side_columns) > 2 and len(columns) > _MOST_SIDE_BY_SIDE):
        columns = _with_hovers(columns, {side.name for side in sheet.side_columns if side.after})
    head = "".join(_head_cell(cells, live, sorted_by) for cells in columns)
    body = [
        (_live_row(position, position == chosen) if live else "<tr>")
        + "".join(_body_cell(cells, line) for cells in columns)
        + "</tr>"
        for line, position in enumerate(positions)
    ]
    if gap is not None:
        more = markup.escape(counted(len(sheet) - len(positions), f"more {sheet.noun}"))
        body.insert(gap, f'<tr><td class="barb-gap" colspan="{len(columns)}">⋯ {more} ⋯</td></tr>')
    rows = f"<tr>{head}</tr>{''.join(body)}"
    if live:
        rows = f"<thead><tr>{head}</tr></thead><tbody>{''.join(body)}</tbody>"
    letters = sum(max(map(len, [cells.name, *cells.texts])) + 3 for cells in columns)
    table = f'<table class="barb-table{" barb-wide" * (letters > _MOST_ROOMY_LETTERS)}">{rows}</table>'
    hidden = dict.fromkeys(side.name for cells in columns for side in cells.hovers)
    key = f"Rest the mouse on a figure for: {', '.join(hidden)}." if hidden else ""
    return f'<div class="barb-scroll">{table}</div>{markup.caption(key)}'


def _with_hovers(columns: list[Cells], names: Collection[str]) -> list[Cells]:
    """The side columns of these names, moved into the hover text of the column before them."""
    kept: list[Cells] = []
    for cells in columns:
        if cells.column is None and cells.name in names:
            kept[-1] = replace(kept[-1], hovers=(*kept[-1].hovers, cells))
        else:
            kept.append(cells)
    return kept


def _head_cell(cells: Cells, live: bool, sorted_by: tuple[int, bool] | None) -> str:
    sorts = f' data-column="{cells.column}" tabindex="0"' if live and cells.column is not None else ""
    if sorted_by is not None and sorted_by[0] == cells.column:
        sorts += f' aria-sort="{"descending" if sorted_by[1] else "ascending"}"'
    # A name may wrap after an underscore, where the table would not otherwise fit.
    words = re.split(r"(?<=[^_]_)(?=[^_])", cells.name)
    name = "".join(markup.span(word, "word" * (len(words) > 1)) for word in words)
    if live:
        return f'<th class="barb-name barb-{cells.align or "right"}"{sorts}>{name}</th>'
    return f'<td class="barb-name barb-{cells.align or "right"}" role="columnheader"><b>{name}</b></td>'


def _live_row(position: int, is_chosen: bool) -> str:
    marked = ' class="barb-chosen"' * bool(is_chosen)
    return f'<tr data-row="{position}"{marked} tabindex="0">'


def _body_cell(cells: Cells, line: int) -> str:
    said = "\n".join(f"{side.name}: {side.texts[line]}" for side in cells.hovers)
    hover = f' title="{markup.escape(said)}"' if said else ""
    return f"<td{_aligned(cells)}{hover}>{markup.span(cells.texts[line], cells.tones[line])}</td>"


def _aligned(cells: Cells) -> str:
    return f' class="barb-{cells.align}"' if cells.align else ""
