"""Whether a query can be run on a panel, and which columns and rows it reads there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from barb_notebook.frames.partial import flaws_of
from barb_notebook.frames.setting import Setting
from barb_notebook.script.across import compares_only_in_period
from barb_notebook.script.checking.plan import Plan, StepPlan, group_inputs
from barb_notebook.script.graph import Node, Varies, in_order
from barb_notebook.script.invocation import Invocation
from barb_notebook.script.laws import law_for, reads_across
from barb_notebook.script.running.terms import is_scaled


class Needs(NamedTuple):
    columns: set[str]  # names, of which some are the bars' own
    compares: bool
    takes_jumps: bool  # otherwise a symbol with a roll or a split must be asked alone
    others: set[str]  # the symbols that of() reads, which must be too
    back: float = math.inf  # rows before the period
    ahead: float = math.inf
    last_rows: int | None = None  # if only so many of each symbol's last rows in the period are reported
    averages: bool = False  # these leave out the rows beside a hole, so a symbol with one is asked alone


def needs_of_nodes(roots: Sequence[Node], setting: Setting) -> Needs | None:
    """None if no panel will do."""
    nodes, scales = in_order(roots), is_scaled(setting)
    if setting.timeframe.is_intraday or not all(_runs_in_panel(node, setting) for node in nodes):
        return None
    return Needs(
        {node.text for node in nodes if not node.args},
        any(node.across for node in nodes),
        # Only a symbol's own bars tell whether an extra column is a price.
        not any(setting.bars.extras.get(node.text) == "last" and not node.args for node in nodes)
        and not any(law_for(node, scales).value is None and reads_across(node, scales) for node in nodes),
        {other.instrument.symbol for root in roots for other in root.facts.other_bars},
    )


def needs_of(plan: Plan, count: int, shown: Sequence[str]) -> Needs | None:
    """For the first `count` steps, after which the columns `shown` are taken."""
    steps, query = plan.steps[:count], plan.query
    needs = needs_of_nodes([root for step in steps for root in step.roots], plan.setting)
    if needs is None or (query.warmup, query.rolls) != (None, None) or not all(map(_selects, steps)):
        return None
    needs.columns.update(name for step in steps for name, _ in step.sort)
    needs.columns.update(() if any(step.step.aggregates for step in steps) else shown)
    nodes = in_order(root for step in plan.steps for root in step.roots)
    if any(node.function and node.function.is_average and not node.across for node in nodes):
        if any(map(_reads_partial_bars, nodes)):
            return None
        needs = needs._replace(averages=True)
    if not compares_only_in_period(first := steps[0].roots if steps else []):
        return needs
    back = max((math.inf if root.facts.is_recursive else root.facts.back for root in first), default=0)
    ahead = max((root.facts.ahead for root in first), default=0)
    return needs._replace(back=back, ahead=ahead, last_rows=_last_rows(steps[0]) if steps else None)


def hangs_on_date(node: Node) -> bool:
    """Whether it is the same for every symbol that has a bar on the date."""
    if node.inner:
        return node.is_other_symbol
    is_of_date = all(part.text == "date" and not (part.args or part.made_by) for part in node.args)
    return bool(node.function and node.function.by_date and not node.pointwise and is_of_date)


def _runs_in_panel(node: Node, setting: Setting) -> bool:
    function = node.function
    if node.is_constant or node.across or node.pointwise:
        return True
    if hangs_on_date(node):
        # Which of another symbol's timeframes is read hangs on the dates of the one that asks.
        has_choice = any(len(other.dataset.timeframes) > 1 for other in node.facts.other_bars)
        # A week's date is its first with a bar, which not all the symbols share.
        is_shared = node.is_other_symbol or not setting.timeframe.spans_dates
        return law_for(node, is_scaled(setting)).value == 0 and is_shared and not has_choice
    if function is None:
        return not (node.args or node.name or node.inner)
    if not isinstance(node.compute, Invocation) or function.is_custom or node.varies is Varies.BY_PERIOD:
        return False
    if node.is_aggregate or node.name == "next":
        return True
    return (
        function.reads_neighbours
        and not function.looks_ahead
        and (function.restarts or "scope" not in function.needs)
    )


def _reads_partial_bars(node: Node) -> bool:
    """Of another symbol, or might."""
    if node.inner is None or node.setting is None:
        return False
    return bool(flaws_of(node.setting)) or any(read.source != "bars" for read in node.inner.facts.reads)


def _selects(step: StepPlan) -> bool:
    inputs = group_inputs(list(step.selected.values()), keys := list(step.keys.values()))
    return all(node.is_aggregate or node in keys for node in inputs)


def _last_rows(step: StepPlan) -> int | None:
    """`sort: date desc` with a limit."""
    reads_period = any(node.across or node.facts.counts_from_start for node in in_order(step.roots))
    is_by_date = step.sort[:1] == [("date", True)] and "date" not in step.mapped
    return step.limit if is_by_date and not (step.where or step.step.aggregates or reads_period) else None
