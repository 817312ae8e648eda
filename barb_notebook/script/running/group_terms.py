"""Aggregates of prices in `select`, which restate their rows to the terms of each group's last."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from barb_notebook.engine.blocks.ranges import repeated
from barb_notebook.engine.blocks.streams import Stream
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import Kind, as_condition
from barb_notebook.notes import NoteList
from barb_notebook.script.checking.plan import StepPlan, group_inputs
from barb_notebook.script.checking.pool import SYMBOL
from barb_notebook.script.graph import Node, Varies, in_order, per_row
from barb_notebook.script.invocation import Invocation
from barb_notebook.script.laws import law_for
from barb_notebook.script.registry import find_built_in
from barb_notebook.script.running.restating import in_continuous_terms, meets_jumps, reworking, values_of
from barb_notebook.script.running.terms import converted_at, eras_of, is_scaled, jump_moments
from barb_notebook.script.scope import MOMENT, Scope
from barb_notebook.script.traits import Follows


def selected_in_group_terms(step: StepPlan, scope: Scope, is_last: bool) -> dict[str, Node]:
    """What `select` works out. For a later step, that includes the moment of each group's last row."""
    if not meets_jumps(step.roots, scope):
        return step.selected
    scales, last_moment = is_scaled(scope.setting), cache(partial(_last_moment, step, scope))
    selected = {} if is_last or step.mixes_symbols else {MOMENT: last_moment()}
    restated: dict[Node, Node] = {}
    for name, root in step.selected.items():
        if not (of_prices := aggregates_to_restate(root, step, scales)):
            selected[name] = root
            continue
        inputs = group_inputs([root], list(step.keys.values()))
        for node in of_prices:
            restated[node] = restated.get(node) or _restated(node, step, scope, last_moment())
        made = {node: restated[node] if node in of_prices else node for node in inputs}
        for node in in_order([root], stop_at=made):
            made[node] = made.get(node) or replace(node, args=tuple(made[part] for part in node.args))
        selected[name] = made[root]
    return selected


def aggregates_to_restate(root: Node, step: StepPlan, scales: bool) -> list[Node]:
    if step.mixes_symbols and step.keys.keys() & {"date", "timestamp"}:
        return []
    of_prices = [
        node
        for node in group_inputs([root], list(step.keys.values()))
        if node.is_aggregate and any(a.facts.is_price and law_for(a, scales).value != 0 for a in node.args)
    ]
    return [] if len(of_prices) == 1 and _is_a_traded_price(of_prices[0]) else of_prices


def _is_a_traded_price(aggregate: Node) -> bool:
    """A lone extreme, first, last, mean or quantile is of the prices as they traded."""
    return aggregate.function is not None and aggregate.function.unit in (Follows.PICK, Follows.SCALE)


def _restated(aggregate: Node, step: StepPlan, scope: Scope, last_moment: Node) -> Node:
    law = law_for(aggregate, is_scaled(scope.setting)).value
    if law is None or step.mixes_symbols:
        args = (
            Node(part.text, part.kind, partial(_at_group_end, part, step), is_restated=True)
            for part in aggregate.args
        )
        return replace(aggregate, args=tuple(args))
    continuous = replace(aggregate, args=tuple(in_continuous_terms(part, scope) for part in aggregate.args))
    if not law:
        return continuous

    def convert(groups: Scope, values: np.ndarray, moments: np.ndarray) -> np.ndarray:
        return converted_at(values, law, groups.setting, np.nan_to_num(moments).astype(np.int64))

    return Node(aggregate.text, aggregate.kind, convert, (continuous, last_moment), Varies.BY_GROUP, True)


def _last_moment(step: StepPlan, scope: Scope) -> Node:
    jumps = np.unique(np.concatenate([jump_moments(root, scope.setting) for root in step.roots]))

    def moments(scope: Scope) -> Stream:
        eras = eras_of(scope, jumps)
        return repeated(eras.moments.astype(np.float64), eras.offsets)

    last, on_rows = find_built_in("last"), Node(MOMENT, Kind.NUMBER, moments)
    assert last is not None
    return Node(
        MOMENT, Kind.NUMBER, Invocation(last, MOMENT, Kind.NUMBER, ("col",), {}), (on_rows,), Varies.BY_GROUP
    )


def _at_group_end(node: Node, step: StepPlan, scope: Scope) -> np.ndarray:
    quiet, rows = replace(scope, notes=NoteList()), np.arange(scope.length)[scope.period]
    if step.where:
        rows = rows[as_condition(values_of(step.where, quiet))[rows] == 1]
    keys = [values_of(key, quiet) for key in step.keys.values()]
    if step.mixes_symbols:  # each symbol's rows go to the terms of its own last
        keys.append(scope.columns[SYMBOL].values)
    slots = Groups([key[rows] for key in keys], len(rows)).slots
    lasts = np.zeros(slots.max(initial=0) + 2, np.int64)  # the spare one is for rows with a null key
    np.maximum.at(lasts, slots, rows)
    wanted, moments = np.full(scope.length, -1), np.zeros(scope.length, np.int64)
    wanted[rows], moments[rows] = rows, scope.moments(lasts)[slots]
    return per_row(reworking(scope).at(node, wanted, moments), scope.length)
