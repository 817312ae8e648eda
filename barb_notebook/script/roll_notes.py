"""Naming the contract rolls whose price jump is inside the reported figures."""

from collections.abc import Sequence

from barb_notebook.data.bars import OHLCV
from barb_notebook.script.bar_notes import named_dates
from barb_notebook.script.filtering import Filtered
from barb_notebook.script.frame import Frame
from barb_notebook.script.graph import Node, in_order
from barb_notebook.script.kinds import Kind
from barb_notebook.script.problems import counted
from barb_notebook.script.roll_bars import roll_bars
from barb_notebook.script.setting import Setting

_PRICES = frozenset(OHLCV[:4])
_PRICE_LEVELS = frozenset(f"{price}_of" for price in _PRICES)
_ACROSS_ROWS = frozenset({"first", "last", "min", "max", "cummax", "cummin", "valuewhen"})


def note_rolls(kept: Filtered, roots: Sequence[Node]) -> None:
    scope, nodes = kept.scope, in_order(roots)
    if not scope.setting.dataset.rolls or (roots and not any(map(_is_price, nodes))):
        return
    back, forward = _reach(nodes, scope.setting)
    if _compares_dates(nodes, roots):
        back = max(back, 1)
    touched = [
        roll
        for roll, bar in roll_bars(scope.bars)
        if not roll.adjusted
        and kept.keeps_any(bar - forward, bar + max(back, _is_inside(scope.bars, bar, roll.utc)))
    ]
    if touched:
        kind = "suspected contract roll" if all(roll.suspected for roll in touched) else "contract roll"
        largest, dates = max(abs(roll.gap) for roll in touched), named_dates([roll.day for roll in touched])
        scope.note(
            f"These figures include {counted(len(touched), kind)} ({dates}), with jumps of up to "
            f"{largest:,.6g} points that no trader could capture. is_roll() marks those bars."
        )


def _is_price(node: Node) -> bool:
    return node.name in _PRICE_LEVELS or (not node.args and node.text in _PRICES)


def _reach(nodes: Sequence[Node], setting: Setting) -> tuple[int, int]:
    """How many bars back and forward the expressions compare prices."""
    bars_a_day = -(-setting.hours.minutes // setting.timeframe.minutes)
    priced: set[Node] = set()
    back = forward = 0
    for node in nodes:
        reads_price = not priced.isdisjoint(node.args)
        # One price less another, such as a range, no longer carries the contract's level.
        is_difference = node.name == "-" and priced.issuperset(node.args)
        if _is_price(node) or (reads_price and node.kind is Kind.NUMBER and not is_difference):
            priced.add(node)
        if node.name in _PRICE_LEVELS:
            back = max(back, node.options["days_back"] * bars_a_day)
        elif reads_price and node.name == "next":
            forward = max(forward, node.options["n"])
        elif reads_price and not node.pointwise:
            back = max(back, node.options.get("n", int(node.name in ("tr", "sar", "obv"))))
    return back, forward


def _compares_dates(nodes: Sequence[Node], roots: Sequence[Node]) -> bool:
    """Whether prices are picked from rows of different dates, as in `last(close) - first(close)`."""
    if any(root.kind is Kind.DATE and not root.is_aggregate for root in roots):
        return False
    picks = [node for node in nodes if node.name in _ACROSS_ROWS and any(map(_is_price, node.args))]
    return len(picks) > 1 or any(not node.is_aggregate for node in picks)


def _is_inside(frame: Frame, bar: int, utc: int) -> bool:
    if frame.setting.timeframe.is_intraday or frame.bars.is_daily:
        return False
    return bool(frame.bars.utc[frame.spans[0][frame.bounds[bar]]] < utc)
