"""What a step with `pool: true` may read."""

from collections.abc import Iterable, Mapping, Sequence

from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.script.across import symbols_asked
from barb_notebook.script.graph import Node, in_order
from barb_notebook.wording import shortened

SYMBOL = "symbol"


def pooled_columns(made: Mapping[str, Node], bars: Mapping[str, Node]) -> dict[str, Node]:
    """The stamp, the symbol, what the step before made, and then its bars' columns."""
    symbols = symbols_asked()
    if not symbols:
        raise BarbError("pool joins the rows of many symbols. Add 'symbols: all', or a list.")
    stamp = next(({name: bars[name]} for name in ("timestamp", "date") if name in bars), {})
    symbol = Node(SYMBOL, Kind.TEXT, lambda scope: scope.columns[SYMBOL].values, labels=tuple(symbols))
    return {
        **stamp,
        SYMBOL: symbol,
        **made,
        **{name: node for name, node in bars.items() if name not in made},
    }


def is_by_symbol(keys: Iterable[Node]) -> bool:
    return any(is_by_symbol([key.made_by]) if key.made_by else key.text == SYMBOL for key in keys)


def check_pooled(roots: Sequence[Node]) -> None:
    """The row before a pooled row is another symbol's, so a lag or a window over them means nothing."""
    for node in in_order(roots):
        function = node.function
        slides = function and function.reads_neighbours and not (function.restarts or function.across)
        if slides and not node.keys:
            raise BarbError(
                f"{shortened(node.text)} would run from one symbol's rows into another's. "
                "Work it out in a step before the pool, or give it by=symbol."
            )
