"""A strategy, checked against the bars that it will run on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from barb_notebook.backtest.strategy.amounts import (
    AT_THE_CLOSE,
    AT_THE_OPEN,
    IN_R,
    PERCENT,
    PLAIN,
    RISKED_MONEY,
    RISKED_PERCENT,
    SIDE_NAMES,
    STOP_ORDER,
    Amount,
)
from barb_notebook.backtest.strategy.fields import STRATEGY, Field, fields_with
from barb_notebook.backtest.strategy.readers import number_of
from barb_notebook.backtest.strategy.risk import Simulation, Trial
from barb_notebook.backtest.strategy.state import OF_THE_DATE, STATE, with_formula
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.instruments.costs import COST_FIELDS, NO_COSTS, Costs
from barb_notebook.script.for_fields import as_known_at_open
from barb_notebook.script.for_graphs import BROKEN, Checker, Node, Scope

_FIRST_STOPS = fields_with("first_stop")
_STOPS = fields_with("first_stop", "trailing", "breakeven")
_TARGETS = fields_with("target", "scale_out")
_EXITS = (*_STOPS, *_TARGETS, *fields_with("exit"))
_INSTEAD = {
    **dict.fromkeys(
        (*_FIRST_STOPS, "trailing_stop", "trail_after", "breakeven_at"),
        "stop_loss is measured from the entry already. For a stop that follows the position, use "
        "moving_stop.",
    ),
    **dict.fromkeys(
        ("take_profit", "exit_target", "scale_out"),
        "take_profit is measured from the entry already. For a target that follows the position, use "
        "moving_target.",
    ),
}


@dataclass(frozen=True, eq=False)
class Side:
    """The rules of the long or the short side. `side[name]` is any field's value, or its default."""

    sign: int
    given: dict[str, Any]
    labels: dict[str, str]  # where each given field was written: `stop_loss`, or `long.stop_loss`

    def __getitem__(self, name: str) -> Any:
        return self.given.get(name, STRATEGY[name].default)

    @property
    def name(self) -> str:
        return SIDE_NAMES[self.sign]

    @property
    def rests(self) -> bool:
        """Whether its orders wait at a price."""
        return self["order"] >= STOP_ORDER

    def has(self, *names: str) -> bool:
        return any(self.given.get(name) for name in names)

    def reads_at_open(self, name: str) -> bool:
        """Whether this field is read at its own bar's open. Moving levels are always read at a close."""
        return "moving" not in name and self["exit_order" if name == "exit" else "order"] == AT_THE_OPEN

    def amounts(self) -> Iterator[tuple[str, Amount]]:
        """Each expression, with the name of its field."""
        for name, value in self.given.items():
            if isinstance(value, Amount) and STRATEGY[name].form.slot:
                yield name, value
            elif isinstance(value, tuple):
                yield from ((name, step.distance) for step in value)


@dataclass(frozen=True, eq=False)
class Rules:
    """`rules[name]` is a field that both sides share."""

    sides: tuple[Side, ...]
    entry: Node  # true where either side signals
    mapped: dict[str, Node]
    usual_costs: Costs = NO_COSTS
    trial: Trial | None = None
    simulation: Simulation | None = None

    def __getitem__(self, name: str) -> Any:
        return self.sides[0][name]

    def has(self, *names: str) -> bool:
        return any(side.has(*names) for side in self.sides)

    def pyramid_of(self, sign: int) -> int:
        return next((side["pyramid"] for side in self.sides if side.sign == sign), 1)

    def changed(self, **values: Any) -> "Rules":
        sides = tuple(Side(side.sign, side.given | values, side.labels) for side in self.sides)
        return replace(self, sides=sides)

    @cached_property
    def labels(self) -> dict[Node, list[str]]:
        """Every expression that the fill loop reads, with the fields that hold it."""
        found: dict[Node, list[str]] = {}
        for side in self.sides:
            for name, amount in side.amounts():
                for column in amount.columns:
                    found.setdefault(column, []).append(side.labels[name])
        return found

    @cached_property
    def state_names(self) -> frozenset[str]:
        """Those that it reads."""
        return frozenset(name for side in self.sides for _, amount in side.amounts() for name in amount.reads)

    @property
    def reads_opens(self) -> bool:
        return any(AT_THE_OPEN in (side["order"], side["exit_order"]) for side in self.sides)

    @property
    def has_stop(self) -> bool:
        return self.has(*_STOPS, "max_daily_loss")

    @property
    def has_levels(self) -> bool:
        """Whether a price within a bar can end a position."""
        return (
            self.has_stop
            or self.has(*_TARGETS)
            or (len(self.sides) > 1 and any(side.rests for side in self.sides))
        )

    @property
    def has_exit(self) -> bool:
        reverses = len(self.sides) > 1 and any(side["reverse"] for side in self.sides)
        return reverses or self.has(*_EXITS, "max_daily_loss")

    @property
    def compounds(self) -> bool:
        sizes = filter(None, (side["size"] for side in self.sides))
        return any(size.unit in (PERCENT, RISKED_PERCENT) or "equity" in size.reads for size in sizes)

    @property
    def order_can_matter(self) -> bool:
        """Whether one bar could reach two of its levels, to different ends."""
        entries, targets = sum(side.rests for side in self.sides), self.has(*_TARGETS)
        return entries + self.has_stop + targets > 1 or self.has("trailing_stop", "breakeven_at")

    @cached_property
    def costs(self) -> Costs:
        return named_costs(self.sides[0].given) or self.usual_costs

    @property
    def fixed_size(self) -> float | None:
        """The units of every position, or None if they can differ."""
        sizes = {_units(side["size"]) if side["pyramid"] == 1 else None for side in self.sides}
        return sizes.pop() if len(sizes) == 1 else None


def named_costs(given: Mapping[str, Any]) -> Costs | None:
    """None unless these fields name some cost, even as 0."""
    named = {name: given[name] for name in COST_FIELDS if name in given}
    if charge := named.pop("commission", None):
        amount = number_of(charge.node)
        named |= {"share": amount / 100} if charge.unit == PERCENT else {"commission": amount}
    return Costs(**named) if named else None


def _units(size: Amount | None) -> float | None:
    if size is None:
        return 1.0
    return number_of(size.node) if size.unit == PLAIN and size.node.is_constant else None


def read_block(
    block: Mapping[str, Any], table: Mapping[str, Field], checker: Checker, prefix: str
) -> dict[str, Any]:
    """The values of those fields that can be read. Mistakes go to the checker's problems."""
    values = {}
    for name, text in block.items():
        if name in table:
            with checker.problems.within(prefix + name):
                values[name] = _with_state(
                    table[name].form.read(checker, prefix + name, text), table[name], checker
                )
    return values


def _with_state(value: Any, field: Field, checker: Checker) -> Any:
    for amount in [step.distance for step in value] if isinstance(value, tuple) else [value]:
        if not isinstance(amount, Amount) or not (names := STATE.names_in(amount.node)):
            continue
        if not field.remembers:
            *others, last = (name for name, one in STRATEGY.items() if one.remembers)
            raise BarbError(
                f"Only a strategy's {', '.join(others)} and {last} can read {names[0]}. "
                f"{_INSTEAD.get(field.name, '')}".rstrip()
            )
        if (timeframe := checker.timeframe).spans_dates and (dated := OF_THE_DATE.intersection(names)):
            raise BarbError(
                f"{min(dated)} counts one trading date, and a {timeframe.name} bar outlasts it. Use daily "
                "bars, or loss_streak and last_pnl."
            )
        return with_formula(amount, checker)
    return value


def define_names(definitions: Mapping[str, str], checker: Checker) -> dict[str, Node]:
    """Gives the checker `symbol` and the state's names, then the user's own, which win."""
    if "symbol" not in checker.names:
        checker.names["symbol"] = _symbol_node(checker.symbols)
    checker.names |= STATE.unclaimed({*checker.names, *definitions})
    return checker.define_map(definitions)


def _symbol_node(symbols: tuple[str, ...]) -> Node:
    """Not a constant, which would make one comparison across symbols differ from symbol to symbol."""

    def compute(scope: Scope) -> np.ndarray:
        return np.full(scope.length, float(symbols.index(scope.setting.instrument.symbol)))

    return Node("symbol", Kind.TEXT, compute, labels=symbols)


def check_strategy(strategy: Mapping[str, Any], mapped: dict[str, Node], checker: Checker) -> Rules:
    """Mistakes go to the checker's problems."""
    shared = read_block(strategy, STRATEGY, checker, "strategy.")
    beside = {name: name for name in strategy if name in STRATEGY}
    sides = [
        Side(
            sign,
            shared | read_block(strategy[name], STRATEGY, checker, f"strategy.{name}."),
            beside | {field: f"{name}.{field}" for field in strategy[name]},
        )
        for sign, name in SIDE_NAMES.items()
        if name in strategy
    ] or [Side(shared.get("direction", STRATEGY["direction"].default), shared, beside)]
    for side in sides:
        for name, message in _contradictions(side, checker):
            checker.problems.add(f"strategy.{side.labels[name]}", message)
        for name, amount in side.amounts():
            if side.reads_at_open(name):
                label = side.labels[name]
                written = (strategy[side.name] if "." in label else strategy)[name]
                refuse_look_ahead(f"strategy.{label}", written, amount, checker)
    if "$" not in str([block.get("order") for block in (strategy, *_blocks(strategy))]):
        for label, message in _unused(sides):
            checker.problems.add(f"strategy.{label}", message)
    entries = [side["entry"].node if side["entry"] else BROKEN for side in sides]
    if BROKEN in entries:
        return Rules(tuple(sides), BROKEN, mapped)
    either = reduce(lambda a, b: checker.operations.logic("or", f"({a.text}) or ({b.text})", a, b), entries)
    return Rules(tuple(sides), either, mapped)


def refuse_look_ahead(label: str, written: str, amount: Amount, checker: Checker) -> None:
    """For a field that is read at its bar's open."""
    if late := as_known_at_open(amount.text, amount.columns, checker):
        order, fix = (
            "exit_order" if label.endswith(".exit") else "order",
            written.replace(amount.text, late.fix),
        )
        message = f"With '{order}: open' this is read at the bar's open, when {late.part} is not yet known."
        checker.problems.add(label, f"{message} Write: {fix}", written, max(written.find(late.part), 0))


def _blocks(strategy: Mapping[str, Any]) -> list[Mapping[str, str]]:
    return [strategy[name] for name in SIDE_NAMES.values() if name in strategy]


def _contradictions(side: Side, checker: Checker) -> Iterator[tuple[str, str]]:
    written = side.labels.keys()
    if side.rests and "price" not in written:
        yield "order", "A stop or limit order needs a price, as in 'price: high + 0.25'."
    if side["order"] == AT_THE_CLOSE and side["flat_at_close"] and not checker.timeframe.is_intraday:
        yield (
            "flat_at_close",
            "With 'order: close' on daily bars, this would leave as it enters. Use exit_bars.",
        )
    if "trail_after" in written and "trailing_stop" not in written:
        yield (
            "trail_after",
            "This starts a trailing stop, and there is none. Add one, as in 'trailing_stop: 25'.",
        )
    if "contracts" in written and (others := written & {"size", "capital"}):
        yield (
            "contracts",
            f"This only scales money, so it cannot stand beside {min(others)}. Use size instead.",
        )
    for name, amount in side.amounts():
        if amount.unit in (IN_R, RISKED_MONEY, RISKED_PERCENT) and not written & set(_FIRST_STOPS):
            unit = "R" if amount.unit == IN_R else "risk"
            yield (
                name,
                f"{unit} is measured to the first stop, and there is none. Add stop_loss or stop_price.",
            )
        if "equity" in amount.reads and "capital" not in written:
            yield name, "equity needs an account. Add capital, as in 'capital: 100000'."
        if name == "size" and amount.unit in (PERCENT, RISKED_PERCENT) and "capital" not in written:
            yield name, "A percentage of equity needs an account. Add capital, as in 'capital: 100000'."


def _unused(sides: list[Side]) -> Iterator[tuple[str, str]]:
    """Fields that would silently do nothing."""
    for name in ("price", "good_for", "cancel", "exit_order"):
        for label in {side.labels[name] for side in sides if name in side.labels}:
            readers = [side for side in sides if side.labels.get(name) == label]
            if name == "exit_order":
                if not any("exit" in side.labels for side in readers):
                    yield (
                        label,
                        "This says how exit is filled, and there is no exit. Add one, or remove this.",
                    )
            elif not any(
                side.rests or ("order" in side.labels and "order" not in side.given) for side in readers
            ):
                yield label, "Only an order that waits has this. Add 'order: stop' or 'order: limit'."
