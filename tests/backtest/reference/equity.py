"""Equity and drawdown, from the fills alone."""

from tests.backtest.reference.bars import POINT_VALUE


def minute_equity(frame, fills):
    """The money made by each loaded minute's close, from a table of fills."""
    flows = fills.assign(paid=-fills["quantity"] * fills["price"] * POINT_VALUE - fills["cost"])
    so_far = flows.groupby("time")[["quantity", "paid"]].sum().reindex(frame.index, fill_value=0).cumsum()
    return so_far["paid"] + so_far["quantity"] * frame["close"] * POINT_VALUE


def deepest_fall(equity):
    return (equity.clip(0).cummax() - equity).max()
