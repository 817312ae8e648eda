"""Whatever a source holds as tables of bars."""

import itertools
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from barb_notebook.ingest.reading.columns.layout import NoBarsError
from barb_notebook.ingest.reading.columns.table import Table
from barb_notebook.ingest.reading.files import typed_tables
from barb_notebook.ingest.reading.files.decoding import line_blocks
from barb_notebook.ingest.reading.files.json_tables import read_json
from barb_notebook.ingest.reading.files.names import files_for_symbol
from barb_notebook.ingest.reading.files.sources import Opener
from barb_notebook.ingest.reading.files.text import Unparsed, parse_together, read_text
from barb_notebook.ingest.reading.options import Findings, Options

_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*[]{[])')


def read_tables(
    source: Any, options: Options, findings: Findings, any_symbols: bool = False
) -> Iterator[Table]:
    """Each table of bars in the source, in order. Files named for another symbol are not opened."""
    choose = list if any_symbols else partial(files_for_symbol, symbol=options.symbol, notes=findings.notes)
    errors, has_bars = [], False
    found = Opener(partial(_tables, options=options), options.encoding, choose, options.encodings).read(
        source
    )
    for are_unparsed, group in itertools.groupby(found, lambda one: isinstance(one, Unparsed)):
        for one in parse_together(cast(Iterator[Unparsed], group)) if are_unparsed else group:
            if isinstance(one, Table):
                has_bars = True
                yield one
            elif isinstance(one, NoBarsError):
                errors.append(one)
                findings.notes.add("file_left_out", reason=str(one).partition(". ")[0])
    if not has_bars:
        raise errors[0]


def _tables(kind: str, name: str, content: Any, options: Options) -> Iterator[Table | Unparsed]:
    if kind == "xlsx":
        yield from typed_tables.read_workbook(content, name, options)
    elif kind != "text":
        yield typed_tables.read_typed(typed_tables.as_arrow(kind, name, content), name, options)
    elif _JSON.match(head := next(content)):
        yield from read_json(itertools.chain([head], content), name, options.symbol)
    else:
        yield read_text(line_blocks(itertools.chain([head], content), name), name, options)
