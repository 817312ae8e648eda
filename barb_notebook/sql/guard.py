"""What a SELECT may name. DuckDB is locked as well, so these checks are the first fence of two."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from barb_notebook.errors import BarbError
from barb_notebook.sql.statement import ONLY_SELECT, Node, Statement, function_name
from barb_notebook.wording import did_you_mean, shortened

_READING_NODES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE")
_TABLE_FUNCTIONS = ("range", "generate_series", "unnest")
_SETTING_FUNCTIONS = ("current_setting", "getenv", "getvariable", "json_serialize_plan", "write_log")


@lru_cache(32)
def check(statement: Statement, tables: tuple[str, ...]) -> None:
    listed = f"The tables are {', '.join(tables)}."
    for node in statement.nodes:
        kind = node.get("type")
        # A WITH clause can hold an INSERT, a DELETE or a COPY.
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _READING_NODES:
            raise BarbError(ONLY_SELECT)
        if kind == "SHOW_REF" and "query" not in node:
            raise BarbError(f"{listed} To see one's columns, run DESCRIBE FROM ohlcv_daily.")
    for node in statement.of_type("TABLE_FUNCTION"):
        if (name := function_name(node["function"])) not in _TABLE_FUNCTIONS:
            raise BarbError(
                f"{shortened(name)}() is not allowed: SQL here cannot reach files, the network or settings. "
                f"{listed} The table functions are {', '.join(_TABLE_FUNCTIONS)}."
            )
    for node in statement.calls(*_SETTING_FUNCTIONS):
        raise BarbError(f"{function_name(node)}() is not allowed: SQL here cannot reach DuckDB's own state.")
    for node, own in _tables_read(statement.root):
        name = ".".join(node["qualified_name"]["path"])
        is_plain = len(node["qualified_name"]["path"]) == 1  # a WITH clause can be named "a.b" too
        if not is_plain or name.lower() not in {*tables, *own}:
            raise BarbError(
                f"There is no table '{shortened(name)}'.{did_you_mean(name, {*tables, *own})} {listed} "
                "SQL here cannot read files or notebook variables; pass a value as $name."
            )


def _tables_read(root: Node) -> Iterator[tuple[Node, frozenset[str]]]:
    """Each table, with the WITH names that are in force where it stands."""
    pending: list[tuple[Any, frozenset[str]]] = [(root, frozenset())]
    while pending:
        item, own = pending.pop()
        if isinstance(item, list):
            pending += [(part, own) for part in item]
        elif isinstance(item, dict):
            # A WITH clause sees those before it, and itself only in the second half of a recursive one.
            for entry in item.get("cte_map", {}).get("map", []):
                pending.append((entry["value"], own))
                own |= {entry["key"].lower()}
            if item.get("type") == "BASE_TABLE":
                yield item, own
            itself = {item["cte_name"].lower()} if item.get("type") == "RECURSIVE_CTE_NODE" else set()
            pending += [
                (part, own | itself if name == "right" else own)
                for name, part in item.items()
                if name != "cte_map"
            ]
