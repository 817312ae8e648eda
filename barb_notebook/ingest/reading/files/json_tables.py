"""JSON as a table: the candles or trades that an exchange's or a broker's API returned."""

import json
from collections.abc import Iterator
from typing import Any

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.calendar_text import looks_like_stamp
from barb_notebook.ingest.reading.cells.number_text import rough_number
from barb_notebook.ingest.reading.columns.headless import headless_layout, share_of_bars, ticks_layout
from barb_notebook.ingest.reading.columns.layout import Layout, NoBarsError, named_layout, no_bars_error
from barb_notebook.ingest.reading.columns.one_value import one_value_layout
from barb_notebook.ingest.reading.columns.sample import SAMPLE_ROWS, Cells
from barb_notebook.ingest.reading.columns.table import Table, text_columns
from barb_notebook.ingest.reading.files.decoding import Block

_MOST_BYTES = 2**28  # parsed, it takes some fifteen times as much memory
_DEEPEST = 6
# Coinbase's, then Bitfinex's and KuCoin's. Each lists the places of open, high, low and close.
_OTHER_ORDERS = ((3, 2, 1, 4), (1, 3, 4, 2))

_Found = tuple[list[str], list[list[Any]]]  # the columns' names, if they have any, and the rows


def read_json(blocks: Iterator[Block], name: str, symbol: str | None) -> Iterator[Table]:
    """A table for the longest list of rows in the document, or for each ticker that has one."""
    data = bytearray()
    for block in blocks:
        data += block
        if len(data) > _MOST_BYTES:
            raise BarbError(
                f"{name} is over {_MOST_BYTES // 2**20} MiB of JSON. Split it, or export it as CSV."
            )
    found = list(_tables(_parsed(data, name), key="", depth=0))
    if not found:
        raise NoBarsError(
            f"{name} is JSON with no list of candles or trades in it. It begins: {bytes(data[:80])!r}."
        )
    by_ticker = [entry for entry in found if entry[0].isupper()]
    for key, (names, rows) in by_ticker or [max(found, key=lambda entry: len(entry[1][1]))]:
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        layout = _layout(names, cells[:SAMPLE_ROWS], name, symbol)
        layout.ticker = key if by_ticker else layout.ticker
        columns = {role: [piece] for role, piece in text_columns(cells, layout).items()}
        yield Table(name, layout, columns, unit="row", decimal=".")


def _parsed(data: bytearray, name: str) -> Any:
    try:
        try:
            return json.loads(data)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            return [json.loads(line) for line in data.splitlines() if line.strip()]  # a record on each line
    except (ValueError, RecursionError) as error:
        raise BarbError(
            f"{name} is truncated or damaged JSON ({str(error)[:160]}). Download it again."
        ) from None


def _tables(node: Any, key: str, depth: int) -> Iterator[tuple[str, _Found]]:
    if table := _as_table(node):
        yield key, table
    elif depth < _DEEPEST and isinstance(node, dict | list):
        for inner_key, inner in node.items() if isinstance(node, dict) else ((key, item) for item in node):
            yield from _tables(inner, inner_key, depth + 1)


def _as_table(node: Any) -> _Found | None:
    if isinstance(node, dict):
        return _from_mapping(node)
    if not isinstance(node, list) or not node:
        return None
    if all(isinstance(row, list) for row in node) and all(map(_is_cell, node[0])):
        return [], node
    if all(isinstance(row, dict) for row in node) and not any(map(_holds_rows, node[0].values())):
        return _from_records(node)
    return None


def _from_mapping(node: dict[str, Any]) -> _Found | None:
    names, rows = node.get("columns", node.get("fields")), node.get("data", node.get("items"))
    if (
        isinstance(names, list) and isinstance(rows, list) and (table := _as_table(rows))
    ):  # as pandas' "split"
        if isinstance(index := node.get("index"), list):
            return ["index", *map(str, names)], [[at, *row] for at, row in zip(index, table[1], strict=False)]
        return list(map(str, names)), table[1]
    columns = {
        name: cells
        for name, cells in node.items()
        if isinstance(cells, list) and all(map(_is_cell, cells[:1]))
    }
    if len(columns) > 1 and len(set(map(len, columns.values()))) == 1:
        return list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
    if not node or not all(isinstance(inner, dict) and inner for inner in node.values()):
        return None
    first_key, first = next(iter(node.items()))
    if looks_like_stamp(first_key):  # a record under each date, as Alpha Vantage's
        return _from_records([{"timestamp": stamp, **record} for stamp, record in node.items()])
    if (
        len(node) > 1
        and all(map(_is_cell, first.values()))
        and all(inner.keys() == first.keys() for inner in node.values())
    ):
        return ["index", *node], [
            [at, *(column[at] for column in node.values())] for at in first
        ]  # pandas' default
    return None


def _from_records(records: list[dict[str, Any]]) -> _Found:
    """Oanda nests a candle's prices under `mid`, `bid` or `ask`, and the first of those serves."""
    nested = next((key for key in ("mid", "bid", "ask") if isinstance(records[0].get(key), dict)), None)
    if nested:
        records = [record | record[nested] for record in records if isinstance(record.get(nested), dict)]
    names = list(
        {name: None for record in records[:SAMPLE_ROWS] for name, cell in record.items() if _is_cell(cell)}
    )
    return names, [[record.get(name) for name in names] for record in records]


def _is_cell(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict | list)


def _layout(names: list[str], sample: Cells, source: str, symbol: str | None) -> Layout:
    if names:
        layout = named_layout(names, sample, source, symbol) or one_value_layout(
            names, sample, source, symbol
        )
    else:
        layout = headless_layout(sample) or _in_another_order(sample) or ticks_layout(sample)
    if layout is None or layout.first_row:
        raise no_bars_error(source, names or sample[0])
    return layout


def _in_another_order(sample: Cells) -> Layout | None:
    if any(len(row) < 6 or rough_number(row[1]) is None for row in sample) or not looks_like_stamp(
        sample[0][0]
    ):
        return None
    for order in _OTHER_ORDERS:
        if share_of_bars([[row[place] for place in order] for row in sample], 0) > 0.95:
            places = {
                "stamp": 0,
                **dict(zip(("open", "high", "low", "close"), order, strict=True)),
                "volume": 5,
            }
            assumed = ", ".join(["time", *sorted(list(places)[1:], key=places.__getitem__)])
            return Layout(places, [], width=len(sample[0]), assumed=assumed)
    return None
