"""Delimited text as a table. Arrow parses what is regular, and Python the few stretches that are not."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from barb_notebook.errors import BarbError
from barb_notebook.ingest.reading.cells.text import Column
from barb_notebook.ingest.reading.columns.aliases import PRICES, VOLUMES
from barb_notebook.ingest.reading.columns.headless import headless_layout, ticks_layout
from barb_notebook.ingest.reading.columns.layout import (
    Layout,
    NoBarsError,
    header_layout,
    no_bars_error,
)
from barb_notebook.ingest.reading.columns.one_value import one_value_text_layout
from barb_notebook.ingest.reading.columns.sample import MOST_TITLE_ROWS, SAMPLE_ROWS, Cells
from barb_notebook.ingest.reading.columns.table import Table, text_columns
from barb_notebook.ingest.reading.files.decoding import Block
from barb_notebook.ingest.reading.options import Options
from barb_notebook.runtime.arrays import pooled
from barb_notebook.runtime.overlap import worked_ahead

_SEPARATORS = ",;\t|~^"
_BYTES_FOR_PYTHON = 2**15
_BYTES_AS_TEXT = 2**21
_BYTES_OF_A_THREAD = 2**20
_PARTS = 16
_NO_TEXT = pa.array([], pa.string())
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?")
_ISO_WITH_OFFSET = re.compile(r"(\d{4}-\d\d-\d\d)[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:Z|[+-]\d\d:?\d\d)")
_EPOCH = re.compile(r"[1-9]\d{8,18}")
_NULLS = ["", "NaN", "nan", "null", "NULL", "NA", "N/A", "#N/A"]
_TOP_LINES = re.compile(rb"(?:.*\n?){%d}" % (MOST_TITLE_ROWS + SAMPLE_ROWS))
_NUMBER = re.compile(rb"(?<![\d.])\d+\.\d+(?![\d.])|\d+")

_Columns = dict[str, Column]


class _Dialect(NamedTuple):
    """All that Arrow is told."""

    width: int
    separator: str
    types: tuple[tuple[str, pa.DataType], ...]  # of the columns that matter, which are named by their places
    decimal: str | None


class Unparsed(NamedTuple):
    """The lines below a file's header."""

    name: str
    layout: Layout
    dialect: _Dialect
    text: bytes


def read_text(blocks: Iterator[Block], name: str, options: Options) -> Table | Unparsed:
    """A small file is left for `parse_together`."""
    first, more = b"", None
    for block in blocks:
        if len(first) >= _BYTES_FOR_PYTHON and len(first) + len(block) > _BYTES_AS_TEXT:
            more = itertools.chain([block], blocks)
            break
        first += block
    look = _look(first, options.symbol)
    if not (form := options.layouts.get(look)):
        separator, rows, layout = _find_layout(_head(first), name, options.symbol)
        sample = [row for row in rows[layout.first_row :][:SAMPLE_ROWS] if len(row) == layout.width]
        types, decimal = _types(sample, layout, options.decimal)
        by_place = {str(layout.places[role]): kind for role, kind in types.items()}
        form = layout, _Dialect(layout.width, separator, tuple(by_place.items()), decimal)
        if layout.serves_others:
            options.layouts[look] = form
    layout, dialect = form
    file = Unparsed(name, layout, dialect, b"".join(first.split(b"\n", layout.first_row)[layout.first_row :]))
    if more is None:
        return file
    blocks = itertools.chain([file.text], more)
    return _table(file, worked_ahead(partial(_by_arrow, dialect=dialect), blocks))


def parse_together(files: Iterable[Unparsed]) -> Iterator[Table]:
    """A table for each. Arrow is slow to start, so it gets many files at once, and each alone if it fails."""
    for batch, parsed in worked_ahead(_parsed_batch, _batches(files)):
        for file, rows in zip(batch, parsed, strict=True):
            yield _table(file, [(file.text, rows)])


def _batches(files: Iterable[Unparsed]) -> Iterator[list[Unparsed]]:
    batch, size = list[Unparsed](), 0
    for file in files:
        if batch and (size + len(file.text) > _BYTES_AS_TEXT or file.dialect != batch[0].dialect):
            yield batch
            batch, size = [], 0
        batch.append(file)
        size += len(file.text)
    yield batch


def _parsed_batch(batch: list[Unparsed]) -> list[_Columns | None]:
    texts = [file.text + b"\n" * _ends_mid_line(file.text) for file in batch]
    if len(batch) == 1 or not (parsed := _by_arrow(b"".join(texts), batch[0].dialect)):
        return [_by_arrow(file.text, file.dialect) for file in batch]
    whole = {place: pa.concat_arrays(pieces) for place, pieces in parsed.items()}
    spans = itertools.pairwise([0, *itertools.accumulate(map(_line_count, texts))])
    return [{at: [cells.slice(start, stop - start)] for at, cells in whole.items()} for start, stop in spans]


def text_rows(text: bytes) -> Cells:
    """A row for each line, split at the likeliest separator."""
    lines, separator = _lines(text), separator_of(text)
    width = max(line.count(separator) for line in lines[: MOST_TITLE_ROWS + SAMPLE_ROWS]) + 1
    return [fields_of(line, separator) for line in _with_quotes_closed(lines, separator, width)]


def separator_of(text: bytes) -> str:
    """The likeliest that is not a mark inside numbers or quotes."""
    head = [re.sub(r'"[^"]*"', "", line) for line in _head(text)]
    return _separators([re.sub(r"(?<=\d),(?=\d)", "", line) for line in head])[0]


def _look(text: bytes, symbol: str | None) -> tuple[Any, ...]:
    """Files with one header, whose rows differ only in their digits, are read alike."""
    top, _, below = text[:_BYTES_FOR_PYTHON].partition(b"\n")
    is_intraday = len(set(re.findall(rb"\d{4}-\d\d-\d\d", below[:400]))) < 3
    # With no header the columns are judged by their values, which speak only for that symbol.
    header, row = (symbol, top) if re.search(rb"\d{4}", top) else (top, below.partition(b"\n")[0])
    return header, _NUMBER.sub(b"0", row), b"." in row, is_intraday


def _lines(text: bytes) -> list[str]:
    return [line.strip("\r") for line in text.decode(errors="replace").removesuffix("\n").split("\n")]


def _head(text: bytes) -> list[str]:
    return _lines(next(_TOP_LINES.finditer(text))[0])


def _separators(head: list[str]) -> list[str]:
    """The likeliest is on the most lines, and a tie goes to the order of `_SEPARATORS`."""
    present = [mark for mark in _SEPARATORS if any(mark in line for line in head)]
    lines = {mark: [sum(line.count(mark) >= least for line in head) for least in (2, 1)] for mark in present}
    return [*sorted(present, key=lines.__getitem__, reverse=True), " "]


def _find_layout(head: list[str], name: str, symbol: str | None) -> tuple[str, Cells, Layout]:
    start = "".join(head).lstrip()
    if not start:
        raise NoBarsError(f"{name} is empty. Download or export it again.")
    if len(re.findall("[\0-\b]", start[:4096])) > len(start[:4096]) // 10:
        raise BarbError(f"{name} is a binary file that Barb cannot read. Use CSV, Parquet, Feather or xlsx.")
    if re.match(r"(?i)<(!doctype|html|\?xml)", start):
        raise NoBarsError(
            f"{name} is a web page or XML, not a table. Export it as CSV, or load it as a DataFrame."
        )
    used = _separators(head)
    splits = {}
    for mark in used:
        splits[mark] = [fields_of(line, mark) for line in head]
        if layout := header_layout(splits[mark], name, symbol) or headless_layout(splits[mark]):
            return mark, splits[mark], layout
    for mark, rows in splits.items():
        if layout := ticks_layout(rows) or one_value_text_layout(rows, name, symbol):
            return mark, rows, layout
    raise no_bars_error(name, max(splits[used[0]][:10], key=len))


def fields_of(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _table(file: Unparsed, blocks: Iterable[tuple[Block, _Columns | None]]) -> Table:
    """Exactly one row for each line, so that a row's number gives its line."""
    layout, dialect = file.layout, file.dialect
    columns = {role: [_NO_TEXT] for role in layout.places}
    table = Table(
        file.name, layout, columns, layout.first_row + 1, separator=dialect.separator, decimal=dialect.decimal
    )
    for block, parsed in blocks:
        if block:
            _add(table, block, parsed, dialect)
    return table


def _add(table: Table, block: Block, parsed: _Columns | None, dialect: _Dialect) -> None:
    table.ends_mid_line = _ends_mid_line(block)
    if parsed is None and len(block) <= _BYTES_AS_TEXT:
        parsed = _by_arrow(block, dialect._replace(types=tuple((at, pa.string()) for at, _ in dialect.types)))
    if parsed is not None:
        for role, place in table.layout.places.items():
            table.columns[role] += parsed[str(place)]
    elif len(parts := _parts(bytes(block))) > 1:
        for part in parts:
            _add(table, part, _by_arrow(part, dialect), dialect)
    else:
        _add_by_python(table, parts[0], dialect.separator)


def _by_arrow(block: Block, dialect: _Dialect) -> _Columns | None:
    is_large, source = len(block) > _BYTES_OF_A_THREAD, pa.BufferReader(block)
    how = _arrow_options(dialect, is_large)
    try:  # read_csv uses every core, but is slow to start
        parsed = arrow_csv.read_csv(source, *how) if is_large else arrow_csv.open_csv(source, *how).read_all()
    except pa.ArrowException:
        return None
    if _line_count(block) != len(parsed):  # a stray quote swallows lines, and a carriage return adds one
        return None
    return {place: cells.chunks for (place, _), cells in zip(dialect.types, parsed.columns, strict=True)}


def _line_count(text: Block) -> int:
    codes = np.frombuffer(text, np.uint8)
    are_breaks = np.equal(codes, ord("\n"), out=pooled(len(codes), bool))
    return int(np.count_nonzero(are_breaks)) + _ends_mid_line(text)


def _ends_mid_line(text: Block) -> bool:
    return text[-1:] not in (b"", b"\n")


def _add_by_python(table: Table, block: bytes, separator: str) -> None:
    layout, width = table.layout, table.layout.width
    rows = [fields_of(line, separator) for line in _with_quotes_closed(_lines(block), separator, width)]
    needed = max(layout.places.values()) + 1 if layout.names else width
    for n, row in enumerate(rows, len(table)):
        short = len(row) < min(width, max(needed, len(layout.names)))
        if "".join(row).strip() and (short or "".join(row[width:]).strip()):
            table.ragged[n] = row
    for role, piece in text_columns(rows, layout).items():
        table.columns[role].append(piece)


@lru_cache
def _arrow_options(dialect: _Dialect, use_threads: bool) -> tuple[Any, ...]:
    names, types = [str(n) for n in range(dialect.width)], dict(dialect.types)
    return (
        arrow_csv.ReadOptions(use_threads=use_threads, column_names=names),
        arrow_csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=types,
            include_columns=list(types),
            null_values=_NULLS,
            decimal_point=dialect.decimal or ".",
        ),
    )


def _parts(block: bytes) -> list[bytes]:
    if len(block) <= _BYTES_FOR_PYTHON:
        return [block]
    step = max(len(block) // _PARTS, _BYTES_FOR_PYTHON // 2)
    ends = {block.find(b"\n", at) + 1 or len(block) for at in range(step, len(block), step)}
    return [block[start:end] for start, end in itertools.pairwise(sorted({0, *ends, len(block)}))]


def _with_quotes_closed(lines: list[str], separator: str, width: int) -> list[str]:
    """Join a quoted cell that runs over several lines onto its first, and leave the others blank."""
    for n, line in enumerate(lines):
        if line.count('"') % 2:
            for last in range(n + 1, min(n + 20, len(lines))):
                if lines[last].partition('"')[0].count(separator) >= width - 2:
                    break  # that is the next bar, so the quote was a stray
                if lines[last].count('"') % 2:
                    lines[n : last + 1] = [" ".join(lines[n : last + 1]), *[""] * (last - n)]
                    break
    return lines


def _types(sample: Cells, layout: Layout, stated: str | None) -> tuple[dict[str, pa.DataType], str | None]:
    """The type that Arrow can parse each column to without guessing, and the decimal mark it needs."""
    cells = {
        role: [row[place].strip() for row in sample if place < len(row) and row[place].strip() not in _NULLS]
        for role, place in layout.places.items()
    }
    prices = [cell for role in PRICES for cell in cells.get(role, ())]
    decimal = next((mark for mark in stated or ".," if _are_plain(prices, mark)), None)
    types = dict.fromkeys(cells, pa.string())
    for role in (*PRICES, *VOLUMES):
        if decimal and role in cells and (role in PRICES or _are_plain(cells[role], decimal)):
            types[role] = pa.float64()
    for pattern, kind in ((_ISO, pa.timestamp("us")), (_EPOCH, pa.int64())):
        if cells["stamp"] and all(pattern.fullmatch(cell) for cell in cells["stamp"]):
            types["stamp"] = kind
    # Arrow drops the offset, which only daily bars need: their date is the one written.
    dates = {
        cell: match and match[1] for cell in cells["stamp"] for match in [_ISO_WITH_OFFSET.fullmatch(cell)]
    }
    if all(dates.values()) and len(set(dates.values())) < len(dates) / 2:
        types["stamp"] = pa.timestamp("ns", "UTC")
    proved = any(decimal in cell for cell in prices) if decimal else False
    if not proved:  # whole numbers so far: a later 1.234 or 1,234 needs the whole column to be understood
        types |= {role: pa.int64() for role, kind in types.items() if kind == pa.float64()}
    for role in layout.extras:
        if proved and decimal and cells[role] and _are_plain(cells[role], decimal):
            types[role] = pa.float64()
    return types, decimal if proved else stated


def _are_plain(cells: list[str], decimal: str) -> bool:
    """Numbers with nothing but digits and this decimal mark, not all of which could be thousands."""
    marked = [cell for cell in cells if decimal in cell]
    return _all_match(rf"-?\d+(?:[{decimal}]\d+)?", cells) and not (
        marked and _all_match(r"-?[1-9]\d{0,2}[.,]\d{3}", marked)
    )


def _all_match(pattern: str, cells: list[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, cells))
