"""Giving a query only the columns and dates that it can read. In any doubt it gets them all.

A column that it does not name need not be built or handed over, and DuckDB cannot skip rows of Arrow.
"""

from typing import Any

import pyarrow as pa

from barb_notebook.data.dataset import Dataset
from barb_notebook.sql.reach import days_read
from barb_notebook.sql.sandbox import HeldTable
from barb_notebook.sql.statement import Statement
from barb_notebook.sql.tables import MINUTES

_READ_UNNAMED_COLUMNS = ("STAR", "POSITIONAL_REFERENCE", "PIVOT")


def pruned(
    tables: dict[str, HeldTable | pa.Table], statement: Statement, params: dict[str, Any], dataset: Dataset
) -> dict[str, HeldTable | pa.Table]:
    if not isinstance(minutes := tables.get(MINUTES), HeldTable):
        return tables
    columns, rows = minutes
    known = {name.lower() for name in (*columns, *_listed_columns(tables))}
    if (named := _columns_named(statement, known)) is not None:
        columns = {name: one for name, one in columns.items() if name.lower() in named} or {
            "symbol": columns["symbol"]  # so that there are rows to count
        }
    if _filters_minutes_directly(statement):
        first, last = days_read(statement, params)
        days = dataset.finest.days
        # A bound may be on another zone's clock. An evening before a closure opens long before its date.
        start, stop = days.dates.searchsorted(first - 2), days.opened.searchsorted(last + 2, "right")
        rows = slice(int(days.starts[start]), int(days.starts[max(start, stop)]))
    return tables | {MINUTES: HeldTable(columns, rows)}


def _listed_columns(tables: dict[str, HeldTable | pa.Table]) -> list[str]:
    return [name for one in tables.values() if isinstance(one, pa.Table) for name in one.column_names]


def _columns_named(statement: Statement, known: set[str]) -> set[str | None] | None:
    """None if it may read others. An unknown name is a whole row, or a slip for which DuckDB suggests one."""
    named, of_values, of_tables = set(statement.columns), set[str](), set(statement.tables)
    for node in statement.nodes:
        if node.get("type") in _READ_UNNAMED_COLUMNS or node.get("ref_type") == "NATURAL":
            return None
        if "column_name_alias" in node:
            return None
        named.update(map(str.lower, node.get("using_columns", ())))
        (of_values if "class" in node else of_tables).add(node.get("alias", "").lower())
    return named if named <= known | (of_values - of_tables) else None


def _filters_minutes_directly(statement: Statement) -> bool:
    """Whether the minutes are read only by SELECTs of that table alone, whose WHERE sees its own columns."""
    reads = [node for node in statement.of_type("BASE_TABLE") if node["table_name"].lower() == MINUTES]
    plain = [node["from_table"] for node in statement.of_type("SELECT_NODE") if "sample" not in node]
    return MINUTES not in statement.own_tables and all(
        any(read is table for table in plain) and not {"sample", "column_name_alias"} & read.keys()
        for read in reads
    )
