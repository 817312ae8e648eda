"""Running a query. Its evidence, intervals and baseline are worked out only when asked for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from barb_notebook.data.dataset import Dataset
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.partial import NO_ROWS
from barb_notebook.frames.setting import FindDataset
from barb_notebook.results import Result, Style, kept, parts
from barb_notebook.results.formats import unique
from barb_notebook.results.table import Column, Table
from barb_notebook.results.tabular import Shape
from barb_notebook.results.units import ChartHints, Unit
from barb_notebook.results.views import Views
from barb_notebook.script.checking.plan import Plan, StepPlan, group_inputs, plan_query
from barb_notebook.script.graph import Node
from barb_notebook.script.parsing.query import Query
from barb_notebook.script.partial_rows import marking, partial_rows, places_among
from barb_notebook.script.recall import Recall
from barb_notebook.script.running.bar_views import BarViews
from barb_notebook.script.running.cautions import weighed
from barb_notebook.script.running.estimates import estimates_of
from barb_notebook.script.running.event_study import fan_around
from barb_notebook.script.running.filtering import Filtered
from barb_notebook.script.running.other_rows import without_filters
from barb_notebook.script.running.pipeline import SIZE, SLOT, Pipeline, made_columns, table_of
from barb_notebook.script.running.trace import Trace
from barb_notebook.script.units import hints_of_plan, units_of_plan
from barb_notebook.stats.fans import Fan
from barb_notebook.stats.intervals import Estimate

# A card reads its answer's rows again, to say how sure it is. They may be large, so only the latest wait.
_last_grouped: WeakKeyDictionary["QueryResult", Filtered] = WeakKeyDictionary()


def run_query(
    dataset: Dataset,
    query: Query | str | Mapping[str, Any],
    params: Mapping[str, Any] | None = None,
    others: FindDataset | None = None,
) -> "QueryResult":
    return QueryResult(plan_query(dataset, query, params, others))


class QueryResult(Result):
    trace: Trace
    _holds_bars = ("plan",)
    _most_rows_pickled = 100_000  # of those behind its aggregates

    def __init__(self, plan: Plan, recall: Recall | None = None) -> None:
        """`recall` is that of another result, which this one serves and must agree with."""
        recall = recall or Recall()
        _last_grouped.clear()
        pipeline = Pipeline(plan := replace(plan, setting=replace(plan.setting, recall=recall)))
        scope, columns = pipeline.run(), plan.steps[-1].columns
        recall.is_answered = True
        self.plan = plan
        self._grouping = max((i for i, step in enumerate(plan.steps) if step.step.aggregates), default=None)
        kind: Shape = "rows"
        keys: list[str] = []
        if self._grouping is not None:
            self._slots, self._sizes = scope.columns[SLOT].values, scope.columns[SIZE].values
            keys = list(plan.steps[self._grouping].keys)
            kind = "scalar" if not keys and scope.length == 1 else "groups"
        trace = Trace(plan, pipeline.stages)
        shown_keys = [key for key in keys if key in columns]
        table = table_of(scope, columns, lends=plan.given is None)
        super().__init__(table, kind, pipeline.context, weighed(scope.notes, plan), trace, shown_keys)
        if pipeline.grouped and self._averaged():
            _last_grouped[self] = pipeline.grouped

    @kept
    def query(self) -> Query:
        return self.plan.query

    @kept
    def params(self) -> dict[str, Any]:
        return dict(self.plan.params)

    @kept
    def units(self) -> dict[str, Unit]:
        return units_of_plan(self.plan)

    @kept
    def hints(self) -> dict[str, ChartHints]:
        return hints_of_plan(self.plan)

    @property
    def row_counts(self) -> np.ndarray | None:
        return None if self._grouping is None else self._sizes.copy()

    def behind(self, row: int | None = None) -> Table:
        if self._grouping is None:
            return super().behind(row)
        if row is not None and not -len(self.table) <= row < len(self.table):
            raise BarbError(f"There is no row {row}. The result has {len(self.table):,}, counted from 0.")
        if self._kept is not None and (row is None or self.kind == "scalar") and self._all_behind is not None:
            return self._all_behind
        step = self.plan.steps[self._grouping]
        taken = group_inputs(list(step.selected.values()), list(step.keys.values()))
        inputs = {a.text: a for node in taken if node.is_aggregate for a in node.args}
        unnamed = {text: node for text, node in inputs.items() if node not in step.mapped.values()}
        shown = unnamed | step.keys | step.mapped
        chosen, groups = self._regrouped(list(shown.values()))
        made = made_columns(chosen, shown) | (left_out := _left_out(step, chosen))
        scope = chosen.scope.keeping(chosen.rows, made)
        members = np.isin(groups.slots, self._slots if row is None else self._slots[row])
        if not members.all():
            scope = scope.keeping(np.flatnonzero(members))
        stamp, *others = step.row_columns
        return table_of(scope, list(dict.fromkeys([stamp, *step.keys, *unnamed, *left_out, *others])))

    @cached_property
    def estimates(self) -> Mapping[str, Estimate]:
        if self._grouping is None or not (averaged := self._averaged()):
            return {}
        grouped = _last_grouped.pop(self, None)
        return estimates_of(self.plan, self._grouping, averaged, self._slots, self._settled, grouped)

    def paths(self, before: int = 10, after: int = 20) -> Fan:
        """The closes around each row, or each row behind the aggregates, as an event study."""
        return fan_around(self.plan, before, after)

    @cached_property
    def baseline(self) -> "QueryResult | None":
        if self._grouping != len(self.plan.steps) - 1:
            return None
        if (plan := without_filters(self.plan, self._grouping)) is None:
            return None
        unfiltered = QueryResult(plan, plan.setting.recall)
        unfiltered._most_rows_pickled = 0
        return unfiltered

    @property
    def _settled(self) -> Collection[Node]:
        """The tests of `where` that the other rows must pass too, whatever they ask."""
        return ()

    def _describe(self) -> Iterable[parts.Part]:
        return [*super()._describe(), parts.Code(self.query.text, self.params, to=parts.INSPECTOR)]

    def _views(self, style: Style) -> Views:
        return BarViews(self, style, self.plan, self.paths) if self._kept is None else super()._views(style)

    @kept
    def _all_behind(self) -> Table | None:
        is_small = self._grouping is not None and self._sizes.sum() <= self._most_rows_pickled
        return self.behind() if is_small else None

    def _averaged(self) -> dict[str, Node]:
        """What each column of means or shares is of."""
        shown = {name: self._aggregate_shown_as(name) for name in self.table.names}
        return {
            name: node.args[0]
            for name, node in shown.items()
            if node and node.name in ("mean", "pct") and node.kind is Kind.NUMBER
        }

    def _aggregate_shown_as(self, column: str) -> Node | None:
        if self._grouping is None or any(
            column in step.mapped for step in self.plan.steps[self._grouping + 1 :]
        ):
            return None
        node = self.plan.steps[self._grouping].selected.get(column)
        return node if node and node.is_aggregate else None

    def _regrouped(self, nodes: list[Node]) -> tuple[Filtered, Groups]:
        assert self._grouping is not None
        step = self.plan.steps[self._grouping]
        chosen = Filtered(Pipeline(self.plan).run(self._grouping), step.where, [*step.keys.values(), *nodes])
        return chosen, Groups([chosen.per_row(key) for key in step.keys.values()], chosen.count)


def _left_out(step: StepPlan, chosen: Filtered) -> dict[str, Column]:
    """A column that marks the rows which some average left out for a partial bar, if there are any."""
    inputs = group_inputs(list(step.selected.values()), list(step.keys.values()))
    averages = [node for node in inputs if node.is_aggregate and node.function and node.function.is_average]
    rows = partial_rows(chosen.scope, [step.where, *step.keys.values(), *averages]) if averages else NO_ROWS
    places = places_among(chosen.rows, rows, chosen.scope.length)
    return {unique([*step.row_columns, "left_out"])[-1]: marking(places, chosen.count)} if len(places) else {}
