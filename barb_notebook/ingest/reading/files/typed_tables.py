"""Typed sources as tables: DataFrames, Parquet, Feather and Excel workbooks."""

import contextlib
import datetime
import json
import os
import warnings
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa

from barb_notebook.data.seal import is_sealed
from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.text import Column, texts_of
from barb_notebook.ingest.reading.columns.headless import headless_layout, ticks_layout
from barb_notebook.ingest.reading.columns.layout import (
    Layout,
    NoBarsError,
    header_layout,
    named_layout,
    no_bars_error,
)
from barb_notebook.ingest.reading.columns.one_value import one_value_layout, one_value_text_layout
from barb_notebook.ingest.reading.columns.sample import MOST_TITLE_ROWS, SAMPLE_ROWS
from barb_notebook.ingest.reading.columns.table import Table, text_columns
from barb_notebook.ingest.reading.options import Options
from barb_notebook.runtime.extras import optional_library

MOST_ROWS = 200_000_000
_ROWS_FOR_THREADS, _BYTES_READ_AT_ONCE = 50_000, 2**28
_DBN_SCHEMAS = ("ohlcv", "trades", "tbbo", "mbp")


def is_frame(source: Any) -> bool:
    if isinstance(source, pd.Series):
        return not isinstance(source.index, pd.RangeIndex)
    return isinstance(source, pd.DataFrame) or hasattr(source, "__arrow_c_stream__") or _is_lazy(source)


def _is_lazy(source: Any) -> bool:
    return type(source).__name__ == "LazyFrame"


def as_arrow(kind: str, name: str, content: Any) -> pa.Table:
    """A DataFrame's index comes first among its columns."""
    if kind == "parquet":
        content = _parquet(content, name)
    elif kind == "feather":
        from pyarrow import feather

        content = feather.read_table(content)
    elif kind == "dbn":
        content = _dbn(content, name)
    if isinstance(content, pd.Series):
        content = content.to_frame("value" if content.name is None else content.name)
    if isinstance(content, pd.DataFrame):
        levels = [] if isinstance(content.index, pd.RangeIndex) else range(content.index.nlevels)
        series = [*map(content.index.get_level_values, levels), *(column for _, column in content.items())]
        names = [" ".join(map(str, s.name)) if isinstance(s.name, tuple) else _name(s.name) for s in series]
        return pa.table(list(map(_arrow, series)), names)
    try:
        table = (
            content
            if isinstance(content, pa.Table)
            else pa.table(content.collect() if _is_lazy(content) else content)
        )
    except (pa.ArrowException, TypeError) as error:
        raise BarbError(f"This {type(content).__name__} is not a table of bars: {error}") from None
    # pandas saves an index without a name last, under a name of its own.
    unnamed = [n for n, column in enumerate(table.column_names) if column.startswith("__index_level_")]
    return table.select([*unnamed, *(n for n in range(table.num_columns) if n not in unnamed)])


def read_typed(typed: pa.Table, name: str, options: Options) -> Table:
    names = [one.strip("()").replace("'", "") if one[:2] == "('" else one for one in typed.column_names]
    look = (*names, *typed.schema.types)
    if not (layout := options.layouts.get(look)) or not len(typed):
        layout = _layout(names, [_head(column) for column in typed.columns], name, options.symbol)
        if layout.serves_others and layout.names:
            options.layouts[look] = layout
    table = Table(
        name, layout, {role: _pieces(typed.column(at)) for role, at in layout.places.items()}, unit="row"
    )
    table.decimal = options.decimal
    with contextlib.suppress(KeyError, TypeError, ValueError):
        table.stored = dict(json.loads(typed.schema.metadata[b"barb"]))
    return table


def _name(label: Any) -> str:
    return "" if label is None else str(label)


def _arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    # Arrow would move a column of Python datetimes to the first one's zone, and take naive ones for UTC.
    if values.dtype != object:
        try:
            return pa.array(values, from_pandas=values.hasnans)  # looking for nulls is slow
        except pa.ArrowException:
            pass
    return pa.array(["" if value is None or value is pd.NaT else str(value) for value in values], pa.string())


def _parquet(stream: Any, name: str) -> pa.Table:
    from pyarrow import parquet

    try:
        is_sealed(stream)  # a file from a store carries checksums
    except ValueError as error:
        raise OSError(error) from None
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    if size <= _BYTES_READ_AT_ONCE:  # or Arrow's threads would wait for the GIL at each read
        content = pa.allocate_buffer(size)
        stream = pa.BufferReader(content[: stream.readinto(content)])
    file = parquet.ParquetFile(stream, pre_buffer=False)
    if file.metadata.num_rows > MOST_ROWS:
        raise BarbError(
            f"{name} has {file.metadata.num_rows:,} rows, and the limit is {MOST_ROWS:,}. Split it."
        )
    return file.read(use_threads=file.metadata.num_rows > _ROWS_FOR_THREADS)


def _dbn(stream: IO[bytes], name: str) -> pd.DataFrame:
    """Databento's own format, through its own library."""
    optional_library("databento", "databento", f"{name}, in Databento's format,")
    from databento import DBNStore
    from databento.common.error import BentoWarning

    try:
        with warnings.catch_warnings(action="error", category=BentoWarning):  # of a cut file
            store = DBNStore.from_bytes(stream.read())
            schema = str(store.schema)
            if not schema.startswith(_DBN_SCHEMAS):
                raise BarbError(f"{name} holds Databento's {schema} records. Download ohlcv-1m or trades.")
            frame = store.to_df()
    except BarbError:
        raise
    except Exception as error:  # its decoder has errors of its own
        raise BarbError(f"{name} is truncated or damaged ({str(error)[:160]}). Download it again.") from None
    if "action" in frame:
        frame = frame.loc[frame["action"] == "T", ["ts_event", "instrument_id", "price", "size", "symbol"]]
    return frame


def _layout(names: list[str], heads: list[list[str]], name: str, symbol: str | None) -> Layout:
    if not heads or not heads[0]:
        raise NoBarsError(f"{name} is empty: it has no rows.")
    sample = [list(row) for row in zip(*heads, strict=True)]
    layout = named_layout(names, sample, name, symbol)
    if layout is None and all(label.removeprefix("column_").isdecimal() for label in names):
        layout = headless_layout(sample) or ticks_layout(sample)
    layout = layout or one_value_layout(names, sample, name, symbol)
    if layout is None or layout.first_row:
        raise no_bars_error(name, names)
    return layout


def _pieces(values: pa.Array | pa.ChunkedArray) -> Column:
    return [_plain(piece) for piece in (values.chunks if isinstance(values, pa.ChunkedArray) else [values])]


def _plain(piece: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(piece.type):
        return _plain(piece.dictionary).take(piece.indices)
    if pa.types.is_duration(piece.type):  # a time of day, as pandas often holds it
        return piece.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast(pa.time64("us"))
    is_other_text = pa.types.is_large_string(piece.type) or pa.types.is_string_view(piece.type)
    return piece.cast(pa.string()) if is_other_text else piece


def _head(values: pa.Array | pa.ChunkedArray) -> list[str]:
    return [text for piece in _pieces(values.slice(0, SAMPLE_ROWS)) for text in texts_of(piece)]


def read_workbook(stream: IO[bytes], name: str, options: Options) -> Iterator[Table]:
    """A table for each sheet that holds bars."""
    sheets, symbol = sheets_of(stream, name), options.symbol
    found = 0
    for label, rows in sheets.items():
        head = rows[: MOST_TITLE_ROWS + SAMPLE_ROWS]
        if (
            layout := header_layout(head, name, symbol)
            or headless_layout(head)
            or (len(sheets) == 1 and one_value_text_layout(head, name, symbol))
        ):
            columns = {
                role: [piece] for role, piece in text_columns(rows[layout.first_row :], layout).items()
            }
            found += 1
            yield Table(
                label, layout, columns, first_line=layout.first_row + 1, unit="row", decimal=options.decimal
            )
    if not found:
        first_rows = [row for rows in sheets.values() for row in rows[:10] if any(row)]
        if not first_rows:
            raise NoBarsError(f"{name} is empty. Download or export it again.")
        raise no_bars_error(name, max(first_rows, key=lambda row: sum(map(bool, row))))


def sheets_of(stream: IO[bytes], name: str) -> dict[str, list[list[str]]]:
    openpyxl = optional_library("openpyxl", "excel", f"{name}, an Excel workbook,")
    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, never values
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some writers state a wrong size
                rows = [[_cell_text(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
                width = max(map(len, rows[: MOST_TITLE_ROWS + SAMPLE_ROWS]), default=0)
                sheets[sheet.title] = [row + [""] * (width - len(row)) for row in rows]
    except Exception as error:  # openpyxl lets its XML parser's errors through
        raise BarbError(f"{name} is a damaged workbook ({str(error)[:160]}). Save it again.") from None
    return {name if len(sheets) == 1 else f"{name}/{title}": rows for title, rows in sheets.items()}


def _cell_text(cell: Any) -> str:
    if isinstance(cell, datetime.datetime):  # Excel's times are binary fractions, a hair off the second
        cell = (cell + datetime.timedelta(milliseconds=500)).replace(microsecond=0)
    return "" if cell is None else str(cell)
