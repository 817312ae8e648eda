"""Reading a query's rows again, to say how sure its means and shares are."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from barb_notebook.engine.kernels.groups import Groups
from barb_notebook.engine.kinds import Kind, as_floats, is_condition
from barb_notebook.results.units import Unit
from barb_notebook.script.checking.plan import Plan
from barb_notebook.script.graph import Node
from barb_notebook.script.partial_rows import partial_rows, places_among, without
from barb_notebook.script.running.evaluator import Evaluator
from barb_notebook.script.running.filtering import Filtered
from barb_notebook.script.running.look_ahead import bars_a_date, bars_ahead
from barb_notebook.script.running.other_rows import other_rows
from barb_notebook.script.running.pipeline import Pipeline
from barb_notebook.script.scope import Scope
from barb_notebook.stats.clusters import Overlap, Totals
from barb_notebook.stats.intervals import Estimate, Sample

_FEWEST_OF_ONE_SIGN = 8  # independent values, to show that a figure has no other


def estimates_of(
    plan: Plan,
    grouping: int,
    averaged: Mapping[str, Node],
    shown: np.ndarray,
    settled: Collection[Node],
    grouped: Filtered | None,
) -> dict[str, Estimate]:
    """`averaged` has what each column of step `grouping` averages, and `shown` each result row's slot.

    `grouped` has that step's rows, if they are still at hand.
    """
    step, scope = plan.steps[grouping], grouped.scope if grouped else Pipeline(plan).run(grouping)
    keys, nodes = list(step.keys.values()), list(averaged.values())
    kept = Filtered(scope, step.where, [*keys, *nodes], grouped)
    groups = Groups([kept.per_row(key) for key in keys], kept.count)
    places, years = _dates(scope)
    others = other_rows(plan, grouping, scope, settled) if len(groups.filled) < 2 else None
    by_calendar = others.by_calendar if others else bool(keys) and not any(key.facts.reads for key in keys)
    every = Filtered(others.scope, None, nodes) if others else None
    estimates = {}
    for name, node in averaged.items():
        values, rest = _of_whole_bars(kept, node, [step.where, *keys]), None
        if others and every:
            slots, dates = others.are_other.astype(np.int8) - 1, _dates(others.scope)[0][others.scope.period]
            rest = Totals.of_rows(_of_whole_bars(every, node, []), slots, dates, 1)
        dated = Totals.of_rows(values, groups.slots, places[kept.rows], groups.size)
        is_share = is_condition(kept.per_row(node))
        sign = 0 if is_share else _sign_of(node, values, scope)
        sample = Sample(dated, _overlap(plan, grouping, scope, node), is_share, rest, sign, by_calendar)
        estimates[name] = replace(sample.estimate(shown, years), against=others.described if others else "")
    return estimates


def _of_whole_bars(kept: Filtered, node: Node, choosers: list[Node | None]) -> np.ndarray:
    rows = partial_rows(kept.scope, [node, *choosers])
    places = places_among(kept.rows, rows, kept.scope.length)
    return as_floats(np.asarray(without(places, kept.per_row(node))))


def _sign_of(node: Node, kept: np.ndarray, scope: Scope) -> int:
    """1 for a figure that is never negative, as a range is, and -1 for one that is never positive."""
    if (kept < 0).any() and (kept > 0).any():
        return 0
    # A few returns may all be gains by chance, so every row is asked.
    values = kept if len(kept) == scope.length else as_floats(Evaluator(scope).value(node))
    shared = max((abs(read.latest) for read in node.facts.reads), default=0) or 1
    if (
        np.count_nonzero(values == values) < _FEWEST_OF_ONE_SIGN * shared
        and node.facts.unit is not Unit.COUNT
    ):
        return 0
    return int((values > 0).any()) - int((values < 0).any())


def _dates(scope: Scope) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the trading dates, and each place's year. Undated groups count as dates."""
    if scope.frame is not None:
        frame = scope.frame
        held = np.unique(
            frame.stretches.dates if frame.setting.timeframe.is_intraday else frame.column("date")
        )
        places = np.searchsorted(held, np.arange(held[-1] + 1)).astype(np.int32)[scope.bar_column("date")]
    else:
        dated = (
            c.values for c in scope.columns.values() if c.kind is Kind.DATE and not np.isnan(c.values).any()
        )
        if (dates := next(dated, None)) is None:
            return np.arange(scope.length), np.zeros(scope.length, np.int64)
        held, places = np.unique(dates.astype(np.int64), return_inverse=True)
    return places, held.astype("datetime64[D]").astype("datetime64[Y]").astype(np.int64)


def _overlap(plan: Plan, grouping: int, scope: Scope, node: Node) -> Overlap:
    """In a later step a function counts that step's rows, which lie further apart than the bars."""
    per_date = bars_a_date(plan.setting)
    bars_a_row: float = per_date if scope.frame is None else 1
    if scope.frame is not None and grouping and scope.length:
        bars_a_row = (np.ptp(np.arange(len(scope.bars))[scope.rows]) + 1) / scope.length
    first = [*plan.earlier_steps, *plan.steps][0]
    ahead = bars_ahead(
        node, plan.setting, bars_a_row, () if first is plan.steps[grouping] else [*first.made.values()]
    )
    return Overlap(ahead / per_date, 1 if scope.frame is None else 1 / per_date)
