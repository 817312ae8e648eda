"""What a node knows of itself as soon as it is made, from its own declaration and its arguments' facts."""

import math
from collections.abc import Sequence

from barb_notebook.data.events import DIVIDEND
from barb_notebook.engine.kinds import Kind
from barb_notebook.results.units import BAR_UNITS, CALENDAR, Unit
from barb_notebook.script.laws import laws_of
from barb_notebook.script.node_base import OWN_SYMBOL, Facts, NodeBase
from barb_notebook.script.timing import reads_of, when_known
from barb_notebook.script.traits import Follows

_IN_PRICES = (Unit.PRICE, Unit.POINTS)


def facts_of(node: NodeBase) -> Facts:
    function, parts = node.function, [part.facts for part in node.inputs]
    is_column = not (node.name or node.inputs or node.is_constant)
    unit = _unit_of(node) if node.kind is Kind.NUMBER else Unit.PLAIN
    rolls, splits = laws_of(node)
    if unit is Unit.PLAIN and node.kind is Kind.NUMBER and rolls.value == splits.value == 1:
        unit = Unit.PRICE  # it moves as one does, like (open + high + low + close) / 4
    is_price = node.kind is Kind.NUMBER and _is_price(node, unit)
    return Facts(
        unit,
        is_price,
        _priced_in(node, unit),
        frozenset([node.text] * is_column).union(*(part.columns for part in parts)),
        (
            *([node.setting] if node.setting else []),
            *{id(one): one for part in parts for one in part.other_bars}.values(),
        ),
        *_reach_of(node),
        reads_of(node),
        *when_known(node),
        any(part.counts_from_start for part in parts) or bool(function and function.restarts),
        rolls,
        splits,
    )


def _reach_of(node: NodeBase) -> tuple[float, float, bool]:
    function, parts, own = node.function, [part.facts for part in node.args], (0.0, 0.0)
    if function and function.reads_neighbours and not node.across:
        own = node.window or (math.inf, math.inf if function.looks_ahead or function.is_custom else 0)
    elif node.keys and not node.across:
        own = math.inf, math.inf
    return (
        own[0] + max((part.back for part in parts), default=0),
        own[1] + max((part.ahead for part in parts), default=0),
        any(part.is_recursive for part in parts) or bool(function and function.reach.forgets_after),
    )


def _priced_in(node: NodeBase, unit: Unit) -> frozenset[str]:
    if node.setting and node.is_other_symbol:
        return frozenset([node.setting.instrument.symbol])
    if parts := [source] if (source := node.made_by or node.inner) else node.values:
        return frozenset().union(*(part.facts.priced_in for part in parts if part.facts.unit in _IN_PRICES))
    return frozenset([OWN_SYMBOL] if unit in _IN_PRICES else [])


def _is_price(node: NodeBase, unit: Unit) -> bool:
    if node.stated:
        return node.stated.is_price
    if source := node.made_by or node.inner:
        return source.facts.is_price
    prices = sum(part.facts.is_price for part in node.values)
    if function := node.function:
        if isinstance(function.unit, Unit):
            return unit is Unit.PRICE
        follows = function.form == "formula" or function.unit in (Follows.PICK, Follows.SCALE, Follows.TOTAL)
        return prices > 0 and (follows or node.name in ("log", "sqrt"))
    if not node.args:
        return unit is Unit.PRICE
    if node.name == "*":
        return prices == 1 and any(part.is_constant or part.facts.splits.value == 0 for part in node.args)
    if node.name == "/" and node.args[0].facts.splits.value == node.args[1].facts.splits.value:
        return False  # a ratio, as range() / close is
    return prices == 1 if node.name in ("-", "/") else prices > 0 and node.name != "%"


def _unit_of(node: NodeBase) -> Unit:
    if node.stated:
        return node.stated.unit
    function, values = node.function, node.values
    declared = function.unit if function else None
    if isinstance(declared, Unit):
        return declared
    if source := node.made_by or node.inner:
        return source.facts.unit
    if not node.args and not node.name:
        return Unit.POINTS if node.text == DIVIDEND else BAR_UNITS.get(node.text, Unit.PLAIN)
    if node.name in ("+", "-", "*", "/") and len(node.args) == 2:
        return _arithmetic(node, *(side.facts.unit for side in node.args))
    if node.name == "mean" and node.args[0].kind is Kind.CONDITION:
        return Unit.SHARE
    return _followed(declared, values, is_formula=bool(function and function.form == "formula"))


def _followed(declared: Follows | None, values: Sequence[NodeBase], is_formula: bool) -> Unit:
    inputs = {a.facts.unit for a in values if a.kind is Kind.NUMBER and not a.is_constant}
    unit = inputs.pop() if len(inputs) == 1 else Unit.PLAIN
    has_filler = any(a.is_constant and a.constant is not None for a in values)
    if declared is Follows.PICK and has_filler and unit in (Unit.PRICE, *CALENDAR):
        return Unit.PLAIN  # the 0 of if(green(), close, 0) is no price
    if declared is Follows.PICK or is_formula:
        return unit
    if unit in CALENDAR:
        return Unit.PLAIN
    if declared is Follows.SCALE:
        return unit
    if declared in (Follows.TOTAL, Follows.SPREAD) and unit in (Unit.POINTS, Unit.PERCENT, Unit.COUNT):
        return unit
    return Unit.POINTS if declared is Follows.SPREAD and unit is Unit.PRICE else Unit.PLAIN


def _arithmetic(node: NodeBase, left: Unit, right: Unit) -> Unit:
    constants = [side.constant if side.is_constant else None for side in node.args]
    if node.name in "+-":
        if left is right is Unit.PRICE:
            return Unit.POINTS if node.name == "-" else Unit.PLAIN
        if (left, right) == (Unit.PRICE, Unit.POINTS) or (node.name, left, right) == (
            "+",
            Unit.POINTS,
            Unit.PRICE,
        ):
            return Unit.PRICE
        return left if left is right and left in (Unit.POINTS, Unit.PERCENT, Unit.COUNT) else Unit.PLAIN
    if _is_percentage(node) or (node.name == "*" and 100 in constants and Unit.SHARE in (left, right)):
        return Unit.PERCENT
    unit, factor = (right, constants[0]) if node.name == "*" and constants[0] else (left, constants[1])
    if not isinstance(factor, float):
        return Unit.PLAIN
    # close * 1.02 is still a level, and 2 * atr() a distance.
    if unit is Unit.PRICE and 0.5 < factor < 2:
        return unit
    return unit if unit is Unit.POINTS else Unit.PLAIN


def _is_percentage(node: NodeBase) -> bool:
    """`100 * a / b`, or `a / b * 100`."""

    def is_hundredfold(product: NodeBase) -> bool:
        return product.name == "*" and any(side.is_constant and side.constant == 100 for side in product.args)

    def is_ratio(quotient: NodeBase) -> bool:
        return quotient.name == "/" and not any(side.is_constant for side in quotient.args)

    if is_ratio(node):
        return is_hundredfold(node.args[0])
    return is_hundredfold(node) and any(map(is_ratio, node.args))
