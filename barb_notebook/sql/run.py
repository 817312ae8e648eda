"""One query from text to result: parse, check, run under the caps, describe."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from barb_notebook.data.dataset import Dataset
from barb_notebook.frames.coverage import Demand, covering
from barb_notebook.notes import note
from barb_notebook.results import parts
from barb_notebook.results.context import Context
from barb_notebook.results.for_model import MOST_GROUPS
from barb_notebook.results.result import Result
from barb_notebook.results.table import FrameTable, frame_of
from barb_notebook.sql import guard
from barb_notebook.sql.limits import LIMITS
from barb_notebook.sql.macros import macros_for
from barb_notebook.sql.notes import notes_on
from barb_notebook.sql.pruning import pruned
from barb_notebook.sql.sandbox import sandbox
from barb_notebook.sql.shape import shape_of, to_columns
from barb_notebook.sql.statement import parse, quoted
from barb_notebook.sql.tables import TABLE_NAMES, table
from barb_notebook.sql.variables import bound_values
from barb_notebook.wording import counted

# As in Barb Script, dividing by zero gives null. DuckDB's infinity would pass into every mean.
_NULL_ON_DIVISION_BY_ZERO = ("ieee_floating_point_ops = false", "error_on_division_by_zero = false")


@dataclass(frozen=True)
class SqlTrace:
    sql: str
    params: dict[str, Any]  # the variables that it read
    tables: tuple[str, ...]
    rows: int
    cut: bool  # whether the row cap left some out
    seconds: float

    @property
    def outcome(self) -> str:
        read = f" from {', '.join(self.tables)}" if self.tables else ""
        return f"{counted(self.rows, 'row')}{' (cut)' * self.cut}{read} in {self.seconds * 1000:.1f} ms"

    def __str__(self) -> str:
        values = [f"${name} = {value!r}" for name, value in self.params.items()]
        return "\n".join([self.sql.strip(), *values, self.outcome])


class SqlResult(Result):
    trace: SqlTrace

    @property
    def sql(self) -> str:
        return self.trace.sql

    def _body(self) -> list[parts.Part]:
        body = super()._body()
        # SQL often aggregates in a WITH clause, so a short list of rows is given whole, as groups are.
        if self.kind == "rows" and len(self.table) <= MOST_GROUPS:
            body[-1] = parts.Table(self.sheet, told=MOST_GROUPS)
        return [
            *body,
            parts.Code(self.sql, self.trace.params, to=parts.INSPECTOR),
            parts.Finding([f"{self.trace.outcome}."], "caption", to=parts.INSPECTOR),
        ]


def run_sql(dataset: Dataset, text: str, params: Mapping[str, Any] | None = None) -> SqlResult:
    dataset = covering(dataset, Demand())
    instrument = dataset.instrument
    statement = parse(text)
    started = time.perf_counter()
    guard.check(statement, TABLE_NAMES)
    values = bound_values(statement, params, instrument.zone)
    tables = {name: table(dataset, name) for name in TABLE_NAMES if name in statement.tables}
    settings = [f"TimeZone = {quoted(instrument.zone)}", *_NULL_ON_DIVISION_BY_ZERO]
    macros = macros_for(statement, values, dataset)
    rows = sandbox().select(text, values, pruned(tables, statement, values, dataset), settings, macros)
    frame = frame_of(columns := to_columns(rows.slice(0, int(LIMITS.rows))))
    notes = notes_on(statement, values, dataset)
    if cut := len(rows) > len(frame):
        notes.insert(0, note("rows_cut", count=len(frame)))
    trace = SqlTrace(text, values, tuple(tables), len(frame), cut, time.perf_counter() - started)
    # The session and the dates are in the query's own text, so naming any here could mislead.
    context = Context(instrument.symbol, None, "SQL", None, None, dataset.simulated, instrument.tick_size)
    kind, keys = shape_of(statement, columns)
    return SqlResult(FrameTable(frame), kind, context, notes, trace, keys)
