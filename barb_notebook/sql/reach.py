"""Which dates a query reads, and whether it sets prices from different rows against each other.

Both err towards reading more, so that a doubt brings a note rather than silence.
"""

import datetime
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from barb_notebook.data.bars import OHLCV
from barb_notebook.instruments.clock import day_of
from barb_notebook.sql.shape import aggregate_names, key_positions
from barb_notebook.sql.statement import Node, Statement, arguments, column_name, function_name, nodes_under
from barb_notebook.sql.tables import DAYS, EVENTS, MINUTES, ROLLS

_DATE_COLUMNS = ("trading_date", "timestamp")
_EVER = (-(10**6), 10**6)
_SPREADS = ("std", "var", "mad", "corr", "covar", "regr", "list", "array")


def days_read(statement: Statement, params: dict[str, Any]) -> tuple[int, int]:
    """The trading dates that the plain date tests in its WHERE clauses allow."""
    selects = [node for node in statement.of_type("SELECT_NODE") if _bar_tables(node["from_table"])]
    spans = [_allowed(node, params) if _bar_tables(node["from_table"]) == 1 else _EVER for node in selects]
    firsts, lasts = zip(*spans or [_EVER], strict=True)
    return min(firsts), max(lasts)


@lru_cache(32)
def price_reach(statement: Statement) -> Literal["row", "date", "dates"]:
    """Whether prices meet only those of their own row, those of their own trading date, or any."""
    prices = _price_names(statement)
    reaches = {reach for select in statement.of_type("SELECT_NODE") for reach in _reaches(select, prices)}
    return "dates" if "dates" in reaches else "date" if reaches else "row"


def _reaches(select: Node, prices: set[str]) -> Iterator[str]:
    parts = list(_own_nodes({name: part for name, part in select.items() if name != "cte_map"}))
    picks = []
    for node in parts:
        kind = node.get("class")
        if kind == "WINDOW" and any(_is_price(argument, prices) for argument in arguments(node)):
            yield _within(node.get("partitions", []))
        elif kind == "SUBQUERY" and any(column_name(inner) in prices for inner in nodes_under(node)):
            yield "dates"
        elif (
            node.get("type") == "JOIN" and not _is_calendar(node["right"]) and not _is_calendar(node["left"])
        ):
            yield "date" if _joins_one_date(node) else "dates"
        elif kind == "FUNCTION" and _is_price(node, prices) and function_name(node) in aggregate_names():
            picks.append(function_name(node))
    if len(picks) > 1 or any(name.startswith(_SPREADS) for name in picks):
        selected = select["select_list"]
        keys = [selected[position] for position in key_positions(select, len(selected))]
        yield _within([*keys, *select.get("group_expressions", [])])


def _within(keys: list[Node]) -> str:
    return "date" if any(column_name(key) in _DATE_COLUMNS for key in keys) else "dates"


def _own_nodes(tree: Any) -> Iterator[Node]:
    """The nodes of one SELECT, without those of the queries inside it."""
    return nodes_under(tree, stops_at=lambda node: node.get("type") == "SELECT_NODE")


def _price_names(statement: Statement) -> set[str]:
    """The price columns, and every name given to something that still carries a price's level."""
    prices = set(OHLCV[:4])
    named = [node for node in statement.nodes if node.get("alias") and "class" in node]
    while found := {node["alias"].lower() for node in named if _is_price(node, prices)} - prices:
        prices |= found
    return prices


def _is_price(node: Node, prices: set[str]) -> bool:
    if name := column_name(node):
        return name in prices
    if node.get("class") in ("COMPARISON", "BETWEEN", "CONJUNCTION") or function_name(node) == "count":
        return False
    given = arguments(node) or [node[part] for part in ("child", "else_expr") if part in node]
    given += [*node.get("children", []), *(check["then_expr"] for check in node.get("case_checks", []))]
    priced = [_is_price(part, prices) for part in given]
    # One price less another, such as a range, no longer carries the contract's level.
    return any(priced) and not (function_name(node) in ("-", "/") and priced == [True, True])


def _is_calendar(table: Node) -> bool:
    return table.get("table_name", "").lower() in (EVENTS, ROLLS) or table["type"] == "TABLE_FUNCTION"


def _joins_one_date(join: Node) -> bool:
    if join["ref_type"] == "ASOF":
        return False
    equal = [test for test in _conjuncts(join.get("condition")) if test["type"] == "COMPARE_EQUAL"]
    matched = [
        column_name(test["left"]) for test in equal if column_name(test["left"]) == column_name(test["right"])
    ]
    return any(name in _DATE_COLUMNS for name in (*matched, *map(str.lower, join.get("using_columns", []))))


def _conjuncts(test: Node | None) -> list[Node]:
    if test and test["type"] == "CONJUNCTION_AND":
        return [part for child in test["children"] for part in _conjuncts(child)]
    return [test] if test else []


def _bar_tables(table: Node) -> int:
    return sum(node.get("table_name", "").lower() in (MINUTES, DAYS) for node in _own_nodes(table))


def _allowed(select: Node, params: dict[str, Any]) -> tuple[int, int]:
    first, last = _EVER
    for test in _conjuncts(select.get("where_clause")):
        kind, subject = test["type"], test.get("input") or test.get("left") or {}
        lower, upper = test.get("lower") or test.get("right"), test.get("upper") or test.get("right")
        if kind.startswith(("COMPARE_EQUAL", "COMPARE_BETWEEN", "COMPARE_GREATER")):
            first = max(first, _days_of(subject, lower, params)[0])
        if kind.startswith(("COMPARE_EQUAL", "COMPARE_BETWEEN", "COMPARE_LESS")):
            last = min(last, _days_of(subject, upper, params)[1])
    return first, last


def _days_of(subject: Node, bound: Any, params: dict[str, Any]) -> tuple[int, int]:
    """The trading dates on which `subject` can equal `bound`."""
    bound = bound["child"] if bound.get("class") == "CAST" else bound
    value = params[bound["identifier"]] if "identifier" in bound else bound.get("literal", {}).get("text")
    is_year = function_name(subject) == "year"
    column = column_name(arguments(subject)[0] if is_year else subject)
    try:
        texts = (f"{value}-01-01", f"{value}-12-31") if is_year else (str(value)[:10],) * 2
        first, last = (day_of(datetime.date.fromisoformat(text)) for text in texts)
    except ValueError:
        return _EVER
    # An evening's stamps belong to the next trading date, which a holiday can put off further.
    return {"trading_date": (first, last), "timestamp": (first, last + 4)}.get(column or "", _EVER)
