from barb_notebook.script.parameters import Term, Window
from barb_notebook.script.registry import declare

formula = declare("Price", "formula")


@formula
def gap() -> str:
    """The open less the previous bar's close."""
    return "open - prev(close)"


@formula
def gap_pct() -> str:
    """The gap in percent of the previous close."""
    return "100 * gap() / prev(close)"


@formula
def change(col: Term, n: Window = 1) -> str:
    """The value less the one n bars earlier."""
    return f"{col} - prev({col}, {n})"


@formula
def change_pct(col: Term, n: Window = 1) -> str:
    """The change over n bars, in percent."""
    return f"100 * change({col}, {n}) / prev({col}, {n})"


@formula
def range_() -> str:
    """The high less the low."""
    return "high - low"


@formula
def range_pct() -> str:
    """The range in percent of the low."""
    return "100 * range() / low"


@formula
def midpoint() -> str:
    """Halfway between the high and the low."""
    return "(high + low) / 2"


@formula
def typical_price() -> str:
    """The mean of the high, low and close."""
    return "(high + low + close) / 3"
