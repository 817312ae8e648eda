"""thinkorswim lists a fill's fees only in its tables of cash, whose times can differ by a second or two."""

import re

import numpy as np

from barb_notebook.ingest.reading import times_in
from barb_notebook.ingest.zones import MINUTE, SECOND
from barb_notebook.journaling.rows import Rows
from barb_notebook.journaling.tables import Block

_NEAR = 10 * SECOND


def with_cash_fees(rows: Rows, others: list[Block]) -> None:
    frame, block = rows.frame, rows.block
    cash = [one for one in others if not one.shape and {"cost", "time", "date", "side"} <= one.roles.keys()]
    if not cash or "cost" in block.roles or rows.is_matched:
        return
    times, prices, costs = frame["time"], frame["price"], np.zeros(len(block))
    order, symbols = np.argsort(times, kind="stable"), block.each(block.place("symbol"), str.upper, str)
    cut = 0 if (times % MINUTE).any() else MINUTE  # Excel drops the seconds of the fills alone
    for table in cash:
        table = table.only(table.each(table.place("side"), lambda text: text == "TRD", bool))
        if not len(table):
            continue
        table.decimal = block.mark()
        fees = -np.nansum([table.numbers(place) for place in table.roles["cost"]], axis=0)
        stamps = map(
            " ".join,
            zip(*(table.each(table.place(role), str, str) for role in ("date", "time")), strict=True),
        )
        paid = times_in(stamps, table.sheet.name, bool(rows.dayfirst)).to_numpy().view(np.int64)
        starts, stops = (np.searchsorted(times[order], paid + shift) for shift in (-_NEAR - cut, _NEAR))
        for n in np.flatnonzero((fees != 0) & (starts < stops)):
            near, said = order[starts[n] : stops[n]], " ".join(table.sheet.row(table.rows[n])).upper()
            price = float(match[1]) if (match := re.search(r"@(\d*\.?\d+)", said)) else 0.0
            is_other = [not re.search(rf" {re.escape(one)}\b", said) for one in symbols[near]]
            costs[near[np.lexsort((np.abs(times[near] - paid[n]), prices[near] != price, is_other))[0]]] += (
                fees[n]
            )
        frame["cost"] = costs
