"""The units and chart hints of a plan's columns, by name."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from barb_notebook.frames.frame import build_frame
from barb_notebook.frames.setting import Setting
from barb_notebook.results.units import BAR_UNITS, ChartHints, Unit
from barb_notebook.script.checking.plan import Plan, group_inputs
from barb_notebook.script.graph import Node

_SHORTEST_OFF_THE_HOUR = 16  # minutes. Shorter bars fill each hour of the clock nearly from its start.


def units_of_plan(plan: Plan) -> dict[str, Unit]:
    units = dict(BAR_UNITS)
    for step in (*plan.earlier_steps, *plan.steps):
        units |= units_of_nodes(step.mapped | step.keys | step.selected)
    return units


def hints_of_plan(plan: Plan) -> dict[str, ChartHints]:
    """What a chart needs to know of each column, beyond its unit."""
    made = {name: node for step in plan.steps for name, node in (step.mapped | step.selected).items()}
    made = {part.text: part for part in aggregated(list(made.values()))} | made
    names = {node: name for step in plan.steps for name, node in step.mapped.items()}
    hints = {}
    for name, node in made.items():
        own = ChartHints(node.function.guides, node.function.as_bars) if node.function else ChartHints()
        inputs = tuple(names.get(part, part.text) for part in aggregated([node.made_by or node]))
        hints[name] = replace(own, symbols=_symbols(node, plan.setting.instrument.symbol), made_from=inputs)
    for name, node in (made | {name: key for step in plan.steps for name, key in step.keys.items()}).items():
        if node.facts.unit is Unit.HOUR and not plan.given:
            hints[name] = ChartHints(hour_starts=_hour_starts(node, plan.setting))
    return hints


def aggregated(roots: list[Node]) -> list[Node]:
    """The values on each row that these columns' aggregates take."""
    totals = (node for node in group_inputs(roots, []) if node.is_aggregate)
    return [part for node in totals for part in node.args if not part.is_constant]


def _symbols(column: Node, own: str) -> tuple[str, ...]:
    found = {symbol or own for symbol in column.facts.priced_in}
    return () if found == {own} else tuple(sorted(found))


def _hour_starts(hour: Node, setting: Setting) -> tuple[int, ...]:
    """Hourly bars of a session that opens at 09:30 start at half past every hour."""
    while hour.made_by:
        hour = hour.made_by
    is_of_bars = hour.name == "hour" and hour.args[0].text == "time" and setting.timeframe.is_intraday
    if not is_of_bars or setting.timeframe.minutes < _SHORTEST_OFF_THE_HOUR:
        return (setting.hours.start,)
    opens = np.flatnonzero(np.bincount(build_frame(setting).column("time")))
    return tuple(opens[np.unique(opens // 60, return_index=True)[1]].tolist())


def units_of_nodes(made: Mapping[str, Node]) -> dict[str, Unit]:
    inputs = {part.text: part for part in aggregated(list(made.values()))}
    return {name: node.facts.unit for name, node in (inputs | dict(made)).items()}
