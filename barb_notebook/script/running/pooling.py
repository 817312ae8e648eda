"""`pool: true`: every symbol's rows as one table, on which the remaining steps run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, product

import numpy as np

from barb_notebook.data.dataset import WithJumps
from barb_notebook.data.jumps import NO_JUMPS, Jumps
from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import Kind
from barb_notebook.errors import BarbError
from barb_notebook.frames.setting import Setting
from barb_notebook.results.context import Context
from barb_notebook.results.table import Column
from barb_notebook.runtime.compiled import in_parts, kernel
from barb_notebook.script.checking.plan import GivenRows, Plan, StepPlan
from barb_notebook.script.checking.pool import SYMBOL
from barb_notebook.script.graph import Node, Varies, in_order
from barb_notebook.script.laws import law_for
from barb_notebook.script.running.group_terms import aggregates_to_restate
from barb_notebook.script.scope import MOMENT, Scope
from barb_notebook.wording import listed, shortened


def pooled_plan(
    plan: Plan,
    columns: dict[str, Column],
    owners: np.ndarray,
    symbols: Sequence[str],
    context: Context,
    jumps: Mapping[str, Jumps],
) -> Plan:
    """The steps from the pool on, over rows in the order of time and then of the alphabet.

    `columns` hold one symbol after another, and `owners` has each row's place among the `symbols`.
    The plan is on a symbol that has `jumps`, if any has.
    """
    setting = None
    if (eras := columns.pop(MOMENT, None)) is not None and jumps:
        columns[MOMENT], setting = _in_shared_eras(plan, eras.values, owners, symbols, jumps)
    columns = {SYMBOL: Column(owners, Kind.TEXT, tuple(symbols)), **columns}
    stamps = [name for kind in (Kind.TIMESTAMP, Kind.DATE) for name in columns if columns[name].kind is kind]
    if stamps and len(owners):
        _put_in_order(columns, stamps[0])
    first, unread = _pooled_from(plan), set(plan.pooled_columns) - set(columns)
    steps = [
        replace(step, row_columns=[name for name in step.row_columns if name not in unread])
        for step in plan.steps[first:]
    ]
    return replace(plan, steps=steps, given=GivenRows(columns, context, plan.steps[:first], setting=setting))


def pooled_columns_read(plan: Plan) -> list[str]:
    steps = _before_grouping(plan)
    wanted = {"date", "timestamp"}  # they put the rows in order, and intervals count in whole dates
    wanted |= {node.text for step in steps for node in in_order(step.roots) if not node.args}
    wanted |= {name for step in steps if not step.step.aggregates for name, _ in step.sort}
    wanted |= set(() if steps[-1].step.aggregates else steps[-1].columns)
    return [name for name in plan.pooled_columns if name in wanted and name != SYMBOL]


def pooled_eras(plan: Plan, scope: Scope) -> dict[str, Column]:
    """Which contract or shares each row is in, if a pooled step compares prices of different times."""
    if not _restates(plan):
        return {}
    eras, jumps = np.zeros(scope.length, np.int32), scope.setting.jumps
    if len(jumps) and scope.has_moments:
        eras[:] = jumps.eras_at(scope.moments(np.arange(scope.length)))
    return {MOMENT: Column(eras, Kind.NUMBER)}


def _restates(plan: Plan) -> Node | None:
    """The first expression that a roll or a split would change, while rows are still one symbol's."""
    for step in plan.steps[_pooled_from(plan) :] if plan.pooled_columns else ():
        for root, scales in product(step.roots, (False, True)):
            is_selected = root in step.selected.values()
            if law_for(root, scales).needs_restating and not is_selected:
                return root
            if is_selected and (
                aggregates_to_restate(root, step, scales)
                or any(
                    law_for(part, scales).needs_restating
                    for part in root.parts
                    if part.varies is Varies.BY_ROW
                )
            ):
                return root
        if step.step.aggregates and step.mixes_symbols:
            break
    return None


def _in_shared_eras(
    plan: Plan, eras: np.ndarray, owners: np.ndarray, symbols: Sequence[str], jumps: Mapping[str, Jumps]
) -> tuple[Column, Setting]:
    """Eras of any symbols that convert alike become one, whose number serves as the rows' moment."""
    if len({bool(one.shifts.any()) for one in jumps.values()}) > 1 and (node := _restates(plan)):
        raise BarbError(
            f"In a pool, {shortened(node.text)} would read across both rolls and splits, of "
            f"{listed(list(jumps))}. Work it out in a step before the pool, or pool futures and stocks apart."
        )
    distinct = list(dict.fromkeys([NO_JUMPS, *jumps.values()]))  # those of a panel share theirs
    firsts = dict(zip(distinct, accumulate((len(one) + 1 for one in distinct), initial=0), strict=False))
    terms = np.concatenate([np.column_stack([one.shifts, one.scales, one.volume_scales]) for one in distinct])
    terms, places = np.unique(terms, axis=0, return_inverse=True)
    offsets = np.array([firsts[jumps.get(symbol, NO_JUMPS)] for symbol in symbols])[owners]
    moments, own = np.arange(1, len(terms)), plan.setting.dataset
    shifts, scales, volume_scales = terms.T.copy()
    shared = Jumps(moments, moments, shifts, scales, volume_scales)
    setting = replace(plan.setting, dataset=WithJumps(own.instrument, own.intraday, own.daily, jumps=shared))
    return Column(places.ravel().astype(np.float64)[offsets + eras * (offsets > 0)], Kind.NUMBER), setting


def _pooled_from(plan: Plan) -> int:
    return next(index for index, step in enumerate(plan.steps) if step.step.pool)


def _before_grouping(plan: Plan) -> list[StepPlan]:
    steps = plan.steps[_pooled_from(plan) :]
    return steps[: next((at + 1 for at, step in enumerate(steps) if step.step.aggregates), None)]


def _put_in_order(columns: dict[str, Column], by: str) -> None:
    stamps = columns[by].values
    if stamps.dtype.kind == "f":  # made by an earlier step, and perhaps null
        order = np.argsort(stamps, kind="stable")
        columns |= {name: column[order] for name, column in columns.items()}
        return
    groups = Groups.of_whole_numbers(stamps)
    places = groups.slots
    _number_rows(places, np.cumsum(groups.counts) - groups.counts)
    for name, column in columns.items():
        values = (
            np.repeat(groups.key_values()[0], groups.counts) if name == by else _placed(column.values, places)
        )
        columns[name] = replace(column, values=values)


def _placed(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), values.dtype)
    in_parts(lambda start, stop: _scatter(values[start:stop], places[start:stop], out), len(values))
    return out


@kernel
def _number_rows(slots: np.ndarray, firsts: np.ndarray) -> None:
    """Turns each row's slot into its place, as a counting sort does."""
    for row in range(len(slots)):
        slot = np.uint32(slots[row])
        slots[row] = firsts[slot]
        firsts[slot] += 1


@kernel
def _scatter(values: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(values)):
        out[np.uint32(places[row])] = values[row]
