"""Which of a table's rows are fills."""

import re
from bisect import bisect
from typing import Any

import numpy as np
import pyarrow.compute as pc

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.calendar_text import looks_like_stamp
from barb_notebook.ingest.reading.columns.fill_names import counts_filled
from barb_notebook.journaling.numbers import starts_with_a_digit
from barb_notebook.journaling.roles import FILLED, NOT_FILLED
from barb_notebook.journaling.sides import (
    CLOSES,
    are_removals,
    are_splits,
    exchanges_of_shares,
    side_of,
    sign_of,
)
from barb_notebook.journaling.tables import OF_HISTORIES, PRICES, Block
from barb_notebook.notes import NoteList

_NO_TRADE = re.compile(
    r"(?i)balance|credit|deposit|withdraw|dividend|interest|(security |internal )?transfer|journal|acat|"
    r"(buy|sell) (limit|stop)"
)
_TOTAL = re.compile(r"(?i)(sub|grand )?totals?\b|summe|gesamt|#")
_UNDOES = re.compile(r"\(Ca\.\)|(^|;)Ca(;|$)|(?i:^cancel (buy|sell))")
_AS_CASH = re.compile(r"912[78]\w{5}|[A-Z]{3}XX")  # Treasury bills and notes, and money market funds
_DATED = r"^\s*(\d.{4}|\pL{3,9}\.? \d)"
_TIMES = ("time", "date", "entry_time", "entry_date", "buy_time")


def fills_of(block: Block, side: int | None, notes: NoteList) -> Block:
    """Without totals, footers, orders that never filled, and movements of cash."""
    if block.names[1:2] == ["Header"]:
        block = block.only(block.each(1, lambda text: not _TOTAL.match(text) and text != "Notes", bool))
    if (detail := block.place("detail")) is not None:  # each order may be listed again as its executions
        levels = set(map(str.lower, block.words(detail)[1].to_pylist()))
        wanted = ("fills",) if detail == block.named("activitytype") else ("execution", "order", "trade")
        if level := next((one for one in wanted if one in levels), None):
            block = block.only(block.each(detail, lambda text: text.lower() in (level, ""), bool))
    block = _without_asides(block, side, notes)
    for place in range(max(n for n, name in enumerate(block.names) if name) + 1, len(block.names)):
        if 0 < 2 * (spilt := block.is_filled(place)).sum() <= len(block):  # or it is a column with no name
            raise BarbError(
                f"{block.where(int(np.argmax(spilt)))} has more cells than the header. Look for a separator "
                "inside a cell."
            )
    block = _without_cancelled(block, side)
    if are_splits(block).any():
        block = block.only(exchanges_of_shares(block, side) != CLOSES)
    if (status := block.place("status")) is None or block.shape == "matched":
        return block
    # A cancelled order may have filled in part.
    quantity = block.roles["quantity"][0]
    is_counted = counts_filled(block.names[quantity])
    has_filled = is_counted & block.is_nonzero(quantity)
    says_filled = ~block.matches(status, NOT_FILLED.search)
    if is_counted:
        says_filled &= block.each(status, lambda text: text.lower() == "filled", bool)
    elif (unknown := says_filled & ~block.matches(status, FILLED.search)).any():
        block.refuse(unknown, status, "a status, such as filled or cancelled")
    elif (in_part := block.matches(status, lambda text: "part" in text.lower())).any():
        raise BarbError(
            f"{block.where(int(np.argmax(in_part)))}: this order was filled in part, and no column is known "
            "to say how much. Name the column that does filled qty."
        )
    return block.only(has_filled | says_filled)


def _without_cancelled(block: Block, side: int | None) -> Block:
    """A broker undoes a fill by a row that goes the other way. Neither was a trade."""
    marks = [place for place in (side, block.place("codes")) if place is not None]
    marks = [place for place in marks if any(map(_UNDOES.search, block.words(place)[1].to_pylist()))]
    if not marks or block.shape != "fills":
        return block
    is_undoing, is_kept = block.matches(marks[0], _UNDOES.search), np.ones(len(block), bool)
    prices, sizes = (block.numbers(block.place(role), strict=False) for role in ("price", "quantity"))
    sizes = sizes if side is None else np.abs(sizes) * block.each(side, sign_of)
    symbols, accounts = (block.words(block.place(role))[0] for role in ("symbol", "account"))
    keys = list(zip(symbols.tolist(), accounts.tolist(), prices.tolist(), strict=True))
    alike: dict[tuple[Any, ...], list[int]] = {}
    for row in np.flatnonzero(~is_undoing).tolist():
        alike.setdefault((*keys[row], sizes[row]), []).append(row)
    for row in np.flatnonzero(is_undoing).tolist():
        if undone := alike.get((*keys[row], -sizes[row])):
            is_kept[[row, undone.pop(max(bisect(undone, row) - 1, 0))]] = False
    return block.only(is_kept)


def _without_asides(block: Block, side: int | None, notes: NoteList) -> Block:
    """A row that is no fill may be cash, a total or a footer. Any other is kept, to be refused by name."""
    is_fill, is_cash = ~np.isnan(block.each(side, side_of)), np.zeros(len(block), bool)
    if "status" not in block.roles:  # outside MetaTrader, a buy limit is an order that filled
        is_cash = block.matches(side, _NO_TRADE.match)
        is_cash &= ~is_fill | ("swap" in block.roles)
    if "execution" in block.roles:
        is_cash |= block.matches(block.place("execution"), lambda text: "funding" in text.lower())
    if block.keys & OF_HISTORIES:
        is_cash |= block.matches(block.place("symbol"), _AS_CASH.fullmatch)
    if not is_fill.all():
        is_fill |= are_removals(block) | are_splits(block)
        time = block.cells(block.place(*_TIMES) or 0)
        is_dated = starts_with_a_digit(time) & (pc.binary_length(time).to_numpy() > 4)
        if len(others := np.flatnonzero(~is_dated)):
            is_dated[others] = pc.match_substring_regex(time.take(others), _DATED).to_pylist()
        if side is not None:
            price, quantity = (block.is_nonzero(block.place(*one)) for one in (PRICES, ("quantity",)))
            is_cash |= block.each(block.named("type"), lambda text: text.lower() == "money movement", bool)
            is_cash |= is_dated & ~is_fill & block.is_filled(side) & ~price & ~quantity
            is_dated &= price & quantity
        is_fill |= is_dated
    kept, left_out = is_fill & ~is_cash, np.flatnonzero(is_cash).tolist()
    last = np.flatnonzero(kept).max(initial=-1)
    core = [p for role in ("symbol", "side", "quantity", *_TIMES) for p in block.roles.get(role, ())[:1]]
    for row in np.flatnonzero(~is_fill & ~is_cash).tolist():
        cells = block.sheet.row(block.rows[row])
        if any(map(_TOTAL.match, cells)) or (
            "swap" in block.roles and not any(map(looks_like_stamp, cells[:2]))
        ):
            continue
        if sum(bool(cells[place]) for place in core) > 2 or (
            row < last and any(cells[p] for p in (0, *core))
        ):
            kept[row] = True
        elif (
            sum(map(bool, cells)) > 1
            or row + 1 < len(block)
            or block.rows[row] + 1 == len(block.sheet.columns[0])
        ):
            left_out.append(row)  # the last may be the next table's title
    if left_out:
        notes.add("not_fills", count=len(left_out), first=block.where(min(left_out)).rpartition(", ")[2])
    return block.only(kept)
