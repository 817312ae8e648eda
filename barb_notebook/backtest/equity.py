"""Equity in points, with any open trade valued at each close."""

import numpy as np

from barb_notebook.backtest.tape import Marks
from barb_notebook.compiled import kernel


def equity_at(marks: Marks, trades: np.ndarray) -> np.ndarray:
    equity = np.empty(len(marks.rows))
    _mark_to_market(marks.rows, marks.closes, trades, equity)
    return equity


def max_drawdown(marks: Marks, trades: np.ndarray) -> float:
    return _mark_to_market(marks.rows, marks.closes, trades, np.empty(0))


def drawdown_of(equity: np.ndarray) -> np.ndarray:
    """Zero or less. The starting equity of 0 is the first peak."""
    return equity - np.maximum.accumulate(np.maximum(equity, 0))


@kernel
def _mark_to_market(rows: np.ndarray, closes: np.ndarray, trades: np.ndarray, equity: np.ndarray) -> float:
    """Gives the deepest drawdown, and fills `equity` unless it is empty."""
    banked = peak = deepest = 0.0
    mark = 0
    for index in range(len(trades)):
        trade = trades[index]
        flat_from = mark
        while mark < len(rows) and rows[mark] < trade["entry_row"]:
            mark += 1
        if mark > flat_from:
            peak, deepest = max(peak, banked), max(deepest, peak - banked)
            equity[flat_from:mark] = banked
        side, entry, exit_row = trade["side"], trade["entry_price"], trade["exit_row"]
        while mark < len(rows) and rows[mark] < exit_row:
            value = banked + side * (closes[mark] - entry)
            peak, deepest = max(peak, value), max(deepest, peak - value)
            if len(equity):
                equity[mark] = value
            mark += 1
        banked += trade["pnl"]
    equity[mark:] = banked
    return max(deepest, peak - banked)
