"""Where a file gives the cash that each fill moved, a trade's money is that cash."""

from collections.abc import Sequence

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.journaling.contracts import Contract
from barb_notebook.journaling.point_values import CENT
from barb_notebook.journaling.rows import Rows

_MOST_COSTS, _MOST_FEE = 0.03, 100.0  # a share of the fill's value, and money besides
_ROUNDED = 0.005  # some give prices only to the cent


def with_net_amounts(rows: Rows, contracts: Sequence[Contract]) -> None:
    """Costs become whatever the cash shows beyond the fill's value. A future's cash is not its value."""
    block, frame = rows.block, rows.frame
    if rows.is_matched or "cash" not in block.roles:
        return
    is_paid = np.array([one.instrument.kind in ("stocks", "crypto") for one in contracts])
    units, stated = frame["quantity"] * frame["point_value"], np.nan_to_num(frame["cost"])
    worth = units * frame["price"]
    for place in block.roles["cash"]:
        cash = block.numbers(place, strict=False)
        known = (
            is_paid[frame["contract"]]
            & np.isfinite(cash)
            & (cash != 0)
            & ~frame["is_removed"]
            & ~frame["is_split"]
        )
        known &= np.abs(cash + stated) > CENT  # a contract for difference moves only its costs
        bought = cash[known & (frame["sign"] > 0)]
        if not len(bought) or (bought > 0).any():  # then it is the fill's value, or something else
            continue
        rates = block.numbers(block.place("exchange_rate"), strict=False)
        costs = -frame["sign"] * worth - cash * np.where(np.isfinite(rates), rates, 1.0)
        extra, slack = np.where(known, costs - stated, 0.0), _ROUNDED * units + CENT
        wrong = (extra < -slack - np.abs(stated)) | (extra > slack + _MOST_COSTS * worth + _MOST_FEE)
        if wrong.any():
            # An option or a bond taken for a share is out a hundredfold. A column that is mostly out in
            # other ways is in another currency, or is a running total.
            is_scaled = np.isclose(np.abs(cash), 100 * worth, 0.05) | np.isclose(
                100 * np.abs(cash), worth, 0.05
            )
            if "exchange_rate" in block.roles or not (
                3 * wrong.sum() < known.sum() or (wrong & is_scaled).any()
            ):
                continue
            row = int(np.argmax(wrong))
            raise BarbError(
                f"{block.where(row)}: the file's amount is {cash[row]:,.2f}, but its quantity and price give "
                f"{-frame['sign'][row] * worth[row]:,.2f} before costs. Correct the row, or delete it."
            )
        if np.abs(extra).sum() <= np.abs(costs[known]).sum():  # or the amounts are before costs
            agreed = np.where(np.abs(extra) < CENT / 2, stated, costs.round(8))
            frame["cost"] = np.where(known, agreed, frame["cost"])
            return
