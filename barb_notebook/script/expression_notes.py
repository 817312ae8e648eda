"""What a reader should know about the way a step's expressions were worked out."""

from collections.abc import Mapping, Sequence

from barb_notebook.data.bars import OHLCV
from barb_notebook.markets.clock import MINUTES_PER_DAY, clock_text
from barb_notebook.script.bar_notes import named_dates
from barb_notebook.script.filtering import Filtered
from barb_notebook.script.frame import Frame
from barb_notebook.script.graph import Node, Varies, in_order
from barb_notebook.script.kinds import Kind
from barb_notebook.script.problems import counted, shortened
from barb_notebook.script.registry import find_function
from barb_notebook.script.roll_bars import roll_bars
from barb_notebook.script.scope import Scope

_PRICES = frozenset(OHLCV[:4])
_PRICE_LEVELS = frozenset(f"{price}_of" for price in _PRICES)
_PERCENT_OF_PRICE = frozenset({"gap_pct", "change_pct", "range_pct", "body_pct", "forward_return", "natr"})
_ORDERS_VALUES = frozenset(
    {"<", "<=", ">", ">=", "-", "min", "max", "mean", "median", "percentile", "greatest", "least"}
)


def note_expressions(scope: Scope, roots: Sequence[Node], mapped: Mapping[str, Node]) -> None:
    nodes = in_order(roots)
    for name in _looking_ahead(roots):
        scope.note(f"{name}() looks ahead: its value was not known when the bar closed.")
    for node in nodes:
        if node.varies is Varies.BY_PERIOD and not node.pointwise:
            scope.note(f"{shortened(node.text)} is taken over the whole period, before where and group_by.")
    for name in OHLCV:
        if name in mapped and scope.frame is not None:
            scope.note(f"map redefines {name}. Functions that do not name it still read the bars' own.")
    _note_clock_order(scope, nodes)
    uses_percent = scope.frame is not None and any(node.name in _PERCENT_OF_PRICE for node in nodes)
    if uses_percent and scope.bar_column("low").min(initial=1.0) <= 0:
        scope.note(
            "Some prices are zero or negative, and a percentage of such a price has the wrong sign or none."
        )


def note_rolls(kept: Filtered, roots: Sequence[Node]) -> None:
    """Name the contract rolls whose price jump is inside the reported figures."""
    scope, nodes = kept.scope, in_order(roots)
    if not scope.setting.dataset.rolls or (roots and not any(map(_reads_prices, nodes))):
        return
    frame = scope.bars
    back, forward = _reach(nodes, scope)
    touched = []
    for roll, bar in roll_bars(frame):
        inside = not scope.setting.timeframe.is_intraday and _is_inside(frame, bar, roll.utc)
        if not roll.adjusted and kept.keeps_any(bar - forward, bar + max(back, inside)):
            touched.append(roll)
    if touched:
        kind = "suspected contract roll" if all(roll.suspected for roll in touched) else "contract roll"
        largest, dates = max(abs(roll.gap) for roll in touched), named_dates([roll.day for roll in touched])
        scope.note(
            f"These figures include {counted(len(touched), kind)} ({dates}), with jumps of up to "
            f"{largest:,.6g} points that no trader could capture. is_roll() marks those bars."
        )


def _looking_ahead(roots: Sequence[Node]) -> list[str]:
    """The outermost calls that read later bars. Aggregates have their own note."""
    found: dict[str, None] = {}
    pending, seen = list(roots)[::-1], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        function = find_function(node.name)
        if function and function.looks_ahead and function.form != "aggregate":
            found[function.name] = None
        else:
            pending += [*node.args, *([node.options["inner"]] if "inner" in node.options else [])]
    return list(found)


def _note_clock_order(scope: Scope, nodes: Sequence[Node]) -> None:
    hours = scope.setting.hours
    orders_times = any(n.name in _ORDERS_VALUES and n.args and n.args[0].kind is Kind.TIME for n in nodes)
    if orders_times and hours.start + hours.minutes > MINUTES_PER_DAY:
        scope.note(
            f"Clock times are ordered from midnight, so {clock_text(hours.start)} at the start of the "
            "trading date counts as later than the morning that follows it."
        )


def _reads_prices(node: Node) -> bool:
    return node.name in _PRICE_LEVELS or (not node.args and node.text in _PRICES)


def _reach(nodes: Sequence[Node], scope: Scope) -> tuple[int, int]:
    """How many bars back and forward the expressions compare prices."""
    bars_a_day = -(-scope.setting.hours.minutes // scope.setting.timeframe.minutes)
    back = forward = 0
    for node in nodes:
        if node.name == "next":
            forward = max(forward, node.options["n"])
        elif node.name in ("prev", "tr"):
            back = max(back, node.options.get("n", 1))
        elif node.name in _PRICE_LEVELS:
            back = max(back, node.options["days_back"] * bars_a_day)
    return back, forward


def _is_inside(frame: Frame, bar: int, utc: int) -> bool:
    first_row = frame.spans[0][frame.bounds[bar]]
    return bool(frame.bars.utc[first_row] < utc) and not frame.bars.is_daily
