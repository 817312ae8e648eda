"""How a node's value changes when all bars are restated, as they are for a roll or a split.

A roll adds the same points to every price, and a value's *level* is how many times it gains them: 1 for
`close`, 0 for `gap()` and 2 for `high + low`. A split scales prices and volume, and a value's *degree* is its
power of each. The power of volume is held as the imaginary part, so `close * volume` is 1 + 1j.
"""

from collections.abc import Sequence

from barb_notebook.data.events import DIVIDEND
from barb_notebook.results.units import PRICES, Unit
from barb_notebook.script.node_base import UNMOVED, Law, NodeBase, Stated, Value
from barb_notebook.script.traits import Follows, Restates

# The level and the degree.
_OF_UNITS: dict[object, tuple[complex, complex]] = {
    Unit.PRICE: (1, 1),
    Unit.POINTS: (0, 1),
    Unit.COUNT: (0, 1j),
}
_OF_COLUMNS = dict.fromkeys(PRICES, _OF_UNITS[Unit.PRICE]) | {
    "volume": _OF_UNITS[Unit.COUNT],
    DIVIDEND: (0, 1),
}
_USUAL: dict[object, Restates] = {
    Follows.PICK: Restates.ALIKE,
    Follows.SCALE: Restates.ALIKE,
    Follows.TOTAL: Restates.SIZE,
    Follows.SPREAD: Restates.DISTANCE,
}
_COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def laws_of(node: NodeBase) -> tuple[Law, Law]:
    """For rolls, and for splits."""
    if node.is_constant or node.is_restated:
        return UNMOVED, UNMOVED
    return _law(node, False), _law(node, True)


def usual_for(unit: Unit) -> Stated:
    return Stated(unit, unit is Unit.PRICE, *_OF_UNITS.get(unit, (0, 0)))


def law_for(node: NodeBase, scales: bool) -> Law:
    return node.facts.splits if scales else node.facts.rolls


def reads_across(node: NodeBase, scales: bool) -> bool:
    """Whether the node itself, apart from its arguments, reads from other bars what the jump would change."""
    if node.pointwise or node.is_restated or takes_rows_as_they_are(node, scales):
        return False
    if node.inner:
        return node.name != "of" and law_for(node.inner, _scales_there(node, scales)).value != 0
    return node.reads_loaded_prices or any(law_for(part, scales).value != 0 for part in node.args)


def takes_rows_as_they_are(node: NodeBase, scales: bool) -> bool:
    """A comparison of symbols does, and so does an aggregate of moves such as gap()."""
    if node.across or node.mixes_symbols or node.name == "`at":
        return True
    if not (node.function and node.function.form == "aggregate"):
        return False
    return not any(part.facts.is_price or (scales and part.facts.splits.value == 1j) for part in node.values)


def _law(node: NodeBase, scales: bool) -> Law:
    needs_restating = reads_across(node, scales) or any(
        law_for(part, scales).needs_restating for part in node.args
    )
    value = _value(node, scales)
    return Law(value and complex(round(value.real, 12), round(value.imag, 12)), needs_restating)


def _value(node: NodeBase, scales: bool) -> Value:
    function, laws = node.function, [law_for(part, scales).value for part in node.args]
    if node.stated:
        return node.stated.degree if scales else node.stated.level
    if node.made_by:  # its values are fixed, so only a known law can restate them
        return law_for(node.made_by, scales).value or 0
    if takes_rows_as_they_are(node, scales) and not node.is_aggregate:
        return 0
    if node.inner:
        value = law_for(node.inner, _scales_there(node, scales)).value
        if not node.is_other_symbol:
            return value
        read = filter(None, (node.setting, *node.inner.facts.other_bars))
        return None if value != 0 and any(one.dataset.has_jumps for one in read) else 0
    if not node.args and not node.name:
        return _OF_COLUMNS.get(node.text, (0, 0))[scales]
    if function and function.form == "formula":
        # A ratio of totals, as vwma() is, can be a price though its parts have no level.
        return 1 if function.unit is Unit.PRICE and laws[0] is None and node.args[0].name == "/" else laws[0]
    if None in laws:
        return None
    if function and function.takes_anchor and "volume" in function.needs:  # the weights cancel out
        return _by_rule(_USUAL[function.unit], node.values, scales)
    if node.reads_loaded_prices or (
        function and not function.is_custom and {*function.needs} & _OF_COLUMNS.keys()
    ):
        return _of_bars(node, scales)
    if not any(laws):
        return 0
    if function is None:
        return _of_operator(node, laws, scales)
    if any(law_for(part, scales).value for part in node.args if part not in node.values):
        return None
    return _by_rule(function.restates or _USUAL.get(function.unit, Restates.ANYHOW), node.values, scales)


def _of_bars(node: NodeBase, scales: bool) -> Value:
    """Of a function that chooses its own columns. A path's arguments are prices, and others are anchors."""
    function = node.function
    assert function is not None
    given = [part for part in node.args if not (part.text in function.needs and not part.args)]
    if function.restates is Restates.ANYHOW or any(
        law_for(part, scales).value != int(function.reach.path) for part in given
    ):
        return None
    return _OF_UNITS.get(function.unit, (0, 0))[scales]


def _of_operator(node: NodeBase, laws: Sequence[Value], scales: bool) -> Value:
    left, right = laws[0] or 0, laws[-1] or 0
    numbers = [part.constant if part.is_constant else None for part in node.args]
    first, last = (number if isinstance(number, float) else None for number in (numbers[0], numbers[-1]))
    if node.name in _COMPARISONS:
        return _by_rule(Restates.COMPARISON, node.args, scales)
    if scales:
        if node.name in ("+", "-", "negate"):
            return _shared(node.args, scales)
        return {"*": left + right, "/": left - right, "**": last and left * last}.get(node.name)
    scaled = first * right if first is not None else None if last is None else left * last
    levels = {
        "+": left + right,
        "-": left - right,
        "negate": -left,
        "*": scaled,
        "/": left / last if last else None,
    }
    return levels.get(node.name)


def _by_rule(rule: Restates, values: Sequence[NodeBase], scales: bool) -> Value:
    if rule is Restates.ANYHOW or (rule is Restates.SIZE and not scales):
        return None
    if rule is Restates.SHAPE or (rule in (Restates.DISTANCE, Restates.SLOPE) and not scales):
        return 0
    if rule is Restates.SLOPE:
        return (values[0].facts.splits.value or 0) - (values[1].facts.splits.value or 0)
    shared = _shared(values, scales)
    return 0 if rule is Restates.COMPARISON and shared is not None else shared


def _shared(nodes: Sequence[NodeBase], scales: bool) -> Value:
    """Null fits any law, and 0 fits any degree."""
    fitting = (None, 0.0) if scales else (None,)
    laws = {
        law_for(node, scales).value for node in nodes if not (node.is_constant and node.constant in fitting)
    }
    return laws.pop() if len(laws) == 1 else None


def _scales_there(node: NodeBase, scales: bool) -> bool:
    return node.setting.instrument.kind != "futures" if node.setting and node.is_other_symbol else scales
