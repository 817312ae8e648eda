"""Prices and sizes that cannot be what they seem, in a file with no profit that would show it."""

from collections.abc import Mapping, Sequence

import numpy as np

from barb_notebook.errors import BarbError
from barb_notebook.ingest.zones import MINUTE
from barb_notebook.instruments.catalogue import is_sized_by_user
from barb_notebook.journaling.contracts import Contract
from barb_notebook.journaling.fills import groups, taken
from barb_notebook.journaling.markets import Tape
from barb_notebook.journaling.point_values import names_lots
from barb_notebook.journaling.rows import Rows

_OTHER_SCALE = 50  # times the bars' price
_LEAST_FEE = 0.00002  # of a coin fill's value


def check_scale(rows: Rows, tapes: Mapping[int, Tape]) -> None:
    """Some platforms write 20000.25 as 2000025, or grain in dollars."""
    frame = rows.frame
    some = np.arange(0, len(rows.block), len(rows.block) // 100 + 1)
    for row in some[np.unique(frame["contract"][some], return_index=True)[1]].tolist():
        tape, price = tapes.get(frame["contract"][row]), frame["price"][row]
        if tape is None or tape.dataset.instrument.kind != "futures" or not np.isnan(frame["profit"][row]):
            continue
        at = np.searchsorted(tape.bars.utc, np.int32(frame["time"][row] // MINUTE))
        close = tape.bars.columns["close"].take(at, mode="clip")
        if close > 0 < price and not 1 / _OTHER_SCALE < price / close < _OTHER_SCALE:
            raise BarbError(
                f"{rows.block.where(row)}: the price is {price:,.10g}, but the bars of "
                f"{tape.dataset.instrument.symbol} are near {close:,.10g}. Export the prices as quoted."
            )


def check_units(rows: Rows, contracts: Sequence[Contract]) -> None:
    """A lot or a contract is as many shares or coins as its broker likes."""
    are_lots = names_lots(rows.block)
    if not (are_lots or any(one.instrument.kind == "crypto" for one in contracts)):
        return
    for contract, own in zip(contracts, groups(rows.frame["contract"]), strict=False):
        fills, instrument = taken(rows.frame, own), contract.instrument
        is_told = (fills["point_value"] != 1).any() or np.nan_to_num(fills["profit"]).any()
        if not len(own) or is_told or instrument.kind == "futures" or is_sized_by_user(instrument):
            continue
        is_whole = instrument.kind == "crypto" and not (fills["quantity"] % 1).any()
        is_cheap = 0 < np.nansum(fills["cost"]) < _LEAST_FEE * (fills["quantity"] * fills["price"]).sum()
        if are_lots or contract.is_in_contracts or (is_whole and is_cheap):
            inverse = " If it is an inverse contract, leave its rows out." * is_whole
            raise BarbError(
                f"{rows.block.where(int(own[0]))}: the sizes of {contract.name} seem to be lots or "
                "contracts, and the file does not say how large one is. Give its point_value in barb.toml, "
                f'under [instruments."{instrument.symbol}"]. It is 1 if they are shares or coins.{inverse}'
            )
