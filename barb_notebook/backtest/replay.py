"""Entries that were really made, each traded on by itself under a strategy's exits."""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np

from barb_notebook.backtest.broker.books import Books
from barb_notebook.backtest.broker.loop import trade_books
from barb_notebook.backtest.plan import plan_backtest
from barb_notebook.backtest.records import LOT, NEVER, TRADE, TURN
from barb_notebook.backtest.simulator import Simulator
from barb_notebook.backtest.strategy.amounts import PLAIN, SIDE_NAMES
from barb_notebook.backtest.strategy.fields import Role, fields_with
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import Setting
from barb_notebook.script import read_fields
from barb_notebook.wording import did_you_mean, shortened

_STOPS, _TARGETS = fields_with("first_stop"), fields_with("target")
_ENDINGS = fields_with("trailing", "exit")
_OF_THE_POSITION = ("position", "entry_price", "last_entry_price", "bars_held", "open_pnl")
_FIELDS = (*fields_with(*get_args(Role)), "slippage", "intrabar")


class Replayer:
    """`exits` holds a strategy's fields for leaving, and may hold a `map` and a `sweep` beside them."""

    def __init__(
        self,
        setting: Setting,
        exits: str | Mapping[str, Any],
        sweep: Mapping[str, Any] | None,
        params: Mapping[str, Any] | None,
    ) -> None:
        fields = dict(read_fields(exits))
        beside = {name: fields.pop(name) for name in ("map", "sweep") if name in fields}
        if isinstance(fields.get("strategy"), Mapping):
            fields |= fields.pop("strategy")
        if isinstance(sweep := sweep or beside.pop("sweep", None), Mapping):
            sweep = {str(name).removeprefix("$"): values for name, values in sweep.items()}
            fields = {name: f"${name}" for name in sweep if name in _FIELDS} | fields
        for name in fields.keys() - {*_FIELDS}:
            raise BarbError(
                f"'{shortened(name)}' is not an exit.{did_you_mean(name, _FIELDS)} The entries, sizes and "
                "fees stay "
                f"as they were, and these can change: {', '.join(_FIELDS)}."
            )
        if not fields:
            raise BarbError('Give some exits, as in {"stop_loss": 20, "take_profit": "2R"}.')
        sides = {name: {"entry": "true"} for name in SIDE_NAMES.values()}
        strategy = sides | {"slippage": 0, "size": 100} | fields
        source = (
            beside
            | {"from": setting.timeframe.name, "strategy": strategy}
            | ({"sweep": sweep} if sweep else {})
        )
        self._plan = plan = plan_backtest(setting.dataset, source, params, setting.others)
        for name in sorted({*plan.rules[0].state_names} - {*_OF_THE_POSITION}):
            raise BarbError(f"Each entry is replayed by itself, so an exit cannot read {name}.")
        self._fields, self._simulator = fields, Simulator(plan.traded_bars, remembers=len(plan.rules) > 1)
        self.swept, self.combinations = list(plan.search.grid), plan.search.combinations
        self._opens = np.array(plan.traded_bars.frame.column("open"), np.float64)

    def text(self, row: int) -> str:
        values = [f"${name} = {value}" for name, value in self.combinations[row].items()]
        return ", ".join([*(f"{name}: {value}" for name, value in self._fields.items()), *values])

    def ends_every_trade(self, row: int) -> bool:
        """A stop alone would hold a winner for ever, and a target alone a loser."""
        rules = self._plan.rules[row]
        return rules.has(*_ENDINGS) or (rules.has(*_STOPS) and rules.has(*_TARGETS))

    def run(
        self,
        row: int,
        sides: np.ndarray,
        quantities: np.ndarray,
        prices: np.ndarray,
        firsts: np.ndarray,
        lasts: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each is held at its price from the loaded row `firsts`, and to `lasts` at most.

        Gives the ledger's rows, and the entry of each. An entry that the rules would not have made has none.
        """
        traded, rules = self._plan.traded_bars, self._plan.rules[row]
        (signals,), _ = self._simulator.signals([rules], slice(0, traded.bar_count))
        pattern, count = Books(1, traced=False), len(sides)
        pattern.open(0, traded, signals, slice(0, 1))
        books, places = np.repeat(pattern.records, count), np.arange(count)
        entered, last = (
            traded.frame.bar_at(rows.clip(max=len(traded.frame.bars) - 1)) for rows in (firsts, lasts)
        )
        is_usable = (entered > 0) & (firsts < len(traded.frame.bars))
        books["bar"] = books["first_bar"] = entered - 1
        books["last_bar"] = last
        lots = np.zeros((count, 2 * int(books["lot_room"][0])), LOT)
        trades = np.zeros((count, 1 + len(rules["scale_out"])), TRADE)
        quantities = np.ascontiguousarray(quantities, np.float64)
        books["lots"], books["trades"] = (one.ctypes.data + places * one.strides[0] for one in (lots, trades))
        books["prices"]["whole_units"] &= quantities % 1 == 0
        for sign, name in SIDE_NAMES.items():
            books[name]["entry"]["address"][sides != sign] = 0
            size = books[name]["size"]
            size["step"], size["unit"], size["address"] = 0, PLAIN, quantities.ctypes.data + places * 8
        # The order fills at its bar's open, so for that one bar the open is the price that was really paid.
        opens, waiting = books["prices"]["open"].copy(), np.flatnonzero(is_usable)
        books["prices"]["open"] = self._opens.ctypes.data
        while len(waiting):
            batch = np.unique(entered[waiting], return_index=True)[1]
            now, waiting = waiting[batch], np.delete(waiting, batch)
            self._opens[entered[now]] = prices[now] - sides[now] * rules.costs.slippage
            trade_books(books, _turns(now, entered[now]), 0)
        books["prices"]["open"] = opens
        for name in SIDE_NAMES.values():
            books[name]["entry"]["address"], books[name]["next_entry"] = 0, NEVER
        trade_books(books, _turns(places[is_usable], last[is_usable]), 0)
        is_written = np.arange(trades.shape[1]) < books["trade_count"][:, None]
        return np.nonzero(is_written)[0], trades[is_written]


def _turns(books: np.ndarray, pauses: np.ndarray) -> np.ndarray:
    turns = np.zeros(len(books), TURN)
    turns["book"], turns["pause"] = books, pauses
    return turns
