"""Running a plan's steps on a panel. Each symbol's rows come out as they would if it were asked alone."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from barb_notebook.engine.buffers import taken
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kernels.ranking import among_first
from barb_notebook.engine.kernels.sorting import sort_order
from barb_notebook.engine.kinds import Kind, nulls_of, pick
from barb_notebook.frames.alignment import closing_times
from barb_notebook.results.table import Column, Rows
from barb_notebook.script.across import Comparison, Offer, Settled, Timetable, end_to_end, stamps_of
from barb_notebook.script.checking.plan import Plan, StepPlan, group_inputs
from barb_notebook.script.graph import Node, in_order, per_row
from barb_notebook.script.laws import law_for
from barb_notebook.script.panels.bars import Panel
from barb_notebook.script.panels.nodes import BySymbol, by_date
from barb_notebook.script.partial_rows import OWNER, marks_on
from barb_notebook.script.running.aggregating import Aggregation
from barb_notebook.script.running.evaluator import Evaluator
from barb_notebook.script.running.filtering import Filtered
from barb_notebook.script.running.graph_runner import GraphRunner
from barb_notebook.script.running.group_terms import selected_in_group_terms
from barb_notebook.script.running.pipeline import SIZE, made_columns
from barb_notebook.script.running.terms import Runs, is_scaled
from barb_notebook.script.scope import Scope

Offers = dict[str, dict[str, Offer]]  # by comparison, then by symbol
Outcomes = Mapping[str, Mapping[str, Settled]]  # likewise
Laid = tuple[Scope, np.ndarray]  # rows, and where each symbol's begin


def run_on_panel(plan: Plan, count: int, panel: Panel) -> Generator[Offers, Outcomes, Laid]:
    """The rows that the first `count` steps return. It yields the inputs of each round of comparisons."""
    scope, by_symbol = panel.scope(), BySymbol(panel, panel.bounds, panel.starts, panel.stops)
    if not count:
        return scope.keeping(_reported(by_symbol)), np.append(0, np.cumsum(panel.stops - panel.starts))
    for number, step in enumerate(plan.steps[:count], start=1):
        read = (step.keys | step.selected if step.step.aggregates else step.mapped).values()
        yield from _compare([*read, *filter(None, [step.where])], scope, by_symbol, panel)
        is_last = number == len(plan.steps)
        if step.step.aggregates:
            scope, bounds = _grouped(step, scope, by_symbol, is_last)
        else:
            scope, bounds = _rows(step, scope, by_symbol, is_last)
        # The last step's rows are sorted again once they are stacked.
        if step.limit or (step.sort and not (is_last and scope.frame is not None)):
            scope, bounds = _arranged(step, scope, bounds)
        by_symbol = BySymbol(panel, bounds, bounds[:-1], bounds[1:])
    return scope, bounds


def values_on_panel(
    roots: Sequence[Node], panel: Panel
) -> Generator[Offers, Outcomes, tuple[list[np.ndarray], Timetable | None]]:
    """Each root on every row, and the stamps at which the symbols were compared, if they were."""
    scope, by_symbol = panel.scope(), BySymbol(panel, panel.bounds, panel.starts, panel.stops)
    table = yield from _compare(roots, scope, by_symbol, panel)
    return [per_row(one, scope.length) for one in Evaluator(scope).each(list(map(by_symbol, roots)))], table


def _compare(
    roots: Sequence[Node], scope: Scope, by_symbol: BySymbol, panel: Panel
) -> Generator[Offers, Outcomes, Timetable | None]:
    if not (waiting := [node for node in in_order(roots) if node.across]):
        return None
    calendar, setting = panel.calendar, panel.calendar.setting
    closing = stamps_of(calendar), closing_times(calendar.bars)
    is_period = setting.round.period_only
    rows = _reported(by_symbol) if is_period else slice(0, scope.length)
    sizes = by_symbol.stops - by_symbol.starts if is_period else np.diff(by_symbol.bounds)
    edges = list(pairwise([0, *np.cumsum(sizes).tolist()]))
    dates = taken(stamps := stamps_of(scope), rows)
    while waiting:
        ready = {
            node: _comparison(node) for node in waiting if not any(part in waiting for part in node.parts)
        }
        offers: Offers = {}
        for node, comparison in ready.items():
            found = [
                per_row(one, scope.length) for one in Evaluator(scope).each(list(map(by_symbol, node.args)))
            ]
            for part, values in zip(node.args, found, strict=True):
                is_unmoved = not len(panel.jumps) or law_for(part, is_scaled(setting)).value == 0
                if part.args and is_unmoved:
                    by_symbol.take(part, values)
            columns = [taken(values, rows) for values in found]
            offers[node.across] = {
                symbol: comparison.offer(setting, [one[a:b] for one in columns], dates[a:b], closing)
                for symbol, (a, b) in zip(panel.symbols, edges, strict=True)
            }
        outcomes = yield offers
        for node, comparison in ready.items():
            each = [outcomes[node.across][symbol] for symbol in panel.symbols]
            table = each[0].timetable
            if each[0].by_stamp:
                values = by_date(each[0].values, table.stamps, dates)
            else:
                values = end_to_end([one.values for one in each])
            by_symbol.take(node, comparison.on_rows(values, rows, scope.length))
            if table.last_closes is not None:
                own = np.unique(taken(stamps, _reported(by_symbol)))
                comparison.check_closes(scope, table, own, by_date(closing[1], closing[0], own))
        waiting = [node for node in waiting if node not in ready]
    return table


def _comparison(node: Node) -> Comparison:
    assert isinstance(node.compute, Comparison)
    return node.compute


def _reported(by_symbol: BySymbol) -> Rows:
    if by_symbol.is_all_reported:
        return slice(0, int(by_symbol.bounds[-1]))
    return Runs(by_symbol.starts, by_symbol.stops, by_symbol.starts).rows


def _rows(step: StepPlan, scope: Scope, by_symbol: BySymbol, is_last: bool) -> Laid:
    mapped = {name: by_symbol(node) for name, node in step.mapped.items()}
    kept = Filtered(scope, by_symbol.in_period(step.where), list(mapped.values()))
    rows, _ = kept.rows, kept.count  # counting notes the rows on which the condition is null
    bounds = (
        by_symbol.bounds.clip(rows.start, rows.stop) - rows.start
        if isinstance(rows, slice)
        else rows.searchsorted(by_symbol.bounds)
    )
    marks = {} if is_last or OWNER not in scope.columns else marks_on(rows, scope, step.where, step.mapped)
    return scope.keeping(rows, made_columns(kept, mapped) | marks), bounds


def _grouped(step: StepPlan, scope: Scope, by_symbol: BySymbol, is_last: bool) -> Laid:
    named, selected = (
        {name: by_symbol(node) for name, node in one.items()} for one in (step.keys, step.selected)
    )
    step = replace(step, mapped={}, where=by_symbol.in_period(step.where), keys=named, selected=selected)
    keys, selected = list(named.values()), selected_in_group_terms(step, scope, is_last)
    aggregates = [node for node in group_inputs(list(selected.values()), keys) if node not in keys]
    kept = Filtered(
        scope, step.where, [by_symbol.symbol, *keys, *(a for node in aggregates for a in node.args)]
    )
    aggregation = Aggregation(kept, step.where, [by_symbol.symbol, *keys], aggregates)
    known, sizes, (owners, *key_values) = (
        aggregation.values(),
        aggregation.counts,
        aggregation.groups.key_values(),
    )
    if dropped := kept.count - int(sizes.sum()):
        scope.notes.add("null_key", count=dropped)
    bounds = np.arange(len(by_symbol.bounds))
    if keys:
        known, bounds = known | dict(zip(keys, key_values, strict=True)), owners.searchsorted(bounds)
    elif len(owners) < len(bounds) - 1:  # a symbol with no rows left still has its one group
        places = np.full(len(bounds) - 1, -1)
        places[owners.astype(np.int64)] = np.arange(len(owners))
        sizes = np.append(sizes, 0)[places]
        known = {
            node: sizes if node.name == "count" else pick(values, places) for node, values in known.items()
        }
    formulas = GraphRunner(scope.of_groups(len(sizes), {}), known)
    columns = {name: node.column(formulas.value(node)) for name, node in (named | selected).items()}
    return scope.of_groups(len(sizes), columns | {SIZE: Column(sizes, Kind.NUMBER)}), bounds


def _arranged(step: StepPlan, scope: Scope, bounds: np.ndarray) -> Laid:
    """Sorted and limited within each symbol."""
    sizes, rows = np.diff(bounds), np.arange(scope.length)
    if step.sort and scope.length:
        owners = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        keys = [(owners, False), *((scope.column(name).values, descends) for name, descends in step.sort)]
        if step.limit and len(keys) == 2 and not nulls_of(keys[1][0]).any():
            (values, descends), groups = keys[1], Groups.of_whole_numbers(owners)
            rows = np.flatnonzero(among_first(values, -1.0 if descends else 1.0, step.limit, groups))
            keys, bounds = [(values[rows], descends) for values, descends in keys], rows.searchsorted(bounds)
        rows = rows[sort_order(keys)]
    if step.limit:
        sizes = sizes.clip(max=step.limit)
        rows = rows[Runs(bounds[:-1], bounds[:-1] + sizes, sizes).rows]
    return scope.keeping(rows), np.append(0, np.cumsum(sizes))
