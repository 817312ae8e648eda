"""The ledger as tables: with a row for each exit, for each position, and for each fill."""

from collections.abc import Mapping

import numpy as np

from barb_notebook.backtest.ledger import Ledger
from barb_notebook.backtest.records import EXIT_REASONS
from barb_notebook.engine.kinds import Kind
from barb_notebook.results.table import ArrayTable, Column

FILL_REASONS = (*EXIT_REASONS, "entry", "roll", "split")
_ENTRY, ROLL, SPLIT = range(len(EXIT_REASONS), len(FILL_REASONS))


def trade_table(ledger: Ledger) -> ArrayTable:
    trades = ledger.columns
    values = trades | {
        "reason": ledger.reasons,
        "pnl_money": trades["pnl"] * ledger.money_weights,
        "r": trades["pnl"] / np.abs(trades["entry_price"] - _or_null(trades["stop_price"])),
    }
    return ArrayTable(_columns(ledger, values), ledger.zone)


def position_table(ledger: Ledger) -> ArrayTable:
    """Prices are means, levels are the first entry's, and excursions are the furthest of any entry."""
    rows, openers = ledger.rows, ledger.openers
    costs, ends = (
        ledger.by_position(ledger.costs * ledger.money_weights),
        rows["entry_bar"] + rows["bars_held"],
    )
    values = {
        **{
            name: rows[name][openers]
            for name in ("entry_row", "side", "position", "stop_price", "target_price")
        },
        **{name: ledger.mean_of(rows[name]) for name in ("entry_price", "exit_price")},
        **{name: ledger.by_position(rows[name], np.maximum) for name in ("exit_row", "mae", "mfe")},
        "bars_held": ledger.by_position(ends, np.maximum) - rows["entry_bar"][openers],
        "reason": ledger.reasons[ledger.lasts],
        "quantity": ledger.quantities,
        "pnl": ledger.points,
        "pnl_money": ledger.money,
        "r": ledger.in_r,
    }
    more = {"gross_money": ledger.money + costs, "costs": costs}
    more |= {"pnl_pct": ledger.percents} if ledger.measure == "percent" else {}
    columns = _columns(ledger, values) | {n: Column(v, Kind.NUMBER) for n, v in more.items()}
    return ArrayTable(columns, ledger.zone)


def _columns(ledger: Ledger, values: Mapping[str, np.ndarray]) -> dict[str, Column]:
    def numbers(*names: str) -> dict[str, Column]:
        return {name: Column(values[name], Kind.NUMBER) for name in names}

    return {
        "entry_time": ledger.stamps_at(values["entry_row"]),
        **numbers("entry_price"),
        "exit_time": ledger.stamps_at(values["exit_row"]),
        **numbers("exit_price", "pnl"),
        "exit_reason": Column(values["reason"].astype(np.int32), Kind.TEXT, EXIT_REASONS),
        **numbers("bars_held", "mae", "mfe", "pnl_money"),
        "side": Column((values["side"] < 0).astype(np.int32), Kind.TEXT, ("long", "short")),
        "quantity": Column(values["quantity"] * ledger.contracts, Kind.NUMBER),
        **numbers("position"),
        **{name: Column(_or_null(values[name]), Kind.NUMBER) for name in ("stop_price", "target_price")},
        **numbers("r"),
    }


def fill_table(ledger: Ledger) -> ArrayTable:
    fills = fill_columns(ledger)
    columns = {
        "time": ledger.stamps_at(fills["row"]),
        **{name: Column(fills[name], Kind.NUMBER) for name in ("quantity", "price", "cost")},
        "reason": Column(fills["reason"].astype(np.int32), Kind.TEXT, FILL_REASONS),
        "position": Column(fills["position"], Kind.NUMBER),
    }
    return ArrayTable(columns, ledger.setting.bars.zone)


def fill_columns(ledger: Ledger) -> dict[str, np.ndarray]:
    """`cost` is commission and fees in money. Slippage is in the price."""
    trades, money = ledger.rows, ledger.money_weights
    signed = trades["side"] * trades["quantity"] * ledger.rules["contracts"]
    # The rows that one entry became share its signal.
    _, firsts, entry_of = np.unique(
        trades["signal_bar"].astype(np.int64) * 2 + (trades["side"] < 0),
        return_index=True,
        return_inverse=True,
    )
    entries = trades[firsts]
    parts = [
        _fills(
            entries["entry_row"],
            entries["exits_before"] - 0.5,
            np.bincount(entry_of, signed),
            entries["entry_price"],
            np.bincount(entry_of, trades["entry_cost"] * money),
            _ENTRY,
            entries["position"],
        ),
        _fills(
            trades["exit_row"],
            np.arange(len(trades)),
            -signed * trades["shares"],
            trades["exit_price"],
            trades["exit_cost"] * money,
            ledger.reasons,
            trades["position"],
        ),
        *_carried(ledger, signed),
    ]
    rows, turns, *others = map(np.concatenate, zip(*parts, strict=True))
    order, names = np.lexsort((turns, rows)), ("row", "quantity", "price", "cost", "reason", "position")
    return {name: values[order] for name, values in zip(names, (rows, *others), strict=True)}


def _carried(ledger: Ledger, signed: np.ndarray) -> list[list[np.ndarray]]:
    """A roll sells the old contract at its last price, and buys the new one. A split brings shares for
    nothing.
    """
    carry, trades, costs = ledger.window.traded_bars.carry, ledger.rows, ledger.rules.costs
    events = carry.events[(carry.events["is_roll"] == 1) | (carry.events["ratio"] != 1)]
    crossed, holders = ledger.held_across(events["row"])
    if not len(crossed):
        return []
    grown = carry.shares_at(trades["entry_row"][holders]) / carry.shares_at(events["row"][crossed] - 1)
    crossed, firsts, event_of = np.unique(crossed, return_index=True, return_inverse=True)
    events, held = events[crossed], np.bincount(event_of, signed[holders] * grown)
    rows, positions = events["row"], trades["position"][holders[firsts]]
    if not events["is_roll"].any():
        return [_fills(rows, -1, held * (events["ratio"] - 1), 0.0, 0.0, SPLIT, positions)]
    old, slipped = ledger.setting.bars.columns["close"][rows - 1], np.sign(held) * costs.slippage
    value = np.abs(held) * ledger.setting.instrument.point_value
    entries = np.bincount(np.unique(np.column_stack([event_of, trades["signal_bar"][holders]]), axis=0)[:, 0])

    def cost_at(price: np.ndarray) -> np.ndarray:
        return np.abs(held) * costs.fee + entries * costs.order_fee + np.abs(price) * value * costs.share

    new = old + events["gap"]
    return [
        _fills(rows, -2, -held, old - slipped, cost_at(old) + costs.commission * value, ROLL, positions),
        _fills(rows, -1, held, new + slipped, cost_at(new), ROLL, positions),
    ]


def _fills(*columns: np.ndarray | float) -> list[np.ndarray]:
    return list(np.broadcast_arrays(*columns))


def _or_null(levels: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(levels), np.nan, levels)
