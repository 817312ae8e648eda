"""Running a plan, one step after another."""

import time
from dataclasses import dataclass, field

import numpy as np

from barb_notebook.engine.kernels.sorting import sort_order
from barb_notebook.engine.kinds import Kind
from barb_notebook.frames.frame import Frame, IntradayFrame, build_frame
from barb_notebook.frames.period import Period
from barb_notebook.frames.reported import reported_bars
from barb_notebook.notes import NoteList
from barb_notebook.results.bar_notes import bar_notes
from barb_notebook.results.context import Context
from barb_notebook.results.table import ArrayTable, Column
from barb_notebook.runtime.memo import kept_with
from barb_notebook.script.checking.plan import Plan, StepPlan, group_inputs
from barb_notebook.script.graph import Node, per_row
from barb_notebook.script.node_base import Dates, Read
from barb_notebook.script.partial_rows import handed_on, marking, marks_on
from barb_notebook.script.running.aggregating import Aggregation
from barb_notebook.script.running.expression_notes import note_expressions, note_kept_rows
from barb_notebook.script.running.filtering import Filtered
from barb_notebook.script.running.graph_runner import GraphRunner
from barb_notebook.script.running.group_terms import selected_in_group_terms
from barb_notebook.script.scope import Scope

# Each group carries these through later steps. No column of the user's can have a backtick in its name.
SLOT, SIZE = "`slot", "`size"


@dataclass(frozen=True)
class Stage:
    step: int  # counted from 1
    name: str
    detail: str
    rows_in: int
    rows_out: int
    seconds: float


@dataclass
class Pipeline:
    """One run. Bars are built when first read, so their time counts in the stage that reads them."""

    plan: Plan
    stages: list[Stage] = field(default_factory=list)
    context: Context = field(init=False)
    grouped: Filtered | None = None  # the rows of the last step that aggregated
    _step: int = 1
    _mark: float = field(default_factory=time.perf_counter)

    def run(self, steps: int | None = None) -> Scope:
        """The rows that the first `steps` steps return. With 0, those that the first step is given."""
        scope = self._open()
        for number, step in enumerate(self.plan.steps[:steps], start=1):
            self._step = number
            note_expressions(scope, step.roots, step.mapped)
            note_kept_rows(scope, step.roots, number)
            scope = self._grouped(step, scope) if step.step.aggregates else self._rows(step, scope)
        return scope

    def _record(self, name: str, detail: str, rows_in: int, rows_out: int) -> None:
        started, self._mark = self._mark, time.perf_counter()
        self.stages.append(Stage(self._step, name, detail, rows_in, rows_out, self._mark - started))

    def _open(self) -> Scope:
        if given := self.plan.given:
            self.context, rows = given.context, len(next(iter(given.columns.values())).values)
            self._record(given.origin, given.context.symbol, rows, rows)
            return Scope(
                given.setting or self.plan.setting,
                rows,
                slice(0, rows),
                None,
                columns=given.columns,
                notes=NoteList(given.notes),
            )
        frame = build_frame(self.plan.setting)
        setting, period = self.plan.setting, self.plan.period
        reported, context, in_session, in_period = kept_with(
            setting.dataset, ("extent", *setting.choice, period), lambda: _extent(frame, period)
        )
        self.context, scope = context, Scope.of_frame(frame, reported)
        self._record("session", str(context.session), len(frame.bars), in_session)
        scope.notes.extend(bar_notes(frame, scope.period, self.plan.period))
        self._record("period", context.period or "no dates", in_session, in_period)
        self._record("from", str(context.timeframe), in_period, scope.period.stop - scope.period.start)
        return scope

    def _record_kept(self, step: StepPlan, kept: Filtered) -> None:
        """One pass does several stages' work, and its time counts in the first of them that is recorded."""
        where_at = len(self.stages)
        if step.step.where:
            self._record("where", step.step.where, kept.offered, kept.count)
            if kept.offered and not kept.count:
                kept.scope.notes.add("no_rows")
        if step.mapped:
            self._record("map", ", ".join(step.mapped), kept.offered, kept.offered)
            self.stages.insert(where_at, self.stages.pop())

    def _rows(self, step: StepPlan, scope: Scope) -> Scope:
        kept = Filtered(scope, step.where, list(step.mapped.values()))
        if step.sort and step.limit:
            name, descends = step.sort[0]
            kept.narrow_to_first(step.limit, step.mapped.get(name, name), descends)
        elif step.limit:
            kept.narrow_to_first(step.limit)
        rows = kept.rows
        self._record_kept(step, kept)
        made = made_columns(kept, step.mapped)
        if self._is_followed(step):
            made |= marks_on(rows, scope, step.where, step.mapped)
        return self._arranged(step, scope.keeping(rows, made), kept.count)

    def _is_followed(self, step: StepPlan) -> bool:
        return step is not self.plan.steps[-1]

    def _grouped(self, step: StepPlan, scope: Scope) -> Scope:
        keys = list(step.keys.values())
        selected = selected_in_group_terms(step, scope, is_last=not self._is_followed(step))
        inputs = [node for node in group_inputs(list(selected.values()), keys) if node not in keys]
        on_rows = [row_node for node in inputs for row_node in (node.args if node.is_aggregate else [node])]
        self.grouped = kept = Filtered(scope, step.where, [*keys, *on_rows])
        aggregation = Aggregation(kept, step.where, keys, [node for node in inputs if node.is_aggregate])
        self._record_kept(step, kept)
        groups, known = aggregation.groups, aggregation.values()
        filled = groups.filled
        known |= {node: kept.constant(node) for node in inputs if not node.is_aggregate}
        known |= zip(keys, groups.key_values(), strict=True)
        if keys and (dropped := kept.count - int(aggregation.counts.sum())):
            scope.notes.add("null_key", count=dropped)
        if keys:
            self._record("group_by", ", ".join(step.keys), kept.count, len(filled))
        shown = step.keys | selected
        if formulas := [node for node in shown.values() if node not in known]:
            evaluator = GraphRunner(scope.of_groups(len(filled), {}), known)
            known |= {node: evaluator.value(node) for node in formulas}
        columns = {name: node.column(per_row(known[node], len(filled))) for name, node in shown.items()}
        columns |= {SLOT: Column(filled, Kind.NUMBER), SIZE: Column(aggregation.counts, Kind.NUMBER)}
        if self._is_followed(step):
            columns |= _partial_dates(step, scope, columns)
        self._record("select", ", ".join(step.selected), len(filled) if keys else kept.count, len(filled))
        return self._arranged(step, scope.of_groups(len(filled), columns), len(filled))

    def _arranged(self, step: StepPlan, scope: Scope, rows: int) -> Scope:
        if step.sort:
            keys = [(scope.column(name).values, descends) for name, descends in step.sort]
            scope = scope.keeping(sort_order(keys, step.limit))
            self._record("sort", step.step.to_dict()["sort"], rows, rows)
        if step.limit:
            scope = scope.keeping(np.arange(min(step.limit, scope.length)))
            self._record("limit", str(step.limit), rows, scope.length)
        return scope


def _extent(frame: Frame, period: Period) -> tuple[slice, Context, int, int]:
    """The reported bars, their heading, and the counts of loaded rows in the session and in the period."""
    reported = reported_bars(frame, period)
    in_session, in_period = (
        int(part.offsets[-1]) for part in (frame.stretches, frame.stretches_in(reported))
    )
    return reported, Context.of(frame, reported), in_session, in_period


def _partial_dates(step: StepPlan, scope: Scope, groups: dict[str, Column]) -> dict[str, Column]:
    """Intraday rows that are grouped by date make days, which may be partial as daily bars may."""
    dated = [
        name for name, key in step.keys.items() if key.kind is Kind.DATE and key.facts.columns == {"date"}
    ]
    if not dated or not isinstance(scope.frame, IntradayFrame):
        return {}
    dates, asked = groups[dated[0]].values, [step.where, *step.keys.values()]
    found = handed_on(scope, asked, step.selected, also=[Read(source=Dates(None, so_far=False))])
    return {
        name: marking(np.flatnonzero(np.isin(dates, scope.bar_column("date")[rows])), len(dates))
        for name, rows in found.items()
    }


def made_columns(kept: Filtered, nodes: dict[str, Node]) -> dict[str, Column]:
    return {name: kept.column(node) for name, node in nodes.items()}


def table_of(scope: Scope, names: list[str], lends: bool = False) -> ArrayTable:
    """It holds only these columns, so the rest of the scope's memory can be freed."""
    return ArrayTable({name: scope.column(name) for name in names}, scope.setting.instrument.zone, lends)
