"""Setting books up for the fill loop, and reading back what it wrote."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from barb_notebook.backtest import records
from barb_notebook.backtest.broker.formulas import work_out
from barb_notebook.backtest.broker.position import pass_all_events
from barb_notebook.backtest.ledger import is_unsized
from barb_notebook.backtest.records import BOOK, NEVER, NO_NEXT_BAR, TRADE
from barb_notebook.backtest.strategy.amounts import AT_THE_OPEN, FOR_THE_DAY, LONG, SHORT, SIDE_NAMES, Amount
from barb_notebook.backtest.strategy.fields import STRATEGY
from barb_notebook.backtest.strategy.rules import Rules, Side
from barb_notebook.backtest.strategy.state import OF_THE_DATE, STATE_NAMES
from barb_notebook.backtest.traded_bars import TradedBars
from barb_notebook.engine.kinds import as_floats, is_condition
from barb_notebook.engine.rows.interpreter import SLOT_ROWS, assemble
from barb_notebook.runtime.arrays import address_of
from barb_notebook.runtime.numba_internals import entry_point
from barb_notebook.script.for_graphs import Node, per_row

_NO_EVENT = np.array([(0.0, 1.0, 0.0, 0, NEVER, NEVER)], records.EVENT)
_STATE_CODES = {name: code for code, name in enumerate(STATE_NAMES)}

States = dict[bool, dict[str, np.ndarray]]  # each name on every bar, by whether it is read at the open


@dataclass(frozen=True, eq=False)
class Signals:
    """A strategy's rules, with the values of their expressions on every bar."""

    rules: Rules
    values: Mapping[Node, np.ndarray]
    entries: Mapping[int, np.ndarray]  # each side's `entry`, or its gate if it reads the state
    early_closes: np.ndarray  # of `EARLY_CLOSE`, up to one that is never reached


class TradeBuffer(threading.local):
    """Each thread's room for ledgers. Writing to new memory can cost as much as finding the trades."""

    def __init__(self) -> None:
        self.ledgers: dict[int, np.ndarray] = {}

    def room(self, place: int, count: int) -> np.ndarray:
        if place not in self.ledgers or len(self.ledgers[place]) < count:
            self.ledgers[place] = np.empty(count, TRADE)
        return self.ledgers[place]


class Books:
    """`records` is what the kernels trade. This object owns every array that they point at.

    Ledgers written to a `buffer` last only until it is next used. `traced` keeps each signal's outcome.
    """

    def __init__(self, count: int, traced: bool, buffer: TradeBuffer | None = None) -> None:
        self.records = np.tile(_BLANK, count).view(BOOK)
        self._traced, self._buffer, self._spare = traced, buffer, np.empty(1, BOOK)
        self.is_shared = False
        self._held: list[Any] = []
        self._ledgers: dict[int, np.ndarray] = {}
        self._outcomes: dict[int, dict[int, np.ndarray]] = {}
        self.lots: dict[int, np.ndarray] = {}
        self.states: dict[int, States] = {}
        self.gained_before: dict[int, float] = {}

    def open(
        self, place: int, traded_bars: TradedBars, signals: Signals, bars: slice, gained: float = 0.0
    ) -> None:
        """`gained` is the money made on earlier bars."""
        book, rules = self.records[place], signals.rules
        self._held.append(traded_bars)
        self.gained_before[place] = gained
        book["prices"], book["costs"] = traded_bars.prices, rules.costs
        book["prices"]["whole_units"] &= not is_unsized(rules, traded_bars.setting)
        book["first_bar"], book["last_bar"] = bars.start, bars.stop - 1
        book["bar"] = bars.start - any(side["order"] == AT_THE_OPEN for side in rules.sides)
        book["reads_opens"], book["reads_equity"] = rules.reads_opens, "equity" in rules.state_names
        book["point_money"] = rules["contracts"] * traded_bars.setting.instrument.point_value
        book["cash"] = rules["capital"] + gained
        if rules["capital"]:
            book["floor"] = book["ruin_floor"] = 0.0
            book["is_halted"] = book["is_ruined"] = round(book["cash"], 6) <= 0
        book["minds_dates"] = rules.has("flat_at_close", "max_trades_per_day", "max_daily_loss") or any(
            side["good_for"] == FOR_THE_DAY for side in rules.sides
        )
        book["minds_dates"] |= not OF_THE_DATE.isdisjoint(rules.state_names)
        book["next_event"] = self._events(traded_bars.carry.events)
        book["early_closes"] = self._address(signals.early_closes)
        book["lot_room"] = room = max(side["pyramid"] for side in rules.sides) + 1
        self.lots[place] = np.zeros(2 * room, records.LOT)
        book["lots"] = address_of(self.lots[place])
        book["spare"] = self._address(self._spare)

        most_exits, self._outcomes[place] = 0, {}
        for side in rules.sides:
            record, entry = book[side.name], signals.entries[side.sign]
            self._write_side(place, side, signals.values)
            most_exits += int(np.count_nonzero(entry[bars])) * (1 + len(side["scale_out"]))
            if self._traced:
                self._outcomes[place][side.sign] = outcomes = np.zeros(bars.stop - bars.start, np.int8)
                outcomes[-1] = NO_NEXT_BAR * (side["order"] != AT_THE_OPEN)
                record["outcomes"] = self._address(outcomes)
        # The loop reads these from the long side, whether or not it trades.
        book["long"]["intrabar"], book["long"]["max_daily_loss"] = rules["intrabar"], rules["max_daily_loss"]
        ledger = np.empty(most_exits, TRADE) if self._buffer is None else self._buffer.room(place, most_exits)
        self._ledgers[place], book["trades"] = ledger, address_of(ledger)

    def watch(self, place: int, names: Collection[str]) -> None:
        """Keep these names' values in `states`. The book must then pause at every bar."""
        if not names:
            return
        book = self.records[place]
        self.states[place] = states = {
            at_open: {name: np.full(book["prices"]["bar_count"], np.nan) for name in names}
            for at_open in {False, bool(book["reads_opens"])}
        }
        for at_open, columns in states.items():
            inputs = [(_STATE_CODES[name], 0, 0, address_of(values)) for name, values in columns.items()]
            book["watch_at_open" if at_open else "watch_at_close"] = self._formula(inputs, at_open=at_open)
        book["minds_dates"] |= not OF_THE_DATE.isdisjoint(names)

    def share_account(self, capital: float) -> None:
        """Call this once every book is open. Each then counts only what its own symbol makes."""
        books, self.is_shared = self.records, True
        books["capital"], books["cash"] = capital, 0.0
        books["floor"] = books["ruin_floor"] = -np.inf

    def carry_across(self, place: int, events: np.ndarray) -> None:
        """Put a book that has been traded to its end in the terms that follow these events."""
        if len(events):
            self.records[place]["next_event"] = self._events(events)
            pass_all_events(self.records[place : place + 1])

    def ledger(self, place: int) -> np.ndarray:
        """Call this once the book has been traded to its end."""
        ledger, count = self._ledgers[place], int(self.records["trade_count"][place])
        if self._buffer is None:
            ledger.resize(count, refcheck=False)
        return ledger[:count]

    def outcomes(self, place: int) -> dict[int, np.ndarray]:
        return self._outcomes[place]

    def _write_side(self, place: int, side: Side, values: Mapping[Node, np.ndarray]) -> None:
        record = self.records[place][side.name]

        def series(name: str, amount: Amount) -> tuple[int, int, int, int]:
            formula = self._program(place, amount, values, side.reads_at_open(name)) if amount.formula else 0
            if STRATEGY[name].form.slot == "condition":
                return 1, 0, self._column(values[amount.gate or amount.node], np.int8), formula
            if formula:
                return 1, amount.unit, formula, formula
            found = values[amount.node]
            return found.ndim, amount.unit, self._column(as_floats(found), np.float64), 0

        for name, value in side.given.items():
            if isinstance(value, tuple):
                steps = [(step.share, series(name, step.distance)) for step in value]
                record[name] = self._list(steps, records.SCALE_OUT_STEP)
            elif STRATEGY[name].form.slot:
                record[name] = series(name, value) if isinstance(value, Amount) else value

    def _program(self, place: int, amount: Amount, values: Mapping[Node, np.ndarray], at_open: bool) -> int:
        assert amount.formula
        program, columns, reads = amount.formula
        code, memory, results = assemble(program, SLOT_ROWS)
        start, names = self._address(memory), [_STATE_CODES[name] for name in reads]
        inputs = [(name, 0, 0, start + 8 * SLOT_ROWS * name) for name in names]
        for index, node in enumerate(columns, len(_STATE_CODES)):
            found = per_row(values[node], self.records[place]["prices"]["bar_count"])
            is_flags = is_condition(found)
            column = self._column(found, np.int8) if is_flags else self._column(as_floats(found), np.float64)
            inputs.append((0, is_flags, column, start + 8 * SLOT_ROWS * index))
        return self._formula(
            inputs,
            at_open=at_open,
            reads=sum(1 << name for name in names),
            code=(len(code), self._address(code)),
            memory=start,
            result=start + 8 * results[program.outputs[0]],
            flags=self._address(np.empty(1, records.FLAGS)) if amount.gate else 0,
        )

    def _formula(self, inputs: list[Any], **fields: Any) -> int:
        formula = np.zeros(1, records.FORMULA)
        argument = np.array([self._address(formula)], np.int64)
        fields |= {
            "version": -1,
            "inputs": self._list(inputs, records.FORMULA_INPUT),
            "entry": entry_point(work_out, (argument.dtype,)),
            "frame": self._address(np.array([self._address(argument), 1], np.int64)),
        }
        for name, value in fields.items():
            formula[name] = value
        return address_of(formula)

    def _events(self, events: np.ndarray) -> int:
        return self._address(np.append(events, _NO_EVENT) if len(events) else _NO_EVENT)

    def _column(self, values: np.ndarray, dtype: DTypeLike) -> int:
        return self._address(np.ascontiguousarray(values, dtype))

    def _list(self, items: list[Any], dtype: np.dtype) -> tuple[int, int]:
        return len(items), self._address(np.array(items, dtype))

    def _address(self, array: np.ndarray) -> int:
        self._held.append(array)
        return address_of(array)


def _blank_book() -> np.ndarray:
    book = np.zeros(1, BOOK)
    book["sign"] = book["has_room"] = 1
    book["floor"] = book["ruin_floor"] = -np.inf
    book["date_last_bar"] = book["early_close"] = book["unfinished_bar"] = -1
    book["last_pnl"] = book["exit_bar"] = np.nan
    for sign in (LONG, SHORT):
        side = book[SIDE_NAMES[sign]]
        side["sign"] = sign
        side["next_entry"] = side["next_exit"] = side["next_cancel"] = -1
        for field in STRATEGY.values():
            if field.form.slot in ("int", "float"):
                side[field.name] = field.default
    return book


_BLANK = _blank_book().view(np.uint8)  # NumPy would copy records field by field
