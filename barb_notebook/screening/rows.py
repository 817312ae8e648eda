"""A query's rows from each symbol, and all of them end to end."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from barb_notebook.data.jumps import Jumps
from barb_notebook.market import Market
from barb_notebook.notes import Note
from barb_notebook.results.table import Column
from barb_notebook.results.units import Unit
from barb_notebook.screening.combining import ABOUT_ALL_ROWS
from barb_notebook.screening.panels import OF_PARTIAL_ENDS, Laid, Template
from barb_notebook.screening.tasks import Part
from barb_notebook.script import Plan, Query, plan_query
from barb_notebook.script.for_graphs import Scope
from barb_notebook.script.for_screens import (
    PARTIAL,
    SIZE,
    Offers,
    Outcomes,
    Panel,
    Pipeline,
    Round,
    compares_only_in_period,
    end_to_end,
    needs_of,
    pooled_columns_read,
    pooled_eras,
    run_on_panel,
    units_of_plan,
)


@dataclass(frozen=True)
class Shape:
    """What the symbols that were asked together have in common."""

    columns: dict[str, Column]  # with the rows of them all
    shown: list[str]
    sorted_by: list[str]
    keys: list[str]
    units: dict[str, Unit]
    zone: str


@dataclass(kw_only=True)
class RowsPart(Part):
    shape: Shape
    start: int
    stop: int
    jumps: Jumps | None  # if it has any. In a panel they are the whole panel's.
    has_own_notes: bool = True  # in a panel it has only those that all share


@dataclass(frozen=True)
class RowsQuestion:
    """A query's steps up to any pool."""

    query: Query
    params: dict[str, Any]

    @property
    def steps(self) -> int:
        return next((at for at, step in enumerate(self.query.steps) if step.pool), len(self.query.steps))

    @property
    def pools(self) -> bool:
        return self.steps < len(self.query.steps)

    def __call__(self, market: Market) -> RowsPart:
        pipeline = Pipeline(plan := self.plan(market))
        scope = pipeline.run(self.steps)
        scope = scope.keeping(scope.period)
        # Copied, because a view would keep all of the symbol's bars in memory.
        columns = {name: scope.column(name) for name in (*self.columns(plan), *marks_in(scope))}
        columns = {name: replace(one, values=one.values.copy()) for name, one in columns.items()}
        shape = self.shape(plan, columns | pooled_eras(plan, scope))
        jumps = plan.setting.jumps if self.pools and plan.setting.jumps.move_anything else None
        return self.part(shape, 0, scope.length, pipeline.context, list(scope.notes), jumps)

    def template(self, calendar: Market) -> Template | None:
        plan = self.plan(calendar)
        if (needs := needs_of(plan, self.steps, self.columns(plan))) is None:
            return None
        own = (*ABOUT_ALL_ROWS, *OF_PARTIAL_ENDS)
        notes = [one for one in Pipeline(plan).run(self.steps).notes if one.code not in own]
        return Template(Pipeline(plan).run(0), plan.period, needs, partial(self._on_panel, plan, notes))

    def _on_panel(
        self, plan: Plan, notes: list[Note], panel: Panel, laid: list[Laid]
    ) -> Generator[Offers, Outcomes, list[Part]]:
        scope, bounds = yield from run_on_panel(plan, self.steps, panel)
        columns = {name: scope.column(name) for name in (*self.columns(plan), *marks_in(scope))}
        shape = self.shape(plan, columns | pooled_eras(plan, scope))
        counts = [one for one in scope.notes if one.code in ABOUT_ALL_ROWS]  # the first symbol takes these
        shared, parts = [*notes, *(one for one in scope.notes if one not in counts)], list[Part]()
        for one, (start, stop) in zip(laid, pairwise(bounds.tolist()), strict=True):
            own = [*shared, *one.notes, *counts] if one.notes or counts else shared
            parts.append(
                part := self.part(
                    shape, start, stop, one.rows.context, own, panel.jumps if one.days.jumps else None
                )
            )
            part.has_own_notes, counts = False, []
        return parts

    def plan(self, market: Market) -> Plan:
        plan = plan_query(market.dataset, self.query, self.params, market.others)
        plan.setting.round.period_only = compares_only_in_period(plan.steps[0].roots)
        return plan

    def columns(self, plan: Plan) -> list[str]:
        """Those that are shown, sorted by or pooled."""
        if self.pools:
            return pooled_columns_read(plan)
        last, sizes = plan.steps[-1], [SIZE] * any(step.step.aggregates for step in plan.steps)
        return list(dict.fromkeys([*last.columns, *(name for name, _ in last.sort), *sizes]))

    def shape(self, plan: Plan, columns: dict[str, Column]) -> Shape:
        shown, zone = plan.steps[-1].columns, plan.setting.instrument.zone
        keys = next((step.keys for step in plan.steps[::-1] if step.step.aggregates), {})
        return Shape(
            columns,
            shown,
            [name for name, _ in plan.steps[-1].sort],
            [key for key in keys if key in shown],
            units_of_plan(plan),
            zone,
        )

    def part(
        self, shape: Shape, start: int, stop: int, context: Any, notes: list[Note], jumps: Jumps | None
    ) -> RowsPart:
        part = RowsPart(context=context, notes=notes, shape=shape, start=start, stop=stop, jumps=jumps)
        if self.pools:
            part.values_held = (stop - start) * (len(shape.columns) + 1)
        else:
            part.rows_held = stop - start
        return part


def marks_in(scope: Scope) -> list[str]:
    """The hidden columns that tell a mean which rows to leave out."""
    return [name for name in scope.columns if name.startswith(PARTIAL)]


def stacked_columns(parts: Sequence[RowsPart]) -> dict[str, Column]:
    """Their rows one after another. The parts' own are let go, to save memory."""
    runs: list[list[Any]] = []
    for part in parts:
        if runs and runs[-1][0] is part.shape.columns and runs[-1][2] == part.start:
            runs[-1][2] = part.stop
        else:
            runs.append([part.shape.columns, part.start, part.stop])
    stacked = {}
    for name, last in {name: one for own, _, _ in runs for name, one in own.items()}.items():
        # Only a mark of partial bars can be missing from some.
        each = [own[name].values[a:b] if name in own else np.zeros(b - a, np.int8) for own, a, b in runs]
        stacked[name] = replace(last, values=end_to_end(each))
        for own, _, _ in runs:
            own.pop(name, None)
    return stacked


def owners_of(parts: Sequence[RowsPart], codes: Sequence[int]) -> np.ndarray:
    return np.repeat(np.array(codes, np.int32), [part.stop - part.start for part in parts])


class NotesBySymbol(Mapping[str, list[Note]]):
    """A symbol that was answered among others is asked alone when its own notes are wanted."""

    def __init__(
        self, question: RowsQuestion, parts: Mapping[str, RowsPart], find: Any, rounds: Mapping[str, Round]
    ) -> None:
        self._question, self._find, self._rounds = question, find, rounds
        self._notes = {symbol: part.notes if part.has_own_notes else None for symbol, part in parts.items()}

    def __getitem__(self, symbol: str) -> list[Note]:
        if (notes := self._notes[symbol]) is None:
            with self._rounds[symbol].in_force():
                notes = self._question(Market(dataset := self._find(symbol), self._find)).notes
            notes = self._notes[symbol] = [*notes, *(dataset.report.warnings if dataset.report else ())]
        return notes

    def __iter__(self) -> Iterator[str]:
        return iter(self._notes)

    def __len__(self) -> int:
        return len(self._notes)

    def __repr__(self) -> str:
        return repr(dict(self))
