"""The symbols and their dates, where the prompt does not hold them."""

from fnmatch import fnmatchcase

from barb_notebook.agents.context import symbol_lines
from barb_notebook.agents.markets import Markets
from barb_notebook.agents.tool import ToolOutput
from barb_notebook.wording import counted

_MOST_LISTED = 100


def list_symbols(markets: Markets, *, pattern: str = "*") -> ToolOutput:
    """Lists the symbols, with their bar sizes and dates. `pattern`, such as "A*", narrows the list."""
    found = [symbol for symbol in markets.symbols if fnmatchcase(symbol, pattern.upper())]
    lines = [counted(len(found), "symbol"), *symbol_lines(markets, found[:_MOST_LISTED])]
    if len(found) > _MOST_LISTED:
        lines.append(f"Only the first {_MOST_LISTED} are listed. Give a pattern for the others.")
    return ToolOutput("\n".join(lines))
