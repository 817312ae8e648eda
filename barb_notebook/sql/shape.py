"""From DuckDB's rows to a result's: plain column types, and which columns name a group."""

from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from barb_notebook.errors import BarbError
from barb_notebook.results.table import frame_of
from barb_notebook.results.tabular import Shape
from barb_notebook.sql.sandbox import sandbox
from barb_notebook.sql.statement import Node, Statement, column_name, function_name, nodes_under

_NOT_MEANING = ("alias", "query_location", "query_location_length")


def to_columns(rows: pa.Table) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        unique, copies = name, 0
        while unique in columns or (copies and unique in rows.column_names):
            copies += 1
            unique = f"{name}_{copies}"
        try:
            columns[unique] = _to_array(values)
        except (pa.ArrowException, ValueError, OverflowError):
            raise BarbError(
                f"The column {name} holds values that pandas cannot. Cast it to VARCHAR."
            ) from None
    return columns


def shape_of(statement: Statement, columns: dict[str, Any]) -> tuple[Shape, list[str]]:
    names, arrays = list(columns), list(columns.values())
    keys = [names[position] for position in key_positions(statement.root, len(names))]
    if 0 < len(keys) < len(names) and _name_each_row(frame_of({key: columns[key] for key in keys})):
        return "groups", keys
    is_figures = len(names) == 1 or all(pd.api.types.is_numeric_dtype(one.dtype) for one in arrays)
    return "scalar" if len(arrays[0]) == 1 and is_figures else "rows", []


def _name_each_row(keys: pd.DataFrame) -> bool:
    try:
        return not keys.duplicated().any()
    except TypeError:  # a list or a struct is no label
        return False


def _to_array(values: pa.ChunkedArray) -> Any:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _to_array(values.cast(kind.value_type))
    if pa.types.is_decimal(kind):  # what a sum of whole numbers comes back as
        if kind.scale == 0:
            with suppress(pa.ArrowInvalid):
                return _to_array(values.cast(pa.int64()))
        return _to_array(values.cast(pa.string()).cast(pa.float64()))  # by way of text, it rounds exactly
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return values.to_numpy()
    series = _to_series(values)
    return (
        series.to_numpy() if isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM" else series
    )


def _to_series(values: pa.ChunkedArray) -> pd.Series:
    kind = values.type
    if pa.types.is_boolean(kind):
        return values.to_pandas().astype("boolean")
    if pa.types.is_date(kind):
        return values.cast(pa.timestamp("ns")).to_pandas()
    if pa.types.is_timestamp(kind):
        return values.cast(pa.timestamp("ns", kind.tz)).to_pandas()
    if pa.types.is_interval(kind):
        return pd.Series([_interval(value) for value in values.to_pylist()])
    if pa.types.is_nested(kind):
        return pd.Series(values.to_pylist(), dtype=object)
    return values.to_pandas()


def _interval(value: Any) -> Any:
    if value is None:
        return pd.NaT
    rest = pd.Timedelta(days=value.days, nanoseconds=value.nanoseconds)
    return f"{value.months} months {rest}" if value.months else rest


def key_positions(query: Node, width: int) -> list[int]:
    """The output columns that the outermost query groups by, or none unless it shows them all."""
    selected = query.get("select_list", [])
    if len(selected) != width or any(node["type"] == "STAR" for node in selected):
        return []
    if query.get("aggregate_handling") == "FORCE_AGGREGATES":  # GROUP BY ALL
        return [position for position, node in enumerate(selected) if not _aggregates(node)]
    positions = [_position(key, selected) for key in query.get("group_expressions", [])]
    return [] if -1 in positions else sorted(set(positions))


def _position(key: Node, selected: list[Node]) -> int:
    if key.get("literal", {}).get("kind") == "INTEGER":
        return int(key["literal"]["text"]) - 1
    for position, node in enumerate(selected):
        names = (node.get("alias", "").lower(), column_name(node))
        if (column_name(key) and column_name(key) in names) or _meaning(key) == _meaning(node):
            return position
    return -1


def _meaning(tree: Node) -> list[Node]:
    return [
        {
            name: value
            for name, value in node.items()
            if name not in _NOT_MEANING and (name == "column_names" or not isinstance(value, dict | list))
        }
        for node in nodes_under(tree)
    ]


def _aggregates(tree: Node) -> bool:
    return any(function_name(node) in aggregate_names() for node in nodes_under(tree))


@cache
def aggregate_names() -> set[str]:
    return sandbox().aggregate_names()
