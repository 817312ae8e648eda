"""A coin exchange takes its fee in coins, and a sale leaves a crumb that is too small to sell."""

import re
from collections.abc import Sequence

import numpy as np

from barb_notebook.journaling.contracts import Contract
from barb_notebook.journaling.fills import Fills, groups
from barb_notebook.journaling.rows import Rows
from barb_notebook.notes import NoteList

_CRUMB = 0.005  # of what was bought


def with_fees_in_money(
    rows: Rows, contracts: Sequence[Contract], currencies: list[str], notes: NoteList
) -> None:
    """`in_kind` is the part of a purchase that went as its fee."""
    block, frame = rows.block, rows.frame
    place = block.place("cost")
    if place is None or not any(re.search(r"\d ?[A-Z]{2,10}$", one) for one in block.sample(place, 50)):
        return
    coins = block.each(place, lambda text: re.sub(r"^[\d\W]*", "", text), str)
    pairs = np.array([one.symbol for one in contracts])[frame["contract"]]
    is_quote = np.char.endswith(pairs, coins) | (np.array(currencies)[frame["currency"]] == coins)
    is_base = np.char.startswith(pairs, coins) & ~is_quote
    if (others := ~is_quote & ~is_base & (frame["cost"] > 0)).any():
        notes.add("fees_in_coins", count=int(others.sum()), coins=sorted(set(coins[others].tolist())))
    frame["in_kind"] = np.where(is_base & (frame["sign"] > 0), frame["cost"], 0.0)
    frame["cost"] *= np.where(is_base, frame["price"], is_quote)


def without_crumbs(fills: Fills) -> Fills:
    """A sale of nearly all that is held ends the position, with the crumb valued at that sale's price."""
    if "in_kind" not in fills:
        return fills
    quantities, fees = fills["quantity"].copy(), fills["in_kind"]
    for own in groups(fills["owner"]):
        since, held, bought, taken = [], 0.0, 0.0, 0.0
        for place in own[~np.isnan(fees[own])]:
            since.append(place)
            held, taken = held + quantities[place], taken + fees[place]
            bought += max(quantities[place], 0)
            if quantities[place] < 0 and held - taken <= _CRUMB * bought:
                if abs(held) > 1e-9 * bought and held - taken >= -_CRUMB * bought:
                    quantities[since] -= fees[since]
                    quantities[place] -= held - taken
                since, held, bought, taken = [], 0.0, 0.0, 0.0
    return fills | {"quantity": quantities}
