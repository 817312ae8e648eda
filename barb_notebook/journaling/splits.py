"""Shares that are held through a split. Left as they are, their sale would reverse the position."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.instruments.clock import date_of
from barb_notebook.journaling.contracts import Contract
from barb_notebook.journaling.fills import DECIMALS, Fills, groups, kept
from barb_notebook.journaling.markets import Tape
from barb_notebook.journaling.sides import OPENS
from barb_notebook.notes import NoteList

_DAYS_TO_BOOK = 10  # between a split and a broker's row for it
_LEAST_FALL, _MOST_RATIO = 1.8, 50


def across_splits(
    fills: Fills,
    contracts: Sequence[Contract],
    tapes: Mapping[int, Tape],
    where: Callable[[int], str],
    notes: NoteList,
) -> Fills:
    """What is held is restated in the new shares. Each of its own became `shares` of those."""
    splits = {number: tape.dataset.splits for number, tape in tapes.items() if tape.dataset.splits}
    if not (splits or fills["is_split"].any()):
        return fills
    dates, shares, quantities = (
        fills["date"],
        np.ones(len(fills["date"])),
        fills["quantity"] * ~fills["is_split"],
    )
    for own in filter(len, groups(fills["owner"])):
        number = fills["contract"][own[0]]
        events = [
            (int(np.searchsorted(dates[own], one.day)), one.day, one.ratio) for one in splits.get(number, ())
        ]
        for at in np.flatnonzero(fills["is_split"][own]).tolist():
            if all(abs(one.day - dates[own[at]]) > _DAYS_TO_BOOK for one in splits.get(number, ())):
                events.append((at, dates[own[at]], 0.0))
        for at, day, ratio in sorted(events):
            before = own[:at][~fills["is_matched"][own[:at]]]
            held = np.cumsum(quantities[before] * shares[before]).round(DECIMALS)
            if len(held) and held[-1] and dates[-1] >= day:
                ratio = ratio or _ratio(held[-1], fills["quantity"][own[at]], where(own[at]))
                shares[before[np.flatnonzero(held == 0).max(initial=-1) + 1 :]] *= ratio
                notes.add("held_through_split", symbol=contracts[number].symbol, date=date_of(day))
    restated = {name: fills[name] * shares for name in ("quantity", "position")}
    return kept(fills | restated | {"price": fills["price"] / shares, "shares": shares}, ~fills["is_split"])


def _ratio(held: float, added: float, row: str) -> float:
    ratio = 1 + added / abs(held)
    if ratio > _MOST_RATIO or abs(float(Fraction(ratio).limit_denominator(4)) - ratio) > 1e-4:
        raise BarbError(
            f"{row}: the split adds {added:,g} shares to the {held:,g} that the fills give, which is no "
            "usual ratio. Export the history from before the first purchase, or load the stock's daily bars."
        )
    return ratio


def refuse_unstated_split(fills: Fills, own: np.ndarray, name: str, where: Callable[[int], str]) -> None:
    """A stock's price halves while it is held, and then more is sold than was bought."""
    prices, after = fills["price"][own], np.cumsum(fills["quantity"][own]).round(DECIMALS)
    fell = (after[:-1] > 0) & (prices[:-1] >= _LEAST_FALL * prices[1:]) & (np.diff(fills["date"][own]) > 0)
    for at in np.flatnonzero(fell).tolist():
        end = at + int(np.argmax(after[at:] <= 0))
        end += after[end] == 0 and end + 1 < len(own)
        if after[end] < 0 and fills["effect"][own[end]] != OPENS:
            raise BarbError(
                f"{where(own[at + 1])}: {name} fell from {prices[at]:,g} to {prices[at + 1]:,g}, and more "
                "is sold than was bought, so it seems to have split. Load its daily bars, or add a row with "
                f"the side split and the shares added. If it did not split, pass held='{name}=0'."
            )
